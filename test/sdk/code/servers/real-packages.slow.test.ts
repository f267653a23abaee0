// Renames and moves, picked at random in real packages. Each must pass the package's own checks, or be refused.
// TRIALS=all runs all 70 and TRIALS=ts-3,py-12,move just those, with a line for each. SEED picks others.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { open } from "../../../support/fixtures.js";
import { needs } from "../../../support/machine.js";
import { text, tree } from "../../../support/project.js";
import { simplejson, zod } from "./real-packages.js";

const { SEED = "1", TRIALS } = process.env;
const chosen = (TRIALS ?? "ts-1,move-1,py-2,py-3").split(",");
const isChosen = ({ id }) => ["all", id, id.split("-")[0]].some((name) => chosen.includes(name));
const timeout = 3_600_000;

/** The first `count` in an order that the seed decides. An item keeps its rank when others come or go. */
function pick(items, count, keyOf) {
  const rank = (item) =>
    createHash("sha256")
      .update(`${SEED} ${keyOf(item)}`)
      .digest("hex");
  return items.toSorted((a, b) => rank(a).localeCompare(rank(b))).slice(0, count);
}

const ownName = (name) => name.split(".").at(-1);

function renames(prefix, declarations, suffix) {
  // The language fixes these names.
  const free = declarations.filter(({ name }) => !/^(constructor|__\w+__)$/.test(ownName(name)));
  return pick(free, 30, ({ file, name, line }) => `${file} ${name} ${line}`).map(({ file, name, line }, index) => {
    const newName = ownName(name) + suffix;
    return {
      id: `${prefix}-${index + 1}`,
      call: `code.rename("${name}", "${newName}", { file: "${file}", line: ${line} })`,
      isDone: (root) => text(root, file).includes(newName),
    };
  });
}

function moves(files) {
  return pick(files, 10, String).map((file, index) => {
    const to = `src/moved/deeper/new-${basename(file)}`;
    return {
      id: `move-${index + 1}`,
      call: `code.move("${file}", "${to}")`,
      isDone: (root) => existsSync(join(root, to)) && !existsSync(join(root, file)),
    };
  });
}

/** Of each trial so far: whether it was refused, and how many characters a model reads. */
const results = [];

/** Runs the chosen trials with one host, and undoes each. `trialsOf` gets the declarations outside the tests. */
async function runTrials(context, real, trialsOf) {
  needs(context, ...real.needs);
  const root = real.plant();
  const host = open(root, { timeout: 240_000, ...real.options });
  const sources = () => tree(root, `${real.sources}/`);
  const outline = await host.value(`code.outline("${real.sources}")`);
  const trials = trialsOf(outline.filter(({ file }) => !file.includes("/tests/"))).filter(isChosen);
  if (trials.length === 0) context.skip();
  const untouched = sources();
  const baseline = real.check(root);
  expect(baseline.failures).toEqual([]);
  expect(baseline.passed).toBeGreaterThan(100);

  for (const { id, call, isDone } of trials) {
    const { output, error } = await host.run(`return await ${call}`);
    let verdict = `refused: ${error?.message}`;
    if (error) {
      // A crash, a timeout or a declaration that is not found is no reason.
      expect.soft(["INVALID_ARGUMENT", "UNSUPPORTED"], `${id}: ${output}`).toContain(error.code);
    } else {
      const { failures, passed } = real.check(root);
      verdict = failures.length > 0 ? `FAILED: ${failures[0]}` : "ok";
      expect.soft(isDone(root), `${id}: ${output}`).toBe(true);
      expect.soft({ failures: failures.slice(0, 3), passed }, `${id} ${call}: ${output}`).toEqual(baseline);
      await host.value("fs.undo()");
    }
    expect(sources(), id).toEqual(untouched);
    results.push({ isRefused: error !== undefined, size: output.length });
    if (TRIALS) process.stdout.write(`${id} ${call}: ${output.length} characters, ${verdict}\n`);
  }
  return host;
}

test("zod's type check and tests pass after each rename and move", { timeout }, async (context) => {
  await runTrials(context, zod, (declarations) => [
    ...renames("ts", declarations, "Renamed"),
    ...moves([...new Set([...declarations.map(({ file }) => file), "src/v3/index.ts", "src/v3/external.ts"])]),
  ]);
});

test("simplejson's tests pass after each rename", { timeout }, async (context) => {
  const { run, value } = await runTrials(context, simplejson, (declarations) => renames("py", declarations, "_new"));

  const which = '{ file: "simplejson/__init__.py" }';
  const uses = await value(`code.references("loads", ${which})`);
  expect((await run(`code.rename("loads", "dumps", ${which})`)).error.message).toContain("dumps is taken");
  const { files } = await value(`code.rename("loads", "parse_text", ${which})`);
  expect(new Set(uses.map(({ file }) => file))).toEqual(new Set(files));
  expect((await run('code.move("simplejson/tool.py", "simplejson/cli.py")')).error.message).toContain(
    "cannot move files. Use fs.move",
  );
  await value(`bash("echo 'import simplejson; simplejson.loads(1)' > late.py")`);
  expect(await value('code.diagnostics("late.py")')).toMatchObject([{ message: expect.stringContaining("loads") }]);
});

test("at most one in ten is refused, and nine in ten are read in under 1,500 characters", (context) => {
  if (results.length === 0 || (TRIALS && TRIALS !== "all")) context.skip();
  expect(results.filter(({ isRefused }) => isRefused).length).toBeLessThanOrEqual(results.length / 10);
  expect(results.filter(({ size }) => size >= 1_500).length).toBeLessThanOrEqual(results.length / 10);
});

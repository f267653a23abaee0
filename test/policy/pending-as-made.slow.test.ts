import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { open } from "../support/fixtures.js";
import { repository, tree } from "../support/project.js";

const files = {
  ".gitignore": "*.log\n",
  a: "one\ntwo\n",
  b: "\ufeffone\r\nthree\r\n",
  "d/a": "two\n",
  "d/e/a": "one",
  "d/é b": "",
  "x.log": "one\n",
};
const places = ["a", "b", "c", "d", "d/a", "d/e", "d/e/a", "d/é b", "n", "n/a", "n/e/a", "x.log", "n/y.log"];
const quoted = (names) => fc.constantFrom(...names).map((name) => JSON.stringify(name));
const word = quoted(["one", "two", "one\ntwo\n", "three\n", ""]);

function callsOn(names) {
  const path = fc.oneof({ weight: 9, arbitrary: quoted(names) }, fc.constantFrom('tmp + "/t"', 'tmp + "/t/a"'));
  const call = (make) => fc.tuple(path, path, word, word).map((given) => make(...given));
  const changes = [
    (p, _, w) => `write(${p}, ${w})`,
    (p, _, w) => `write(${p}, ${w}, { append: true })`,
    (p, _, w) => `write(${p}, ${w}, { overwrite: false })`,
    (p, _, w) => `edit(${p}, "one", ${w})`,
    (p, _, w) => `edit(${p}, (text) => text + ${w})`,
    (_, __, w) => `replace(/two/, ${w})`,
    (p, q) =>
      `patch("*** Begin Patch\\n*** Update File: " + ${p} + "\\n*** Move to: " + ${q} + "\\n@@\\n-one\\n+1\\n*** End Patch")`,
    (p, q) => `fs.copy(${p}, ${q})`,
    (p, q) => `fs.move(${p}, ${q})`,
    (p, q) => `fs.move(${p}, ${q})`,
    (p) => `fs.remove(${p})`,
    (p) => `fs.mkdir(${p})`,
    (p, _, w) => `nodeFs.writeFileSync(${p}, ${w})`,
    (p, _, w) => `nodeFs.promises.appendFile(${p}, ${w})`,
    (p, q) => `nodeFs.renameSync(${p}, ${q})`,
    (p, q) => `nodeFs.copyFileSync(${p}, ${q})`,
    (p) => `nodeFs.mkdirSync(${p}, { recursive: true })`,
    (p) => `nodeFs.rmdirSync(${p})`,
    (p) => `nodeFs.chmodSync(${p}, 0o750)`,
  ];
  const looks = [
    (p) => `read(${p})`,
    (p) => `read(${p}, { startLine: 2 })`,
    (p) => `fs.lines(${p}).next()`,
    (p) => `exists(${p})`,
    (p) => `fs.stat(${p}).then(({ isFile, isDirectory, size }) => [isDirectory, isFile && size])`,
    (p) => `fs.list(${p}, true)`,
    () => `fs.list(".", true)`,
    () => `glob("**")`,
    () => `glob("**/")`,
    (p) => `glob(${p} + "/*")`,
    () => `grep(/one|two/, { context: 1 })`,
    (p) => `grep("o", { path: ${p} })`,
    (p) => `nodeFs.readFileSync(${p}, "utf8")`,
    (p) => `nodeFs.readdirSync(${p}).sort()`,
    (p) => `nodeFs.lstatSync(${p}).mode`,
    (p) => `nodeFs.realpathSync(${p})`,
  ];
  const one = fc.oneof(...[...changes, ...looks].map(call)).map((code) => `await step(() => ${code});`);
  const transaction = fc
    .tuple(fc.array(one, { minLength: 1, maxLength: 5 }), fc.boolean())
    .map(
      ([calls, fails]) =>
        `await step(() => fs.transaction(async () => {\n${calls.join("\n")} ${fails ? "throw 1" : ""} }));`,
    );
  return fc.array(fc.oneof({ weight: 8, arbitrary: one }, transaction), { minLength: 12, maxLength: 30 });
}

const scriptOf = (calls) => `
  const nodeFs = require("fs");
  const results = [];
  async function step(call) {
    try { results.push(await call()) } catch (error) { results.push({ failed: error.code ?? error }) }
  }
  await write("first", "");
  ${calls.join("\n")}
  return JSON.stringify(results).replaceAll(tmp, "TMP").replaceAll(directory, "ROOT");`;

/** Gives what runs a script in a project of its own, and then undoes it. */
function projectWith(edit, hasLinks) {
  const root = repository(files);
  if (hasLinks) symlinkSync("a", join(root, "to-a"));
  if (hasLinks) symlinkSync("d", join(root, "to-d"));
  const before = tree(root);
  const whenAsked = [];
  const { run, value } = open(root, { ask: async () => whenAsked.push(tree(root)) > 0, permission: { edit } });
  return async (calls) => {
    whenAsked.length = 0;
    const { status, output, result, changes } = await run(scriptOf(calls));
    expect(status, output).toBe("ok");
    const outcome = { results: JSON.parse(result), tree: tree(root), changes };
    // A held link makes a search wait for the answer.
    if (edit === "ask" && !hasLinks) expect(whenAsked).toEqual([before]);
    await value(`await fs.undo(); await fs.remove(tmp + "/t")`);
    expect(tree(root)).toEqual(before);
    return outcome;
  };
}

const seed = Number(process.env.SEED ?? 1);
const numRuns = Number(process.env.RUNS ?? 15);

test.for([
  ["files and folders", places],
  ["a few names that keep meeting", ["a", "d", "d/a", "d/e", "n", "n/a"]],
  ["links too", [...places, "to-a", "to-a", "to-d", "to-d", "to-d/a", "to-d/new"]],
])("random file calls give the same results and tree held as unheld: %s", { timeout: 600_000 }, async ([, names]) => {
  const [held, unheld] = ["ask", "allow"].map((edit) => projectWith(edit, names.includes("to-a")));
  const property = fc.asyncProperty(callsOn(names), async (calls) => {
    expect(await held(calls)).toEqual(await unheld(calls));
  });
  await fc.assert(property, { seed, numRuns, endOnFailure: true });
});

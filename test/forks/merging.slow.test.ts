// The expected tree comes from the same commands in plain folders, merged here without git.
import { execFileSync } from "node:child_process";
import { dirname } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { folder, git, put, tree } from "../support/project.js";
import { confinedKinds, openWith } from "./kinds.js";

/** Three slots, far enough apart for each to merge by itself. */
const content = (value) => [0, 1, 2].map((n) => `slot${n}=${value}\n${n}a\n${n}b\n${n}c\n`).join("");
const committed = { a: content("a"), b: content("b"), "d/a": content("da"), "d/e/é b": content("deb") };
const uncommitted = { b: content("dirty"), "u/a": content("untracked") };

const files = [...Object.keys(committed), "u/a"];
const path = fc.constantFrom(...files, "d", "d/e", "u", "n", "d/n", "n/a", "a/n");
const parent = (name) => `mkdir -p '${dirname(name)}'`;
const command = (side) =>
  fc.oneof(
    {
      weight: 5,
      arbitrary: fc
        .tuple(fc.constantFrom(...files), fc.nat(2), fc.constantFrom(side, "agreed"))
        .map(
          ([name, slot, value]) => `test ! -L '${name}' && sed -i 's/^slot${slot}=.*/slot${slot}=${value}/' '${name}'`,
        ),
    },
    path.map((name) => `${parent(name)} && printf '${content(side).replaceAll("\n", "\\n")}' > '${name}'`),
    path.map((name) => `rm -r '${name}'`),
    path.map((name) => `rm -r '${name}' && mkdir '${name}'`),
    path.map((name) => `test -f '${name}' && chmod +x '${name}'`),
    path.map((name) => `test ! -d '${name}' && ln -sfT ${side} '${name}'`),
    // Across an overlay's layers mv copies, and would first remove an empty folder that is in its way.
    fc.tuple(path, path).map(([from, to]) => `test ! -d '${to}' && ${parent(to)} && mv -T '${from}' '${to}'`),
  );
const script = (side) => fc.array(command(side), { minLength: 1, maxLength: 4 }).map((all) => `${all.join("\n")}\n:`);
const runIn = (cwd, commands) => execFileSync("bash", ["-c", commands], { cwd, stdio: "ignore" });

const leaves = (root) => Object.fromEntries(Object.entries(tree(root)).filter(([, entry]) => !entry.startsWith("40")));

function after(...scripts) {
  const root = folder({ ...committed, ...uncommitted });
  for (const each of scripts) runIn(root, each);
  return leaves(root);
}

const conflict = Symbol("conflict");
function pick(base, project, fork) {
  if (project === base || project === fork) return fork;
  return fork === base ? project : conflict;
}

function mergeEntry(...sides) {
  if (pick(...sides) !== conflict || !sides.every((entry) => entry?.startsWith("100"))) return pick(...sides);
  const [base, project, fork] = sides.map((entry) => entry.split(/(?<=[ \n])/));
  const parts = base.map((part, index) => pick(part, project[index], fork[index]));
  return parts.includes(conflict) ? conflict : parts.join("");
}

function mergeTrees(...sides) {
  const names = [...new Set(sides.flatMap(Object.keys))];
  const merged = names
    .map((name) => [name, mergeEntry(...sides.map((side) => side[name]))])
    .filter(([, entry]) => entry !== undefined);
  const isBlocked = ([name]) => merged.some(([other]) => other.startsWith(`${name}/`));
  return merged.some(([, entry]) => entry === conflict) || merged.some(isBlocked)
    ? conflict
    : Object.fromEntries(merged);
}

test.for(confinedKinds)(
  "%s: after random changes on both sides, apply gives the merged tree or changes nothing",
  { timeout: 300_000 },
  async (kind, context) => {
    const root = folder(committed);
    runIn(root, "git init -q && git add -A && git commit -qm first");
    const { run, value } = openWith(context, kind, root);
    const base = after();
    const outcomes = { applied: 0, conflict: 0, needless: 0 };

    async function trial(inFork, inProject, isProjectFirst) {
      runIn(root, "find . -mindepth 1 -maxdepth 1 ! -name .git -exec rm -r {} +");
      git(root, "checkout", ".");
      put(root, uncommitted);
      const change = `await trial.bash(inputs[0]);`;
      await value(`const trial = await fork(); state.id = trial.id; ${isProjectFirst ? "" : change}`, {
        inputs: [inFork],
      });
      runIn(root, inProject);
      const before = tree(root);
      const { error, output } = await run(
        `const trial = await fork.open(state.id); ${isProjectFirst ? change : ""} await trial.apply().finally(trial.discard)`,
        { inputs: [inFork] },
      );
      const expected = mergeTrees(base, after(inProject), after(inFork));
      if (error) expect([error.code, tree(root)], output).toEqual(["CONFLICT", before]);
      else expect(leaves(root), output).toEqual(expected);
      if (!error) outcomes.applied++;
      else outcomes[expected === conflict ? "conflict" : "needless"]++;
    }

    const numRuns = 30;
    await fc.assert(fc.asyncProperty(script("fork"), script("project"), fc.boolean(), trial), { seed: 14, numRuns });
    expect(outcomes.applied).toBeGreaterThan(numRuns / 3);
    expect(outcomes.conflict).toBeGreaterThan(0);
    expect(outcomes.needless).toBeLessThanOrEqual(numRuns / 10);
  },
);

// Killing the host leaves each file old or new. Killing its writer too leaves one call's change, once recovered, all or none.
import { linkSync, statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { runCli } from "../support/fixtures.js";
import { startHost } from "../support/interleave.js";
import { folder, text, tree } from "../support/project.js";

const count = 300;
const rounds = 6;
const names = Array.from({ length: count }, (_, n) => `d${n % 10}/f${n}`);
const old = "old\n".repeat(2000);
/** Odd files shrink and even ones grow. Each round has its own text, so that none can pass for another. */
const freshOf = (round, n) => `round ${round}\n`.repeat(n % 2 ? 200 : 1500);

function bulkEdit(round) {
  const each = `(n) => {
    const [name, fresh] = ["d" + (n % 10) + "/f" + n, "round ${round}\\n".repeat(n % 2 ? 200 : 1500)];
    return n % 3 ? write(name, fresh) : edit(name, /(old\\n)+/, fresh);
  }`;
  const all = `Promise.all(Array.from({ length: ${count} }, (_, n) => n).map(${each}))`;
  return round % 2 ? `await fs.transaction(() => ${all});` : `await ${all};`;
}

/** One file in each part of the work, so that few kills reach all of it. */
function momentsOf(seed) {
  const part = count / rounds;
  const offsets = fc.sample(fc.noBias(fc.nat(part - 1)), { seed, numRuns: rounds });
  return offsets.map((offset, round) => round * part + offset);
}

const killers = {
  "a bulk edit": (root, round, hasOldSize) =>
    startHost(["run", "-e", `${bulkEdit(round)} await new Promise(() => {})`], root).killWhen(() => !hasOldSize()),
  "a bulk undo": (root, round, hasOldSize) => {
    expect(runCli(["run", "-e", bulkEdit(round)], { cwd: root }).status).toBe(0);
    return startHost(["undo"], root).killWhen(hasOldSize);
  },
};

test.for([
  ["a bulk edit", 10],
  ["a bulk undo", 11],
])(
  "a host killed at any moment of %s leaves whole files, and undo restores the tree",
  { timeout: 600_000 },
  async ([work, seed]) => {
    const root = folder(Object.fromEntries(names.map((name) => [name, old])));
    const twins = folder();
    const linked = [...names.keys()].filter((n) => n % 25 === 12);
    for (const n of linked) linkSync(join(root, names[n]), join(twins, String(n)));
    const before = tree(root);

    /** Checks that every file is whole, under each of its names, and counts the new ones. */
    function countFresh(round, when) {
      const contents = names.map((name) => text(root, name));
      const halfWritten = names.filter((_, n) => contents[n] !== old && contents[n] !== freshOf(round, n));
      const unlinked = linked.filter((n) => text(twins, String(n)) !== contents[n]);
      expect({ halfWritten, unlinked }, `round ${round}, ${when}`).toEqual({ halfWritten: [], unlinked: [] });
      return contents.filter((content) => content !== old).length;
    }

    const halfDone = new Set();
    for (const [round, moment] of momentsOf(seed).entries()) {
      await killers[work](root, round, () => statSync(join(root, names[moment])).size === old.length);
      const fresh = countFresh(round, "before recovery");
      if (fresh > 0 && fresh < count) halfDone.add(fresh);

      expect(runCli(["history"], { cwd: root }).status).toBe(0);
      countFresh(round, "after recovery");

      const { status, stderr } = runCli(["undo"], { cwd: root });
      expect(status, stderr).toBe(0);
      expect(countFresh(round, "after undo"), `files left new in round ${round}`).toBe(0);
      expect(tree(root)).toEqual(before);
    }
    expect(halfDone.size, "the kills came at many points of the work").toBeGreaterThan(rounds / 2 - 1);
  },
);

test("a host and its writer killed at any moment of one patch leave all of it or none", {
  timeout: 600_000,
}, async () => {
  // It edits, removes and makes files in turn.
  const sections = names.map((name, n) => {
    if (n % 3 === 0) return `*** Update File: ${name}\n@@\n-first\n+fresh, and longer`;
    return n % 3 === 1 ? `*** Delete File: ${name}` : `*** Add File: new/${name}\n+made`;
  });
  const script = `await patch(${JSON.stringify(`*** Begin Patch\n${sections.join("\n")}\n*** End Patch`)})`;
  const files = Object.fromEntries(names.map((name) => [name, `first\n${old}`]));
  const whole = folder(files);
  const none = tree(whole);
  expect(runCli(["run", "-e", script], { cwd: whole }).status).toBe(0);
  const all = tree(whole);

  let halfMade = 0;
  for (const moment of momentsOf(12)) {
    const root = folder(files);
    const watched = join(root, names[moment - (moment % 3)]);
    const { size } = statSync(watched);
    await startHost(["run", "-e", script], root).killWhen(() => statSync(watched).size !== size, { withWriter: true });
    const killed = tree(root);
    if (!isDeepStrictEqual(killed, all)) halfMade++;
    expect(runCli(["history"], { cwd: root }).status).toBe(0);
    const recovered = tree(root);
    if (!isDeepStrictEqual(recovered, all)) expect(recovered, `killed at file ${moment}`).toEqual(none);
  }
  expect(halfMade, "the kills came in the middle of the work").toBeGreaterThan(rounds / 2 - 1);
});

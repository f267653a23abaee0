// A large move is recorded by its names alone, and still comes back exactly.
import { readdirSync, rmSync, statSync, truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { open, openSdk } from "../support/fixtures.js";
import { folder, put, repository, text, tree } from "../support/project.js";

/** Just too many for their bytes to be copied. They differ in content, but not in size. */
function filesIn(name, word) {
  const entry = (_, n) => [`${name}/d${n % 3}/f${n}`, `${word} ${String(n).padStart(3, "0")}`];
  return Object.fromEntries(Array.from({ length: 210 }, entry));
}

const files = filesIn("from", "text");

/** Gives the files one time, as an archive does, or a disk that writes them within one tick of the clock. */
function withOneTime(root, names) {
  for (const name of names) utimesSync(join(root, name), 1e9, 1e9);
  return root;
}

async function expectToComeBack(root, code) {
  const { value, run } = open(root);
  const before = tree(root);
  await value(`await fs.transaction(async () => { ${code}; throw 0 }).catch(() => {})`);
  expect(tree(root), "after the rollback").toEqual(before);
  await value(code);
  const after = tree(root);
  const undone = await run("fs.undo()");
  expect([undone.result.skipped, tree(root)]).toEqual([[], before]);
  await value(`fs.undo("${undone.runId}")`);
  expect(tree(root), "after the undo's undo").toEqual(after);
}

test.for([
  'await write("to/d0/f0", "changed"); await fs.remove("to/d1")',
  'await fs.move("to", "third"); await write("from/d0/f0", "another")',
  'await fs.move("to", "from")',
  'await fs.move("to/d0", "to/d3"); await fs.move("to/d1", "to/d0")',
  'await write("from", "a file in its place")',
  'await bash("rm -r to/d0; echo more >> to/d1/f1")',
])("a moved folder comes back by undo and by rollback after %s", async (then) => {
  await expectToComeBack(repository(files), `await fs.move("from", "to"); ${then}; await write("mark", "")`);
});

describe("a moved file is not mistaken for another of its size and time", () => {
  test("that is written at its old name", async () => {
    await expectToComeBack(folder(files), 'await fs.move("from", "to"); await write("from/d0/f0", "as large")');
  });

  test("that is moved to its old name", async () => {
    const both = { ...files, ...filesIn("next", "next") };
    const root = withOneTime(folder(both), Object.keys(both));
    await expectToComeBack(root, 'await fs.move("from", "to"); await fs.move("next", "from")');
  });

  test("that it is moved over", async () => {
    const root = folder({ one: "1", two: "2" });
    for (const name of ["one", "two"]) truncateSync(join(root, name), 9 * 2 ** 20);
    const { fs } = openSdk(withOneTime(root, ["one", "two"]));
    await fs.move("one", "two");
    expect(await fs.undo()).toEqual({ restored: ["one", "two"], skipped: [] });
    expect([text(root, "one")[0], text(root, "two")[0]]).toEqual(["1", "2"]);
  });

  test("that cannot go back: it takes a person's edit with it, and only the files that are in doubt stay", async () => {
    const { fs, directory } = openSdk(withOneTime(folder(files), Object.keys(files)));
    await fs.move("from", "to");
    put(directory, { "to/d0/f0": "edited", "from/d1/f1": "taken" });
    rmSync(join(directory, "to/d2/f2"));
    expect((await fs.undo()).skipped).toEqual(["from/d1/f1", "from/d2/f2", "to/d1/f1", "to/d2/f2"]);
    const contents = ["from/d0/f0", "from/d1/f1", "to/d1/f1", "from/d0/f3"].map((name) => text(directory, name));
    expect(contents).toEqual(["edited", "taken", "text 001", "text 003"]);
  });
});

test("a file of a small move is not mistaken for another with its bytes", async () => {
  const { fs, directory } = openSdk({ "from/a": "same", "from/b": "same" });
  await fs.move("from", "to");
  put(directory, { "from/a": "taken" });
  expect(await fs.undo()).toEqual({ restored: ["from/b", "to/b"], skipped: ["from/a", "to/a"] });
});

test("a moved file may be of any size, also in a transaction", async () => {
  const { fs, directory } = openSdk({ "from/big": "" });
  truncateSync(join(directory, "from/big"), 2 ** 31);
  const failing = fs.transaction(() => fs.move("from", "to").then(() => Promise.reject(new Error("no"))));
  await expect(failing).rejects.toThrow(/^no$/);
  await fs.move("from", "to");
  expect(await fs.undo()).toEqual({ restored: ["from/big", "to/big"], skipped: [] });
  expect([readdirSync(directory), statSync(join(directory, "from/big")).size]).toEqual([["from"], 2 ** 31]);
});

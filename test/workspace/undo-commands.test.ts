import { cpSync, readdirSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { open, openSdk, runCli } from "../support/fixtures.js";
import {
  bytesWritten,
  commandWaits,
  commitAged,
  followOffers,
  numbered,
  runUntilWaiting,
} from "../support/interleave.js";
import { folder, git, put, repository, text, tree } from "../support/project.js";

const many = (count, content) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`src/f${n}.js`, content]));

function ignoredChild() {
  const root = repository({ ".gitignore": "child/\n" });
  put(root, { "child/a": "old\n" });
  commitAged(join(root, "child"), ["a"]);
  return root;
}

describe("what commands change", () => {
  test("is shown and undone with the script's own edits, down to the user's uncommitted work", async () => {
    const root = repository({
      ...many(60, "let  a = 1\n"),
      ".gitattributes": "* text=auto\n*.js filter=up\n",
      ".gitignore": "out\n",
      "crlf.js": "let  b\r\n",
      "gone.txt": "x",
    });
    git(root, "config", "filter.up.clean", "tr a-z A-Z");
    put(root, { "src/f0.js": "let  a = 1 // mine\n", "src/f59.js": "let  mine\r\n", "untracked.js": "let  u\n" });
    const before = tree(root);
    const copy = folder();
    cpSync(join(root, ".git"), copy, { recursive: true });
    const run = await open(root).run(`
      for (let n = 0; n < 50; n++) await edit("src/f" + n + ".js", "a = 1", "a = 2");
      await bash("sed -i 's/  / /' src/*.js *.js; rm gone.txt; mkdir -p new/deep; echo 1 > new/deep/lock; echo 1 > out; chmod +x crlf.js");
      await edit("untracked.js", "u", "v");
      throw new Error("late failure")`);
    expect(run.changes.filter(({ by }) => by === "sdk")).toHaveLength(51);
    expect(run.changes.filter(({ by }) => by === "command").map(({ path }) => path)).toEqual([
      "crlf.js",
      "gone.txt",
      "new/deep/lock",
      ...Array.from({ length: 10 }, (_, n) => `src/f5${n}.js`),
    ]);
    expect(tree(join(root, ".git"))).toEqual(tree(copy));

    const { stdout } = runCli(["history", "--diff", "--dir", root]);
    expect(stdout.match(/^\+\+\+ /gm)).toHaveLength(64);
    for (const part of [run.runId, "-let  a = 1 // mine\n+let a = 2 // mine", "-let  u\n+let v"])
      expect(stdout).toContain(part);
    expect(runCli(["undo", "--dir", root]).status).toBe(0);
    const { out, ...after } = tree(root);
    expect([after, out]).toEqual([before, expect.any(String)]);
  });

  test("includes a folder that was moved, whose files keep their old times", async () => {
    const { run, root } = open(repository({ "old/a": "1", "old/deep/b": "2" }));
    const before = tree(root);
    const { changes } = await run('await bash("mv old new")');
    expect(changes.map(({ kind, path }) => `${kind} ${path}`)).toEqual([
      "created new/a",
      "created new/deep/b",
      "deleted old/a",
      "deleted old/deep/b",
    ]);
    await run("fs.undo()");
    expect(tree(root)).toEqual(before);
  });

  test("leaves alone a file that only began or ceased to be ignored, and looks into submodules", async () => {
    const root = repository({ ".gitignore": "was\n" });
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", repository({ inner: "1" }), "module");
    put(root, { was: "1", will: "1" });
    const { changes } = await open(root).run('await bash("echo will > .gitignore; echo 2 > module/inner")');
    expect(changes.map(({ path }) => path)).toEqual([".gitignore", "module/inner"]);
  });

  test("is found in each run, even with the same size and time as before", async () => {
    const { run, root } = open(repository({ a: "0" }));
    for (const digit of "123")
      expect(
        (await run(`await bash("cp -p a $TMPDIR/a; printf ${digit} > a; touch -r $TMPDIR/a a")`)).changes,
      ).toHaveLength(1);
    await run("fs.undo()");
    expect(readFileSync(join(root, "a"), "utf8")).toBe("2");
  });
});

describe("undo", () => {
  test.for(['bash("mv data assets")', 'fs.move("data", "assets")'])(
    "moves a 70 MB untracked file back after %s",
    async (move) => {
      const { value, root } = open(repository({ a: "1" }));
      const bytes = Buffer.alloc(70e6, "the only copy");
      put(root, { "data/big.bin": bytes });
      await value(`await ${move}`);
      expect((await value("fs.undo()")).skipped).toEqual([]);
      expect(readdirSync(root)).toEqual([".git", "a", "data"]);
      expect(readFileSync(join(root, "data/big.bin")).equals(bytes)).toBe(true);
    },
  );

  test("moves back a file that came from an ignored name", async () => {
    const { run, value, root } = open(repository({ ".gitignore": "*.local\n" }));
    put(root, { "cfg.local": "the only copy" });
    await value('await bash("mv cfg.local cfg.json; echo new > made.txt")');
    expect((await run("fs.undo()")).result.skipped).toEqual([]);
    expect(readdirSync(root).filter((name) => !name.startsWith("."))).toEqual(["cfg.local"]);
    expect(text(root, "cfg.local")).toBe("the only copy");
  });

  test.for([
    ["a file that became a folder", { notes: "mine" }, "mv notes n; mkdir notes; mv n notes/index.md"],
    ["a folder that became a file", { "notes/index.md": "mine" }, "mv notes/index.md n; rmdir notes; mv n notes"],
  ])("brings back %s", async ([, files, command]) => {
    const { value, root } = open(repository(files));
    const before = tree(root);
    await value(`await bash("${command}", { check: true })`);
    expect((await value("fs.undo()")).skipped).toEqual([]);
    expect(tree(root)).toEqual(before);
  });

  test("keeps what it overwrites and deletes, and its note brings that back", async () => {
    const host = open(repository({ a: "old" }));
    const waiting = await runUntilWaiting(host, `await bash("${commandWaits}")`);
    put(host.root, { a: "a person's save", b: "a person's new file" });
    await waiting.finish();
    const saved = tree(host.root);
    const undone = await host.run("fs.undo()");
    expect(undone.result.restored).toEqual(["a", "b"]);
    expect(await followOffers(host, undone.notes, () => tree(host.root))).toEqual([saved]);
  });

  test("restores a 4-byte file beside 1 GiB of tracked assets, which are not copied", {
    tags: ["slow"],
    timeout: 180_000,
  }, async () => {
    const assets = numbered("assets/", 32, () => "");
    const { value, run, root } = open({ ...assets, version: "1.0\n" });
    for (const name of Object.keys(assets)) truncateSync(join(root, name), 32 * 2 ** 20);
    commitAged(root, [...Object.keys(assets), "version"]);
    const written = bytesWritten();
    await value('await bash("echo 2.0 > version")');
    const undone = await run("fs.undo()");
    expect(undone.result, undone.output).toEqual({ restored: ["version"], skipped: [] });
    expect(text(root, "version")).toBe("1.0\n");
    expect(bytesWritten() - written).toBeLessThan(16 * 2 ** 20);
  });

  test.for([
    ["outside git", () => folder({ "child/a": "old\n" })],
    ["in an ignored child repository", ignoredChild],
  ])("takes back what a command changed %s", async ([, makeProject]) => {
    const { run, value, root } = open(makeProject());
    const before = tree(root);
    const { changes } = await run('await bash("echo new > child/a; echo new > child/b")');
    expect(changes).toMatchObject([
      { path: "child/a", kind: "modified", by: "command" },
      { path: "child/b", kind: "created", by: "command" },
    ]);
    await value("fs.undo()");
    expect(tree(root)).toEqual(before);
  });

  test("does not delete a file that is too large to keep", async () => {
    const { run, root } = open(repository());
    await run('await bash("truncate -s 5G made")');
    const { result, notes } = await run("fs.undo()");
    expect([result, notes[0]]).toEqual([
      { restored: [], skipped: ["made"] },
      expect.stringContaining("too large to keep"),
    ]);
    expect(statSync(join(root, "made")).size).toBe(5 * 2 ** 30);
  });
});

test("in createSdk, a command that changes files is an undo step, and those that overlap share one", async () => {
  const { fs, bash, directory } = openSdk({ a: "old", b: "old", c: "old" });
  await fs.write("a", "new");
  await Promise.all([bash("rm b"), bash("echo new > c")]);
  await bash("cat a");
  expect((await fs.history()).map(({ files }) => files)).toEqual([["b", "c"], ["a"]]);
  await fs.undo();
  expect(["a", "b", "c"].map((name) => text(directory, name))).toEqual(["new", "old", "old"]);
});

// What is left when a host, or its writer too, is killed in the middle of a run.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { descendants, open, runCli } from "../support/fixtures.js";
import { followOffers, isWriter, numbered, startHost } from "../support/interleave.js";
import { cli } from "../support/machine.js";
import { folder, put, repository, text } from "../support/project.js";

test.for(["SIGHUP", "SIGKILL"])(
  "after %s, undo brings back the unsaved work that a command removed",
  async (signal) => {
    const root = repository({ "a.txt": "committed\n" });
    expect(runCli(["run", "-e", 'await write("earlier.txt", "good")'], { cwd: root }).status).toBe(0);
    put(root, { "a.txt": "not committed\n", "notes.txt": "untracked\n" });
    const script = 'await bash("echo spoilt > a.txt; rm notes.txt; sleep 40")';
    const host = spawn(process.execPath, [cli, "run", "-e", script], { cwd: root, stdio: "ignore" });
    onTestFinished(() => void host.kill("SIGKILL"));
    await expect.poll(() => existsSync(join(root, "notes.txt"))).toBe(false);
    host.kill(signal);
    await once(host, "exit");
    await expect.poll(() => runCli(["history"], { cwd: root }).stdout).toContain("notes.txt");
    runCli(["undo"], { cwd: root });
    expect(["a.txt", "notes.txt", "earlier.txt"].map((name) => text(root, name))).toEqual([
      "not committed\n",
      "untracked\n",
      "good",
    ]);
  },
);

test("after a host and its writer are killed, what a command destroyed can be had, and later work stays", async () => {
  const root = repository({ ".gitignore": ".env\n", "a.txt": "committed", "b.txt": "committed" });
  put(root, { ".env": "only copy", "notes/n.txt": "untracked" });
  const host = startHost(["run", "-e", 'await bash("rm a.txt; git clean -fdx; sleep 40")'], root);
  const isGone = () => [".env", "notes"].every((name) => !existsSync(join(root, name)));
  await host.killWhen(isGone, { withWriter: true, runsCommands: true });
  put(root, { "b.txt": "later work" });
  const { stdout } = runCli(["undo"], { cwd: root });
  expect(text(root, "b.txt")).toBe("later work");
  const [, keptAs] = /undo (\w{14})\W* restores them anyway/.exec(stdout) ?? expect.unreachable(stdout);
  runCli(["undo", keptAs], { cwd: root });
  expect([".env", "notes/n.txt", "a.txt"].map((name) => text(root, name))).toEqual([
    "only copy",
    "untracked",
    "committed",
  ]);
});

test("a run whose writer is killed says how to get what its command destroyed", async () => {
  const host = open({ notes: "only copy" });
  const running = host.run('await bash("rm notes; until [ -e go ]; do sleep 0.05; done")');
  await expect.poll(() => existsSync(join(host.root, "notes")), { timeout: 20_000 }).toBe(false);
  for (const { pid } of descendants(process.pid).filter(isWriter)) process.kill(pid, "SIGKILL");
  await expect.poll(() => descendants(process.pid).filter(isWriter)).toEqual([]);
  put(host.root, { go: "" });
  const { notes } = await running;
  expect(await followOffers(host, notes, () => existsSync(join(host.root, "notes")))).toContain(true);
});

test("an undo that is killed part of the way, and typed again, restores all 200 files", {
  timeout: 180_000,
  tags: ["slow"],
}, async () => {
  const files = numbered("f", 200, (n) => `old ${n}\n`.repeat(10_000));
  // A kill can come too late, and then shows nothing.
  for (let attempt = 0; attempt < 8; attempt++) {
    const { value, root } = open({ ...files, earlier: "old" });
    await value('await write("earlier", "new")');
    await value('for (let n = 0; n < 200; n++) await write("f" + n, "new")');
    await startHost(["undo"], root).killWhen(() => statSync(join(root, "f150")).size !== 3);
    const unrestored = () => Object.keys(files).filter((name) => text(root, name) !== files[name]).length;
    if (unrestored() === 0) continue;
    expect(unrestored()).toBeLessThan(200);
    expect(runCli(["undo"], { cwd: root }).status).toBe(0);
    expect([unrestored(), text(root, "earlier")]).toEqual([0, "new"]);
    return;
  }
  expect.unreachable("no kill came in the middle of the undo");
});

describe("a kill in the middle of a large write", { timeout: 180_000 }, () => {
  const size = 32 * 2 ** 20;
  const [old, fresh] = [Buffer.alloc(size, "o"), Buffer.alloc(size, "n")];
  const isWhole = (bytes) => bytes.equals(old) || bytes.equals(fresh);

  async function killWhileWriting(options) {
    const root = folder({ "big.bin": old, small: "old" });
    const path = join(root, "big.bin");
    utimesSync(path, 1e9, 1e9);
    const script = `await write("small", "new"); await write("big.bin", Buffer.alloc(${size}, "n")); await new Promise(() => {})`;
    const host = startHost(["run", "-e", script], root);
    const { hadWriter } = await host.killWhen(() => statSync(path).mtimeMs !== 1e12, options);
    expect(hadWriter, "the host writes through a process of its own").toBe(true);
    return { root, bytes: () => readFileSync(path) };
  }

  test("leaves the file finished, if only the host died", async () => {
    const { bytes } = await killWhileWriting();
    expect(bytes().equals(fresh)).toBe(true);
  });

  test("is repaired at the next start if the writer died too, and the half-written bytes are kept", {
    tags: ["slow"],
  }, async () => {
    // A kill can come too late, and then shows nothing.
    for (let attempt = 0; attempt < 8; attempt++) {
      const { root, bytes } = await killWhileWriting({ withWriter: true });
      const halfWritten = bytes();
      if (isWhole(halfWritten)) continue;
      const host = open(root);
      const { notes } = await host.run("1");
      expect(isWhole(bytes())).toBe(true);
      expect(notes.join("\n")).toContain("big.bin");
      expect(await followOffers(host, notes, () => bytes().equals(halfWritten))).toContain(true);
      return;
    }
    expect.unreachable("no kill came in the middle of the write");
  });
});

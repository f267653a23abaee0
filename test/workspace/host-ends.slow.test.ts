// A host that ends in the middle of a command leaves that command's changes undoable.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { open, runCli } from "../support/fixtures.js";
import { cli } from "../support/machine.js";
import { put, repository, text } from "../support/project.js";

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

test("a run that was undone in part stands again once its skipped file is as it left it", async () => {
  const { run, value, root } = open(repository({ "index.js": "one" }));
  const first = await run('await edit("index.js", "one", "two"); await write("a.txt", "")', { sessionID: "a" });
  await value('await edit("index.js", "two", "three")', { sessionID: "b" });
  const isUndone = () => value(`(await fs.history()).find((run) => run.runId === "${first.runId}").undone`);
  await value("await fs.undo()", { sessionID: "a" });
  expect(await isUndone()).toBe(true);
  await value("await fs.undo()", { sessionID: "b" });
  expect(await isUndone()).toBe(false);
  await value(`await fs.undo("${first.runId}")`);
  expect([await isUndone(), text(root, "index.js")]).toEqual([true, "one"]);
});

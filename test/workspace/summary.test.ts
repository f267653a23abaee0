// What a run's result says of the files that it changed.
import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { countLines } from "../../src/workspace/change-set/diff.js";
import { timeOutAfter } from "../support/deadline.mjs";
import { checkpoint, open } from "../support/fixtures.js";
import { folder } from "../support/project.js";

test("gives each file's net change, and the commands", async () => {
  const run = await open({ a: "1\n2\n3\n", gone: "x\n", same: "s" }).run(`
    await edit("a", "2", "two\\n2b"); await edit("a", "1\\n", ""); await write("d/new", "1\\n2"); await fs.remove("gone");
    await write("same", "other"); await write("same", "s"); await write("brief", ""); await fs.remove("brief"); await write(tmp + "/t", ""); await bash("exit 1");`);
  expect(run.changes).toEqual([
    { path: "a", kind: "modified", by: "sdk", added: 2, removed: 2 },
    { path: "d/new", kind: "created", by: "sdk", added: 2, removed: 0 },
    { path: "gone", kind: "deleted", by: "sdk", added: 0, removed: 1 },
  ]);
  expect(run.commands).toEqual([{ command: "exit 1", exitCode: 1, durationMs: expect.any(Number) }]);
});

test("stays short for 1,000 files, and is there after a timeout", async () => {
  const codeMode = open();
  const { mark, reached } = await checkpoint(codeMode);
  const code = `await Promise.all(Array.from({ length: 1000 }, (_, n) => write("f" + n, "x"))); ${mark} await new Promise(() => {})`;
  const run = await timeOutAfter(reached, (options) => codeMode.run(code, options));
  expect([run.status, run.changes.length]).toEqual(["timeout", 1000]);
  expect(run.output.split("\n").at(-1)).toMatch(/^\[Changes\] 1000 files .{1,200}$/);
});

test("counts lines as git does", { tags: ["slow"] }, () => {
  const content = fc
    .array(fc.constantFrom("a\n", "b\n", "c\n", "ab\n", "\n", "a"), { maxLength: 12 })
    .map((lines) => lines.join(""));
  const version = (data) => ({ entry: { kind: "file" }, data: Buffer.from(data) });
  for (const [a, b] of fc.sample(fc.tuple(content, content), { seed: 8, numRuns: 150 })) {
    const numstat = execFileSync("sh", ["-c", "git diff --no-index --minimal --numstat a b; true"], {
      cwd: folder({ a, b }),
      encoding: "utf8",
    });
    const [added = 0, removed = 0] = numstat.split("\t", 2).filter(Boolean).map(Number);
    expect(countLines(version(a), version(b)), JSON.stringify([a, b])).toEqual({ added, removed });
  }
});

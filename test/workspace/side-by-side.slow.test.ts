// Runs that overlap in time, and moves that are recorded without their bytes.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openProject } from "../../src/core/project.js";
import { open, openSdk } from "../support/fixtures.js";
import { commandWaits, runUntilWaiting, scriptWaits, waitUntil } from "../support/interleave.js";
import { put, repository, text, tree } from "../support/project.js";

test("another session's rollback during a command is not that command's change", async () => {
  const host = open(repository({ a: "old" }));
  const body = `await write("a", "trial"); await write("new", "trial"); ${scriptWaits} throw new Error("no")`;
  const trial = await runUntilWaiting(host, `await fs.transaction(async () => { ${body} })`, { sessionID: "other" });
  const command = await runUntilWaiting(host, `await bash("${commandWaits}; echo 1 > ours")`);
  await trial.finish();
  expect((await command.finish()).changes.map(({ path }) => path)).toEqual(["ours"]);
  await host.value('write("later", "")');
  expect(readdirSync(join(openProject(host.root).records, "runs")).filter((name) => name.endsWith(".spent"))).toEqual(
    [],
  );
});

test("a session that keeps editing while another's commands are compared is never listed there", async () => {
  const { run, value } = open(repository({ theirs: "0" }));
  const editing = value('for (let n = 0; n < 5000 && !(await exists("stop")); n++) await write("theirs", String(n))', {
    sessionID: "other",
  });
  for (let round = 0; round < 3; round++) expect((await run('await bash("true")')).changes).toEqual([]);
  await value('write("stop", "")');
  await editing;
});

test("createSdk, which has no notes, warns when a rollback meets someone else's change", async () => {
  const { fs, directory } = openSdk({ a: "old" });
  const warned = new Promise((resolve) => process.once("warning", resolve));
  const failing = fs.transaction(async () => {
    await fs.write("a", "ours");
    put(directory, { a: "theirs" });
    throw new Error("no");
  });
  await expect(failing).rejects.toThrow(/^no$/);
  expect(await warned).toMatchObject({
    name: "CodeModeWarning",
    message: expect.stringMatching(/rollback left.*: a\.$/),
  });
  expect(text(directory, "a")).toBe("theirs");
});

test("undo does not delete a file that is too large to keep", async () => {
  const { run, root } = open(repository());
  await run('await bash("truncate -s 65M made")');
  const { result, notes } = await run("fs.undo()");
  expect([result, notes[0]]).toEqual([
    { restored: [], skipped: ["made"] },
    expect.stringContaining("too large to keep"),
  ]);
  expect(statSync(join(root, "made")).size).toBe(65 * 2 ** 20);
});

test("a person's save while they are asked about the first command is not taken for that command's change", async () => {
  const root = repository({ a: "old" });
  const ask = async () => put(root, { a: "saved" }) ?? true;
  const { value } = open(root, { ask, permission: { bash: { "true *": "ask" } } });
  await value('await write("a", "ours"); await bash("true")');
  expect([await value("fs.undo()"), text(root, "a")]).toEqual([{ restored: [], skipped: ["a"] }, "saved"]);
});

test("a replace that is cancelled while it writes leaves no file changed", { tags: ["slow"] }, async () => {
  const { run, root } = open(Object.fromEntries(Array.from({ length: 4000 }, (_, n) => [`f${n}`, "old"])));
  const before = tree(root);
  const controller = new AbortController();
  const running = run('await replace("old", "new")', { signal: controller.signal });
  await waitUntil("the first file is written", () => text(root, "f0") === "new");
  controller.abort();
  expect(await running).toMatchObject({ status: "aborted", changes: [] });
  expect(tree(root)).toEqual(before);
});

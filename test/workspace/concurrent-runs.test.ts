import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openProject } from "../../src/core/project.js";
import { open } from "../support/fixtures.js";
import { commandWaits, runUntilWaiting, scriptWaits } from "../support/interleave.js";
import { put, repository, text } from "../support/project.js";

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

test.for([
  ["session", "has ended"],
  ["session", "is still going"],
  ["host", "has ended"],
  ["host", "is still going"],
])("undo leaves alone what another %s wrote during a command, in a run that %s", async ([other, state]) => {
  const host = open(repository({ mine: "old\n", theirs: "old\n" }));
  const first = await runUntilWaiting(host, `await bash("echo new > mine; ${commandWaits}")`);
  const second = await runUntilWaiting(
    other === "host" ? open(host.root) : host,
    `await edit("theirs", "old", "new"); await write("added", "new"); ${scriptWaits}`,
    { sessionID: "other" },
  );
  if (state === "has ended") await second.finish();
  const { changes } = await first.finish();
  if (state === "is still going") await second.finish();
  expect(changes.map(({ path }) => path)).toEqual(["mine"]);
  expect(await host.value("fs.undo()")).toEqual({ restored: ["mine"], skipped: [] });
  expect(["mine", "theirs", "added"].map((name) => text(host.root, name))).toEqual(["old\n", "new\n", "new"]);
});

test("a person's save while they are asked about the first command is not taken for that command's change", async () => {
  const root = repository({ a: "old" });
  const ask = async () => put(root, { a: "saved" }) ?? true;
  const { value } = open(root, { ask, permission: { bash: { "true *": "ask" } } });
  await value('await write("a", "ours"); await bash("true")');
  expect([await value("fs.undo()"), text(root, "a")]).toEqual([{ restored: [], skipped: ["a"] }, "saved"]);
});

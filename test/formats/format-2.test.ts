// What the release that brought format 2 stored opens, recovers and can be undone in this one.
import { createHash } from "node:crypto";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { followRuns } from "../../src/plugin/tui/follow.js";
import { open, openSdk } from "../support/fixtures.js";
import { followOffers } from "../support/interleave.js";
import { needs } from "../support/machine.js";
import { git, put, text, tree } from "../support/project.js";
import { archive, halfWritten, loadFormat2 } from "./format-2/load.js";
import { cliOutput, withEntries } from "./stored.js";

const storedSession = { sessionID: "stored" };
const killedRuns = ["interruptedWrite", "cutShort", "killedCommand"];
/** Newest first. The run `undo` has already taken `mistake` back. */
const standingRuns = [...killedRuns, "transaction", "command", "move", "replace", "edits"];

const withoutJobs = (entries) =>
  Object.fromEntries(Object.entries(entries).filter(([path]) => !path.startsWith(".agents")));

test("the stored data is still what commit 16bb7bb wrote", () => {
  const hash = createHash("sha256").update(readFileSync(archive)).digest("hex");
  expect(hash).toBe("7b3f8f8f275c5c53ba91e8a558be8922d7f183affbebc04e645996bb8280d445");
});

test("the next run names the runs that were cut short, repairs the half-written file and keeps its bytes", async () => {
  const { root, runs, repaired } = loadFormat2();
  const stored = tree(root);
  expect(stored[halfWritten]).not.toBe(repaired);
  const host = open(root);
  const { notes } = await host.run("1");
  for (const name of killedRuns) expect(notes.join("\n")).toContain(runs[name].id);
  expect(tree(root)).toEqual({ ...stored, [halfWritten]: repaired });
  const repairNotes = notes.filter((note) => note.includes(halfWritten));
  expect(await followOffers(host, repairNotes, () => tree(root)[halfWritten])).toContain(stored[halfWritten]);
});

test("undo takes back each run to the exact bytes, down to the project as it was at first", async () => {
  const { root, runs, first } = loadFormat2();
  const { fs } = openSdk(root);
  let expected = tree(root);
  for (const name of standingRuns) {
    expect((await fs.undo(runs[name].id)).skipped, name).toEqual([]);
    expected = withEntries(expected, runs[name].before);
    expect(tree(root), name).toEqual(expected);
  }
  expect(withoutJobs(tree(root))).toEqual(first);
  expect(git(root, "status", "--porcelain")).toBe(" M dirty.txt\n");
});

test("a stored large move, whose files share their size and time, leaves only the one whose name is taken", async () => {
  const { root, runs } = loadFormat2();
  put(root, { "from/d1/f1": "taken" });
  expect((await openSdk(root).fs.undo(runs.move.id)).skipped).toEqual(["from/d1/f1", "to/d1/f1"]);
});

test("history knows what was undone, and the bytes that an undo and a rollback overwrote come back", async () => {
  const { root, runs, keptByRollback } = loadFormat2();
  const { fs } = openSdk(root);
  const undone = Object.fromEntries((await fs.history()).map((run) => [run.runId, run.undone]));
  for (const [name, { id }] of Object.entries(runs)) expect(undone[id], name).toBe(name === "mistake");
  const recovered = tree(root);
  await fs.undo(runs.undo.id);
  expect(tree(root)).toEqual(withEntries(recovered, runs.undo.before));
  await fs.undo(keptByRollback);
  expect(text(root, "deal/formatted.txt")).toMatch(/\nduring the formatter\n.*\nby the formatter\n$/);
});

test("history --diff shows edits that were stored as splices", () => {
  const { root, runs } = loadFormat2();
  // With the files gone, their new lines can only come from the journal.
  git(root, "checkout", "--", "edits", "api");
  expect(cliOutput(root, "history", runs.replace.id, "--diff")).toContain("-fetchUser(2);\n+loadUser(2);\n");
  const diff = cliOutput(root, "history", runs.edits.id, "--diff");
  expect(diff).toContain("-const port = 8080;\n+const port = 9090;\n");
  expect(diff).toContain("-let a = 1, b = 2, c = 3;\n+let a = 10, b = 20, c = 30;\n");
});

test("a session has its state, its job, its sandbox and its ended service", async (context) => {
  needs(context, "bwrap");
  const { root, job, service } = loadFormat2();
  const code = `return {
    state: [state.plain.text, state.plain.big === 2n ** 70n, [...state.map.get("a")], [...state.bytes], state.double(21)],
    job: await job.dir(),
    kept: await (await sandbox.open("trial")).read("kept.txt"),
    services: await scripts.service.list(),
  }`;
  expect(await open(root).value(code, storedSession)).toMatchObject({
    state: ["héllo ✓", true, [1], [0, 128, 255], 42],
    job: join(root, ".agents/jobs", job),
    kept: "kept in the sandbox\n",
    services: [{ ...service, running: false, exitCode: 3, logTail: expect.stringContaining("service output") }],
  });
});

test("a hook that was there at first sight runs, and one that came later does not", async (context) => {
  needs(context, "bwrap");
  const { root, hooks } = loadFormat2();
  const { value } = open(root);
  const commit = '(await bash("git commit --allow-empty -m next || true")).stderr';
  cpSync(hooks, `${hooks}-later`, { recursive: true });
  git(root, "config", "core.hooksPath", "../hooks-later");
  expect(await value(commit)).toContain("pre-commit is outside the sandbox");
  git(root, "config", "core.hooksPath", "../hooks");
  expect(await value(commit)).toContain("the first hook ran");
});

test("a new command's changes are undone beside the stored links to git's objects", async () => {
  const { root } = loadFormat2();
  const { run, value } = open(root);
  await value("1");
  const recovered = tree(root);
  const { changes } = await run('await bash("echo changed > deal/dropped.txt")');
  expect(changes).toMatchObject([{ path: "deal/dropped.txt", by: "command" }]);
  await value("fs.undo()");
  expect(tree(root)).toEqual(recovered);
});

test("the view reads the stored session's runs", () => {
  const { runs } = loadFormat2();
  const seen = followRuns()("stored");
  const descriptions = seen.map(({ description }) => description);
  expect(descriptions).toEqual(["job", "edits", "replace", "move", "command", "transaction", "mistake", "undo"]);
  expect(seen[2].outcome).toMatchObject({ runId: runs.replace.id, status: "ok", fileCount: 3 });
  expect(seen[2].outcome.files[0].diff).toContain("+loadUser(0);");
});

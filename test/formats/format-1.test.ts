// What an earlier release stored in format 1 opens, and can be undone, in this one.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { open } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { git, put, text, tree } from "../support/project.js";
import { archive, loadFormat1 } from "./format-1/load.js";
import { cliOutput, withEntries } from "./stored.js";

const storedSession = { sessionID: "stored" };
const killedRuns = ["tornOverwrite", "tornAppend", "cutShort"];
/** Newest first. The run `undo` has already taken `mistake` back. */
const standingRuns = [...killedRuns, "command", "sdk", "script"];

/** The stored tree as recovery is to leave it: the half-written files whole, the temporary one gone, and nothing undone. */
function recoveredTree(root, { cutShort, tornAppend, tornOverwrite }) {
  return withEntries(tree(root), {
    [`cut/.code-mode-${cutShort.id}.tmp`]: null,
    "append/torn.txt": tornAppend.before["append/torn.txt"],
    "overwrite/torn.txt": tornOverwrite.before["overwrite/torn.txt"],
    "overwrite/twin.txt": tornOverwrite.before["overwrite/twin.txt"],
  });
}

test("the stored data is still what commit e7f1aa8 wrote", () => {
  const hash = createHash("sha256").update(readFileSync(archive)).digest("hex");
  expect(hash).toBe("d9f3f4aaa0a94c865e81a3a27d937431609d7740b0ee51dba17dc7070f83bbc7");
});

test("a session's state comes back whole, and again once this release has saved it", async () => {
  const { root } = loadFormat1();
  const code = `
    const { plain, map, set, date, bytes, pattern, cycle, double } = state;
    state.visits = (state.visits ?? 0) + 1;
    return {
      visits: state.visits,
      plain: [plain.text, plain.list, Object.keys(plain.nested), plain.nested.big === 2n ** 70n],
      map: map instanceof Map && [...map],
      set: set instanceof Set && [...set],
      date: date instanceof Date && date.toISOString(),
      bytes: bytes instanceof Uint8Array && [...bytes],
      pattern: pattern instanceof RegExp && String(pattern),
      cycle: cycle.self === cycle && cycle.name,
      doubled: double(21),
    };`;
  for (const visits of [1, 2]) {
    const { value, dispose } = open(root);
    expect(await value(code, storedSession)).toEqual({
      visits,
      plain: ["héllo ✓", [1, 2.5, null, true], ["missing", "big"], true],
      map: [
        ["a", 1],
        [2, { b: [3] }],
      ],
      set: ["x", 7],
      date: "2020-02-03T04:05:06.789Z",
      bytes: [0, 1, 128, 255],
      pattern: "/a+b/gi",
      cycle: "loop",
      doubled: 42,
    });
    await dispose();
  }
});

test.for([
  ["its own session", storedSession],
  ["a new session with its title", { sessionID: "new", title: "Stored job" }],
])("the job opens for %s, and its script runs", async ([, session]) => {
  const { root, job } = loadFormat1();
  const code = 'return [await job.dir(), (await scripts.run("greet.mjs", { argv: ["again"] })).stdout.trim()]';
  expect(await open(root).value(code, session)).toEqual([join(root, ".agents/jobs", job), "hello again"]);
});

test("the job's sandbox has its file and runs commands", async (context) => {
  needs(context, "bwrap");
  const code = `
    const box = await sandbox.open("trial");
    await box.bash("tr a-z A-Z < notes/kept.txt > loud.txt");
    return [await sandbox.list(), await box.read("notes/kept.txt"), await box.read("loud.txt")];`;
  const result = await open(loadFormat1().root).value(code, storedSession);
  expect(result).toEqual([["trial"], "kept in the sandbox\n", "KEPT IN THE SANDBOX\n"]);
});

test("the ended service is listed with its exit code and its log", async () => {
  const { root, service } = loadFormat1();
  expect(await open(root).value("return scripts.service.list()", storedSession)).toMatchObject([
    { ...service, running: false, exitCode: 3, logTail: expect.stringContaining("service output") },
  ]);
});

test("code-mode jobs lists the job, and cleans it away", () => {
  const { root, job } = loadFormat1();
  expect(cliOutput(root, "jobs")).toContain(job);
  cliOutput(root, "jobs", "clean");
  expect(Object.keys(tree(root)).filter((path) => path.includes(job))).toEqual([]);
});

test("history lists every run", () => {
  const { root, runs } = loadFormat1();
  const history = cliOutput(root, "history");
  for (const { id } of Object.values(runs)) expect(history).toContain(id);
});

test.for(
  Object.entries({
    script: { paths: ["scripts/src/greet.mjs"], lines: ['+console.log("hello " + process.argv[2]);'] },
    sdk: {
      paths: ["src/config.js", "new/deep/created.txt", "build.log", "old/a.txt", "run.sh", "link", "logo.bin"],
      lines: [
        "-export const port = 3000;",
        "+export const port = 8080;",
        "+created text",
        "+second entry",
        "-old secret",
      ],
    },
    command: {
      paths: ["version.txt", "obsolete.txt", "made/output.txt", "tool.sh"],
      lines: ["-version 1", "+version 2", "-obsolete text", "+made by a command"],
    },
    mistake: { paths: ["mistake.txt", "src/config.js"], lines: ["+a mistake"] },
    undo: { paths: ["mistake.txt", "src/config.js"], lines: ["-a mistake"] },
    cutShort: {
      paths: ["cut/edited.txt", "cut/new/created.txt", "cut/removed.txt"],
      lines: ["-before the cut", "+during the cut", "+created before the cut", "-removed before the cut"],
    },
    tornAppend: { paths: ["append/edited.txt"], lines: ["-before the append", "+during the append"] },
    tornOverwrite: { paths: ["overwrite/edited.txt"], lines: ["-before the overwrite", "+during the overwrite"] },
  }),
)("history --diff shows what the %s run changed", { tags: ["slow"] }, ([name, { paths, lines }]) => {
  const { root, runs } = loadFormat1();
  const diff = cliOutput(root, "history", runs[name].id, "--diff");
  for (const expected of [...paths, ...lines]) expect(diff).toContain(expected);
});

test("the next run names the runs that were cut short and repairs their files, but undoes nothing", async () => {
  const { root, runs } = loadFormat1();
  expect(text(root, "append/torn.txt")).toContain("HALF");
  expect(text(root, "overwrite/torn.txt")).toContain("HALF");
  const recovered = recoveredTree(root, runs);
  const { notes } = await open(root).run("1");
  for (const name of killedRuns) expect(notes.join("\n")).toContain(runs[name].id);
  expect(tree(root)).toEqual(recovered);
});

test("undo goes back one run at a time, to the project as it was committed", () => {
  const { root, runs } = loadFormat1();
  let expected = recoveredTree(root, runs);
  for (const name of standingRuns) {
    cliOutput(root, "undo");
    expected = withEntries(expected, runs[name].before);
    expect(tree(root), name).toEqual(expected);
  }
  expect(git(root, "status", "--porcelain")).toBe("");
});

test.for([...standingRuns, "undo"])("undo by id takes back the %s run and no other", { tags: ["slow"] }, (name) => {
  const { root, runs } = loadFormat1();
  const expected = withEntries(recoveredTree(root, runs), runs[name].before);
  cliOutput(root, "undo", runs[name].id);
  expect(tree(root)).toEqual(expected);
});

test("a run that was undone can be redone, and undone again by id", () => {
  const { root, runs } = loadFormat1();
  const recovered = recoveredTree(root, runs);
  cliOutput(root, "undo", runs.undo.id);
  expect(text(root, "mistake.txt")).toBe("a mistake\n");
  cliOutput(root, "undo", runs.mistake.id);
  expect(tree(root)).toEqual(recovered);
});

test("fs.undo() takes back the session's latest stored run, and its own id redoes that", async () => {
  const { root, runs } = loadFormat1();
  const recovered = recoveredTree(root, runs);
  const { run, value } = open(root);
  const { runId } = await run("await fs.undo()", storedSession);
  expect(tree(root)).toEqual(withEntries(recovered, runs.command.before));
  await value(`await fs.undo("${runId}")`, storedSession);
  expect(tree(root)).toEqual(recovered);
});

test("undo leaves alone a file that has changed since the stored run", async () => {
  const { root, runs } = loadFormat1();
  put(root, { "src/config.js": "changed since\n" });
  const recovered = recoveredTree(root, runs);
  const { skipped } = await open(root).value(`return fs.undo("${runs.sdk.id}")`);
  expect(skipped).toEqual(["src/config.js"]);
  expect(tree(root)).toEqual(
    withEntries(recovered, { ...runs.sdk.before, "src/config.js": recovered["src/config.js"] }),
  );
});

import { mkdirSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { applyPatch, createTwoFilesPatch, FILE_HEADERS_ONLY, parsePatch } from "diff";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { Engine } from "../../dist/engine.js";
import { runInView } from "../../dist/on-call.js";
import { followRuns } from "../../src/plugin/tui/follow.js";
import { netFiles } from "../../src/plugin/tui/net-files.js";
import { takeNews } from "../../src/plugin/tui/news.js";
import { briefPatch, wholePatch } from "../../src/plugin/tui/patches.js";
import { runFiles, sessionFolder, viewFolder } from "../../src/plugin/tui/record.js";
import { takeBack } from "../../src/plugin/tui/take-back.js";
import { followUndos, nextToUndo } from "../../src/plugin/tui/undone.js";
import { turnOf, workOf } from "../../src/plugin/tui/work.js";
import { needs } from "../support/machine.js";
import { folder, put, text } from "../support/project.js";

beforeEach(() => rmSync(viewFolder(), { recursive: true, force: true }));

function openViewed(files, { directory = folder(files), edit = "allow", ask = async () => "allow" } = {}) {
  const engine = new Engine({ directory });
  onTestFinished(() => engine.dispose());
  const rules = [
    { permission: "*", pattern: "*", action: "allow" },
    { permission: "read", pattern: "*.env", action: "deny" },
    { permission: "edit", pattern: "*", action: edit },
  ];
  const run = (code, more) =>
    runInView(engine, code, { sessionID: "s", ...more }, { authority: { rules, ask } }, { directory, turn: 1 });
  const [list, listUndos] = [followRuns(), followUndos("s")];
  const runs = () => list("s");
  const undos = () => listUndos(runs());
  return { directory, run, runs, undos, work: () => workOf(runs(), undos()) };
}

test("a command's last lines are published as it runs, small and with no escapes", { tags: ["slow"] }, async () => {
  const { directory, run, runs } = openViewed();
  const printing = String.raw`seq 300000; printf '\033]0;title\007\033[31mred\033[0m\r\n10%%\r99%%'`;
  const running = run(`return (await bash(inputs[0])).exitCode`, {
    inputs: [`${printing}; until [ -e go ]; do sleep 0.1; done`],
  });
  await expect.poll(() => runs()[0]?.progress?.waits[0]?.lastLines.slice(-3)).toEqual(["300000", "red", "99%"]);
  expect(statSync(runFiles("s")[0]).size).toBeLessThan(2_000);
  put(directory, { go: "" });
  expect((await running).result.result).toBe(0);
  expect(runs()).toMatchObject([{ format: 1, outcome: { status: "ok", commands: [{ exitCode: 0 }] } }]);
});

test("a record is private, out of a script's reach, and has no escapes from a file or its name", async () => {
  const { run, runs } = openViewed({ "a.txt": "one\r\n" });
  await run(String.raw`await edit("a.txt", "one", "\x1b[2Jtwo"); await write("b\x1b[2J\n.txt", "")`);
  const [{ file, outcome }] = runs();
  expect(outcome.files).toMatchObject([{ diff: expect.stringContaining("-one\n+two\n") }, { path: "b .txt" }]);
  expect([file, sessionFolder("s"), viewFolder()].map((path) => statSync(path).mode & 0o077)).toEqual([0, 0, 0]);
  expect((await run("await read(inputs[0])", { inputs: [file] })).result.error.code).toBe("DENIED");
});

test("20 runs of a session are kept, and 50 sessions for 7 days", async () => {
  const { run, runs } = openViewed();
  const usedHoursAgo = (name, hours) => {
    const when = new Date(Date.now() - hours * 3_600_000);
    mkdirSync(join(viewFolder(), name), { recursive: true });
    utimesSync(join(viewFolder(), name), when, when);
  };
  usedHoursAgo("eight days", 8 * 24);
  usedHoursAgo("six days", 6 * 24);
  usedHoursAgo("newer", 0);
  writeFileSync(join(viewFolder(), "newer", "1.json"), '{"format":2}');
  usedHoursAgo("newer", 8 * 24);
  // A call with bad arguments is shown too, and needs no worker.
  for (let n = 0; n < 22; n++) await run(undefined, { description: `call ${n}` });
  expect(runs().map(({ description }) => description)).toEqual(Array.from({ length: 20 }, (_, n) => `call ${n + 2}`));
  expect(runs()[0].outcome.status).toBe("error");
  expect(readdirSync(viewFolder()).filter((name) => name.endsWith("days"))).toEqual(["six days"]);
  // It throws if the newer format's record has gone.
  rmSync(join(viewFolder(), "newer"), { recursive: true });
  for (let n = 1; n < 60; n++) usedHoursAgo(`recent ${n}`, n);
  await run(undefined);
  expect(readdirSync(viewFolder())).toHaveLength(50);
  expect(runs()).toHaveLength(20);
});

test("a run whose host has died is lost, and a damaged or newer record is passed over", async () => {
  const { run, runs } = openViewed();
  await run(undefined);
  const { outcome: _, ...started } = JSON.parse(text(runFiles("s")[0], ""));
  put(sessionFolder("s"), {
    "2-live.json": JSON.stringify(started),
    "3-dead.json": JSON.stringify({ ...started, host: { ...started.host, boot: "an earlier boot" } }),
    "4-newer.json": JSON.stringify({ ...started, format: 2 }),
    "5-damaged.json": "{",
  });
  expect(runs().map(({ isLost }) => isLost)).toEqual([false, false, true]);
});

test("a run goes on where its record cannot be saved", async () => {
  mkdirSync(join(viewFolder(), ".."), { recursive: true });
  writeFileSync(viewFolder(), "in the way");
  const { run, runs } = openViewed();
  expect((await run("return 42")).result.output).toBe("[Return Value] 42");
  expect(runs()).toEqual([]);
});

test("a brief diff keeps each line's number, and one that was cut short or is binary can be drawn", () => {
  const diff = "--- a\n+++ a\n@@ -7,4 +7,4 @@\n same\n--- old\n+++ new\n same\n-last\n+end\n";
  const { text: brief, omitted } = briefPatch(diff, 3);
  const numbers = parsePatch(brief)[0].hunks.map(({ oldStart, newStart, lines: [line] }) => [
    line,
    line.startsWith("-") ? oldStart : newStart,
  ]);
  expect([numbers, omitted]).toEqual([
    [
      ["--- old", 8],
      ["+++ new", 8],
    ],
    2,
  ]);
  const signs = (lines, rows) =>
    parsePatch(briefPatch(`--- a\n+++ a\n@@ -1,9 +1,9 @@\n${[...lines].join("x\n")}x\n`, rows).text)[0]
      .hunks.map(({ lines: [line] }) => line[0])
      .join("");
  expect([signs("-----+++++", 4), signs("-----+", 4), signs("-+++++", 4), signs("+ -+", 2)]).toEqual([
    "--++",
    "---+",
    "-+++",
    "+",
  ]);
  for (let end = diff.indexOf(" same"); end < diff.length; end++) {
    const cut = `${diff.slice(0, end)}…`;
    expect(parsePatch(wholePatch(cut).text)[0].hunks.length, cut).toBeGreaterThan(0);
  }
  expect(briefPatch("--- a\n+++ a\n(binary, or too large to show)\n", 3).text).toContain("binary");
});

const changeOf = (before, after) => ({
  path: "a",
  kind: "modified",
  added: 1,
  removed: 1,
  diff: createTwoFilesPatch("a", "a", before, after, "", "", { context: 3, headerOptions: FILE_HEADERS_ONLY }),
});

test("the diffs of several runs add up to one that leads from the first version to the last", () => {
  let seed = 7;
  const random = (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  for (let trial = 0; trial < 200; trial++) {
    const lines = Array.from({ length: random(40) }, (_, n) => `line ${n}`);
    const version = () => lines.join("\n") + (lines.length > 0 && random(5) > 0 ? "\n" : "");
    const versions = [version()];
    for (let step = 0; step < 3; step++) {
      for (let edits = 0; edits < 2; edits++)
        lines.splice(
          random(lines.length + 1),
          random(3),
          ...Array.from({ length: random(3) }, () => `new ${random(4)}`),
        );
      versions.push(version());
    }
    const changes = versions.flatMap((now, n) =>
      n > 0 && now !== versions[n - 1] ? changeOf(versions[n - 1], now) : [],
    );
    const [net] = netFiles(changes);
    expect(net?.parts).toBeUndefined();
    expect(net ? applyPatch(versions[0], net.diff) : versions[0], JSON.stringify(versions)).toBe(versions.at(-1));
  }
  expect(netFiles([changeOf("a\n", "b\n"), changeOf("b\n", "a\n")])).toEqual([]);
  // Someone else changed the line between the two runs.
  expect(netFiles([changeOf("a\n", "b\n"), changeOf("c\n", "d\n")])).toMatchObject([{ parts: 2, added: 2 }]);
});

test("a run is undone by any route, and the next undo picks the one before it", async () => {
  const { directory, run, runs, undos, work } = openViewed({ "a.txt": "one\n", "b.txt": "one\n" });
  const next = () => nextToUndo(undos())?.summary.description;
  const undone = () => work().undone.map(({ description, isWhole }) => `${description}${isWhole ? "" : " in part"}`);
  await run(`await write("a.txt", "two\\n"); await write("b.txt", "two\\n")`, { description: "first" });
  await run(`await write("a.txt", "three\\n"); await write("c.txt", "new\\n")`, { description: "second" });
  await run(`await write("a.txt", "four\\n"); await write("c.txt", "newer\\n")`, { description: "third" });
  expect(work().files).toMatchObject([
    { path: "a.txt", diff: expect.stringContaining("-one\n+four\n"), added: 1, removed: 1 },
    { path: "b.txt" },
    { path: "c.txt", kind: "created", added: 1, removed: 0 },
  ]);
  expect([next(), nextToUndo(undos(), runs()[0].outcome.runId).summary.description]).toEqual(["third", "first"]);

  // As OpenCode's own undo does, over two runs at once.
  put(directory, { "a.txt": "two\n" });
  rmSync(join(directory, "c.txt"));
  expect([undone(), next(), work().fileCount]).toEqual([["second", "third"], "first", 2]);

  await run(`await write("d.txt", "new\\n")`, { description: "fourth" });
  await run("await fs.undo()");
  expect([undone(), next(), work().fileCount]).toEqual([["second", "third", "fourth"], "first", 2]);

  put(directory, { "b.txt": "mine\n" });
  expect(await takeBack("s", nextToUndo(undos()))).toMatch(/^restored a\.txt\nskipped b\.txt\n/);
  expect([undone()[0], next(), work().files.map(({ path }) => path)]).toEqual(["first in part", undefined, ["b.txt"]]);
  expect(takeNews("s")).toMatch(/^The user asked to undo code_mode run .*skipped b\.txt/s);
  expect(takeNews("s")).toBeUndefined();

  // The conversation's net changes need these, however many runs follow.
  for (let n = 0; n < 21; n++) await run(undefined);
  expect(runs()).toHaveLength(25);
});

test("a finished command has its masked output, its cause and its fork", { tags: ["slow"] }, async () => {
  const secret = "sk-made-up-4f9c2a7e1b8d6035";
  const { run, runs, work } = openViewed({ "a.txt": "one\n", ".env": `API_TOKEN=${secret}\n` });
  const failing = "seq 3000; echo 'FAIL adds up'; seq 3000; echo $0 >&2; exit 1".replace("$0", secret);
  await run("await bash(inputs[0]); await bash('echo fine')", { inputs: [failing] });
  const [failed, passed] = work().commands;
  expect([failed.cause, passed.output, work().failures]).toEqual([["FAIL adds up"], "fine", 1]);
  expect(failed.output).toMatch(/FAIL adds up.*\[secret:API_TOKEN\]/s);
  expect(JSON.stringify(runs())).not.toContain(secret);

  await run(
    `for (const n of [1, 2]) state[n] = (await fork(async () => { await write("a.txt", "" + n); await bash("grep 2 a.txt") })).id`,
  );
  await run("await (await fork.open(state[2])).apply()");
  const { forks, commands, failures } = work();
  expect([forks.map(({ isApplied }) => isApplied), failures]).toEqual([[false, true], 0]);
  expect(commands.map(({ fork }) => fork)).toEqual([undefined, forks[0].id, forks[1].id]);
});

test("where the sandbox made a command fail, that is its first cause", async (context) => {
  needs(context, "bwrap");
  const { run, work } = openViewed({});
  await run(`await bash("echo 'fatal: could not read Username' >&2; exit 128")`);
  const [{ cause }] = work().commands;
  expect(cause).toEqual([expect.stringMatching(/^The sandbox hides keys/), "fatal: could not read Username"]);
});

test("a run is shown as waiting while its edits are asked about", async () => {
  let progress: unknown;
  const ask = async () => {
    progress = runs()[0].progress;
    return "allow";
  };
  const { run, runs } = openViewed({}, { edit: "ask", ask });
  await run(`await write("a.txt", "one")`);
  expect(progress).toMatchObject({ isAsking: true });
});

test("a record with none of the optional fields is a turn of its own", () => {
  const files = [changeOf("a\n", "b\n")];
  const commands = [{ command: "false", exitCode: 1, durationMs: 1 }];
  const outcome = { runId: "r", status: "ok", endedAt: 2, files, fileCount: 1, commands, commandCount: 1, output: "" };
  const record = JSON.stringify({ format: 1, host: {}, startedAt: 1, description: "", code: "", outcome });
  put(sessionFolder("s"), { "1.json": record, "2.json": record });
  const runs = followRuns()("s");
  expect(workOf(turnOf(runs[1], runs), followUndos("s")(runs))).toMatchObject({ files, commands, failures: 1 });
});

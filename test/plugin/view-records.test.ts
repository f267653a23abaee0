import { mkdirSync, readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parsePatch } from "diff";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { Engine } from "../../dist/engine.js";
import { runInView } from "../../dist/on-call.js";
import { followRuns } from "../../src/plugin/tui/follow.js";
import { briefPatch, wholePatch } from "../../src/plugin/tui/patches.js";
import { runFiles, sessionFolder, viewFolder } from "../../src/plugin/tui/record.js";
import { folder, put, text } from "../support/project.js";

beforeEach(() => rmSync(viewFolder(), { recursive: true, force: true }));

function openViewed(files) {
  const directory = folder(files);
  const engine = new Engine({ directory });
  onTestFinished(() => engine.dispose());
  const authority = { rules: [{ permission: "*", pattern: "*", action: "allow" }], ask: async () => "allow" };
  const run = (code, more) => runInView(engine, code, { sessionID: "s", ...more }, { authority });
  const list = followRuns();
  return { directory, run, runs: () => list("s") };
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
      ["-last", 10],
    ],
    1,
  ]);
  for (let end = diff.indexOf(" same"); end < diff.length; end++) {
    const cut = `${diff.slice(0, end)}…`;
    expect(parsePatch(wholePatch(cut).text)[0].hunks.length, cut).toBeGreaterThan(0);
  }
  expect(briefPatch("--- a\n+++ a\n(binary, or too large to show)\n", 3).text).toContain("binary");
});

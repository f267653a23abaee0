import { expect, test } from "vitest";
import { chart } from "../../eval/chart.mjs";
import { failureIn, summarise } from "../../eval/events.mjs";
import { report, withReport } from "../../eval/report.mjs";

const runsOf = (task, sizes) =>
  ["native", "bash", "bashAlone", "codeMode", "exclusive"].map((way, index) => ({
    task,
    way,
    right: true,
    turns: 2,
    toolCalls: 1,
    skillLoaded: false,
    durationMs: 100,
    outsideWrites: [],
    bytes: { sent: sizes[index], firstRequest: 1, lastRequest: 1, written: 1 },
  }));
const runs = [...runsOf("big", [8000, 1000, 1000, 2000, 1000]), ...runsOf("small", [1000, 1000, 1000, 4000, 2000])];
const results = { model: "scripted", opencode: "1", machine: "a laptop", runs };

test("tokens are summed over the steps without cache reads, and the last text is the final message", () => {
  const tokens = { input: 1, output: 20, reasoning: 300, cache: { write: 4000, read: 50_000 } };
  const events = ["first", "last"].flatMap((text, index) => [
    { type: "text", timestamp: 1000 + index * 100, part: { text } },
    { type: "step_finish", timestamp: 1050 + index * 100, part: { tokens } },
  ]);
  expect(summarise(events)).toMatchObject({ turns: 2, tokens: 8642, durationMs: 150, finalMessage: "last" });
});

test("a provider's error is the run's complaint", () => {
  const events = [{ type: "error", error: { name: "APIError", data: { message: "no credit" } } }];
  expect(failureIn({ events, exitCode: 0 })).toContain("no credit");
});

test("a page is refreshed between its markers only, and names the tasks that we lose", () => {
  const page = withReport("before\n<!-- eval -->\nstale\n<!-- /eval -->\nafter\n", results);
  expect(page).toMatch(/^before\n<!-- eval -->\n\nScripted model.*\n<!-- \/eval -->\nafter\n$/s);
  expect(page).not.toContain("stale");
  expect(page.replace(/ +/g, " ")).toContain("| kB sent | 9.0 | 2.0 | 2.0 | 6.0 | 3.0 |");
  expect(page).toContain("code_mode loses to native in 1 of 2 tasks: small.");
  expect(page).toContain("exclusive loses to bash alone in 1 of 2 tasks: small.");
  expect(withReport(`${page}<!-- eval-2 --><!-- /eval-2 -->`, results, "-2")).toContain(
    `${page}<!-- eval-2 -->\n\nScripted`,
  );
  const wrong = runs.map((run) => ({ ...run, right: run.way !== "exclusive" }));
  expect(withReport(page, { ...results, runs: wrong })).toContain("exclusive loses to native in 2 of 2 tasks.");
  expect(() => withReport("no markers", results)).toThrow("markers");
});

test("each goal holds, or names the tasks that miss it", () => {
  const realTask = (task, nativeTurns) =>
    runsOf(task, [9, 2, 1, 3, 1]).map((run) => ({
      ...run,
      realWork: true,
      turns: run.way === "native" ? nativeTurns : 2,
    }));
  const goals = (all) => report({ ...results, runs: all }).match(/(?<=^- Goal: .*\. )\*.*/gm);
  const half = realTask("half", 4);
  expect(goals(half)).toEqual(["**Holds** in 1 of 1.", "**Holds** in 1 of 1."]);
  expect(goals(runs)).toEqual(["**Missed** in 2 of 2: big, small."]);
  expect(goals([...runs, ...half, ...realTask("more", 3)])).toEqual([
    "**Missed** in 2 of 4: big, small.",
    "**Missed** in 1 of 2: more.",
  ]);
  const wrong = half.map((run) => ({ ...run, right: run.way !== "exclusive" }));
  expect(goals(wrong)).toEqual(["**Missed** in 1 of 1: half.", "**Missed** in 1 of 1: half."]);
});

test("the chart's bars are in proportion to the bytes", () => {
  const lengths = [...chart(results).matchAll(/<rect [^>]*width="(\d+)"/g)].slice(-10).map((match) => Number(match[1]));
  expect(lengths.map((length) => Math.round((length / lengths[0]) * 8))).toEqual([8, 1, 1, 2, 1, 1, 1, 1, 4, 2]);
});

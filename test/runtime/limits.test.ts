import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createCodeMode, createSdk } from "../../dist/index.js";
import { renderOutput } from "../../src/runtime/report/output.js";
import { timeOutAfter } from "../support/deadline.mjs";
import { checkpoint, open, serve, uniqueSleep } from "../support/fixtures.js";
import { folder } from "../support/project.js";

describe("a timeout", () => {
  /** A script counts as computing once it has been silent for 400 ms. Waiting longer does no harm. */
  const pastSilence = () => delay(500);

  test("stops a loop that never ends", async () => {
    const run = await open().run("for (const end = Date.now() + 30000; Date.now() < end; );", { timeout: 200 });
    expect([run.status, run.output]).toEqual(["timeout", expect.stringContaining("stopped after 200 ms")]);
  });

  test("keeps the logs and says that the script was computing", async () => {
    const codeMode = open();
    const { mark, reached } = await checkpoint(codeMode);
    const code = `console.log("step 1"); ${mark} for (const end = Date.now() + 30000; Date.now() < end; );`;
    const busy = await timeOutAfter(
      () => reached().then(pastSilence),
      (options) => codeMode.run(code, options),
    );
    expect(busy).toMatchObject({ status: "timeout", logs: ["step 1"] });
    expect(busy.output).toMatch(/\[Execution Timeout\].*computing/);
  });

  test("says that the script was waiting on a promise", async () => {
    const codeMode = open();
    const { mark, reached } = await checkpoint(codeMode);
    const { output } = await timeOutAfter(
      () => reached().then(pastSilence),
      (options) => codeMode.run(`${mark} await new Promise(() => {})`, options),
    );
    expect(output).toContain("waiting on a timer or a promise");
  });

  test("names a synchronous command too", async () => {
    const sleep = uniqueSleep();
    const run = await timeOutAfter(
      () => expect.poll(sleep.running).toBe(1),
      (options) => open().run(`require("child_process").execSync("${sleep.command}")`, options),
    );
    expect([run.status, run.output]).toEqual([
      "timeout",
      expect.stringContaining(`waiting on bash("${sleep.command}")`),
    ]);
  });

  test("names the call that was being waited on", async () => {
    let requests = 0;
    const url = await serve(() => requests++);
    const { output } = await timeOutAfter(
      () => expect.poll(() => requests).toBe(1),
      (options) => open().run(`await fetch("${url}")`, options),
    );
    expect(output).toContain(`waiting on fetch("${url}/")`);
  });
});

test("a script past its memory budget is told what to retry with, and the retry works", {
  tags: ["slow"],
}, async () => {
  const { run } = open({}, { maxMemoryDeltaMb: 100 });
  const code = "const a = Buffer.alloc(150e6, 1); await new Promise((r) => setTimeout(r, inputs[0])); return a.length";
  const first = await run(code, { inputs: ["30000"] });
  expect(first).toMatchObject({
    status: "memory",
    error: { code: "LIMIT", hint: expect.stringContaining("maxMemoryDeltaMb: 200") },
  });
  expect((await run(code, { maxMemoryDeltaMb: 200, inputs: ["1500"] })).result).toBe(150e6);
});

test("the heap grows when a call asks for more memory", { tags: ["slow"] }, async () => {
  const { run } = open({}, { maxHeapMb: 32, maxMemoryDeltaMb: 400 });
  const code = "return Array.from({ length: 1.5e6 }, (_, i) => ({ i })).length";
  expect((await run(code)).status).toBe("memory");
  expect((await run(code, { maxMemoryDeltaMb: 3200 })).result).toBe(1.5e6);
});

test("commands have a memory limit of their own", { tags: ["slow"] }, async () => {
  const hog = 'node -e "globalThis.a = Buffer.alloc(250e6, 1); setTimeout(() => {}, inputs)"';
  const within = await open({}, { maxMemoryDeltaMb: 100 }).run("return (await bash(inputs[0])).exitCode", {
    inputs: [hog.replace("inputs", "500")],
  });
  expect(within.result).toBe(0);
  const over = await open({}, { maxCommandMemoryMb: 150 }).run(
    'return [(await bash(inputs[0])).exitCode, (await bash("echo ok")).stdout]',
    { inputs: [hog.replace("inputs", "20000")] },
  );
  expect(over.result).toEqual([137, "ok\n"]);
  expect(over.output).toContain("maxCommandMemoryMb");
});

test("the console stops at its limit with one marker", async () => {
  const { logs, result } = await open({}, { maxConsoleBytes: 1000 }).run(
    'for (let i = 0; i < 1e5; i++) console.log("123456789"); return 1',
  );
  expect(logs).toHaveLength(101);
  expect(logs.at(-1)).toContain("truncated at 1000 bytes");
  expect(result).toBe(1);
});

describe("a long result", () => {
  test("keeps its head, its tail and the error, and names a file with the whole", async () => {
    const { run, value } = open();
    const { output } = await run('for (let i = 1; i <= 1000; i++) console.log("line " + i); throw new Error("boom")');
    const lines = output.split("\n");
    expect(lines).toHaveLength(150);
    expect(output).toMatch(/^line 1\n.*maxOutputLines.*\nline 1000\n\[Execution Error\] boom\n.*\[Debug Hint\]/s);
    const file = /all is in (\S+);/.exec(output)[1];
    expect(readFileSync(file, "utf8")).toContain("line 500\n");
    expect(await value("read(inputs[0], { startLine: 500, endLine: 500 })", { inputs: [file] })).toBe("line 500");
  });

  test("is whole when maxOutputLines allows it", async () => {
    const { output } = await open().run("for (let i = 0; i < 400; i++) console.log(i)", { maxOutputLines: 400 });
    expect(output.split("\n")).toHaveLength(400);
    expect(output).not.toContain("truncated");
  });

  test("of emoji and colour codes is well-formed, plain and under OpenCode's limit", async () => {
    const { output } = await open().run('return "\\x1b[31mred\\x1b[0m" + "\\u{1f600}".repeat(100000)');
    expect(output).toMatch(/^\[Return Value\] red\u{1f600}/u);
    expect(output.isWellFormed()).toBe(true);
    expect(Buffer.byteLength(output)).toBeLessThan(51_200);
  });

  test("is always well-formed and within every limit", () => {
    const piece = fc.constantFrom("a", "é", "\u{1f600}", "\ud83d", "\n", "\r\n", "\x1b[1m", "word ", "漢");
    const long = fc
      .array(fc.tuple(piece, fc.nat(9000)), { maxLength: 8 })
      .map((parts) => parts.map(([text, times]) => text.repeat(times)).join(""));
    const property = fc.property(
      fc.array(long, { maxLength: 3 }),
      long,
      fc.boolean(),
      fc.integer({ min: 10, max: 5000 }),
      fc.integer({ min: 1000, max: 90_000 }),
      (logs, display, fails, lines, chars) => {
        const failure = fails
          ? { heading: `[Execution Error] ${"boom\n".repeat(lines % 70)}!`, footing: "[Debug Hint] mend" }
          : undefined;
        const output = renderOutput(
          { logs, display, failure, notes: ["a note"], changes: "M a" },
          { lines: Math.min(lines, 1_990), chars, bytes: 50_000 },
          () => "/file",
        );
        expect(output.isWellFormed() && !output.includes("\x1b")).toBe(true);
        expect(output.length).toBeLessThanOrEqual(chars);
        // Lines over the budget stay only where cutting them would save nothing.
        expect(output.split("\n").length).toBeLessThanOrEqual(
          output.includes("[truncated") ? Math.min(lines, 2000) : 2000,
        );
        expect(Buffer.byteLength(output)).toBeLessThan(51_200);
        expect(output).toMatch(
          fails ? /\[Execution Error\].*mend\n\[Note\] a note\n\[Changes\] M a$/s : /\[Note\] a note\n\[Changes\] M a$/,
        );
      },
    );
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe("bad input", () => {
  test("gets one clear message, and the next run works", async () => {
    const { run, value } = open();
    const cases = [
      ["  \n", {}, "empty"],
      [42, {}, "code must be a string"],
      ["const = 1", {}, "SyntaxError"],
      ["1", { timeout: -5 }, "timeout must be more than 0"],
      ["1", { timeout: "5" }, "timeout must be a number"],
      ["1", { timeout: 1e9 }, "at most 1800000"],
      ["1", { maxMemoryDeltaMb: 1e6 }, "at most 4096"],
      ["1", { timout: 5 }, "Did you mean timeout"],
      ["1", { inputs: "a" }, "inputs must be an array"],
      ["1", "options", "must be an object"],
      ["1", { inputs: ["x".repeat(5e6)] }, "4 MiB"],
      ["await read(5)", {}, "path must be a string, not 5"],
    ];
    for (const [code, options, message] of cases) {
      const refused = await run(code, options);
      expect(refused.status).toBe("error");
      expect(refused.output).toContain(message);
      expect(refused.output.match(/\[Debug Hint\]/g)).toHaveLength(1);
    }
    expect(await value("1", { timeout: null })).toBe(1);
  });

  test.for([
    [{ timeoutMs: 5 }, 'unknown option "timeoutMs"'],
    [{ sandbox: { mode: "on" } }, "sandbox.mode must be"],
    [{ permission: { edit: "no" } }, "permission.edit must be"],
    [{ directory: join(process.env.TEST_ROOT, "absent") }, "does not exist"],
  ])("in the options %j comes back from run, and createSdk throws it", async ([given, message]) => {
    const options = { directory: folder(), ...given };
    const codeMode = createCodeMode(options);
    expect((await codeMode.run("1")).error.message).toContain(message);
    await codeMode.endSession("default");
    await codeMode.dispose();
    expect(() => createSdk(options)).toThrow(message);
  });
});

// What a model reads of a command's output.
import { readFileSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { renderOutput } from "../../src/runtime/report/output.js";
import { open } from "../support/fixtures.js";

const captured = (name) => readFileSync(new URL(`failing-output/${name}.txt`, import.meta.url), "utf8");
const render = (text, lines = 150, chars = 40_000) =>
  renderOutput({ logs: [text], notes: [], changes: "" }, { lines, chars, bytes: 50_000 }, () => "/scratch/whole.txt");
const numbered = (length, line) => Array.from({ length }, (_, n) => line(n + 1)).join("");

const thrown = "no price list for EUR";
/** Each failure's message and values, and the summary. */
const needed = {
  vitest: ["expected 90 to be 85", '-   "name": "plum"', '+   "name": "pear"', thrown, "3 failed | 160 passed"],
  jest: ["Expected: 85", "Received: 90", '-   "name": "plum"', '+   "name": "pear"', thrown, "3 failed, 160 passed"],
  "node-tap": ["expected: 85", "actual: 90", "+   name: 'pear'", "-   name: 'plum'", thrown, "# fail 3"],
  "node-spec": ["actual: 90", "expected: 85", "+   name: 'pear'", "-   name: 'plum'", thrown, "ℹ fail 3"],
  pytest: ["assert 90 == 85", "{'name': 'pear'} != {'name': 'plum'}", thrown, "3 failed, 200 passed"],
  cargo: ["left: 90", "right: 85", 'left: "pear"', 'right: "plum"', thrown, "160 passed; 3 failed"],
  go: [
    "total(45) = 90, want 85",
    'got "pear", want plum',
    "--- FAIL: TestItems/pear",
    thrown,
    "FAIL\texample.com/shop",
  ],
  tsc: ["cart.ts(1,14): error TS2322", "cart.ts(82,106): error TS2339: Property 'nmae'"],
  gcc: ["error: ‘rate’ undeclared", "return n * rate;", "error: too many arguments", "return add0(1, 2);"],
};
const runners = Object.keys(needed).filter((name) => name !== "tsc" && name !== "gcc");

describe("failing output that does not fit", () => {
  test.for(Object.keys(needed))("of %s keeps each failure, also with CRLF and in 60 lines", (name) => {
    for (const text of [captured(name), captured(name).replaceAll("\n", "\r\n")]) {
      for (const lines of [150, 60]) {
        const output = render(text, lines);
        expect(output.split("\n").length).toBeLessThanOrEqual(lines);
        for (const part of [...needed[name], "all is in /scratch/whole.txt"]) expect(output).toContain(part);
      }
    }
  });

  test.for(runners)("of %s loses only passing tests and the runtime's frames", (name) => {
    const output = render(captured(name));
    expect(output).toMatch(/truncated: \d+ lines of passing tests/);
    const shown = new Set(output.split("\n"));
    const lost = stripVTControlCharacters(captured(name))
      .split("\n")
      .filter((line) => line.trim() && !shown.has(line));
    const noise = /adds|removes|=== RUN|PASS: |duration_ms|\(node:|\/rustc\/|\d: (core::|__rustc|<fn)/i;
    expect(lost.filter((line) => !noise.test(line))).toEqual([]);
    expect(output).not.toMatch(/adds.?12\b/i);
  });

  const behindLabel = (text) =>
    numbered(200, (n) => `a:build: built chunk ${n}\n`) +
    text.replace(/^/gm, "b:build: ") +
    numbered(200, (n) => `\nc:build: built chunk ${n}`);

  test.for([
    ["eslint", ["src/part06.mjs", "11:20  error    'missingRate' is not defined", "1 error, 120 warnings"]],
    ["java", ["the shop did not start", "Caused by: java.io.FileNotFoundException: prices.csv", "Shop.refunds("]],
    ["mocha", ["60 passing", "26 failing", "0 !== 100", "cart.cjs:63:41"]],
    ["tsc", needed.tsc],
    ["gcc", needed.gcc],
  ])("of %s keeps its cause, also behind a task's label", ([name, parts]) => {
    for (const text of [captured(name), behindLabel(captured(name))]) {
      for (const lines of [140, 60]) for (const part of parts) expect(render(text, lines)).toContain(part);
    }
  });

  test.for([
    ["vitest-many", (n) => `computes \\w+ \\| AssertionError: expected ${n} to be.* cart.test.js:${3 * n + 2}:1[34]$`],
    ["mocha", (n) => `computes \\w+: .* ${n} !== ${n + 100} .*cart.cjs:${63 + n}:`],
  ])("of %s gives each later failure one line, with its file and line", ([name, line]) => {
    const output = render(captured(name));
    for (let n = 3; n < 26; n++) expect(output).toMatch(new RegExp(line(n), "m"));
  });

  test("keeps a rare line that has no word of failure, and does not take source code for failures", () => {
    const copies = numbered(300, (n) => `copied photo_${n}.jpg\n`);
    expect(render(`${copies}the disk is full\n${copies}`)).toContain("the disk is full");
    const source = numbered(200, (n) => `function f${n}(error: Error) {\n  throw new Error("failed");\n}\n`);
    expect(render(source).match(/omitted/g)).toHaveLength(1);
  });

  test("is cut alike when returned, thrown or inside an object, and stdout stays whole", {
    tags: ["slow"],
  }, async () => {
    const log = captured("node-tap");
    const { run } = open({ log });
    const returned = await run('return bash("cat log; exit 1")');
    expect(returned.result.stdout).toBe(log);
    expect(readFileSync(/all is in (\S+);/.exec(returned.output)[1], "utf8")).toContain(log);
    const checked = await run('await bash("cat log; exit 1", { check: true })');
    const huge = await run(
      `await bash("yes '    ok 1 - is one of many' | head -20000 > $TMPDIR/ok; cat $TMPDIR/ok log $TMPDIR/ok; exit 1", { check: true })`,
    );
    const hugeValue = await run(
      'const ok = "    ok 1 - is one of many\\n".repeat(30000); return bash("cat", { input: ok + (await read("log")) + ok })',
    );
    const inObject = await run('const { stdout, code } = await bash("cat log log log"); return { stdout, code }');
    for (const { output } of [returned, checked, huge, hugeValue, inObject]) {
      for (const part of [...needed["node-tap"], "of passing tests"]) expect(output).toContain(part);
      expect(output).not.toContain("adds 12");
    }
  });

  test("keeps what a passing or a hanging test printed, and the last step of a build", () => {
    const passes = numbered(200, (n) => `=== RUN   Test${n}\n--- PASS: Test${n} (0.00s)\n`);
    expect(render(`${passes}=== RUN   TestLoud\nopened the port\n${passes}=== RUN   TestHangs`)).toMatch(
      /^=== RUN {3}TestLoud\nopened the port\n=== RUN {3}TestHangs\n\.\.\. \[truncated: 800 lines of passing/,
    );
    expect(render(numbered(200, (n) => `   Compiling crate${n} v1.0.0\n`))).toMatch(/^ {3}Compiling crate200 v1.0.0\n/);
  });

  test("leaves the return value whole", () => {
    const display = numbered(40, (n) => `answer ${n}\n`).trimEnd();
    const output = renderOutput(
      { logs: [captured("gcc")], display, notes: [], changes: "" },
      { lines: 150, chars: 40_000, bytes: 50_000 },
      () => "/whole",
    );
    for (const part of [...needed.gcc, `[Return Value]\n${display}`]) expect(output).toContain(part);
  });

  test("is read at its two ends when it is huge, and may be any text", () => {
    const output = render(`${numbered(50_000, (n) => `test case_${n} ... ok\n`)}${captured("cargo")}`);
    for (const part of [...needed.cargo, "lines of the middle"]) expect(output).toContain(part);
    expect(render(numbered(50_000, (n) => `${n}\n`))).toMatch(/^1\n.*truncated: 49851 lines omitted.*\n50000$/s);
    expect(render(`${"[".repeat(50_000)}"\\n"${"]".repeat(50_000)}`)).toContain("characters omitted");
  });

  test("counts repeats where they stood", () => {
    expect(render(`start\n${"retrying\n".repeat(500)}the cause\n${"retrying\n".repeat(500)}`)).toMatch(
      /^start\nretrying\n... \[the same line 499 more times\]\nthe cause\nretrying\n/,
    );
  });

  test("does not take a script's own ticks for tests", () => {
    expect(render(numbered(300, (n) => `✓ updated file ${n}\n`))).toMatch(/^✓ updated file 1\n.*file 300$/s);
  });

  test("is always within its budget", () => {
    const pieces = Object.keys(needed).map(captured).join("").split("\n");
    const line = fc.oneof(
      fc.constantFrom(...pieces),
      fc.nat(9_000).map((n) => `Error: ${"漢\u{1f600}".repeat(n)}`),
    );
    const text = fc.array(line, { maxLength: 300, size: "max" }).map((lines) => lines.join("\n"));
    const property = fc.property(
      text,
      fc.integer({ min: 10, max: 200 }),
      fc.integer({ min: 1_000, max: 60_000 }),
      (log, lines, chars) => {
        const output = render(log, lines, chars);
        expect(output.isWellFormed()).toBe(true);
        expect(output.length).toBeLessThanOrEqual(chars);
        expect(Buffer.byteLength(output)).toBeLessThanOrEqual(50_000);
        if (output.includes("[truncated")) expect(output.split("\n").length).toBeLessThanOrEqual(lines);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 30 });
  });
});

test("output that fits is left as it is", () => {
  expect(render(captured("jest"), 300)).toBe(captured("jest").trimEnd());
});

test("a result is not cut where that saves nothing", () => {
  const short = numbered(156, (n) => `line ${n}\n`).trimEnd();
  expect(render(short)).toBe(short);
  expect(render(numbered(156, (n) => `${"long ".repeat(20)}${n}\n`)).split("\n")).toHaveLength(150);
});

describe("progress frames", () => {
  test("give way to the last one, and stdout has them all", async () => {
    const { output, result } = await open().run("return bash(\"printf 'step %s\\\\r' $(seq 3000)\")");
    expect(output).toMatch(/^\[Return Value\]\sstep 3000 \[after 2999 progress frames\]$/);
    expect(result.stdout.split("\r")).toHaveLength(3001);
  });

  test("do not hide a message among them", () => {
    const frames = (from) => numbered(50, (n) => `\x1b[2K[${from + n}/100] Building ${"abc"[n % 3]}.o\r`);
    expect(render(`${frames(0)}disk is full\r${frames(50)}\ndone`).split("\n")).toEqual([
      "[1/100] Building b.o",
      "[50/100] Building c.o [after 48 progress frames]",
      "disk is full",
      "[100/100] Building c.o [after 49 progress frames]",
      "done",
    ]);
  });

  test("are not the lines of a file that ends them in CR", () => {
    for (const line of [
      (n) => `${n},${n * 2}%\r`,
      (n) => `${n}\r`,
      (n) => `${"word ".repeat(n)}\r`,
      (n) => `row ${n}\r\n`,
    ]) {
      const text = `${numbered(20, line)}end`;
      expect(render(text)).toBe(text);
    }
  });
});

test("commands' results are about as short in a list as alone", async () => {
  const { run } = open();
  const start = 'const a = await bash("echo one"), b = await bash("echo two; echo why >&2; exit 3");';
  const shown = async (value) => (await run(`${start} console.log(${value})`)).logs[0];
  expect(await shown("[a, b]")).toBe("[0] one\n[1]\ntwo\n[stderr] why\n[exit code 3]");
  expect(await shown("{ a }")).toBe("[a] one");
  expect(await shown("{ n: 1, all: [a, b] }")).toBe(
    '{"n":1,"all":[{"stdout":"one\\n","exitCode":0},{"stdout":"two\\n","stderr":"why\\n","exitCode":3}]}',
  );
});

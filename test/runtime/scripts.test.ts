// Scripts as models write them.
import { describe, expect, test } from "vitest";
import { open, runCli } from "../support/fixtures.js";
import { folder, text } from "../support/project.js";

const project = {
  "package.json": '{ "name": "demo", "type": "module", "scripts": { "test": "true" } }',
  "src/x.ts":
    'import { two } from "./two.js";\nexport interface Shape {}\nexport const x: number = two + (await 1);\nexport default import.meta.url;',
  "src/two.ts": "export const two = 2;",
  "src/old.cjs": 'module.exports = { here: require("path").basename(__dirname), left: require("left") };',
  "node_modules/left/package.json": '{ "name": "left", "main": "main.js" }',
  "node_modules/left/main.js":
    'module.exports = Object.assign((s) => " " + s, JSON.parse(require("fs").readFileSync(__dirname + "/data.json")));',
  "node_modules/left/data.json": '{ "width": 1 }',
  "node_modules/modern/package.json": '{ "name": "modern", "type": "module", "exports": { "import": "./index.js" } }',
  "node_modules/modern/index.js": "export const answer = await 42;",
};

describe("transpiling", () => {
  test("takes each kind of TypeScript", async () => {
    const { value } = open();
    const scripts = [
      'new Set<string>(["a"]).size',
      "const f = (a?) => 1; f()",
      "function f(this) { return 1 } f()",
      "let a = 1; a!",
      "class A { private a = 1; readonly b; c?; m?() {} } new A().a",
      "abstract class A { a = 1 } new A().a",
      "class A { m() {} } class B extends A { override m() { return 1 } } new B().m()",
      "class A { declare a; b = 1 } new A().b",
      "declare const a; 1",
      "enum A { B = 1 } A.B",
      "const same = (it) => it; @same class A { a = 1 } new A().a",
      "{ using none = null } 1",
      "const [a,, b] = [1]; a ?? b?.c?.(b)",
    ];
    for (const script of scripts) expect(await value(script), script).toBe(1);
  });
});

describe("the result", () => {
  test("is the last expression, or what the script's one function gives", async () => {
    const { value } = open();
    const cases = {
      "1 + 1": 2,
      "```ts\n1 + 1\n```": 2,
      "\n```\nconst a: number = 2;\na // the answer\n```\n": 2,
      '"only a string"': "only a string",
      "({ a: 1 })": { a: 1 },
      "(async () => { await 0; return 7 })()": 7,
      "async () => 7": 7,
      "return import.meta.url === `file://${process.argv[1]}`": true,
      "module.exports = async () => 7": 7,
      "export default async function () { return 7 }": 7,
      "export default async function main() { return 7 }": 7,
      "export default (async () => 7)": 7,
      "export const n = 7; export type T = 1; export { n as m }; n": 7,
      "main();\nasync function main() { return 7 }": 7,
      "#!/usr/bin/env node\nenum E { A = 7 }\nreturn E.A": 7,
      "if (true) return 7\n8": 7,
      "const a = 1\n;[a, 2].length": 2,
    };
    for (const [code, expected] of Object.entries(cases)) expect(await value(code), code).toEqual(expected);
  });

  test("keeps Maps, Sets, bytes and cycles", async () => {
    const result = await open().value(
      "const a = { m: new Map([[1, new Set([2n])]]), b: Uint8Array.of(1), d: new Date(5) }; a.a = a; return a",
    );
    expect(result).toMatchObject({ m: new Map([[1, new Set([2n])]]), b: Uint8Array.of(1), d: new Date(5) });
    expect(result.a).toBe(result);
  });

  test("of a success that printed one line is that line", async () => {
    const { run } = open();
    expect((await run('console.log("hello")')).output).toBe("hello");
    expect((await run('console.log("hello"); state.x = 1')).output).toBe("hello");
  });

  test("says that an await is missing", async () => {
    const { output, notes } = await open({ a: "1" }).run('return [read("a")]');
    expect(notes.join()).toContain("await");
    expect(output).not.toContain("[{}]");
  });

  test("has one line for each match of grep", async () => {
    const { output } = await open({ "a.txt": "x\n".repeat(100) }).run('return grep("x")');
    expect(output.split("\n").slice(1)).toEqual(Array.from({ length: 100 }, (_, index) => `a.txt:${index + 1}: x`));
  });
});

describe("pending work", () => {
  test("of the SDK finishes before the run does", async () => {
    const { value, root } = open();
    await value('async function main() { await write("a", "x") } main(); 0');
    await value('["b", "c"].forEach(async (f) => { await exists(f); await bash("true"); write(f, "x") })');
    expect(["a", "b", "c"].map((name) => text(root, name))).toEqual(["x", "x", "x"]);
  });

  test("of a timer or a socket does not hold the run", async () => {
    const run = await open().run(
      'setInterval(() => {}, 10); require("net").createServer().listen(0, "127.0.0.1"); setTimeout(() => {}, 1e6)',
      { timeout: 20_000 },
    );
    expect(run).toMatchObject({ status: "ok", output: "(no output)" });
  });

  test("that fails with nobody awaiting it fails the run", async () => {
    const run = await open().run('read("missing.txt");\nreturn 1');
    expect(run).toMatchObject({ status: "error", error: { code: "ENOENT", line: 1 } });
  });

  test("that fails and is awaited later does not", async () => {
    const code =
      'const p = read("missing"); while (!require("util").inspect(p).includes("<rejected>")) await new Promise((r) => setTimeout(r, 10)); try { await p } catch { return "caught" }';
    expect(await open().value(code)).toBe("caught");
  });
});

describe("imports", () => {
  test.for([{}, { read: { "secret*": "deny" }, bash: { "*": "deny", code_mode: "allow" } }])(
    "work with await and return, under %j",
    async (permission) => {
      const { value } = open(project, { permission });
      const code = `
      import { join } from "node:path";
      import url, { x, Shape } from "./src/x.ts";
      import left, { width } from "left";
      import * as modern from "modern";
      import pkg from "./package.json" with { type: "json" };
      const shape: Shape = await import("./src/two");
      const old = require("./src/old.cjs");
      return [join("a", "b"), x, url.endsWith("/src/x.ts"), left("a"), width, modern.answer, pkg.name, shape.two, old.here, old.left === left, typeof require("os").cpus];`;
      expect(await value(code)).toEqual(["a/b", 3, true, " a", 1, 42, "demo", 2, "src", true, "function"]);
    },
  );

  test("that fail name the module, the line and the remedy", async () => {
    const { run } = open({ ...project, "bad.ts": "\nconst = 1" });
    expect((await run('\nimport { read } from "sdk";\nread("a")')).error).toMatchObject({
      line: 2,
      hint: expect.stringContaining("globals"),
    });
    expect((await run('import pad from "absent"; pad()')).error.hint).toContain("scripts.install");
    expect((await run('import { tow } from "./src/two.ts"; tow')).error.hint).toContain("two");
    expect((await run('import "./bad.ts"')).error.message).toContain("bad.ts:2");
  });

  describe("follow the project's tsconfig.json", () => {
    const configured = {
      "tsconfig.json": '\ufeff{ "extends": "./config/base", /* ours */ "compilerOptions": { "jsxFactory": "h", }, }',
      "config/base.json": '{ "compilerOptions": { "jsx": "react", "paths": { "@/*": ["../src/*"] } } }',
      "src/h.ts": "export const h = (tag: string) => `<${tag}>`;",
      "src/view.tsx": 'import { h } from "@/h";\nexport const view = <p />;',
    };
    const code = 'import { view } from "./src/view.tsx"; import { h } from "@/h"; return view + h("a")';
    const asking = (read) => ({ permission: { read, bash: { "*": "ask", code_mode: "allow" } } });

    test.for([{}, asking({ "*.env": "deny" })])("under %j", async (options) => {
      expect(await open(configured, options).value(code)).toBe("<p><a>");
    });

    test("but not past the read rules", async () => {
      const closed = await open(configured, asking({ "config/*": "deny" })).run(code);
      expect(closed.error).toMatchObject({ code: "ENOENT", hint: expect.stringContaining("config/base.json") });
      expect((await open(configured, asking({ "src/h.ts": "deny" })).run(code)).status).toBe("denied");
    });
  });

  test("of a saved script start at the project, and then beside it", { tags: ["slow"] }, () => {
    const cwd = folder({
      "lib/main.ts": 'import { h } from "./h.js"; return [h, require("./both.ts").where]',
      "lib/h.ts": 'export const h = "beside";',
      "lib/both.ts": 'export const where = "lib";',
      "both.ts": 'export const where = "root";',
    });
    expect(runCli(["run", "lib/main.ts"], { cwd }).stdout).toContain('["beside","root"]');
  });

  test("of a module that the runtime lacks name its version", async () => {
    const { run } = open();
    for (const code of ['await import("node:absent")', 'require("node:absent")'])
      expect((await run(code)).error).toMatchObject({
        code: "UNSUPPORTED",
        hint: expect.stringContaining(process.versions.node),
      });
    const { output } = await run('typeof (await import("node:sqlite")).DatabaseSync');
    expect(output).toMatch(/\[Return Value\] function|needs Node 22/);
  });

  test("inside strings are left alone", async () => {
    expect(await open().value('return [\'import x from "y"\', `save as draft\nimport("z")`]')).toEqual([
      'import x from "y"',
      'save as draft\nimport("z")',
    ]);
  });
});

test("a script's own names win over the globals", async () => {
  const code =
    'const fs = 1, path = 2; const { scripts } = JSON.parse(await read("package.json")); let state = 3; function glob() { return 4 } return [fs, path, scripts.test, state, glob(), typeof sdk.fs.read]';
  expect(await open(project).value(code)).toEqual([1, 2, "true", 3, 4, "function"]);
});

test("newer built-ins work, or the hint names the version", async () => {
  const { run, value } = open();
  const code = "[{ ...Object.groupBy([1, 2, 3], (n) => n % 2) }, Map.groupBy('aba', (_, index) => index > 0)]";
  expect(await value(code)).toEqual([
    { 0: [2], 1: [1, 3] },
    new Map([
      [false, ["a"]],
      [true, ["b", "a"]],
    ]),
  ]);
  for (const use of ["new Set([1]).union(new Set())", "new Map().keys().toArray()", "await Array.fromAsync([])"])
    expect((await run(`${use}; return "works"`)).output).toMatch(/\[Return Value\] works|needs Node 22/);
});

test("a name that is not defined is never mended with another such name", async () => {
  const { run } = open({ a: "old" });
  const { error } = await run(
    'await edit("a", "old", `const url = \\`${encode(key)}=${encoder(value)}\\`; // decode`)',
  );
  expect(error.hint).toMatch(/escape it as \\\$\{…\}.*inputs\[0\]\.$/);
  expect((await run("// decode\nreturn encode(1)")).error.hint).toContain("Declare or import encode");
  expect((await run("const total = 1; return `${totl}`")).error.hint).toContain("did you mean total?");
});

test("each run has fresh globals", async () => {
  const { value } = open();
  await value("globalThis.leak = 1; Array.prototype.leak = 1");
  expect(await value("[globalThis.leak, [].leak]")).toEqual([undefined, undefined]);
});

test("inputs arrive as they were given", async () => {
  const inputs = ["`${HOME:-x}` \\n 'é' \u{1f600}", ""];
  expect(await open().value("inputs", { inputs })).toEqual(inputs);
});

describe("a mistake gets the hint that mends it", () => {
  test.for([
    ['await fs.readFile("a")', "fs.read("],
    ['await fs.promises.readFile("a")', "node:fs"],
    ['await grep("a", { ignoreCase: true })', "caseInsensitive"],
    ['await bash("true", { stdin: "" })', "input"],
    ['await readFile("a")', "read"],
    ['await mkdir("a")', "fs.mkdir"],
    ["await git.log(true)", "git.log(maxCount?: number"],
    ["await $`ls`.text()", "stdout"],
    ["const total = 1; return totl", "total"],
    ["ls -la", "bash("],
    ["git status --short", "bash("],
    ["await bash(`echo ${HOME:-x}`)", "inputs"],
    ["await bash(`echo ${HOME}`)", "inputs"],
    ['read("src/two.ts").split("\\n")', "await"],
    ['await write("b", read("src/two.ts"))', "await"],
    ['await read("src/tow.ts")', "src/two.ts"],
    ['await read("scr/two.ts")', "src/two.ts"],
    ['(await bash("echo")).trim()', "stdout"],
    ['require("child_process").spawn("ls")', "bash("],
  ])("%s", async ([code, hint]) => {
    const run = await open(project).run(code);
    expect(run.error?.hint, run.output).toContain(hint);
    expect(run.output.match(/\[Debug Hint\]/g)).toHaveLength(1);
  });
});

describe("an error", () => {
  test("has the line of the source as it was given", async () => {
    const { run } = open();
    const code = 'import { join } from "path";\ninterface A {\n  a: string;\n}\n  throw new Error(join("boom"));';
    const thrown = await run(code);
    expect(thrown.error).toMatchObject({ code: "SCRIPT", message: "boom", line: 5 });
    expect(thrown.output).toContain('  5 | throw new Error(join("boom"));');
    expect((await run(`\`\`\`ts\r\n${code.replaceAll("\n", "\r\n")}\r\n\`\`\``)).error.line).toBe(6);
    expect((await run("const a = 1;\nconst b = `${HOME:-x}`;")).error).toMatchObject({ line: 2, column: 18 });
    expect(
      (await run('const files = ["a"];\nawait Promise.all(files.map((f) =>\n  edit(f, "a", "b")));')).error.line,
    ).toBe(3);
  });

  test("shows at most eight frames, all the script's own", async () => {
    const functions = Array.from(
      { length: 12 },
      (_, n) => `function f${n}() { return ${n ? `f${n - 1}()` : 'JSON.parse("{")'} + 1 }`,
    );
    const { output } = await open().run(`${functions.join("\n")}\nf11()`);
    expect(output.match(/^ {2}\d+ \| /gm)).toHaveLength(8);
    expect(output).not.toMatch(/worker|node:/);
  });

  test("is shown with the logs and the changes before it", async () => {
    const { output } = await open().run(
      'await write("a.txt", "1\\n");\nconsole.log("wrote");\nthrow new Error("boom")',
    );
    expect(output).toMatch(
      /^wrote\n\[Execution Error\] boom\n {2}3 \| .*\n\[Debug Hint\] .*\n\[Changes\] A a.txt \+1 \(run \w+\)$/,
    );
  });

  test("may be any value, or come from a timer", async () => {
    const { run } = open();
    expect((await run("throw { a: 1 }")).error.message).toContain('{"a":1}');
    expect(
      (await run('setTimeout(() => { throw new Error("late") }); await new Promise(() => {})')).error.message,
    ).toBe("late");
  });
});

test("process.exit ends the run at once and keeps its logs", async () => {
  const { run } = open();
  expect(await run('console.log("a"); try { process.exit(0) } finally { console.log("b") }')).toMatchObject({
    status: "ok",
    logs: ["a"],
  });
  expect(await run('console.log("a"); process.exit(3)')).toMatchObject({
    status: "error",
    logs: ["a"],
    error: { message: expect.stringContaining("3") },
  });
});

test("the console is compact and hides nothing", async () => {
  const { logs } = await open().run(`
    console.log(Array.from({ length: 500 }, (_, id) => ({ id })));
    console.dir({ a: { b: { c: { d: { e: { f: new Map([[1, undefined]]) } } } } } });
    console.table([{ a: 1, b: "x" }, { a: 2 }]);
    console.warn("%s has %d", "a", 2);
    console.error("e", 1, null, undefined);
    process.stdout.write("raw "); process.stdout.write("text\\nend");`);
  expect(JSON.parse(logs[0])).toHaveLength(500);
  expect(logs.slice(1)).toEqual([
    "{ a: { b: { c: { d: { e: { f: Map(1) { 1 => undefined } } } } } } }",
    "a | b\n1 | x\n2 | ",
    "a has 2",
    "e 1 null undefined",
    "raw text",
    "end",
  ]);
});

test("a thrown value that has no line is not said to have one", async () => {
  const { output } = await open().run("throw 1");
  expect(output).toBe("[Execution Error] the script threw 1\n[Debug Hint] Correct the script, and run it again.");
});

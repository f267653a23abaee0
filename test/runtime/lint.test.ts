import { readFileSync } from "node:fs";
import { join } from "node:path";
import glob from "fast-glob";
import { describe, expect, test } from "vitest";
import { asyncCallAt } from "../../src/runtime/compile/async-calls.js";
import { lint } from "../../src/runtime/compile/lint.js";
import { rewrite } from "../../src/runtime/compile/rewrite.js";
import { ScriptTree } from "../../src/runtime/compile/script-tree.js";
import { open } from "../support/fixtures.js";
import { packageRoot } from "../support/machine.js";
import { tree } from "../support/project.js";

const mistakesIn = (code) => lint(new ScriptTree(rewrite(code, "script").program)).map(({ message }) => message);

test.for([
  ['if (exists("a")) return 1', "exists() gives a Promise, which is always true", "await exists(…)"],
  ['const { stdout } = bash("echo a")', "has no stdout", "await bash(…)"],
  ['return ["a"].filter(async (f) => await exists(f))', "filter() does not await", "Promise.all"],
  ['await write("x.ts", `/^\\d+$/`)', "drops the backslash of \\d in this literal, so write() would get", "inputs[0]"],
])("%s is an error with its line, before any effect", async ([line, message, hint]) => {
  const { run, root } = open();
  const { status, error, output } = await run(`\`\`\`ts\r\nawait write("made", "");\r\n${line}\r\n\`\`\``);
  expect([status, error.code, error.line]).toEqual(["error", "SCRIPT", 3]);
  expect(error.message).toContain(message);
  expect(error.hint).toContain(hint);
  expect(output).toContain(`  3 | ${line}\n`);
  expect(tree(root)).toEqual({});
});

test("one error shows every mistake, and the mended script works", async () => {
  const { run, value } = open({ a: "text" });
  const { output } = await run('const n = read("a").length;\nreturn ["a", "b"]\n  .filter(exists)');
  expect(output).toMatch(/2 such mistakes.*\n {2}1 \| .*\n {2}3 \| .*\n.*\(await read\(…\)\).*Promise\.all/);
  const mended = 'const ok = await Promise.all(["a", "b"].map((f) => exists(f))); [(await read("a")).length, ok]';
  expect(await value(mended)).toEqual([4, [true, false]]);
});

describe("the lint", () => {
  test.for([
    "while (!fs.exists(f));",
    "return sdk.git.isRepo() ? 1 : 2",
    "if (a && exists(f)) b()",
    "exists(f) && (await fs.remove(f)); 1",
    "const there = exists(f); if (there) b()",
    "const r = bash(command); console.log(r); return r.stdout",
    "return await $`ls`.stdout",
    "const [first] = glob(p)",
    "let out; ({ stdout: out } = exec(c))",
    "for (const f of glob(p));",
    "for await (const f of glob(p));",
    "return [...grep(q)]",
    "return `on ${git.branch()}`",
    'return git.branch() === "main"',
    "let all = ''; all += read(f)",
    "return JSON.parse(read(f))",
    "return (read(f) as any).length",
    'return (read(f) || "").length',
    "return scripts.service.list()[0]",
    "return tools.tracker.search({}).items",
    "return fetch(url).json()",
    "export default function main() { return read(f).length }",
    "files.filter(async (f) => (await read(f)).includes(q))",
    "return files.some((f) => exists(f))",
    "async function isBig(f) { return f } return files.find(isBig)",
    "files.sort(async (a, b) => a - b); return files",
    'import x from "x"; const files = await glob(p); return files.slice(1).every(async (f) => x(f))',
  ])("stops %s", (code) => expect(mistakesIn(code)).toHaveLength(1));

  test.for([
    "write(f, s); return read(f)",
    "return read(f).then(JSON.parse).catch(() => 1).finally(g)",
    "const p = read(f); if (p) await p",
    "const p = read(f); if (p) all.push(p)",
    "const p = bash(c); return p.stdout ?? (await p).stdout",
    "const p = bash(c); p.label = c; all.push(p); return p.label",
    "let p = read(f); p = await p; return p.length",
    "const p = dry ? null : write(f, s); if (p) console.log(1)",
    "const p = read(f); return p === q || p instanceof Promise || typeof p",
    'return await (read(f) ?? "")',
    "write(a, s) && write(b, s); 1",
    "return Promise.all([...files.map((f) => read(f)), exists(f)])",
    "return { ...(await git.status()), text: await read(f) }",
    "return $({ cwd })`ls`",
    "const here = bash(options); if (here) await here(c); return bash(options).exec(c)",
    "const { exec: run } = sh(options)",
    "await ($`ls`.quiet?.() ?? 0)",
    "return sql`${read(f)}`",
    "for await (const line of fs.lines(f));",
    "if (path.join(a).length && state.read(f).x && tools.a.hasOwnProperty(b));",
    "if (/a/.exec(s)) return o.read(f).length",
    'import fs from "node:fs"; return fs.stat(f, done).x',
    'import { glob } from "tiny"; return glob(p).length',
    'const { exec } = require("child_process"); exec(c).stdout.on("data", f)',
    "const exists = (f) => set.has(f); if (exists(f));",
    "if (exists(f)); function exists() {}",
    "function each([read], { grep = g }, ...glob) { return read().a + grep().b + glob().c } each()",
    "try {} catch (read) { read().a }",
    "globalThis.exists = has; if (exists(f));",
    "(fs as any).exists = has; if (fs.exists(f));",
    "Object.assign(globalThis, mine); if (exists(f));",
    "{ const os = read(f); all.push(os) } return os.EOL",
    "function unused() { return read(f).length } return 1",
    "return Promise.all(files.map(async (f) => read(f)))",
    "files.forEach(async (f) => await edit(f, a, b))",
    "files.filter(async (f) => edit(f, a, b)); return 1",
    "return files.every(async (f) => { await edit(f, a, b) })",
    'import { Readable } from "node:stream"; return Readable.from(files).filter(async (f) => exists(f)).toArray()',
    'return require("fs").createReadStream(f).some(async (chunk) => chunk.length)',
    'const { default: lazy } = await import("lazy"); return lazy(files).filter(async (f) => exists(f))',
    "class List { async filter(keep) {} } return new List().filter(async (f) => f)",
    "var a = b, b = a; import 'x'; return a.filter(async (f) => f)",
  ])("lets %s run", (code) => expect(mistakesIn(code)).toEqual([]));

  // In these scripts % stands for a backslash.
  const withBackslashes = (code) => mistakesIn(code.replaceAll("%", "\\").replaceAll("#{", "$" + "{"));

  test.for([
    'bash("grep a%.b f")',
    'bash({ cwd })("grep a%|b f")',
    'bash`grep #{"%w"} f`',
    "fs.patch(`+#{a}%%%s`)",
    "write(f, `/^%$[0-9]/`)",
    'edit(f, [{ oldText: a, newText: "%(" as string }])',
    'edit(f, (text) => { return text.replace(a, "%S") })',
    'const body = ["a", "%d" + b].join("%n"); write(f, body.trim())',
    'let text = await read(f); text += "%d"; write(f, text)',
    'for (const [a, b] of [["a", "%d"]]) await edit(f, a, b)',
    'const swap = (a, b) => edit(f, a, b); swap("a", "%d")',
    'const trial = await fork(); trial.write(f, "%d")',
  ])("stops the dropped backslash of %s", (code) => {
    expect(withBackslashes(code)).toEqual([expect.stringContaining("drops the backslash")]);
  });

  test.for([
    `write(f, "%n%r%t%b%f%v%0%x41%u0041%u{41}%"%'%%d%\n")`,
    "write(f, `%`%#{a}%` $%{b} %$%{c%} %%#{d}`)",
    "bash(`echo %$HOME %$(pwd) %$?`)",
    "write(f, String.raw`%d`); bash`grep %d`; edit(f, /%d/, inputs[0])",
    'console.log("%d"); process.stdout.write("%d"); text.replace("%.", ""); /a/.exec("%d")',
    'write(f, text.includes("%.") ? a : b); write(f, await grep("a%.b"))',
    'const write = (text) => text; write("%d")',
    'var a = "%d" + b, b = a; return a',
  ])("lets the backslashes of %s pass", (code) => expect(withBackslashes(code)).toEqual([]));

  test("lets every script of the first-try corpus run", () => {
    const files = glob.sync("**/*.txt", { cwd: join(packageRoot, "test/first-try/scripts"), absolute: true });
    expect(files.length).toBeGreaterThanOrEqual(60);
    for (const file of files) expect(mistakesIn(readFileSync(file, "utf8")), file).toEqual([]);
  });

  test("knows every function of the SDK but the one that gives no Promise", async () => {
    const paths = await open().value(`
      const walk = (value, path) => Object(value) !== value ? [] : [
        ...(typeof value === "function" ? [path] : []),
        ...Object.entries(value).flatMap(([key, member]) => walk(member, [...path, key])),
      ];
      const { path, os, crypto, ...own } = sdk;
      return walk(own, []);`);
    expect(paths.length).toBeGreaterThan(50);
    expect(paths.filter((path) => !asyncCallAt(path))).toEqual([["fs", "lines"]]);
  });
});

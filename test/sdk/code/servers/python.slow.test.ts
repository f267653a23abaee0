// Where Python's server comes from. Every install here is from a registry on loopback.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, chmodSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import glob from "fast-glob";
import { beforeEach, expect, test } from "vitest";
import { pyrightVersion as version } from "../../../../src/code/servers/languages.js";
import { open, serve, setEnv } from "../../../support/fixtures.js";
import { needs, packageRoot } from "../../../support/machine.js";
import { folder, put, text, tree } from "../../../support/project.js";
import { startRegistry } from "../../../support/registry.js";
import { fakeServer, pyright } from "./projects.js";

const files = { "lib.py": "def load():\n    return 1\n", "app.py": "from lib import load\n\nload()\n" };
const rename = '(await code.rename("load", "fetch")).files';
const check = '(await code.diagnostics("lib.py")).length';
const manifest = { name: "pyright", version, bin: { "pyright-langserver": "langserver.index.js" } };

/** Pyright itself, less its stubs for other packages, which take long to unpack. */
function realPackage(context) {
  needs(context, pyright);
  expect(JSON.parse(text(pyright, "package.json")).version).toBe(version);
  const names = glob.sync(["langserver.index.js", "dist/**"], { cwd: pyright, ignore: ["**/stubs/**", "**/*.map"] });
  return { ...manifest, files: Object.fromEntries(names.map((name) => [name, readFileSync(join(pyright, name))])) };
}

const ready = JSON.stringify({ jsonrpc: "2.0", method: "window/logMessage", params: { message: "No source files" } });
/** Like pyright, it needs the rest of its package. It finds one error in every file. */
const scripted = {
  "langserver.index.js": `#!/usr/bin/env node
    process.stdout.write(${JSON.stringify(`Content-Length: ${ready.length}\r\n\r\n${ready}`)});
    import("./dist/server.mjs");`,
  "dist/server.mjs": readFileSync(fakeServer),
};
const scriptedPackage = { ...manifest, files: scripted };

let cache = "";
beforeEach(() => {
  cache = folder();
  const path = process.env.PATH.split(delimiter).filter((entry) => !existsSync(join(entry, "pyright-langserver")));
  setEnv({ XDG_CACHE_HOME: cache, PATH: path.join(delimiter) });
});
const installed = () => join(cache, "opencode-code-mode/servers", `pyright-${version}`);

test("the first call that is aimed at Python installs pyright, once for all projects", async (context) => {
  const { requests } = await startRegistry([realPackage(context)]);
  const { run, root } = open({ ...files, "a.ts": "export const a = 1;\n" }, { timeout: 55_000 });
  const whole = await run("code.diagnostics()");
  expect(whole.notes.join()).toMatch(/checked 1 file and found no error.*did not check 2 files \(Python needs/);
  expect([requests, existsSync(installed())]).toEqual([[], false]);

  const renamed = await run(rename);
  expect(renamed.result, renamed.output).toEqual(["app.py", "lib.py"]);
  expect(renamed.commands).toMatchObject([{ command: `npm install pyright@${version}`, exitCode: 0 }]);
  expect(Object.keys(tree(root)).sort()).toEqual(["a.ts", "app.py", "lib.py"]);

  const other = open({ "b.py": "import absent_module\n" }, { sandbox: { network: false }, timeout: 55_000 });
  expect(await other.value("code.diagnostics()")).toMatchObject([{ line: 1, column: 8, code: "reportMissingImports" }]);
}, 120_000);

test("a pyright from scripts.install renames", async (context) => {
  await startRegistry([realPackage(context)]);
  const { value } = open(files, { timeout: 110_000 });
  expect(await value(`await scripts.install({ pyright: "1" }); return ${rename}`)).toEqual(["app.py", "lib.py"]);
  expect(existsSync(installed())).toBe(false);
}, 120_000);

test("a server that OpenCode downloaded is used, and sees its package however it is named", async () => {
  const { requests } = await startRegistry([]);
  const modules = join(cache, "opencode/packages/pyright/node_modules");
  const entry = join(modules, "pyright/langserver.index.js");
  put(dirname(entry), scripted);
  chmodSync(entry, 0o755);
  mkdirSync(join(modules, ".bin"));
  const links = [join(modules, ".bin/pyright-langserver"), join(folder(), "pyright-langserver")];
  for (const link of links) symlinkSync(entry, link);
  expect(await open(files).value(check)).toBe(1);
  for (const command of [...links.map((link) => [link]), ["node", entry]])
    expect(await open(files, { lsp: { mine: { command, extensions: [".py"] } } }).value(check)).toBe(1);
  expect(requests).toEqual([]);
});

test("a pyright that cannot be had gets one message, and nothing changes", async () => {
  const { requests } = await startRegistry([]);
  const root = folder(files);
  const before = tree(root);
  const denying = (pattern) => ({ permission: { bash: { "*": "allow", [pattern]: "deny" } } });
  for (const [options, call, said] of [
    [{ sandbox: { network: false } }, rename, /could not be installed: .*network is off.*npm install -g pyright/s],
    [denying("npm install *"), rename, /could not be installed: .*npm install pyright@/s],
    [denying("pyright-langserver *"), rename, /pyright-langserver --stdio/],
    [{}, "code.diagnostics()", /not installed yet.*Name a Python file/s],
    [{}, 'code.move("lib.py", "core.py")', /cannot move/],
  ])
    expect((await open(root, options).run(call)).output).toMatch(said);
  expect(requests).toEqual([]);
  expect((await open(root).run(rename)).output).toMatch(/could not be installed: npm exited with code 1: .*404/);
  expect([tree(root), existsSync(installed())]).toEqual([before, false]);
});

test("after a host was killed while it installed, two hosts install at once, and a damaged copy is replaced", async () => {
  const program = `
    const sdk = (await import(${JSON.stringify(`${packageRoot}dist/index.js`)})).createSdk({ directory: process.cwd() });
    console.log((await sdk.code.diagnostics("lib.py")).length);
    await sdk.dispose();`;
  const host = (done) =>
    execFile(process.execPath, ["--input-type=module", "-e", program], { cwd: folder(files) }, done);

  const { npmrc } = await startRegistry([]);
  appendFileSync(npmrc, `fetch-retries=0\nregistry=${await serve(() => killed.kill("SIGKILL"))}\n`);
  const killed = host();
  expect(await once(killed, "exit")).toEqual([null, "SIGKILL"]);
  expect(existsSync(installed())).toBe(false);

  await startRegistry([scriptedPackage]);
  const outputOfHost = () => new Promise((resolve) => host((_, stdout, stderr) => resolve(stdout + stderr)));
  expect(await Promise.all([outputOfHost(), outputOfHost()])).toEqual(["1\n", "1\n"]);
  rmSync(join(installed(), "node_modules/pyright/langserver.index.js"));
  expect(await open(files).value(check)).toBe(1);
}, 120_000);

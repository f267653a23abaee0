// Each option of Node's modules does in a script what it does in Node, or is refused by name.
import { execFileSync } from "node:child_process";
import { createServer } from "node:net";
import { describe, expect, test } from "vitest";
import { open, uniqueSleep } from "../support/fixtures.js";
import { cli, needs, programs, runtimes } from "../support/machine.js";
import { folder, tree } from "../support/project.js";

const slow = { tags: ["slow"] };

async function closedPort() {
  const server = createServer();
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

const program = (port) => `
import fs from "node:fs";
import cp from "node:child_process";
import os from "node:os";
import { once } from "node:events";
import { promisify } from "node:util";
const seen = [];
const see = async (work) => {
  try { seen.push((await work()) ?? null) }
  catch (e) { seen.push([e.name, e.code, e.errno, e.killed, e.signal]) }
};
const exec = promisify(cp.exec), text = { encoding: "utf8" };
const { O_WRONLY, O_CREAT, O_TRUNC, O_APPEND, O_EXCL, X_OK, W_OK } = fs.constants;
const scratch = fs.realpathSync(fs.mkdtempSync(os.tmpdir() + "/options-"));
for (const d of [process.cwd(), scratch]) {
  const f = d + "/f";
  for (const flag of [O_TRUNC, O_APPEND, O_EXCL])
    await see(() => (fs.writeFileSync(f, "a", { flag: O_WRONLY | O_CREAT | flag }), fs.readFileSync(f, "utf8")));
  for (const mode of [X_OK, W_OK]) await see(() => fs.accessSync(f, mode));
  await see(() => (fs.chmodSync(f, 0o755), fs.promises.access(f, X_OK)));
  cp.execSync("ln -s f link", { cwd: d });
  for (const real of [fs.realpathSync, fs.realpathSync.native, fs.promises.realpath, promisify(fs.realpath)])
    await see(async () => (await real(d + "/link")) === f);
  await see(() => fs.readlinkSync(d + "/link"));
  await see(() => fs.readlinkSync(f));
  await see(() => fs.realpathSync(d + "/none"));
  await see(() => { const s = fs.statSync(d + "/link", { bigint: true }); return [typeof s.size, typeof s.mtimeNs, s.isFile()] });
  await see(() => { const s = fs.statSync(d + "/link"); return [s.nlink, s.ino > 0, s.atime instanceof Date] });
  await see(() => fs.readdirSync(d, "hex"));
  await see(() => fs.promises.writeFile(f, "no", { signal: AbortSignal.abort() }));
  await see(() => fs.promises.readFile(f, { signal: AbortSignal.abort() }));
  await see(() => fs.createReadStream(f, { signal: AbortSignal.abort() }).toArray());
  await see(async () => { const sizes = [], s = fs.createReadStream(f, { highWaterMark: 1 }); await once(s.on("data", (c) => sizes.push(c.length)), "end"); return sizes });
}
fs.rmSync(scratch, { recursive: true, maxRetries: 2 });
await see(() => cp.execFileSync("env", { env: {}, ...text }));
await see(() => cp.execSync('echo "[$HOME]$A"', { env: { A: "it's $1" }, ...text }));
await see(() => cp.execSync('echo "[$HOME]"', { env: { ...process.env, HOME: undefined }, ...text }));
await see(() => cp.execSync("echo $0", { shell: "/bin/sh", ...text }));
await see(() => cp.spawnSync("echo", ["$0"], { shell: "sh", ...text }).stdout);
for (const options of [{}, { env: {} }]) for (const file of ["no-such-program", "./main.mjs"]) await see(() => cp.spawnSync(file, options).error.code);
await see(() => cp.spawnSync("true", { shell: "no-such-shell" }).error.code);
await see(() => cp.execSync("cat", { input: Uint16Array.of(0x4141), ...text }));
await see(() => exec("exec sleep 30", { signal: AbortSignal.timeout(50) }));
await see(() => exec("exec sleep 30", { signal: AbortSignal.abort() }));
await see(() => exec("exec sleep 30", { timeout: 50, killSignal: "SIGKILL" }));
await see(() => exec("echo 123456789", { maxBuffer: 4 }));
await see(() => { const running = exec("exec sleep 30"); running.child.kill(); return running });
await see(async () => { const child = cp.exec("exec sleep 30"); return [child.kill(9), await once(child, "exit"), child.killed, child.kill()] });
await see(async () => { const child = cp.exec("echo a; exit 2"), data = []; child.stdin.end(); child.stdout.on("data", (d) => data.push(d)); return [await once(child, "close"), child.exitCode, data] });
process.env.X = 1;
await see(() => cp.execSync("echo $X", text));
await see(() => fetch("http://127.0.0.1:${port}").catch((e) => [e instanceof TypeError, e.message, e.cause.code, e.cause.errno]));
console.log(JSON.stringify(seen));`;

describe.for(runtimes)("on $runtime", ({ runtime }) => {
  test("options give Node's own results and errors, in the project and in tmp", slow, async (context) => {
    if (runtime === "bun") needs(context, "bun");
    const files = { "main.mjs": program(await closedPort()) };
    const env = { ...process.env, TMPDIR: folder() };
    const expected = JSON.parse(execFileSync(process.execPath, ["main.mjs"], { cwd: folder(files), env }));
    const args = [cli, "run", "main.mjs", "--json"];
    const run = JSON.parse(execFileSync(programs[runtime] ?? process.execPath, args, { cwd: folder(files) }));
    expect(JSON.parse(run.logs[0])).toEqual(expected);
  });
});

test("an option that cannot be honoured is refused by name, and nothing is done", slow, async () => {
  const { run, root } = open({ a: "1" });
  const before = tree(root);
  for (const [code, name] of [
    ['cp.execSync("touch b", { uid: 0 })', '"uid"'],
    ['cp.spawnSync("touch", ["b"], { detached: true })', '"detached"'],
    ['cp.execSync("touch b", { stdio: [0, 7, 2] })', '"stdio"'],
    ['cp.exec("touch b", { killSignal: "SIGHUP" })', '"killSignal" with SIGHUP'],
    ['cp.exec("true").kill("SIGUSR1")', "child.kill() with SIGUSR1"],
    ['cp.exec("true").stdin.write("x")', "child.stdin"],
    ['nfs.writeFileSync("a", "2", { flag: nfs.constants.O_RDWR })', "the flag 2"],
    ['nfs.writeFileSync("a", "2", { flush: true })', '"flush"'],
    ['nfs.readFileSync("b", { flag: "a+" })', 'the flag "a+"'],
    ['nfs.cpSync("a", "b", { preserveTimestamps: true })', '"preserveTimestamps"'],
    ['nfs.cpSync("a", "b", { dereference: true })', '"dereference"'],
    ['nfs.copyFileSync("a", "b", nfs.constants.COPYFILE_FICLONE_FORCE)', "COPYFILE_FICLONE_FORCE"],
    ['await write(tmp + "/t", ""); nfs.openSync(tmp + "/t")', "open() of"],
    ["nfs.opendirSync(tmp)", "opendirSync() of"],
    [`await fetch("http://127.0.0.1:${await closedPort()}", { integrity: "sha256-x" })`, '"integrity"'],
  ]) {
    const { error } = await run(`const cp = require("child_process"), nfs = require("fs"); ${code}`);
    expect(error, code).toMatchObject({ code: "UNSUPPORTED", message: expect.stringContaining(name) });
  }
  expect(tree(root)).toEqual(before);
});

test("process.env reaches commands for one run, and is judged as an assignment before them", slow, async () => {
  const bash = { "*": "deny", code_mode: "allow", "echo *": "allow", "X=1 echo *": "allow" };
  const { run, value } = open({}, { permission: { bash } });
  const shell = '(await bash("echo [$X]")).stdout';
  const node = 'String(require("child_process").execSync("echo [$X]"))';
  for (const command of [shell, node]) {
    expect(await value(`process.env.X = "1"; return ${command}`)).toBe("[1]\n");
    expect(await value(`return ${command}`)).toBe("[]\n");
    const { error } = await run(`process.env.X = "2"; return ${command}`);
    expect(error).toMatchObject({ code: "DENIED", message: expect.stringContaining("X=2 echo") });
    expect((await run(`delete process.env.PATH; return ${command}`)).error.message).toContain("unset PATH");
  }
  expect(await value('process.env.X = "2"; return (await bash("echo $X", { env: { X: "1" } })).stdout')).toBe("1\n");
});

test("a rule that denies a command holds under another shell or environment", slow, async () => {
  const { run, value } = open({}, { permission: { bash: { "touch *": "deny" } } });
  for (const options of ['{ shell: "/bin/sh" }', '{ env: { A: "a b" } }']) {
    const code = (command) => `return String(require("child_process").execSync("${command}", ${options}))`;
    expect((await run(code("touch a"))).error).toMatchObject({ code: "DENIED" });
    expect(await value(code("echo a"))).toBe("a\n");
  }
});

test("child.kill() ends the command's processes while the script goes on", slow, async () => {
  const sleep = uniqueSleep();
  const left =
    await open().value(`const child = require("child_process").exec("${sleep.command} & echo $! > pid; wait");
    for (let tries = 0; tries < 2000 && !(await read("pid").catch(() => "")); tries++) await bash("sleep 0.01");
    const isAlive = async () => (await bash("grep -q sleep /proc/$(cat pid)/cmdline")).ok;
    for (let tries = 0; tries < 2000 && !(await isAlive()); tries++);
    const before = await isAlive();
    child.kill();
    await require("events").once(child, "exit");
    for (let tries = 0; tries < 200 && (await isAlive()); tries++);
    return [before, await isAlive()];`);
  expect(left).toEqual([true, false]);
});

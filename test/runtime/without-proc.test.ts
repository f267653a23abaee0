// Outside Linux a listing of processes is a program, and a slow one. The host here takes itself for macOS.
import { execFile } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeEach, expect, test } from "vitest";
import { uniqueSleep } from "../support/fixtures.js";
import { library, needs } from "../support/machine.js";
import { folder, repository } from "../support/project.js";

beforeEach((context) => needs(context, "linux"));

/** The status and result of each script. `ps` is the text of the program by that name. */
async function runAsMacOS(scripts, ps, options = {}) {
  const programs = folder({ ps: `#!/bin/sh\n${ps}\n` });
  chmodSync(join(programs, "ps"), 0o755);
  const { resolve } = createRequire(library);
  mkdirSync(join(programs, "@vscode"));
  const ripgrep = resolve(`@vscode/ripgrep-linux-${process.arch}/bin/rg`);
  symlinkSync(join(ripgrep, "../.."), join(programs, `@vscode/ripgrep-darwin-${process.arch}`));
  const host = `
    Object.defineProperty(process, "platform", { value: "darwin" });
    const { createCodeMode } = await import(${JSON.stringify(library)});
    const codeMode = createCodeMode({ directory: ".", timeout: 150_000, ...${JSON.stringify(options)} });
    const runs = [];
    for (const script of ${JSON.stringify(scripts)}) runs.push(await codeMode.run(script));
    await codeMode.dispose();
    console.log(JSON.stringify(runs.map(({ status, result, output }) => ({ ok: result, error: output })[status] ?? status)));
    process.exit();`;
  const env = {
    ...process.env,
    PATH: `${programs}:${process.env.PATH}`,
    NODE_PATH: programs,
    ESBUILD_BINARY_PATH: resolve(`@esbuild/linux-${process.arch}/bin/esbuild`),
  };
  const cwd = repository({ "a.txt": "a" });
  const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", host], { cwd, env });
  return JSON.parse(stdout);
}

const hog = "globalThis.kept = Buffer.alloc(200e6, 1);";

test("runs, commands and the memory limit do without a listing", async () => {
  const answered = join(folder(), "answered");
  // It answers only once the host has gone, or has waited for two minutes.
  const ps = `for i in $(seq 600); do kill -0 $PPID 2>/dev/null || exit; sleep 0.2; done; touch ${answered}`;
  const sleep = uniqueSleep();
  const scripts = [
    "return 1",
    'await bash("echo b > a.txt"); return (await bash("cat a.txt")).stdout',
    `await bash("${sleep.command} > /dev/null 2>&1 &"); return 3`,
    'return (await fork(async () => { await bash("true"); await write("a.txt", "c"); return 4; })).value',
    `${hog} for (;;);`,
    "return 5",
  ];
  expect(await runAsMacOS(scripts, ps, { maxMemoryDeltaMb: 100 })).toEqual([1, "b\n", 3, 4, "memory", 5]);
  expect([existsSync(answered), sleep.running()]).toEqual([false, 0]);
});

test("a runner that reports nothing, and is stuck, is measured all the same", { tags: ["slow"] }, async (context) => {
  needs(context, "/bin/ps");
  const scripts = [`require("fs").closeSync(4); ${hog} process.kill(process.pid, "SIGSTOP"); for (;;);`, "return 2"];
  expect(await runAsMacOS(scripts, 'exec /bin/ps "$@"', { maxMemoryDeltaMb: 100 })).toEqual(["memory", 2]);
});

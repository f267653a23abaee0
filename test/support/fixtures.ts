// Tests drive the built package, as users do. Each fixture ends what it started when its test does.
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, TestRunner } from "vitest";
import { createCodeMode, createSdk } from "../../dist/index.js";
import { cli, needs } from "./machine.js";
import { folder } from "./project.js";

const projectOf = (files) => (typeof files === "string" ? files : folder(files));

/** The tests' commands are written for Bash. scripts/smoke.mjs has some that PowerShell takes too. */
function skipCommandsOnWindows(code) {
  if (process.platform !== "win32" || !/\bbash\(|\$`|child_process/.test(code)) return;
  TestRunner.getCurrentTest().context.skip("its commands are written for Bash, and Windows runs them in PowerShell");
}

/** A code mode over a folder, or over a new one with these files. `value` is a script's result, which must succeed. */
export function open(files = {}, options = {}) {
  const root = projectOf(files);
  const codeMode = createCodeMode({ directory: root, ...options });
  onTestFinished(() => codeMode.dispose());
  function run(code, runOptions) {
    skipCommandsOnWindows(code);
    return codeMode.run(code, runOptions);
  }
  async function value(code, runOptions) {
    const { status, output, result } = await run(code, runOptions);
    expect(status, output).toBe("ok");
    return result;
  }
  return { ...codeMode, root, run, value };
}

export function openSdk(files = {}, options = {}) {
  const sdk = createSdk({ directory: projectOf(files), ...options });
  onTestFinished(() => sdk.dispose());
  return sdk;
}

/** `within` is a command line to start it under. */
export function runCli(args, { within = [], ...options } = {}) {
  const [program, ...rest] = [...within, process.execPath, cli, ...args];
  return spawnSync(program, rest, { encoding: "utf8", ...options });
}

/** A loopback server. Resolves to its URL. */
export async function serve(handler) {
  const server = createServer(handler);
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/**
 * A place for a script to tell that it has got to. `mark` is the statement, which changes nothing in the project,
 * and `reached` waits for it.
 */
export async function checkpoint({ value }) {
  const file = `${await value("tmp")}/checkpoint-${randomUUID()}`;
  return {
    mark: `require("fs").writeFileSync("${file}", "");`,
    reached: () => expect.poll(() => existsSync(file)).toBe(true),
  };
}

/** Sets variables of this process until the test ends. */
export function setEnv(variables) {
  for (const [name, value] of Object.entries(variables)) {
    const before = process.env[name];
    process.env[name] = value;
    onTestFinished(() => {
      if (before === undefined) delete process.env[name];
      else process.env[name] = before;
    });
  }
}

function needsProc() {
  if (!existsSync("/proc/self")) needs(TestRunner.getCurrentTest().context, "linux");
}

/** Every live process, from /proc. Where there is none, the test is skipped. */
export function processes() {
  needsProc();
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const [status, parent] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ");
        const command = readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim();
        return status === "Z" ? [] : { pid: Number(pid), parent: Number(parent), command };
      } catch {
        return [];
      }
    });
}

export function descendants(root = process.pid, all = processes()) {
  return all.filter(({ parent }) => parent === root).flatMap((child) => [child, ...descendants(child.pid, all)]);
}

/** A `sleep` that no other test starts, and a count of how many of it are running. It ends by itself. */
export function uniqueSleep() {
  needsProc();
  const command = `sleep 45.${process.pid}${String(Math.random()).slice(2, 8)}`;
  return { command, running: () => processes().filter((found) => found.command === command).length };
}

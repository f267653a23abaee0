// Starts a run's commands from inside their one sandbox, so that a server started by one is there for the next.

import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { encodeFrame, FrameReader } from "../../core/frames.js";
import { Capture } from "../capture.js";
import { childrenOf, markedWith, signalGroup, signalProcess, treeMarker } from "../processes.js";
import { mergedEnvironment } from "./environment.js";
import type { SpawnCancel, SpawnerSetup, SpawnReply, SpawnRequest } from "./messages.js";
import { sendTails } from "./tails.js";

/** How long to wait for output that a background process's open pipe keeps from ending. */
const drainMs = 25;
const marker = process.env[treeMarker];
const groups = new Set<number>();
/** The first process of each command that is running. */
const running = new Map<number, number>();
let baseEnv: Record<string, string> = {};

/** A pipe from Node is a socket, which a program cannot open as /dev/stdin. A file with no name can be. */
function inputFile(input: Buffer): number {
  const path = join(baseEnv.TMPDIR ?? "/tmp", `.input-${process.pid}-${Math.random().toString(36).slice(2)}`);
  try {
    writeFileSync(path, input, { flag: "wx", mode: 0o600 });
    return openSync(path, "r");
  } finally {
    rmSync(path, { force: true });
  }
}

/** Its process group, and those below it that have started one of their own. */
function kill(leader: number | undefined): void {
  if (leader === undefined) return;
  const family = [leader];
  for (const pid of family) family.push(...childrenOf(pid));
  signalGroup(leader, "SIGKILL");
  for (const pid of family.slice(1)) signalProcess(pid, "SIGKILL");
}

function start({ id, argv, cwd, env, maxBuffer, streams, tails, ...limits }: SpawnRequest, input: Buffer): void {
  const timeout = limits.deadline === undefined ? limits.timeout : Math.max(1, limits.deadline - Date.now());
  const stdout = new Capture(maxBuffer);
  const stderr = new Capture(maxBuffer);
  const timers: NodeJS.Timeout[] = [];
  let timedOut = false;
  let answered = false;

  const answer = (exitCode: number, startError?: string): void => {
    if (answered) return;
    answered = true;
    timers.forEach(clearTimeout);
    const out = stdout.bytes();
    const truncated = stdout.truncated || stderr.truncated;
    const reply: SpawnReply = { id, exitCode, split: out.length, timedOut, truncated, startError };
    process.stdout.write(encodeFrame(reply, Buffer.concat([out, stderr.bytes()])));
  };
  const fail = (error: NodeJS.ErrnoException): void => answer(127, error.code ?? "EINVAL");

  let child: ChildProcess;
  let stdin: number | undefined;
  try {
    stdin = input.length ? inputFile(input) : undefined;
    child = spawn(argv[0] ?? "", argv.slice(1), {
      cwd,
      env: env ? mergedEnvironment(baseEnv, env, process.platform) : baseEnv,
      stdio: [stdin ?? "ignore", streams ? 2 : "pipe", streams ? 2 : "pipe"],
      detached: process.platform !== "win32",
      windowsHide: true,
    });
  } catch (error) {
    fail(error as Error);
    return;
  } finally {
    if (stdin !== undefined) closeSync(stdin);
  }
  child.on("error", fail);
  const { pid } = child;
  if (pid === undefined) return;
  groups.add(pid);
  running.set(id, pid);
  child.stdout?.on("data", (chunk: Buffer) => answered || stdout.push(chunk));
  child.stderr?.on("data", (chunk: Buffer) => answered || stderr.push(chunk));
  if (tails) sendTails(id, child);
  const expire = (): void => {
    timedOut = true;
    kill(pid);
  };
  const limit = timeout === undefined ? undefined : setTimeout(expire, timeout);
  child.on("exit", (code, signal) => {
    clearTimeout(limit);
    running.delete(id);
    const exitCode = timedOut ? 124 : (code ?? 128 + (signal ? constants.signals[signal] : 0));
    // The immediate lets one more read of the pipes happen, however late the timer fired.
    timers.push(setTimeout(() => setImmediate(answer, exitCode), drainMs));
    child.on("close", () => answer(exitCode));
    if (marker && !signalGroup(pid, 0)) groups.delete(pid);
  });
}

const reader = new FrameReader({ head: Infinity, body: Infinity }, (head, body) => {
  const message = head as SpawnerSetup | SpawnRequest | SpawnCancel;
  if ("baseEnv" in message) baseEnv = { ...message.baseEnv, ...(marker && { [treeMarker]: marker }) };
  else if ("cancel" in message) kill(running.get(message.cancel));
  else start(message, body);
});

/** The pipe closes when the run ends or the host dies. Unconfined, no namespace takes the commands with it. */
function finish(): void {
  if (marker) {
    for (const group of groups) signalGroup(group, "SIGKILL");
    for (const pid of markedWith(marker)) if (pid !== process.pid) signalProcess(pid, "SIGKILL");
  }
  process.exit(0);
}

// `pkill node` is a common way to stop a dev server, and is not meant for us.
for (const name of ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1"]) process.on(name, () => {});
process.title = "code-mode-spawner";
process.stdout.on("error", finish);
process.stdin
  .on("data", (chunk: Buffer) => reader.push(chunk))
  .on("end", finish)
  .on("error", finish);

// Starts a run's commands from inside their one sandbox, so that a server started by one is there for the next.

import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { limits } from "../../core/limits.js";
import { isAlive } from "../../core/liveness.js";
import type { Received } from "../../core/requests/messages.js";
import type { Responding } from "../../core/requests/responder.js";
import { respond } from "../../core/requests/responder.js";
import { Capture } from "../capture.js";
import { familyOf, markedWith, signalGroup, treeMarker } from "../processes.js";
import { terminate } from "../terminate.js";
import { mergedEnvironment } from "./environment.js";
import { launch, type Watcher } from "./launch.js";
import type { SpawnerMethods, SpawnOutcome, SpawnProgress, SpawnRequest } from "./messages.js";
import { Tail } from "./tails.js";

/** How long to wait for output that a background process's open pipe keeps from ending. */
const drainMs = 25;
const marker = process.env[treeMarker];
const groups = new Set<number>();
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

/** Ends a command's process group, and those of its descendants that have started a group of their own. */
function stopCommand(leader: number, graceMs: number): Promise<void> {
  return terminate(() => familyOf(leader).filter(isAlive), graceMs, [leader]);
}

function start(
  { argv, cwd, env, input, maxBuffer, streams, tails, ...time }: Received<SpawnRequest & { input?: Uint8Array }>,
  request: Responding<SpawnProgress>,
  resolve: (outcome: SpawnOutcome) => void,
): void {
  const timeout = time.deadline === undefined ? time.timeout : Math.max(1, time.deadline - Date.now());
  const output = { stdout: new Capture(maxBuffer), stderr: new Capture(maxBuffer) };
  const tail = tails ? new Tail((tail) => request.report({ tail })) : undefined;
  let pid: number | undefined;
  let timer: NodeJS.Timeout | undefined;
  let exitCode = 127;
  let timedOut = false;
  let answered = false;
  let stopping: Promise<void> | undefined;

  const cancel = (): void => {
    if (pid !== undefined) stopping ??= stopCommand(pid, time.graceMs ?? limits.stopGraceMs);
  };
  const answer = (startError?: string): void => {
    if (answered) return;
    answered = true;
    clearTimeout(timer);
    const out = output.stdout.bytes();
    const truncated = output.stdout.truncated || output.stderr.truncated;
    const both = Buffer.concat([out, output.stderr.bytes()]);
    const outcome = { exitCode, output: both, split: out.length, timedOut, truncated, startError };
    // The shell goes at once, while a program under it may still be cleaning up.
    void Promise.resolve(stopping).then(() =>
      resolve({ ...outcome, hasLeftProcesses: pid !== undefined && signalGroup(pid, 0) }),
    );
  };
  const watcher: Watcher = {
    onOutput(stream, chunk) {
      if (!answered) output[stream].push(chunk);
      tail?.push(chunk);
    },
    onExit(code, signal) {
      clearTimeout(timer);
      tail?.stop();
      request.signal.removeEventListener("abort", cancel);
      exitCode = timedOut ? 124 : (code ?? 128 + (signal ? constants.signals[signal] : 0));
      // The immediate lets one more read of the pipes happen, however late the timer fired.
      timer = setTimeout(() => setImmediate(answer), drainMs);
      if (marker && pid && !signalGroup(pid, 0)) groups.delete(pid);
    },
    onClose: () => answer(),
    onError: (error) => answer(error.code ?? "EINVAL"),
  };

  let stdin: number | undefined;
  try {
    stdin = input?.length ? inputFile(input) : undefined;
    const whole = env ? mergedEnvironment(baseEnv, env, process.platform) : baseEnv;
    const printed = streams ? 2 : "pipe";
    pid = launch({ argv, cwd, env: whole, stdio: [stdin ?? "ignore", printed, printed] }, watcher);
  } catch (error) {
    watcher.onError(error as Error);
  } finally {
    if (stdin !== undefined) closeSync(stdin);
  }
  if (pid === undefined) return;
  groups.add(pid);
  request.signal.addEventListener("abort", cancel);
  const expire = (): void => {
    timedOut = true;
    cancel();
  };
  if (timeout !== undefined) timer = setTimeout(expire, timeout);
}

/** The pipe closes when the run ends or the host dies. With a marker there is no namespace to take the commands with it. */
async function finish(): Promise<void> {
  if (marker) {
    const others = (): number[] => markedWith(marker).filter((pid) => pid !== process.pid);
    await terminate(others, limits.stopGraceMs, [...groups]);
  }
  process.exit(0);
}

// `pkill node` is a common way to stop a dev server, and is not meant for us.
for (const name of ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1"]) process.on(name, () => {});
process.title = "code-mode-spawner";
respond<SpawnerMethods, SpawnProgress>(
  {
    setUp(setup) {
      baseEnv = { ...setup.baseEnv, ...(marker && { [treeMarker]: marker }) };
    },
    run: (command, request) => new Promise((resolve) => start(command, request, resolve)),
  },
  finish,
);

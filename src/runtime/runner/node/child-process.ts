// Puts node:child_process behind the gate: a program runs as one of the run's commands.

import childProcess from "node:child_process";
import { EventEmitter } from "node:events";
import { constants } from "node:os";
import { PassThrough } from "node:stream";
import { promisify } from "node:util";
import workerThreads from "node:worker_threads";
import { CodeModeError, codeOf } from "../../../core/errors.js";
import { asBuffer } from "../../../core/frames.js";
import { limits } from "../../../core/limits.js";
import { commandLine } from "../../../policy/shell-words.js";
import { callError } from "../../../sdk/calls.js";
import type { Context } from "../../../sdk/context.js";
import { shellOperations } from "../../../sdk/shell/contract.js";
import { type PathLike, toPath } from "./fs-steps.js";
import { ask, runAsync, runSync, type Steps, withCallback } from "./steps.js";

interface Options {
  cwd?: PathLike;
  env?: Record<string, string | undefined>;
  input?: string | Uint8Array;
  timeout?: number;
  maxBuffer?: number;
  encoding?: BufferEncoding | "buffer" | null;
  shell?: boolean | string;
  stdio?: unknown;
}
type Done = (error: unknown, stdout: unknown, stderr: unknown) => void;
interface Invocation {
  command: string;
  /** The program, where no shell was asked for. */
  file?: string;
  options: Options;
  done?: Done;
}
interface Outcome {
  pid: number;
  status: number | null;
  signal: string | null;
  stdout: string | Buffer | null;
  stderr: string | Buffer | null;
  output: unknown[];
  error?: Error;
}

function invocation([first, ...rest]: unknown[], isShell: boolean): Invocation {
  const options = (rest.find((arg) => typeof arg === "object" && arg !== null && !Array.isArray(arg)) ?? {}) as Options;
  const argv = [first, ...(rest.find(Array.isArray) ?? [])].map(String);
  const done = rest.find((arg) => typeof arg === "function") as Done | undefined;
  return isShell || options.shell
    ? { command: argv.join(" "), options, done }
    : { command: commandLine(argv), file: argv[0], options, done };
}

function startError(code: "ENOENT" | "ETIMEDOUT" | "ENOBUFS", file = "/bin/sh"): Error {
  return Object.assign(new Error(`spawn ${file} ${code}`), {
    code,
    errno: -constants.errno[code],
    syscall: `spawn ${file}`,
    path: file,
  });
}

function* execute({ command, file, options }: Invocation, usual: Options["encoding"]): Steps<Outcome> {
  const { cwd, input, timeout, maxBuffer, encoding = usual, stdio } = options;
  // The script's own variables are the sandbox's bare few, so only what differs from them is passed on.
  const added = Object.entries(options.env ?? {}).filter(
    ([name, value]) => value !== undefined && value !== process.env[name],
  );
  const request = {
    command,
    cwd: cwd && toPath(cwd),
    env: added.length ? Object.fromEntries(added.map(([name, value]) => [name, String(value)])) : undefined,
    timeout: timeout || undefined,
    untilDeadline: true,
    maxBuffer: maxBuffer ? Math.ceil(Math.min(maxBuffer, limits.commandBuffer)) : undefined,
    data: input === undefined ? undefined : Buffer.from(input),
  };
  const unstarted = {
    pid: 0,
    status: null,
    signal: null,
    stdout: null,
    stderr: null,
    output: [],
    error: startError("ENOENT", file),
  };
  try {
    const { data, split, exitCode, timedOut, truncated } = yield* ask(shellOperations.run, request);
    const streams = [asBuffer(data).subarray(0, split), asBuffer(data).subarray(split)] as const;
    if (file && exitCode === 127 && streams[1].includes(`line 1: ${file}: `)) return unstarted;
    const [stdout = null, stderr = null] = streams.map((bytes, index) => {
      const use = Array.isArray(stdio) ? stdio[index + 1] : stdio;
      if (use === "inherit") process.stdout.write(bytes);
      if (use === "inherit" || use === "ignore") return null;
      return encoding && encoding !== "buffer" ? bytes.toString(encoding) : bytes;
    });
    const error = timedOut || truncated ? startError(timedOut ? "ETIMEDOUT" : "ENOBUFS", file) : undefined;
    return {
      pid: 0,
      status: timedOut ? null : exitCode,
      signal: timedOut ? "SIGTERM" : null,
      stdout,
      stderr,
      output: [null, stdout, stderr],
      ...(error && { error }),
    };
  } catch (error) {
    if (codeOf(error) === "ENOENT") return unstarted;
    throw callError("exec", command, error);
  }
}

function failureOf({ command }: Invocation, { status, stderr, error }: Outcome): Error | undefined {
  if (error || status === 0) return error;
  return new Error(`Command failed: ${command}${stderr?.length ? `\n${stderr}` : ""}`);
}

export function gateChildProcess(context: Context): void {
  const sync =
    (isShell: boolean) =>
    (...args: unknown[]) => {
      const asked = invocation(args, isShell);
      const outcome = runSync(context, execute(asked, "buffer"));
      const failure = failureOf(asked, outcome);
      if (failure) throw Object.assign(failure, { ...outcome, error: undefined });
      return outcome.stdout;
    };

  function* collect(asked: Invocation): Steps<Pick<Outcome, "stdout" | "stderr">> {
    const outcome = yield* execute(asked, "utf8");
    const { status, signal } = outcome;
    const streams = { stdout: outcome.stdout ?? "", stderr: outcome.stderr ?? "" };
    const failure = failureOf(asked, outcome);
    if (!failure) return streams;
    throw Object.assign(failure, {
      code: signal ? null : (codeOf(failure) ?? status),
      killed: signal !== null,
      signal,
      cmd: asked.command,
      ...streams,
    });
  }

  function later(isShell: boolean): unknown {
    const start = (...args: unknown[]): EventEmitter => {
      const asked = invocation(args, isShell);
      const child = Object.assign(new EventEmitter(), { stdout: new PassThrough(), stderr: new PassThrough() });
      withCallback(runAsync(context, collect(asked)), (error, streams) => {
        const { stdout = "", stderr = "", code = 0 } = (error ?? streams) as Record<string, unknown>;
        if (!asked.done && code === "DENIED") throw error;
        child.stdout.end(stdout);
        child.stderr.end(stderr);
        asked.done?.(error, stdout, stderr);
        process.nextTick(() => ["exit", "close"].map((event) => child.emit(event, code, null)));
      });
      return child;
    };
    return Object.assign(start, {
      [promisify.custom]: (...args: unknown[]) => runAsync(context, collect(invocation(args, isShell))),
    });
  }

  const refuse = (name: string) =>
    function refused(): never {
      throw new CodeModeError(
        "UNSUPPORTED",
        `${name} is not available in a script.`,
        "Use await bash(command), or scripts.service.start({ command }) for a server.",
      );
    };
  Object.assign(childProcess, {
    exec: later(true),
    execFile: later(false),
    execSync: sync(true),
    execFileSync: sync(false),
    spawnSync: (...args: unknown[]) => runSync(context, execute(invocation(args, false), "buffer")),
    spawn: refuse("spawn()"),
    fork: refuse("fork()"),
  });
  Object.assign(workerThreads, { Worker: refuse("Worker") });
}

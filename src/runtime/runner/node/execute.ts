// Runs a command, and words its end as node:child_process does.

import { errnoOf } from "../../../core/errno.js";
import { codeOf } from "../../../core/errors.js";
import { asBuffer } from "../../../core/frames.js";
import { callError } from "../../../sdk/calls.js";
import { shellOperations } from "../../../sdk/shell/contract.js";
import type { Invocation } from "./invocation.js";
import { couldNotStart } from "./start-failure.js";
import { ask, type Steps } from "./steps.js";

export interface SpawnResult {
  pid: number;
  status: number | null;
  signal: string | null;
  stdout: string | Buffer | null;
  stderr: string | Buffer | null;
  output: unknown[] | null;
  error?: Error;
}

export const notStarted: SpawnResult = { pid: 0, status: null, signal: null, stdout: null, stderr: null, output: null };

function spawnError(code: string, file = "/bin/sh"): Error {
  const syscall = `spawn ${file}`;
  return Object.assign(new Error(`${syscall} ${code}`), { code, errno: errnoOf(code)?.errno, syscall, path: file });
}

export function* execute(asked: Invocation, usual: "buffer" | "utf8"): Steps<SpawnResult> {
  const { line, file, request, streams, killSignal } = asked;
  const { encoding = usual } = asked.options;
  try {
    const { data, split, exitCode, timedOut, truncated } = yield* ask(shellOperations.run, request);
    const printed = [asBuffer(data).subarray(0, split), asBuffer(data).subarray(split)] as const;
    if (file && (exitCode === 126 || exitCode === 127) && couldNotStart(file, printed[1].toString("utf8", 0, 5_000)))
      return { ...notStarted, error: spawnError(exitCode === 126 ? "EACCES" : "ENOENT", file) };
    const [stdout = null, stderr = null] = printed.map((bytes, index) => {
      if (streams[index] === "inherit") process.stdout.write(bytes);
      if (streams[index] !== "pipe") return null;
      return encoding && encoding !== "buffer" ? bytes.toString(encoding) : bytes;
    });
    const result = { ...notStarted, status: exitCode, stdout, stderr, output: [null, stdout, stderr] };
    if (timedOut) return { ...result, status: null, signal: killSignal, error: spawnError("ETIMEDOUT", file) };
    return truncated ? { ...result, error: spawnError("ENOBUFS", file) } : result;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return { ...notStarted, error: spawnError("ENOENT", file) };
    throw callError("exec", line, error);
  }
}

export function commandFailed({ line }: Invocation, { stderr }: SpawnResult): Error {
  return new Error(`Command failed: ${line}${stderr?.length ? `\n${stderr}` : ""}`);
}

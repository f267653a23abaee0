// What exec() and execFile() return.

import { EventEmitter } from "node:events";
import { PassThrough, Writable } from "node:stream";
import { codeOf } from "../../../core/errors.js";
import type { Context } from "../../../sdk/context.js";
import { commandFailed, execute, notStarted, type SpawnResult } from "./execute.js";
import { type Invocation, type KillSignal, killSignalOf } from "./invocation.js";
import { abortError, unsupported } from "./refusals.js";
import { runAsync, type Steps } from "./steps.js";

type Printed = { stdout: string | Buffer; stderr: string | Buffer };

function refuseInput(): never {
  throw unsupported("writing to child.stdin", "Use await bash(command, { input }).");
}

export class Child extends EventEmitter {
  readonly stdin = new Writable({ write: refuseInput });
  readonly stdout = new PassThrough();
  readonly stderr = new PassThrough();
  exitCode: number | null = null;
  signalCode: string | null = null;
  killed = false;
  /** Settles as the promise form of exec() does. */
  readonly finished: Promise<Printed>;
  readonly #stopping = new AbortController();
  #stoppedBy?: KillSignal;
  #hasEnded = false;

  constructor(
    private readonly context: Context,
    private readonly asked: Invocation,
  ) {
    super();
    const { signal, encoding = "utf8" } = asked.options;
    if (encoding && encoding !== "buffer")
      for (const stream of [this.stdout, this.stderr]) stream.setEncoding(encoding);
    const abort = (): void => void this.kill(asked.killSignal);
    if (signal?.aborted) abort();
    signal?.addEventListener("abort", abort);
    this.finished = runAsync(
      context,
      this.#run(() => signal?.removeEventListener("abort", abort)),
      this.#stopping.signal,
    );
  }

  kill(signal: string | number = "SIGTERM"): boolean {
    if (signal === 0 || this.#hasEnded) return !this.#hasEnded;
    this.#stoppedBy ??= killSignalOf(signal, "child.kill()");
    this.killed = true;
    this.#stopping.abort();
    return true;
  }

  unref(): never {
    throw unsupported("child.unref()", 'bash("command &") lasts until the run ends, and nothing waits for it.');
  }

  *#result(): Steps<SpawnResult> {
    try {
      return yield* execute(this.asked, "utf8");
    } catch (error) {
      if (!this.#stoppedBy || codeOf(error) !== "ABORTED") throw error;
      this.context.host.note("The output of a command that child.kill() or a signal ends is lost.");
      return { ...notStarted, signal: this.#stoppedBy };
    }
  }

  *#run(onEnd: () => void): Steps<Printed> {
    let result: SpawnResult;
    try {
      result = yield* this.#result();
    } finally {
      this.#hasEnded = true;
      onEnd();
    }
    this.exitCode = result.status;
    this.signalCode = result.signal;
    this.killed ||= result.signal !== null;
    const printed = { stdout: result.stdout ?? "", stderr: result.stderr ?? "" };
    const failure = this.#failureOf(result);
    if (failure) throw Object.assign(failure, { cmd: this.asked.line }, printed);
    return printed;
  }

  #failureOf(result: SpawnResult): Error | undefined {
    const { status, signal, error } = result;
    const abortSignal = this.asked.options.signal;
    if (signal && abortSignal?.aborted) return abortError(abortSignal);
    if (codeOf(error) === "ENOBUFS")
      return Object.assign(new RangeError("maxBuffer length exceeded"), { code: "ERR_CHILD_PROCESS_STDIO_MAXBUFFER" });
    if (status === 0 || (error && !signal)) return error;
    return Object.assign(commandFailed(this.asked, result), { code: status, killed: this.killed, signal });
  }

  /** Gives the result to the streams, the callback and the listeners. */
  report(error: unknown, printed?: Printed): void {
    const { stdout = "", stderr = "" } = (error ?? printed) as Partial<Printed>;
    const { encoding } = this.asked.options;
    for (const [stream, data] of [
      [this.stdout, stdout],
      [this.stderr, stderr],
    ] as const)
      stream.end(
        typeof data === "string" ? Buffer.from(data, encoding === "buffer" ? "utf8" : (encoding ?? "utf8")) : data,
      );
    this.asked.done?.(error, stdout, stderr);
    const isOwnFailure = error instanceof Error && (this.exitCode ?? this.signalCode) === null;
    if ((isOwnFailure || codeOf(error) === "ABORT_ERR") && this.listenerCount("error") > 0) this.emit("error", error);
    process.nextTick(() => {
      for (const event of ["exit", "close"]) this.emit(event, this.exitCode, this.signalCode);
    });
  }
}

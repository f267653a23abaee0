// The host's end of the writer, the one process that changes the project's files and keeps their journals.

import { dirname, resolve } from "node:path";
import { CodeModeError, fromFailure } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import { identify } from "../../core/liveness.js";
import type { Project } from "../../core/project.js";
import { isSliceOver, settlesWithin } from "../../core/queues.js";
import { oneLine } from "../../core/text.js";
import { isTracing, traceVariable } from "../../core/trace.js";
import { Capture } from "../../sandbox/capture.js";
import { startProcess } from "../../sandbox/launcher.js";
import type { ProcessTree } from "../../sandbox/process-tree.js";
import { distFile, runtimeCommand, runtimeSwitches } from "../../sandbox/runtime.js";
import type { Repair } from "../journal/recover.js";
import type { FromWriter, ToWriter, WriterCall, WriterCalls, WriterReply } from "./messages.js";
import { Wire } from "./wire.js";

interface Waiting {
  resolve(reply: { value: unknown; items: unknown[] }): void;
  reject(error: Error): void;
  onRepair?(repair: Repair): void;
}

export interface Sending<Name extends WriterCall> extends Pick<Waiting, "onRepair"> {
  items?: WriterCalls[Name][1][];
  data?: Uint8Array;
  /** The call is still answered, once the writer has stopped at a point where every file is whole. */
  signal?: AbortSignal;
}

const endingMs = 2_000;

function writerEnvironment(): Record<string, string> {
  const kept = Object.entries(process.env).filter(([name]) =>
    /^(PATH|HOME|SystemRoot|XDG_\w+|RUSTUP_HOME)$/.test(name),
  );
  const traceFile = process.env[traceVariable];
  return {
    ...(Object.fromEntries(kept) as Record<string, string>),
    ...(traceFile && { [traceVariable]: resolve(traceFile) }),
    ...runtimeSwitches,
  };
}

class WriterProcess {
  readonly tree: ProcessTree;
  readonly wire: Wire<ToWriter, FromWriter> | undefined;
  readonly waiting = new Map<number, Waiting>();
  readonly #stderr = new Capture(1_000);

  constructor(project: Project) {
    const launch = { cwd: dirname(distFile("writer.cjs")), env: writerEnvironment() };
    this.tree = startProcess(runtimeCommand("writer.cjs", isTracing() ? ["--enable-source-maps"] : []), launch, [
      "pipe",
      "pipe",
      "pipe",
    ]);
    const { stdin, stdout, stderr } = this.tree.child;
    this.wire = stdin ? new Wire(stdin, (message, items) => this.#receive(message, items)) : undefined;
    stdout?.on("data", (chunk: Buffer) => {
      // A long list arrives faster than it can be read, and would otherwise be read in one turn.
      if (isSliceOver()) {
        stdout.pause();
        setImmediate(() => stdout.resume());
      }
      this.wire?.receive(chunk);
    });
    stderr?.on("data", (chunk: Buffer) => this.#stderr.push(chunk));
    void this.wire?.send({ type: "open", project, host: identify(process.pid) });
    void this.tree.exited.then((code) => this.#onExit(code));
  }

  #receive(message: FromWriter, items: unknown[]): void {
    const waiting = this.waiting.get(message.id);
    if (message.type === "repaired") waiting?.onRepair?.(message.repair);
    else if (message.failure) waiting?.reject(fromFailure(message.failure));
    else waiting?.resolve({ value: message.value, items });
  }

  #onExit(code: number): void {
    const words = oneLine(this.#stderr.bytes().toString(), 300);
    const message = `the process that writes files exited with code ${code}${words ? `: ${words}` : "."}`;
    const error = this.tree.startError ?? new CodeModeError("EFAILED", message, "Check the file, and try again.");
    for (const { reject } of this.waiting.values()) reject(error);
  }

  /** It leaves by itself when its input closes, but never in the middle of a file. */
  async end(): Promise<void> {
    this.tree.hold(true);
    this.tree.child.stdin?.end();
    if (!(await settlesWithin(this.tree.exited, endingMs))) await this.tree.end();
  }
}

/** The writer is started when it is first needed, and again after it has been idle or has died. */
export class Writer {
  #process: WriterProcess | undefined;
  #lastId = 0;
  #recordings = 0;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(private readonly project: Project) {}

  start(): WriterProcess {
    if (!this.#process?.tree.running) {
      this.#process = new WriterProcess(this.project);
      this.#rest(this.#process);
    }
    return this.#process;
  }

  /** Has it load what an earlier writer knew of the files. Nothing waits for that. */
  prepareSnapshots(): void {
    void this.start().wire?.send({ type: "prepare" });
  }

  /** Keeps the writer from retiring while it holds a run's snapshot. Each `true` needs its `false`. */
  retain(isRetained: boolean): void {
    this.#recordings += isRetained ? 1 : -1;
  }

  #rest(writer: WriterProcess): void {
    writer.tree.hold(false);
    clearTimeout(this.#idleTimer);
    this.#idleTimer = setTimeout(() => {
      if (this.#recordings === 0 && writer.waiting.size === 0) void this.dispose();
    }, limits.writerIdleMs).unref();
  }

  async call<Name extends WriterCall>(
    name: Name,
    args: WriterCalls[Name][0],
    sending: Sending<Name> = {},
  ): Promise<WriterReply<Name>> {
    const { items, data, signal, onRepair } = sending;
    signal?.throwIfAborted();
    const writer = this.start();
    const id = ++this.#lastId;
    if (writer.waiting.size === 0) writer.tree.hold(true);
    const reply = new Promise((resolve, reject) => writer.waiting.set(id, { resolve, reject, onRepair }));
    const sent = writer.wire?.send({ type: "call", id, name, args }, items, data);
    const cancel = (): void => void sent?.then(() => writer.wire?.send({ type: "cancel", id }));
    signal?.addEventListener("abort", cancel);
    try {
      return (await reply) as WriterReply<Name>;
    } finally {
      signal?.removeEventListener("abort", cancel);
      writer.waiting.delete(id);
      if (writer.waiting.size === 0 && writer === this.#process) this.#rest(writer);
    }
  }

  async dispose(): Promise<void> {
    const writer = this.#process;
    this.#process = undefined;
    clearTimeout(this.#idleTimer);
    await writer?.end();
  }
}

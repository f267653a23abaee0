// The host's end of one runner. Nothing that comes from it is trusted.

import type { Readable } from "node:stream";
import * as z from "zod/mini";
import type { ErrorCode } from "../core/errors.js";
import { isErrorCode } from "../core/errors.js";
import { FrameReader, frameParts } from "../core/frames.js";
import { limits } from "../core/limits.js";
import { flag, text } from "../core/validate.js";
import { Capture } from "../sandbox/capture.js";
import { startProcess } from "../sandbox/launcher.js";
import type { ProcessTree } from "../sandbox/process-tree.js";
import { hasProc } from "../sandbox/processes.js";
import { runtimeCommand } from "../sandbox/runtime.js";
import { maxPieces, pieceHeadSchema } from "./pieces.js";
import { type FromRunner, memoryFd, replyFd, type ToRunner } from "./protocol.js";
import { RunnerMemory } from "./runner-memory.js";
import type { RunnerPlan } from "./runner-plan.js";

const messageSchema: z.ZodMiniType<FromRunner> = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("call"),
    id: z.int(),
    name: text.check(z.maxLength(100)),
    request: z.custom<Record<string, unknown>>((value) => typeof value === "object" && value !== null),
    hasData: z.optional(flag),
    isSync: z.optional(flag),
    workspace: z.optional(text),
    transaction: z.optional(z.int()),
  }),
  z.object({ type: z.literal("cancel"), id: z.int() }),
  z.object({ type: z.enum(["note", "state", "result", "reads"]) }),
  z.object({
    type: z.enum(["log", "display"]),
    pieces: z.optional(z.array(pieceHeadSchema).check(z.maxLength(maxPieces))),
  }),
  z.object({ type: z.literal("ready"), memory: z.optional(z.number()) }),
  z.object({ type: z.literal("idle") }),
  z.object({
    type: z.literal("done"),
    failure: z.optional(
      z.object({
        code: z.custom<ErrorCode>(isErrorCode),
        message: text,
        hint: z.optional(text),
        name: z.optional(text),
        stack: z.optional(text),
      }),
    ),
  }),
  z.object({ type: z.literal("crashed"), isMemory: flag, message: text }),
]);

export interface RunnerListener {
  /** May throw, which ends the runner as one that broke the protocol. */
  onMessage(message: FromRunner, body: Buffer, headBytes: number): void;
  onDeath(cause: { message: string; isMemory: boolean }): void;
}

const startMs = 30_000;
const resetMs = 3_000;
/** A finished script is halted, so a runner that sends more messages than this between runs has been tampered with. */
const strayMessages = 100;

/** Starting a worker takes a processor, which the host needs to hand the last result to its model. */
const nextWorkerDelayMs = 300;

export class Runner {
  readonly key: string;
  readonly tree: ProcessTree;
  readonly memory: RunnerMemory;
  /** The only session that may use it again. One that was started ahead has none yet. */
  sessionID: string | undefined;
  listener: RunnerListener | undefined;
  /** Whether a fresh worker is waiting. False if the runner has died or is not fit for another run. */
  ready!: Promise<boolean>;
  /** That of its waiting worker, if it has one. */
  heapMb: number | undefined;
  cause = "";
  readonly #stderr = new Capture(4_000);
  #settle: (isReady: boolean) => void = () => {};
  #hasStarted = false;
  #nextWorker: NodeJS.Timeout | undefined;
  #strays = 0;
  #isCorked = false;

  constructor({ key, launch }: RunnerPlan, heapMb: number) {
    this.key = key;
    const pipes = Array<"pipe">((hasProc ? replyFd : memoryFd) + 1).fill("pipe");
    this.tree = startProcess(runtimeCommand("runner.cjs"), launch(), pipes);
    this.memory = new RunnerMemory(this.tree);
    const reader = new FrameReader({ head: limits.messageBytes, body: limits.fileBytes }, (...frame) =>
      this.#receive(...frame),
    );
    this.replies?.on("data", (chunk: Buffer) => {
      try {
        if (!this.cause) reader.push(chunk);
      } catch (error) {
        this.#die(
          `it broke the protocol: ${error instanceof SyntaxError ? "a message is not JSON" : (error as Error).message}`,
        );
      }
    });
    const { stdout, stderr } = this.tree.child;
    stdout?.on("data", (chunk: Buffer) =>
      this.listener?.onMessage({ type: "log" }, chunk.subarray(0, chunk.at(-1) === 10 ? -1 : undefined), 0),
    );
    stderr?.on("data", (chunk: Buffer) => this.#stderr.push(chunk));
    void this.tree.exited.then((code) => setTimeout(() => this.#onExit(code), this.cause ? 0 : 20));
    this.reset(heapMb);
  }

  get replies(): Readable | undefined {
    return this.tree.child.stdio?.[replyFd] as Readable | undefined;
  }

  #onExit(code: number): void {
    const stderr = this.#stderr.bytes().toString();
    const words =
      this.tree.startError?.message ??
      stderr
        .trim()
        .split("\n")
        .find((line) => /error|bwrap/i.test(line));
    // An engine that runs out of memory aborts, and its last words are all there is to go by.
    this.#die(
      `it exited with code ${code}${words ? `: ${words}` : ""}`,
      /out of memory|allocation failed|invalid (size|array length|table size)/i.test(stderr),
    );
  }

  #receive(head: unknown, body: Buffer, headBytes: number): void {
    const { data: message } = messageSchema.safeParse(head);
    if (!message) throw new Error("a message is malformed");
    if (message.type === "crashed") this.#die(message.message, message.isMemory);
    else if (this.listener) this.listener.onMessage(message, body, headBytes);
    else if (++this.#strays > strayMessages) throw new Error("it went on after its run");
    else if (message.type === "ready") void this.#measure(message.memory);
  }

  /** Settles `ready`. A runner that has grown, or that has processes left over, is ended. */
  async #measure(claimed?: number): Promise<void> {
    const settle = this.#settle;
    this.#hasStarted = true;
    if (!(await this.memory.isFit(claimed))) this.#die("it was retired");
    settle(!this.cause);
  }

  /** Gives it to a run of this session. */
  claim(sessionID: string): void {
    this.sessionID = sessionID;
    this.tree.keepHostAlive(true);
  }

  #die(message: string, isMemory = false): void {
    if (this.cause) return;
    this.cause = message;
    clearTimeout(this.#nextWorker);
    this.#settle(false);
    this.listener?.onDeath({ message, isMemory });
    void this.tree.end();
  }

  /** Messages of one turn go out in one write. Returns the size of this one. */
  send(message: ToRunner, body?: Uint8Array, onSent?: () => void): number {
    const { stdin } = this.tree.child;
    if (message.type === "reply" && !this.#isCorked) {
      this.#isCorked = true;
      stdin?.cork();
      process.nextTick(() => {
        this.#isCorked = false;
        stdin?.uncork();
      });
    }
    const parts = frameParts(message, body);
    for (const part of parts) stdin?.write(part, part === parts.at(-1) ? onSent : undefined);
    return parts.reduce((sum, part) => sum + part.length, 0);
  }

  /** Ends the worker, and drops whatever it still sends. The next starts after a pause, unless `reset` comes first. */
  release(heapMb: number): void {
    this.listener = undefined;
    this.heapMb = undefined;
    this.#strays = 0;
    this.replies?.resume();
    this.send({ type: "end" });
    this.#nextWorker = setTimeout(() => this.reset(heapMb), nextWorkerDelayMs).unref();
  }

  /** Starts a fresh worker, in place of one that is waiting. */
  reset(heapMb: number): void {
    clearTimeout(this.#nextWorker);
    this.heapMb = heapMb;
    const timer = setTimeout(() => this.#die("it did not start"), this.#hasStarted ? resetMs : startMs).unref();
    this.ready = new Promise<boolean>((resolve) => {
      this.#settle = resolve;
      if (this.cause) resolve(false);
    }).finally(() => clearTimeout(timer));
    this.send({ type: "reset", heapMb, reportsMemory: !hasProc });
  }

  end(): Promise<void> {
    this.listener = undefined;
    this.#die("it was ended");
    return this.tree.end();
  }
}

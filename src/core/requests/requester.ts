// The host's end of request-and-reply. It does not trust the other end, which may run beside a script's commands.

import type { Readable, Writable } from "node:stream";
import * as z from "zod/mini";
import type { ErrorCode } from "../errors.js";
import { fromFailure, isErrorCode } from "../errors.js";
import type { FrameLimits } from "../frames.js";
import { FrameReader } from "../frames.js";
import { isSliceOver } from "../queues.js";
import type { ArgumentsOf, Head, Received, ResultOf, ToRequester } from "./messages.js";
import { Parts, sendMessage } from "./messages.js";

export interface RequestOptions<Progress = never> {
  /** Asks the other end to stop. The request stays open until that end has answered it. */
  signal?: AbortSignal;
  onProgress?(progress: Received<Progress>): void;
}

export interface RequesterSetup {
  /** The most that one message may hold, with all of its parts: as JSON in `head`, and as bytes in `body`. */
  limits: FrameLimits;
  /** The other end has broken the protocol. Nothing more is read from it, and its owner should end it. */
  onViolation(error: unknown): void;
}

interface OpenRequest {
  resolve(result: object): void;
  reject(error: unknown): void;
  onProgress?(progress: never): void;
  /** Of the message that is arriving. */
  parts: Parts;
  received: FrameLimits;
}

const id = z.int();
const failure = z.object({ code: z.custom<ErrorCode>(isErrorCode), message: z.string(), hint: z.optional(z.string()) });
const headSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("part"), id, field: z.string(), items: z.optional(z.array(z.unknown())) }),
  z.object({ type: z.enum(["progress", "result"]), id, fields: z.record(z.string(), z.unknown()) }),
  z.object({ type: z.literal("failure"), id, failure }),
]);

const nothingReceived = (): Pick<OpenRequest, "parts" | "received"> => ({
  parts: new Parts(),
  received: { head: 0, body: 0 },
});

/** It checks the form and size of messages. A caller that does not trust the other end must check their fields too. */
export class Requester<Methods, Progress = never> {
  readonly #open = new Map<number, OpenRequest>();
  readonly #output: Writable | null;
  #lastId = 0;
  #closed: { error: unknown } | undefined;

  /** A process that could not start has no pipes. Its owner then calls `close`, as for one that has died. */
  constructor(
    { stdin, stdout }: { stdin: Writable | null; stdout: Readable | null },
    private readonly setup: RequesterSetup,
  ) {
    this.#output = stdin;
    const frames = new FrameReader(setup.limits, (head, body, headBytes) => {
      this.#receive(headSchema.parse(head), body, headBytes);
    });
    stdout?.on("data", (chunk: Buffer) => {
      // A long list arrives faster than it can be read, and would otherwise be read in one turn.
      if (isSliceOver()) {
        stdout.pause();
        setImmediate(() => stdout.resume());
      }
      try {
        frames.push(chunk);
      } catch (error) {
        stdout.destroy();
        setup.onViolation(error);
      }
    });
  }

  #receive(head: Head<ToRequester>, body: Buffer, headBytes: number): void {
    const request = this.#open.get(head.id);
    if (!request) return;
    const { parts, received } = request;
    const { limits } = this.setup;
    received.head += headBytes;
    received.body += body.length;
    if (received.head > limits.head || received.body > limits.body) throw new Error("a message is too large");

    if (head.type === "part") {
      parts.add(head, body);
    } else if (head.type === "progress") {
      Object.assign(request, nothingReceived());
      request.onProgress?.(parts.joinedWith(head.fields) as never);
    } else if (head.type === "failure") {
      request.reject(fromFailure(head.failure));
    } else {
      request.resolve(parts.joinedWith(head.fields));
    }
  }

  async request<Name extends keyof Methods & string>(
    method: Name,
    args: ArgumentsOf<Methods[Name]>,
    { signal, onProgress }: RequestOptions<Progress> = {},
  ): Promise<Received<ResultOf<Methods[Name]>>> {
    if (this.#closed) throw this.#closed.error;
    signal?.throwIfAborted();
    const id = ++this.#lastId;
    const output = this.#output;
    let cancel = (): void => {};
    const reply = new Promise<object>((resolve, reject) => {
      this.#open.set(id, { resolve, reject, onProgress, ...nothingReceived() });
      if (!output) return;
      const sent = sendMessage(output, { type: "request", id, method }, args as object).catch(reject);
      // A cancel must not overtake the request that it is meant for.
      cancel = () => void sent.then(() => sendMessage(output, { type: "cancel", id }));
    });
    signal?.addEventListener("abort", cancel);
    try {
      return (await reply) as Received<ResultOf<Methods[Name]>>;
    } finally {
      signal?.removeEventListener("abort", cancel);
      this.#open.delete(id);
    }
  }

  /** Fails the open requests, and all later ones, with this error. Only the first call counts. */
  close(error: unknown): void {
    this.#closed ??= { error };
    for (const { reject } of this.#open.values()) reject(this.#closed.error);
  }
}

// Answers one run's calls. A runner can flood the channel or stop reading it, and neither may fill the host's memory.

import { type Failure, toFailure } from "../core/errors.js";
import { limits } from "../core/limits.js";
import { yieldIfDue } from "../core/queues.js";
import { oneLine } from "../core/text.js";
import type { Answer } from "../sdk/handler.js";
import type { Dispatcher } from "./dispatcher.js";
import type { CallMessage } from "./protocol.js";
import { liftData } from "./protocol.js";
import type { Runner } from "./runner-process.js";

type CallResult = { answer: Answer<unknown>; failure?: undefined } | { failure: Failure };

/** Replies wait while this much is unsent. */
const sendingBytes = 8 * 1024 * 1024;
/** The channel is not read while unanswered requests hold this much. */
const requestBytes = limits.fileBytes;
const backlogBytes = 4 * limits.fileBytes;

const sizeOf = (result: CallResult): number => {
  const answer = result.failure ? undefined : result.answer;
  return typeof answer === "string" ? answer.length : (liftData(answer).body?.length ?? 0);
};

/** The result with its answer made, if that was left for later. */
async function withAnswer(result: CallResult): Promise<CallResult> {
  if (result.failure || typeof result.answer !== "function") return result;
  try {
    return { answer: await result.answer() };
  } catch (error) {
    return { failure: toFailure(error) };
  }
}

export class CallServer {
  readonly #open = new Map<number, CallMessage & { cancel: AbortController }>();
  readonly #answered: { id: number; result: CallResult; bytes: number }[] = [];
  #unansweredBytes = 0;
  #sending = 0;
  #backlog = 0;
  #isClosed = false;
  #isPumping = false;

  constructor(
    private readonly runner: Runner,
    private readonly dispatcher: Dispatcher,
    private readonly onBacklog: () => void,
  ) {}

  /** Whether the script is standing still in a synchronous call. */
  get isBlocked(): boolean {
    return [...this.#open.values()].some(({ isSync }) => isSync);
  }

  /** The oldest unanswered calls, as a script would know them. */
  get waitingOn(): string[] {
    return Array.from(this.#open.values(), ({ name, request }) => {
      const subject =
        request.command ??
        request.path ??
        request.url ??
        request.from ??
        request.name ??
        request.entry ??
        request.prompt;
      return `${name}(${typeof subject === "string" ? JSON.stringify(oneLine(subject, 80)) : ""})`;
    });
  }

  /** Throws if the runner has broken the protocol. */
  take(call: CallMessage, body: Buffer, headBytes: number): void {
    const { id, name, request, hasData, workspace, transaction } = call;
    // One more than the limit, for a synchronous call.
    if (this.#open.size > limits.openCalls || this.#open.has(id)) throw new Error("it has too many calls open");
    const bytes = headBytes + body.length;
    const cancel = new AbortController();
    this.#open.set(id, { ...call, cancel });
    this.#unansweredBytes += bytes;
    if (this.#unansweredBytes > requestBytes) this.runner.replies?.pause();
    const settle = (result: CallResult): void => {
      this.#answered.push({ id, result, bytes });
      this.#backlog += sizeOf(result);
      if (this.#backlog > backlogBytes) this.onBacklog();
      void this.#pump();
    };
    const envelope = { workspace, transaction, signal: cancel.signal };
    this.dispatcher.perform(name, hasData ? { ...request, data: body } : request, envelope).then(
      (answer) => settle({ answer }),
      (error) => settle({ failure: toFailure(error) }),
    );
  }

  cancel(id: number): void {
    this.#open.get(id)?.cancel.abort();
  }

  async #pump(): Promise<void> {
    if (this.#isPumping) return;
    this.#isPumping = true;
    while (!this.#isClosed && this.#sending < sendingBytes) {
      const next = this.#answered.shift();
      if (!next) break;
      await yieldIfDue();
      const result = await withAnswer(next.result);
      this.#open.delete(next.id);
      this.#backlog -= sizeOf(next.result);
      this.#unansweredBytes -= next.bytes;
      if (this.#unansweredBytes + next.bytes > requestBytes && this.#unansweredBytes <= requestBytes)
        this.runner.replies?.resume();
      if (!this.#isClosed) this.#reply(next.id, result);
    }
    this.#isPumping = false;
  }

  #reply(id: number, result: CallResult): void {
    let size = 0;
    const onSent = (): void => {
      this.#sending -= size;
      void this.#pump();
    };
    const { body, ...reply } = result.failure ? { failure: result.failure, body: undefined } : liftData(result.answer);
    try {
      size = this.runner.send({ type: "reply", id, ...reply }, body, onSent);
    } catch (error) {
      size = this.runner.send({ type: "reply", id, failure: toFailure(error) }, undefined, onSent);
    }
    this.#sending += size;
  }

  close(): void {
    this.#isClosed = true;
  }
}

// Answers one run's calls. A runner can flood the channel or stop reading it, and neither may fill the host's memory.

import { type Failure, toFailure } from "../core/errors.js";
import { limits } from "../core/limits.js";
import { oneLine } from "../core/text.js";
import type { Answer } from "../host/handler.js";
import { type FromRunner, liftData } from "./protocol.js";
import type { Runner } from "./runner-process.js";

type Call = Extract<FromRunner, { type: "call" }>;
type Outcome = { answer: Answer<unknown>; failure?: undefined } | { failure: Failure };

/** Replies wait while this much is unsent. */
const sendingBytes = 8 * 1024 * 1024;
/** The channel is not read while unanswered requests hold this much. */
const requestBytes = limits.fileBytes;
const backlogBytes = 4 * limits.fileBytes;

const sizeOf = (outcome: Outcome): number => {
  const answer = outcome.failure ? undefined : outcome.answer;
  return typeof answer === "string" ? answer.length : (liftData(answer).body?.length ?? 0);
};

export class CallServer {
  readonly #open = new Map<number, Call>();
  readonly #answered: { id: number; outcome: Outcome; bytes: number }[] = [];
  #held = 0;
  #sending = 0;
  #backlog = 0;
  #isClosed = false;

  constructor(
    private readonly runner: Runner,
    private readonly perform: (name: string, request: unknown) => Promise<Answer<unknown>>,
    private readonly onBacklog: () => void,
  ) {}

  /** Whether the script is standing still in a synchronous call. */
  get isBlocked(): boolean {
    return [...this.#open.values()].some(({ isSync }) => isSync);
  }

  /** The oldest unanswered calls, as a script would know them. */
  get waitingOn(): string[] {
    return Array.from(this.#open.values(), ({ name, request }) => {
      const subject = request.command ?? request.path ?? request.url ?? request.from ?? request.name ?? request.entry;
      return `${name === "shell.run" ? "bash" : name}(${typeof subject === "string" ? JSON.stringify(oneLine(subject, 80)) : ""})`;
    });
  }

  /** Throws if the runner has broken the protocol. */
  take(call: Call, body: Buffer, headBytes: number): void {
    const { id, name, request, hasData } = call;
    // One more than the limit, for a synchronous call.
    if (this.#open.size > limits.openCalls || this.#open.has(id)) throw new Error("it has too many calls open");
    const bytes = headBytes + body.length;
    this.#open.set(id, call);
    this.#held += bytes;
    if (this.#held > requestBytes) this.runner.replies?.pause();
    const settle = (outcome: Outcome): void => {
      this.#answered.push({ id, outcome, bytes });
      this.#backlog += sizeOf(outcome);
      if (this.#backlog > backlogBytes) this.onBacklog();
      this.#pump();
    };
    this.perform(name, hasData ? { ...request, data: body } : request).then(
      (answer) => settle({ answer }),
      (error) => settle({ failure: toFailure(error) }),
    );
  }

  #pump(): void {
    while (!this.#isClosed && this.#sending < sendingBytes) {
      const next = this.#answered.shift();
      if (!next) return;
      this.#open.delete(next.id);
      this.#backlog -= sizeOf(next.outcome);
      this.#held -= next.bytes;
      if (this.#held + next.bytes > requestBytes && this.#held <= requestBytes) this.runner.replies?.resume();
      this.#reply(next.id, next.outcome);
    }
  }

  #reply(id: number, outcome: Outcome): void {
    let size = 0;
    const onSent = (): void => {
      this.#sending -= size;
      this.#pump();
    };
    try {
      if (outcome.failure) {
        size = this.runner.send({ type: "reply", id, failure: outcome.failure }, undefined, onSent);
      } else {
        const { body, ...reply } = liftData(typeof outcome.answer === "function" ? outcome.answer() : outcome.answer);
        size = this.runner.send({ type: "reply", id, ...reply }, body, onSent);
      }
    } catch (error) {
      size = this.runner.send({ type: "reply", id, failure: toFailure(error) }, undefined, onSent);
    }
    this.#sending += size;
  }

  close(): void {
    this.#isClosed = true;
  }
}

// Since 2026-07-28 a server cannot send a request. It answers a call with its question, and the client calls again with
// the answer. A script cannot be run twice, so its run waits here between those calls.

import { randomUUID } from "node:crypto";
import {
  type CallToolResult,
  type ElicitRequestFormParams,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { Decision } from "../../policy/authority.js";
import { decisionOf, type ShowForm } from "./elicit.js";
import { type Progress, startProgress } from "./progress.js";

export interface RunControls {
  ask: ShowForm;
  signal: AbortSignal;
  onProgress(text: string): void;
}
export type StartRun = (controls: RunControls) => Promise<CallToolResult>;
type Reply = CallToolResult | InputRequiredResult;

interface Question {
  form: ElicitRequestFormParams;
  answer(decision: Decision): void;
}

/** A client need not say that it has dropped a question, and a session's later runs wait for the one that asked it. */
const patienceMs = 30_000;

const withdrawn =
  "This run is no longer waiting for an answer: its question was answered already, or was withdrawn to let a later " +
  "call run. fs.history() shows what it had changed.";

class WaitingRun {
  readonly stopping = new AbortController();
  readonly #result: Promise<CallToolResult>;
  question?: Question;
  #onQuestion?: (question: Question) => void;
  #progress?: Progress;

  constructor(start: StartRun) {
    this.#result = start({
      signal: this.stopping.signal,
      onProgress: (text) => this.#progress?.update(text),
      ask: (form) =>
        new Promise((answer) => {
          this.question = { form, answer };
          this.#onQuestion?.(this.question);
        }),
    });
  }

  answer(decision: Decision): void {
    this.question?.answer(decision);
    this.question = undefined;
  }

  /** Its result or its next question. Until then the run belongs to this call, which can cancel it. */
  async next(context: ServerContext): Promise<{ result: CallToolResult } | Question> {
    const { signal } = context.mcpReq;
    const stop = (): void => this.stopping.abort();
    signal.addEventListener("abort", stop);
    if (signal.aborted) stop();
    this.#progress = startProgress(context);
    const asked = new Promise<Question>((resolve) => {
      this.#onQuestion = resolve;
    });
    try {
      return await Promise.race([this.#result.then((result) => ({ result })), this.question ?? asked]);
    } finally {
      this.#progress.stop();
      signal.removeEventListener("abort", stop);
    }
  }
}

export class Rounds {
  /** By a random key that is good for one answer, so an answer cannot be given to another question than its own. */
  readonly #waiting = new Map<string, WaitingRun>();

  async call(context: ServerContext, start: StartRun): Promise<Reply> {
    const key = context.mcpReq.requestState<string>();
    if (key === undefined) {
      for (const earlier of this.#waiting.keys()) setTimeout(() => this.#withdraw(earlier), patienceMs).unref();
      return this.#advance(new WaitingRun(start), context);
    }
    const run = this.#waiting.get(key);
    if (!run) return { content: [{ type: "text", text: withdrawn }], isError: true };
    this.#waiting.delete(key);
    const response = inputResponse(context.mcpReq.inputResponses, "permission");
    // Without an answer, the question is put again.
    if (response.kind === "elicit") run.answer(decisionOf(response));
    return this.#advance(run, context);
  }

  async #advance(run: WaitingRun, context: ServerContext): Promise<Reply> {
    const next = await run.next(context);
    if ("result" in next) return next.result;
    const requestState = randomUUID();
    this.#waiting.set(requestState, run);
    return inputRequired({ requestState, inputRequests: { permission: inputRequired.elicit(next.form) } });
  }

  #withdraw(key: string): void {
    this.#waiting.get(key)?.stopping.abort();
    this.#waiting.delete(key);
  }
}

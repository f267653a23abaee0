// Drivers run in processes of their own: SQLite cannot be interrupted, and a large result would block the host's thread.
import pLimit, { type LimitFunction } from "p-limit";
import type { ReaderPlan } from "./launch.js";
import { dbLimits } from "./limits.js";
import type { Question } from "./messages.js";
import { ReaderProcess } from "./reader-process.js";

/** One project's readers. Nothing carries over from one query to the next, so any session may use an idle one. */
export class Readers {
  readonly #all = new Set<ReaderProcess>();
  /** Oldest first, each with the timer that ends it. */
  readonly #idle = new Map<ReaderProcess, NodeJS.Timeout>();
  readonly #turns = new WeakMap<object, LimitFunction>();

  /** Resolves to the packed rows. */
  ask(
    plan: ReaderPlan,
    question: Question,
    params: Uint8Array | undefined,
    { session, signal }: { session: object; signal: AbortSignal },
  ): Promise<Buffer> {
    const inTurn = this.#turns.get(session) ?? pLimit(dbLimits.queriesAtOnce);
    this.#turns.set(session, inTurn);
    return inTurn(async () => {
      signal.throwIfAborted();
      const reader = this.#take(plan);
      try {
        return await reader.ask({ source: plan.source, question, params }, signal);
      } finally {
        this.#release(reader, plan.idleMs);
      }
    });
  }

  #take(plan: ReaderPlan): ReaderProcess {
    const idle = [...this.#idle.keys()].findLast(({ key, isUsable }) => key === plan.key && isUsable);
    const reader = idle ?? new ReaderProcess(plan);
    this.#clearIdle(reader);
    this.#all.add(reader);
    return reader;
  }

  #release(reader: ReaderProcess, idleMs: number): void {
    this.#idle.set(reader, setTimeout(() => this.#end(reader), idleMs).unref());
    for (const oldest of [...this.#idle.keys()].slice(0, -dbLimits.queriesAtOnce)) void this.#end(oldest);
  }

  #clearIdle(reader: ReaderProcess): void {
    clearTimeout(this.#idle.get(reader));
    this.#idle.delete(reader);
  }

  async #end(reader: ReaderProcess): Promise<void> {
    this.#clearIdle(reader);
    await reader.end();
    this.#all.delete(reader);
  }

  async dispose(): Promise<void> {
    await Promise.all(Array.from(this.#all, (reader) => this.#end(reader)));
  }
}

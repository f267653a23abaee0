import { AsyncLocalStorage } from "node:async_hooks";
import { CodeModeError, toFailure } from "../core/errors.js";
import { InFlight } from "../core/queues.js";
import { clip } from "../core/text.js";
import type { View } from "./host.js";
import type { ReadTexts } from "./read-texts.js";

export interface Transaction {
  id: number;
  status: "open" | "kept" | "undone";
  inFlight: InFlight;
  /** The errors of its calls. */
  failures: Set<unknown>;
}

export interface ForkScope {
  id: string;
  /** Its name in an envelope. */
  workspace: string;
  view: View;
  inFlight: InFlight;
}

function subject(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(clip(value, 120));
  return value instanceof RegExp ? clip(String(value), 120) : "";
}

/** The error for a failed call: it names the call, and has the stack of the place that made it. */
export function callError(name: string, first: unknown, cause: unknown, site?: { stack?: string }): CodeModeError {
  const { code, message, hint } = toFailure(cause);
  const error = new CodeModeError(code, `${name}(${subject(first)}): ${message}`, hint);
  if (cause instanceof CodeModeError) Object.assign(error, cause);
  if (site) error.stack = `Error: ${error.message}\n${site.stack?.replace(/^.*\n/, "")}`;
  return error;
}

/** The calls of one SDK: which are unfinished, and which transaction each belongs to. */
export class Calls {
  readonly inFlight = new InFlight();
  readonly context = new AsyncLocalStorage<Transaction | undefined>();
  readonly forks = new AsyncLocalStorage<ForkScope | undefined>();
  /** Rejections that nobody has awaited so far, where the runtime watches for them. */
  readonly unhandled = new Map<Promise<unknown>, unknown>();
  /** Only where values are printed for a model. */
  readTexts?: ReadTexts;

  /** The fork whose body the caller is inside. */
  get fork(): ForkScope | undefined {
    return this.forks.getStore();
  }

  /** The id of the transaction that the caller is inside. */
  get transaction(): number | undefined {
    const current = this.context.getStore();
    // Work that a failed transaction had started must not land after the rest was put back.
    if (current?.status === "undone") throw new CodeModeError("ABORTED", "its transaction has already failed.");
    return current?.status === "open" ? current.id : undefined;
  }

  /** Keeps the run, and the caller's transaction and fork, from ending before `work` has. */
  async track<T>(work: () => T | Promise<T>): Promise<T> {
    const owner = this.context.getStore()?.inFlight;
    const body = this.fork?.inFlight;
    this.inFlight.add();
    body?.add();
    owner?.add();
    try {
      return await work();
    } finally {
      this.inFlight.done();
      body?.done();
      owner?.done();
    }
  }

  /** Charges an error to the caller's transaction. */
  failed<T>(error: T): T {
    this.context.getStore()?.failures.add(error);
    return error;
  }

  /** Makes `work` a call of the SDK. */
  define<Args extends unknown[], T>(
    name: string,
    work: (...args: Args) => T | Promise<T>,
  ): (...args: Args) => Promise<T> {
    return (...args) => {
      let outcome: T | Promise<T>;
      try {
        outcome = work(...args);
      } catch (error) {
        return Promise.reject(this.failed(callError(name, args[0], error)));
      }
      // Work that is already done, as most reads are, skips the cost of a stack.
      if (!(outcome instanceof Promise)) return Promise.resolve(outcome);
      const site = new Error();
      return this.track(() => outcome).catch((error) => {
        throw this.failed(callError(name, args[0], error, site));
      });
    };
  }
}

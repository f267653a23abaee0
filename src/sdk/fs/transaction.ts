import { InFlight } from "../../core/queues.js";
import { callback, check } from "../../core/validate.js";
import { callError, type Transaction } from "../calls.js";
import type { Context } from "../context.js";
import type { Fs } from "./contract.js";
import { fsOperations } from "./contract.js";

export function createTransaction({ host, calls }: Context): Fs["transaction"] {
  const begin = calls.define("fs.transaction", (body: unknown) => {
    check(callback, body, "body");
    return calls.transaction ?? host.call(fsOperations.begin, {});
  });

  async function transaction<T>(body: () => Promise<T>): Promise<T> {
    const id = await begin(body);
    if (calls.context.getStore()?.id === id) return body();
    const own: Transaction = { id, status: "open", inFlight: new InFlight(), failures: new Set() };
    try {
      const value = await calls.context.run(own, body);
      await own.inFlight.drained();
      // As in `files.forEach(async …)`: nobody awaited the call, but its failure is still the transaction's.
      for (const reason of calls.unhandled.values()) if (own.failures.has(reason)) throw reason;
      own.status = "kept";
      return value;
    } catch (error) {
      own.status = "undone";
      await own.inFlight.drained();
      throw error;
    } finally {
      await host.call(fsOperations.end, { id, keep: own.status === "kept" }).catch((error) => {
        throw callError("fs.transaction", undefined, error);
      });
    }
  }

  return (body) => calls.track(() => transaction(body));
}

// A host may have rules that it does not list, such as OpenCode 2's policies. All that can be done is to put a case to it.

import { setImmediate as nextTurn } from "node:timers/promises";
import { ignoring } from "../core/trace.js";
import type { Review, Ruling } from "./authority.js";

/** The host matches on the editor's thread, so it is given few patterns at a time. */
const batchSize = 100;

/**
 * The patterns that the host would not let through, each with its ruling. It rules on a batch as a whole, so a batch
 * that it objects to is halved. With `mayAsk`, only a denial is an objection.
 */
export async function* objections(
  review: Review,
  permission: string,
  patterns: string[],
  mayAsk: boolean,
): AsyncGenerator<[string, Ruling]> {
  const open: string[][] = [];
  for (let start = 0; start < patterns.length; start += batchSize) open.push(patterns.slice(start, start + batchSize));
  open.reverse();
  for (let batch = open.pop(); batch; batch = open.pop()) {
    const ruling = await review(permission, batch);
    const objects = ruling.action === "deny" || (ruling.action === "ask" && !mayAsk);
    if (objects && batch.length === 1) {
      yield [batch[0] as string, ruling];
    } else if (objects) {
      const half = Math.ceil(batch.length / 2);
      open.push(batch.slice(half), batch.slice(0, half));
    }
    if (open.length > 0) await nextTurn();
  }
}

interface WaitingReview {
  patterns: string[];
  resolve(ruling: Promise<Ruling> | Ruling): void;
}

/**
 * Gives a `review` that puts the reads of one turn of the event loop to the host together, since a script may read
 * thousands of files at once. Unless the host allows them all, each gets the ruling that it would have got alone.
 */
export function combiningReads(review: Review): Review {
  let waiting: WaitingReview[] = [];
  let waitingPatterns = 0;

  async function sendWaiting(): Promise<void> {
    const batch = waiting;
    waiting = [];
    waitingPatterns = 0;
    const all = batch.flatMap(({ patterns }) => patterns);
    const together = batch.length > 1 ? await review("read", all).catch(ignoring("reviewing reads")) : undefined;
    for (const { patterns, resolve } of batch) {
      resolve(together?.action === "allow" ? together : review("read", patterns));
    }
  }

  return (permission, patterns) => {
    if (permission !== "read") return review(permission, patterns);
    if (waitingPatterns + patterns.length > batchSize) void sendWaiting();
    if (waiting.length === 0) void nextTurn().then(sendWaiting);
    waitingPatterns += patterns.length;
    return new Promise((resolve) => waiting.push({ patterns, resolve }));
  };
}

// A host may have rules that it does not list, such as OpenCode 2's policies. All that can be done is to put a case to it.

import { setImmediate as nextTurn } from "node:timers/promises";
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
    if (objects && batch.length === 1) yield [batch[0] as string, ruling];
    if (objects && batch.length > 1) {
      const half = Math.ceil(batch.length / 2);
      open.push(batch.slice(half), batch.slice(0, half));
    }
    if (open.length > 0) await nextTurn();
  }
}

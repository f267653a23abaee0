// A fork as a model reads it: what it has changed by now, and how to apply that.

import { hasCode } from "../../core/errors.js";
import { count } from "../../core/text.js";
import type { ForkChange } from "../../sdk/fork/contract.js";
import { forkOperations } from "../../sdk/fork/contract.js";
import { describeChange } from "../report/changes.js";
import { callSync } from "./channel.js";

const listed = 20;

export function forkSummary(id: string): string {
  let changes: ForkChange[];
  try {
    changes = callSync(forkOperations.changes, { id });
  } catch (error) {
    return `[Fork ${id}] ${hasCode(error, "ENOENT") ? "applied or discarded" : (error as Error).message}`;
  }
  if (changes.length === 0) return `[Fork ${id}] no changes`;
  const more = changes.length > listed ? ` and ${changes.length - listed} more` : "";
  const files = changes
    .slice(0, listed)
    .map((change) => describeChange({ ...change, by: "sdk" }))
    .join(", ");
  return `[Fork ${id}] ${count(changes.length, "file")}, not applied: ${files}${more}\nTo apply: await (await fork.open("${id}")).apply()`;
}

// Mistakes that would give a wrong answer as a success. Each rule speaks only where it is sure, because it stops the run.

import { isCall, isMember, range } from "../../code/babel-tree.js";
import { asyncPredicate } from "./async-predicate.js";
import { missingAwait } from "./missing-await.js";
import type { ScriptTree } from "./script-tree.js";

export interface Mistake {
  rule: "await" | "predicate";
  /** In the source. */
  offset: number;
  message: string;
  hint: string;
}

/** In the order of the source. */
export function lint(tree: ScriptTree): Mistake[] {
  if (tree.passesGlobals) return [];
  const mistakes = tree.calls.flatMap((call): Mistake | [] => {
    const unawaited = missingAwait(tree, call);
    const found = unawaited ?? asyncPredicate(tree, call);
    if (!found || tree.isUnreachable(call)) return [];
    // In a chain over several lines, the line that matters is the method's.
    const named = isCall(call) && isMember(call.callee) ? call.callee.property : call;
    return { ...found, rule: unawaited ? "await" : "predicate", offset: range(named).start };
  });
  return mistakes.sort((a, b) => a.offset - b.offset);
}

// Mistakes that would give a wrong answer as a success. Each rule speaks only where it is sure, because it stops the run.

import { isCall, isMember, range } from "../../code/babel-tree.js";
import { asyncPredicate } from "./async-predicate.js";
import { droppedBackslash } from "./dropped-backslash.js";
import { missingAwait } from "./missing-await.js";
import type { ScriptTree } from "./script-tree.js";

export interface Mistake {
  rule: "await" | "predicate" | "backslash";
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
  for (const text of tree.texts) {
    const found = droppedBackslash(tree, text);
    if (found) mistakes.push({ ...found, rule: "backslash" });
  }
  return mistakes.sort((a, b) => a.offset - b.offset);
}

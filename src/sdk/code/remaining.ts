// What a change left behind. A note shows it even if the script ignores the result.
import { type Line, likeliestUsesFirst, someLines } from "../../code/remaining.js";
import { defaults } from "../../core/limits.js";
import { clip, count } from "../../core/text.js";
import type { Context } from "../context.js";
import type { Changed } from "../fs/contract.js";
import { byPlace, otherNames } from "../search/grep.js";
import type { Hit, Refactored } from "./contract.js";

export function hitOf({ file, line, content }: Line): Hit {
  const hit = { file, line, content: clip(content, defaults.grepLineLength).toWellFormed() };
  return Object.defineProperties(hit, otherNames) as Hit;
}

/** The result of `call`, such as "code.rename". `left` are the lines that still hold `old`, a name or a path. */
export function withRemaining(
  { host }: Context,
  call: string,
  changed: Changed,
  old: string,
  left: Line[],
): Refactored {
  const distinct = new Map(left.map((each) => [`${each.line} ${each.file}`, each]));
  const remaining = [...distinct.values()].map(hitOf).sort(byPlace);
  if (remaining.length > 0)
    host.note(
      `${call} left ${count(remaining.length, "line")} with ${clip(old, 40)}, in remaining: ${someLines(likeliestUsesFirst(remaining, old))}`,
    );
  return { ...changed, remaining };
}

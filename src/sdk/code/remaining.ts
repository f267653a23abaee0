// What a change left behind. The result shows it even if the script ignores it.
import { defaults } from "../../core/limits.js";
import { clip, count, oneLine } from "../../core/text.js";
import type { Context } from "../context.js";
import type { Changed } from "../fs/contract.js";
import { byPlace, otherNames } from "../search/grep.js";
import type { Hit, Refactored } from "./contract.js";
import { languageOf } from "./languages.js";

export type Line = Pick<Hit, "file" | "line" | "content">;

/** Leaves room in a note for the words before them. */
const shownChars = 270;

export function hitOf({ file, line, content }: Line): Hit {
  const hit = { file, line, content: clip(content, defaults.grepLineLength).toWellFormed() };
  return Object.defineProperties(hit, otherNames) as Hit;
}

const isCode = ({ file }: Line): boolean => languageOf(file) !== undefined;

/** As many as fit in a note, and how many more there are. Code comes first, since a missed call breaks more than stale prose. */
export function someLines(lines: Line[]): string {
  const shown: string[] = [];
  for (const { file, line, content } of [...lines.filter(isCode), ...lines.filter((each) => !isCode(each))]) {
    const next = `${file}:${line}: ${oneLine(content, 60)}`;
    if (shown.length > 0 && [...shown, next].join(" | ").length > shownChars) break;
    shown.push(next);
  }
  return shown.join(" | ") + (lines.length > shown.length ? ` | and ${lines.length - shown.length} more` : "");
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
      `${call} left ${count(remaining.length, "line")} with ${clip(old, 40)}, in remaining: ${someLines(remaining)}`,
    );
  return { ...changed, remaining };
}

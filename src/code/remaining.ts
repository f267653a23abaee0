// What a change left behind. The result shows it even if the script ignores it.
import { defaults } from "../core/limits.js";
import { clip, count, literalSource, oneLine } from "../core/text.js";
import type { Hit, Refactored } from "../sdk/code/contract.js";
import type { Context } from "../sdk/context.js";
import type { Changed } from "../sdk/fs/contract.js";
import { byPlace, otherNames } from "../search/grep.js";
import { languageOf } from "./languages.js";

export type Line = Pick<Hit, "file" | "line" | "content">;

/** Leaves room in a note for the words before them. */
const shownChars = 270;

export function hitOf({ file, line, content }: Line): Hit {
  const hit = { file, line, content: clip(content, defaults.grepLineLength).toWellFormed() };
  return Object.defineProperties(hit, otherNames) as Hit;
}

const stringOrComment = /(["'])(?:\\.|(?!\1)[^\\])*\1|(?:\/[/*]|#\s|^\s*\*\s).*/g;

/** A use that a server cannot see is mostly `value.name` on an untyped value. Those come first, then other code, then prose. */
export function likeliestUsesFirst(lines: Line[], name: string): Line[] {
  const asMember = new RegExp(`(?:\\.|->|::)${literalSource(name)}(?![\\w$])`);
  const code = lines.filter(({ file }) => languageOf(file) !== undefined);
  const members = code.filter(({ content }) => asMember.test(content.replace(stringOrComment, "")));
  return [...new Set([...members, ...code, ...lines])];
}

/** As many as fit in a note, and how many more there are. */
export function someLines(lines: Line[]): string {
  const shown: string[] = [];
  for (const { file, line, content } of lines) {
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
      `${call} left ${count(remaining.length, "line")} with ${clip(old, 40)}, in remaining: ${someLines(likeliestUsesFirst(remaining, old))}`,
    );
  return { ...changed, remaining };
}

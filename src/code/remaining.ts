import { literalSource, oneLine } from "../core/text.js";
import { languageOf } from "./languages.js";

export interface Line {
  file: string;
  line: number;
  content: string;
}

/** How much of a note the lines may take. The rest is for the words before them. */
const shownChars = 270;

const stringOrComment = /(["'])(?:\\.|(?!\1)[^\\])*\1|(?:\/[/*]|#\s|^\s*\*\s).*/g;

/** A use that a server cannot see is mostly `value.name` on an untyped value. Those come first, then other code, then prose. */
export function likeliestUsesFirst(lines: Line[], name: string): Line[] {
  const asMember = new RegExp(`(?:\\.|->|::)${literalSource(name)}(?![\\w$])`);
  const code = lines.filter(({ file }) => languageOf(file) !== undefined);
  const members = code.filter(({ content }) => asMember.test(content.replace(stringOrComment, "")));
  return [...new Set([...members, ...code, ...lines])];
}

/** Lists as many lines as fit in a note, and counts the rest. */
export function someLines(lines: Line[]): string {
  const shown: string[] = [];
  for (const { file, line, content } of lines) {
    const next = `${file}:${line}: ${oneLine(content, 60)}`;
    if (shown.length > 0 && [...shown, next].join(" | ").length > shownChars) break;
    shown.push(next);
  }
  return shown.join(" | ") + (lines.length > shown.length ? ` | and ${lines.length - shown.length} more` : "");
}

import { quoteOfParts } from "../core/notes.js";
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

/** A use that a server cannot see is mostly `value.name` on an untyped value. Then come other code, strings and comments, and prose. */
export function likeliestUsesFirst<T extends Line>(lines: T[], name: string): T[] {
  const inCodeFiles = lines.filter(({ file }) => languageOf(file) !== undefined);
  function inCodeAfter(prefix: string): T[] {
    const use = new RegExp(`${prefix}${literalSource(name)}(?![\\w$])`);
    return inCodeFiles.filter(({ content }) => use.test(content.replace(stringOrComment, "")));
  }
  return [...new Set([...inCodeAfter("(?:\\.|->|::)"), ...inCodeAfter("(?<![\\w$])"), ...inCodeFiles, ...lines])];
}

function rowsThatFit(lines: Line[]): string[] {
  const rows: string[] = [];
  for (const { file, line, content } of lines) {
    const next = `${file}:${line}: ${oneLine(content, 60)}`;
    if (rows.length > 0 && quoteOfParts([...rows, next]).length > shownChars) break;
    rows.push(next);
  }
  return rows;
}

/** Lists as many lines as fit in a note, and counts the rest. */
export function someLines(lines: Line[]): string {
  const rows = rowsThatFit(lines);
  if (lines.length > rows.length) rows.push(`and ${lines.length - rows.length} more`);
  return quoteOfParts(rows);
}

/** Like `someLines`, but with only a mark for the rest, so that a note can quote it. */
export function firstLines(lines: Line[]): string {
  const rows = rowsThatFit(lines);
  if (lines.length > rows.length) rows.push("…");
  return quoteOfParts(rows);
}

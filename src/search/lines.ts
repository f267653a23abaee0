// Turns one file's candidate lines, as ripgrep prints them, into matches.
import { clip, head, tail } from "../core/text.js";

/** A match of grep's, without the other names of its fields. */
export interface Found {
  file: string;
  line: number;
  endLine?: number;
  content: string;
  before?: string[];
  after?: string[];
}

export interface Shape {
  context: number;
  maxLineLength: number;
  /** The file's first match is enough. */
  filesOnly: boolean;
}

function clipAround(line: string, at: number, max: number): string {
  if (line.length <= max) return line;
  const start = Math.min(at - Math.floor(max / 3), line.length - max + 1);
  return start <= 0 ? clip(line, max) : head(`…${clip(tail(line, line.length - start), max - 1)}`, max);
}

/** A printed line is its number, ":" for a candidate or "-" for context, and its text. */
function markIndex(printed: string): number {
  let at = 0;
  while (printed.charCodeAt(at) >= 48 && printed.charCodeAt(at) <= 57) at++;
  return at;
}

/** At a NUL byte ripgrep stops: with a remark in place of a line or, if it has printed only context so far, with none. */
export function isCutShort(printed: string[]): boolean {
  return markIndex(printed.at(-1) ?? "") === 0 || !printed.some((line) => line[markIndex(line)] === ":");
}

const withoutReturn = (line: string): string => (line.endsWith("\r") ? line.slice(0, -1) : line);
const textOf = (printed: string): string => printed.slice(markIndex(printed) + 1);

/** ripgrep prints all the context that exists, so a match's neighbours in `printed` are its neighbours in the file. */
function contextOf(printed: string[], first: number, last: number, shape: Shape): Pick<Found, "before" | "after"> {
  const shown = (line: string): string => clip(withoutReturn(textOf(line)), shape.maxLineLength);
  return {
    before: printed.slice(Math.max(0, first - shape.context), first).map(shown),
    after: printed.slice(last + 1, last + 1 + shape.context).map(shown),
  };
}

/** `find` tells where the match starts in a line, or -1. */
export function matchLines(find: (line: string) => number, shape: Shape, file: string, printed: string[]): Found[] {
  const found: Found[] = [];
  for (let index = 0; index < printed.length; index++) {
    const candidate = printed[index] as string;
    const mark = markIndex(candidate);
    if (candidate[mark] !== ":") continue;
    const text = withoutReturn(candidate.slice(mark + 1));
    const at = find(text);
    if (at < 0) continue;
    const match = { file, line: Number.parseInt(candidate, 10), content: clipAround(text, at, shape.maxLineLength) };
    found.push(shape.context > 0 ? { ...match, ...contextOf(printed, index, index, shape) } : match);
    if (shape.filesOnly) break;
  }
  return found;
}

function matchText(expression: RegExp, shape: Shape, file: string, printed: string[], lines: string[]): Found[] {
  const text = `${lines.join("\n")}\n`;
  const found: Found[] = [];
  let index = 0;
  let lineStart = 0;
  const moveTo = (offset: number): number => {
    while (offset > lineStart + (lines[index] as string).length) lineStart += (lines[index++] as string).length + 1;
    return index;
  };
  for (const match of text.matchAll(expression)) {
    if (match.index === text.length) break;
    const first = moveTo(match.index);
    const column = match.index - lineStart;
    const last = moveTo(match.index + Math.max(0, match[0].length - 1));
    const previous = found.at(-1);
    if (previous?.line === first + 1 && previous.endLine === last + 1) continue;
    const content = lines
      .slice(first, last + 1)
      .map((line, nth) => clipAround(withoutReturn(line), nth === 0 ? column : 0, shape.maxLineLength))
      .join("\n");
    const span = { file, line: first + 1, endLine: last + 1, content };
    found.push(shape.context > 0 ? { ...span, ...contextOf(printed, first, last, shape) } : span);
    if (shape.filesOnly) break;
  }
  return found;
}

/** `printed` is the whole file, and `expression` is global. CRLF counts as LF, unless only the stored form fits. */
export function matchSpans(expression: RegExp, shape: Shape, file: string, printed: string[]): Found[] {
  const stored = printed.map(textOf);
  const found = matchText(expression, shape, file, printed, stored.map(withoutReturn));
  if (found.length > 0 || !expression.source.includes("\\r")) return found;
  return matchText(expression, shape, file, printed, stored);
}

// What goes when a definition is removed.
import type { Source, Span } from "../source.js";

export interface Removal extends Span {
  /** What takes its place. */
  text: string;
}

const blankLines = (gap: string): number => gap.split("\n").length;
const indentAtEnd = (gap: string): string => gap.slice(gap.lastIndexOf("\n") + 1);

/** Widens `span` to its separator, the comment that ends its line, and the blank lines that it would leave. */
export function removalOf(source: Source, span: Span, comments: Span[]): Removal {
  const { text, language } = source;
  const endOf = (pattern: RegExp, from: number): number => from + (pattern.exec(text.slice(from))?.[0].length ?? 0);
  let ownEnd = endOf(/^[ \t]*[;,]?[ \t]*/, span.end);
  const remark = comments.find(({ start }) => start === ownEnd);
  if (remark && /^[ \t]*(\n|$)/.test(text.slice(remark.end))) ownEnd = remark.end;

  const start = text.slice(0, span.start).trimEnd().length;
  const end = endOf(/^\s*/, ownEnd);
  const above = text.slice(start, span.start);
  const below = text.slice(ownEnd, end);
  const indent = indentAtEnd(above);

  const isFirst = start === 0 || /[{(:]$/.test(text.slice(start - 1, start));
  const isDedented = below.includes("\n") && indentAtEnd(below).length < indent.length;
  const isLast = end === text.length || /[})]/.test(text[end] as string) || (above.includes("\n") && isDedented);
  if (language === "python" && isLast && endsInColon(source, start, comments))
    return { start: span.start, end: ownEnd, text: "pass" };
  if (end === text.length) return { start, end, text: start > 0 && below.includes("\n") ? "\n" : "" };
  if (isLast) return { start, end, text: below || (above.includes("\n") ? above : " ") };
  // Between two neighbours the wider gap stays, so that groups stay apart.
  const gap = isFirst || blankLines(above) >= blankLines(below) ? above : below;
  return { start, end, text: gap };
}

/** Whether the code before `end` ends in a colon, whatever comments follow it. */
function endsInColon({ text }: Source, end: number, comments: Span[]): boolean {
  let at = end;
  for (const comment of comments.toReversed())
    if (comment.start < at && at <= comment.end) at = text.slice(0, comment.start).trimEnd().length;
  return text[at - 1] === ":";
}

// Lays a definition's new text out for its place, however the script indented it.
import type { Source, Span } from "../source.js";
import type { Parsed } from "./parsed.js";

interface Line {
  indent: string;
  rest: string;
  /** It starts within a string, where its indentation is part of the value. */
  isInString: boolean;
  /** Its indentation tells how deep the code is, which that of a comment, a docstring or an `#if` does not. */
  isCode: boolean;
}

const indentOf = (line: string): string => /^[ \t]*/.exec(line)?.[0] ?? "";
const shortest = (indents: string[]): string | undefined => indents.toSorted((a, b) => a.length - b.length)[0];

/** A docstring is indented with its code, since whatever shows it takes the indentation off again. */
function isDocstring({ text, language }: Source, { start }: Span): boolean {
  if (language !== "python") return false;
  const before = text.slice(Math.max(0, start - 1_000), start);
  return /(\)|->.*|\bclass .*):[ \t]*(#.*)?\n\s*$/.test(before);
}

function linesOf({ source, spans }: Parsed, span: Span): Line[] {
  const overlapping = (rule: string): Span[] =>
    spans(rule).filter(({ start, end }) => start < span.end && span.start < end);
  const strings = overlapping("string");
  const comments = overlapping("comment");
  let next = span.start;
  return source
    .slice(span)
    .split("\n")
    .map((text) => {
      const at = next;
      next += text.length + 1;
      const indent = indentOf(text);
      const rest = text.slice(indent.length);
      const string = strings.find(({ start, end }) => start < at && at < end);
      const isComment = comments.some(({ start, end }) => start <= at + indent.length && at + indent.length < end);
      const isCode = rest !== "" && !string && !isComment && !/^#\s*(if|el|endif|pragma)/.test(rest);
      return { indent, rest, isInString: string !== undefined && !isDocstring(source, string), isCode };
    });
}

/** Whether the least indented of the later lines stand level with the first, as a closing brace does and a body does not. */
function isLevelWithFirst(lines: Line[], least: string, isPython: boolean): boolean {
  const code = lines.filter(({ isCode }) => isCode);
  const [first] = lines as [Line];
  if (!first.isCode || /^(@|#?\[)/.test(first.rest)) return true;
  const opener = isPython ? code.findIndex(({ rest }) => /:\s*(#.*)?$/.test(rest)) : -1;
  const body = opener < 0 ? undefined : code[opener + 1];
  if (body) return least.length < body.indent.length;
  return code.slice(1).some(({ indent, rest }) => indent === least && /^([)\]}{]|end\b|(async )?def )/.test(rest));
}

/**
 * The indentation that the first line had where the text was written. `definition().text` starts after that
 * indentation, so the later lines have to tell. Undefined if there are none.
 */
function marginOf(lines: Line[], wanted: string, isPython: boolean): string | undefined {
  const later = lines.slice(1).filter(({ isCode }) => isCode);
  const least = shortest(later.map(({ indent }) => indent));
  if (least === undefined || isLevelWithFirst(lines, least, isPython)) return least;
  return least.length > wanted.length && least.startsWith(wanted) ? wanted : "";
}

/** One level of indentation in the file, if it has any. */
const stepOf = (text: string): string | undefined => /^(\t| {2,8})(?=[^\s*])/m.exec(text)?.[1];

/**
 * Indents the text that stands at `fresh` in `draft` for the place of `old` in `before`. `firstIndent` is what the
 * script put before its first line.
 */
export function indented(before: Parsed, old: Span, draft: Parsed, fresh: Span, firstIndent: string): string {
  const { source } = before;
  const isPython = source.language === "python";
  const wanted = indentOf(source.lineText(old.start));
  const lines = linesOf(draft, fresh);
  const inferred = marginOf(lines, wanted, isPython);
  // Text that is laid out as the old one was is in its place already, however odd that layout is.
  const isAsBefore = inferred === marginOf(linesOf(before, old), wanted, isPython);
  const fitsFirst = lines.slice(1).every(({ isCode, indent }) => !isCode || indent.startsWith(firstIndent));
  let margin = isAsBefore ? wanted : (inferred ?? "");
  if (firstIndent !== "" && fitsFirst) margin = firstIndent;

  const depths = lines.slice(1).flatMap(({ isCode, indent }) => (isCode && indent.slice(margin.length)) || []);
  const step = shortest(depths);
  const fileStep = stepOf(source.text);
  const isOtherKind = step && fileStep && step[0] !== fileStep[0] && !source.text.includes(`\n${wanted}${step}`);
  const laidOut = lines.map(({ indent, rest, isInString }, index) => {
    if (index === 0 || isInString || rest === "" || !indent.startsWith(margin)) return indent + rest;
    const depth = indent.slice(margin.length);
    return wanted + (isOtherKind ? depth.replaceAll(step, fileStep) : depth) + rest;
  });
  return laidOut.join("\n");
}

// One file's new text, as a pure function of its matches.
import { without } from "../../core/counts.js";
import { invalid } from "../../core/errors.js";
import { contains, outerFirst, type Source, type Span } from "../source.js";
import type { Match } from "../types.js";
import type { Matched } from "./captures.js";
import { fill, joined, type Piece } from "./fill.js";
import { shownMatch } from "./find.js";
import { type Pattern, tokensOf, withoutHoles } from "./holes.js";
import type { Template } from "./template.js";

export type Rewriter = Template | ((match: Match) => unknown);

export interface Rewritten {
  pieces: Piece[];
  occurrences: number;
  /** For each match that was left alone because the rewrite would have dropped something, what that is. */
  spared: string[];
}

/** The pieces that take the place of a span. */
interface Rewrite extends Span {
  pieces: Piece[];
}

interface Nested extends Matched {
  inner: Nested[];
}

function nest(matches: Matched[]): Nested[] {
  const outermost: Nested[] = [];
  const around: Nested[] = [];
  for (const matched of matches) {
    while (around.length > 0 && !contains(around.at(-1) as Nested, matched)) around.pop();
    const nested = { ...matched, inner: [] };
    (around.at(-1)?.inner ?? outermost).push(nested);
    around.push(nested);
  }
  return outermost;
}

function returnedText(value: unknown): string | undefined {
  if (value === undefined || typeof value === "string") return value?.replaceAll("\r\n", "\n");
  if (value instanceof Promise)
    throw invalid("the function returned a Promise.", "It cannot be async: await what it needs before the call.");
  throw invalid(
    `the function returned ${value === null ? "null" : `a value of type ${typeof value}`}, not a string.`,
    "Return the new text, or undefined to leave the match alone.",
  );
}

/** Joins tokens with spaces, except between signs that stand together in `code`, as in `?.` or `=>`. */
const spelledAsIn = (code: string, tokens: string[]): string =>
  tokens.join(" ").replace(/(?<=(\W)) (?=(\W))/g, (space, left, right) => (code.includes(left + right) ? "" : space));

/** `strings` are the file's string literals that span lines. */
export function rewriteMatches(
  source: Source,
  matches: Matched[],
  strings: Span[],
  pattern: Pattern,
  to: Rewriter,
): Rewritten {
  const { text } = source;
  const patternTokens = tokensOf(withoutHoles(pattern.text));
  const rewrites = new Map<Nested, Rewrite>();
  const spared: string[] = [];
  let occurrences = 0;

  function oldPieces(start: number, end: number): Piece[] {
    const pieces: Piece[] = [];
    let at = start;
    for (const string of strings.filter((each) => each.end > start && each.start < end)) {
      const from = Math.max(at, string.start);
      const until = Math.max(at, Math.min(end, string.end));
      pieces.push({ text: text.slice(at, from), origin: "old" }, { text: text.slice(from, until), origin: "string" });
      at = until;
    }
    return [...pieces, { text: text.slice(at, end), origin: "old" }];
  }

  function piecesOf(span: Span, inner: Nested[]): Piece[] {
    const pieces: Piece[][] = [];
    let at = span.start;
    for (const nested of inner.filter((each) => contains(span, each))) {
      const rewrite = rewrites.get(nested) ?? rewriteOf(nested);
      rewrites.set(nested, rewrite);
      pieces.push(oldPieces(at, Math.max(at, rewrite.start)), rewrite.pieces);
      at = Math.min(rewrite.end, span.end);
    }
    return [...pieces.flat(), ...oldPieces(at, span.end)];
  }

  /** What the match holds that is neither in the pattern nor captured: `async`, a type, a second variable, a comment. */
  function extrasOf({ start, end, captures }: Matched): string[] {
    const gaps: string[] = [];
    let at = start;
    for (const capture of [...captures.values()].sort(outerFirst)) {
      gaps.push(text.slice(at, capture.start));
      at = Math.max(at, capture.end);
    }
    // ast-grep gives one place for a hole that the pattern has twice.
    const repeats = [...captures].flatMap(([name, capture]) => {
      const times = pattern.text.split(new RegExp(`\\$${name}\\b`)).length - 2;
      return times > 0 ? tokensOf(`${source.slice(capture)} `.repeat(times)) : [];
    });
    return without(tokensOf([...gaps, text.slice(at, end)].join(" ")), [...patternTokens, ...repeats]);
  }

  function newPieces(nested: Nested): Piece[] | undefined {
    const within = (span: Span): Piece[] => piecesOf(span, nested.inner);
    if (typeof to !== "function") return fill(to, source, nested, within);
    const result = returnedText(to(shownMatch(source, nested, pattern, (span) => joined(within(span)))));
    if (result === undefined) return undefined;
    return [...within(nested).filter(({ origin }) => origin === "left"), { text: result, origin: "new" }];
  }

  function rewriteOf(nested: Nested): Rewrite {
    const { start, end } = nested;
    const leave = (loss?: string): Rewrite => {
      if (loss) spared.push(loss);
      return { start, end, pieces: [{ text: "", origin: "left" }, ...piecesOf(nested, nested.inner)] };
    };
    const pieces = newPieces(nested);
    if (!pieces) return leave();
    const supplied = tokensOf(joined(pieces.filter(({ origin }) => origin === "new")));
    const extras = extrasOf(nested);
    if (without(extras, supplied).length > 0) return leave(spelledAsIn(source.slice(nested), extras));
    const fresh = joined(pieces);
    if (fresh === "" && isWholeBlock(source, nested)) return leave("a block's only statement");
    if (fresh !== source.slice(nested)) occurrences++;
    if (fresh === "") return { ...withItsLines(source, nested), pieces };
    const keepsSemicolon = text[end - 1] === ";" && !pattern.text.endsWith(";") && !fresh.endsWith(";");
    return { start, end: keepsSemicolon ? end - 1 : end, pieces };
  }

  const pieces = piecesOf({ start: 0, end: text.length }, nest(matches));
  return { pieces, occurrences, spared };
}

const lineBefore = ({ text }: Source, start: number): string => text.slice(Math.max(0, start - 400), start).trimEnd();

/** Whether the span is a Python block's only statement. The grammar accepts an empty block, though Python does not. */
function isWholeBlock(source: Source, { start, end }: Span): boolean {
  if (source.language !== "python" || !lineBefore(source, start).endsWith(":")) return false;
  const nextIndent = /\n([ \t]*)[^\s#]/.exec(source.text.slice(end))?.[1] ?? "";
  return nextIndent.length < start - source.lineStart(start);
}

/** Widens a removed statement to its whole lines, unless it may be the only body of an `if` or a loop. */
function withItsLines(source: Source, span: Span): Span {
  const start = source.lineStart(span.start);
  const rest = /^;?[ \t]*(\n|$)/.exec(source.text.slice(span.end, span.end + 200))?.[0];
  const previous = lineBefore(source, span.start).split("\n").at(-1) ?? "";
  const isGoverned =
    source.language !== "python" && /^\s*(\}\s*)?(if|else|for|foreach|while)\b.*(?<![{};])$/.test(previous);
  const isAlone = rest !== undefined && source.text.slice(start, span.start).trim() === "";
  return isAlone && !isGoverned ? { start, end: span.end + rest.length } : span;
}

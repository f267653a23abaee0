// One file's new text, from its matches and the mends that were decided for them.
import { without } from "../../core/counts.js";
import { invalid } from "../../core/errors.js";
import { contains, outerFirst, type Source, type Span } from "../source.js";
import type { Match } from "../types.js";
import type { Matched } from "./captures.js";
import { fill, joined, type Piece } from "./fill.js";
import { shownMatch } from "./find.js";
import { type Pattern, tokensOf, withoutHoles } from "./holes.js";
import { mended } from "./mends.js";
import type { Site } from "./slots.js";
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

/** `strings` are the file's string literals that span lines. Sites higher than `height` stay as they are for now. */
export function rewriteSites(
  source: Source,
  outermost: Site[],
  strings: Span[],
  pattern: Pattern,
  to: Rewriter,
  height: number,
): Rewritten {
  const { text } = source;
  const patternTokens = tokensOf(withoutHoles(pattern.text));
  const rewrites = new Map<Site, Rewrite>();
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

  function piecesOf(span: Span, inner: Site[]): Piece[] {
    const pieces: Piece[][] = [];
    let at = span.start;
    for (const site of inner.filter((each) => contains(span, each))) {
      const rewrite = rewrites.get(site) ?? rewriteOf(site);
      rewrites.set(site, rewrite);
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

  function newPieces(site: Site): Piece[] | undefined {
    const within = (span: Span): Piece[] => piecesOf(span, site.inner);
    if (typeof to !== "function")
      return fill(to, source, site, (capture, name, index) => mended(site.hole(index, name), within(capture), source));
    site.returned ??= { text: returnedText(to(shownMatch(source, site, pattern, (span) => joined(within(span))))) };
    if (site.returned.text === undefined) return undefined;
    return [...within(site).filter(({ origin }) => origin === "left"), { text: site.returned.text, origin: "new" }];
  }

  function rewriteOf(site: Site): Rewrite {
    const { start, end } = site;
    const leave = (reason?: string): Rewrite => ({
      start,
      end,
      pieces: [{ text: "", origin: "left", reason }, ...piecesOf(site, site.inner)],
    });
    if (site.reason || site.height > height) return leave(site.reason);
    const pieces = newPieces(site);
    if (!pieces) return leave();
    const supplied = tokensOf(joined(pieces.filter(({ origin }) => origin === "new")));
    const extras = extrasOf(site);
    if (without(extras, supplied).length > 0) {
      spared.push(spelledAsIn(source.slice(site), extras));
      return leave();
    }
    const fresh = joined(pieces);
    if (fresh === source.slice(site)) return { start, end, pieces };
    if (fresh.trim() === "" && isUsed(source, site)) return leave("the code around it uses what would be removed");
    occurrences++;
    const keepsSemicolon = text[end - 1] === ";" && !pattern.text.endsWith(";") && !/^$|;$/.test(fresh);
    return placed(source, site, keepsSemicolon ? end - 1 : end, pieces);
  }

  const pieces = piecesOf({ start: 0, end: text.length }, outermost);
  return { pieces, occurrences, spared };
}

/** Whether it is an operand, an argument or the like, or what an `export` exports. */
function isUsed({ text }: Source, { start, result }: Site): boolean {
  return result.role === "expression" || /\bexport (default )?$/.test(text.slice(Math.max(0, start - 20), start));
}

/** Mends a result, and widens its span by what must go with the match. `end` leaves out a semicolon that stays. */
function placed(source: Source, site: Site, end: number, pieces: Piece[]): Rewrite {
  const { start, result } = site;
  const hasSemicolon = source.text[end] === ";" && (result.role === "statement" || result.role === "body");
  const fresh = joined(pieces);
  const withMends = (all: Piece[]): Piece[] => mended(result, all, source);
  if (result.mends.has("block") && source.language === "python")
    return { start: source.text.slice(0, start).trimEnd().length, end, pieces: withMends(pieces) };
  // The statement's semicolon goes inside the braces, and is not doubled: a second one would part an `if` from its `else`.
  if (hasSemicolon && fresh.endsWith(";")) return { start, end: end + 1, pieces: withMends(pieces) };
  if (hasSemicolon && result.mends.has("block"))
    return { start, end: end + 1, pieces: withMends([...pieces, { text: ";", origin: "old" }]) };
  const leavesNothing = fresh === "" && result.mends.size === 0 && result.role !== "body";
  return { ...(leavesNothing ? withItsLines(source, site) : { start, end }), pieces: withMends(pieces) };
}

/** Widens a removed statement to its whole lines. */
function withItsLines(source: Source, { start, end }: Span): Span {
  const lineStart = source.lineStart(start);
  const rest = /^;?[ \t]*(\n|$)/.exec(source.text.slice(end, end + 200))?.[0];
  const isAlone = rest !== undefined && source.text.slice(lineStart, start).trim() === "";
  return isAlone ? { start: lineStart, end: end + rest.length } : { start, end };
}

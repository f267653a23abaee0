// Writes a slot's mends into the new text, and marks the slot so that it can be found there.
import { isScript, type Language } from "../languages.js";
import type { Source, Span } from "../source.js";
import { indentOf, joined, type Piece, reindented } from "./fill.js";
import type { Site, Slot } from "./slots.js";

/** In JavaScript, a line that starts so goes on with the line before it, unless that has a semicolon. */
export const continuesLine = (language: Language, text: string): boolean =>
  isScript(language) && /^(?:[([`*<]|\+(?!\+)|-(?!-)|\/(?![/*]))/.test(text);

const added = (text: string): Piece => ({ text, origin: "new" });

function inParentheses(pieces: Piece[]): Piece[] {
  const last = pieces.at(-1);
  if (!last?.text.endsWith(";")) return [added("("), ...pieces, added(")")];
  return [added("("), ...pieces.slice(0, -1), { ...last, text: last.text.slice(0, -1) }, added(");")];
}

function inBlock(pieces: Piece[], source: Source, site: Site): Piece[] {
  const text = joined(pieces);
  const margin = indentOf(source.lineText(site.start));
  const isPython = source.language === "python";
  if (text === "") return [added("{}")];
  if (!isPython && !/\n|\/\//.test(text)) return [added("{ "), ...pieces, added(" }")];
  const indent = margin + (/\n(\t| {2,8})\S/.exec(source.text)?.[1] ?? (isPython ? "    " : "  "));
  const lines = [added(`\n${indent}`), ...reindented(pieces, margin, indent)];
  return isPython ? lines : [added("{"), ...lines, added(`\n${margin}}`)];
}

/** The slot's pieces with its mends, between the two marks by which it is found in the new text. */
export function mended(slot: Slot, given: Piece[], source: Source): Piece[] {
  const { mends, site } = slot;
  let pieces = given;
  if (mends.has("parentheses")) pieces = inParentheses(pieces);
  if (mends.has("semicolon after")) pieces = [...pieces, added(";")];
  if (mends.has("pass")) pieces = [added(joined(pieces) === "" ? "pass" : "pass  "), ...pieces];
  if (mends.has("block")) pieces = inBlock(pieces, source, site);
  const before = mends.has("semicolon before") && continuesLine(source.language, joined(pieces)) ? ";" : "";
  return [added(before), { ...added(""), opens: slot }, ...pieces, { ...added(""), closes: slot }];
}

/** Where a slot lies in the new text. A slot in a hole that the template has twice is there twice. */
export interface Filled extends Span {
  slot: Slot;
  parent?: Filled;
}

/** Outer ones first. */
export function filledSlots(pieces: Piece[]): Filled[] {
  const all: Filled[] = [];
  let open: Filled | undefined;
  let at = 0;
  for (const { text, opens, closes } of pieces) {
    if (opens) {
      open = { slot: opens, start: at, end: at, parent: open };
      all.push(open);
    }
    if (closes && open) {
      open.end = at;
      open = open.parent;
    }
    at += text.length;
  }
  return all;
}

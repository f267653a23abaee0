// A template with its holes filled, laid out to suit the place where it goes.
import type { Source } from "../source.js";
import type { Capture, Matched } from "./captures.js";
import { oneToALine } from "./layout.js";
import type { Slot } from "./slots.js";
import type { Template } from "./template.js";

/** A stretch of the new text. */
export interface Piece {
  text: string;
  /**
   * "old" comes from the file, and "new" from the replacement. "string" is old text in a string literal, whose lines
   * must not be indented. "left" has no text, and marks a match that was left as it was.
   */
  origin: "old" | "string" | "new" | "left";
  /** Why the match was left, if its result would have changed the code's meaning. */
  reason?: string;
  /** A piece with one of these has no text, and marks an edge of that slot. */
  opens?: Slot;
  closes?: Slot;
}

export const joined = (pieces: Piece[]): string => pieces.map(({ text }) => text).join("");
export const indentOf = (line: string): string => /^[ \t]*/.exec(line)?.[0] ?? "";

/** Changes the indentation of every line but the first, except inside strings. */
export function reindented(pieces: Piece[], from: string, to: string): Piece[] {
  if (from === to) return pieces;
  const lineStart = new RegExp(`\n${from}(?!\n)`, "g");
  return pieces.map((piece) =>
    piece.origin === "string" ? piece : { ...piece, text: piece.text.replace(lineStart, `\n${to}`) },
  );
}

/** Removes the holes of empty lists from the template, each with one of the commas beside it. */
function withoutEmptyLists(template: Template, { captures }: Matched): Template {
  const kept = [template[0] as string];
  for (let index = 1; index < template.length; index += 2) {
    const [name, after] = template.slice(index, index + 2) as [string, string];
    if (captures.has(name)) {
      kept.push(name, after);
      continue;
    }
    const before = kept.pop() as string;
    const hasCommaAfter = /^\s*,/.test(after);
    if (hasCommaAfter) kept.push(before + after.replace(/^\s*,\s*/, ""));
    else kept.push(before.replace(/,\s*$|\n[ \t]*$/, "") + after);
  }
  return kept;
}

/** Gives what a hole holds, with the matches in it rewritten. `index` tells two uses of one hole apart. */
type HoleFiller = (capture: Capture, name: string, index: number) => Piece[];

export function fill(template: Template, source: Source, matched: Matched, piecesOf: HoleFiller): Piece[] {
  const margin = indentOf(source.lineText(matched.start));
  const used = withoutEmptyLists(template, matched);
  const laidOut = oneToALine(used, source, matched);
  const parts = laidOut ?? used.map((part) => part.replace(/\n(?!\n)/g, `\n${margin}`));
  const pieces: Piece[] = [];
  let before = parts[0] as string;
  let indent = margin;
  for (let index = 1; index < parts.length; index += 2) {
    const name = parts[index] as string;
    const capture = matched.captures.get(name) as Capture;
    let after = parts[index + 1] as string;
    if (before.includes("\n")) indent = indentOf(before.slice(before.lastIndexOf("\n") + 1));
    const oldIndent = indentOf(source.lineText(capture.start));
    let newIndent = indent;
    // A body or a list that started on a line of its own still does. In Python it must.
    const hadOwnLine =
      capture.start > matched.start && source.lineStart(capture.start) + oldIndent.length === capture.start;
    const opener = source.language === "python" ? /[([{:] *$/ : /[([{] *$/;
    // The first of several arguments would be the only one on a line of its own.
    const isShortArgument = /^ *,/.test(after) && index + 2 < parts.length && !source.slice(capture).includes("\n");
    if (hadOwnLine && !laidOut && opener.test(before) && !isShortArgument) {
      newIndent = indent + oldIndent.slice(margin.length);
      before = `${before.trimEnd()}\n${newIndent}`;
      after = after.replace(/^([^\n([{]*?) *(?=[)\]}])/, `$1\n${indent}`);
    }
    if (capture.endsInComment && /^ *\S/.test(after)) after = `\n${indent}${after.trimStart()}`;
    pieces.push({ text: before, origin: "new" }, ...reindented(piecesOf(capture, name, index), oldIndent, newIndent));
    before = after;
  }
  return [...pieces, { text: before, origin: "new" }];
}

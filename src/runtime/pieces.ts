// What a script prints, in runs of whole lines that are each cut on their own when a result does not fit.
import * as z from "zod/mini";
import { flag, natural, positive, text } from "../core/validate.js";

const readingSchema = z.object({
  /** Where its first line is. `isToEnd` says that its last is the file's. `options` is the source of `read`'s other options. */
  file: z.optional(z.object({ path: text, line: positive, isToEnd: flag, options: text })),
  /** The same with less and less detail. */
  briefs: z.optional(z.array(text).check(z.maxLength(4))),
  advice: z.optional(text),
});

/** A piece travels as this, beside the text that all the pieces make together. */
export const pieceHeadSchema = z.object({
  length: natural,
  /** How many of its first lines name it. */
  labels: z.optional(natural),
  /** It has a share of the room to itself. */
  isApart: z.optional(flag),
  /** The script asked to read it. */
  reading: z.optional(readingSchema),
  /** What a model reads in its place. A program still gets the text. */
  shownAs: z.optional(text),
});

export type Reading = z.infer<typeof readingSchema>;
export type PieceHead = z.infer<typeof pieceHeadSchema>;
export type Piece = Omit<PieceHead, "length"> & { text: string };

/** In one message, and of one run's logs. What is printed past these counts as plain text. */
export const maxPieces = 1_000;
export const maxHeadBytes = 4 * 1024 * 1024;

export const isPlain = (piece: Piece): boolean => !piece.isApart && !piece.reading;
export const textOf = (pieces: Piece[]): string => pieces.map(({ text }) => text).join("\n");

/** Puts a label such as "[Return Value]" above the pieces, or before them if they are one line. */
export function labelled(label: string, pieces: Piece[]): Piece[] {
  const [first = { text: "" }, ...rest] = pieces;
  const isBlock = rest.length > 0 || /[\r\n]/.test(first.shownAs ?? first.text);
  const start = label + (isBlock ? "\n" : " ");
  const labels = (first.labels ?? 0) + Number(isBlock);
  return [{ ...first, labels, text: start + first.text, shownAs: first.shownAs && start + first.shownAs }, ...rest];
}

export function headsOf(pieces: Piece[]): PieceHead[] | undefined {
  if (pieces.length > maxPieces || pieces.every(isPlain)) return undefined;
  const heads = pieces.map(({ text, ...head }) => ({ ...head, length: text.length }));
  return Buffer.byteLength(JSON.stringify(heads)) < maxHeadBytes ? heads : undefined;
}

/** The pieces as a model reads them. A limit may have taken the end of `whole`. */
export function piecesFrom(whole: string, heads: PieceHead[] = []): Piece[] {
  const pieces: Piece[] = [];
  let start = 0;
  for (const { length, shownAs, ...head } of heads) {
    if (start > whole.length) break;
    pieces.push({ ...head, text: shownAs ?? whole.slice(start, start + length) });
    start += length + 1;
  }
  if (start <= whole.length) pieces.push({ text: whole.slice(start) });
  return pieces;
}

/** Makes one piece of each run of those that `belongs` picks. */
export function merged(pieces: Piece[], belongs: (piece: Piece) => boolean): Piece[] {
  const all: Piece[] = [];
  for (const piece of pieces) {
    const last = all.at(-1);
    if (last && belongs(last) && belongs(piece)) last.text += `\n${piece.text}`;
    else all.push({ ...piece });
  }
  return all;
}

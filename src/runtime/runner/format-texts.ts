// Finds what a script has read in a string that it prints: all of a text, a slice of one, or several among its own words.
import { cellsOf, isNotebookPath } from "../../core/notebook.js";
import { count } from "../../core/text.js";
import { type ReadText, ReadTexts } from "../../sdk/read-texts.js";
import type { Piece, Reading } from "../pieces.js";
import { countLines } from "../report/truncate.js";

export const readTexts = new ReadTexts();

/** A shorter text costs little of any budget, and may well stand in a string by chance. */
const leastChars = 200;
/** Each search goes through all that was read, so a loop that prints gets only so many. */
let searchesLeft = 200;

export const isWorthReading = (text: string): boolean => text.length >= leastChars || /[\r\n]./.test(text);

/** What stands for a file whose text says nothing to a reader, or hides it among plots. */
function standIn({ text, name: known }: ReadText): string | undefined {
  const name = known ?? "This";
  if (text.startsWith("%PDF-"))
    return `${name} is a PDF, which read() cannot give as text. A command such as pdftotext can.`;
  const cells = (known ? isNotebookPath(known) : text.includes('"nbformat"')) ? cellsOf(text) : undefined;
  if (!cells) return undefined;
  const heading = `${name} is a notebook of ${count(cells.length, "cell")}, shown without outputs. The script has its JSON.`;
  return [heading, ...cells.map(({ kind, source }, index) => `[cell ${index}: ${kind}]\n${source.trimEnd()}`)].join(
    "\n",
  );
}

/** For the part of a text that is between two offsets. */
function placeOf({ text, call }: ReadText, start: number, end: number): Reading["file"] {
  if (!call) return undefined;
  const { startLine = 1, endLine, maxBytes, lineNumbers, encoding } = call.options ?? {};
  if (maxBytes !== undefined) return undefined;
  return {
    path: call.path,
    line: startLine + countLines(`${text.slice(0, start)}.`) - 1,
    isToEnd: end === text.length && (endLine ?? Infinity) === Infinity,
    options: (lineNumbers ? ", lineNumbers: true" : "") + (encoding ? `, encoding: ${JSON.stringify(encoding)}` : ""),
  };
}

/** `before` and `after` are the script's own words on its first and last line. */
export function pieceOf(read: ReadText, before = "", after = ""): Piece {
  const text = before + read.text + after;
  const shown = standIn(read);
  if (shown) return { text, reading: {}, shownAs: before + shown + after };
  return { text, reading: { file: placeOf(read, 0, read.text.length) } };
}

/** Splits the string at the lines that hold each of the texts. */
function around(whole: string, reads: ReadText[]): Piece[] {
  const found = reads
    .map((read) => ({ read, at: whole.indexOf(read.text) }))
    .filter(({ at }) => at >= 0)
    .sort((a, b) => a.at - b.at || b.read.text.length - a.read.text.length);
  const pieces: Piece[] = [];
  let done = 0;
  for (const { read, at } of found) {
    if (at < done) continue;
    const start = at === 0 ? 0 : whole.lastIndexOf("\n", at - 1) + 1;
    // The text's last line break is the one that ends the piece.
    const text = read.text.replace(/\n$/, "");
    const lineEnd = whole.indexOf("\n", at + text.length);
    const end = lineEnd < 0 ? whole.length : lineEnd;
    if (start > done) pieces.push({ text: whole.slice(done, start - 1) });
    pieces.push(pieceOf({ ...read, text }, whole.slice(start, at), whole.slice(at + text.length, end)));
    done = end + 1;
  }
  if (done <= whole.length) pieces.push({ text: whole.slice(done) });
  return pieces;
}

export function textPieces(text: string): Piece[] {
  if (!isWorthReading(text)) return [{ text }];
  const same = readTexts.find(text);
  if (same) return [pieceOf(same)];
  if (text.length < leastChars || searchesLeft-- <= 0) return [{ text }];
  const reads = readTexts.all.filter((read) => read.text.length >= leastChars);
  for (const read of reads.toReversed()) {
    const start = read.text.indexOf(text);
    if (start >= 0) return [{ text, reading: { file: placeOf(read, start, start + text.length) } }];
  }
  return around(text, reads);
}

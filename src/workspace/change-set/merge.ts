// The three-way merge of a file, by lines. A fork's apply brings a change in with it, and undo and rollback take one out.

import { diffArrays } from "diff";
import { digest, type Editable, editable } from "../../core/encoding.js";
import { attempt } from "../../core/trace.js";
import type { FileEntry, Version } from "./entry.js";

/** The change from `base` to `wanted` is to be made in `present`. */
type Sides<T> = [present: T, base: T, wanted: T];

/** The base's lines from `start` up to `end` give way to `lines`. */
interface Hunk {
  start: number;
  end: number;
  lines: string[];
}

/** The cost of a diff grows with the square of this. Only lines that both texts have count towards it. */
const maxEditLength = 2_000;

const mapSides = <T, U>(sides: Sides<T>, each: (side: T) => U): Sides<U> => sides.map(each) as Sides<U>;

/** The one change that the two sides made, if they made no more than one. */
function settled<T>([present, base, wanted]: Sides<T>, isSame: (a: T, b: T) => boolean = Object.is): T | undefined {
  if (isSame(present, base) || isSame(present, wanted)) return wanted;
  return isSame(wanted, base) ? present : undefined;
}

/** The positions of the lines that the other text has too. No other line can be among those that stayed. */
function sharedPositions(lines: string[], other: string[]): number[] {
  const known = new Set(other);
  return [...lines.keys()].filter((at) => known.has(lines[at] as string));
}

/** Undefined if the texts differ too much to tell. */
function hunksBetween(base: string[], side: string[]): Hunk[] | undefined {
  const inBase = sharedPositions(base, side);
  const inSide = sharedPositions(side, base);
  const parts = diffArrays(
    inBase.map((at) => base[at]),
    inSide.map((at) => side[at]),
    { maxEditLength },
  );
  if (!parts) return undefined;

  const hunks: Hunk[] = [];
  let start = 0;
  let sideStart = 0;
  const addUpTo = (end: number, sideEnd: number): void => {
    if (end > start || sideEnd > sideStart) hunks.push({ start, end, lines: side.slice(sideStart, sideEnd) });
    start = end + 1;
    sideStart = sideEnd + 1;
  };
  let baseAt = 0;
  let sideAt = 0;
  for (const { added, removed, count } of parts) {
    const stayed = added || removed ? 0 : count;
    for (let n = 0; n < stayed; n++) addUpTo(inBase[baseAt + n] as number, inSide[sideAt + n] as number);
    if (!added) baseAt += count;
    if (!removed) sideAt += count;
  }
  addUpTo(base.length, side.length);
  return hunks;
}

const isInsertion = ({ start, end }: Hunk): boolean => start === end;

const isSameHunk = (a: Hunk, b: Hunk): boolean =>
  a.start === b.start &&
  a.end === b.end &&
  a.lines.length === b.lines.length &&
  a.lines.every((line, at) => line === b.lines[at]);

/** Whether `other` may have the lines that `hunk` inserts beside it already, so that they would come twice. */
function mayRepeat(hunk: Hunk, other: Hunk): boolean {
  if (!isInsertion(hunk)) return false;
  const known = new Set(other.lines);
  return hunk.lines.every((line) => known.has(line));
}

/** Changes to adjacent lines do not collide. Two insertions in one place do, since nothing tells their order. */
function collide(first: Hunk, second: Hunk): boolean {
  if (first.end !== second.start) return first.end > second.start;
  return (isInsertion(first) && isInsertion(second)) || mayRepeat(first, second) || mayRepeat(second, first);
}

function mergeLines([present, base, wanted]: Sides<string[]>): string[] | undefined {
  const theirs = hunksBetween(base, present);
  const ours = theirs && hunksBetween(base, wanted);
  if (!ours) return undefined;
  const pieces: string[][] = [];
  let last: Hunk | undefined;
  for (const hunk of [...theirs, ...ours].sort((a, b) => a.start - b.start || a.end - b.end)) {
    if (last && isSameHunk(last, hunk)) continue;
    if (last && collide(last, hunk)) return undefined;
    pieces.push(base.slice(last?.end ?? 0, hunk.start), hunk.lines);
    last = hunk;
  }
  pieces.push(base.slice(last?.end ?? 0));
  return pieces.flat();
}

/** Undefined for a text that has no line break. */
function lineBreakOf(text: string): "\n" | "\r\n" | "mixed" | undefined {
  const hasBare = /(?<!\r)\n/.test(text);
  if (text.includes("\r\n")) return hasBare ? "mixed" : "\r\n";
  return hasBare ? "\n" : undefined;
}

/** The kind of line break and the last line's break are merged by themselves, so that neither changes a line. */
function mergeTexts(texts: Sides<string>): string | undefined {
  const found = mapSides(texts, lineBreakOf);
  // Where the kinds are mixed, a carriage return is a part of its line.
  const usual = found[1] ?? found[0] ?? found[2] ?? "\n";
  const lineBreaks = mapSides(found, (own) => (found.includes("mixed") ? "\n" : (own ?? usual)));
  const endsInBreak = (text: string): boolean => text === "" || text.endsWith("\n");
  const linesOf = (text: string, side: number): string[] => {
    const lines = text.split(lineBreaks[side] as string);
    return endsInBreak(text) ? lines.slice(0, -1) : lines;
  };
  const lines = mergeLines(texts.map(linesOf) as Sides<string[]>);
  if (!lines) return undefined;
  if (settled(mapSides(texts, endsInBreak))) lines.push("");
  return lines.join(settled(lineBreaks));
}

/** Undefined for a binary file. */
function asText(data: Buffer): Editable | undefined {
  const file = attempt("decoding a file for a merge", () => editable(data));
  return file?.text.includes("\0") ? undefined : file;
}

function mergeBytes(sides: Sides<Buffer>): Buffer | undefined {
  const files = sides.map(asText).filter((file) => file !== undefined) as Sides<Editable>;
  if (files.length < sides.length) return undefined;
  // An empty text is stored as just the mark of its encoding.
  const mark = settled(mapSides(files, (file) => file.toBytes("").toString("hex")));
  const text = mergeTexts(mapSides(files, (file) => file.text));
  if (text === undefined) return undefined;
  // Only a file that has bytes which are not UTF-8 can write such bytes back.
  const writers = files.some(({ hasStrays }) => hasStrays) ? files.filter(({ hasStrays }) => hasStrays) : files;
  return writers.find((file) => file.toBytes("").toString("hex") === mark)?.toBytes(text);
}

/** The present file with the change made in it. Undefined if the changes conflict, or one of the three is no file. */
export function mergeFile(sides: Sides<Version>): { entry: FileEntry; data: Buffer } | undefined {
  const files = sides.flatMap(({ entry, data }) => (entry.kind === "file" && data ? { entry, data } : []));
  const [present] = files;
  if (!present || files.length < sides.length) return undefined;
  const mode = settled(files.map(({ entry }) => entry.mode) as Sides<number>);
  if (mode === undefined) return undefined;
  const bytes = files.map(({ data }) => data) as Sides<Buffer>;
  const data = settled(bytes, (a, b) => a.equals(b)) ?? mergeBytes(bytes);
  if (!data) return undefined;
  return { entry: { ...present.entry, mode, size: data.length, hash: digest(data), stamp: undefined }, data };
}

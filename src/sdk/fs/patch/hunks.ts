// One file's hunks as a pure function of its text. Line numbers and anchors only choose among exact matches.
import { CodeModeError, concerning, errorAbout, invalid } from "../../../core/errors.js";
import type { Lines, Splice } from "../../../core/lines.js";
import { joinLines, splitLines } from "../../../core/lines.js";
import { some } from "../../../core/text.js";
import { noMatch } from "../mismatch.js";
import type { FilePatch, Hunk, HunkLine } from "./parse.js";

interface Placing {
  hunk: Hunk;
  label: string;
  length: number;
  /** The indexes of the lines where it could start. */
  starts: number[];
}

const oldSide = ({ lines }: Hunk): HunkLine[] => lines.filter(({ sign }) => sign !== "+");
const newSide = ({ lines }: Hunk): HunkLine[] => lines.filter(({ sign }) => sign !== "-");
const textOf = (lines: HunkLine[]): string => lines.map(({ text }) => text).join("\n");
const contextHint = "Add unchanged lines around it, each after a space.";
const anchorHint = "Correct the text after @@, or leave it out.";

function indexesOf(lines: string[], test: (line: string, index: number) => boolean): number[] {
  const found: number[] = [];
  for (const [index, line] of lines.entries()) if (test(line, index)) found.push(index);
  return found;
}

/** The lines that the innermost anchor may mean. None if the file lacks it. */
function anchorLines(lines: string[], anchors: string[]): number[] {
  let found: number[] = [];
  for (const anchor of anchors) {
    const whole = indexesOf(lines, (line) => line.trim() === anchor);
    const all = whole.length > 0 ? whole : indexesOf(lines, (line) => line.includes(anchor));
    found = found.length === 0 ? all : [...new Set(found.flatMap((outer) => all.find((index) => index > outer) ?? []))];
  }
  return found;
}

/** In the "*** Begin Patch" form the text after @@ is the hunk's address. Beside line numbers it is git's, and may be stale. */
function refuseLostAnchors(lines: string[], { anchors, line }: Hunk): void {
  if (line !== undefined) return;
  const lost = anchors.findIndex((_, index) => anchorLines(lines, anchors.slice(0, index + 1)).length === 0);
  if (lost < 0) return;
  const where = lost === 0 ? "" : ` after "${anchors[lost - 1]}"`;
  throw new CodeModeError("NO_MATCH", `no line${where} has "${anchors[lost]}", the text after @@.`, anchorHint);
}

/** Where lines go that come with no context. */
function insertionStarts(lines: string[], hunk: Hunk, appends: boolean, drift: number): number[] {
  if (lines.length === 0 || hunk.isAtEnd) return [lines.length];
  if (hunk.line !== undefined && hunk.line + drift >= 0 && hunk.line + drift <= lines.length)
    return [hunk.line + drift];
  const anchored = anchorLines(lines, hunk.anchors).map((index) => index + 1);
  if (anchored.length > 0) return anchored;
  if (appends && hunk.anchors.length === 0) return [lines.length];
  throw new CodeModeError("NO_MATCH", "nothing in it tells where its lines go.", contextHint);
}

function matchingStarts(lines: string[], hunk: Hunk, drift: number): number[] {
  const old = oldSide(hunk);
  const starts = indexesOf(lines, (_, start) => old.every(({ text }, index) => lines[start + index] === text));
  if (starts.length === 0) throw misfit(lines, hunk);
  const last = lines.length - old.length;
  if ((hunk.isAtEnd || hunk.lines.some(({ lacksBreak }) => lacksBreak)) && starts.includes(last)) return [last];
  if (hunk.line !== undefined && starts.includes(hunk.line - 1 + drift)) return [hunk.line - 1 + drift];
  const anchors = anchorLines(lines, hunk.anchors);
  if (anchors.length === 0) return starts;
  const follows = (anchor: number) => (start: number) => start + old.length > anchor;
  if (hunk.line !== undefined) {
    // Beside line numbers an anchor is git's guess at the function, and does not mean the first match in it.
    const later = starts.filter(follows(anchors[0] as number));
    return later.length > 0 ? later : starts;
  }
  // A hunk starts after its anchor. Only if it fits nowhere there is the anchor taken to be one of its own lines.
  const after = anchors.flatMap((anchor) => starts.find((start) => start > anchor) ?? []);
  const anchored = after.length > 0 ? after : anchors.flatMap((anchor) => starts.find(follows(anchor)) ?? []);
  if (anchored.length > 0) return [...new Set(anchored)];
  const message = `its text is on line ${(starts[0] as number) + 1}, but not after "${hunk.anchors.at(-1)}".`;
  throw new CodeModeError("NO_MATCH", message, anchorHint);
}

function misfit(lines: string[], hunk: Hunk): CodeModeError {
  const text = lines.map((line) => `${line}\n`).join("");
  const old = textOf(oldSide(hunk));
  const error = noMatch(text, old, textOf(newSide(hunk)));
  return text.includes(old)
    ? new CodeModeError("NO_MATCH", error.message, "A hunk needs whole lines: copy them exactly.")
    : error;
}

/** Hunks come in the file's order, which often leaves one place for a hunk whose text has several. */
function narrowByOrder(placings: Placing[]): void {
  const narrowed = placings.map(({ starts }) => starts);
  let earliest = 0;
  for (const [index, { starts, length }] of placings.entries()) {
    const later = starts.filter((start) => start >= earliest);
    if (later[0] === undefined) return;
    narrowed[index] = later;
    earliest = later[0] + length;
  }
  let latest = Infinity;
  for (const [index, placing] of [...placings.entries()].reverse()) {
    placing.starts = (narrowed[index] as number[]).filter((start) => start + placing.length <= latest);
    latest = placing.starts.at(-1) as number;
  }
}

function place(lines: string[], { hunks, appends = false }: FilePatch): Placing[] {
  // How far the last hunk was from where its header said.
  let drift = 0;
  const placings = hunks.map((hunk, index) => {
    const label = `hunk ${index + 1} of ${hunks.length}`;
    const { length } = oldSide(hunk);
    if (appends) concerning(label, () => refuseLostAnchors(lines, hunk));
    const starts = concerning(label, () =>
      length === 0 ? insertionStarts(lines, hunk, appends, drift) : matchingStarts(lines, hunk, drift),
    );
    if (length > 0 && hunk.line !== undefined && starts.length === 1) drift = (starts[0] as number) + 1 - hunk.line;
    return { hunk, label, length, starts };
  });
  narrowByOrder(placings);
  const unsure = placings.find(({ starts }) => starts.length > 1);
  if (!unsure) return placings;
  const message = `it fits ${unsure.starts.length} places, on lines ${some(
    unsure.starts.map((start) => start + 1),
    12,
  )}.`;
  throw errorAbout(unsure.label, new CodeModeError("AMBIGUOUS_MATCH", message, contextHint));
}

/** Only the lines that change, so that neighbouring hunks may share context. */
function splicesOf({ endings }: Lines, { hunk, starts, label }: Placing): (Splice & { label: string })[] {
  let at = starts[0] as number;
  // A hunk that has the file's own carriage returns, as git's do, also means those of its new lines.
  const statesEndings =
    hunk.lines.some(({ hasCr }) => hasCr) &&
    oldSide(hunk).every(({ hasCr }, index) => hasCr === (endings[at + index] === "\r\n"));
  const splices: (Splice & { label: string })[] = [];
  for (const { sign, text, hasCr } of hunk.lines) {
    if (sign !== " " && splices.at(-1)?.end !== at)
      splices.push({ start: at, end: at, lines: [], endings: statesEndings ? [] : undefined, label });
    const splice = splices.at(-1);
    if (sign !== "+") at++;
    if (sign === " " || !splice) continue;
    splice.end = at;
    if (sign === "-") continue;
    splice.lines.push(text);
    splice.endings?.push(hasCr ? "\r\n" : "\n");
  }
  return splices;
}

function endsInBreak({ lines, endings }: Lines, placings: Placing[]): boolean {
  const last = placings.findLast(({ starts, length }) => (starts[0] as number) + length === lines.length)?.hunk;
  if (last && newSide(last).at(-1)?.lacksBreak) return false;
  return (last && oldSide(last).at(-1)?.lacksBreak) || endings.length === lines.length;
}

export function applyHunks(text: string, patch: FilePatch): string {
  const file = splitLines(text);
  const placings = place(file.lines, patch);
  const splices = placings
    .flatMap((placing) => splicesOf(file, placing))
    .sort((a, b) => a.start - b.start || a.end - b.end);
  for (const [index, { start, label }] of splices.entries()) {
    const previous = splices[index - 1];
    if (previous && start < previous.end)
      throw invalid(`${label} changes line ${start + 1}, as ${previous.label} does.`, "Join the two hunks.");
  }
  return joinLines(file, splices, endsInBreak(file, placings));
}

// Cutting a command's output around its failures and its rare lines, wherever in it they are.
import { clip, oneLine } from "../../core/text.js";
import {
  bareLines,
  hasOwnPlace,
  hasPlace,
  isCount,
  kindOf,
  lineChars,
  marksFailure,
  showsValue,
  tally,
} from "./line-kinds.js";
import type { Budget } from "./truncate.js";

/** A line of the output, or a whole failure that is folded into one. */
interface Row {
  text: string;
  /** What the rules read of it. */
  bare: string;
  kind: string;
  isMark: boolean;
  /** How many lines of the output it stands for. */
  lines: number;
}

/** Indexes of rows. A failure has one mark or several in a row, such as a test's name and its error. */
interface Failure {
  first: number;
  last: number;
  place?: number;
}

/** How far a failure's own text may reach from the line that marks it. */
const reach = { before: 2, after: 30, title: 4, heading: 200 };
/** What says which command it was, and its summary. */
const ends = { head: 3, tail: 10 };
/** About how many lines a failure takes, in outline and in full. */
const failureLines = { outline: 8, full: 60 };
const mostOfRareKind = 2;
const gap = (lines: number): string => `... [${lines} omitted] ...`;
const range = (from: number, to: number): number[] =>
  Array.from({ length: Math.max(0, to - from) }, (_, n) => from + n);

export const hasFailureLines = (text: string): boolean => bareLines(text.split("\n")).some(marksFailure);

/** The lines that say why a command failed: those that say so, or that start with a place and are no warning. */
export function causesIn(lines: string[]): string[] {
  const bare = bareLines(lines);
  const isComplaint = (line: string): boolean => hasPlace(/\S+:(?= )/y.exec(line.trim())?.[0] ?? "");
  return lines.filter((_, at) => {
    const line = bare[at] ?? "";
    return marksFailure(line) || (isComplaint(line) && !/\b(warning|note)\b/i.test(line));
  });
}

function rowsOf(lines: string[]): Row[] {
  return bareLines(lines).map((bare, at) => {
    return { text: lines[at] ?? "", bare, kind: kindOf(bare), isMark: marksFailure(bare), lines: 1 };
  });
}

/** Whether a mark's message is on the next line. */
const leadsOn = (row: Row | undefined): boolean => /:\W{0,4}$/.test(row?.bare ?? "");

function failuresIn(rows: Row[]): Failure[] {
  const failures: Failure[] = [];
  for (const [at, { bare, kind, isMark }] of rows.entries()) {
    const open = failures.at(-1);
    const goesOn = open?.last === at - 1 && open.place === undefined && rows[open.last]?.kind !== kind;
    if (isMark && goesOn && at - open.first < reach.title) open.last = at;
    else if (isMark) failures.push({ first: at, last: at });
    const failure = failures.at(-1);
    if (failure && at - failure.last <= reach.after && hasOwnPlace(bare)) failure.place ??= at;
  }
  return failures;
}

/** The nearest words above that are indented less, such as the file over a linter's findings. */
function headingOf(rows: Row[], at: number, most: number): number | undefined {
  const indentOf = (index: number): number => rows[index]?.bare.search(/\S/) ?? -1;
  for (let above = at - 1; above >= Math.max(0, at - most); above--) {
    if (/\p{L}/u.test(rows[above]?.bare ?? "") && indentOf(above) < indentOf(at)) return above;
  }
  return undefined;
}

/** Where failures are too many to show, all but the first become one row each: name, message, values and place. */
function foldFailures(rows: Row[], most: number): Row[] {
  const failures = failuresIn(rows);
  const spread = failures.filter(({ last, place = last }) => place > last);
  if (spread.length * failureLines.outline <= most) return rows;
  const toFold = new Set(spread.slice(Math.ceil(most / failureLines.full)));
  const starts = failures.map(({ first }, index) => {
    const before = failures[index - 1];
    const title = headingOf(rows, first, reach.title) ?? first;
    return title > Math.max(before?.place ?? -1, before?.last ?? -1) ? title : first;
  });
  const folded: Row[] = [];
  let next = 0;
  for (const [index, failure] of failures.entries()) {
    if (!toFold.has(failure)) continue;
    const { first, last, place = last } = failure;
    const start = starts[index] ?? first;
    const following = starts[index + 1] ?? Infinity;
    const end = following - place <= reach.after ? following : place + 1;
    const body = rows.slice(last + 1, place).filter(({ bare }) => bare !== "");
    const lacksMessage = first === last || leadsOn(rows[last]);
    const said = body.filter(({ bare }, at) => showsValue(bare) || (at === 0 && lacksMessage)).slice(0, 5);
    const [title, ...rest] = [...rows.slice(start, last + 1), ...said, ...rows.slice(place, place + 1)];
    const parts = [title?.text ?? "", ...rest.map(({ bare }) => bare)].map((part) => oneLine(part, 200));
    const text = parts.filter(Boolean).join(" | ");
    folded.push(...rows.slice(next, start), { text, bare: text, kind: kindOf(text), isMark: true, lines: end - start });
    next = end;
  }
  return [...folded, ...rows.slice(next)];
}

/** A failure's marks, what it stands under, and its place. */
function outlineOf(rows: Row[], { first, last, place = last }: Failure): number[] {
  return [...range(first, last + 1), place, headingOf(rows, first, reach.heading) ?? first];
}

/** The lines right after a failure's marks, and the values that it compares. */
function* detailsOf(rows: Row[], { last }: Failure): Generator<number> {
  for (let at = last + 1; at <= last + reach.after; at++) {
    const row = rows[at];
    if (!row || row.isMark) return;
    if (at <= last + 2 || showsValue(row.bare)) yield at;
  }
}

/** Indexes of rows, the most wanted first. Some come twice, and some lie outside the text. */
function* byWorth(rows: Row[], failures: Failure[], rare: number[], most: number): Generator<number> {
  yield* range(0, ends.head);
  for (let n = 1; n <= Math.min(ends.tail, most / 3); n++) yield rows.length - n;
  yield* [...rows.keys()].filter((at) => isCount(rows[at]?.bare ?? "")).slice(-ends.tail);

  // One of each kind comes first, so that one odd error is not lost among a hundred that are alike.
  const placed = failures.filter(({ place }) => place !== undefined);
  const ofKind = new Map<string, Failure>();
  for (const failure of [...placed, ...failures]) {
    const mark = rows[failure.last];
    const kind = `${mark?.kind} ${leadsOn(mark) ? rows[failure.last + 1]?.kind : ""}`;
    if (!ofKind.has(kind)) ofKind.set(kind, failure);
  }
  // In a chain of causes, the last is the root.
  const leading = [...[...ofKind.values()].slice(0, most / 3), ...failures.slice(-1)];
  for (const failure of leading) yield* outlineOf(rows, failure);
  for (const failure of leading) yield* detailsOf(rows, failure);
  yield* rare.slice(-Math.ceil(most / 8));

  const others = [...new Set([...ofKind.values(), ...placed, ...failures])].slice(0, most);
  for (const failure of others) yield* outlineOf(rows, failure);
  for (const failure of others) yield* detailsOf(rows, failure);
  yield* rare.slice(0, most);
  for (let distance = 1; distance <= reach.after; distance++) {
    for (const { first, last } of others)
      yield* distance <= reach.before ? [last + distance, first - distance] : [last + distance];
  }
  for (let n = 0; n < most; n++) yield* [n, rows.length - 1 - n];
}

function rareRows(rows: Row[]): number[] {
  const counts = tally(rows.map(({ kind }) => kind));
  return [...rows.keys()].filter((at) => {
    const kind = rows[at]?.kind ?? "";
    const isOwnMarker = kind.startsWith("... ") && kind.endsWith("] ...");
    return !isOwnMarker && /[a-z]/i.test(kind) && (counts.get(kind) ?? 0) <= mostOfRareKind;
  });
}

/** Whether a few lines differ from all the rest, and a cut of the middle would take one of them. */
function hidesOddLine(rare: number[], length: number, most: number): boolean {
  return rare.length <= most / 8 && rare.some((at) => at >= most / 2 && at < length - most / 2);
}

/** The lines most worth reading that fit, and how many do not. Undefined if no line stands out. */
export function aroundFailures(text: string, room: Budget): { text: string; omitted: number } | undefined {
  const lines = text.split("\n");
  const rows = foldFailures(rowsOf(lines), room.lines);
  const failures = failuresIn(rows);
  const rare = rareRows(rows);
  if (failures.length === 0 && !hidesOddLine(rare, rows.length, room.lines)) return undefined;
  const gapChars = gap(lines.length).length + 1;
  const longest = Math.max(lineChars, Math.floor(room.chars / 8));
  const kept = new Map<number, string>();
  const isShown = (at: number): boolean => at < 0 || at >= rows.length || kept.has(at);
  // At first the whole text is one gap.
  let left: Budget = { lines: room.lines - 1, chars: room.chars - gapChars, bytes: room.bytes - gapChars };
  for (const at of byWorth(rows, failures, rare, room.lines)) {
    if (isShown(at)) continue;
    const line = clip(rows[at]?.text ?? "", longest);
    const newGaps = 1 - Number(isShown(at - 1)) - Number(isShown(at + 1));
    const after = {
      lines: left.lines - 1 - newGaps,
      chars: left.chars - line.length - 1 - newGaps * gapChars,
      bytes: left.bytes - Buffer.byteLength(line) - 1 - newGaps * gapChars,
    };
    if (after.lines < 0 || after.chars < 0 || after.bytes < 0) continue;
    left = after;
    kept.set(at, line);
  }
  // A few long lines are better served by their two ends.
  const standingOut = failures.length > 0 ? failures.map(({ first }) => first) : rare;
  if (kept.size === lines.length || !standingOut.some((at) => kept.has(at))) return undefined;

  const shown: string[] = [];
  let next = 0;
  for (const at of [...kept.keys(), rows.length].sort((a, b) => a - b)) {
    if (at > next) shown.push(gap(rows.slice(next, at).reduce((sum, row) => sum + row.lines, 0)));
    if (at < rows.length) shown.push(kept.get(at) ?? "");
    next = at + 1;
  }
  return { text: shown.join("\n"), omitted: lines.length - kept.size };
}

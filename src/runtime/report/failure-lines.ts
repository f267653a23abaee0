// Cutting a test's or a compiler's output around its failures, wherever in it they are.
import { clip } from "../../core/text.js";
import type { Budget } from "./truncate.js";

const failureLine = new RegExp(
  [
    /^\S+(:\d+(:\d+)?|\(\d+,\d+\))(:| -) (fatal )?error\b|^(fatal )?error(\[E\d+\]| TS\d+)?: /, // gcc, tsc, rustc
    /^\S+: undefined reference to |^\s*\S+\.go:\d+(:\d+)?: |^(--- )?FAIL\b|^panic: /, // ld, go
    /^\s*(FAIL |not ok \d|[✖✕×●] |--- FAIL: )/, // Vitest, Jest, node --test
    /^E {3}|^(FAILED|ERROR) \S+\.py|^_{3,} .* _{3,}\r?$/, // pytest
    /^thread '.*panicked at /, // cargo
    /^\s*(\w+\.)*\w*(Error|Exception)( \[\w+\])?: /,
  ]
    .map(({ source }) => source)
    .join("|"),
);
const valueLine = /^\s*([-+] |(Expected|Received|expected|actual|left|right|error)\b.*: )/;
const summaryLine =
  /^ *(Test Suites:|Tests:?|Test Files) +\d|^[ℹ#] (tests|pass|fail) \d|^test result: |^=+ \d+ \w+.* in [\d.]+s|^Found \d+ errors?/;
const lineChars = 1_000;
/** How far a failure's own text may reach from the line that marks it. */
const reach = { before: 2, after: 30 };
/** What says which command it was, and its summary. */
const ends = { head: 3, tail: 10 };
const gap = (lines: number): string => `... [${lines} omitted] ...`;

export const marksFailure = (line: string): boolean => failureLine.test(line.slice(0, lineChars));

export const hasFailureLines = (text: string): boolean => text.split("\n").some(marksFailure);

/** The first of each kind, and then the rest, so that one odd error is not lost among a hundred that are alike. */
function byKind(lines: string[], marks: number[]): [first: number[], alike: number[]] {
  const firsts = new Map<string, number>();
  for (const at of marks) {
    const kind = (lines[at] ?? "").slice(0, lineChars).replace(/^\S+[:(]\d+|\d+/g, "");
    if (!firsts.has(kind)) firsts.set(kind, at);
  }
  const isFirst = new Set(firsts.values());
  return [[...isFirst], marks.filter((at) => !isFirst.has(at))];
}

/** Indexes of lines, the most wanted first. Some come twice, and some lie outside the text. */
function* byWorth(lines: string[], marks: number[], most: number): Generator<number> {
  for (let n = 0; n < ends.head; n++) yield n;
  for (let n = 1; n <= Math.min(ends.tail, most / 3); n++) yield lines.length - n;
  const summaries = [...lines.keys()].filter((at) => summaryLine.test(lines[at]?.slice(0, lineChars) ?? ""));
  yield* summaries.slice(-ends.tail);
  for (const all of byKind(lines, marks)) {
    const group = all.slice(0, most);
    yield* group;
    for (const at of group) {
      for (let next = at + 1; next <= at + reach.after && !marksFailure(lines[next] ?? ""); next++)
        if (next <= at + 2 || valueLine.test(lines[next]?.slice(0, lineChars) ?? "")) yield next;
    }
  }
  for (let distance = 1; distance <= reach.after; distance++) {
    for (const at of marks.slice(0, most))
      yield* distance <= reach.before ? [at + distance, at - distance] : [at + distance];
  }
  for (let n = 0; n < most; n++) yield* [n, lines.length - 1 - n];
}

/** The lines most worth reading that fit, and how many do not. Undefined if the text shows no failure. */
export function aroundFailures(text: string, room: Budget): { text: string; omitted: number } | undefined {
  const lines = text.split("\n");
  const marks = [...lines.keys()].filter((at) => marksFailure(lines[at] ?? ""));
  if (marks.length === 0) return undefined;
  const gapChars = gap(lines.length).length + 1;
  const longest = Math.max(lineChars, Math.floor(room.chars / 8));
  const kept = new Map<number, string>();
  const isShown = (at: number): boolean => at < 0 || at >= lines.length || kept.has(at);
  // At first the whole text is one gap.
  let left: Budget = { lines: room.lines - 1, chars: room.chars - gapChars, bytes: room.bytes - gapChars };
  for (const at of byWorth(lines, marks, room.lines)) {
    if (isShown(at)) continue;
    const line = clip(lines[at] ?? "", longest);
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
  if (kept.size === lines.length || !marks.some((at) => kept.has(at))) return undefined;

  const shown: string[] = [];
  let next = 0;
  for (const at of [...kept.keys(), lines.length].sort((a, b) => a - b)) {
    if (at > next) shown.push(gap(at - next));
    if (at < lines.length) shown.push(kept.get(at) ?? "");
    next = at + 1;
  }
  return { text: shown.join("\n"), omitted: lines.length - kept.size };
}

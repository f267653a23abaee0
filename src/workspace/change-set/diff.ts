import { createTwoFilesPatch, diffArrays, FILE_HEADERS_ONLY } from "diff";
import { decode, encodingOf } from "../../core/encoding.js";
import type { Version } from "./entry.js";

const maxDiffBytes = 4 * 1024 * 1024;
/** The cost of a diff grows with the square of this. */
const maxEditLength = 200;

/** Undefined for a binary file, and for one whose bytes were not kept. `asBytes` spares decoding UTF-8. */
export function textOf({ entry, data }: Version, asBytes = false): string | undefined {
  if (entry.kind !== "file") return entry.kind === "link" ? `${entry.target}\n` : "";
  if (!data) return undefined;
  const encoding = encodingOf(data);
  const text = asBytes && encoding.name === "utf8" ? data.toString("latin1") : decode(data, encoding);
  return text.includes("\0") ? undefined : text;
}

const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

function lineCount(text: string): number {
  let breaks = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) breaks++;
  return text === "" || text.endsWith("\n") ? breaks : breaks + 1;
}

/** How many of `length` characters agree, found by halving, because comparing ranges is far faster than a loop. */
function agreeingLength(length: number, agrees: (from: number, to: number) => boolean): number {
  let low = 0;
  let high = length;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (agrees(low, middle)) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The lines of each text from the first that differs to the last. */
function differingLines(a: string, b: string): [string[], string[]] {
  const shorter = Math.min(a.length, b.length);
  const sameAtStart = agreeingLength(shorter, (from, to) => a.slice(from, to) === b.slice(from, to));
  const start = sameAtStart === 0 ? 0 : a.lastIndexOf("\n", sameAtStart - 1) + 1;
  const sameAtEnd = agreeingLength(
    shorter - start,
    (from, to) => a.slice(a.length - to, a.length - from) === b.slice(b.length - to, b.length - from),
  );
  const lineEnd = a.indexOf("\n", a.length - sameAtEnd);
  const dropped = lineEnd < 0 ? 0 : a.length - lineEnd - 1;
  return [linesOf(a.slice(start, a.length - dropped)), linesOf(b.slice(start, b.length - dropped))];
}

/** How many lines both lists have, in whatever order. */
function countCommonLines(old: string[], fresh: string[]): number {
  const unmatched = new Map<string, number>();
  for (const line of old) unmatched.set(line, (unmatched.get(line) ?? 0) + 1);
  let common = 0;
  for (const line of fresh) {
    const remaining = unmatched.get(line) ?? 0;
    if (remaining > 0) common++;
    unmatched.set(line, remaining - 1);
  }
  return common;
}

/** How many lines must have moved. It judges by those that both lists have equally often, and keeps their longest ordered run. */
function countMovedLines(old: string[], fresh: string[]): number {
  const places = new Map<string, number[]>();
  for (const line of old) places.set(line, []);
  for (let index = fresh.length - 1; index >= 0; index--) places.get(fresh[index] as string)?.push(index);
  const times = new Map<string, number>();
  for (const line of old) times.set(line, (times.get(line) ?? 0) + 1);
  const paired = old.filter((line) => places.get(line)?.length === times.get(line));
  // For each length, the lowest place at which an ordered run of that length ends.
  const ends: number[] = [];
  for (const line of paired) {
    const place = places.get(line)?.pop() as number;
    ends[agreeingLength(ends.length, (_, to) => (ends[to - 1] as number) < place)] = place;
  }
  return paired.length - ends.length;
}

/** How many lines a diff would leave alone. Where a true diff costs too much, it is an estimate. */
function countKeptLines(old: string[], fresh: string[]): number {
  const common = countCommonLines(old, fresh);
  const inPlace = old.filter((line, index) => line === fresh[index]).length;
  const mayHaveMoved = common > Math.max(1, inPlace);
  const isCheap = Math.max(old.length, fresh.length) - common < maxEditLength;
  const parts = mayHaveMoved && isCheap ? diffArrays(old, fresh, { maxEditLength }) : undefined;
  if (!parts) return mayHaveMoved ? Math.max(inPlace, common - countMovedLines(old, fresh)) : common;
  return parts.filter(({ added, removed }) => !added && !removed).reduce((sum, { count }) => sum + count, 0);
}

export interface LineCounts {
  added: number;
  removed: number;
}

export function countLines(before: Version, after: Version): LineCounts {
  const a = textOf(before, true);
  const b = textOf(after, true);
  if (a === undefined || b === undefined) return { added: 0, removed: 0 };
  if (a === "" || b === "") return { added: lineCount(b), removed: lineCount(a) };
  const [old, fresh] = differingLines(a, b);
  const kept = countKeptLines(old, fresh);
  return { added: fresh.length - kept, removed: old.length - kept };
}

export function unifiedDiff(name: string, before: Version, after: Version): string {
  const from = before.entry.kind === "absent" ? "/dev/null" : name;
  const to = after.entry.kind === "absent" ? "/dev/null" : name;
  const [oldMode, newMode] = [before, after].map(({ entry }) => ("mode" in entry ? entry.mode.toString(8) : ""));
  const mode = oldMode && newMode && oldMode !== newMode ? `old mode ${oldMode}\nnew mode ${newMode}\n` : "";
  const [a, b] = [textOf(before), textOf(after)];
  const patch =
    a !== undefined && b !== undefined && a.length + b.length <= maxDiffBytes
      ? createTwoFilesPatch(from, to, a, b, undefined, undefined, {
          context: 3,
          timeout: 500,
          headerOptions: FILE_HEADERS_ONLY,
        })
      : undefined;
  return mode + (patch ?? `--- ${from}\n+++ ${to}\n(binary, or too large to show)\n`);
}

export const withheldDiff = (name: string): string => `--- ${name}\n+++ ${name}\n(the read rules restrict this file)\n`;

import { createTwoFilesPatch, diffArrays, FILE_HEADERS_ONLY } from "diff";
import { decode, encodingOf } from "../../core/encoding.js";
import { agreeing, sharedEnds } from "../../core/shared-ends.js";
import type { Version } from "./entry.js";
import { hashOf } from "./entry.js";

const maxDiffBytes = 4 * 1024 * 1024;
/** The cost of a diff grows with the square of this. */
const maxEditLength = 200;
const lineFeed = 10;

/** Undefined for a binary file, and one whose bytes were not kept. */
function textOf({ entry, data }: Version, asBytes = false): string | undefined {
  if (entry.kind !== "file") return entry.kind === "link" ? `${entry.target}\n` : "";
  if (!data) return undefined;
  const encoding = encodingOf(data);
  const text = asBytes && encoding.name === "utf8" ? data.toString("latin1") : decode(data, encoding);
  return text.includes("\0") ? undefined : text;
}

const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

const isOneLine = (text: string): boolean => text.indexOf("\n") === text.length - 1;

function lineCount(text: string): number {
  let breaks = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) breaks++;
  return text === "" || text.endsWith("\n") ? breaks : breaks + 1;
}

/** The lines of each text from the first that differs to the last. */
function differing(a: string, b: string): [string[], string[]] {
  const shorter = Math.min(a.length, b.length);
  const head = agreeing(shorter, (from, to) => a.slice(from, to) === b.slice(from, to));
  const start = head === 0 ? 0 : a.lastIndexOf("\n", head - 1) + 1;
  const tail = agreeing(
    shorter - start,
    (from, to) => a.slice(a.length - to, a.length - from) === b.slice(b.length - to, b.length - from),
  );
  const end = a.indexOf("\n", a.length - tail);
  const same = end < 0 ? 0 : a.length - end - 1;
  return [linesOf(a.slice(start, a.length - same)), linesOf(b.slice(start, b.length - same))];
}

const isPlainText = (data: Buffer | undefined): data is Buffer =>
  data !== undefined && encodingOf(data).name === "utf8" && !data.includes(0);

/** Of two plain files, the lines that both begin and end with are not even decoded. */
function textsToCount(before: Version, after: Version): (string | undefined)[] {
  const [a, b] = [before.data, after.data];
  if (!isPlainText(a) || !isPlainText(b)) return [textOf(before, true), textOf(after, true)];
  const { shares } = after;
  const [head, tail] = shares && shares.hash === hashOf(before.entry) ? shares.ends : sharedEnds(a, b);
  const start = head === 0 ? 0 : a.lastIndexOf(lineFeed, head - 1) + 1;
  const end = a.indexOf(lineFeed, a.length - tail);
  const same = end < 0 ? 0 : a.length - end - 1;
  return [a.toString("latin1", start, a.length - same), b.toString("latin1", start, b.length - same)];
}

export interface LineCounts {
  added: number;
  removed: number;
}

export function countLines(before: Version, after: Version): LineCounts {
  const [a, b] = textsToCount(before, after);
  if (a === undefined || b === undefined) return { added: 0, removed: 0 };
  if (a === "" || b === "") return { added: lineCount(b), removed: lineCount(a) };
  if (isOneLine(a) && isOneLine(b) && a !== b) return { added: 1, removed: 1 };
  const [old, fresh] = differing(a, b);
  const unmatched = new Map<string, number>();
  for (const line of old) unmatched.set(line, (unmatched.get(line) ?? 0) + 1);
  let common = 0;
  for (const line of fresh) {
    const left = unmatched.get(line) ?? 0;
    if (left > 0) common++;
    unmatched.set(line, left - 1);
  }
  // That count ignores order, which matters only if lines have moved. It stands where a true diff costs too much.
  const inPlace = old.filter((line, index) => line === fresh[index]).length;
  const isWorthIt = common > Math.max(1, inPlace) && Math.max(old.length, fresh.length) - common < maxEditLength;
  const parts = isWorthIt ? diffArrays(old, fresh, { maxEditLength }) : undefined;
  if (parts) common = parts.reduce((sum, part) => sum + (part.added || part.removed ? 0 : part.count), 0);
  return { added: fresh.length - common, removed: old.length - common };
}

export function unifiedDiff(name: string, before: Version, after: Version): string {
  const [from, to] = [before, after].map(({ entry }) => (entry.kind === "absent" ? "/dev/null" : name)) as [
    string,
    string,
  ];
  const modes = [before, after].map(({ entry }) => ("mode" in entry ? entry.mode.toString(8) : ""));
  const mode = modes[0] && modes[1] && modes[0] !== modes[1] ? `old mode ${modes[0]}\nnew mode ${modes[1]}\n` : "";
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

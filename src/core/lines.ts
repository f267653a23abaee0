// A text as lines, and the way back that leaves each untouched line its own ending.
import { diffArrays } from "diff";

export interface Lines {
  lines: string[];
  /** One for each line, except a last one that has none. */
  endings: string[];
}

/** `lines` take the place of those from `start` up to `end`. */
export interface Splice {
  start: number;
  end: number;
  lines: string[];
  /** Default: those in use there. */
  endings?: string[];
}

/** Old lines from `start` up to `end` became the new ones from `newStart` up to `newEnd`. */
export interface Block {
  start: number;
  end: number;
  newStart: number;
  newEnd: number;
}

export function splitLines(text: string): Lines {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  return { lines, endings: text.match(/\r?\n/g) ?? [] };
}

/** `splices` are in order, and do not overlap. */
export function joinLines({ lines, endings }: Lines, splices: Splice[], endsInBreak: boolean): string {
  const endingAt = (index: number): string => endings[Math.min(index, endings.length - 1)] ?? "\n";
  const parts: string[] = [];
  let at = 0;
  const keepUntil = (end: number): void => {
    for (; at < end; at++) parts.push(lines[at] as string, endingAt(at));
  };
  for (const splice of splices) {
    keepUntil(splice.start);
    const last = Math.max(0, splice.end - 1);
    for (const [index, line] of splice.lines.entries())
      parts.push(line, splice.endings?.[index] ?? endingAt(Math.min(splice.start + index, last)));
    at = splice.end;
  }
  keepUntil(lines.length);
  if (!endsInBreak) parts.pop();
  return parts.join("");
}

/** The cost of a true diff grows with the square of this. */
const maxEditLength = 300;

/** One pass, for texts that differ in too many lines: a line that the other text lacks was added or removed. */
function roughBlocks(old: string[], fresh: string[]): Block[] {
  const inOld = new Set(old);
  const inFresh = new Set(fresh);
  const blocks: Block[] = [];
  for (let start = 0, newStart = 0; start < old.length || newStart < fresh.length; ) {
    const line = old[start];
    const newLine = fresh[newStart];
    const isGone = line !== undefined && !inFresh.has(line);
    const isNew = newLine !== undefined && !inOld.has(newLine);
    // Where that tells nothing, the side with more lines left gives one up.
    const surplus = line === newLine ? 0 : old.length - start - (fresh.length - newStart);
    const end = start + Number(isGone || (!isNew && surplus >= 0));
    const newEnd = newStart + Number(isNew || (!isGone && surplus <= 0));
    if (line !== newLine) blocks.push({ start, end, newStart, newEnd });
    start = end;
    newStart = newEnd;
  }
  return blocks;
}

export function blocksBetween(old: string[], fresh: string[]): Block[] {
  const parts = diffArrays(old, fresh, { maxEditLength });
  if (!parts) return roughBlocks(old, fresh);
  const blocks: Block[] = [];
  let end = 0;
  let newEnd = 0;
  let open: Block | undefined;
  for (const { added, removed, count } of parts) {
    const isChange = added || removed;
    if (isChange && !open) {
      open = { start: end, end, newStart: newEnd, newEnd };
      blocks.push(open);
    }
    if (!added) end += count;
    if (!removed) newEnd += count;
    if (isChange && open) Object.assign(open, { end, newEnd });
    else open = undefined;
  }
  return blocks;
}

/** `changed` was made from `text` with LF line ends. The lines that it left alone get their own endings back. */
export function withOldEndings(text: string, changed: string): string {
  if (!text.includes("\r\n")) return changed;
  const old = splitLines(text);
  const fresh = splitLines(changed).lines;
  const splices = blocksBetween(old.lines, fresh).map(({ start, end, newStart, newEnd }) => ({
    start,
    end,
    lines: fresh.slice(newStart, newEnd),
  }));
  return joinLines(old, splices, changed.endsWith("\n"));
}

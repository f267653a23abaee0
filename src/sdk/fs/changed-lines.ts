// The lines that a change touched, each with the traits by which a wrong match tends to differ from the rest.
import { extname } from "node:path";
import type { LineSample } from "../../core/line-sample.js";
import { rowChars, traitChars } from "../../core/line-sample.js";
import { blocksBetween, splitLines } from "../../core/lines.js";
import { clip, head, tail } from "../../core/text.js";

const wordCharacter = /[\p{L}\p{N}_$]/u;
const token = /[\p{L}\p{N}_$]+|\S/gu;
/** How much of a long line is looked at, on each side of where it changed. */
const nearChars = 400;

/** Where the first word that differs starts. */
function firstDifference(old: string, fresh: string): number {
  let at = 0;
  while (at < old.length && old[at] === fresh[at]) at++;
  const isInWord = wordCharacter.test((old[at] ?? "") + (fresh[at] ?? ""));
  while (isInWord && at > 0 && wordCharacter.test(old[at - 1] as string)) at--;
  return at;
}

/** How many characters, in whole words, both lines end with. */
function commonTail(old: string, fresh: string, start: number): number {
  const most = Math.min(old.length, fresh.length) - start;
  let length = 0;
  while (length < most && old.at(-1 - length) === fresh.at(-1 - length)) length++;
  while (length > 0 && wordCharacter.test(old.at(-length) as string)) length--;
  return length;
}

/** A guess that serves most languages. It only sorts lines. */
function surroundings(before: string): string {
  const unquoted = before.replace(/(["'`])(?:\\.|(?!\1)[^\\])*\1/g, "");
  if (/(^|\s)(\/\/|\/\*|#\s|--\s|<!--)|^\s*\*\s/.test(unquoted)) return "comment";
  return /["'`]/.test(unquoted) ? "string" : "code";
}

function lostTokens(old: string[], fresh: string[]): string[] {
  const left = new Map<string, number>();
  for (const each of fresh) left.set(each, (left.get(each) ?? 0) + 1);
  return old.filter((each) => {
    const count = left.get(each) ?? 0;
    left.set(each, count - 1);
    return count <= 0;
  });
}

function excerpt(line: string | undefined, at: number): string | undefined {
  if (line === undefined) return undefined;
  const isCut = line.trim().length > rowChars && at > rowChars / 2;
  const part = isCut ? `…${tail(line, line.length - at + rowChars / 4)}` : line;
  return clip(part.trim(), rowChars).toWellFormed();
}

function addLine(sample: LineSample, file: string, line: number, old?: string, fresh?: string): void {
  const isPair = old !== undefined && fresh !== undefined;
  const at = isPair ? firstDifference(old, fresh) : 0;
  const same = isPair ? commonTail(old, fresh, at) : 0;
  const tokensOf = (text = ""): string[] =>
    text.slice(at, Math.min(text.length - same, at + nearChars)).match(token) ?? [];
  const before = (old ?? "").slice(Math.max(0, at - nearChars), at);
  const next = (old ?? "").slice(at, at + nearChars).match(token)?.[1] ?? "";
  const lost = lostTokens(tokensOf(old), tokensOf(fresh));
  const lostWords = new Set(lost.filter((each) => wordCharacter.test(each)));
  const lostSigns = lost.filter((each) => !wordCharacter.test(each)).join("");
  const traits = [
    isPair ? "changed" : old === undefined ? "added" : "removed",
    extname(file),
    surroundings(isPair ? before : (old ?? fresh ?? "").slice(0, nearChars)),
    before.slice(-1).replace(wordCharacter, "a"),
    next.slice(0, 1).replace(wordCharacter, "a"),
    [...lostWords].join(" "),
    lostSigns,
  ];
  // Where one word gave way to another, the new line says it all.
  const hidesLoss = !isPair || lostWords.size > 1 || lostSigns !== "";
  sample.add(
    traits.map((trait) => head(trait, traitChars)),
    { file, line, removed: hidesLoss ? excerpt(old, at) : undefined, added: excerpt(fresh, at) },
  );
}

export function sampleChangedLines(sample: LineSample, file: string, before: string, after: string): void {
  const old = splitLines(before).lines;
  const fresh = splitLines(after).lines;
  for (const { start, end, newStart, newEnd } of blocksBetween(old, fresh)) {
    for (let index = 0; index < Math.max(end - start, newEnd - newStart); index++) {
      const oldLine = start + index < end ? old[start + index] : undefined;
      const newLine = newStart + index < newEnd ? fresh[newStart + index] : undefined;
      // A line that is gone has only the number that it had.
      addLine(sample, file, (newLine === undefined ? start : newStart) + index + 1, oldLine, newLine);
    }
  }
}

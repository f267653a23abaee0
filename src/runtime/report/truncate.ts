import { stripVTControlCharacters } from "node:util";
import { head, tail } from "../../core/text.js";

export interface Budget {
  lines: number;
  chars: number;
  bytes: number;
}

/** Well-formed text with no terminal escapes and no control characters but tabs and line breaks. */
export function plainText(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it removes
  const controls = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/g;
  return (controls.test(text) ? stripVTControlCharacters(text).replace(controls, "") : text).toWellFormed();
}

export function countLines(text: string): number {
  let lines = text ? 1 : 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}

export const fits = (text: string, { lines, chars, bytes }: Budget): boolean =>
  text.length <= chars && Buffer.byteLength(text) <= bytes && countLines(text) <= lines;

/** What is left of a budget after `text` and a line break. */
export function less(budget: Budget, text: string): Budget {
  if (!text) return budget;
  return {
    lines: budget.lines - countLines(text),
    chars: budget.chars - text.length - 1,
    bytes: budget.bytes - Buffer.byteLength(text) - 1,
  };
}

/** As much of one end of the text as fits, in whole lines unless that would waste much of the room. */
function end(text: string, budget: Budget, side: "head" | "tail"): string {
  if (budget.lines < 1 || budget.chars < 1 || budget.bytes < 1) return "";
  const take = side === "head" ? head : tail;
  let part = take(text, Math.min(budget.chars, budget.bytes));
  while (Buffer.byteLength(part) > budget.bytes)
    part = take(part, Math.floor((part.length * budget.bytes) / Buffer.byteLength(part)));
  const lines = side === "head" ? part.split("\n") : part.split("\n").reverse();
  const isLastShort = lines.length > 1 && (lines.at(-1)?.length ?? 0) < part.length / 4;
  const kept = lines.slice(0, Math.min(budget.lines, lines.length - (isLastShort ? 1 : 0)));
  return (side === "head" ? kept : kept.reverse()).join("\n");
}

/** The head and the tail of a text that does not fit, around a one-line marker. The marker is kept whatever the budget. */
export function smartTruncate(text: string, budget: Budget, marker: (omitted: string) => string): string {
  const room = less(budget, marker(`${text.length} characters`));
  const first = end(
    text,
    { lines: Math.ceil(room.lines / 2), chars: Math.floor(room.chars / 2) - 1, bytes: Math.floor(room.bytes / 2) - 1 },
    "head",
  );
  const last = end(text.slice(first.length + 1), less(room, first), "tail");
  const lines = countLines(text) - countLines(first) - countLines(last);
  const omitted = lines > 1 ? `${lines} lines` : `${text.length - first.length - last.length} characters`;
  return [first, marker(omitted), last].filter(Boolean).join("\n");
}

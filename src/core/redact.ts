// Finds secret values in a text, and puts something else in their place. The text may have been cut before it came
// here, by a process that must not know the values, so what is left of a value at a cut counts too.

import { distinctiveLength } from "./secrets.js";

export interface Occurrence {
  start: number;
  end: number;
  value: string;
}

/** At a cut, fewer characters than this tell nothing. */
const shortestPiece = 4;
/** How far the signs of a cut reach. */
const markChars = 8;
const wordCharacter = /\w/;

/** What stands after a piece whose end was cut off, and before one whose start was. */
const cutMarks = { after: /^(…|\r?\n\.\.\. \[)/, before: /(…|\] \.\.\.\n)$/ };
const excerptMarks = { after: /^(…|\r?\n|$)/, before: /(…|\n|: |^)$/ };

/** As it is, in a JSON string, with a file's CRLF, and in a URL. */
function spellingsOf(value: string): Set<string> {
  const inJson = JSON.stringify(value).slice(1, -1);
  return new Set([value, inJson, value.replace(/\r?\n/g, "\r\n"), encodeURIComponent(value.toWellFormed())]);
}

function* indexesOf(text: string, part: string, step: number): Generator<number> {
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + step)) yield at;
}

/** Where a piece may start or end. An end such as "xxxx" tells nothing, and would be found all along a ruled line. */
const anchorsOf = (text: string, end: string): Iterable<number> =>
  /^(.)\1*$/s.test(end) ? [] : indexesOf(text, end, 1);

function* spansOf(text: string, spelling: string, marks: typeof cutMarks): Generator<[start: number, end: number]> {
  for (const start of indexesOf(text, spelling, spelling.length)) yield [start, start + spelling.length];

  // A long piece counts at any word's edge, since a script or a command may have cut it with no mark.
  const isPiece = (length: number, beside: string | undefined, isMarked: boolean): boolean =>
    length < spelling.length && (isMarked || (length >= distinctiveLength && !wordCharacter.test(beside ?? "")));

  for (const start of anchorsOf(text, spelling.slice(0, shortestPiece))) {
    let length = shortestPiece;
    while (length < spelling.length && text[start + length] === spelling[length]) length++;
    const end = start + length;
    if (isPiece(length, text[end], marks.after.test(text.slice(end, end + markChars)))) yield [start, end];
  }

  for (const at of anchorsOf(text, spelling.slice(-shortestPiece))) {
    const end = at + shortestPiece;
    let length = shortestPiece;
    while (length < spelling.length && text[end - length - 1] === spelling.at(-length - 1)) length++;
    const start = end - length;
    const isMarked = marks.before.test(text.slice(Math.max(0, start - markChars), start));
    if (isPiece(length, text[start - 1], isMarked)) yield [start, end];
  }

  // A long value may have lost both of its ends.
  for (const { index, 1: piece = "" } of text.matchAll(/…([^…\n]{12,})(?=…)/g)) {
    if (spelling.includes(piece)) yield [index + 1, index + 1 + piece.length];
  }
}

/** `isExcerpt` says that the text's lines, or what follows a colon, may have been cut with no mark. */
export function occurrencesOf(value: string, text: string, isExcerpt = false): Occurrence[] {
  const marks = isExcerpt ? excerptMarks : cutMarks;
  return [...spellingsOf(value)].flatMap((spelling) =>
    Array.from(spansOf(text, spelling, marks), ([start, end]) => ({ start, end, value })),
  );
}

/** Occurrences that overlap become one mask, that of the first. */
export function replaceOccurrences(text: string, all: Occurrence[], maskOf: (value: string) => string): string {
  let replaced = "";
  let done = 0;
  for (const { start, end, value } of all.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    if (start >= done) replaced += text.slice(done, start) + maskOf(value);
    done = Math.max(done, end);
  }
  return replaced + text.slice(done);
}

/** For logins that not even a script may learn, where a program that was given them repeats one. */
export function hideLogins(text: string, logins: string[], shortest: number): string {
  const found = logins.filter(({ length }) => length >= shortest).flatMap((login) => occurrencesOf(login, text));
  return replaceOccurrences(text, found, () => "[hidden]");
}

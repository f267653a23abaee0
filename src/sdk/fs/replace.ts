// An edit as a pure function of the file's text.
import { invalid } from "../../core/errors.js";
import { withOldEndings } from "../../core/lines.js";
import type { Replacer } from "./contract.js";
import { ambiguous, noMatch } from "./mismatch.js";

export interface Edited {
  text: string;
  occurrences: number;
}

interface Match {
  start: number;
  end: number;
  replacement: string;
}

const toLf = (text: string): string => text.replaceAll("\r\n", "\n");

/** `$1` and its kin, as `String.replace` reads them. */
function expand(template: string, match: RegExpMatchArray): string {
  const { index = 0, input = "", groups } = match;
  return template.replace(
    /\$(?:([$&`'])|(\d\d?)|<([^>]*)>)/g,
    (whole, sign?: string, digits?: string, name?: string) => {
      if (name !== undefined) return groups ? (groups[name] ?? "") : whole;
      if (digits === undefined) {
        if (sign === "`") return input.slice(0, index);
        return sign === "'" ? input.slice(index + match[0].length) : sign === "&" ? match[0] : "$";
      }
      const used = Number(digits) < match.length ? digits : digits.slice(0, 1);
      const group = Number(used);
      return group > 0 && group < match.length ? (match[group] ?? "") + digits.slice(used.length) : whole;
    },
  );
}

/** What a script's function gave, which must not reach a file as "undefined" or "[object Promise]". */
function returnedText(value: unknown): string {
  if (typeof value === "string") return value;
  if (value instanceof Promise)
    throw invalid("the function returned a Promise.", "It cannot be async: await what it needs before the call.");
  const what = value === undefined || value === null ? value : `a value of type ${typeof value}`;
  throw invalid(
    `the function returned ${what}, not a string.`,
    "Return the new text, or its argument to keep the old.",
  );
}

function callReplacer(replacer: Replacer, match: string, ...rest: unknown[]): string {
  const value = replacer(match, ...rest);
  return typeof value === "number" && Number.isFinite(value) ? String(value) : returnedText(value);
}

function replacementFor(match: RegExpExecArray, newText: string | Replacer): string {
  if (typeof newText === "string") return expand(newText, match);
  const named = match.groups ? [match.groups] : [];
  return callReplacer(newText, match[0], ...match.slice(1), match.index, match.input, ...named);
}

function find(text: string, old: string | RegExp, newText: string | Replacer, all: boolean): Match[] {
  if (typeof old !== "string") {
    return Array.from(text.matchAll(new RegExp(old, old.global ? old.flags : `${old.flags}g`)), (match) => ({
      start: match.index,
      end: match.index + match[0].length,
      replacement: replacementFor(match, newText),
    }));
  }
  const matches: Match[] = [];
  // Matches that overlap are still two places that could have been meant.
  for (let start = text.indexOf(old); start >= 0; start = text.indexOf(old, start + (all ? old.length : 1))) {
    const replacement = typeof newText === "string" ? newText : callReplacer(newText, old, start, text);
    matches.push({ start, end: start + old.length, replacement });
  }
  return matches;
}

/** `replacement`, which has LF endings, with those of the lines that it replaces, or else the one in use there. */
function withEndings(replacement: string, replaced: string, usual: string): string {
  const oldLines = replaced.split(/\r?\n/);
  const endings = replaced.match(/\r?\n/g) ?? [];
  const lines = replacement.split("\n");
  const shift = oldLines.length - lines.length;
  let same = 0;
  while (same < lines.length && lines[same] === oldLines[same]) same++;
  let sameFrom = lines.length;
  while (sameFrom > same && lines[sameFrom - 1] === oldLines[sameFrom - 1 + shift]) sameFrom--;
  const endingOf = (index: number): string | undefined => {
    if (index === lines.length - 1) return "";
    if (index < same || shift === 0) return endings[index];
    return index >= sameFrom ? endings[index + shift] : endings[Math.min(same, endings.length - 1)];
  };
  return lines.map((line, index) => line + (endingOf(index) ?? usual)).join("");
}

/** Matches that were found in `toLf(text)`, as they lie in `text`. */
function inOriginal(text: string, matches: Match[]): Match[] {
  let removed = 0;
  let next = text.indexOf("\r\n");
  const place = (offset: number): number => {
    for (; next >= 0 && next - removed < offset; next = text.indexOf("\r\n", next + 2)) removed++;
    return offset + removed;
  };
  return matches.map((match) => {
    const start = place(match.start);
    const end = place(match.end);
    if (!match.replacement.includes("\n")) return { start, end, replacement: match.replacement };
    const after = text.indexOf("\n", end);
    const usual = text[(after < 0 ? text.lastIndexOf("\n") : after) - 1] === "\r" ? "\r\n" : "\n";
    return { start, end, replacement: withEndings(toLf(match.replacement), text.slice(start, end), usual) };
  });
}

/** Whether the edit is about carriage returns themselves, and so must see them. */
function isAboutEndings(old: string | RegExp, newText: string | Replacer): boolean {
  if (typeof old !== "string") return /\\r|\\x0d|\\u000d/i.test(old.source);
  return old.endsWith("\r") || (typeof newText === "string" && old !== newText && toLf(old) === toLf(newText));
}

/** With "any", every match is replaced, and there need be none. */
export function replaceIn(
  text: string,
  old: string | RegExp,
  newText: string | Replacer,
  allowMultiple: boolean | "any",
): Edited {
  const all = allowMultiple !== false || (typeof old !== "string" && old.global);
  const literal = isAboutEndings(old, newText);
  const seen = literal ? text : toLf(text);
  const wanted = literal || typeof old !== "string" ? old : toLf(old);
  const found = find(seen, wanted, wanted === old || typeof newText !== "string" ? newText : toLf(newText), all);
  if (found.length === 0 && allowMultiple !== "any")
    throw noMatch(seen, wanted, typeof newText === "string" ? newText : "");
  if (found.length > 1 && !all) throw ambiguous(seen, found, typeof old !== "string");
  const placed = seen.length === text.length ? found : inOriginal(text, found);
  let edited = "";
  let at = 0;
  for (const { start, end, replacement } of placed) {
    edited += text.slice(at, start) + replacement;
    at = end;
  }
  return { text: edited + text.slice(at), occurrences: found.length };
}

/** Two edits as one. `second` was made on the text of `first`. */
export function inSequence(first: Edited, second: Edited): Edited {
  return { text: second.text, occurrences: first.occurrences + second.occurrences };
}

/** The function sees LF line ends. The lines that it leaves alone keep their own. */
export function rewrite(text: string, change: (text: string) => unknown): Edited {
  const seen = toLf(text);
  const changed = returnedText(change(seen));
  if (changed === seen) return { text, occurrences: 0 };
  return { text: withOldEndings(text, changed), occurrences: 1 };
}

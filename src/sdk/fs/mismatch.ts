// The words for an edit that found no place, or several.
import { distance } from "fastest-levenshtein";
import { encodingHint } from "../../core/encoding.js";
import { CodeModeError } from "../../core/errors.js";
import { clip, some } from "../../core/text.js";

const shownLines = 8;
const comparedLines = 50_000;
const squeeze = (line: string): string => line.slice(0, 400).replace(/\s+/g, " ").trim();

function likeness(wanted: string, line: string): number {
  if (!wanted || !line) return 0;
  if (line.includes(wanted)) return 1;
  const surplus = Math.max(0, line.length - wanted.length);
  // The wanted text may be only part of a line, so the rest of the line counts for little.
  return 1 - (distance(wanted, line) - surplus * 0.9) / wanted.length;
}

/** The index of the line where the text most like `wanted` starts. */
function nearestStart(lines: string[], wanted: string[]): number | undefined {
  const probes = wanted.slice(0, 4).map(squeeze);
  const squeezed = lines.slice(0, comparedLines).map(squeeze);
  let best: number | undefined;
  let most = probes.filter(Boolean).length * 0.4;
  for (let start = 0; start < squeezed.length; start++) {
    const score = probes.reduce((sum, probe, index) => sum + likeness(probe, squeezed[start + index] ?? ""), 0);
    if (score > most) [best, most] = [start, score];
  }
  return best;
}

const oddCharacters: Record<string, string> = {
  "\u00a0": "a no-break space",
  "\u202f": "a narrow no-break space",
  "\u3000": "an ideographic space",
  "\u00ad": "a soft hyphen",
  "\u200b": "a zero-width space",
  "\ufeff": "a zero-width no-break space",
};
const oddSpace = /(?! )\p{Zs}/gu;
const unseen = /\p{Cf}/gu;
const plain = (text: string): string => text.replace(oddSpace, " ").replace(unseen, "");

/** Names the character, if the texts differ only by one that looks like a space or like nothing. */
function lookAlikeHint(text: string, old: string): string | undefined {
  const wanted = plain(old);
  const at = wanted ? plain(text).indexOf(wanted) : -1;
  if (at < 0) return undefined;
  const first = plain(text).slice(0, at).split("\n").length - 1;
  const there = text.split("\n").slice(first, first + old.split("\n").length);
  const oddIn = (value: string): string[] => [...(value.match(oddSpace) ?? []), ...(value.match(unseen) ?? [])];
  const inFile = oddIn(there.join("\n"));
  const inOld = oddIn(old);
  const ownOnly = inOld.find((character) => !inFile.includes(character));
  const odd = ownOnly ?? inFile.find((character) => !inOld.includes(character)) ?? inFile[0];
  if (odd === undefined) return undefined;
  const hex = (odd.codePointAt(0) as number).toString(16).toUpperCase().padStart(4, "0");
  const name = `${oddCharacters[odd] ?? (plain(odd) ? "a special space" : "an invisible character")} (U+${hex})`;
  if (ownOnly) return `The old text has ${name} that the file lacks.`;
  const line = first + there.findIndex((each) => each.includes(odd)) + 1;
  return `Line ${line} has ${name}: write it as \\u${hex.length > 4 ? `{${hex}}` : hex} in the old text.`;
}

function hintFor(text: string, old: string, newText: string): string {
  if (/[^\0-\x7f]/.test(old) && /\p{Surrogate}/u.test(text)) return `The file is not UTF-8. ${encodingHint}`;
  if (text.includes("\0")) return `The file has NUL bytes, so it is binary or UTF-16. ${encodingHint}`;
  if (text.includes("\r") && !text.includes("\n")) return "The file's lines end in a lone \\r: write that in the text.";
  if (text.normalize().includes(old.normalize()))
    return "The file composes its accents differently: copy the text from it.";
  const lookAlike = lookAlikeHint(text, old);
  if (lookAlike) return lookAlike;
  const bare = (value: string): string => value.replace(/\s+/g, "");
  if (bare(text).includes(bare(old))) return "Only whitespace differs. Copy the indentation exactly.";
  if (newText.length > 3 && text.includes(newText))
    return "The new text is already there: the edit may have been made.";
  return "Copy the old text exactly from the file.";
}

export function noMatch(text: string, old: string | RegExp, newText: string): CodeModeError {
  if (text === "") return new CodeModeError("NO_MATCH", "the file is empty.", "Use write().");
  if (typeof old !== "string") {
    const needsFlag = !old.multiline && new RegExp(old, `${old.flags}m`).test(text);
    const hint = needsFlag ? "Add the m flag, so that ^ and $ match at each line." : "Check the pattern with grep().";
    return new CodeModeError("NO_MATCH", `nothing matches ${clip(String(old), 200)}.`, hint);
  }
  const lines = text.split("\n");
  const wanted = old.replace(/^\n+|\n+$/g, "").split("\n");
  const start = nearestStart(lines, wanted);
  let message = "the text was not found.";
  if (start !== undefined) {
    // Of a long passage, the part to show is where it stops agreeing.
    const differs = wanted.findIndex((line, index) => !lines[start + index]?.endsWith(line));
    const from = start + (differs < shownLines ? 0 : differs - 2);
    const near = lines.slice(from, Math.min(from + shownLines, start + wanted.length));
    message += ` The nearest lines:\n${near.map((line, index) => `${from + index + 1}: ${clip(line, 200)}`).join("\n")}`;
  }
  return new CodeModeError("NO_MATCH", message.toWellFormed(), hintFor(text, old, newText));
}

export function ambiguous(text: string, matches: { start: number }[], isPattern: boolean): CodeModeError {
  const lines = new Set<number>();
  let line = 1;
  let next = text.indexOf("\n");
  for (const { start } of matches) {
    for (; next >= 0 && next < start; next = text.indexOf("\n", next + 1)) line++;
    lines.add(line);
  }
  const where = lines.size > 12 ? some([...lines], 12) : [...lines].join(", ").replace(/, (\d+)$/, " and $1");
  return new CodeModeError(
    "AMBIGUOUS_MATCH",
    `the text occurs ${matches.length} times, on line${lines.size > 1 ? "s" : ""} ${where}.`,
    `Include more of the surrounding text, or ${isPattern ? "add the g flag" : "pass { allowMultiple: true }"}.`,
  );
}

// The rows under `[Changes]`: a diff with no context, within a budget.
import { clip, count, some, tail } from "../../core/text.js";
import type { FinalChanges, Hunk } from "../../workspace/journal/final-changes.js";
import { findSubstitutions, oddPlaces, type Substitution } from "./substitutions.js";
import { type Budget, fits, less, plainText } from "./truncate.js";

const rowChars = 160;
const oddRows = 3;
/** How many lines of each side a hunk keeps, where the whole diff does not fit. */
const cutSideLines = 6;

type Show = (path: string) => string;

/** A long line is shown around `column`. */
function excerpt(line: string, column = 0): string {
  const isCut = line.length > rowChars && column > rowChars / 2;
  return clip(isCut ? `…${tail(line, line.length - column + rowChars / 4)}` : line, rowChars).replaceAll("\r", "\\r");
}

function firstDifference(line: string, other = ""): number {
  let at = 0;
  while (at < line.length && line[at] === other[at]) at++;
  return at;
}

function substitutionRows(substitution: Substitution, show: Show): string[] {
  const { from, to, places } = substitution;
  const isPlain = [from, to].every((text) => /^\S(.*\S)?$/.test(text));
  const swap = [from, to].map((text) => (isPlain ? text : JSON.stringify(text))).join(" → ");
  const odd = oddPlaces(substitution);
  const rows = odd
    .slice(0, oddRows)
    .map(({ path, line, text, column }) => `  ${show(path)}:${line}: ${excerpt(text, column).trim()}`);
  const among = odd.length > oddRows ? `; ${oddRows} of the ${odd.length} unusual ones:` : "; the unusual ones:";
  return [`${swap} in ${places.length} places${odd.length > 0 ? among : ""}`, ...new Set(rows)];
}

function hunkRows(
  { path, line, removed, added }: Hunk,
  previous: Hunk | undefined,
  show: Show,
  most: number,
): string[] {
  const side = (sign: string, lines: string[], others: string[]): string[] => {
    const rows = lines.slice(0, most).map((text, index) => sign + excerpt(text, firstDifference(text, others[index])));
    return lines.length > most ? [...rows, `… ${count(lines.length - most, "more line")}`] : rows;
  };
  const heading = previous?.path === path ? `@@ ${line}` : `@@ ${show(path)}:${line}`;
  return [heading, ...side("-", removed, added), ...side("+", added, removed)];
}

/** Leaves out the files whose changed lines all stand in `output` as a diff's. */
export function withoutPrinted(hunks: Hunk[], output: string): Hunk[] {
  const printed = new Set(output.split("\n").map((line) => line.trimEnd()));
  const unprinted = new Set<string>();
  for (const { path, removed, added } of hunks) {
    const rows = [...removed.map((line) => `-${line}`), ...added.map((line) => `+${line}`)];
    // Two diffs may differ in which blank line or bracket they take for the new one.
    const telling = rows.filter((row) => /[\p{L}\p{N}]/u.test(row));
    if (!(telling.length > 0 ? telling : rows).every((row) => printed.has(plainText(row).trimEnd())))
      unprinted.add(path);
  }
  return hunks.filter(({ path }) => unprinted.has(path));
}

export async function diffRows(changes: Omit<FinalChanges, "texts">, budget: Budget, show: Show): Promise<string[]> {
  const { substitutions, rest } = await findSubstitutions(changes.hunks);
  const rows: string[] = [];
  const cut = new Set<string>();
  let room = budget;
  function add(more: string[]): boolean {
    const text = more.join("\n");
    if (!fits(text, room)) return false;
    rows.push(...more);
    room = less(room, text);
    return true;
  }

  for (const substitution of substitutions) {
    if (add(substitutionRows(substitution, show))) continue;
    for (const { path } of substitution.places) cut.add(path);
  }
  // Each hunk takes two rows or more, so no more than these can be shown.
  const first = rest.slice(0, budget.lines);
  const whole = first.flatMap((hunk, index) => hunkRows(hunk, first[index - 1], show, budget.lines));
  if (first.length < rest.length || !add(whole)) {
    let previous: Hunk | undefined;
    for (const hunk of first) {
      const isShown = add(hunkRows(hunk, previous, show, cutSideLines));
      if (isShown) previous = hunk;
      if (!isShown || Math.max(hunk.added.length, hunk.removed.length) > cutSideLines) cut.add(hunk.path);
    }
    for (const { path } of rest.slice(first.length)) cut.add(path);
  }
  for (const path of changes.cut) cut.add(path);
  if (changes.endsOnly.length > 0) rows.push(`Only line ends changed in ${some(changes.endsOnly.map(show), 3)}.`);
  if (cut.size > 0) rows.push(`This diff is cut: more changed in ${some([...cut].map(show), 3)}.`);
  return rows;
}

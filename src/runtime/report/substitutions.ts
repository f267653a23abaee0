// Finds the substitutions that many changed lines share, so that each is told once, and the hunks that they leave.
import { blocksBetween } from "../../core/lines.js";
import { inSlices } from "../../core/queues.js";
import type { Hunk } from "../../workspace/journal/final-changes.js";

export interface Place {
  path: string;
  line: number;
  text: string;
  column: number;
}

export interface Substitution {
  from: string;
  to: string;
  places: Place[];
}

type Swap = Pick<Substitution, "from" | "to"> & { place: Place };

const token = /[\p{L}\p{N}_$]+|\s+|./gsu;
const leastPlaces = 3;
const mostSubstitutions = 6;
const most = { lineChars: 1_000, swapChars: 100 };

const keyOf = ({ from, to }: Swap): string => `${from}\n${to}`;

/** What was swapped in the hunk's line at `index`. Nothing, unless each old line has a new one. */
function swapsIn({ path, line, removed, added }: Hunk, index: number): Swap[] {
  const [oldText = "", text = ""] = [removed[index], added[index]];
  if (removed.length !== added.length || oldText.length + text.length > 2 * most.lineChars) return [];
  const old = oldText.match(token) ?? [];
  const fresh = text.match(token) ?? [];
  return blocksBetween(old, fresh).map(({ start, end, newStart, newEnd }) => {
    // A bare insertion or removal would not say where it is, so it takes in the token after it, or else the one before.
    const isBare = start === end || newStart === newEnd;
    const after = Number(isBare && end < old.length);
    const before = Number(isBare && !after && start > 0);
    return {
      from: old.slice(start - before, end + after).join(""),
      to: fresh.slice(newStart - before, newEnd + after).join(""),
      place: { path, line: line + index, text, column: fresh.slice(0, newStart).join("").length },
    };
  });
}

/** The most frequent first. */
function frequentAmong(lines: Swap[][]): Map<string, Substitution> {
  const all = new Map<string, Substitution>();
  for (const swap of lines.flat()) {
    const substitution = all.get(keyOf(swap)) ?? { from: swap.from, to: swap.to, places: [] };
    substitution.places.push(swap.place);
    all.set(keyOf(swap), substitution);
  }
  const frequent = [...all].filter(([key, { places }]) => places.length >= leastPlaces && key.length <= most.swapChars);
  return new Map(frequent.sort(([, a], [, b]) => b.places.length - a.places.length).slice(0, mostSubstitutions));
}

/** Each changed line is either counted by `substitutions`, which then tell all that changed in it, or is in `rest`. */
export async function findSubstitutions(hunks: Hunk[]): Promise<{ substitutions: Substitution[]; rest: Hunk[] }> {
  const swaps = new Map<Hunk, Swap[][]>(hunks.map((hunk) => [hunk, []]));
  for (const [hunk, lines] of swaps) await inSlices(hunk.added.keys(), (index) => lines.push(swapsIn(hunk, index)));

  // A line that drops out can make a substitution rare, and that can make more lines drop out.
  let told = [...swaps.values()].flat().filter((line) => line.length > 0);
  let frequent = frequentAmong(told);
  for (;;) {
    const covered = told.filter((line) => line.every((swap) => frequent.has(keyOf(swap))));
    if (covered.length === told.length) break;
    const candidates = frequent;
    told = covered;
    frequent = new Map([...frequentAmong(told)].filter(([key]) => candidates.has(key)));
  }

  const isTold = new Set(told);
  const rest: Hunk[] = [];
  for (const [hunk, lines] of swaps) {
    if (!lines.some((line) => isTold.has(line))) {
      rest.push(hunk);
      continue;
    }
    for (const [index, line] of lines.entries()) {
      if (isTold.has(line)) continue;
      const [removed, added] = [hunk.removed.slice(index, index + 1), hunk.added.slice(index, index + 1)];
      rest.push({ path: hunk.path, line: hunk.line + index, removed, added });
    }
  }
  return { substitutions: [...frequent.values()], rest };
}

/** A guess that serves most languages. It only sorts places. */
function surroundings({ text, column }: Place): string {
  const unquoted = text.slice(0, column).replace(/(["'`])(?:\\.|(?!\1)[^\\])*\1/g, "");
  if (/(^|\s)(\/\/|\/\*|#\s|--\s|<!--)|^\s*\*\s/.test(unquoted)) return "comment";
  if (/["'`]/.test(unquoted)) return "string";
  return unquoted.endsWith(".") ? "member" : "code";
}

/** The places that are unlike most, such as a comment among calls. That is how a wrong match tends to look. */
export function oddPlaces({ places }: Substitution): Place[] {
  const byKind = new Map<string, Place[]>();
  for (const place of places) {
    const kind = surroundings(place);
    const alike = byKind.get(kind) ?? [];
    alike.push(place);
    byKind.set(kind, alike);
  }
  const rare = [...byKind.values()].filter(({ length }) => length <= places.length / 5);
  return rare.sort((a, b) => a.length - b.length).flat();
}

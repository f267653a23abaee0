// Code that has all that a pattern spells out, and yet does not fit it.
import { count } from "../../core/text.js";
import { type Line, someLines } from "../remaining.js";
import type { Source, Span } from "../source.js";
import type { Matched } from "./captures.js";
import { eachToken, type Pattern, wholeWord } from "./holes.js";

export interface NearMiss extends Span {
  /** How many tokens it takes to reach all of the pattern's. Fewer means closer. */
  distance: number;
}

function distanceOf(text: string, { tokens }: Pattern): number | undefined {
  const wanted = [...tokens];
  let distance = 0;
  for (const [token] of text.matchAll(eachToken)) {
    distance++;
    if (wanted.includes(token)) wanted.splice(wanted.indexOf(token), 1);
    if (wanted.length === 0) return distance;
  }
  return undefined;
}

/** `others` are the nodes of the pattern's kind that did not fit. For a bare name, every other occurrence is a near miss. */
export function nearMissesIn(source: Source, others: Span[], matches: Matched[], pattern: Pattern): NearMiss[] {
  if (pattern.given === pattern.words[0]) {
    const matched = new Set(matches.map(({ start }) => start));
    const places = [...source.text.matchAll(wholeWord(pattern.given))].filter(({ index }) => !matched.has(index));
    return places.map(({ index }) => ({ start: index, end: index + pattern.given.length, distance: 1 }));
  }
  return others.flatMap(({ start, end }) => {
    const distance = distanceOf(source.text.slice(start, end), pattern);
    return distance === undefined ? [] : [{ start, end, distance }];
  });
}

export function nearMissNote(near: (Line & Pick<NearMiss, "distance">)[]): string {
  const closestFirst = someLines(near.toSorted((a, b) => a.distance - b.distance));
  return `code.find passed over ${count(near.length, "place")} with the pattern's words in another shape: ${closestFirst}`;
}

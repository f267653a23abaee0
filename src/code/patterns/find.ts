import type { Codebase } from "../codebase.js";
import type { Source, Span } from "../source.js";
import type { Match } from "../types.js";
import type { Matched } from "./captures.js";
import type { Pattern } from "./holes.js";
import { PatternSearch } from "./matches.js";
import { nearMissNote } from "./near-misses.js";

/** A match in the form that a script gets. */
export function shownMatch(
  source: Source,
  matched: Matched,
  { names }: Pattern,
  textOf: (span: Span) => string,
): Match {
  const vars: Match["vars"] = {};
  const lists: Match["lists"] = {};
  for (const [name, { isList }] of names) {
    const capture = matched.captures.get(name);
    vars[name] = capture ? textOf(capture) : "";
    if (isList) lists[name] = capture?.nodes.map(textOf) ?? [];
  }
  const [line, endLine] = [source.lineAt(matched.start), source.lineAt(matched.end)];
  return { file: source.file, line, endLine, text: textOf(matched), vars, lists };
}

/** The matches come in no order. */
export async function find(codebase: Codebase, pattern: Pattern): Promise<Match[]> {
  const search = new PatternSearch(codebase, pattern);
  const all: Match[] = [];
  const near: Parameters<typeof nearMissNote>[0] = [];
  await search.eachFile(({ source, matches, nearMisses }) => {
    for (const matched of matches)
      all.push(shownMatch(source, matched, pattern, (span) => source.slice(span).toWellFormed()));
    for (const { start, distance } of nearMisses) near.push({ ...source.lineOf(start), distance });
  });
  if (all.length === 0) codebase.note(await search.noMatchNote("code.find"));
  if (near.length > 0) codebase.note(nearMissNote(near));
  return all;
}

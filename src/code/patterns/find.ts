import { check, optionsOf, word } from "../../core/validate.js";
import type { CodeWhere, Match } from "../../sdk/code/contract.js";
import type { Context } from "../../sdk/context.js";
import { whereShape } from "../../sdk/search/contract.js";
import { byPlace } from "../../search/grep.js";
import type { Source, Span } from "../source.js";
import type { Matched } from "./captures.js";
import { type Pattern, patternOf } from "./holes.js";
import { PatternSearch } from "./matches.js";
import { nearMissNote } from "./near-misses.js";

export const codeWhere = optionsOf({ ...whereShape, lang: word });

/** As a script is given it. */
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

export async function find(context: Context, given: string, options?: CodeWhere): Promise<Match[]> {
  const pattern = patternOf(given);
  const search = new PatternSearch(context, pattern, check(codeWhere, options, "options") ?? {});
  const all: Match[] = [];
  const near: Parameters<typeof nearMissNote>[0] = [];
  await search.eachFile(({ source, matches, nearMisses }) => {
    for (const matched of matches)
      all.push(shownMatch(source, matched, pattern, (span) => source.slice(span).toWellFormed()));
    for (const { start, distance } of nearMisses) near.push({ ...source.lineOf(start), distance });
  });
  if (all.length === 0) context.host.note(await search.noMatchNote("code.find"));
  if (near.length > 0) context.host.note(nearMissNote(near));
  return all.sort(byPlace);
}

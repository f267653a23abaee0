import { count } from "../../../core/text.js";
import { check, optionsOf, word } from "../../../core/validate.js";
import type { Context } from "../../context.js";
import { whereShape } from "../../search/contract.js";
import type { CodeWhere, Match } from "../contract.js";
import { type Line, someLines } from "../remaining.js";
import type { Source, Span } from "../source.js";
import { type Pattern, patternOf } from "./holes.js";
import { type FileMatches, type Matched, PatternSearch } from "./matches.js";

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

export const wholeWord = (text: string): RegExp => new RegExp(`(?<![\\p{L}\\p{N}_])${text}(?![\\p{L}\\p{N}_])`, "gu");

/** Where the code comes close to the pattern. A bare name comes close wherever it stands in another role. */
export function nearStarts({ source, matches, nearMisses }: FileMatches, { given, words }: Pattern): number[] {
  if (given !== words[0]) return nearMisses.map(({ start }) => start);
  const matched = new Set(matches.map(({ start }) => start));
  return Array.from(source.text.matchAll(wholeWord(given)), ({ index }) => index).filter(
    (start) => !matched.has(start),
  );
}

export async function find(context: Context, given: string, options?: CodeWhere): Promise<Match[]> {
  const pattern = patternOf(given);
  const search = new PatternSearch(context, pattern, check(codeWhere, options, "options") ?? {});
  const all: Match[] = [];
  const near: Line[] = [];
  for await (const file of search.files()) {
    const { source } = file;
    for (const matched of file.matches)
      all.push(shownMatch(source, matched, pattern, (span) => source.slice(span).toWellFormed()));
    for (const start of nearStarts(file, pattern))
      near.push({ file: source.file, line: source.lineAt(start), content: source.lineText(start) });
  }
  if (all.length === 0) context.host.note(await search.noMatchNote("code.find"));
  if (near.length > 0)
    context.host.note(
      `code.find passed over ${count(near.length, "place")} with the pattern's words in another shape: ${someLines(near)}`,
    );
  return all;
}

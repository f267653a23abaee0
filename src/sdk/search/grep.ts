import * as z from "zod/mini";
import { defaults } from "../../core/limits.js";
import { clip } from "../../core/text.js";
import { cap, check, flag, natural, optionsOf, textOrRegExp } from "../../core/validate.js";
import type { Found } from "../../search/lines.js";
import type { Walk } from "../../search/pass.js";
import { crossesLines, lineQuery, namesLineBreak, spanQuery } from "../../search/query.js";
import { candidateFiles, search } from "../../search/walk.js";
import { type Capped, capped } from "../capped.js";
import type { Context } from "../context.js";
import { otherName } from "../other-name.js";
import { printedBy } from "../printers.js";
import { type GrepMatch, type GrepOptions, whereShape } from "./contract.js";
import { linesAround, withDefinitions } from "./definitions.js";
import { noteNotebooks } from "./notebooks.js";
import { matchPrinter } from "./printer.js";
import { searcherOf } from "./searcher.js";
import { globsOf, placesOf } from "./where.js";

const grepOptions = optionsOf({
  ...whereShape,
  maxResults: cap,
  caseInsensitive: flag,
  context: z.union([natural, z.literal("definition")], 'a number of lines or "definition"'),
  maxLineLength: cap,
  multiline: flag,
  filesOnly: flag,
});

export const otherNames = { ...otherName<Found>("path", "file"), ...otherName<Found>("text", "content") };

type Placed = Pick<Found, "file" | "line">;
export const byPlace = (a: Placed, b: Placed): number =>
  a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1;

/** Places that overlap give a match twice. */
function withoutRepeats(found: Found[]): Found[] {
  return [...new Map(found.map((match) => [`${match.line} ${match.endLine} ${match.file}`, match])).values()];
}

export function looksLikeRegExp(query: string | RegExp): query is string {
  return typeof query === "string" && /\w\|\w|\.[*+]|\\[bdsw.(]|^\^|\[.+\][*+]/.test(query);
}

export async function grep(
  context: Context,
  query: string | RegExp,
  settings?: GrepOptions,
  caller: "grep" | "replace" = "grep",
): Promise<Capped<GrepMatch> | Capped<string>> {
  check(textOrRegExp, query, "query");
  const options = check(grepOptions, settings, "options") ?? {};
  const { maxResults = Infinity, gitignore = true, maxLineLength = defaults.grepLineLength } = options;
  const { filesOnly = false, multiline = namesLineBreak(query) } = options;
  const { note } = context.host;
  const ignoreCase = options.caseInsensitive === true || (typeof query !== "string" && query.ignoreCase);
  const around = options.context === "definition" ? linesAround.other : (options.context ?? 0);
  const shape = { context: around, maxLineLength, filesOnly };
  const { lines, match } = (multiline ? spanQuery : lineQuery)(query, ignoreCase, shape);
  const walk: Walk<Found> = {
    subject: caller === "grep" ? undefined : caller,
    places: await placesOf(context, options),
    gitignore,
    request: { pattern: typeof query === "string" ? query : query.source, lines },
    collect: (file, all) => (printed) => {
      for (const found of match(file, printed)) all.push(found);
    },
    fileOf: ({ file }) => file,
  };
  const all = await search(searcherOf(context), walk);
  const found = (walk.places.length > 1 ? withoutRepeats(all) : all).sort(byPlace);

  const globs = globsOf(options);
  if (found.length === 0 && globs.length > 0 && (await candidateFiles(searcherOf(context), walk)).length === 0) {
    note(`${caller} searched nothing: no file fits the glob ${globs.join(" ")}.`);
  } else if (found.length === 0 && caller === "grep" && looksLikeRegExp(query)) {
    const literal = JSON.stringify(clip(query, 80));
    note(`grep found nothing for the literal string ${literal}. For a regular expression, pass a RegExp.`);
  }
  if (found.length === 0) await noteNotebooks(context, walk, query, ignoreCase);
  const crossing = multiline || options.multiline === false ? undefined : crossesLines(query);
  const mayMissSpans =
    crossing === "surely" ||
    (crossing === "perhaps" &&
      found.length === 0 &&
      (await candidateFiles(searcherOf(context), walk, { ...spanQuery(query, ignoreCase, shape).lines, context: 0 }))
        .length > 0);
  if (mayMissSpans) note("grep matched within single lines. For a match that spans lines, pass { multiline: true }.");
  const isCut = found.length > maxResults;
  if (isCut) {
    note(
      `grep found ${found.length} ${filesOnly ? "files" : "lines"} and returned the first ${maxResults}, as maxResults says.`,
    );
  }
  const kept = found.slice(0, maxResults);
  if (filesOnly)
    return capped(
      kept.map(({ file }) => file),
      isCut,
    );
  const matches = kept.map((one) => printedBy(matchPrinter, Object.defineProperties(one, otherNames) as GrepMatch));
  return capped(options.context === "definition" ? await withDefinitions(context, matches) : matches, isCut);
}

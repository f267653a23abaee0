// `code.replace`: every file's new text is made and parsed before any is written.
import * as z from "zod/mini";
import { digest } from "../../core/encoding.js";
import { concerning, invalid } from "../../core/errors.js";
import { LineSample } from "../../core/line-sample.js";
import { clip, count, oneLine, some } from "../../core/text.js";
import { callback, check, text } from "../../core/validate.js";
import type { CodeWhere, Refactored } from "../../sdk/code/contract.js";
import type { Context } from "../../sdk/context.js";
import type { BatchedFile } from "../../sdk/fs/batch.js";
import { sampleChangedLines } from "../../sdk/fs/changed-lines.js";
import { changeFiles, editedBytes, untilFresh } from "../../sdk/fs/editing.js";
import { rewrite } from "../../sdk/fs/replace.js";
import { batchesOf } from "../batches.js";
import { kinds } from "../declaration-rules.js";
import type { Language } from "../languages.js";
import { type Line, withRemaining } from "../remaining.js";
import { type Rules, scan } from "../scan.js";
import { Source } from "../source.js";
import { joined, type Piece } from "./fill.js";
import { codeWhere } from "./find.js";
import { type Pattern, patternOf, wholeWord } from "./holes.js";
import { type FileMatches, PatternSearch } from "./matches.js";
import { type Rewriter, rewriteMatches } from "./rewrite.js";
import { templateOf } from "./template.js";

const textOrFunction = z.union([text, callback], "a string or a function");

const longStrings: Record<Language, string> = {
  typescript: "template_string",
  tsx: "template_string",
  javascript: "template_string",
  python: "string",
  go: "raw_string_literal",
  rust: "string_literal raw_string_literal",
  java: "string_literal",
  c: "string_literal",
  cpp: "string_literal raw_string_literal",
  csharp: "verbatim_string_literal raw_string_literal interpolated_string_expression",
  ruby: "string heredoc_body",
  php: "string encapsed_string heredoc nowdoc",
};
const stringRules = (language: Language): Rules => [["string", { ...kinds(longStrings[language]), regex: "\\n" }]];

/** Lines of the new text: those of a match that was left or a near miss, and those with the pattern's words in old text. */
function linesLeft(fresh: Source, pieces: Piece[], { source, nearMisses }: FileMatches, { words }: Pattern): Line[] {
  const [main, ...others] = words.map(wholeWord);
  const nearLines = new Set(nearMisses.map(({ start }) => source.lineText(start)));
  const isTelling = (line: string): boolean => nearLines.has(line) || others.every((word) => line.search(word) >= 0);
  const starts: number[] = [];
  let at = 0;
  for (const piece of pieces) {
    if (piece.origin === "left") starts.push(at);
    for (const { index } of main && piece.origin !== "new" ? piece.text.matchAll(main) : [])
      if (isTelling(fresh.lineText(at + index))) starts.push(at + index);
    at += piece.text.length;
  }
  return starts.map((start) => fresh.lineOf(start));
}

/** `errorsBefore` has each new text, with the places that did not parse in the old one. */
async function refuseBroken(context: Context, errorsBefore: Map<Source, string[]>): Promise<void> {
  for await (const batch of scan(context, batchesOf(errorsBefore.keys()), () => []))
    for (const { source, errors } of batch) {
      const known = errorsBefore.get(source) as string[];
      const error = errors.find((each) => !known.includes(source.slice(each)));
      if (!error || errors.length <= known.length) continue;
      const place = `${source.file}:${source.lineAt(error.start)}`;
      throw invalid(
        `the result would not parse, so nothing was changed. ${place}: ${oneLine(source.lineText(error.start), 160)}`,
        "Mend the replacement, or pass a function that returns undefined for such a match.",
      );
    }
}

async function attempt(context: Context, pattern: Pattern, to: Rewriter, where: CodeWhere): Promise<Refactored> {
  const { note } = context.host;
  const search = new PatternSearch(context, pattern, where);
  const sample = new LineSample();
  const files: BatchedFile[] = [];
  const errorsBefore = new Map<Source, string[]>();
  const left: Line[][] = [];
  const spared: string[][] = [];
  let [matches, occurrences] = [0, 0];

  function rewriteFile(found: FileMatches): void {
    const { source } = found;
    const { file: path, stored } = source;
    const rewritten = rewriteMatches(source, found.matches, found.more, pattern, to);
    const edited = rewrite(stored.text, () => joined(rewritten.pieces)).text;
    const isChanged = edited !== stored.text;
    const fresh = isChanged ? new Source(path, source.language, editedBytes(stored, edited)) : source;
    matches += found.matches.length;
    occurrences += rewritten.occurrences;
    spared.push(rewritten.spared);
    left.push(linesLeft(fresh, rewritten.pieces, found, pattern));
    if (!isChanged) return;
    files.push({ path, expect: digest(source.bytes), data: fresh.bytes });
    errorsBefore.set(
      fresh,
      found.errors.map((error) => source.slice(error)),
    );
    sampleChangedLines(sample, path, stored.text, edited);
  }

  await search.eachFile((found) => concerning(found.source.file, () => rewriteFile(found)), stringRules);
  await refuseBroken(context, errorsBefore);
  await changeFiles(context, files, sample);

  if (matches === 0) note(await search.noMatchNote("code.replace"));
  if (matches > 0 && files.length === 0 && spared.flat().length === 0)
    note("code.replace changed nothing: the new text is the same as the old.");
  const losses = spared.flat().map((loss) => JSON.stringify(clip(loss, 30)));
  if (losses.length > 0) {
    const lost = some([...new Set(losses)]);
    note(
      `code.replace left ${count(losses.length, "match", "matches")} alone that would have lost ${lost}. Put that in a pattern of its own, or keep it with a function.`,
    );
  }
  const changed = { files: files.map(({ path }) => path).sort(), occurrences };
  return withRemaining(context, "code.replace", changed, "the pattern's words", left.flat());
}

export async function replaceCode(
  context: Context,
  given: string,
  to: unknown,
  options?: CodeWhere,
): Promise<Refactored> {
  const pattern = patternOf(given);
  const replacement = check(textOrFunction, to, "to");
  const where = check(codeWhere, options, "options") ?? {};
  const rewriter = typeof replacement === "string" ? templateOf(replacement, pattern) : (replacement as Rewriter);
  return untilFresh(() => attempt(context, pattern, rewriter, where));
}

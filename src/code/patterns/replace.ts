import { editedBytes } from "../../core/encoding.js";
import { concerning, invalid } from "../../core/errors.js";
import { withOldEndings } from "../../core/lines.js";
import { clip, count, oneLine, some } from "../../core/text.js";
import { batchesOf } from "../batches.js";
import type { Codebase, Parser } from "../codebase.js";
import { kinds } from "../declaration-rules.js";
import type { Language } from "../languages.js";
import type { Line } from "../remaining.js";
import { type Rules, scan } from "../scan.js";
import { Source } from "../source.js";
import { joined, type Piece } from "./fill.js";
import { type Pattern, wholeWord } from "./holes.js";
import { type FileMatches, PatternSearch } from "./matches.js";
import { type Rewriter, rewriteMatches } from "./rewrite.js";

/** The kinds of string literal that can span lines. */
export const longStrings: Record<Language, string> = {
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

/** Finds the new text's lines that have a match that was left, a near miss, or the pattern's words in unchanged text. */
function linesLeft(fresh: Source, pieces: Piece[], { source, nearMisses }: FileMatches, { words }: Pattern): Line[] {
  const [main, ...others] = words.map(wholeWord);
  const nearLines = new Set(nearMisses.map(({ start }) => source.lineText(start)));
  const isTelling = (line: string): boolean => nearLines.has(line) || others.every((word) => line.search(word) >= 0);
  const starts: number[] = [];
  let at = 0;
  for (const piece of pieces) {
    if (piece.origin === "left") starts.push(at);
    if (main && piece.origin !== "new") {
      for (const { index } of piece.text.matchAll(main))
        if (isTelling(fresh.lineText(at + index))) starts.push(at + index);
    }
    at += piece.text.length;
  }
  return starts.map((start) => fresh.lineOf(start));
}

/** Throws if a new text has more syntax errors than the old. `errorsBefore` maps each to the old one's unparsed parts. */
async function refuseBroken(parser: Parser, errorsBefore: Map<Source, string[]>): Promise<void> {
  for await (const batch of scan(parser, batchesOf(errorsBefore.keys()), () => []))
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

export interface Replacement {
  /** Each file that changes, as it was read and as it is to be. */
  edits: { before: Source; after: Source }[];
  occurrences: number;
  /** The lines that may have been meant too, numbered as in the new texts. */
  left: Line[];
  /** What to tell the script once the edits are made. */
  notes: string[];
}

function sparedNote(losses: string[]): string {
  const lost = some([...new Set(losses.map((loss) => JSON.stringify(clip(loss, 30))))]);
  return `code.replace left ${count(losses.length, "match", "matches")} alone that would have lost ${lost}. Put that in a pattern of its own, or keep it with a function.`;
}

export async function planReplacement(codebase: Codebase, pattern: Pattern, to: Rewriter): Promise<Replacement> {
  const search = new PatternSearch(codebase, pattern);
  const edits: Replacement["edits"] = [];
  const errorsBefore = new Map<Source, string[]>();
  const left: Line[][] = [];
  const spared: string[][] = [];
  let matches = 0;
  let occurrences = 0;

  function rewriteFile(found: FileMatches): void {
    const { source: before } = found;
    const { file, language, stored } = before;
    const rewritten = rewriteMatches(before, found.matches, found.more, pattern, to);
    const changed = joined(rewritten.pieces);
    const edited = changed === before.text ? stored.text : withOldEndings(stored.text, changed);
    const after = edited === stored.text ? before : new Source(file, language, editedBytes(stored, edited));
    matches += found.matches.length;
    occurrences += rewritten.occurrences;
    spared.push(rewritten.spared);
    left.push(linesLeft(after, rewritten.pieces, found, pattern));
    if (after === before) return;
    edits.push({ before, after });
    const oldErrors = found.errors.map((error) => before.slice(error));
    errorsBefore.set(after, oldErrors);
  }

  await search.eachFile((found) => concerning(found.source.file, () => rewriteFile(found)), stringRules);
  await refuseBroken(codebase, errorsBefore);

  const notes: string[] = [];
  const losses = spared.flat();
  if (matches === 0) notes.push(await search.noMatchNote("code.replace"));
  else if (losses.length > 0) notes.push(sparedNote(losses));
  else if (edits.length === 0) notes.push("code.replace changed nothing: the new text is the same as the old.");
  return { edits, occurrences, left: left.flat(), notes };
}

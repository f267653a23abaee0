import { editedBytes } from "../../core/encoding.js";
import { concerning } from "../../core/errors.js";
import { withOldEndings } from "../../core/lines.js";
import { clip, count, some } from "../../core/text.js";
import type { Codebase } from "../codebase.js";
import { kinds } from "../declaration-rules.js";
import type { Language } from "../languages.js";
import type { Line } from "../remaining.js";
import type { Rules } from "../scan.js";
import { Source } from "../source.js";
import { joined, type Piece } from "./fill.js";
import { type Pattern, wholeWord } from "./holes.js";
import { type FileMatches, PatternSearch } from "./matches.js";
import type { Rewriter } from "./rewrite.js";
import { FileRewrite, settle, wouldNotParse } from "./settle.js";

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

/** Each match that was left for a reason, as `file:line` in the new text. */
function* reasonsIn(fresh: Source, pieces: Piece[]): Generator<{ reason: string; place: string }> {
  let at = 0;
  for (const { text, reason } of pieces) {
    if (reason) yield { reason, place: `${fresh.file}:${fresh.lineAt(at)}` };
    at += text.length;
  }
}

/** Throws if the fault is the replacement's and not a place's: it parsed nowhere, or a function wrote it for that place. */
function refuseBroken(files: FileRewrite[], to: Rewriter): void {
  const broken = files.flatMap(({ sites }) => sites).find(({ reason, syntaxError }) => reason && syntaxError);
  if (!broken?.syntaxError) return;
  if (typeof to === "function" || files.every(({ rewritten }) => rewritten.occurrences === 0))
    throw wouldNotParse(broken.syntaxError);
}

export async function planReplacement(codebase: Codebase, pattern: Pattern, to: Rewriter): Promise<Replacement> {
  const search = new PatternSearch(codebase, pattern);
  const files: FileRewrite[] = [];
  const left: Line[][] = [];
  await search.eachFile((found) => {
    const { source, matches } = found;
    if (matches.length > 0) files.push(new FileRewrite(found, pattern, to));
    else left.push(linesLeft(source, [{ text: source.text, origin: "old" }], found, pattern));
  }, stringRules);
  await settle(codebase, files);
  refuseBroken(files, to);

  const edits: Replacement["edits"] = [];
  const placesByReason = new Map<string, Set<string>>();
  let occurrences = 0;
  for (const { found, rewritten } of files) {
    const before = found.source;
    const after = concerning(before.file, () => withText(before, joined(rewritten.pieces)));
    if (after !== before) edits.push({ before, after });
    occurrences += rewritten.occurrences;
    left.push(linesLeft(after, rewritten.pieces, found, pattern));
    for (const { reason, place } of reasonsIn(after, rewritten.pieces))
      placesByReason.set(reason, (placesByReason.get(reason) ?? new Set<string>()).add(place));
  }

  const notes = Array.from(placesByReason, ([reason, places]) => `code.replace left ${some([...places])}: ${reason}.`);
  const losses = files.flatMap(({ rewritten }) => rewritten.spared);
  if (losses.length > 0) notes.push(sparedNote(losses));
  if (files.length === 0) notes.push(await search.noMatchNote("code.replace"));
  else if (edits.length === 0 && notes.length === 0)
    notes.push("code.replace changed nothing: the new text is the same as the old.");
  return { edits, occurrences, left: left.flat(), notes };
}

/** The file with a new text, in its old encoding and with its old line ends. */
function withText(before: Source, text: string): Source {
  const { file, language, stored } = before;
  const edited = text === before.text ? stored.text : withOldEndings(stored.text, text);
  return edited === stored.text ? before : new Source(file, language, editedBytes(stored, edited));
}

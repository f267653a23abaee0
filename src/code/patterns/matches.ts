// A pattern's matches in the files that a search sees, and what came close.
import { invalid } from "../../core/errors.js";
import { clip, count, some } from "../../core/text.js";
import type { Codebase } from "../codebase.js";
import { type CodeFile, codeFiles, everyCodeFile, sourcesOf } from "../files.js";
import type { Language } from "../languages.js";
import { noteUnparsed, type Parsable, type Rules, scan } from "../scan.js";
import type { Found, Scanned } from "../scan-output.js";
import { contains, outerFirst, type Source, type Span } from "../source.js";
import { fits, type Matched, matchOf } from "./captures.js";
import { mayHoldComment, withoutComments } from "./comments.js";
import { adviceOn, type Pattern } from "./holes.js";
import { type NearMiss, nearMissesIn } from "./near-misses.js";
import { type Readings, readingsOf } from "./readings.js";
import { ruleOf } from "./rules.js";

export interface FileMatches {
  source: Source;
  /** Outer ones first. */
  matches: Matched[];
  nearMisses: NearMiss[];
  /** What `moreRules` found. */
  more: Found[];
  errors: Span[];
}

const matchRule = "match";

/** Divides what ast-grep found into matches, near misses and the other rules' finds. */
function classified({ source, found, errors }: Scanned<Source>, pattern: Pattern): FileMatches {
  const own = found.filter(({ rule }) => rule === matchRule);
  const fitting = new Set(own.filter((each) => fits(source, each, pattern)));
  const matches = Array.from(fitting, (each) => matchOf(source, each, pattern)).sort(outerFirst);
  const nearMisses = nearMissesIn(
    source,
    own.filter((each) => !fitting.has(each)),
    matches,
    pattern,
  );
  const marks = [...matches, ...nearMisses].sort(outerFirst);
  // A near miss that contains a match or another near miss has the words only through that, so it is dropped.
  const outer = new Set(marks.filter((each, index) => marks[index + 1] && contains(each, marks[index + 1] as Span)));
  const more = found.filter(({ rule }) => rule !== matchRule);
  return { source, matches, nearMisses: nearMisses.filter((each) => !outer.has(each)), more, errors };
}

/** Replaces each near miss with what the scan without comments found there. Matches stay, since they capture comments. */
function withSecondLook(first: Scanned<Source>, again: Found[], pattern: Pattern): Scanned<Source> {
  const { source } = first;
  const keyOf = ({ rule, start, end }: Found): string => `${rule} ${start} ${end}`;
  const byPlace = new Map(again.map((each) => [keyOf(each), each]));
  const found = first.found.map((each) => (fits(source, each, pattern) ? each : (byPlace.get(keyOf(each)) ?? each)));
  return { ...first, found };
}

function notCode(pattern: Pattern, readings: Map<Language, Readings>): Error {
  if ([...readings.values()].some(({ isSeveral }) => isSeveral) && !adviceOn(pattern))
    return invalid(
      "the pattern is several statements.",
      "Match one of them, or the block around them with $$$ for the rest.",
    );
  return invalid(
    `the pattern does not parse as ${[...readings.keys()].join(" or ")}.`,
    adviceOn(pattern) ??
      "Write one whole expression, statement or declaration, with $A for a node and $$$A for any number.",
  );
}

/** One search for a pattern. `eachFile()` makes its notes. */
export class PatternSearch {
  readonly #readings = new Map<Language, Readings>();
  #withWords = 0;

  constructor(
    private readonly codebase: Codebase,
    private readonly pattern: Pattern,
  ) {}

  async #read(files: CodeFile[]): Promise<void> {
    const unread = [...new Set(files.map(({ language }) => language))].filter((each) => !this.#readings.has(each));
    const all = await Promise.all(unread.map((language) => readingsOf(this.codebase, language, this.pattern.text)));
    for (const [index, language] of unread.entries()) this.#readings.set(language, all[index] as Readings);
  }

  #parses = ({ language }: Pick<CodeFile, "language">): boolean =>
    Boolean(this.#readings.get(language)?.readings.length);

  /** The files that may match. Throws if the pattern parses in none of the codebase's languages. */
  async #candidates(): Promise<CodeFile[]> {
    const { codebase, pattern } = this;
    const files = await codeFiles(codebase, pattern.words[0]);
    await this.#read(files);
    if (files.some(this.#parses)) return files;
    const all = await everyCodeFile(codebase);
    await this.#read(all);
    if (all.length > 0 && !all.some(this.#parses)) throw notCode(pattern, this.#readings);
    return files;
  }

  async *#sources(): AsyncGenerator<Source[]> {
    const foreign: string[] = [];
    yield* sourcesOf(this.codebase, await this.#candidates(), (source) => {
      if (!this.pattern.words.every((word) => source.text.includes(word))) return false;
      this.#withWords++;
      if (!this.#parses(source)) foreign.push(source.file);
      return this.#parses(source);
    });
    if (foreign.length > 0)
      this.codebase.note(
        `The pattern is not code in the language of ${some(foreign, 3)}. Pass lang or glob to choose.`,
      );
  }

  /** Visits each file that has all of the pattern's words, in no order. */
  async eachFile(visit: (file: FileMatches) => void, moreRules?: (language: Language) => Rules): Promise<void> {
    const { codebase, pattern } = this;
    const rulesFor = (language: Language): Rules => [
      [matchRule, ruleOf((this.#readings.get(language) as Readings).readings, pattern.words)],
      ...(moreRules?.(language) ?? []),
    ];
    const unparsed: string[] = [];
    const commented: (Parsable & { first: Scanned<Source> })[] = [];
    function firstLook(first: Scanned<Source>): void {
      const { source, errors } = first;
      const error = errors.find((each) => touchesWord(source, each, pattern.words[0] ?? ""));
      if (error) unparsed.push(`${source.file}:${source.lineAt(error.start)}`);
      const file = classified(first, pattern);
      if (!file.nearMisses.some((each) => mayHoldComment(source.slice(each)))) visit(file);
      else commented.push({ language: source.language, text: source.text, first });
    }
    for await (const batch of scan(codebase, this.#sources(), rulesFor)) batch.forEach(firstLook);
    for await (const batch of scan(codebase, withoutComments(codebase, commented), rulesFor))
      for (const { source, found } of batch) visit(classified(withSecondLook(source.first, found, pattern), pattern));
    noteUnparsed(codebase, unparsed);
  }

  /** Says why nothing matched. Call it after `eachFile()`. */
  async noMatchNote(call: string): Promise<string> {
    const { codebase, pattern } = this;
    const start = `${call} found no match for ${JSON.stringify(clip(pattern.given, 80))}`;
    const advice = adviceOn(pattern);
    if (this.#withWords > 0) {
      const kinds = [...this.#readings.values()].flatMap(({ readings }) => readings.map(({ root }) => root.kind));
      const read = [...new Set(kinds)].join(" or ").replaceAll("_", " ");
      return `${start}, read as ${read}, in ${count(this.#withWords, "file")} with its words. ${advice ?? "$A is exactly one node, and $$$A any number."}`;
    }
    const { length } = await everyCodeFile(codebase);
    if (length === 0) return `${start}: no file of code fits the path, glob and lang.`;
    return `${start}: none of ${count(length, "file")} has ${pattern.words.join(" and ")}. ${advice ?? ""}`.trimEnd();
  }
}

function touchesWord(source: Source, { start, end }: Span, word: string): boolean {
  return (source.text.slice(source.lineStart(start), end) + source.lineText(end)).includes(word);
}

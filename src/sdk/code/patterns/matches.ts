// A pattern's matches in the files that a search sees, and what came close.
import { invalid } from "../../../core/errors.js";
import { clip, count, some } from "../../../core/text.js";
import type { Context } from "../../context.js";
import type { CodeWhere } from "../contract.js";
import { type CodeFile, codeFiles, everyCodeFile, sourcesOf } from "../files.js";
import type { Language } from "../languages.js";
import { type Found, noteUnparsed, type Rules, scan } from "../scan.js";
import { holds, outerFirst, type Source, type Span } from "../source.js";
import { adviceOn, type Pattern } from "./holes.js";
import { afterHole, beforeHole, type Readings, readingsOf } from "./readings.js";
import { nearHole, ruleOf } from "./rules.js";

export interface Capture extends Span {
  /** Without the commas and comments between them. */
  nodes: Span[];
  /** What follows it must start on a new line. */
  endsInComment: boolean;
}

export interface Matched extends Span {
  /** An empty list has none. */
  captures: Map<string, Capture>;
}

export interface FileMatches {
  source: Source;
  /** Outer ones first. */
  matches: Matched[];
  nearMisses: Span[];
  /** What `moreRules` found. */
  more: Found[];
  errors: Span[];
}

const matchRule = "match";

function captureOf(source: Source, parts: Span[]): Capture | undefined {
  const lineComment = ["python", "ruby"].includes(source.language) ? /^#/ : /^\/\//;
  const isComment = (part: Span): boolean =>
    lineComment.test(source.slice(part)) || source.slice(part).startsWith("/*");
  const isComma = (part: Span): boolean => source.slice(part) === ",";
  const nodes = parts.filter((part) => source.slice(part).trim() !== "" && !isComma(part) && !isComment(part));
  // A list ends before its last comma, so that more can be added to it.
  const lastCode = parts.findLast((part) => !isComment(part));
  const [first, last] = [
    parts.find((part) => !isComma(part)),
    lastCode && isComma(lastCode) ? nodes.at(-1) : parts.at(-1),
  ];
  if (!first || !last) return undefined;
  const end = first.start + source.text.slice(first.start, last.end).trimEnd().length;
  return { start: first.start, end, nodes, endsInComment: lineComment.test(source.slice(last)) };
}

/** Where a match ends, if the pattern stopped short of the body that starts at `body`. */
function endOfHead({ text, language }: Source, found: Found, body = found.end, pattern: Pattern): number {
  const hasBraces = language !== "python" && language !== "ruby";
  const upToBody = text.slice(found.start, hasBraces ? text.lastIndexOf("{", body - 1) + 1 : body).trimEnd();
  const head = /[{:]$/.test(pattern.text) ? upToBody : upToBody.replace(/\s*([{:]|\bend)$/, "");
  return found.start + head.length;
}

function matchOf(source: Source, found: Found, pattern: Pattern): Matched {
  const singles = Object.entries(found.single).map(([name, node]) => [name, [node]] as const);
  const captures = new Map<string, Capture>();
  for (const [name, parts] of [...singles, ...Object.entries(found.multi)]) {
    const capture = captureOf(source, [...parts]);
    if (capture) captures.set(name, capture);
  }
  const [before, after] = [found.single[beforeHole], captures.get(afterHole)];
  const start = before ? before.end + source.text.slice(before.end, found.end).search(/\S/) : found.start;
  const isHead = after !== undefined || afterHole in found.multi;
  const end = isHead
    ? endOfHead(source, found, after?.start, pattern)
    : start + source.text.slice(start, found.end).trimEnd().length;
  captures.delete(beforeHole);
  captures.delete(afterHole);
  return { start, end, captures };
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

/** One search. Its notes are made as `files()` ends. */
export class PatternSearch {
  readonly #readings = new Map<Language, Readings>();
  #withWords = 0;

  constructor(
    private readonly context: Context,
    private readonly pattern: Pattern,
    private readonly where: CodeWhere,
  ) {}

  async #read(files: CodeFile[]): Promise<void> {
    const unread = [...new Set(files.map(({ language }) => language))].filter((each) => !this.#readings.has(each));
    const all = await Promise.all(unread.map((language) => readingsOf(this.context, language, this.pattern.text)));
    for (const [index, language] of unread.entries()) this.#readings.set(language, all[index] as Readings);
  }

  #parses = ({ language }: Pick<CodeFile, "language">): boolean =>
    Boolean(this.#readings.get(language)?.readings.length);

  /** Throws if the pattern is code in none of the languages there are. */
  async #candidates(): Promise<CodeFile[]> {
    const { context, pattern, where } = this;
    const files = await codeFiles(context, where, pattern.words[0]);
    await this.#read(files);
    if (files.some(this.#parses)) return files;
    const all = await everyCodeFile(context, where);
    await this.#read(all);
    if (all.length > 0 && !all.some(this.#parses)) throw notCode(pattern, this.#readings);
    return files;
  }

  async *#sources(): AsyncGenerator<Source> {
    const foreign: string[] = [];
    for await (const source of sourcesOf(this.context, await this.#candidates())) {
      if (!this.pattern.words.every((word) => source.text.includes(word))) continue;
      this.#withWords++;
      if (this.#parses(source)) yield source;
      else foreign.push(source.file);
    }
    if (foreign.length > 0)
      this.context.host.note(
        `The pattern is not code in the language of ${some(foreign, 3)}. Pass lang or glob to choose.`,
      );
  }

  /** Each file that has all of the pattern's words. */
  async *files(moreRules?: (language: Language) => Rules): AsyncGenerator<FileMatches> {
    const { context, pattern } = this;
    const rulesFor = (language: Language): Rules => [
      [matchRule, ruleOf((this.#readings.get(language) as Readings).readings)],
      ...(moreRules?.(language) ?? []),
    ];
    const unparsed: string[] = [];
    for await (const { source, found, errors } of scan(context, this.#sources(), rulesFor)) {
      const own = found.filter(({ rule }) => rule === matchRule);
      const isNear = ({ single }: Found): boolean => nearHole in single;
      const hasFixedText = ({ single }: Found): boolean =>
        [...pattern.fixed].every(([name, text]) => single[name] && source.slice(single[name]) === text);
      const matches = own
        .filter((each) => !isNear(each) && hasFixedText(each))
        .map((each) => matchOf(source, each, pattern));
      // One that holds another has the words by chance.
      const nearMisses = own.filter(
        (each, index) => isNear(each) && !(own[index + 1] && holds(each, own[index + 1] as Found)),
      );
      const error = errors.find((each) => touchesWord(source, each, pattern.words[0] ?? ""));
      if (error) unparsed.push(`${source.file}:${source.lineAt(error.start)}`);
      const more = found.filter(({ rule }) => rule !== matchRule);
      yield { source, matches: matches.sort(outerFirst), nearMisses, more, errors };
    }
    noteUnparsed(context, unparsed);
  }

  /** Call it after `files()`. */
  async noMatchNote(call: string): Promise<string> {
    const { context, pattern, where } = this;
    const start = `${call} found no match for ${JSON.stringify(clip(pattern.given, 80))}`;
    const advice = adviceOn(pattern);
    if (this.#withWords > 0) {
      const kinds = [...this.#readings.values()].flatMap(({ readings }) => readings.map(({ root }) => root.kind));
      const read = [...new Set(kinds)].join(" or ").replaceAll("_", " ");
      return `${start}, read as ${read}, in ${count(this.#withWords, "file")} with its words. ${advice ?? "$A is exactly one node, and $$$A any number."}`;
    }
    const { length } = await everyCodeFile(context, where);
    if (length === 0) return `${start}: no file of code fits the path, glob and lang.`;
    return `${start}: none of ${count(length, "file")} has ${pattern.words.join(" and ")}. ${advice ?? ""}`.trimEnd();
  }
}

function touchesWord(source: Source, { start, end }: Span, word: string): boolean {
  return (source.text.slice(source.lineStart(start), end) + source.lineText(end)).includes(word);
}

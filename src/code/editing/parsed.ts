// What an edit by name needs to know of a file, from one parse.
import { editedBytes } from "../../core/encoding.js";
import { invalid } from "../../core/errors.js";
import { withOldEndings } from "../../core/lines.js";
import { oneLine } from "../../core/text.js";
import { batchesOf } from "../batches.js";
import type { Parser } from "../codebase.js";
import { kinds } from "../declaration-rules.js";
import { type Declared, declarationRules, declaredIn } from "../declarations.js";
import { isScript, type Language } from "../languages.js";
import { commentRules } from "../patterns/comments.js";
import { longStrings } from "../patterns/replace.js";
import { missingTokenRule, type Rules, scan } from "../scan.js";
import type { Scanned } from "../scan-output.js";
import { Source, type Span } from "../source.js";
import { misindented } from "./python-blocks.js";

export interface Parsed {
  source: Source;
  declared: Declared[];
  /** Where each fault of syntax starts. */
  faults: number[];
  /** What the rule of this name found: "comment", "decorator", "string", or one of the caller's. */
  spans(rule: string): Span[];
}

export interface ParseOptions {
  /** Also finds what is declared inside functions. */
  withLocals?: boolean;
  moreRules?(language: Language): Rules;
}

function rulesFor(language: Language, { withLocals, moreRules }: ParseOptions): Rules {
  const rules: Rules = [
    ...declarationRules(language, withLocals ? "" : undefined),
    ...commentRules(language),
    ["string", kinds(longStrings[language])],
    ["incomplete", missingTokenRule(language)],
    ...(moreRules?.(language) ?? []),
  ];
  // In the other grammars, a declaration's node always holds its decorators.
  if (isScript(language)) rules.push(["decorator", { kind: "decorator" }]);
  if (language === "rust") rules.push(["decorator", { kind: "attribute_item" }]);
  return rules;
}

function parsedFrom({ source, found, errors }: Scanned<Source>): Parsed {
  const spans = (rule: string) => found.filter((each) => each.rule === rule);
  const missing = spans("incomplete").flatMap(({ single }) => single.TOKEN ?? []);
  const faults = [...errors, ...missing].map(({ start }) => start);
  if (source.language === "python") faults.push(...misindented(source.text, spans("string"), spans("comment")));
  return { source, declared: declaredIn(source, spans("declaration")), faults, spans };
}

export async function parseAll(parser: Parser, sources: Source[], options: ParseOptions = {}): Promise<Parsed[]> {
  const all: Parsed[] = [];
  for await (const batch of scan(parser, batchesOf(sources), (language) => rulesFor(language, options)))
    all.push(...batch.map(parsedFrom));
  return all;
}

export async function parse(parser: Parser, source: Source, options?: ParseOptions): Promise<Parsed> {
  const [parsed] = await parseAll(parser, [source], options);
  return parsed as Parsed;
}

/** The file with `text` in place of `span`. It keeps its encoding and its line ends. */
export function spliced(source: Source, { start, end }: Span, text: string): Source {
  const { file, language, stored } = source;
  const changed = source.text.slice(0, start) + text + source.text.slice(end);
  return new Source(file, language, editedBytes(stored, withOldEndings(stored.text, changed)));
}

/** Throws if `after` has a fault on a line where `before` had none. */
export function refuseNewFaults(before: Parsed, after: Parsed, hint: string): void {
  const known = new Set(before.faults.map((at) => before.source.lineText(at)));
  const { source } = after;
  const fault = after.faults.find((at) => !known.has(source.lineText(at)));
  if (fault === undefined) return;
  const place = `${source.file}:${source.lineAt(fault)}`;
  throw invalid(`the result would not parse, at ${place}: ${oneLine(source.lineText(fault), 160)}`, hint);
}

import { some } from "../core/text.js";
import type { Codebase, Parser, ScanRequest } from "./codebase.js";
import type { Language } from "./languages.js";
import { errorRule, type Scanned, scannedFrom } from "./scan-output.js";

/** A rule as ast-grep's configuration writes it. */
export type Rule = Record<string, unknown>;
/** Named rules. Several may share a name. */
export type Rules = [name: string, rule: Rule][];

export interface Parsable {
  language: Language;
  text: string;
}

const rootKinds: Partial<Record<Language, string>> = {
  python: "module",
  go: "source_file",
  rust: "source_file",
  c: "translation_unit",
  cpp: "translation_unit",
  csharp: "compilation_unit",
};

/** The parser makes up a token that is missing, such as a closing brace, and reports no error. TOKEN captures the first. */
export const missingTokenRule = (language: Language): Rule => ({
  kind: rootKinds[language] ?? "program",
  has: { regex: "^$", pattern: "$$TOKEN", stopBy: "end" },
});

/** A comment with these words would hide the next line's matches, so one letter is changed. No offset moves. */
const unsuppressed = (text: string): string => text.replaceAll("ast-grep-ignore", "ast-grep-ignorE");

function rulesText<S extends Parsable>(batch: S[], rulesFor: (language: Language, batch: S[]) => Rules): string {
  const documents = [...new Set(batch.map(({ language }) => language))].flatMap((language) => {
    const rules: Rules = [...rulesFor(language, batch), [errorRule, { kind: "ERROR" }]];
    // Without `labels`, each match's text would be printed once more.
    return rules.map(([name, rule], index) => ({ id: `${name} ${language} ${index}`, language, rule, labels: {} }));
  });
  return unsuppressed(documents.map((document) => JSON.stringify(document)).join("\n---\n"));
}

function packed(batch: Parsable[]): Pick<ScanRequest, "files" | "data"> {
  const files = batch.map(({ language, text }) => ({ language, size: Buffer.byteLength(text) }));
  const data = Buffer.allocUnsafe(files.reduce((sum, { size }) => sum + size, 0));
  let at = 0;
  for (const { text } of batch) at += data.write(unsuppressed(text), at);
  return { files, data };
}

async function scanBatch<S extends Parsable>(parser: Parser, batch: S[], rules: string): Promise<Scanned<S>[]> {
  return scannedFrom(batch, await parser.scan({ rules, ...packed(batch) }));
}

/** Yields whole batches, in order. Yielding each file would cost more than reading it. */
export async function* scan<S extends Parsable>(
  parser: Parser,
  batches: AsyncIterable<S[]> | Iterable<S[]>,
  rulesFor: (language: Language, batch: S[]) => Rules,
): AsyncGenerator<Scanned<S>[]> {
  // The next batch is read and sent while ast-grep works on this one.
  let previous: Promise<Scanned<S>[]> | undefined;
  for await (const batch of batches) {
    const current = scanBatch(parser, batch, rulesText(batch, rulesFor));
    // This keeps a failure from being unhandled until its batch is yielded, which throws it.
    void Promise.allSettled([current]);
    if (previous) yield previous;
    previous = current;
  }
  if (previous) yield previous;
}

/** Each of `places` is written as `file:line`. */
export function noteUnparsed(codebase: Codebase, places: string[]): void {
  if (places.length === 0) return;
  codebase.note(`code could not parse part of ${some(places)}, so something there may be missed.`);
}

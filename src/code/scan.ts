// Has ast-grep apply rules to sources, a batch at a time.
import { asBuffer } from "../core/frames.js";
import { some } from "../core/text.js";
import { codeOperations } from "../sdk/code/contract.js";
import type { Context } from "../sdk/context.js";
import type { InputOf } from "../sdk/operation.js";
import type { Language } from "./languages.js";
import { parseHere, parseInPlace } from "./parse-here.js";
import { errorRule, type Printed, printedMatches, type Scanned, scannedFrom } from "./printed.js";
import type { InPlace } from "./source.js";

/** In ast-grep's own terms. */
export type Rule = Record<string, unknown>;
/** By name. One name may have several. */
export type Rules = [name: string, rule: Rule][];

export interface Parsable {
  language: Language;
  text: string;
  inPlace?: InPlace;
}

type ScanRequest = InputOf<typeof codeOperations.scan>;

/** A comment with these words would hide the next line's matches. The stand-in has the same length. */
const unsuppressed = (text: string): string => text.replaceAll("ast-grep-ignore", "ast-grep-ignorE");

function rulesText(batch: Parsable[], rulesFor: (language: Language) => Rules): string {
  const documents = [...new Set(batch.map(({ language }) => language))].flatMap((language) => {
    const rules: Rules = [...rulesFor(language), [errorRule, { kind: "ERROR" }]];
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

const scanArguments = (rules: string): string[] => ["scan", `--inline-rules=${rules}`, "--json=stream"];

async function scanCopies<S extends Parsable>(context: Context, batch: S[], rules: string): Promise<Scanned<S>[]> {
  if (batch.length === 0) return [];
  const request = { rules, ...packed(batch) };
  const isOne = batch.length === 1;
  const here = isOne ? await parseHere(context, scanArguments(rules), request.data) : undefined;
  const output = here?.isOk ? here.stdout : asBuffer((await context.host.call(codeOperations.scan, request)).data);
  return scannedFrom(batch, printedMatches(output), (file) => (isOne ? 0 : Number(/(\d+)\.\w+$/.exec(file)?.[1])));
}

/** Nothing if that failed, or if a file has changed since it was read and no longer has a match where its text does. */
async function scanInPlace<S extends Parsable>(context: Context, batch: S[], rules: string): Promise<Scanned<S>[]> {
  const indexes = new Map(batch.map(({ inPlace }, index) => [(inPlace as InPlace).path, index]));
  if (indexes.size < 2 || indexes.size < batch.length) return [];
  const output = await parseInPlace(context, scanArguments(rules), [...indexes.keys()]);
  const matches = output && [...printedMatches(output)];
  const indexOf = (file: string): number => indexes.get(file) ?? -1;
  const isAsRead = ({ file, text, range: { byteOffset } }: Printed): boolean =>
    batch[indexOf(file)]?.inPlace?.bytes.toString("utf8", byteOffset.start, byteOffset.end) === text;
  return matches?.every(isAsRead) ? scannedFrom(batch, matches, indexOf) : [];
}

async function scanBatch<S extends Parsable>(context: Context, batch: S[], rules: string): Promise<Scanned<S>[]> {
  const inPlace = await scanInPlace(
    context,
    batch.filter((source) => source.inPlace),
    rules,
  );
  const bySource = new Map(inPlace.map((scanned) => [scanned.source, scanned]));
  const others = batch.filter((source) => !bySource.has(source));
  for (const scanned of await scanCopies(context, others, rules)) bySource.set(scanned.source, scanned);
  return batch.map((source) => bySource.get(source) as Scanned<S>);
}

/** In the order of `batches`. It yields whole batches: a step of an async generator for each file costs more than reading it. */
export async function* scan<S extends Parsable>(
  context: Context,
  batches: AsyncIterable<S[]> | Iterable<S[]>,
  rulesFor: (language: Language) => Rules,
): AsyncGenerator<Scanned<S>[]> {
  // The next batch is read and sent while ast-grep works on this one.
  let previous: Promise<Scanned<S>[]> | undefined;
  for await (const batch of batches) {
    const current = scanBatch(context, batch, rulesText(batch, rulesFor));
    // A failure is thrown below, in its turn.
    void Promise.allSettled([current]);
    if (previous) yield previous;
    previous = current;
  }
  if (previous) yield previous;
}

/** `places` are each a file and a line. */
export function noteUnparsed({ host }: Context, places: string[]): void {
  if (places.length === 0) return;
  host.note(`code could not parse part of ${some(places)}, so something there may be missed.`);
}

// Has ast-grep apply rules to sources, a batch at a time.
import { asBuffer } from "../../core/frames.js";
import { some } from "../../core/text.js";
import type { Context } from "../context.js";
import type { InputOf } from "../operation.js";
import { codeOperations } from "./contract.js";
import type { Language } from "./languages.js";
import { parseHere } from "./parse-here.js";
import { offsetsByByte, outerFirst, type Span } from "./source.js";

/** In ast-grep's own terms. */
export type Rule = Record<string, unknown>;
/** By name. One name may have several. */
export type Rules = [name: string, rule: Rule][];

export interface Found extends Span {
  rule: string;
  single: Record<string, Span>;
  /** With the commas between the nodes. */
  multi: Record<string, Span[]>;
}

export interface Parsable {
  language: Language;
  text: string;
}

export interface Scanned<S> {
  source: S;
  /** In the text's order, outer nodes first. */
  found: Found[];
  /** What the grammar could make nothing of. */
  errors: Span[];
}

interface PrintedNode {
  range: { byteOffset: Span };
}

interface Printed extends PrintedNode {
  file: string;
  ruleId: string;
  metaVariables?: { single: Record<string, PrintedNode>; multi: Record<string, PrintedNode[]> };
}

type ScanRequest = InputOf<typeof codeOperations.scan>;

const errorRule = "error";

/** A comment with these words would hide the next line's matches. The stand-in has the same length. */
const unsuppressed = (text: string): string => text.replaceAll("ast-grep-ignore", "ast-grep-ignorE");

const mapValues = <T, U>(record: Record<string, T>, map: (value: T) => U): Record<string, U> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]));

function rulesText(batch: Parsable[], rulesFor: (language: Language) => Rules): string {
  const documents = [...new Set(batch.map(({ language }) => language))].flatMap((language) => {
    const rules: Rules = [...rulesFor(language), [errorRule, { kind: "ERROR" }]];
    // Without `labels`, each match's text would be printed once more.
    return rules.map(([name, rule], index) => ({ id: `${name} ${language} ${index}`, language, rule, labels: {} }));
  });
  return unsuppressed(documents.map((document) => JSON.stringify(document)).join("\n---\n"));
}

function* printedMatches(output: Buffer): Generator<Printed> {
  for (let start = 0; start < output.length; ) {
    const lineEnd = output.indexOf("\n", start);
    const end = lineEnd < 0 ? output.length : lineEnd;
    if (end > start) yield JSON.parse(output.toString("utf8", start, end));
    start = end + 1;
  }
}

function packed(batch: Parsable[]): Pick<ScanRequest, "files" | "data"> {
  const files = batch.map(({ language, text }) => ({ language, size: Buffer.byteLength(text) }));
  const data = Buffer.allocUnsafe(files.reduce((sum, { size }) => sum + size, 0));
  let at = 0;
  for (const { text } of batch) at += data.write(unsuppressed(text), at);
  return { files, data };
}

async function printedFor(context: Context, request: ScanRequest): Promise<Buffer> {
  const args = ["scan", `--inline-rules=${request.rules}`, "--json=stream"];
  const here = request.files.length === 1 ? await parseHere(context, args, request.data) : undefined;
  return here?.isOk ? here.stdout : asBuffer((await context.host.call(codeOperations.scan, request)).data);
}

async function scanBatch<S extends Parsable>(
  context: Context,
  batch: S[],
  rulesFor: (language: Language) => Rules,
): Promise<Scanned<S>[]> {
  const printedAll = await printedFor(context, { rules: rulesText(batch, rulesFor), ...packed(batch) });

  const all = batch.map((source): Scanned<S> => ({ source, found: [], errors: [] }));
  const converters: ((byte: number) => number)[] = [];
  for (const printed of printedMatches(printedAll)) {
    const index = batch.length === 1 ? 0 : Number(/(\d+)\.\w+$/.exec(printed.file)?.[1]);
    const { source, found, errors } = all[index] as Scanned<S>;
    converters[index] ??= offsetsByByte(source.text);
    const offsetOf = converters[index];
    const spanOf = ({ range: { byteOffset } }: PrintedNode): Span => ({
      start: offsetOf(byteOffset.start),
      end: offsetOf(byteOffset.end),
    });
    const rule = printed.ruleId.split(" ")[0] as string;
    if (rule === errorRule) {
      errors.push(spanOf(printed));
      continue;
    }
    const single = mapValues(printed.metaVariables?.single ?? {}, spanOf);
    const multi = mapValues(printed.metaVariables?.multi ?? {}, (nodes) => nodes.map(spanOf));
    found.push({ rule, ...spanOf(printed), single, multi });
  }
  for (const { found, errors } of all) {
    found.sort(outerFirst);
    errors.sort(outerFirst);
  }
  return all;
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
    const current = scanBatch(context, batch, rulesFor);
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

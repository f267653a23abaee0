// Turns what ast-grep prints into spans of the texts that it was given.
import { offsetsByByte, outerFirst, type Span } from "./source.js";

export interface Found extends Span {
  rule: string;
  /** What each $A captured. */
  single: Record<string, Span>;
  /** What each $$$A captured, including the commas between the nodes. */
  multi: Record<string, Span[]>;
}

export interface Scanned<S> {
  source: S;
  /** In the text's order, outer nodes first. */
  found: Found[];
  /** The parts that did not parse. */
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

export const errorRule = "error";

const mapValues = <T, U>(record: Record<string, T>, map: (value: T) => U): Record<string, U> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]));

/** ast-grep prints a line of JSON for each match. */
function* printedMatches(output: Buffer): Generator<Printed> {
  for (let start = 0; start < output.length; ) {
    const lineEnd = output.indexOf("\n", start);
    const end = lineEnd < 0 ? output.length : lineEnd;
    if (end > start) yield JSON.parse(output.toString("utf8", start, end));
    start = end + 1;
  }
}

function record({ found, errors }: Scanned<unknown>, printed: Printed, offsetOf: (byte: number) => number): void {
  const spanOf = ({ range: { byteOffset } }: PrintedNode): Span => ({
    start: offsetOf(byteOffset.start),
    end: offsetOf(byteOffset.end),
  });
  const span = spanOf(printed);
  const rule = printed.ruleId.split(" ")[0] as string;
  const single = mapValues(printed.metaVariables?.single ?? {}, spanOf);
  const multi = mapValues(printed.metaVariables?.multi ?? {}, (nodes) => nodes.map(spanOf));
  if (rule === errorRule) errors.push(span);
  else found.push({ rule, ...span, single, multi });
}

/** Sorts the matches in `output` by the text of `batch` that each lies in. */
export function scannedFrom<S extends { text: string }>(batch: S[], output: Buffer): Scanned<S>[] {
  const all = batch.map((source): Scanned<S> => ({ source, found: [], errors: [] }));
  const converters: ((byte: number) => number)[] = [];
  for (const printed of printedMatches(output)) {
    // The copy of each text is named by its index, as in "12.ts".
    const index = Number(/(\d+)\.\w+$/.exec(printed.file)?.[1]);
    const scanned = all[index] as Scanned<S>;
    converters[index] ??= offsetsByByte(scanned.source.text);
    record(scanned, printed, converters[index]);
  }
  for (const { found, errors } of all) {
    found.sort(outerFirst);
    errors.sort(outerFirst);
  }
  return all;
}

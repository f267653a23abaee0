// Values as a model reads them: whole, and in few characters.
import { type InspectOptions, inspect } from "node:util";
import { limits } from "../../core/limits.js";
import { attempt } from "../../core/trace.js";
import { isPlainObject } from "../../core/values.js";
import type { Fork } from "../../sdk/fork/contract.js";
import { isFork } from "../../sdk/fork/handles.js";
import { type Printer, printerOf } from "../../sdk/printers.js";
import type { CommandResult } from "../../sdk/shell/contract.js";
import { commandPrinter } from "../../sdk/shell/printer.js";
import { labelled, type Piece, textOf } from "../pieces.js";
import { note } from "./channel.js";
import { forkSummary } from "./format-forks.js";
import { isWorthReading, pieceOf, readTexts, textPieces } from "./format-texts.js";

export const whole: InspectOptions = {
  depth: Infinity,
  maxArrayLength: Infinity,
  maxStringLength: Infinity,
  breakLength: Infinity,
  compact: true,
};
const missingAwait =
  "The output holds a Promise, so an await is missing. For an array of them, use await Promise.all(…).";

/** Whether JSON says all there is to say of the value, and whether it holds a command's result or forks. It also looks for promises. */
function survey(root: unknown): { isJson: boolean; hasCommand: boolean; forks: Fork[] } {
  const forks: Fork[] = [];
  const path = new Set<object>();
  const seen = new Set<object>();
  let fits = true;
  let hasCommand = false;
  const visit = (value: unknown): void => {
    if (typeof value !== "object" || value === null) {
      if (typeof value !== "string" && typeof value !== "boolean" && value !== null && !Number.isFinite(value))
        fits = false;
      return;
    }
    if (value instanceof Promise) note(missingAwait);
    if (path.has(value) || !(Array.isArray(value) || isPlainObject(value))) fits = false;
    // Such as a tool's result with content beside its data.
    if (Object.hasOwn(value, inspect.custom)) fits = false;
    if (seen.has(value) || ArrayBuffer.isView(value)) return;
    seen.add(value);
    if (isFork(value)) forks.push(value);
    hasCommand ||= isCommand(value);
    path.add(value);
    for (const inner of Array.isArray(value)
      ? value
      : value instanceof Map || value instanceof Set
        ? value.values()
        : Object.values(value))
      visit(inner);
    path.delete(value);
  };
  visit(root);
  return { isJson: fits, hasCommand, forks };
}

const isCommand = (value: unknown): value is CommandResult => printerOf(value) === commandPrinter;

/** The SDK's own items, in runs that have one printer. Undefined if the value is anything else. */
function runsOf(value: unknown): { printer: Printer; items: object[] }[] | undefined {
  const isList = Array.isArray(value);
  const runs: { printer: Printer; items: object[] }[] = [];
  for (const item of isList ? value : [value]) {
    const printer = printerOf(item);
    // Commands in a list each get a label, and one match alone is wanted for its fields.
    if (!printer || (isList ? isCommand(item) : !printer.isReading && !isCommand(item))) return undefined;
    if (runs.at(-1)?.printer !== printer) runs.push({ printer, items: [] });
    runs.at(-1)?.items.push(item);
  }
  return runs.length > 0 ? runs : undefined;
}

/** Of a longer one no result could show more. It ends with a whole line, so that no secret is split. */
const showable = (brief: string): string =>
  brief.length > limits.outputBytes * 2 ? brief.slice(0, brief.lastIndexOf("\n", limits.outputBytes * 2) + 1) : brief;

function printedPiece(printer: Printer, items: object[]): Piece {
  const text = printer.print(items);
  if (!printer.isReading) return { text, isApart: true };
  const briefs = [printer.brief?.(items) ?? []].flat().map(showable);
  return { text, reading: { briefs, advice: printer.advice } };
}

function entriesOf(value: unknown): [unknown, unknown][] | undefined {
  if (typeof value !== "object" || value === null || Object.hasOwn(value, inspect.custom)) return undefined;
  if (value instanceof Map) return [...value];
  return Array.isArray(value) || isPlainObject(value) ? Object.entries(value) : undefined;
}

/** More than this are a table of data, and not a few things to read. */
const maxSections = 20;
/** How far down a reading is looked for, as in `{ files: [{ path, text }] }`. */
const readingDepth = 3;

function holdsReading(value: unknown, depth: number): boolean {
  if (typeof value === "string") return isWorthReading(value) && readTexts.find(value) !== undefined;
  if (printerOf(value)) return printerOf(value)?.isReading === true;
  return depth > 0 && (entriesOf(value)?.some(([, item]) => holdsReading(item, depth - 1)) ?? false);
}

const readsAsLines = (value: unknown): boolean =>
  isFork(value) || runsOf(value) !== undefined || (typeof value === "string" && /\n./.test(value));

/** An array, an object or a Map with files' texts, matches or commands' results: each as it is shown alone, after its name. */
function sections(value: unknown, depth: number): Piece[] | undefined {
  const entries = entriesOf(value);
  if (!entries) return undefined;
  const items = entries.map(([, item]) => item);
  const isFew = items.length <= maxSections || items.every(isCommand);
  if (!(isFew && items.some(readsAsLines)) && !holdsReading(value, depth)) return undefined;
  return entries.flatMap(([key, item], index) => {
    const read = readTexts.find(item, value as object, index);
    const isNamed = read?.name !== undefined && Array.isArray(value);
    let pieces: Piece[];
    if (read && (isNamed || isWorthReading(read.text))) pieces = [pieceOf(read)];
    else if (readsAsLines(item) || holdsReading(item, depth - 1)) pieces = formatPieces(item, depth - 1);
    else pieces = [{ text: asData(item) }];
    const last = pieces.at(-1) as Piece;
    last.text = last.text.replace(/\n$/, "");
    const apart = pieces.map((piece) => ({ ...piece, isApart: true }));
    return labelled(`[${isNamed ? read.name : format(key)}]`, apart);
  });
}

/** Among other data, a command's result is shown without the fields that say nothing. */
function shortCommand(_: string, value: unknown): unknown {
  if (!isCommand(value)) return value;
  const { stdout, stderr, exitCode, timedOut, truncated } = value;
  return {
    stdout,
    stderr: stderr || undefined,
    exitCode,
    timedOut: timedOut || undefined,
    truncated: truncated || undefined,
  };
}

function asData(value: unknown): string {
  if (value instanceof Error) return `${value.name}: ${value.message}`;
  const { isJson, hasCommand, forks } = survey(value);
  const summaries = forks.map(({ id }) => `\n${forkSummary(id)}`).join("");
  if (isJson) return JSON.stringify(value, hasCommand ? shortCommand : undefined) + summaries;
  // An error's stack is the transpiled script's, which means nothing to the reader.
  return inspect(value, whole).replace(/\n\s+at .*\d\)?(?=[\n ,]|$)/g, "") + summaries;
}

function forkPieces({ id, value }: Fork & { value?: unknown }): Piece[] {
  return [...(value === undefined ? [] : formatPieces(value)), { text: forkSummary(id) }];
}

export function formatPieces(value: unknown, depth = readingDepth): Piece[] {
  if (typeof value === "string") {
    const pieces = textPieces(value);
    // A file may well have these words in it.
    const own = textOf(pieces.filter(({ reading }) => !reading));
    if (own.includes("[object Promise]")) note(missingAwait);
    if (own.includes("[object Object]"))
      note("The output has [object Object]: print the object itself, or one of its fields, such as stdout.");
    return pieces;
  }
  if (isFork(value)) return forkPieces(value);
  const runs = runsOf(value);
  // A script may have put anything in an item's fields, and it is then data.
  const printed =
    runs &&
    attempt("printing the SDK's own values", () => runs.map(({ printer, items }) => printedPiece(printer, items)));
  return printed ?? (runs ? undefined : sections(value, depth)) ?? [{ text: asData(value) }];
}

export const format = (value: unknown): string => textOf(formatPieces(value));

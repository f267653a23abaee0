import { Console } from "node:console";
import { formatWithOptions } from "node:util";
import { headsOf, type Piece, textOf } from "../pieces.js";
import { format, formatPieces, whole } from "./format.js";
import { textPieces } from "./format-texts.js";
import { send } from "./write.js";

function line(args: unknown[]): Piece[] {
  const [first] = args;
  if (args.length > 1 && typeof first === "string" && /%[sdifjoOc]/.test(first))
    return textPieces(formatWithOptions(whole, ...args));
  const printed = args.map((arg) => formatPieces(arg));
  if (printed.length === 1) return printed.flat();
  const texts = printed.map(textOf);
  const hasRows = args.some((arg, index) => typeof arg !== "string" && texts[index]?.includes("\n"));
  return hasRows ? printed.flat() : textPieces(texts.join(" "));
}

/** One row a line, with no box drawn around them. */
function table(data: unknown, wanted?: string[]): string {
  if (typeof data !== "object" || data === null) return format(data);
  const isList = Array.isArray(data) || data instanceof Set;
  const entries: [unknown, unknown][] = data instanceof Map ? [...data] : Object.entries(isList ? [...data] : data);
  const rows = entries.map(
    ([, row]) => (typeof row === "object" && row !== null ? row : { value: row }) as Record<string, unknown>,
  );
  const columns = wanted ?? [...new Set(rows.flatMap(Object.keys))];
  const cell = (value: unknown): string => (value === undefined ? "" : format(value).replaceAll("\n", "\\n"));
  const body = rows.map((row, index) => [
    ...(isList ? [] : [entries[index]?.[0]]),
    ...columns.map((column) => row[column]),
  ]);
  return [[...(isList ? [] : ["key"]), ...columns], ...body].map((cells) => cells.map(cell).join(" | ")).join("\n");
}

/** Sends the console and the standard streams to the host. `flush` sends a last line that has no line break. */
export function captureConsole(): { allow(maxBytes: number): void; flush(): void } {
  let left = 0;
  let unfinished = "";
  /** The host applies the limit. One entry past it is sent so that the host knows, and the rest is never even formatted. */
  const emit = (make: () => Piece[]): void => {
    if (left < 0) return;
    const pieces = make();
    const data = Buffer.from(textOf(pieces).slice(0, left + 4));
    left -= data.length + 1;
    send({ type: "log", pieces: headsOf(pieces) }, data);
    if (left === -1) left = 0;
  };
  const flush = (): void => {
    const text = unfinished;
    unfinished = "";
    if (text) emit(() => textPieces(text));
  };
  const log = (make: () => Piece[]): void => {
    flush();
    emit(make);
  };
  /** Takes the place of the standard streams' `write`, and sends whole lines. */
  const write = (chunk: string, ...more: unknown[]): boolean => {
    const encoding = more.find((each) => typeof each === "string") as BufferEncoding | undefined;
    const text = unfinished + Buffer.from(chunk, encoding).toString();
    const end = text.lastIndexOf("\n");
    unfinished = text.slice(end + 1);
    if (end >= 0) emit(() => textPieces(text.slice(0, end)));
    if (unfinished.length > 4_096) flush();
    const onWritten = more.find((each) => typeof each === "function");
    if (onWritten) process.nextTick(onWritten, null);
    return true;
  };
  const print = (...args: unknown[]): void => log(() => line(args));
  globalThis.console = Object.assign(new Console({ stdout: { write } as NodeJS.WritableStream, ignoreErrors: false }), {
    log: print,
    info: print,
    debug: print,
    warn: print,
    error: print,
    trace: print,
    dir: (value: unknown) => log(() => formatPieces(value)),
    table: (data: unknown, columns?: string[]) => log(() => [{ text: table(data, columns) }]),
  });
  // The streams themselves must stay, because Node's own messages to a worker call into them.
  for (const own of [process.stdout, process.stderr]) own.write = write;
  return { allow: (maxBytes) => (left = maxBytes), flush };
}

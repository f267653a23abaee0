import { isUtf8 } from "node:buffer";
import { decode, decoderFor, encodingOf } from "../../core/encoding.js";
import { CodeModeError, invalid } from "../../core/errors.js";
import { asBuffer } from "../../core/frames.js";
import { inMiB, limits } from "../../core/limits.js";
import { count } from "../../core/text.js";
import type { Context } from "../context.js";
import type { ReadOptions } from "./contract.js";
import { fsOperations } from "./contract.js";

const chunkBytes = 1024 * 1024;
const cutMarker = "... [output truncated by maxBytes]";

export async function readBytes(
  { host, local, onRead }: Context,
  path: string,
  offset?: number,
  length?: number,
): Promise<Buffer> {
  onRead?.(path);
  return (
    local.read(path, offset, length) ?? asBuffer((await host.call(fsOperations.read, { path, offset, length })).data)
  );
}

function noteOddText({ host }: Context, path: string, text: string, isValid: () => boolean): void {
  if (text.startsWith("%PDF-")) {
    if (!isValid()) host.note(`For the bytes of ${path}, use fs.readBytes().`);
  } else if (text.includes("\0")) {
    host.note(`${path} has NUL bytes: use fs.readBytes() for a binary file, or { encoding: "utf16le" } for such text.`);
  } else if (text.includes("\ufffd") && !isValid()) {
    host.note(`${path} is not UTF-8, so some bytes read as \ufffd. Pass its encoding, such as { encoding: "latin1" }.`);
  }
}

export function wholeText(context: Context, path: string, data: Buffer, named?: string): string {
  const encoding = encodingOf(data, named);
  const text = decode(data, encoding);
  noteOddText(context, path, text, () => encoding.name !== "utf8" || isUtf8(data));
  return text;
}

/** The file's text in pieces. If `maxBytes` leaves some of it out, `onCut` is called and the marker comes last. */
async function* pieces(
  context: Context,
  path: string,
  { encoding: named, maxBytes = Infinity }: ReadOptions,
  onCut?: () => void,
): AsyncGenerator<string> {
  const asked = Math.min(chunkBytes, maxBytes + 4);
  let data = await readBytes(context, path, 0, asked);
  context.lastReads?.add(path, data.length < asked ? data : undefined);
  const encoding = encodingOf(data, named);
  const decoder = decoderFor(encoding);
  for (let offset = 0; data.length > 0; data = await readBytes(context, path, offset, chunkBytes)) {
    const kept = data.subarray(offset ? 0 : encoding.bom.length, maxBytes - offset);
    const text = decoder.write(kept);
    noteOddText(context, path, text, () => encoding.name !== "utf8" || kept.includes("\ufffd"));
    offset += data.length;
    if (offset > maxBytes) {
      onCut?.();
      yield text + cutMarker;
      return;
    }
    yield text;
  }
  yield decoder.end() ?? "";
}

function refuseLongText(length: number): void {
  if (length <= limits.fileBytes) return;
  throw new CodeModeError("LIMIT", `that is more than ${inMiB(limits.fileBytes)} of text.`, "Read a smaller part.");
}

export async function* readLines(context: Context, path: string, options: ReadOptions): AsyncGenerator<string> {
  const source = pieces(context, path, options);
  let rest = "";
  for (;;) {
    const { done, value } = await context.calls.track(() => source.next());
    if (done) break;
    const lines = value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    refuseLongText(rest.length);
    for (const line of lines) yield line.endsWith("\r") ? line.slice(0, -1) : line;
  }
  if (rest) yield rest;
}

/** The options with `offset` and `limit` as the lines that they mean. */
export function asRange({ offset, limit, ...options }: ReadOptions = {}): ReadOptions {
  if (offset !== undefined && options.startLine !== undefined) throw invalid("give offset or startLine, not both.");
  if (limit !== undefined && options.endLine !== undefined) throw invalid("give limit or endLine, not both.");
  // An offset of 0 can only mean the start.
  if (offset !== undefined) options.startLine = Math.max(1, offset);
  if (limit !== undefined) options.endLine = (options.startLine ?? 1) + limit - 1;
  return options;
}

/** Reads no further than the last line that is wanted, and keeps nothing before the first. */
export async function readPart(context: Context, path: string, options: ReadOptions): Promise<string> {
  const { startLine = 1, endLine = Infinity } = options;
  if (endLine < startLine) throw invalid(`endLine ${endLine} is before startLine ${startLine}.`);
  const isRange = options.startLine !== undefined || options.endLine !== undefined;
  let text = "";
  let line = 1;
  let cut = false;
  let endsInBreak = true;
  for await (const piece of pieces(context, path, options, () => (cut = true))) {
    let from = line >= startLine ? 0 : piece.length;
    let to = piece.length;
    for (let at = piece.indexOf("\n"); at >= 0 && line <= endLine; at = piece.indexOf("\n", at + 1)) {
      if (++line === startLine) from = at + 1;
      if (line > endLine) to = at + 1;
    }
    text += piece.slice(from, to);
    refuseLongText(text.length);
    if (piece) endsInBreak = piece.endsWith("\n");
    if (line > endLine) break;
  }
  if (isRange && cut && line <= endLine) {
    context.host.note(`maxBytes cut ${path} in line ${line}, before the end of the range.`);
  } else if (text === "" && startLine > 1) {
    context.host.note(`${path} has ${count(endsInBreak ? line - 1 : line, "line")}, so startLine is past its end.`);
  }
  if (options.lineNumbers) {
    let number = startLine;
    text = text.replace(/[^\n]*\n|[^\n]+/g, (whole) => `${number++}: ${whole}`);
  }
  return isRange ? text.replace(/\r?\n$/, "") : text;
}

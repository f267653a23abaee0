// A file as it is parsed: its text with no BOM and with LF line ends, and the ways between positions in it.
import { type Editable, editable } from "../core/encoding.js";
import type { Language } from "./languages.js";

/** Offsets in a string. */
export interface Span {
  start: number;
  end: number;
}

export const contains = (outer: Span, inner: Span): boolean => outer.start <= inner.start && inner.end <= outer.end;
export const outerFirst = (a: Span, b: Span): number => a.start - b.start || b.end - a.end;

function utf8Length(codePoint: number): number {
  if (codePoint <= 0x7f) return 1;
  if (codePoint <= 0x7ff) return 2;
  return codePoint <= 0xffff ? 3 : 4;
}

/** Returns a function that turns a byte offset in the text's UTF-8 into an offset in the string. */
export function offsetsByByte(text: string): (byte: number) => number {
  const size = Buffer.byteLength(text);
  if (size === text.length) return (byte) => byte;
  const offsets = new Uint32Array(size + 1);
  let byte = 0;
  for (let offset = 0; offset < text.length; ) {
    const point = text.codePointAt(offset) as number;
    byte += utf8Length(point);
    offset += point > 0xffff ? 2 : 1;
    offsets[byte] = offset;
  }
  return (wanted) => offsets[wanted] as number;
}

function lineStartsOf(text: string): number[] {
  const starts = [0];
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) starts.push(at + 1);
  return starts;
}

export class Source {
  readonly stored: Editable;
  readonly text: string;
  #lineStarts: number[] | undefined;

  constructor(
    readonly file: string,
    readonly language: Language,
    readonly bytes: Buffer,
  ) {
    this.stored = editable(bytes);
    this.text = this.stored.text.replaceAll("\r\n", "\n");
  }

  /** The number of the line that the offset is on, from 1. */
  lineAt(offset: number): number {
    this.#lineStarts ??= lineStartsOf(this.text);
    let [low, high] = [0, this.#lineStarts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if ((this.#lineStarts[middle] as number) <= offset) low = middle;
      else high = middle;
    }
    return low + 1;
  }

  lineStart(offset: number): number {
    return offset === 0 ? 0 : this.text.lastIndexOf("\n", offset - 1) + 1;
  }

  /** The whole line that holds the offset. */
  lineText(offset: number): string {
    const end = this.text.indexOf("\n", offset);
    return this.text.slice(this.lineStart(offset), end < 0 ? undefined : end);
  }

  lineOf(offset: number): { file: string; line: number; content: string } {
    return { file: this.file, line: this.lineAt(offset), content: this.lineText(offset) };
  }

  slice({ start, end }: Span): string {
    return this.text.slice(start, end);
  }
}

import { isUtf8 } from "node:buffer";
import crypto from "node:crypto";
import iconv from "iconv-lite";
import { CodeModeError, invalid } from "./errors.js";
import { decodeWithStrays, encodeWithStrays } from "./strays.js";

/** `crypto.hash` is quicker, and came with Node 20.12. */
export const digest = (data: Uint8Array): string =>
  crypto.hash?.("sha1", data, "base64url") ?? crypto.createHash("sha1").update(data).digest("base64url");

export interface Encoding {
  name: string;
  /** The mark that the file starts with, or no bytes. */
  bom: Buffer;
}

const noMark = Buffer.alloc(0);
const utf8: Encoding = { name: "utf8", bom: noMark };
const marked: Encoding[] = Object.entries({
  utf8: "efbbbf",
  utf32le: "fffe0000",
  utf16le: "fffe",
  utf16be: "feff",
  utf32be: "0000feff",
}).map(([name, hex]) => ({ name, bom: Buffer.from(hex, "hex") }));

/** The encoding that the caller named, else the one that a BOM gives, else UTF-8. */
export function encodingOf(start: Uint8Array, named?: string): Encoding {
  const found = marked.find(({ bom }) => bom[0] === start[0] && bom.equals(start.subarray(0, bom.length)));
  if (named === undefined) return found ?? utf8;
  if (!iconv.encodingExists(named)) {
    throw invalid(`unknown encoding "${named}".`, 'Use a name such as "utf8", "latin1", "windows-1252" or "utf16le".');
  }
  const name = named.toLowerCase().replace(/[^a-z0-9]/g, "");
  return found?.name.startsWith(name) ? found : { name, bom: noMark };
}

export function decode(data: Buffer, { name, bom }: Encoding): string {
  if (name === "utf8") return data.toString("utf8", bom.length);
  return iconv.decode(data.subarray(bom.length), name, { stripBOM: false });
}

export const decoderFor = ({ name }: Encoding): { write(data: Buffer): string; end(): string | undefined } =>
  iconv.getDecoder(name as iconv.Encoding, { stripBOM: false });

/** `text` with its BOM. Refuses what the encoding cannot hold, which would become "?". */
export function encode(text: string, { name, bom }: Encoding): Buffer {
  const body = name === "utf8" ? Buffer.from(text) : iconv.encode(text, name);
  if (/^(?!utf|base64|hex)/.test(name) && iconv.decode(body, name) !== text) {
    const lost = [...text].find((character) => iconv.decode(iconv.encode(character, name), name) !== character);
    throw new CodeModeError("EILSEQ", `${name} cannot hold ${JSON.stringify(lost)}.`, "Leave it out, or write UTF-8.");
  }
  return bom.length ? Buffer.concat([bom, body]) : body;
}

export const encodingHint = 'Pass its encoding to each read, write and edit, such as { encoding: "latin1" }.';

/** UTF-8 `text` as it is to be stored over, or after, a file that holds `old`. */
export function storedText(text: Buffer, old: Buffer, append: boolean, named?: string): Buffer {
  const encoding = encodingOf(old, named);
  if (!append && !named && encoding.name === "utf8" && text.includes("\ufffd") && !isUtf8(old)) {
    const message = "the file is not UTF-8, and the text has \ufffd where its bytes were. Use the encoding option.";
    throw invalid(message, encodingHint);
  }
  if (encoding.name === "utf8" && encoding.bom.length === 0) return text;
  if (append && old.length > 0) return encode(text.toString(), { ...encoding, bom: noMark });
  return encode(encoding.bom.length ? text.toString().replace(/^\ufeff/, "") : text.toString(), encoding);
}

export interface Editable {
  text: string;
  /** Whether the file has bytes that are not UTF-8. Each stands in `text` as a lone surrogate. */
  hasStrays: boolean;
  toBytes(text: string): Buffer;
}

/** A file's text, and the way back to bytes that leaves all untouched text exactly as it was stored. */
export function editable(data: Buffer, named?: string): Editable {
  const encoding = encodingOf(data, named);
  if (encoding.name === "utf8" && !isUtf8(data)) {
    const text = decodeWithStrays(data.subarray(encoding.bom.length));
    const toBytes = (edited: string): Buffer => Buffer.concat([encoding.bom, encodeWithStrays(edited)]);
    return { text, hasStrays: true, toBytes };
  }
  const text = decode(data, encoding);
  if (encoding.name !== "utf8" && !encode(text, encoding).equals(data)) {
    throw new CodeModeError("EILSEQ", `the file is not valid ${encoding.name}.`, encodingHint);
  }
  return { text, hasStrays: false, toBytes: (edited) => encode(edited, encoding) };
}

const beyondAscii = (text: string): Set<string> => new Set(text.match(/[^\0-\x7f\p{Surrogate}]/gu));

/** Refuses to put UTF-8 into a file that has some other encoding, which nobody has named. */
export function editedBytes(file: Editable, text: string, encoding?: string): Buffer {
  if (file.hasStrays && !encoding) {
    const known = beyondAscii(file.text);
    if ([...beyondAscii(text)].some((character) => !known.has(character)))
      throw invalid("the file is not UTF-8, so new text beyond ASCII needs the encoding option.", encodingHint);
  }
  return file.toBytes(text);
}

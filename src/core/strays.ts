// Bytes that are not UTF-8, in a file or in its name. Each stands in a string as a lone surrogate, so that none is lost.

import { isUtf8 } from "node:buffer";

const sequenceOrStray =
  /([\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])[\x80-\xbf]|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2})|[\x80-\xff]/g;

export function decodeWithStrays(data: Buffer): string {
  if (isUtf8(data)) return data.toString();
  return data
    .toString("latin1")
    .replace(sequenceOrStray, (found, sequence) =>
      sequence ? Buffer.from(found, "latin1").toString() : String.fromCharCode(0xdc00 + found.charCodeAt(0)),
    );
}

export function encodeWithStrays(text: string): Buffer {
  const toPart = (part: string, index: number): Buffer =>
    index % 2 ? Buffer.of(part.charCodeAt(0) - 0xdc00) : Buffer.from(part);
  return Buffer.concat(text.split(/([\udc80-\udcff])/u).map(toPart));
}

/** The path as the system is to get it. Strays that add up to UTF-8 would be a second name for a file, and stay text. */
export function systemPath(path: string): string | Buffer {
  if (path.isWellFormed() || process.platform === "win32") return path;
  const bytes = encodeWithStrays(path);
  return decodeWithStrays(bytes) === path ? bytes : path;
}

/** The name as Node and other programs read it, with \ufffd for its strays. Scripts and people see only this. */
export const withoutStrays = (name: string): string => systemPath(name).toString();

// The formats that models take. Each is walked to its end, without decoding any pixel.
import { hasCode } from "../../core/errors.js";

export interface Size {
  width: number;
  height: number;
}

export interface ImageFormat {
  mime: string;
  /** How it begins, as hex. */
  signature: RegExp;
  /** Gives nothing, or reads past the end and throws, unless the image is whole. */
  walk(data: Buffer): Size | undefined;
}

function walkPng(data: Buffer): Size | undefined {
  const chunks: string[] = [];
  let offset = 8;
  while (chunks.at(-1) !== "IEND") {
    chunks.push(data.toString("latin1", offset + 4, offset + 8));
    // A chunk's length leaves out itself, the name and the checksum.
    offset += 12 + data.readUInt32BE(offset);
  }
  if (offset > data.length || chunks[0] !== "IHDR" || !chunks.includes("IDAT")) return undefined;
  return { width: data.readUInt32BE(16), height: data.readUInt32BE(20) };
}

const jpegEnd = 0xd9;
const isJpegFrame = (marker: number): boolean => marker >> 4 === 0xc && ![0xc4, 0xc8, 0xcc].includes(marker);
/** Padding, an escaped 0xff among the pixels and a restart have none. */
const hasJpegLength = (marker: number): boolean => marker > 1 && marker < 0xff && (marker < 0xd0 || marker > 0xd8);

/** Segments are skipped by their length, because one may hold a thumbnail with its own size and end. */
function walkJpeg(data: Buffer): Size | undefined {
  let size: Size | undefined;
  for (let offset = 2; offset !== -1; offset = data.indexOf(0xff, offset + 1)) {
    const marker = data.readUInt8(offset + 1);
    if (marker === jpegEnd) return size;
    if (isJpegFrame(marker)) size ??= { height: data.readUInt16BE(offset + 5), width: data.readUInt16BE(offset + 7) };
    if (hasJpegLength(marker)) offset += 1 + data.readUInt16BE(offset + 2);
  }
  return undefined;
}

const gifBlocks = { extension: 0x21, frame: 0x2c, end: 0x3b };
const gifPaletteBytes = (flags: number): number => (flags & 0x80 ? 3 * 2 ** ((flags & 7) + 1) : 0);

function walkGif(data: Buffer): Size | undefined {
  let hasFrame = false;
  let offset = 13 + gifPaletteBytes(data.readUInt8(10));
  while (data.readUInt8(offset) !== gifBlocks.end) {
    if (data[offset] === gifBlocks.frame) {
      hasFrame = true;
      offset += 11 + gifPaletteBytes(data.readUInt8(offset + 9));
    } else if (data[offset] === gifBlocks.extension) {
      offset += 2;
    } else {
      return undefined;
    }
    // A block's data comes in pieces, each after its length, up to an empty one.
    while (data.readUInt8(offset) > 0) offset += 1 + data.readUInt8(offset);
    offset++;
  }
  return hasFrame ? { width: data.readUInt16LE(6), height: data.readUInt16LE(8) } : undefined;
}

function walkWebp(data: Buffer): Size | undefined {
  if (8 + data.readUInt32LE(4) > data.length) return undefined;
  const fourteenBits = 0x3fff;
  switch (data.toString("latin1", 12, 16)) {
    case "VP8 ":
      return { width: data.readUInt16LE(26) & fourteenBits, height: data.readUInt16LE(28) & fourteenBits };
    case "VP8L": {
      const sides = data.readUInt32LE(21);
      return { width: 1 + (sides & fourteenBits), height: 1 + ((sides >> 14) & fourteenBits) };
    }
    case "VP8X":
      return { width: 1 + data.readUIntLE(24, 3), height: 1 + data.readUIntLE(27, 3) };
    default:
      return undefined;
  }
}

const formats: ImageFormat[] = [
  { mime: "image/png", signature: /^89504e470d0a1a0a/, walk: walkPng },
  { mime: "image/jpeg", signature: /^ffd8ff/, walk: walkJpeg },
  { mime: "image/gif", signature: /^474946383[79]61/, walk: walkGif },
  { mime: "image/webp", signature: /^52494646.{8}57454250/, walk: walkWebp },
];

export function formatOf(data: Buffer): ImageFormat | undefined {
  const start = data.toString("hex", 0, 12);
  return formats.find(({ signature }) => signature.test(start));
}

/** In pixels, or nothing if the image is cut short or its structure is damaged. */
export function sizeIfWhole(format: ImageFormat, data: Buffer): Size | undefined {
  try {
    const size = format.walk(data);
    return size?.width && size.height ? size : undefined;
  } catch (error) {
    if (hasCode(error, "ERR_OUT_OF_RANGE") || hasCode(error, "ERR_BUFFER_OUT_OF_BOUNDS")) return undefined;
    throw error;
  }
}

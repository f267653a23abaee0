// The files whose bytes a journal holds, by hash. An edited file is stored as what differs from the one before it.
import type { Version } from "../change-set/entry.js";
import { hashOf, readAt } from "../change-set/entry.js";
import type { Frame } from "./format.js";

interface Blob {
  at: number;
  length: number;
  /** The bytes go between this many at the start of a whole file, and this many at its end. */
  within?: [whole: Blob, start: number, end: number];
}

function readBlob(fd: number, { at, length, within }: Blob): Buffer {
  const data = readAt(fd, at, length);
  if (!within) return data;
  const [whole, start, end] = within;
  const around = readBlob(fd, whole);
  return Buffer.concat([around.subarray(0, start), data, around.subarray(around.length - end)]);
}

export class Blobs {
  readonly #byHash = new Map<string, Blob>();

  has(hash: string): boolean {
    return this.#byHash.has(hash);
  }

  read(fd: number, hash: string): Buffer | undefined {
    const blob = this.#byHash.get(hash);
    return blob && readBlob(fd, blob);
  }

  /** Lists in `frame` those of `versions` that are not held yet, and returns its body. */
  pack(frame: Frame, versions: Version[]): Buffer[] {
    const wholes = new Map<string, Buffer>();
    const middles: Buffer[] = [];
    const isWhole = (hash: string): boolean => wholes.has(hash) || (this.has(hash) && !this.#byHash.get(hash)?.within);
    for (const { entry, data, shares } of versions) {
      const hash = hashOf(entry);
      if (!data || !hash || this.has(hash) || wholes.has(hash)) continue;
      if (shares && isWhole(shares.hash)) {
        const [start, end] = shares.ends;
        middles.push(data.subarray(start, data.length - end));
        frame.splices = [...(frame.splices ?? []), [hash, data.length - start - end, shares.hash, start, end]];
      } else {
        wholes.set(hash, data);
        frame.blobs ??= [];
        frame.blobs.push([hash, data.length]);
      }
    }
    return [...wholes.values(), ...middles];
  }

  /** Call it once the frame is in the file. */
  add({ blobs = [], splices = [] }: Frame, bodyAt: number): void {
    let at = bodyAt;
    for (const [hash, length] of blobs) {
      this.#byHash.set(hash, { at, length });
      at += length;
    }
    for (const [hash, length, wholeHash, start, end] of splices) {
      const whole = this.#byHash.get(wholeHash);
      if (whole && !this.has(hash)) this.#byHash.set(hash, { at, length, within: [whole, start, end] });
      at += length;
    }
  }
}

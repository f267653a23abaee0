// The files whose bytes a journal holds, by hash.
import type { Version } from "../change-set/entry.js";
import { hashOf, readAt } from "../change-set/entry.js";
import type { Frame } from "./format.js";

/** Where a file's bytes are in the journal. */
interface Blob {
  at: number;
  length: number;
  /** For a splice: the bytes go between the first `start` and the last `end` bytes of `whole`. */
  splice?: { whole: Blob; start: number; end: number };
}

function readBlob(fd: number, { at, length, splice }: Blob): Buffer {
  const data = readAt(fd, at, length);
  if (!splice) return data;
  const whole = readBlob(fd, splice.whole);
  return Buffer.concat([whole.subarray(0, splice.start), data, whole.subarray(whole.length - splice.end)]);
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

  /** The bytes of those `versions` that the journal does not have yet, by hash. */
  missingOf(versions: Version[]): Map<string, Buffer> {
    const missing = new Map<string, Buffer>();
    for (const { entry, data } of versions) {
      const hash = hashOf(entry);
      if (data && hash && !this.has(hash)) missing.set(hash, data);
    }
    return missing;
  }

  /** Notes the files of a frame that is in the journal, with its body at `bodyAt`. */
  add({ blobs = [], splices = [] }: Frame, bodyAt: number): void {
    let at = bodyAt;
    for (const [hash, length] of blobs) {
      this.#byHash.set(hash, { at, length });
      at += length;
    }
    for (const [hash, length, wholeHash, start, end] of splices) {
      const whole = this.#byHash.get(wholeHash);
      if (whole && !this.has(hash)) this.#byHash.set(hash, { at, length, splice: { whole, start, end } });
      at += length;
    }
  }
}

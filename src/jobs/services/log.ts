import { closeSync, ftruncateSync, readSync, writeSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { traceIgnored } from "../../core/trace.js";
import { createFile } from "../disk.js";
import { jobLimits } from "../limits.js";

export const droppedMarker = Buffer.from("... [earlier output dropped] ...\n");

/** The end of a log as text, with no colours and no half of a character. */
export const tailText = (end: Buffer): string => stripVTControlCharacters(end.toString().replace(/^\ufffd{1,3}/, ""));

/** A service's output, in a file of bounded size. */
export class ServiceLog {
  #fd: number | undefined;
  #size = 0;
  #shift = 0;
  #end = Buffer.alloc(0);
  /** The text that is still being waited for. */
  #awaited: string | undefined;

  constructor(path: string, awaited?: string) {
    this.#fd = createFile(path);
    this.#awaited = awaited;
  }

  get tail(): string {
    return tailText(this.#end.subarray(-jobLimits.logTailBytes));
  }

  /** A byte's offset in the whole output, minus its offset in the file. */
  get shift(): number {
    return this.#shift;
  }

  get hasShownText(): boolean {
    return this.#awaited === undefined;
  }

  /** True if the file was full, and its older part had to go. */
  push(chunk: Buffer): boolean {
    const recent = Buffer.concat([this.#end, chunk]);
    const awaited = this.#awaited ?? "";
    if (awaited && (recent.includes(awaited) || tailText(recent).includes(awaited))) this.#awaited = undefined;
    this.#end = recent.subarray(-jobLimits.logTailBytes - Buffer.byteLength(awaited));
    if (this.#fd === undefined) return false;
    const isFull = this.#size + chunk.length > jobLimits.serviceLogBytes;
    try {
      if (isFull) this.#cut(this.#fd);
      this.#size += writeSync(this.#fd, chunk, 0, chunk.length, this.#size);
    } catch (error) {
      // A full disk must not end the service or the host, and the tail is still here.
      traceIgnored("writing a service's log", error);
      return true;
    }
    return isFull;
  }

  #cut(fd: number): void {
    const kept = Buffer.alloc(Math.min(this.#size, jobLimits.serviceLogKeptBytes));
    readSync(fd, kept, 0, kept.length, this.#size - kept.length);
    const data = Buffer.concat([droppedMarker, kept.subarray(kept.indexOf("\n") + 1)]);
    const size = writeSync(fd, data, 0, data.length, 0);
    this.#shift += this.#size - size;
    this.#size = size;
    ftruncateSync(fd, this.#size);
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }
}

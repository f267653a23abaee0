// Copies of the project's files as they were before a command. Git's own objects would not do: filters and
// line-end settings change the bytes, and writing objects would touch the user's repository.

import { randomUUID } from "node:crypto";
import { closeSync, mkdirSync, openSync, type Stats, unlinkSync, writevSync } from "node:fs";
import { join } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import type { Project } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { type Entry, inspectQuietly, readAt, type Version } from "../files/entry.js";

export interface Seen {
  entry: Entry;
  ino: number;
  /** Absent if the file had changed so lately that another change might leave the same times. */
  stamp?: Pick<Stats, "ctimeMs" | "mtimeMs" | "size">;
  /** Where its bytes are in the store. */
  at?: number;
}

const batchBytes = 1024 * 1024;

export function isUnchanged({ stamp, ino }: Seen, stat: Stats | undefined): boolean {
  if (!stamp || !stat) return false;
  return (
    stamp.ctimeMs === stat.ctimeMs && stamp.mtimeMs === stat.mtimeMs && stamp.size === stat.size && ino === stat.ino
  );
}

/** How far behind a file's time may be on a file system that keeps only whole seconds. */
export const coarsenessOf = ({ ctimeMs }: Stats): number => (ctimeMs % 1_000 === 0 ? 2_000 : 0);
/** The longest that the kernel's clock for file times stands still. */
const tickMs = 20;

/** Keeps each file's bytes once, in a file with no name that goes when the host does. */
export class SnapshotStore {
  #latest = new Map<string, Seen>();
  #fd: number | undefined;
  #size = 0;
  #unwritten: Buffer[] = [];
  #written = 0;
  #users = 0;

  constructor(private readonly project: Project) {}

  /** What the absolute `paths` hold now. Only files that changed since the last snapshot are read. Call `release` when done. */
  async take(paths: string[], signal: AbortSignal): Promise<Map<string, Seen>> {
    this.#users++;
    const seen = new Map<string, Seen>();
    await inSlices(paths, (path) => {
      signal.throwIfAborted();
      const known = this.#latest.get(path);
      const now = known && isUnchanged(known, lstatOrNothing(path)) ? known : this.#read(path, known);
      if (now) seen.set(path, now);
    });
    this.#flush();
    this.#latest = seen;
    return seen;
  }

  #read(path: string, known: Seen | undefined): Seen | undefined {
    const { entry, data, stat } = inspectQuietly(
      path,
      Math.min(limits.journalFileBytes, limits.snapshotBytes - this.#size),
    );
    if (!stat || stat.isDirectory()) return undefined;
    const { ctimeMs, mtimeMs, size, ino } = stat;
    const stamp = Date.now() - ctimeMs > tickMs + coarsenessOf(stat) ? { ctimeMs, mtimeMs, size } : undefined;
    if (!data || entry.kind !== "file") return { entry, ino, stamp };
    if (known?.entry.kind === "file" && known.entry.hash === entry.hash) return { entry, ino, stamp, at: known.at };
    const at = this.#size;
    this.#size += data.length;
    if (this.#unwritten.push(data) >= 512 || this.#size - this.#written > batchBytes) this.#flush();
    return { entry, ino, stamp, at };
  }

  #flush(): void {
    if (this.#size === this.#written) return void this.#unwritten.splice(0);
    if (this.#fd === undefined) {
      const file = join(this.project.records, `snapshot-${randomUUID()}`);
      mkdirSync(this.project.records, { recursive: true, mode: 0o700 });
      this.#fd = openSync(file, "wx+", 0o600);
      unlinkSync(file);
    }
    if (writevSync(this.#fd, this.#unwritten, this.#written) < this.#size - this.#written)
      throw new Error("the disk is full");
    this.#written = this.#size;
    this.#unwritten = [];
  }

  load({ entry, at }: Seen): Version {
    if (entry.kind !== "file" || at === undefined) return { entry };
    return { entry, data: this.#fd === undefined ? Buffer.alloc(0) : readAt(this.#fd, at, entry.size) };
  }

  /** Once nobody needs them, old copies go if they have come to outweigh the current ones. */
  release(): void {
    if (--this.#users > 0) return;
    let live = 0;
    for (const { entry, at } of this.#latest.values())
      if (entry.kind === "file" && at !== undefined) live += entry.size;
    if (
      this.#size > this.#written ||
      this.#size - live > Math.min(live + limits.journalFileBytes, limits.snapshotBytes / 4)
    )
      this.close();
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
    this.#latest = new Map();
    this.#unwritten = [];
    this.#size = this.#written = 0;
  }
}

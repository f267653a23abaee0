// How the project differs from a snapshot.

import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { digest } from "../../core/encoding.js";
import { lstatOrNothing } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { inSlices } from "../../core/queues.js";
import type { Version } from "../change-set/entry.js";
import { absent, inspectQuietly } from "../change-set/entry.js";
import { isMisread } from "../change-set/walk.js";
import { isBlobOf, readBlobs } from "./git-objects.js";
import type { Seen } from "./seen.js";
import { changedAmong, isSince } from "./seen.js";
import type { Snapshot } from "./snapshot.js";
import type { Watched } from "./watched.js";

export interface Difference {
  path: string;
  before: Version;
  after: Version;
  /** The file came from there, and nothing has its bytes. */
  movedFrom?: string;
  /** Why it must not be taken back. */
  lost?: string;
}

const blobBatchBytes = 32 * 1024 * 1024;
const cameFromElsewhere = "a command moved it here from a place that is not watched";

const hasBytes = ({ entry, blob, at }: Seen): boolean =>
  entry.kind !== "file" || at !== undefined || (blob !== undefined && blob.size <= limits.journalFileBytes);

export class Comparison {
  /** What has changed, by a look at its times. */
  readonly #suspects = new Map<string, Seen>();
  /** By inode: the paths whose file or folder has gone from there. */
  readonly #departed = new Map<number, string>();
  /** By their new path: files that have no bytes kept, and were moved. */
  readonly #moves = new Map<string, string>();
  readonly #arrivals = new Map<string, string | undefined>();
  /** Names that are not UTF-8, and that have come or gone. */
  readonly misread: string[] = [];
  /** Why the files could not be listed again, so that new ones are not known. */
  listingFailure: string | undefined;

  constructor(private readonly snapshot: Snapshot) {}

  get isEmpty(): boolean {
    return this.#suspects.size + this.#arrivals.size === 0;
  }

  async findChanged(): Promise<void> {
    for (const [path, stat] of await changedAmong(this.snapshot.seen)) {
      const seen = this.snapshot.seen.get(path) as Seen;
      if (stat?.ino !== seen.ino) this.#departed.set(seen.ino, path);
      const isSameFolder =
        seen.entry.kind === "folder" && stat?.isDirectory() && (stat.mode & 0o7777) === seen.entry.mode;
      if (!isSameFolder) this.#suspects.set(path, seen);
    }
  }

  /** Without a birth time, a new file that was given an old time passes for a moved one, which errs on the safe side. */
  #isNew(stat: Stats): boolean {
    return isSince(stat.birthtimeMs || stat.mtimeMs, this.snapshot.markerMs);
  }

  /** Whether it is known where an old file was. If nothing has its bytes, the move itself is recorded. */
  #traceOrigin(path: string, stat: Stats): boolean {
    const { seen, ignored } = this.snapshot;
    const watched = this.#departed.get(stat.ino);
    const [unwatched] = ignored.get(stat.ino) ?? [];
    const isGone = unwatched !== undefined && unwatched !== path && !lstatOrNothing(unwatched);
    const origin = watched ?? (isGone ? unwatched : undefined);
    if (origin === undefined) return false;
    const old = seen.get(origin);
    if (!old || !hasBytes(old)) this.#moves.set(path, origin);
    return true;
  }

  /** Call it after `findChanged`. */
  async findCreated(now: Watched): Promise<void> {
    const { seen, watched, markerMs } = this.snapshot;
    const unseen = now.files.filter((path) => !seen.has(path));
    // Such a name leads nowhere, so it is never among those that were seen.
    const misreadBefore = new Set(watched.files.filter(isMisread));
    for (const path of unseen.filter(isMisread)) {
      if (misreadBefore.has(path)) misreadBefore.delete(path);
      else this.misread.push(path);
    }
    this.misread.push(...misreadBefore);
    for (const path of this.#suspects.keys()) {
      const stat = lstatOrNothing(path);
      if (stat?.isFile() && stat.ino !== seen.get(path)?.ino && !this.#isNew(stat)) this.#traceOrigin(path, stat);
    }
    await inSlices(unseen, (path) => {
      const stat = lstatOrNothing(path);
      if (!stat || stat.isDirectory()) return;
      const isKnown = this.#isNew(stat) || this.#traceOrigin(path, stat);
      // A file that git has only stopped ignoring was there all along.
      if (!isKnown && !isSince(stat.ctimeMs, markerMs) && watched.overlooks(path)) return;
      // So was one that is still the same file, though it has been changed.
      const wasHere = !isKnown && watched.overlooks(path);
      this.#arrivals.set(path, isKnown ? undefined : wasHere ? "git ignored it before" : cameFromElsewhere);
      this.#addNewFolders(dirname(path));
    });
  }

  #addNewFolders(folder: string): void {
    const stat = this.snapshot.seen.has(folder) || this.#arrivals.has(folder) ? undefined : lstatOrNothing(folder);
    if (!stat || !(this.#isNew(stat) || this.#departed.has(stat.ino))) return;
    this.#arrivals.set(folder, undefined);
    this.#addNewFolders(dirname(folder));
  }

  #bytesOf({ entry, blob, at }: Seen, blobs: Map<string, Buffer>): Version {
    if (entry.kind !== "file") return { entry };
    const data = at === undefined ? blobs.get(blob?.id ?? "") : this.snapshot.copies.read(at, entry.size);
    return { entry: data && !entry.hash ? { ...entry, hash: digest(data) } : entry, data };
  }

  /** The suspects in groups whose blobs fit in memory. A file that was only touched needs none. */
  *#batches(): Generator<[string, Seen][]> {
    let batch: [string, Seen][] = [];
    let bytes = 0;
    for (const [path, seen] of this.#suspects) {
      const isSameSize = seen.blob && lstatOrNothing(path)?.size === seen.blob.size;
      const now = isSameSize ? inspectQuietly(path) : absent;
      const isSameMode = now.entry.kind === "file" && seen.entry.kind === "file" && now.entry.mode === seen.entry.mode;
      if (seen.blob && now.data && isSameMode && isBlobOf(seen.blob, now.data)) continue;
      batch.push([path, seen]);
      bytes += hasBytes(seen) ? (seen.blob?.size ?? 0) : 0;
      if (bytes < blobBatchBytes) continue;
      yield batch;
      batch = [];
      bytes = 0;
    }
    yield batch;
  }

  /** A move comes as one difference, at its new path, and before any other of its old path. */
  async *differences(): AsyncGenerator<Difference> {
    const { query } = this.snapshot;
    const origins = new Set(this.#moves.values());
    const late: Difference[] = [];
    for (const batch of this.#batches()) {
      const wanted = batch.flatMap(([, seen]) => (seen.blob && hasBytes(seen) ? [seen.blob] : []));
      const blobs = query ? await readBlobs(query, wanted) : new Map();
      for (const [path, seen] of batch) {
        const isOrigin = origins.has(path);
        const before = this.#bytesOf(seen, blobs);
        const difference = { path, before, after: inspectQuietly(path), movedFrom: this.#moves.get(path) };
        if (isOrigin) late.push(difference);
        else yield difference;
      }
    }
    for (const [path, lost] of this.#arrivals)
      yield { path, before: absent, after: inspectQuietly(path), movedFrom: this.#moves.get(path), lost };
    yield* late;
  }
}

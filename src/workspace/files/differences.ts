// How the project differs from a snapshot.

import type { Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import { digest } from "../../core/encoding.js";
import { lstatOrNothing } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { ancestorsOf } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";
import type { Version } from "../change-set/entry.js";
import { absent, inspectQuietly, sizeOfEntry } from "../change-set/entry.js";
import { companionsOf, databaseOf, isDatabase, logsOf } from "./databases.js";
import { isBlobOf, readBlobs } from "./git-objects.js";
import { isLog } from "./rebuildable.js";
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
  /** Git ignored the file, or ignores the new one. */
  isIgnored?: boolean;
  /** It is one of several files of a changed database, whose old bytes are of use only together. It may be unchanged. */
  isCompanion?: boolean;
}

const blobBatchBytes = 32 * 1024 * 1024;
const cameFromElsewhere = "a command moved it here from a place that is not watched";

export const hasBytes = ({ entry, blob, at }: Seen): boolean =>
  entry.kind !== "file" || at !== undefined || (blob !== undefined && blob.size <= limits.journalFileBytes);

/** Where the bytes are not at hand, the same file with more in it passes for that. */
function isOnlyAppended({ path, before, after }: Difference): boolean {
  const [old, now] = [before.entry, after.entry];
  if (old.kind !== "file" || now.kind !== "file" || now.mode !== old.mode || now.size <= old.size) return false;
  if (isDatabase(path, after.data)) return false;
  if (!before.data || !after.data) return old.fileId === now.fileId;
  return before.data.equals(after.data.subarray(0, old.size));
}

/** The part of a snapshot that tells what its own files held. */
interface Basis extends Pick<Snapshot, "seen" | "markerMs" | "query"> {
  copies: Pick<Snapshot["copies"], "read">;
  watched: Pick<Watched, "serverMarkers">;
}

export class Comparison {
  /** What has changed, by a look at its times. */
  readonly #suspects = new Map<string, Seen>();
  /** By inode: the paths whose file or folder has gone from there. */
  readonly #departed = new Map<number, string>();
  /** By their new path: files that have no bytes kept, and were moved. */
  readonly #moves = new Map<string, string>();
  readonly #arrivals = new Map<string, Pick<Difference, "lost" | "isIgnored">>();
  readonly #companions = new Set<string>();
  /** The roots of the repositories that have been made, or moved here. */
  readonly newRepositories: string[] = [];
  /** Why the files could not be listed again, so that new ones are not known. */
  listingFailure: string | undefined;

  constructor(private readonly snapshot: Basis) {}

  get isEmpty(): boolean {
    return this.#suspects.size + this.#arrivals.size + this.newRepositories.length === 0;
  }

  async findChanged(): Promise<void> {
    for (const [path, stat] of await changedAmong(this.snapshot.seen)) {
      const seen = this.snapshot.seen.get(path) as Seen;
      const isRewrittenLog = seen.isIgnored && isLog(basename(path)) && stat?.isFile();
      const isIdleDatabaseLog = databaseOf(path) !== path && seen.isIgnored && !sizeOfEntry(seen.entry) && !stat?.size;
      if (isRewrittenLog || isIdleDatabaseLog || this.#isServers(path)) continue;
      // A folder that takes a file's place may get its inode too.
      if (stat?.ino !== seen.ino || stat.isDirectory() !== (seen.entry.kind === "folder"))
        this.#departed.set(seen.ino, path);
      const isSameFolder =
        seen.entry.kind === "folder" && stat?.isDirectory() && (stat.mode & 0o7777) === seen.entry.mode;
      if (!isSameFolder) this.#suspects.set(path, seen);
    }
  }

  /** A database server writes its folder at any time, so that counts only once it has been removed. */
  #isServers(path: string): boolean {
    const { serverMarkers } = this.snapshot.watched;
    if (serverMarkers.size === 0) return false;
    const marker = ancestorsOf(path)
      .map((folder) => serverMarkers.get(folder))
      .findLast(Boolean);
    return marker !== undefined && lstatOrNothing(marker) !== undefined;
  }

  /** Without a birth time, a new file that was given an old time passes for a moved one, which errs on the safe side. */
  #isNew(stat: Stats): boolean {
    return isSince(stat.birthtimeMs || stat.mtimeMs, this.snapshot.markerMs);
  }

  /** Whether it is known where an old file was. If nothing has its bytes, the move itself is recorded. */
  #traceOrigin(path: string, stat: Stats): boolean {
    const origin = this.#departed.get(stat.ino);
    if (origin === undefined) return false;
    if (!hasBytes(this.snapshot.seen.get(origin) as Seen)) this.#moves.set(path, origin);
    return true;
  }

  /** Call it after `findChanged`. */
  async findCreated(watched: Watched, now: Watched): Promise<void> {
    const { seen, markerMs } = this.snapshot;
    // An ignored file that was only made is no change, so these matter only if something may have been moved there.
    if (this.#departed.size > 0) await now.addIgnored();
    const unseen = now.files.filter((path) => !seen.has(path) && !this.#isServers(path));
    for (const root of now.repositories.filter((each) => !watched.repositories.includes(each))) {
      const stat = lstatOrNothing(join(root, ".git"));
      if (stat && (this.#isNew(stat) || !watched.overlooks(root))) this.newRepositories.push(root);
    }
    for (const path of this.#suspects.keys()) {
      const stat = lstatOrNothing(path);
      if (stat?.isFile() && stat.ino !== seen.get(path)?.ino && !this.#isNew(stat)) this.#traceOrigin(path, stat);
    }
    await inSlices(unseen, (path) => {
      const stat = lstatOrNothing(path);
      if (!stat || stat.isDirectory()) return;
      if (now.ignored.has(path)) {
        const isMoved = !this.#isNew(stat) && this.#traceOrigin(path, stat);
        if (isMoved || this.#isInPlaceOfFile(path)) this.#addArrival(path, { isIgnored: true });
        return;
      }
      if (this.#isNew(stat) || this.#traceOrigin(path, stat)) return this.#addArrival(path, {});
      if (!watched.overlooks(path)) return this.#addArrival(path, { lost: cameFromElsewhere });
      // It was there all along, and has only begun to be watched.
      if (isSince(stat.ctimeMs, markerMs)) this.#addArrival(path, { lost: "it was not watched before" });
    });
    await inSlices(now.folders, (folder) => this.#considerFolder(folder, now));
    await inSlices(seen.keys(), (path) => isDatabase(path) && this.#findNewLogs(path));
  }

  /** An empty folder that was only made is no change, unless it would keep undo from removing another. */
  #considerFolder(folder: string, now: Watched): void {
    if (this.snapshot.seen.has(folder)) return;
    const stat = lstatOrNothing(folder);
    const isMoved = stat !== undefined && !this.#isNew(stat) && this.#departed.has(stat.ino);
    const isInNewFolder = this.#arrivals.has(dirname(folder)) && !now.ignored.has(folder);
    if (isMoved || isInNewFolder || this.#isInPlaceOfFile(folder)) this.#addNewFolders(folder);
  }

  /** A change to a database may be in a new log alone, which is then no file that was only made. */
  #findNewLogs(database: string): void {
    for (const log of logsOf(database)) {
      const isNew = !this.snapshot.seen.has(log) && !this.#arrivals.has(log);
      if (isNew && lstatOrNothing(log)?.size) this.#arrivals.set(log, { isIgnored: true });
    }
  }

  /** Whether a folder above the path was a file. That can come back only if all in the folder goes. */
  #isInPlaceOfFile(path: string): boolean {
    return ancestorsOf(dirname(path)).some(
      (folder) => (this.#suspects.get(folder)?.entry.kind ?? "folder") !== "folder",
    );
  }

  #addArrival(path: string, about: Pick<Difference, "lost" | "isIgnored">): void {
    this.#arrivals.set(path, about);
    this.#addNewFolders(dirname(path));
  }

  #addNewFolders(folder: string): void {
    const stat = this.snapshot.seen.has(folder) || this.#arrivals.has(folder) ? undefined : lstatOrNothing(folder);
    if (stat && (this.#isNew(stat) || this.#departed.has(stat.ino))) this.#addArrival(folder, {});
  }

  /** A database is one thing in several files. Call it last. */
  findCompanions(): void {
    for (const path of [...this.#suspects.keys(), ...this.#arrivals.keys()]) {
      for (const companion of companionsOf(path)) {
        const seen = this.snapshot.seen.get(companion);
        if (seen?.entry.kind !== "file" || !hasBytes(seen)) continue;
        this.#companions.add(companion).add(path);
        this.#suspects.set(companion, seen);
      }
    }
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
      const isSameSize = seen.blob && !this.#companions.has(path) && lstatOrNothing(path)?.size === seen.blob.size;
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

  /** Whether another watched file was moved over this one. */
  #isEndOfMove({ ino }: Seen, { stat }: Version): boolean {
    return stat !== undefined && stat.ino !== ino && !this.#isNew(stat) && this.#departed.has(stat.ino);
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
        const { isIgnored } = seen;
        const isCompanion = this.#companions.has(path);
        const after = inspectQuietly(path);
        const difference = { path, before, after, movedFrom: this.#moves.get(path), isIgnored, isCompanion };
        if (isIgnored && !isCompanion && !this.#isEndOfMove(seen, after) && isOnlyAppended(difference)) continue;
        if (isOrigin) late.push(difference);
        else yield difference;
      }
    }
    for (const [path, about] of this.#arrivals)
      yield { path, before: absent, after: inspectQuietly(path), movedFrom: this.#moves.get(path), ...about };
    yield* late;
  }
}

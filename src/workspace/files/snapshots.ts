// The FileIndex's part in the writer: what the files held at one moment, and what has changed since.

import type { Stats } from "node:fs";
import { basename } from "node:path";
import { toFailure } from "../../core/errors.js";
import { lstatOrNothing, stampOf } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import type { Project } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { fileEntry, inspectQuietly, sizeOfEntry } from "../change-set/entry.js";
import { Copies, fileClock } from "./copies.js";
import { Comparison } from "./differences.js";
import { FileIndex } from "./file-index.js";
import type { CleanFiles } from "./git-objects.js";
import { cleanFiles, exactBlob, indexFile, type Pinning, pinObjects } from "./git-objects.js";
import { isLog } from "./rebuildable.js";
import type { Seen, SeenFiles, Stamps } from "./seen.js";
import { changedAmong, hasOtherStamps, isSince, stampsOf } from "./seen.js";
import type { Snapshot } from "./snapshot.js";
import { unwatchedStampsOf } from "./unwatched.js";
import { Watched } from "./watched.js";

/** What the last snapshot found. A file's part of it is used again only if the file still has its stamp. */
interface Known {
  seen: SeenFiles;
  /** By store of git's objects: the generation in which the blobs were found. */
  generations: Map<string, string>;
}

interface Taking extends Pick<Snapshot, "watched" | "markerMs" | "query"> {
  pins: Pinning[];
  signal: AbortSignal;
}

type Fresh = [path: string, stat: Stats];

/** Fewer files than this are copied sooner than git is asked about them. */
const fewFiles = 100;
const fewBytes = 4 * 1024 * 1024;

/** One project's snapshots. Each reads only the files that have changed since the last. */
export class Snapshots {
  #known: Known = { seen: new Map(), generations: new Map() };
  #copies: Copies;
  #users = 0;
  /** Whether a write to the copies has failed. */
  #hasCopyFailed = false;

  constructor(private readonly project: Project) {
    this.#copies = new Copies(project);
  }

  #watched(query: GitQuery | undefined, signal: AbortSignal, earlier?: Watched): Promise<Watched> {
    return Watched.of(this.project, new FileIndex(this.project, async () => query), signal, earlier);
  }

  /** Call `release` when done, also if it throws. */
  async snapshot(query: GitQuery | undefined, signal: AbortSignal): Promise<Snapshot> {
    this.#users++;
    const startedAt = Date.now();
    const markerMs = fileClock(this.project);
    const earlier = this.#known;
    const [watched, changed] = await Promise.all([this.#watched(query, signal), changedAmong(earlier.seen, signal)]);
    const pins = await this.#pin(watched.repositories);
    const generations = new Map(pins.map(({ store, generation }) => [store, generation]));
    const hasBlobs = [...earlier.generations].every(([store, generation]) => generations.get(store) === generation);

    const seen = new Map<string, Seen>();
    const unknown: string[] = [];
    await inSlices(watched.files, (path) => {
      const file = hasBlobs && !changed.has(path) ? earlier.seen.get(path) : undefined;
      if (file?.stamp === undefined || (file.isIgnored ?? false) !== watched.ignored.has(path)) unknown.push(path);
      else seen.set(path, file);
    });
    try {
      await this.#addUnknown(unknown, seen, { watched, pins, markerMs, query, signal });
    } finally {
      // What has been learnt outlasts a cancel.
      if (seen.size > 0) this.#known = { seen, generations };
    }
    const listStamps = await this.#addFolders(watched, seen);
    const unwatchedStamps = unwatchedStampsOf(watched);
    const copies = this.#copies;
    return { markerMs, startedAt, query, watched, seen, listStamps, unwatchedStamps, copies };
  }

  /** Nothing cancels this, since what a cancelled run's commands changed must be recorded too. */
  async changedSince(snapshot: Snapshot): Promise<Comparison> {
    const comparison = new Comparison(snapshot);
    const { query, watched, listStamps, markerMs } = snapshot;
    const list = (): Promise<Watched | undefined> =>
      this.#watched(query, new AbortController().signal, watched).catch((error) => {
        comparison.listingFailure = toFailure(error).message;
        return undefined;
      });
    // A file cannot come or go without a change to its folder, so most commands leave nothing to ask git about.
    const listing = hasOtherStamps(listStamps, markerMs) ? list() : undefined;
    const [now] = await Promise.all([listing, comparison.findChanged()]);
    if (now) await comparison.findCreated(watched, now);
    comparison.findCompanions();
    return comparison;
  }

  async #addUnknown(paths: string[], seen: Map<string, Seen>, taking: Taking): Promise<void> {
    const { watched, pins, signal } = taking;
    // The first time every file is unknown, so git can work while they are looked at.
    const early = this.#known.seen.size === 0 ? this.#findBlobs(taking) : undefined;
    const fresh: Fresh[] = [];
    const look = (path: string): void => {
      const stat = lstatOrNothing(path);
      if (stat?.isFile() || stat?.isSymbolicLink()) fresh.push([path, stat]);
    };
    await inSlices(paths, look, signal);

    // Git has no blob for a file that changed after its index was written.
    const indexedMs = Math.max(...pins.map((pin) => pin.indexedMs));
    const mayBeClean = fresh.filter(([path, { ctimeMs }]) => ctimeMs <= indexedMs && !watched.ignored.has(path));
    const isWorthAsking = mayBeClean.length > fewFiles || bytesToCopy(mayBeClean) > fewBytes;
    const clean = await (early ?? (isWorthAsking ? this.#findBlobs(taking) : []));
    await this.#learn(fresh, clean, seen, taking);
  }

  async #pin(repositories: string[]): Promise<Pinning[]> {
    const pins: Pinning[] = [];
    for (const root of repositories) {
      const pinning = await pinObjects(this.project, root).catch(ignoring(`pinning git's objects in ${root}`));
      if (pinning) pins.push(pinning);
    }
    return pins;
  }

  async #findBlobs({ pins, query, signal }: Taking): Promise<CleanFiles[]> {
    const found: CleanFiles[] = [];
    for (const pin of pins) {
      const clean =
        query && (await cleanFiles(query, pin, signal).catch(ignoring(`finding clean files in ${pin.root}`)));
      if (clean) found.push(clean);
    }
    return found;
  }

  /** Small files come first, so that a few large ones cannot take their room. */
  async #learn(
    fresh: Fresh[],
    clean: CleanFiles[],
    seen: Map<string, Seen>,
    { watched, markerMs, signal }: Taking,
  ): Promise<void> {
    const remember = (path: string, file: Seen | undefined): void => {
      if (file) seen.set(path, file);
    };
    const toCopy: Fresh[] = [];
    for (const [path, stat] of fresh) {
      const repository = clean.find(({ blobs }) => blobs.has(path));
      const blob = repository && exactBlob(repository, path, stat);
      if (blob && !isSince(stat.ctimeMs, markerMs))
        remember(path, { entry: fileEntry(stat), ino: stat.ino, stamp: stampOf(stat), blob });
      else toCopy.push([path, stat]);
    }
    toCopy.sort(([, a], [, b]) => a.size - b.size);
    let ignoredRoom = limits.ignoredCopyBytes - ignoredBytesCopied(seen);
    const copy = (path: string): Seen | undefined => {
      if (!watched.ignored.has(path)) return this.#copy(path, markerMs);
      // A log changes all the time, and would be copied again for each run.
      const maxBytes = Math.min(ignoredRoom, isLog(basename(path)) ? limits.logCopyBytes : Infinity);
      const file = this.#copy(path, markerMs, maxBytes);
      if (file?.at !== undefined) ignoredRoom -= sizeOfEntry(file.entry);
      return file && { ...file, isIgnored: true };
    };
    try {
      await inSlices(toCopy, ([path]) => remember(path, copy(path)), signal);
      this.#copies.flush();
    } catch (error) {
      this.#hasCopyFailed ||= !signal.aborted;
      throw error;
    }
  }

  #copy(path: string, markerMs: number, maxBytes = Infinity): Seen | undefined {
    const room = limits.snapshotBytes - this.#copies.size;
    const { entry, data, stat } = inspectQuietly(path, Math.min(limits.journalFileBytes, room, maxBytes));
    if (!stat || stat.isDirectory()) return undefined;
    const stamp = isSince(stat.ctimeMs, markerMs) ? undefined : stampOf(stat);
    const file: Seen = { entry, ino: stat.ino, stamp };
    if (!data || entry.kind !== "file") return file;
    const known = this.#known.seen.get(path);
    const isCopied = known?.entry.kind === "file" && known.entry.hash === entry.hash;
    return { ...file, at: isCopied ? known.at : this.#copies.add(data) };
  }

  /** Returns the snapshot's `listStamps`. */
  async #addFolders({ folders, repositories }: Watched, seen: Map<string, Seen>): Promise<Stamps> {
    const stamps = stampsOf(repositories.map(indexFile));
    await inSlices(folders, (folder) => {
      const stat = lstatOrNothing(folder);
      stamps.set(folder, stampOf(stat));
      if (!stat?.isDirectory() || folder === this.project.worktree) return;
      seen.set(folder, { entry: { kind: "folder", mode: stat.mode & 0o7777 }, ino: stat.ino });
    });
    return stamps;
  }

  close(): void {
    this.#copies.close();
  }

  /** Once nobody needs them, old copies go if they have come to outweigh the current ones. */
  release(): void {
    this.#users--;
    if (this.#users > 0) return;
    let live = 0;
    for (const file of this.#known.seen.values()) if (file.at !== undefined) live += sizeOfEntry(file.entry);
    const dead = this.#copies.size - live;
    const isIndexLong = this.#copies.indexBytes > limits.snapshotBytes / 4;
    const isMostlyLive = dead <= Math.min(live + limits.journalFileBytes, limits.snapshotBytes / 4);
    if (!this.#hasCopyFailed && !isIndexLong && isMostlyLive) return;
    this.#copies.close();
    this.#copies = new Copies(this.project);
    const seen = new Map([...this.#known.seen].filter(([, { blob }]) => blob));
    this.#known = { seen, generations: this.#known.generations };
    this.#hasCopyFailed = false;
  }
}

function bytesToCopy(files: Fresh[]): number {
  return files.reduce((sum, [, { size }]) => sum + (size > limits.journalFileBytes ? 0 : size), 0);
}

function ignoredBytesCopied(seen: SeenFiles): number {
  let bytes = 0;
  for (const { isIgnored, at, entry } of seen.values()) if (isIgnored && at !== undefined) bytes += sizeOfEntry(entry);
  return bytes;
}

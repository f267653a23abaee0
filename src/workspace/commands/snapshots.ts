// What the project's files held before a run's first command.

import type { Stats } from "node:fs";
import { dirname, sep } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import { inMiB, limits } from "../../core/limits.js";
import type { Project } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import type { Entry } from "../change-set/entry.js";
import { fileEntry, inspectQuietly, sizeOfEntry } from "../change-set/entry.js";
import { Copies, fileClock } from "./copies.js";
import type { GitBlob } from "./git-objects.js";
import { cleanBlobs, pinObjects } from "./git-objects.js";
import type { AskGit } from "./listing.js";
import { gitAsker, Listing } from "./listing.js";

export interface Seen {
  entry: Entry;
  ino: number;
  /** Absent if the file had changed so lately that another change might leave the same times. */
  ctimeMs?: number;
  /** Where its bytes are: in git, among our copies, or nowhere if there is no room for them. */
  blob?: GitBlob;
  at?: number;
}

export interface Snapshot {
  /** By the file clock, and by the one that steps are stamped with. */
  markerMs: number;
  startedAt: number;
  listing: Listing;
  /** Files, links and the folders that lead to them. */
  seen: Map<string, Seen>;
  /** The ignored files by inode, which is enough to move one back. */
  ignored: Map<number, [path: string, entry: Entry]>;
  copies: Copies;
}

/** Whether a file's time is not before the marker. Some file systems keep only every other second. */
export const isSince = (timeMs: number, markerMs: number): boolean =>
  timeMs >= markerMs - (timeMs % 1_000 === 0 ? 2_000 : 0);

export function isUnchanged({ entry, ino, ctimeMs }: Seen, stat: Stats | undefined): boolean {
  if (!stat || ctimeMs !== stat.ctimeMs || ino !== stat.ino) return false;
  return entry.kind !== "file" || entry.size === stat.size;
}

/** Fewer files than this are copied sooner than git is asked about them. */
const fewFiles = 100;
const fewBytes = 4 * 1024 * 1024;
const mostIgnored = 5_000;

/** One project's snapshots. Each reads only the files that have changed since the last. */
export class Snapshots {
  #known = new Map<string, Seen>();
  #copies: Copies;
  #users = 0;
  #isSpoilt = false;

  constructor(private readonly project: Project) {
    this.#copies = new Copies(project);
  }

  /** Call `release` when done, also if it throws. */
  async take(query: GitQuery | undefined, signal: AbortSignal): Promise<Snapshot> {
    this.#users++;
    const startedAt = Date.now();
    const markerMs = fileClock(this.project);
    const listed = new Listing(this.project, askerOf(query, signal)).read();
    const [listing, seen] = await Promise.all([listed, this.#stillKnown(signal)]);
    const stores = await this.#pin(listing.repositories);
    if (this.#known.size === 0) seen.clear();
    const findBlobs = (): Promise<Map<string, GitBlob>[]> => this.#findBlobs(query, stores, signal);
    // The first time nearly every file is new, so git can work while they are looked at.
    const early = seen.size === 0 ? findBlobs() : undefined;
    for (const path of seen.keys()) if (!listing.files.has(path)) seen.delete(path);
    const fresh: [string, Stats][] = [];
    const look = (path: string): void => {
      const stat = lstatOrNothing(path);
      if (stat && !stat.isDirectory()) fresh.push([path, stat]);
    };
    await inSlices(
      [...listing.files].filter((path) => !seen.has(path)),
      look,
      signal,
    );
    const bytes = fresh.reduce((sum, [, { size }]) => sum + (size > limits.journalFileBytes ? 0 : size), 0);
    const blobs = await (early ?? (fresh.length > fewFiles || bytes > fewBytes ? findBlobs() : []));
    if (listing.repositories.length === 0 && bytes > limits.plainSnapshotBytes)
      throw new Error(`outside git, the limit is ${inMiB(limits.plainSnapshotBytes)}`);
    await this.#learn(fresh, blobs, seen, markerMs, signal);
    this.#known = new Map(seen);
    this.#addFolders(seen);
    return { markerMs, startedAt, listing, seen, ignored: ignoredFiles(listing), copies: this.#copies };
  }

  /** The files of earlier snapshots that have not changed. */
  async #stillKnown(signal: AbortSignal): Promise<Map<string, Seen>> {
    const same = new Map<string, Seen>();
    const check = ([path, known]: [string, Seen]): void => {
      if (isUnchanged(known, lstatOrNothing(path))) same.set(path, known);
    };
    await inSlices(this.#known, check, signal);
    return same;
  }

  /** By repository: where its objects are pinned. */
  async #pin(repositories: string[]): Promise<Map<string, string>> {
    const stores = new Map<string, string>();
    for (const root of repositories) {
      const pinning = await pinObjects(this.project, root).catch(ignoring(`pinning git's objects in ${root}`));
      if (pinning) stores.set(root, pinning.store);
      if (pinning?.hasDropped) this.#known.clear();
    }
    return stores;
  }

  async #findBlobs(
    query: GitQuery | undefined,
    stores: Map<string, string>,
    signal: AbortSignal,
  ): Promise<Map<string, GitBlob>[]> {
    const found: Map<string, GitBlob>[] = [];
    for (const [root, store] of stores) {
      const blobs =
        query && (await cleanBlobs(query, root, store, signal).catch(ignoring(`finding clean files in ${root}`)));
      if (blobs) found.push(blobs);
    }
    return found;
  }

  /** Small files come first, so that a few large ones cannot take their room. What is learnt outlasts a cancel. */
  async #learn(
    fresh: [string, Stats][],
    blobs: Map<string, GitBlob>[],
    seen: Map<string, Seen>,
    markerMs: number,
    signal: AbortSignal,
  ): Promise<void> {
    const remember = (path: string, file: Seen | undefined): void => {
      if (!file) return;
      seen.set(path, file);
      this.#known.set(path, file);
    };
    const toCopy: [string, Stats][] = [];
    for (const [path, stat] of fresh) {
      const blob = blobs.find((some) => some.has(path))?.get(path);
      const isExact = stat.isFile() && blob?.size === stat.size && !isSince(stat.ctimeMs, markerMs);
      if (isExact) remember(path, { entry: fileEntry(stat), ino: stat.ino, ctimeMs: stat.ctimeMs, blob });
      else toCopy.push([path, stat]);
    }
    toCopy.sort(([, a], [, b]) => a.size - b.size);
    try {
      await inSlices(toCopy, ([path]) => remember(path, this.#copy(path, markerMs)), signal);
      this.#copies.flush();
    } catch (error) {
      this.#isSpoilt ||= !signal.aborted;
      throw error;
    }
  }

  #copy(path: string, markerMs: number): Seen | undefined {
    const room = limits.snapshotBytes - this.#copies.size;
    const { entry, data, stat } = inspectQuietly(path, Math.min(limits.journalFileBytes, room));
    if (!stat || stat.isDirectory()) return undefined;
    const file: Seen = { entry, ino: stat.ino, ctimeMs: isSince(stat.ctimeMs, markerMs) ? undefined : stat.ctimeMs };
    if (!data || entry.kind !== "file") return file;
    const known = this.#known.get(path);
    const isCopied = known?.entry.kind === "file" && known.entry.hash === entry.hash;
    return { ...file, at: isCopied ? known.at : this.#copies.add(data) };
  }

  #addFolders(seen: Map<string, Seen>): void {
    const { worktree } = this.project;
    let last = "";
    for (const path of seen.keys()) {
      // Most files follow a sibling.
      if (path.lastIndexOf(sep) === last.length && path.startsWith(last)) continue;
      const folder = dirname(path);
      last = folder;
      const stat = folder === worktree || seen.has(folder) ? undefined : lstatOrNothing(folder);
      if (stat?.isDirectory()) seen.set(folder, { entry: { kind: "folder", mode: stat.mode & 0o7777 }, ino: stat.ino });
    }
  }

  /** Once nobody needs them, old copies go if they have come to outweigh the current ones. */
  release(): void {
    if (--this.#users > 0) return;
    let live = 0;
    for (const { entry, at } of this.#known.values()) if (at !== undefined) live += sizeOfEntry(entry);
    const dead = this.#copies.size - live;
    if (!this.#isSpoilt && dead <= Math.min(live + limits.journalFileBytes, limits.snapshotBytes / 4)) return;
    this.#copies.close();
    this.#copies = new Copies(this.project);
    this.#known = new Map([...this.#known].filter(([, { blob }]) => blob));
    this.#isSpoilt = false;
  }
}

export function askerOf(query: GitQuery | undefined, signal?: AbortSignal): AskGit {
  return query ? gitAsker(query, signal) : () => Promise.reject(new Error("git is not on PATH"));
}

function ignoredFiles({ ignored }: Listing): Snapshot["ignored"] {
  const files: Snapshot["ignored"] = new Map();
  for (const path of [...ignored].slice(0, mostIgnored)) {
    const stat = lstatOrNothing(path);
    if (stat?.isFile()) files.set(stat.ino, [path, fileEntry(stat)]);
  }
  return files;
}

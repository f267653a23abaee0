// What the project's files held before a run's first command.

import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import { inMiB, limits } from "../../core/limits.js";
import { isDirectlyIn } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { attempt, ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import type { Entry } from "../change-set/entry.js";
import { fileEntry, inspectQuietly, sizeOfEntry } from "../change-set/entry.js";
import { Copies, fileClock } from "./copies.js";
import type { CleanFiles } from "./git-objects.js";
import { cleanFiles, exactBlob, type Pinning, pinObjects } from "./git-objects.js";
import { Head } from "./head.js";
import { Listing } from "./listing.js";
import { RepositoryLists } from "./repository-lists.js";
import { load, save } from "./saved.js";
import type { Known, Seen } from "./seen.js";
import { changedAmong } from "./seen.js";
import { prepareLook } from "./shared-look.js";
import { isSince } from "./stamps.js";

export interface Snapshot extends Pick<Known, "seen" | "missing"> {
  /** By the file clock, and by the one that steps are stamped with. */
  markerMs: number;
  startedAt: number;
  listing: Listing;
  /** The ignored files by inode, which is enough to move one back. */
  ignored: Map<number, [path: string, entry: Entry]>;
  copies: Copies;
}

interface Taking extends Pick<Snapshot, "listing" | "markerMs"> {
  pins: Pinning[];
  query: GitQuery | undefined;
  signal: AbortSignal;
}

/** Fewer files than this are copied sooner than git is asked about them. */
const fewFiles = 100;
const fewBytes = 4 * 1024 * 1024;
const mostIgnored = 5_000;
const rehearsalDelayMs = 50;
const rehearsedFiles = 12_000;

/** One project's snapshots. Each reads only the files that have changed since the last, which may be another writer's. */
export class Snapshots {
  readonly #head: Head;
  readonly #lists: RepositoryLists;
  #known: Known = { seen: new Map(), missing: [], generations: new Map() };
  #copies: Copies;
  #users = 0;
  #isSpoilt = false;
  #isLoaded = false;
  /** The repositories of the last snapshot. */
  #roots: string[] = [];
  /** The answers that are on disk already, unless more blobs have been found since. */
  #saved = new Set<unknown>();

  constructor(private readonly project: Project) {
    this.#head = new Head(project.worktree);
    this.#lists = new RepositoryLists(project);
    this.#copies = new Copies(project);
  }

  /** Takes over what an earlier writer knew. */
  #load(): void {
    if (this.#isLoaded) return;
    this.#isLoaded = true;
    const saved = attempt("loading what is known of the files", () => load(this.project));
    if (!saved) return;
    this.#head.known = saved.head;
    for (const [root, list] of saved.lists) this.#lists.known.set(root, list);
    this.#addFolders(saved.known.seen as Map<string, Seen>);
    this.#known = saved.known;
    this.#saved = new Set([saved.head, ...this.#lists.known.values()]);
  }

  /** Ahead of a snapshot: loads what is known, and has the second thread ready for it. */
  prepare(): void {
    const isFirst = !this.#isLoaded;
    this.#load();
    prepareLook(this.#known.seen);
    if (isFirst) setTimeout(() => this.#rehearse(), rehearsalDelayMs).unref();
  }

  /** A process's first look takes twice as long as its second. If no snapshot has come by now, there is time for one. */
  #rehearse(): void {
    const { seen } = this.#known;
    if (this.#users > 0 || this.#roots.length > 0) return;
    const some = seen.size > rehearsedFiles ? new Map(Array.from(seen).slice(0, rehearsedFiles)) : seen;
    changedAmong(some).catch(ignoring("rehearsing a look at the files"));
  }

  /** Leaves it for the next writer. */
  save(): void {
    const lists = [...this.#lists.known].filter(([root]) => this.#roots.includes(root));
    const head = this.#head.known;
    if (lists.length === 0 || [head, ...lists.map(([, list]) => list)].every((each) => this.#saved.has(each))) return;
    attempt("saving what is known of the files", () => save(this.project, { head, lists, known: this.#known }));
  }

  /** Such as "main at 1a2b3c4d". */
  async head(query: GitQuery | undefined): Promise<string | undefined> {
    this.#load();
    return this.#head.read(query, attempt("reading the file clock", () => fileClock(this.project)) ?? 0);
  }

  /** Call `release` when done, also if it throws. */
  async take(query: GitQuery | undefined, signal: AbortSignal): Promise<Snapshot> {
    this.#users++;
    this.#load();
    const startedAt = Date.now();
    const markerMs = fileClock(this.project);
    const lists = this.#lists;
    const lister = { list: (root: string) => lists.whole(root, query, markerMs, signal), isOurs: lists.isOurs };
    const earlier = this.#known;
    const listed = new Listing(lister).read(this.project.worktree);
    const [listing, changed] = await Promise.all([listed, changedAmong(earlier.seen, signal)]);
    const pins = await this.#pin(listing.repositories);
    const generations = new Map(pins.map(({ store, generation }) => [store, generation]));
    const hasBlobs = [...earlier.generations].every(([store, generation]) => generations.get(store) === generation);
    const isSameList = earlier.parts !== undefined && listing.hasParts(earlier.parts);
    let known = earlier;
    if (!hasBlobs || !isSameList || changed.size > 0 || earlier.missing.some(isFileOrLink)) {
      const taking = { listing, pins, markerMs, query, signal };
      const seen = new Map<string, Seen>();
      try {
        known = {
          seen,
          generations,
          missing: await this.#fill(seen, hasBlobs ? earlier.seen : new Map(), changed, taking),
        };
        this.#known = { ...known, parts: listing.parts };
      } catch (error) {
        // What has been learnt outlasts a cancel.
        if (seen.size > 0) this.#known = { seen, generations, missing: [] };
        throw error;
      }
    }
    this.#roots = listing.repositories;
    const { seen, missing } = known;
    return { markerMs, startedAt, listing, seen, missing, ignored: ignoredFiles(listing), copies: this.#copies };
  }

  /** The files that are watched now, of those repositories in ignored folders that the snapshot has. */
  listAgain({ listing }: Snapshot, query: GitQuery | undefined): Promise<Listing> {
    const lists = this.#lists;
    const lister = { list: (root: string) => lists.unignored(root, query), isOurs: lists.isOurs };
    return new Listing(lister, listing).read(this.project.worktree);
  }

  /** Puts the listed files in `seen`, and gives those that are not there. */
  async #fill(
    seen: Map<string, Seen>,
    earlier: Known["seen"],
    changed: Map<string, unknown>,
    taking: Taking,
  ): Promise<string[]> {
    const { listing, signal } = taking;
    const unknown = new Set<string>();
    const keep = (path: string): void => {
      const file = changed.has(path) ? undefined : earlier.get(path);
      if (file?.ctimeMs === undefined) unknown.add(path);
      else seen.set(path, file);
    };
    await inSlices(listing.files, keep);
    // The first time nearly every file is new, so git can work while they are looked at.
    const early = seen.size === 0 ? this.#findBlobs(taking) : undefined;
    const fresh: [string, Stats][] = [];
    const look = (path: string): void => {
      const stat = lstatOrNothing(path);
      if (stat && !stat.isDirectory()) fresh.push([path, stat]);
    };
    await inSlices(unknown, look, signal);
    const bytes = fresh.reduce((sum, [, { size }]) => sum + (size > limits.journalFileBytes ? 0 : size), 0);
    const clean = await (early ?? (fresh.length > fewFiles || bytes > fewBytes ? this.#findBlobs(taking) : []));
    if (listing.repositories.length === 0 && bytes > limits.plainSnapshotBytes)
      throw new Error(`outside git, the limit is ${inMiB(limits.plainSnapshotBytes)}`);
    await this.#learn(fresh, clean, seen, taking);
    const missing = [...unknown].filter((path) => !seen.has(path));
    this.#addFolders(seen);
    return missing;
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
    for (const { root, store } of pins) {
      const clean =
        query && (await cleanFiles(query, root, store, signal).catch(ignoring(`finding clean files in ${root}`)));
      if (clean) found.push(clean);
    }
    return found;
  }

  /** Small files come first, so that a few large ones cannot take their room. */
  async #learn(
    fresh: [string, Stats][],
    clean: CleanFiles[],
    seen: Map<string, Seen>,
    { markerMs, signal }: Taking,
  ): Promise<void> {
    const remember = (path: string, file: Seen | undefined): void => {
      if (file) seen.set(path, file);
    };
    const toCopy: [string, Stats][] = [];
    for (const [path, stat] of fresh) {
      const repository = clean.find(({ blobs }) => blobs.has(path));
      const blob = repository && exactBlob(repository, path, stat);
      if (blob && !isSince(stat.ctimeMs, markerMs))
        remember(path, { entry: fileEntry(stat), ino: stat.ino, size: stat.size, ctimeMs: stat.ctimeMs, blob });
      else toCopy.push([path, stat]);
    }
    if (toCopy.length < fresh.length) this.#saved.clear();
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
    const ctimeMs = isSince(stat.ctimeMs, markerMs) ? undefined : stat.ctimeMs;
    const file: Seen = { entry, ino: stat.ino, size: stat.size, ctimeMs };
    if (!data || entry.kind !== "file") return file;
    const known = this.#known.seen.get(path);
    const isCopied = known?.entry.kind === "file" && known.entry.hash === entry.hash;
    return { ...file, at: isCopied ? known.at : this.#copies.add(data) };
  }

  #addFolders(seen: Map<string, Seen>): void {
    const { worktree } = this.project;
    let last = "";
    for (const path of seen.keys()) {
      if (isDirectlyIn(path, last)) continue;
      const folder = dirname(path);
      last = folder;
      const stat = folder === worktree || seen.has(folder) ? undefined : lstatOrNothing(folder);
      if (stat?.isDirectory()) seen.set(folder, { entry: { kind: "folder", mode: stat.mode & 0o7777 }, ino: stat.ino });
    }
  }

  /** Once nobody needs them, old copies go if they have come to outweigh the current ones. */
  release(): void {
    if (--this.#users > 0 || this.#copies.size === 0) return;
    let live = 0;
    for (const file of this.#known.seen.values()) if (file.at !== undefined) live += sizeOfEntry(file.entry);
    const dead = this.#copies.size - live;
    if (!this.#isSpoilt && dead <= Math.min(live + limits.journalFileBytes, limits.snapshotBytes / 4)) return;
    this.#copies.close();
    this.#copies = new Copies(this.project);
    const seen = new Map([...this.#known.seen].filter(([, { blob }]) => blob));
    this.#known = { seen, missing: [], generations: this.#known.generations };
    this.#isSpoilt = false;
  }
}

const isFileOrLink = (path: string): boolean => lstatOrNothing(path)?.isDirectory() === false;

function ignoredFiles({ ignored }: Listing): Snapshot["ignored"] {
  const files: Snapshot["ignored"] = new Map();
  for (const path of [...ignored].slice(0, mostIgnored)) {
    const stat = lstatOrNothing(path);
    if (stat?.isFile()) files.set(stat.ino, [path, fileEntry(stat)]);
  }
  return files;
}

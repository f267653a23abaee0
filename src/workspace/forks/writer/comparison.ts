import { basename, dirname } from "node:path";
import { lstatOrNothing } from "../../../core/files.js";
import { isInside } from "../../../core/paths.js";
import type { Project } from "../../../core/project.js";
import { jobsFolder } from "../../../core/project.js";
import { yieldIfDue } from "../../../core/queues.js";
import type { Version } from "../../change-set/entry.js";
import { absent, fileEntry, inspect, isSame, readAt, withFile } from "../../change-set/entry.js";
import type { EntryKind } from "../../change-set/walk.js";
import { isMisread } from "../../change-set/walk.js";
import type { Candidate } from "../../files/check-ignore.js";
import type { Seen } from "../../files/seen.js";
import type { Snapshot } from "../../files/snapshot.js";
import { bytesOutOfCopy } from "../redirect.js";
import type { ForkTree } from "../tree.js";
import { onHost, unmirrored } from "../tree.js";
import type { Layer } from "./layer.js";
import { Start } from "./start.js";
import { StayingBehind } from "./staying-behind.js";

/** What the writer keeps for each fork. */
export interface ForkRecord {
  snapshot: Snapshot;
  layer: Layer;
  /** It is an unconfined copy, whose files may name its own path in place of the project's. */
  isRedirected: boolean;
}

export interface Difference {
  path: string;
  base: Version;
  after: Version;
  /** Whether `after` has other bytes than the fork's file, which names the copy's path. */
  isRewritten: boolean;
}

/** A path that the project did not have at the start. */
interface Newcomer extends Candidate {
  kind: EntryKind;
}

const chunkBytes = 4 * 1024 * 1024;

/** Ignored files stay behind, and a folder counts only for the files in it. */
const canBeApplied = ({ entry, isIgnored }: Seen): boolean => entry.kind !== "folder" && !isIgnored;

/** For two files that are too large to have hashes. */
async function areLargeFilesEqual(
  { entry: a, copyOf: first }: Version,
  { entry: b, copyOf: second }: Version,
): Promise<boolean> {
  if (!first || !second || a.kind !== "file" || b.kind !== "file") return false;
  if (a.size !== b.size || a.mode !== b.mode) return false;
  for (let offset = 0; offset < a.size; offset += chunkBytes) {
    const chunkOf = (path: string): Buffer => withFile(path, (fd) => readAt(fd, offset, chunkBytes));
    if (!chunkOf(first).equals(chunkOf(second))) return false;
    await yieldIfDue();
  }
  return true;
}

export class Comparison {
  /** Ignored paths that the fork has touched, and what no change set can hold. */
  readonly left: string[] = [];
  /** Parents first. */
  readonly removedFolders: string[] = [];
  readonly emptyFolders: string[] = [];
  readonly #suspects = new Map<string, "present" | "gone">();
  /** The ignored paths that were named, which count with all that is in them. */
  #namedIgnored: string[] = [];
  /** Those that git has yet to be asked about. */
  readonly #newcomers: Newcomer[] = [];

  private constructor(
    private readonly project: Project,
    private readonly tree: ForkTree,
    private readonly record: ForkRecord,
    private readonly start: Start,
    private readonly named: string[],
    private readonly signal: AbortSignal,
  ) {}

  /** An ignored path counts if it is among `named`. */
  static async of(
    project: Project,
    tree: ForkTree,
    record: ForkRecord,
    signal: AbortSignal,
    named: string[] = [],
  ): Promise<Comparison> {
    const start = await Start.of(project, record.snapshot, canBeApplied);
    const comparison = new Comparison(project, tree, record, start, named, signal);
    await comparison.#compare(new StayingBehind(project, tree, record.snapshot, start, signal));
    return comparison;
  }

  async #compare(stayingBehind: StayingBehind): Promise<void> {
    const { worktree } = this.project;
    const named = this.named
      .filter((path) => path !== worktree && isInside(path, worktree))
      .map((path) => ({ path, isFolder: lstatOrNothing(onHost(this.tree, path))?.isFile() !== true }));
    this.#namedIgnored = [...(await stayingBehind.among(named))];
    const isNew = (path: string): boolean => this.record.layer.hasHidden(path);
    for (const path of this.#namedIgnored) await this.start.addIgnored(path, isNew, this.signal);

    await this.#visit(worktree);
    // Git is asked once for each level of new folders, so that an ignored one is never looked into.
    while (this.#newcomers.length > 0) {
      const newcomers = this.#newcomers.splice(0);
      const ignored = await stayingBehind.among(newcomers);
      for (const { path, kind } of newcomers) {
        if (ignored.has(path)) await this.#leave(path);
        else await this.#take(path, kind);
      }
    }
  }

  #addRemoved(path: string): void {
    if (this.start.hasFile(path)) {
      this.#suspects.set(path, "gone");
      return;
    }
    this.removedFolders.push(path);
    for (const child of this.start.childrenOf(path)) this.#addRemoved(child);
  }

  async #visit(folder: string): Promise<void> {
    const { layer } = this.record;
    const own = layer.entriesIn(folder);
    let isEmpty = own.size === 0;
    for (const path of this.start.childrenOf(folder)) {
      const kind = own.get(path);
      if (kind && (kind === "folder") === this.start.hasFolder(path)) continue;
      if (layer.owns(path)) this.#addRemoved(path);
      else isEmpty = false;
    }
    if (isEmpty && layer.differs(folder)) this.emptyFolders.push(folder);
    for (const [path, kind] of own) {
      if (kind === "folder" || layer.differs(path)) await this.#consider(path, kind);
      await yieldIfDue();
      this.signal.throwIfAborted();
    }
  }

  async #consider(path: string, kind: EntryKind): Promise<void> {
    const isGit = basename(path).toLowerCase() === ".git";
    const isKnownGit = isGit && this.record.snapshot.watched.repositories.includes(dirname(path));
    if (isKnownGit || path === jobsFolder(this.project)) return;
    if (isGit || kind === "other" || isMisread(onHost(this.tree, path))) return this.#leave(path);

    const isFolder = kind === "folder";
    const isKnown = isFolder ? this.start.hasFolder(path) : this.start.hasFile(path);
    const isNamed =
      this.named.some((each) => isInside(each, path)) || this.#namedIgnored.some((each) => isInside(path, each));
    if (isKnown || isNamed) await this.#take(path, kind);
    else this.#newcomers.push({ path, kind, isFolder });
  }

  async #take(path: string, kind: EntryKind): Promise<void> {
    if (kind === "folder") await this.#visit(path);
    else this.#suspects.set(path, "present");
  }

  async #leave(path: string): Promise<void> {
    if (await this.record.layer.hasTouched(path)) this.left.push(path);
  }

  /** A version of the fork's as the project would get it. */
  #outOfCopy(version: Version): Version {
    const { entry, data, stat } = version;
    if (!this.record.isRedirected) return version;
    if (entry.kind === "link") return { entry: { kind: "link", target: unmirrored(this.tree, entry.target) } };
    const own = data && bytesOutOfCopy(this.tree, data);
    return stat && own !== data ? { entry: fileEntry(stat, own), data: own } : version;
  }

  /** Files and links, sorted. Each is read when its turn comes. */
  async *differences(): AsyncGenerator<Difference> {
    for (const path of [...this.#suspects.keys()].sort()) {
      const base = await this.start.versionOf(path);
      const inFork = this.#suspects.get(path) === "present" ? inspect(onHost(this.tree, path)) : absent;
      const after = this.#outOfCopy(inFork);
      const isUnchanged = isSame(base.entry, after.entry) || (await areLargeFilesEqual(base, after));
      if (!isUnchanged) yield { path, base, after, isRewritten: after.data !== inFork.data };
      await yieldIfDue();
      this.signal.throwIfAborted();
    }
  }
}

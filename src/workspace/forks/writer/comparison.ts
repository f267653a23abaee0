import { basename, dirname } from "node:path";
import { lstatOrNothing } from "../../../core/files.js";
import { isInside } from "../../../core/paths.js";
import type { Project } from "../../../core/project.js";
import { jobsFolder } from "../../../core/project.js";
import { yieldIfDue } from "../../../core/queues.js";
import type { Version } from "../../change-set/entry.js";
import { absent, inspect, isSame } from "../../change-set/entry.js";
import type { EntryKind } from "../../change-set/walk.js";
import { isMisread } from "../../change-set/walk.js";
import type { Candidate } from "../../files/check-ignore.js";
import type { ForkTree } from "../tree.js";
import { onHost } from "../tree.js";
import type { ForkRecord } from "./start.js";
import { Start } from "./start.js";
import { StayingBehind } from "./staying-behind.js";
import type { Traces } from "./traces.js";
import { copyTraces, overlayTraces } from "./traces.js";

export interface Difference {
  path: string;
  base: Version;
  after: Version;
  /** The project has put another file there, so the fork may only have lost sight of it. */
  isInDoubt: boolean;
}

/** A path that the project did not have at the start. */
interface Newcomer extends Candidate {
  kind: EntryKind;
}

export class Comparison {
  /** Ignored paths that the fork has touched, and what no change set can hold. */
  readonly left: string[] = [];
  /** Parents first. */
  readonly removedFolders: string[] = [];
  readonly emptyFolders: string[] = [];
  readonly #suspects = new Map<string, "present" | "gone" | "in doubt">();
  readonly #traces: Traces;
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
  ) {
    this.#traces = record.stamps ? copyTraces(tree, record.stamps) : overlayTraces(tree);
  }

  /** An ignored path counts if it is among `named`. */
  static async of(
    project: Project,
    tree: ForkTree,
    record: ForkRecord,
    signal: AbortSignal,
    named: string[] = [],
  ): Promise<Comparison> {
    const start = await Start.of(project, record, signal);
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
    for (const path of this.#namedIgnored) await this.start.addIgnored(path, this.signal);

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

  #addRemoved(path: string, isCertain: boolean): void {
    if (this.start.hasFile(path)) {
      this.#suspects.set(path, isCertain || this.start.isOriginal(path) ? "gone" : "in doubt");
      return;
    }
    this.removedFolders.push(path);
    for (const child of this.start.childrenOf(path)) this.#addRemoved(child, isCertain);
  }

  async #visit(folder: string): Promise<void> {
    const present = this.#traces.entriesIn(folder);
    for (const path of this.start.childrenOf(folder)) {
      const kind = present.get(path);
      if (kind && (kind === "folder") === this.start.hasFolder(path)) continue;
      const remover = this.#traces.removerOf(path);
      if (remover !== "project") this.#addRemoved(path, remover === "fork");
    }
    if (present.size === 0 && (await this.#traces.hasTouched(folder))) this.emptyFolders.push(folder);
    for (const [path, kind] of present) {
      if (this.#traces.mayHaveChanged(path, kind === "folder")) await this.#consider(path, kind);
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
    if (await this.#traces.hasTouched(path)) this.left.push(path);
  }

  /** Files and links, sorted. Each is read when its turn comes. */
  async *differences(): AsyncGenerator<Difference> {
    for (const path of [...this.#suspects.keys()].sort()) {
      const state = this.#suspects.get(path);
      const base = await this.start.versionOf(path);
      const after = state === "present" ? inspect(onHost(this.tree, path)) : absent;
      if (!isSame(base.entry, after.entry)) yield { path, base, after, isInDoubt: state === "in doubt" };
      await yieldIfDue();
      this.signal.throwIfAborted();
    }
  }
}

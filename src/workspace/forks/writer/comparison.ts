// How a fork differs from what the project held when it began. Paths are the project's own.

import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { unlessUnreachable } from "../../../core/files.js";
import { below, isInside } from "../../../core/paths.js";
import type { Project } from "../../../core/project.js";
import { jobsFolder, outerGitFolders } from "../../../core/project.js";
import { yieldIfDue } from "../../../core/queues.js";
import type { Version } from "../../change-set/entry.js";
import { absent, inspect, inspectQuietly, isSame } from "../../change-set/entry.js";
import type { EntryKind } from "../../change-set/walk.js";
import { isMisread } from "../../change-set/walk.js";
import type { ForkTree } from "../tree.js";
import { onHost } from "../tree.js";
import { IgnoreRules } from "./ignore-rules.js";
import type { ForkRecord } from "./start.js";
import { Start } from "./start.js";
import type { Traces } from "./traces.js";
import { copyTraces, overlayTraces } from "./traces.js";

export interface Difference {
  path: string;
  base: Version;
  after: Version;
  /** The project has put another file there, so the fork may only have lost sight of it. */
  isInDoubt: boolean;
}

/** What decides whether a new path in a folder is ignored. Either set of rules is enough. */
interface Judging {
  atStart: IgnoreRules;
  inFork: IgnoreRules;
  /** What the folder itself has settled for all that is in it. */
  verdict?: "ignored" | "wanted";
}

export class Comparison {
  /** Ignored paths that the fork has touched, and what no change set can hold. */
  readonly left: string[] = [];
  /** Parents first. */
  readonly removedFolders: string[] = [];
  readonly emptyFolders: string[] = [];
  readonly #suspects = new Map<string, "present" | "gone" | "in doubt">();
  readonly #traces: Traces;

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
    const outsideGit = new IgnoreRules().with(project.worktree, "node_modules/");
    await comparison.#visit(project.worktree, { atStart: outsideGit, inFork: outsideGit });
    return comparison;
  }

  /** A repository has rules of its own, whatever the one around it says. */
  #rulesOfRepository(root: string): Judging {
    const { ignoreFile } = this.record;
    const common = outerGitFolders({ ...this.project, worktree: root })?.common ?? join(root, ".git");
    const rules = new IgnoreRules()
      .with(root, ignoreFile && unlessUnreachable(() => readFileSync(ignoreFile)))
      .with(root, inspectQuietly(join(common, "info", "exclude")).data);
    return { atStart: rules, inFork: rules };
  }

  async #rulesIn(folder: string, outer: Judging): Promise<Judging> {
    const isRepository = this.record.snapshot.listing.repositories.includes(folder);
    const { atStart, inFork, verdict } = isRepository ? this.#rulesOfRepository(folder) : outer;
    const list = below(folder, ".gitignore");
    // A list that ignores itself was not noted at the start.
    const first = this.start.hasFile(list) ? await this.start.versionOf(list) : inspectQuietly(list);
    const present = inspectQuietly(onHost(this.tree, list));
    return { atStart: atStart.with(folder, first.data), inFork: inFork.with(folder, present.data), verdict };
  }

  #isIgnored(path: string, isFolder: boolean, { atStart, inFork, verdict }: Judging): boolean {
    if (verdict) return verdict === "ignored";
    const { ignored } = this.record.snapshot.listing;
    return (!isFolder && ignored.has(path)) || atStart.ignores(path, isFolder) || inFork.ignores(path, isFolder);
  }

  #addRemoved(path: string, isCertain: boolean): void {
    if (this.start.hasFile(path)) {
      this.#suspects.set(path, isCertain || this.start.isOriginal(path) ? "gone" : "in doubt");
      return;
    }
    this.removedFolders.push(path);
    for (const child of this.start.childrenOf(path)) this.#addRemoved(child, isCertain);
  }

  async #visit(folder: string, outer: Judging): Promise<void> {
    const judging = await this.#rulesIn(folder, outer);
    const present = this.#traces.entriesIn(folder);
    for (const path of this.named.filter((each) => dirname(each) === folder)) {
      if (this.#isIgnored(path, present.get(path) !== "file", judging)) await this.start.addIgnored(path, this.signal);
    }
    for (const path of this.start.childrenOf(folder)) {
      const kind = present.get(path);
      if (kind && (kind === "folder") === this.start.hasFolder(path)) continue;
      const remover = this.#traces.removerOf(path);
      if (remover !== "project") this.#addRemoved(path, remover === "fork");
    }
    if (present.size === 0 && judging.verdict !== "ignored" && (await this.#traces.hasTouched(folder)))
      this.emptyFolders.push(folder);
    for (const [path, kind] of present) {
      if (this.#traces.mayHaveChanged(path, kind === "folder")) await this.#consider(path, kind, judging);
      await yieldIfDue();
      this.signal.throwIfAborted();
    }
  }

  async #consider(path: string, kind: EntryKind, judging: Judging): Promise<void> {
    const isGit = basename(path).toLowerCase() === ".git";
    const isKnownGit = isGit && this.record.snapshot.listing.repositories.includes(dirname(path));
    if (isKnownGit || path === jobsFolder(this.project)) return;
    const isFolder = kind === "folder";
    const isIgnored = this.#isIgnored(path, isFolder, judging);
    const isKnown = isFolder ? this.start.hasFolder(path) : this.start.hasFile(path);
    const isWanted = !isIgnored || isKnown || this.named.some((each) => isInside(each, path));
    if (isGit || !isWanted || kind === "other" || isMisread(onHost(this.tree, path))) {
      if (await this.#traces.hasTouched(path)) this.left.push(path);
    } else if (!isFolder) {
      this.#suspects.set(path, "present");
    } else if (isIgnored) {
      await this.#visit(path, { ...judging, verdict: this.named.includes(path) ? "wanted" : "ignored" });
    } else {
      await this.#visit(path, judging);
    }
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

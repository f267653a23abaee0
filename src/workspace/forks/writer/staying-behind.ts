// Which of a fork's new paths are ignored: by the rules at its start, or by its own. Paths are the project's own.

import { dirname } from "node:path";
import { ancestorsOf } from "../../../core/paths.js";
import type { Project } from "../../../core/project.js";
import { inspectQuietly } from "../../change-set/entry.js";
import type { Candidate } from "../../files/check-ignore.js";
import { FileIndex } from "../../files/file-index.js";
import { isRebuildable } from "../../files/rebuildable.js";
import type { Snapshot } from "../../files/snapshot.js";
import type { ForkTree } from "../tree.js";
import { onHost } from "../tree.js";
import type { Start } from "./start.js";

export class StayingBehind {
  /** The project's, since a fork may have removed its `.git`. */
  readonly #index: FileIndex;

  constructor(
    private readonly project: Project,
    private readonly tree: ForkTree,
    private readonly snapshot: Snapshot,
    private readonly start: Start,
    private readonly signal: AbortSignal,
  ) {
    this.#index = new FileIndex(project, async () => snapshot.query);
  }

  async among(candidates: Candidate[]): Promise<Set<string>> {
    const { repositories, ignored } = this.snapshot.watched;
    const staying = new Set<string>();
    const byRoot = new Map<string, Candidate[]>();
    for (const candidate of candidates) {
      const { path, isFolder } = candidate;
      const repository = ancestorsOf(dirname(path)).find((folder) => repositories.includes(folder));
      if ((isFolder && isRebuildable(onHost(this.tree, path), false)) || (!isFolder && ignored.has(path))) {
        staying.add(path);
        continue;
      }
      const root = repository ?? this.project.worktree;
      const group = byRoot.get(root) ?? [];
      group.push(candidate);
      byRoot.set(root, group);
    }
    for (const [root, group] of byRoot) {
      for (const path of await this.#ignoredIn(root, group)) staying.add(path);
    }
    return staying;
  }

  async #ignoredIn(root: string, candidates: Candidate[]): Promise<string[]> {
    const folder = { real: root, root: this.project.worktree };
    const inFork = (path: string): Buffer | undefined => inspectQuietly(onHost(this.tree, path)).data;
    let hasOwnRules = false;
    const atStart = async (path: string): Promise<Buffer | undefined> => {
      // A list that ignores itself was not noted at the start.
      const { data } = this.start.hasFile(path) ? await this.start.versionOf(path) : inspectQuietly(path);
      hasOwnRules ||= data?.toString("latin1") !== inFork(path)?.toString("latin1");
      return data;
    };
    const first = await this.#index.ignoredAmong(folder, candidates, this.signal, atStart);
    if (!hasOwnRules) return [...first];
    return [...first, ...(await this.#index.ignoredAmong(folder, candidates, this.signal, inFork))];
  }
}

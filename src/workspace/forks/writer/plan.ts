// From a fork's differences to the change set that makes them in the project as it is now. Nothing here writes to that.

import { randomUUID } from "node:crypto";
import { readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { CodeModeError } from "../../../core/errors.js";
import { ancestorsOf, below, isInside, shownPath } from "../../../core/paths.js";
import { pinnedFolder } from "../../../core/pin.js";
import type { Project } from "../../../core/project.js";
import { some } from "../../../core/text.js";
import type { Entry } from "../../change-set/entry.js";
import { absent, inspectQuietly, isSame, nothing, unread } from "../../change-set/entry.js";
import { mergeFile } from "../../change-set/merge.js";
import type { PutProposal } from "../../change-set/proposals.js";
import type { ForkTree } from "../tree.js";
import { onHost } from "../tree.js";
import type { Comparison, Difference } from "./comparison.js";
import type { ApplyOutline } from "./messages.js";

const entryAt = (path: string): Entry => inspectQuietly(path, unread).entry;

/** A file as the project gets it: with the owner of the one that it replaces, and none of its other names. */
function arriving(after: Entry, before: Entry): Entry {
  if (after.kind !== "file") return after;
  const owner = before.kind === "file" ? before.owner : undefined;
  return { kind: "file", mode: after.mode & 0o777, size: after.size, hash: after.hash, owner };
}

class ApplyPlanner {
  readonly conflicts = new Set<string>();
  readonly merged: string[] = [];
  readonly #removals = new Map<string, PutProposal>();
  readonly #folders = new Map<string, PutProposal>();
  readonly #arrivals: PutProposal[] = [];

  constructor(
    private readonly project: Project,
    private readonly tree: ForkTree,
  ) {}

  /** In the order in which they can be made. */
  get proposals(): PutProposal[] {
    return [...this.#removals.values(), ...this.#folders.values(), ...this.#arrivals];
  }

  #remove(path: string, before: Entry): void {
    this.#removals.set(path, { kind: "put", path, before, after: nothing });
  }

  #put(path: string, before: Entry, after: Entry, from: string): void {
    if (after.kind === "absent") this.#remove(path, before);
    else this.#arrivals.push({ kind: "put", path, before, after: arriving(after, before), from });
  }

  /** Returns a file with these bytes, which lasts as long as the fork. */
  #save(data: Buffer): string {
    const file = join(this.tree.folder, `planned-${randomUUID()}`);
    writeFileSync(file, data);
    return file;
  }

  addFile({ path, base, after, isRewritten }: Difference): void {
    const found = inspectQuietly(path);
    // Whether a folder makes way for a new file is known only once all removals are.
    const now = found.entry.kind === "folder" && base === absent ? absent : found;
    if (isSame(now.entry, after.entry)) return;
    if (isSame(now.entry, base.entry)) {
      const from = isRewritten && after.data ? this.#save(after.data) : onHost(this.tree, path);
      this.#put(path, now.entry, after.entry, from);
      return;
    }
    const result = mergeFile([now, base, after]);
    if (!result) return void this.conflicts.add(path);
    if (isSame(now.entry, result.entry)) return;
    this.merged.push(path);
    this.#put(path, now.entry, result.entry, this.#save(result.data));
  }

  /** It stays if the project has a file in it that the fork did not remove, such as an ignored one. */
  removeFolder(folder: string): boolean {
    if (this.#removals.has(folder)) return true;
    const before = entryAt(folder);
    if (before.kind !== "folder") return false;
    const isEmptied = readdirSync(pinnedFolder(folder)).every((name) => this.removeFolder(below(folder, name)));
    if (isEmptied) this.#remove(folder, before);
    return isEmptied;
  }

  /** False if something else of the project's is in the way. */
  makeFolder(folder: string): boolean {
    const { worktree } = this.project;
    const way = ancestorsOf(folder).filter((path) => path !== worktree && isInside(path, worktree));
    for (const path of way.reverse().filter((each) => !this.#folders.has(each))) {
      const { kind } = this.#removals.has(path) ? nothing : entryAt(path);
      if (kind === "folder") continue;
      if (kind !== "absent") return false;
      const own = entryAt(onHost(this.tree, path));
      const mode = own.kind === "folder" ? own.mode & 0o777 : 0o755;
      this.#folders.set(path, { kind: "put", path, before: nothing, after: { kind: "folder", mode: mode | 0o700 } });
    }
    return true;
  }

  makeWay(): void {
    for (const { path } of this.#arrivals) {
      const isBlocked = entryAt(path).kind === "folder" && !this.removeFolder(path);
      if (isBlocked || !this.makeFolder(dirname(path))) this.conflicts.add(path);
    }
  }
}

export async function planApply(
  project: Project,
  { tree, paths }: { tree: ForkTree; paths?: string[] },
  comparison: Comparison,
): Promise<ApplyOutline & { proposals: PutProposal[] }> {
  const isNamed = (path: string): boolean => paths?.some((named) => isInside(path, named)) ?? true;
  const planner = new ApplyPlanner(project, tree);
  let unnamed = 0;
  for await (const difference of comparison.differences()) {
    if (isNamed(difference.path)) planner.addFile(difference);
    // An earlier call may have applied it.
    else if (!isSame(inspectQuietly(difference.path).entry, difference.after.entry)) unnamed++;
  }
  for (const folder of comparison.removedFolders.filter(isNamed).reverse()) planner.removeFolder(folder);
  planner.makeWay();
  for (const folder of comparison.emptyFolders.filter(isNamed))
    if (!planner.makeFolder(folder)) planner.conflicts.add(folder);
  if (planner.conflicts.size > 0) {
    const names = Array.from(planner.conflicts, (path) => shownPath(project, path));
    throw new CodeModeError(
      "CONFLICT",
      `the project has changed since the fork began, and these cannot be merged: ${some(names, 20)}. This call changed nothing.`,
      "The fork is kept. Apply the rest with { paths }, or read the fork's files and edit the project's.",
    );
  }
  return { left: comparison.left.sort(), merged: planner.merged, unnamed, proposals: planner.proposals };
}

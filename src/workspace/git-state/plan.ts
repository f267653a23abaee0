// Decides which items of a change to git's state can be put back.

import { resolve } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import type { GitChange, GitItems, Values } from "./change.js";
import {
  groupOf,
  headParts,
  indexPrefix,
  isList,
  isLog,
  isRef,
  isWorktreeEntry,
  linesOf,
  openKey,
  refOf,
  stashKey,
  takenBack,
  worktreeOf,
} from "./change.js";
import type { GitState } from "./state.js";
import { allItems } from "./state.js";

export interface GitPlan {
  /** From what there is now to what there was. */
  change: GitChange;
  /** By key, why each of the others is left as it is. */
  left: Map<string, string>;
}

/** The index's keys whose paths differ between that commit and the one that the change began on. Undefined if unknown. */
export type CommittedSince = (commit: string) => Promise<Set<string> | undefined>;

const changedSince = "it has changed since";
const checkedOutElsewhere = "another worktree has it checked out";

function* foldersOf(key: string): Generator<string> {
  for (let end = key.lastIndexOf("/"); end > 0; end = key.lastIndexOf("/", end - 1)) yield key.slice(0, end);
}

class Planner implements GitPlan {
  readonly change: GitChange = new Map();
  readonly left = new Map<string, string>();
  readonly #now: GitItems;

  /** The branches that other worktrees will still have checked out. */
  readonly #elsewhere: Set<string>;
  readonly #files: GitState["files"];

  constructor(state: GitState) {
    this.#files = state.files;
    this.#now = allItems(state);
    this.#elsewhere = new Set(state.elsewhere);
  }

  #planned(key: string): string | null {
    const values = this.change.get(key);
    return values ? values[1] : (this.#now.get(key) ?? null);
  }

  #leave(key: string, why: string): void {
    if (this.change.delete(key)) this.left.set(key, why);
  }

  consider(key: string, values: Values): void {
    const now = this.#now.get(key) ?? null;
    const wanted = takenBack(key, values, now);
    if (now === wanted) return;
    this.change.set(key, [now, wanted]);
    if (isWorktreeEntry(key) && wanted === null) this.#considerNewWorktree(key, now);
    else if (!isList(key) && now !== values[1]) this.#leave(key, changedSince);
  }

  /** Its entry goes once its folder has, whatever git has written there since. */
  #considerNewWorktree(key: string, entry: string | null): void {
    const { dotGit, branch } = worktreeOf(key, entry);
    if (lstatOrNothing(resolve(this.#files?.pathOf(key) ?? "", dotGit))) this.#leave(key, "its folder is still there");
    else this.#elsewhere.delete(branch);
  }

  leaveOtherWorktreesBranches(): void {
    for (const branch of this.#elsewhere) this.#leave(branch, checkedOutElsewhere);
  }

  /** A stash may be the only copy in sight of the work that it took out of a file. */
  leaveNewStashes(): void {
    const [now = null, wanted = null] = this.change.get(stashKey) ?? [];
    const made = linesOf(now).filter((line) => !linesOf(wanted).includes(line));
    if (made.length === 0) return;
    this.#leave(stashKey, "not all files were put back");
    const withMade = [...linesOf(wanted), ...made].join("\n");
    if (withMade !== now) this.change.set(stashKey, [now, withMade]);
  }

  /** Neither refs nor the index can have both a and a/b. */
  leaveTakenNames(): void {
    const coming = [...this.change].filter(
      ([key, [now]]) => now === null && (isRef(key) || key.startsWith(indexPrefix)),
    );
    if (coming.length === 0) return;
    const staying = new Set([...this.#now.keys()].filter((key) => this.#planned(key) !== null));
    const folders = new Set<string>();
    for (const key of staying) for (const folder of foldersOf(key)) folders.add(folder);
    for (const [key] of coming) {
      const isTaken = folders.has(key) || [...foldersOf(key)].some((folder) => staying.has(folder));
      if (isTaken) this.#leave(key, "its name is taken");
    }
  }

  /** HEAD goes back only to the commit that it had, and a branch does not move under a HEAD that stays. */
  keepHeadWhole(): void {
    const { branch, commit } = headParts(this.change.get("HEAD")?.[1]);
    if (this.#elsewhere.has(branch)) this.#leave("HEAD", "another worktree has its branch checked out");
    if (branch && (this.#planned(branch) ?? "") !== commit) this.#leave("HEAD", "its branch has changed since");
    if (!this.change.has("HEAD")) this.#leave(headParts(this.#now.get("HEAD")).branch, "it is checked out");
  }

  /** An old entry under a newer commit would stage that commit's reversal, and the next commit would take it in. */
  async leaveCommittedEntries(committedSince: CommittedSince): Promise<void> {
    const entries = [...this.change.keys()].filter((key) => key.startsWith(indexPrefix));
    if (entries.length === 0) return;
    const committed = await committedSince(headParts(this.#planned("HEAD")).commit);
    for (const key of entries) {
      if (!committed || committed.has(key)) this.#leave(key, "HEAD has another version of it by now");
    }
  }

  /** A merge that is opened over other work would make a false merge of the next commit. */
  leaveChangedMerge(areFilesBack: boolean): void {
    const wanted = this.change.get(openKey)?.[1];
    if (!wanted) return;
    const isIndexBack = ![...this.left.keys()].some((key) => key.startsWith(indexPrefix));
    if (areFilesBack && isIndexBack && this.#planned("HEAD") === groupOf(wanted)?.head) return;
    this.#leave(openKey, "HEAD, the index or a file is not as it was, so it is not opened again");
  }

  /** A ref's settings and its reflog go with it, and are not worth naming beside it. */
  leaveWithTheirRefs(): void {
    for (const key of [...this.change.keys(), ...this.left.keys()]) {
      const ref = refOf(key);
      if (!ref || (isLog(key) ? this.#planned(ref) !== null : !this.left.has(ref))) continue;
      this.change.delete(key);
      this.left.delete(key);
    }
  }
}

/** `areFilesBack` is whether all the files that changed with it have been put back. */
export async function planGitTakeBack(
  made: GitChange,
  now: GitState,
  areFilesBack: boolean,
  committedSince: CommittedSince,
): Promise<GitPlan> {
  const plan = new Planner(now);
  for (const [key, values] of made) plan.consider(key, values);
  plan.leaveOtherWorktreesBranches();
  if (!areFilesBack) plan.leaveNewStashes();
  plan.leaveTakenNames();
  plan.keepHeadWhole();
  await plan.leaveCommittedEntries(committedSince);
  // An entry that now stays may have the name of one that was to come back.
  plan.leaveTakenNames();
  plan.leaveChangedMerge(areFilesBack);
  plan.leaveWithTheirRefs();
  // A HEAD that only followed its branch is not worth naming beside it.
  const [from, to] = (made.get("HEAD") ?? []).map((value) => headParts(value).branch);
  if (from && from === to) plan.left.delete("HEAD");
  return plan;
}

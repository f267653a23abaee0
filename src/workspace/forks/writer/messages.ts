// What a host asks of its writer about forks, in the form of `WriterMethods`.

import type { GitQuery } from "../../../sandbox/git-query.js";
import type { PutProposal } from "../../change-set/proposals.js";
import type { Change } from "../../journal/history.js";
import type { ForkTree } from "../tree.js";
import type { Reach } from "./drift.js";

/** Paths are the project's own, and absolute. */
export interface ApplyOutline {
  /** Ignored files and folders that the fork has changed, and that stay behind. */
  left: string[];
  /** Files that both sides had changed. */
  merged: string[];
  /** How many changed files `paths` did not name, and the project does not have yet. */
  unnamed: number;
}

export type ChangeInFork = Omit<Change, "by">;

export interface ForkMethods {
  /** Takes note of what the project holds, and fills the fork's tmp. `skipped` is what could not be copied. */
  beginFork(args: { tree: ForkTree; sessionTmp: string; query?: GitQuery }): {
    repositories: string[];
    skipped: string[];
  };
  copyFork(args: { tree: ForkTree; hasMounts: boolean }): { skipped: string[] };
  /**
   * Makes an overlay show its start, as far as a call reaches. With `isStale` it has to forget its names first, and be
   * held again. `unheld` is what the project's changes still show through in. One call at a time for each fork.
   */
  holdFork(args: { tree: ForkTree; reaches: Reach[]; hasForgotten: boolean }): { isStale: boolean; unheld: string[] };
  /** Keeps a new overlay on the commit and the index that it has now. */
  holdForkGit(args: { tree: ForkTree }): void;
  forkChanges(args: { tree: ForkTree }): { changes: ChangeInFork[] };
  forkDiffs(args: { tree: ForkTree }): { diffs: { path: string; diff: string }[] };
  /** Throws CONFLICT, or gives the change set. */
  planApply(args: { tree: ForkTree; paths?: string[] }): ApplyOutline & { proposals: PutProposal[] };
  removeFork(args: { folder: string }): void;
}

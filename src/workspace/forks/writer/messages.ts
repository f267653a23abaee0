// What a host asks of its writer about forks, in the form of `WriterMethods`.

import type { GitQuery } from "../../../sandbox/git-query.js";
import type { PutProposal } from "../../change-set/proposals.js";
import type { Change } from "../../journal/history.js";
import type { ForkTree } from "../tree.js";

/** Paths are the project's own, and absolute. */
export interface ApplyOutline {
  /** Ignored files and folders that the fork has changed, and that stay behind. */
  left: string[];
  /** Files that both sides had changed. */
  merged: string[];
  /** How many changed files `paths` did not name. */
  unnamed: number;
}

export type ChangeInFork = Omit<Change, "by">;

export interface ForkMethods {
  /** Takes note of what the project holds. */
  beginFork(args: { folder: string; query?: GitQuery }): void;
  /** `skipped` is what could not be copied. */
  copyFork(args: { tree: ForkTree; isConfined: boolean }): { skipped: string[] };
  forkChanges(args: { tree: ForkTree }): { changes: ChangeInFork[] };
  forkDiffs(args: { tree: ForkTree }): { diffs: { path: string; diff: string }[] };
  /** Throws CONFLICT, or gives the change set. */
  planApply(args: { tree: ForkTree; paths?: string[] }): ApplyOutline & { proposals: PutProposal[] };
  removeFork(args: { folder: string }): void;
}

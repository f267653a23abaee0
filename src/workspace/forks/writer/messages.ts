// What a host asks of its writer about forks, in the form of `WriterCalls`.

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

type None = never;

export interface ForkCalls {
  /** Takes note of what the project holds. */
  beginFork: [{ folder: string; query?: GitQuery; ignoreFile?: string }, None, unknown, None];
  /** Gives what could not be copied. */
  copyFork: [{ tree: ForkTree; isConfined: boolean }, None, unknown, string];
  forkChanges: [{ tree: ForkTree }, None, undefined, ChangeInFork];
  forkDiffs: [{ tree: ForkTree }, None, undefined, { path: string; diff: string }];
  /** Throws CONFLICT, or gives the change set. */
  planApply: [{ tree: ForkTree; paths?: string[] }, None, ApplyOutline, PutProposal];
  removeFork: [{ folder: string }, None, unknown, None];
}

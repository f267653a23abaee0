// What a host asks of its writer. A list that can be long must be a field of the arguments or the result themselves.

import type { ProcessIdentity } from "../../core/liveness.js";
import type { Project } from "../../core/project.js";
import type { CommandLine } from "../../policy/shell-names.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import type { Proposal } from "../change-set/proposals.js";
import type { Member } from "../change-set/walk.js";
import type { Doubt } from "../commands/authorship.js";
import type { CommandFindings } from "../commands/command-changes.js";
import type { LoggedCommand } from "../commands/command-log.js";
import type { ForkMethods } from "../forks/writer/messages.js";
import type { GitObstacle, GitTakenBack } from "../git-state/take-back.js";
import type { GitRolledBack } from "../git-state/watch.js";
import type { FinalChanges, WantedFile } from "../journal/final-changes.js";
import type { ChangeEnding, RunIdentity } from "../journal/format.js";
import type { SealedChange } from "../journal/history.js";
import type { Recovered } from "../journal/recover.js";
import type { PendingState } from "../pending/copies.js";
import type { LayeredPath } from "../pending/settlement.js";
import type { PendingPath } from "../pending/tree.js";
import type { Sample } from "../sample.js";

/** A writer finds its `WriterSetup` in this environment variable, as JSON. */
export const setupVariable = "CODE_MODE_WRITER";

export interface WriterSetup {
  project: Project;
  host: ProcessIdentity;
}

/** The run that a call belongs to, and what the host knows of it. */
export interface Recorded {
  run: RunIdentity;
  isTransactional?: boolean;
  hadCommands: boolean;
}

/** One call's change, which is all or none. */
export interface OneChange extends Recorded {
  changeId: string;
  /** A person has agreed that it be made even if its old bytes cannot be kept. */
  mayDestroy?: boolean;
}

interface Proposals {
  proposals: Proposal[];
  /** The bytes of the writes among them. */
  data?: Uint8Array;
}

interface Naming {
  /** A diff names each file from this folder. */
  patternRoot: string;
}

export interface UndoPlan {
  /** Git's files among the paths to judge. Of those, only `mayBeGuarded` can run a program. */
  unguarded: string[];
  mayBeGuarded: string[];
  /** Tells this plan from a later one of the same run. */
  token: number;
  runId: string;
}

export interface Undone {
  restored: string[];
  skipped: { path: string; reason: string }[];
  /** Some of the restored files that went back only as far as someone else's change. */
  partly: string[];
  /** The restored files that keep someone else's change. */
  merged?: Sample;
  /** The skipped files that another run's command may have changed. */
  doubts?: Doubt[];
  git?: GitTakenBack;
  /** Why it changed nothing at all. */
  obstacle?: GitObstacle;
  hasChanged: boolean;
  /** What to run for the folders that undo does not put back. */
  advice: string[];
}

export interface RolledBack {
  restored: number;
  left: Sample;
  partly: Sample;
  merged: Sample;
  /** Files that something else had changed. The run `keptAs` has their bytes. */
  overwritten: Sample;
  keptAs?: string;
  git?: GitRolledBack;
}

export interface RunChanges {
  changes: SealedChange[];
  /** What it did to git's own state, in one line. */
  git?: string;
}

export interface Finished extends RunChanges {
  commands?: CommandFindings;
  lost?: Sample & { why: string };
  /** Why `git` may not be all. */
  gitGap?: string;
  hasUndone: boolean;
}

export interface HistoryEntry {
  runId: string;
  sessionID: string;
  description?: string;
  time: string;
  git?: string;
  undone: boolean;
}

export interface WriterMethods extends ForkMethods {
  /** Lists `root` and all below it, except for paths that end with one of `skipped`. */
  walk(args: { root: string; skipped: string[] }): { members: Member[] };
  /** Shows what the proposals would change. */
  preview(args: Proposals & Naming): { diff: string };
  /** Makes all of the proposed changes, or none. */
  apply(args: OneChange & Proposals): { firstFolder?: string };

  /** Makes the changes on copies in the state folder. No `added` means that they cannot wait for approval. */
  addPending(args: Recorded & Proposals & PendingState): { added?: PendingPath[]; firstFolder?: string };
  /** Shows what the pending changes come to in the end. */
  previewPending(args: Naming & { paths: LayeredPath[] }): { diff: string; files: number; changed: string[] };
  applyPending(args: OneChange & Naming & { paths: LayeredPath[] }): void;
  /** What became of a change whose writer was killed. One that was cut short is taken back first. */
  endingOf(args: OneChange): ChangeEnding;

  /** Plans the undo of the run `wanted`, or of the session's latest. No `plan` means that there is nothing to undo. */
  planUndo(args: Recorded & { wanted?: string; query?: GitQuery }): { plan?: UndoPlan; pathsToJudge: string[] };
  previewUndo(args: Recorded & UndoPlan & Naming & { unreadable: string[] }): { diff: string };
  undo(args: Recorded & UndoPlan): Undone;

  begin(args: Recorded): void;
  commit(args: Recorded): void;
  rollBack(args: Recorded): RolledBack;

  /** Before a command: copies the files that were moved without their bytes. */
  keepMoved(args: Recorded): void;
  /** Before the first command: takes the snapshot. */
  watch(args: Recorded & { query?: GitQuery }): void;
  /** Before a command that may remove a `.git`: copies those that it may. */
  keepRepositories(args: Recorded & { command: CommandLine }): { unkept: string[] };
  /** Before a command that may change git's own state: reads that. */
  watchGit(args: Recorded & { query: GitQuery; isIndirect: boolean }): void;
  /** Once no command is running: records what has changed of it. */
  recordGit(args: Recorded): void;
  /** As a command starts, and again when it has ended. */
  logCommand(args: Recorded & { index: number; command: LoggedCommand }): void;
  /** Before a transaction's first command: records what the earlier ones have changed. */
  recordCommands(args: Recorded): void;
  /** Ends the run's journal, and tells what the run has changed. */
  finish(args: Recorded & { status: string; wasWatched: boolean }): Finished;

  /** Lists the runs, newest first. Each of `files` has the index of its run. */
  history(args: { query?: GitQuery }): { runs: HistoryEntry[]; files: { run: number; path: string }[] };
  /** Gives a run's diffs of these paths, with at most `charsEach` characters each and about `chars` in all. */
  diffs(args: { runId: string; paths: string[]; charsEach: number; chars: number }): {
    diffs: { path: string; diff: string }[];
  };
  /** Gives what a run's result shows of these files. */
  finalChanges(args: { runId: string; files: WantedFile[] }): FinalChanges;
  /** Makes the runs that were cut short undoable. */
  recover(args: object): { recovered: Recovered[] };
}

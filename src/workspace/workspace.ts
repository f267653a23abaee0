// The one owner of a tree of files. This file is all that sdk/ may import of workspace/.

import type { Stats } from "node:fs";
import type { Target } from "../core/paths.js";
import type { Applied, ChangeRequest } from "./change-request.js";
import type { FileView } from "./change-set/walk.js";
import type { FileIndex } from "./files/file-index.js";
import type { ChangeInFork } from "./forks/writer/messages.js";
import type { Layout } from "./layout.js";
import type { Described, Listed } from "./reading.js";
import type { Envelope } from "./transaction.js";
import type { HistoryEntry } from "./writer/messages.js";

export type { Applied, FileChange } from "./change-request.js";
export type { LastRead } from "./change-set/proposals.js";
export type { EntryKind, FileView, Member } from "./change-set/walk.js";
export type { FileIndex } from "./files/file-index.js";
export type { Listing, Scope } from "./files/listing.js";
export type { Described, Listed } from "./reading.js";
export type { Envelope } from "./transaction.js";

/**
 * The project, a fork, or the project with a run's pending changes. Its methods take targets that `layout` has located
 * and that the gate has passed for reading.
 */
export interface Workspace {
  readonly layout: Layout;
  /** Which files there are, and which of them git ignores. */
  readonly files: FileIndex;
  /** Throws if nothing is there. */
  stat(target: Target): Stats;
  /** `stat` as a script gets it. With `access`, it throws unless the system allows that mode, and tells all. */
  describe(target: Target, access?: number): Described;
  read(target: Target, offset?: number, length?: number): Promise<Buffer>;
  list(target: Target, recursive: boolean): Promise<Listed>;
  /** Has the gate judge the request as a whole, and then makes all of it or none. */
  apply(request: ChangeRequest, envelope: Envelope): Promise<Applied>;
  /** Runs work that reads the files as the run sees them, pending changes included. Those keep still meanwhile. */
  withView<T>(work: (view: FileView) => Promise<T>): Promise<T>;
  /** Asks about the changes that wait for approval, and then runs work that sees only the disk or may run its files. */
  withDisk<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T>;
  /** The same run's workspace on other roots, such as a named sandbox. Use it inside `withDisk`. */
  withLayout(layout: Layout): Workspace;
  /** Opens a transaction, and resolves to the id by which envelopes name it. */
  begin(): Promise<number>;
  end(id: number, keep: boolean): Promise<void>;
  /** Takes back the run with this id or prefix, or else the session's latest. */
  undo(wanted: string | undefined, envelope: Envelope): Promise<UndoResult>;
  /** Newest first. */
  history(): Promise<HistoryRun[]>;
}

export type UndoResult = Record<"restored" | "skipped", string[]> & { git?: string };

export interface HistoryRun extends HistoryEntry {
  files: string[];
}

/** A fork's id, and the globals that differ in it. */
export interface ForkPaths {
  id: string;
  directory: string;
  worktree: string;
  tmp: string;
}

/** The forks of one session, as one of its runs uses them. */
export interface UsedFork {
  /** The key of the place where its commands run. */
  place: string;
  isApplied: boolean;
}

export interface SessionForks {
  /** By id: those that this run has made or opened. */
  readonly used: Map<string, UsedFork>;
  create(network: boolean | undefined, signal: AbortSignal): Promise<ForkPaths>;
  open(id: string): ForkPaths;
  /** Its body has returned. Its commands' processes end, and it may be dropped if it has no changes. */
  release(id: string): Promise<void>;
  list(): string[];
  changes(id: string, signal: AbortSignal): Promise<ChangeInFork[]>;
  /** With absolute paths. The read rules have not been asked. */
  diffs(id: string, signal: AbortSignal): Promise<{ path: string; diff: string }[]>;
  apply(id: string, paths: string[] | undefined, envelope: Envelope): Promise<{ files: string[]; left: string[] }>;
  discard(id: string): Promise<void>;
}

// What a host asks of its writer. Each call is [its arguments, the list that goes with them, its result, the result's list].

import type { Failure } from "../../core/errors.js";
import type { ProcessIdentity } from "../../core/liveness.js";
import type { Project } from "../../core/project.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import type { Proposal } from "../change-set/proposals.js";
import type { Member } from "../change-set/walk.js";
import type { CommandFindings } from "../commands/command-changes.js";
import type { ForkCalls } from "../forks/writer/messages.js";
import type { RunIdentity } from "../journal/format.js";
import type { Change, HeadMove } from "../journal/history.js";
import type { Recovered, Repair } from "../journal/recover.js";
import type { LayeredPath } from "../pending/landing.js";
import type { Staging } from "../pending/staging.js";
import type { HeldPath } from "../pending/tree.js";
import type { Sample } from "../sample.js";

/** The run that a call belongs to, and what the host knows of it. */
export interface Recorded {
  run: RunIdentity;
  isTransactional?: boolean;
  hadCommands: boolean;
}

/** A path that taking back has restored, or the reason why it has not. */
export type Outcome = [path: string, leftBecause?: string];

export interface UndoPlan {
  token: number;
  runId: string;
}

export interface Undone {
  partly: string[];
  head?: HeadMove;
  hasChanged: boolean;
}

export interface RolledBack {
  restored: number;

  left: Sample;
  partly: Sample;
  /** Files that something else had changed, and the run that has their bytes. */
  overwritten: Sample;
  keptAs?: string;
}

export interface Finished {
  commands?: CommandFindings;
  lost?: Sample & { why: string };
  hasUndone: boolean;
  gitSettings: string[];
}

export interface HistoryEntry {
  runId: string;
  sessionID: string;
  description?: string;
  time: string;
  undone: boolean;
}

type None = never;

export interface WriterCalls extends ForkCalls {
  walk: [{ root: string; skipped: string[] }, None, undefined, Member];
  preview: [{ patternRoot: string }, Proposal, string, None];
  apply: [Recorded, Proposal, { firstFolder?: string }, None];
  /** Makes the change set on stand-ins. No value means that it cannot be held. */
  hold: [Recorded & Staging, Proposal, { firstFolder?: string } | undefined, HeldPath];
  /** Gives the paths that held changes change in the end. */
  previewHeld: [{ patternRoot: string }, LayeredPath, { diff: string; files: number }, string];
  applyHeld: [Recorded & { patternRoot: string }, LayeredPath, unknown, None];
  /** Gives the paths to ask about. No plan means that there is nothing to undo. */
  planUndo: [Recorded & { wanted?: string }, None, UndoPlan | undefined, string];
  previewUndo: [Recorded & UndoPlan & { patternRoot: string }, None, string, None];
  undo: [Recorded & UndoPlan, None, Undone, Outcome];
  begin: [Recorded, None, unknown, None];
  commit: [Recorded, None, unknown, None];
  rollBack: [Recorded, None, RolledBack, None];
  /** Before a command: copies what was moved without its bytes. */
  keepMoved: [Recorded, None, unknown, None];
  /** Before the first command: takes the snapshot. */
  watch: [Recorded & { query?: GitQuery }, None, unknown, None];
  finish: [Recorded & { status: string; wasWatched: boolean }, None, Finished, Change];
  /** Each run is followed by its files. */
  history: [Record<string, never>, None, undefined, HistoryEntry | string];
  diffs: [{ runId: string; charsEach: number; chars: number }, string, undefined, { path: string; diff: string }];
  recover: [Record<string, never>, None, Recovered[], None];
}

export type WriterCall = keyof WriterCalls;

export interface WriterReply<Name extends WriterCall> {
  value: WriterCalls[Name][2];
  items: WriterCalls[Name][3][];
}

export type ToWriter =
  | { type: "open"; project: Project; host: ProcessIdentity }
  | { type: "call"; id: number; name: WriterCall; args: unknown }
  | { type: "prepare" }
  | { type: "cancel"; id: number };

export type FromWriter =
  { type: "reply"; id: number; value?: unknown; failure?: Failure } | { type: "repaired"; id: number; repair: Repair };

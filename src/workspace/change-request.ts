// What a call can ask a workspace to change. Its targets have been located, and none has been judged for `edit` yet.

import type { Target } from "../core/paths.js";
import type { Existing, Proposal, PutProposal, WriteProposal } from "./change-set/proposals.js";
import type { Member } from "./change-set/walk.js";

export interface WriteRequest extends Pick<WriteProposal, "how" | "text" | "expect" | "lastRead" | "mode"> {
  kind: "write";
  target: Target;
  data: Uint8Array;
  parents: boolean;
}

/** What is to become of one file of several. */
export interface FileChange {
  path: string;
  /** The digest of the bytes that it was read with. Without one, the file is new. */
  expect?: string;
  /** Where its new bytes lie in the request's `data`. Without it, the file is removed. */
  slice?: [start: number, end: number];
  mode?: number;
}

/** There may be many thousands of files, so the workspace locates them itself, a slice at a time. */
export interface FilesRequest {
  kind: "files";
  files: FileChange[];
  data: Uint8Array;
  /** It comes after the files' changes. */
  move?: { from: Target; to: Target };
  /** The script did not spell out the new text, so the run's result shows it. */
  isComputed?: boolean;
}

export interface FolderRequest {
  kind: "folder";
  target: Target;
  /** With it, a folder that is there already is no error. */
  parents: boolean;
  mode?: number;
}

export interface RemoveRequest {
  kind: "remove";
  target: Target;
  only?: "file" | "empty folder";
}

export interface MoveRequest {
  kind: "move";
  from: Target;
  to: Target;
  parents: boolean;
}

export interface CopyRequest {
  kind: "copy";
  /** It may be in another workspace. */
  from: Target;
  to: Target;
  parents: boolean;
  folders: boolean;
  existing: Existing;
  /** The endings of paths that are not even looked into. */
  skipped?: string[];
  /** Leaves out some of what was found. */
  select?(members: Member[]): Promise<Member[]>;
}

export type ChangeRequest =
  | WriteRequest
  | FilesRequest
  | FolderRequest
  | { kind: "mode"; target: Target; mode: number }
  | RemoveRequest
  | MoveRequest
  | CopyRequest
  /** A fork's changes, which the writer has worked out. */
  | { kind: "put"; proposals: PutProposal[] };

/** A request in the form in which the gate and the writer take it. */
export interface Proposed {
  proposals: Proposal[];
  data?: Uint8Array;
  /** The paths that the rules are asked about. */
  targets: Target[];
  /** The files whose content goes to those paths. */
  sources?: Target[];
  /** A person has agreed that it be made even if its old bytes cannot be kept. */
  mayDestroy?: boolean;
}

export interface Applied {
  /** The paths that the rules were asked about. None means that there was nothing to do. */
  targets: Target[];
  /** The project's files that got new content, for its formatters. */
  written: string[];
  /** The files whose new text the script did not spell out, each with the digest of its old bytes, or "". */
  computed?: { path: string; from: string }[];
  /** The first folder that it made. */
  firstFolder?: string;
}

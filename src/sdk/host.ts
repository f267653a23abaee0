import type { Policy } from "../policy/rules.js";
import type { JobOperations } from "./jobs/operations.js";
import type { ScanRequest } from "./search/scan.js";
import type { ToolOperations } from "./tools.js";
import type { UndoResult } from "./types/fs.js";
import type { GitCommit, GitStatus } from "./types/git.js";
import type { CommandResult } from "./types/shell.js";

export type EntryKind = "file" | "folder" | "link" | "other";

export interface EntryInfo {
  kind: EntryKind;
  mode: number;
  size: number;
  mtimeMs: number;
  birthtimeMs: number;
}

/** What a change has in common: the transaction that owns it, if any. */
interface Changing {
  transaction?: number;
}

export interface WriteRequest extends Changing {
  path: string;
  data: Uint8Array;
  how: "replace" | "create" | "append";
  /** `data` is UTF-8 text, to be stored in the encoding that is named or that the file's BOM gives. */
  text?: { encoding?: string };
  /** The digest of the bytes that `data` was made from. The write fails with ESTALE if the file now has others. */
  expect?: string;
  /** Whether to make missing folders. */
  parents: boolean;
  /** For a new file. */
  mode?: number;
}

export interface CommandRequest {
  command: string;
  cwd?: string;
  env?: Record<string, string>;
  timeout?: number;
  /** As in Node, only `timeout` cuts it short, and otherwise the run's own deadline strikes first. */
  untilDeadline?: boolean;
  maxBuffer?: number;
  /** Standard input. */
  data?: Uint8Array;
}

/** `data` is standard output, then standard error from byte `split`. */
export type CommandReply = Omit<CommandResult, "command" | "ok" | "stdout" | "stderr"> & {
  data: Uint8Array;
  split: number;
};

export interface FetchRequest {
  url: string;
  method: string;
  headers: [string, string][];
  redirect: "follow" | "manual" | "error";
  data?: Uint8Array;
}

export interface FetchReply {
  url: string;
  status: number;
  statusText: string;
  headers: [string, string][];
  redirected: boolean;
  data: Uint8Array;
}

type Nothing = undefined;
type NoArguments = Record<string, never>;

/** Each effect, as its request and its reply. Both are JSON, apart from the bytes in `data`. */
export interface Operations extends ToolOperations, JobOperations {
  "fs.read": [{ path: string; offset?: number; length?: number }, { data: Uint8Array }];
  "fs.stat": [{ path: string; follow: boolean }, EntryInfo];
  "fs.list": [{ path: string; recursive: boolean }, { entries: [string, EntryKind][]; truncated: boolean }];
  "fs.write": [WriteRequest, Nothing];
  /** Replies with the first folder that it made. */
  "fs.mkdir": [Changing & { path: string; parents: boolean; mode?: number }, string | Nothing];
  "fs.remove": [Changing & { path: string; only?: "file" | "empty folder" }, boolean];
  "fs.move": [Changing & { from: string; to: string; parents: boolean }, Nothing];
  "fs.copy": [
    Changing & { from: string; to: string; parents: boolean; folders: boolean; existing: "replace" | "keep" | "fail" },
    Nothing,
  ];
  "fs.chmod": [Changing & { path: string; mode: number }, Nothing];
  "fs.undo": [Changing & { runId?: string }, UndoResult];
  "transaction.begin": [NoArguments, number];
  "transaction.end": [{ transaction: number; keep: boolean }, Nothing];
  /** Replies with ripgrep's output, less the files that may not be read. */
  "search.scan": [ScanRequest, { data: Uint8Array }];
  "shell.run": [CommandRequest, CommandReply];
  "git.status": [NoArguments, GitStatus];
  "git.branch": [NoArguments, string | null];
  "git.isRepo": [NoArguments, boolean];
  "git.diff": [{ target?: string; staged?: boolean; paths?: string[] }, string];
  "git.log": [{ maxCount: number; path?: string; range?: string }, GitCommit[]];
  "git.show": [{ revision: string; path?: string }, string];
  "git.add": [{ paths: string[] }, Nothing];
  "git.commit": [{ message: string }, { hash: string }];
  fetch: [FetchRequest, FetchReply];
}

export type Operation = keyof Operations;
export type Request<Name extends Operation> = Operations[Name][0];
export type Reply<Name extends Operation> = Operations[Name][1];

/** What the SDK needs to read and search the project without asking the host. */
export interface LocalAccess {
  /** What the patterns of `read` are relative to. */
  patternRoot: string;
  policies: Record<"read" | "glob" | "grep", Policy>;
  /** The host's own records, in case the project holds them. */
  hidden: string;
  ripgrep: string;
  isGit: boolean;
  /** The user's global list of what git ignores. */
  ignoreFile?: string;
}

export interface View {
  directory: string;
  worktree: string;
  tmp: string;
  sessionID: string;
  local?: LocalAccess;
  /** Folders that `node:fs` reads in a runner without the gate, such as those of packages. */
  ownFolders?: string[];
  /** The namespaces of `tools`, with their names where those are known without connecting. */
  tools?: Record<string, string[] | null>;
}

/** All that the SDK can do to the world. In a worker it is a channel; in `createSdk` it is the host itself. */
export interface Host {
  readonly view: View;
  call<Name extends Operation>(name: Name, request: Request<Name>): Promise<Reply<Name>>;
  /** Adds a line to the run's result. */
  note(text: string): void;
}

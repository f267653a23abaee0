import * as z from "zod/mini";
import { bytes, flag, natural, noInput, text, word } from "../../core/validate.js";
import { mayChange, mayReach, mayRead } from "../../policy/needs.js";
import type { Described, Listed } from "../../workspace/workspace.js";
import type { Capped } from "../capped.js";
import { operation, returns } from "../operation.js";
import type { Where } from "../search/contract.js";

export interface Fs {
  /** The texts of several files, in order. */
  read(paths: readonly string[], options?: ReadOptions | Encoding): Promise<string[]>;
  /** The file's text, less any BOM. Lines are numbered from 1 and a range includes both ends. `maxBytes` applies first. */
  read(path: string, options?: ReadOptions | Encoding): Promise<string>;
  /** Each line without its line break, for a file of any size. */
  lines(path: string, options?: { encoding?: string } | Encoding): AsyncIterable<string>;
  readBytes(path: string): Promise<Uint8Array>;
  /** Makes missing folders. Text keeps the BOM and encoding of the file that it replaces. Throws CONFLICT if someone else has changed the file since it was read. */
  write(path: string, content: string | Uint8Array, options?: WriteOptions | Encoding): Promise<void>;
  /** In order, each on the result of the last, and all or none. */
  edit(path: string, edits: readonly Edit[], options?: EditOptions): Promise<EditResult>;
  /** The function gets the whole text, with LF line ends, and returns the new one. */
  edit(path: string, change: (text: string) => string, options?: { encoding?: string }): Promise<EditResult>;
  /** Replaces exactly one match, or all with `allowMultiple` or a g flag. `$1` works only with a RegExp. */
  edit(path: string, oldText: string | RegExp, newText: string | Replacer, options?: EditOptions): Promise<EditResult>;
  /** Every match in the text files that `grep` would search, across lines too, and all or none. No match is a note. */
  replace(query: string | RegExp, newText: string | Replacer, options?: Where): Promise<Changed>;
  replace(edits: readonly Edit[], options?: Where): Promise<Changed>;
  /**
   * A unified or git diff, or the "*** Begin Patch" form, with new, deleted and renamed files; all or none.
   * A hunk is found by its exact text, so line numbers and counts may be wrong or missing. `occurrences` counts hunks.
   */
  patch(diff: string): Promise<Changed>;
  exists(path: string): Promise<boolean>;
  /** Sorted by path. When recursive, leaves out node_modules and .git and stops at 10,000 entries. */
  list(path?: string, recursive?: boolean): Promise<Capped<ListEntry>>;
  stat(path: string): Promise<FileInfo>;
  mkdir(path: string): Promise<void>;
  /** Deletes a file or a folder with its contents. False when nothing was there. */
  remove(path: string): Promise<boolean>;
  /** `to` is the new path itself. A file there is replaced. */
  move(from: string, to: string): Promise<void>;
  /** `to` is the copy's own path. A folder there is merged into. */
  copy(from: string, to: string): Promise<void>;
  /**
   * If `body` throws or the run is killed, what it changed through the SDK is put back, and so are the files that its commands name.
   * Someone else's changes stay, and so do its commands' other changes, until `undo`.
   */
  transaction<T>(body: () => Promise<T>): Promise<T>;
  /** Reverts a run, commands' changes and git's state included: by default this session's latest that stands. An id's start is enough. A later change to other lines stays; a file whose same lines have changed is skipped. */
  undo(runId?: string): Promise<UndoResult>;
  /** The project's runs that changed files or git's state, newest first. */
  history(): Promise<HistoryRun[]>;
}

/** Such as "latin1". */
export type Encoding = string;
export interface ReadOptions {
  startLine?: number;
  endLine?: number;
  /** Another name for `startLine`. */
  offset?: number;
  /** A number of lines. */
  limit?: number;
  maxBytes?: number;
  lineNumbers?: boolean;
  encoding?: string;
}
export interface WriteOptions {
  /** False refuses to replace a file. */
  overwrite?: boolean;
  append?: boolean;
  encoding?: string;
}
export interface EditOptions {
  allowMultiple?: boolean;
  encoding?: string;
}
/** Gets what a function given to `String.prototype.replace` gets. */
// biome-ignore lint/suspicious/noExplicitAny: groups, then the offset and the text
export type Replacer = (match: string, ...groups: any[]) => string | number;
/** An array is [oldText, newText]. */
export type Edit =
  | readonly (string | RegExp | Replacer)[]
  | { oldText: string | RegExp; newText: string | Replacer; allowMultiple?: boolean };
export interface Changed {
  files: string[];
  occurrences: number;
}
export interface EditResult {
  filePath: string;
  occurrences: number;
}
export interface ListEntry {
  name: string;
  path: string;
  isFile: boolean;
  isDirectory: boolean;
}
export interface FileInfo {
  size: number;
  isFile: boolean;
  isDirectory: boolean;
  modifiedTime: Date;
  createdTime: Date;
}
export interface UndoResult {
  restored: string[];
  skipped: string[];
  /** What it did to branches, tags, stashes, HEAD and the index. */
  git?: string;
}

export interface HistoryRun {
  runId: string;
  sessionID: string;
  description?: string;
  time: string;
  files: string[];
  git?: string;
  undone: boolean;
}

const mode = natural.check(z.maximum(0o7777));

export const fsOperations = {
  read: operation({
    name: "fs.read",
    input: z.strictObject({ path: word, offset: z.optional(natural), length: z.optional(natural) }),
    output: returns<{ data: Uint8Array }>(),
    needs: ({ path }) => [mayRead(path)],
    keepsFolders: true,
    reach: "files",
  }),
  write: operation({
    name: "fs.write",
    input: z.strictObject({
      path: word,
      data: bytes,
      how: z.enum(["replace", "create", "append"]),
      text: z.optional(z.strictObject({ encoding: z.optional(word) })),
      expect: z.optional(text),
      lastRead: z.optional(z.strictObject({ digest: text, time: z.number() })),
      parents: flag,
      mode: z.optional(mode),
    }),
    output: returns<void>(),
    needs: ({ path }) => [mayChange(path)],
    changes: true,
    keepsFolders: true,
    reach: "files",
  }),
  change: operation({
    name: "fs.change",
    /** `data` is a batch of files: see batch.ts. */
    input: z.strictObject({ data: bytes, isComputed: z.optional(z.boolean()) }),
    output: returns<void>(),
    // The workspace locates each file, and asks about them all at once.
    needs: () => [],
    changes: true,
    keepsFolders: true,
    reach: "files",
  }),
  stat: operation({
    name: "fs.stat",
    /** `access` is for node:fs: a mode that `access()` must allow, 0 for any. With it come the `details`. */
    input: z.strictObject({ path: word, follow: flag, access: z.optional(natural.check(z.maximum(7))) }),
    output: returns<Described>(),
    needs: ({ path, follow }) => [mayReach(path, { follow, enters: true })],
    keepsFolders: true,
    reach: "files",
  }),
  list: operation({
    name: "fs.list",
    input: z.strictObject({ path: word, recursive: flag }),
    output: returns<Listed>(),
    needs: ({ path }) => [mayRead(path, { enters: true })],
    keepsFolders: true,
    reach: "files",
  }),
  mkdir: operation({
    name: "fs.mkdir",
    input: z.strictObject({ path: word, parents: flag, mode: z.optional(mode) }),
    /** The first folder that it made. */
    output: returns<string | undefined>(),
    needs: ({ path }) => [mayReach(path, { intent: "change", enters: true })],
    changes: true,
    reach: "files",
  }),
  chmod: operation({
    name: "fs.chmod",
    input: z.strictObject({ path: word, mode }),
    output: returns<void>(),
    needs: ({ path }) => [mayChange(path)],
    changes: true,
    reach: "files",
  }),
  remove: operation({
    name: "fs.remove",
    input: z.strictObject({ path: word, only: z.optional(z.enum(["file", "empty folder"])) }),
    output: returns<boolean>(),
    needs: ({ path }) => [mayReach(path, { intent: "change", follow: false })],
    changes: true,
    reach: "files",
  }),
  move: operation({
    name: "fs.move",
    input: z.strictObject({ from: word, to: word, parents: flag }),
    output: returns<void>(),
    needs: ({ from, to }) => [mayReach(from, { intent: "change", follow: false }), mayChange(to, { follow: false })],
    changes: true,
    reach: "files",
  }),
  copy: operation({
    name: "fs.copy",
    input: z.strictObject({
      from: word,
      to: word,
      parents: flag,
      folders: flag,
      existing: z.enum(["replace", "keep", "fail"]),
    }),
    output: returns<void>(),
    needs: ({ from, to }) => [mayReach(from), mayChange(to)],
    changes: true,
    reach: "files",
  }),
  begin: operation({
    name: "transaction.begin",
    input: noInput,
    output: returns<number>(),
    needs: () => [],
    reach: "files",
  }),
  end: operation({
    name: "transaction.end",
    input: z.strictObject({ id: natural, keep: flag }),
    output: returns<void>(),
    needs: () => [],
    reach: "files",
  }),
  undo: operation({
    name: "fs.undo",
    input: z.strictObject({ runId: z.optional(word) }),
    output: returns<UndoResult>(),
    needs: () => [],
    changes: true,
  }),
  history: operation({
    name: "fs.history",
    input: noInput,
    output: returns<HistoryRun[]>(),
    needs: () => [],
  }),
};

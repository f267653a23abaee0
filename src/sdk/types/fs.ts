import type { Capped } from "./common.js";

export interface Fs {
  /** The file's text, less any BOM. Lines are numbered from 1 and a range includes both ends. `maxBytes` applies first. */
  read(path: string, options?: ReadOptions): Promise<string>;
  /** Each line without its line break, for a file of any size. */
  lines(path: string, options?: { encoding?: string }): AsyncIterable<string>;
  readBytes(path: string): Promise<Uint8Array>;
  /** Makes missing folders. Text keeps the BOM and encoding of the file that it replaces. */
  write(path: string, content: string | Uint8Array, options?: WriteOptions): Promise<void>;
  /** Replaces exactly one match, or all with `allowMultiple` or a g flag. `$1` works only with a RegExp. */
  edit(path: string, oldText: string | RegExp, newText: string, options?: EditOptions): Promise<EditResult>;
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
  /** All or nothing: if `body` throws or the run is killed, the files it changed through the SDK are put back. */
  transaction<T>(body: () => Promise<T>): Promise<T>;
  /** Reverts a run: by default this session's latest that changed files. Skips files that have changed since. */
  undo(runId?: string): Promise<UndoResult>;
}
export interface ReadOptions {
  startLine?: number;
  endLine?: number;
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
}

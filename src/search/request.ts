// What the worker asks of the host for one place of a search, and what it gets.

import type { SkippedPlace } from "./names.js";

export interface LineQuery {
  /** In ripgrep's syntax. */
  regex: string;
  ignoreCase: boolean;
  context: number;
  multiline?: boolean;
}

export interface ScanRequest {
  /** A folder or a file. */
  path: string;
  /** The search's own pattern, as a person is shown it. */
  pattern: string;
  /** Without it, files are only listed. */
  lines?: LineQuery;
  firstLineOnly?: boolean;
  /** Also list folders that hold no file, each with a slash after it. */
  emptyFolders?: boolean;
  gitignore: boolean;
  /** In these, only tracked files are looked at. */
  skip: SkippedPlace[];
  /** The ignored files and folders with these names count too. */
  spelled?: string[];
  /** Only files with one of these extensions are opened. */
  extensions?: string[];
  depth?: number;
  /** A brief look at every file, ignored and binary ones too, which gives what it has found by then and adds no notes. */
  isPeek?: boolean;
}

export interface Link {
  name: string;
  /** Only of what lies in the project and may be read. */
  kind?: "file" | "folder";
}

/** Names are from the scanned folder. Files that may not be read are left out. */
export interface ScanAnswer {
  /** In the form that `ScanReader` reads. */
  data: Uint8Array;
  /** Binary files in which ripgrep found a candidate. */
  binaries: string[];
  /** Those that lead to something which the scan did not see. */
  links: Link[];
}

/** All that a search needs in the worker. */
export interface Searcher {
  view: { directory: string; worktree: string; home?: string };
  /** A place that has gone has no files. */
  scan(request: ScanRequest): Promise<ScanAnswer>;
  exists(path: string): Promise<boolean>;
  note(text: string): void;
}

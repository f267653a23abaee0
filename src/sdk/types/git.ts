export interface Git {
  status(): Promise<GitStatus>;
  /** A unified diff. `target` is a path, a revision or a range. */
  diff(target?: string, options?: { staged?: boolean; paths?: string[] }): Promise<string>;
  /** The latest commits, 10 by default. `message` is the subject line. */
  log(maxCount?: number, options?: { path?: string; range?: string }): Promise<GitCommit[]>;
  /** A commit with its diff or, given `path`, that file as it was. */
  show(revision: string, path?: string): Promise<string>;
  /** Null on a detached HEAD and outside a repository. */
  branch(): Promise<string | null>;
  isRepo(): Promise<boolean>;
  add(paths: string | string[]): Promise<void>;
  commit(message: string): Promise<{ hash: string }>;
}
export interface GitStatus {
  isGitRepo: boolean;
  branch: string | null;
  isClean: boolean;
  ahead: number;
  behind: number;
  staged: string[];
  modified: string[];
  untracked: string[];
  deleted: string[];
  conflicted: string[];
  renamed: { from: string; to: string }[];
}
export interface GitCommit {
  hash: string;
  author: string;
  date: string;
  message: string;
}

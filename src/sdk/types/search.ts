import type { Capped } from "./common.js";

/** Both see dot files, and pass over node_modules, .git, dist, .agents/jobs and git-ignored files unless you name them. */
export interface Search {
  /** Sorted paths: the first 1,000 unless `maxResults` (Infinity works) says otherwise. */
  glob(patterns: string | string[], options?: GlobOptions): Promise<Capped<string>>;
  /** Every matching line, by file and line. A string is literal; a RegExp is JavaScript's. */
  grep(query: string | RegExp, options?: GrepOptions): Promise<Capped<GrepMatch>>;
}
export interface GlobOptions {
  cwd?: string;
  ignore?: string[];
  gitignore?: boolean;
  maxResults?: number;
  directoriesOnly?: boolean;
}
export interface GrepOptions {
  /** A file or a folder. */
  path?: string;
  /** One with no slash, such as "*.ts", matches at any depth. */
  glob?: string | string[];
  ignore?: string[];
  gitignore?: boolean;
  caseInsensitive?: boolean;
  /** Lines to give in `before` and `after`. */
  context?: number;
  maxResults?: number;
  /** Longer lines are clipped around the match. Default 2,000. */
  maxLineLength?: number;
}
export interface GrepMatch {
  file: string;
  line: number;
  content: string;
  before?: string[];
  after?: string[];
}

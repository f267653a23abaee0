import * as z from "zod/mini";
import { defaults } from "../../core/limits.js";
import { flag, natural, noInput, optionsOf, positive, revision, word, words } from "../../core/validate.js";
import type { RunNeed } from "../../policy/needs.js";
import { mayRead, mayRun } from "../../policy/needs.js";
import { operation, returns } from "../operation.js";

export interface Git {
  /**
   * Any git command: git("tag", "-l"), git(["tag", "-l"]), git("tag -l") or git`blame ${file}`. It runs as `bash` does,
   * under the same rules, and a last object is `bash`'s options. Gives the output less its last line break, and throws if git fails.
   */
  (...command: unknown[]): Promise<string>;
  status(): Promise<GitStatus>;
  /** A unified diff. `target` is a path, a revision or a range. */
  diff(target?: string, options?: GitDiffOptions): Promise<string>;
  diff(options: GitDiffOptions): Promise<string>;
  diff(paths: string[], options?: GitDiffOptions): Promise<string>;
  diff(fromRevision: string, toRevision: string, options?: GitDiffOptions): Promise<string>;
  /** The latest commits, 10 by default. `message` is the subject line. */
  log(maxCount?: number, options?: GitLogOptions): Promise<GitCommit[]>;
  log(options: GitLogOptions): Promise<GitCommit[]>;
  /** `target` is a path, a revision or a range. */
  log(target: string, options?: GitLogOptions): Promise<GitCommit[]>;
  /** Who last changed each line. A line that is not committed has a hash of zeros. */
  blame(path: string, options?: { startLine?: number; endLine?: number }): Promise<GitBlameLine[]>;
  /** A commit with its diff or, given `path`, that file as it was. */
  show(revision?: string, path?: string): Promise<string>;
  /** Null on a detached HEAD and outside a repository. */
  branch(): Promise<string | null>;
  isRepo(): Promise<boolean>;
  add(...paths: (string | string[])[]): Promise<void>;
  commit(message: string): Promise<{ hash: string }>;
}
export interface GitDiffOptions {
  /** Only each file's name and how many lines changed. */
  stat?: boolean;
  staged?: boolean;
  paths?: string | string[];
  /** Other names for `staged` and `paths`. */
  cached?: boolean;
  path?: string | string[];
}
export interface GitLogOptions {
  /** Infinity gives all. */
  maxCount?: number;
  path?: string | string[];
  range?: string;
  /** `grep` and `author` are patterns, as git reads them. */
  grep?: string;
  author?: string;
  /** Such as "2030-01-31" or "2 weeks ago". */
  since?: string | Date;
  until?: string | Date;
  /** Other names for `maxCount` and `path`. */
  n?: number;
  limit?: number;
  paths?: string | string[];
  file?: string;
}
export interface GitBlameLine {
  line: number;
  hash: string;
  author: string;
  date: string;
  content: string;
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

/** The command line that a call stands for, less the parts that were not given. */
const mayRunGit = (...args: (string | undefined | false)[]): RunNeed =>
  mayRun(["git", ...args.filter((arg) => typeof arg === "string")]);

const afterDashes = (paths: string[]): string[] => (paths.length > 0 ? ["--", ...paths] : []);

export const addArguments = (paths: string[]): string[] => [
  "add",
  ...(paths.some((path) => path.startsWith("-")) ? ["--"] : []),
  ...paths,
];

export const diffShape = { stat: flag, staged: flag, paths: words };
export const logShape = { path: words, range: revision, grep: word, author: word, since: word, until: word };

type LogFilters = Partial<Record<"grep" | "author" | "since" | "until", string>>;

export function logFilters(options: LogFilters): string[] {
  const names = ["grep", "author", "since", "until"] as const;
  return names.filter((name) => options[name] !== undefined).map((name) => `--${name}=${options[name]}`);
}

export function blameArguments(path: string, lines: { startLine?: number; endLine?: number } = {}): string[] {
  const { startLine, endLine } = lines;
  return [...(startLine || endLine ? ["-L", `${startLine ?? 1},${endLine ?? ""}`] : []), "--", path];
}

export const gitOperations = {
  status: operation({
    name: "git.status",
    input: noInput,
    output: returns<GitStatus>(),
    needs: () => [mayRunGit("status")],
    reach: "projectOrFork",
  }),
  diff: operation({
    name: "git.diff",
    input: z.strictObject({ target: z.optional(revision), options: optionsOf(diffShape) }),
    output: returns<string>(),
    needs: ({ target, options: { staged, stat, paths = [] } = {} }) => [
      mayRunGit("diff", staged && "--staged", stat && "--stat", target, ...afterDashes([paths].flat())),
    ],
    reach: "projectOrFork",
  }),
  log: operation({
    name: "git.log",
    input: z.strictObject({
      maxCount: z.optional(natural),
      target: z.optional(revision),
      options: optionsOf(logShape),
    }),
    output: returns<GitCommit[]>(),
    needs: ({ maxCount = defaults.gitLogCount, target, options = {} }) => [
      mayRunGit(
        "log",
        "-n",
        String(maxCount),
        ...logFilters(options),
        options.range,
        target,
        ...afterDashes([options.path ?? []].flat()),
      ),
    ],
    reach: "projectOrFork",
  }),
  blame: operation({
    name: "git.blame",
    input: z.strictObject({ path: word, options: optionsOf({ startLine: positive, endLine: positive }) }),
    /** Git's porcelain format. */
    output: returns<{ data: Uint8Array }>(),
    needs: ({ path, options }) => [mayRead(path), mayRunGit("blame", ...blameArguments(path, options))],
    reach: "projectOrFork",
  }),
  show: operation({
    name: "git.show",
    input: z.strictObject({ revision, path: z.optional(word) }),
    output: returns<string>(),
    needs: ({ revision, path }) => [mayRunGit("show", path === undefined ? revision : `${revision}:${path}`)],
    reach: "projectOrFork",
  }),
  branch: operation({
    name: "git.branch",
    input: noInput,
    output: returns<string | null>(),
    needs: () => [mayRunGit("branch", "--show-current")],
    reach: "projectOrFork",
  }),
  isRepo: operation({
    name: "git.isRepo",
    input: noInput,
    output: returns<boolean>(),
    needs: () => [mayRunGit("rev-parse", "--is-inside-work-tree")],
    reach: "projectOrFork",
  }),
  add: operation({
    name: "git.add",
    input: z.strictObject({ paths: words }),
    output: returns<void>(),
    needs: ({ paths }) => [mayRunGit(...addArguments([paths].flat()))],
    reach: "projectOrFork",
  }),
  commit: operation({
    name: "git.commit",
    input: z.strictObject({ message: word }),
    output: returns<{ hash: string }>(),
    needs: ({ message }) => [mayRunGit("commit", "-m", message)],
    reach: "projectOrFork",
  }),
};

import * as z from "zod/mini";
import { defaults } from "../../core/limits.js";
import { flag, natural, noInput, optionsOf, revision, word, words } from "../../core/validate.js";
import type { RunNeed } from "../../policy/needs.js";
import { mayRun } from "../../policy/needs.js";
import { operation, returns } from "../operation.js";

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

/** The command line that a call stands for, less the parts that were not given. */
const mayRunGit = (...args: (string | undefined | false)[]): RunNeed =>
  mayRun(["git", ...args.filter((arg) => typeof arg === "string")]);

const afterDashes = (paths: string[]): string[] => (paths.length > 0 ? ["--", ...paths] : []);

export const addArguments = (paths: string[]): string[] => [
  "add",
  ...(paths.some((path) => path.startsWith("-")) ? ["--"] : []),
  ...paths,
];

export const gitOperations = {
  status: operation({
    name: "git.status",
    help: { "git.status()": "→ {branch, isClean, staged, modified, untracked, deleted, conflicted, renamed}" },
    input: noInput,
    output: returns<GitStatus>(),
    needs: () => [mayRunGit("status")],
  }),
  diff: operation({
    name: "git.diff",
    help: { "git.diff(target?, {staged?, paths?})": "→ string" },
    input: z.strictObject({ target: z.optional(revision), options: optionsOf({ staged: flag, paths: words }) }),
    output: returns<string>(),
    needs: ({ target, options: { staged, paths = [] } = {} }) => [
      mayRunGit("diff", staged && "--staged", target, ...afterDashes([paths].flat())),
    ],
  }),
  log: operation({
    name: "git.log",
    help: { [`git.log(maxCount = ${defaults.gitLogCount}, {path?, range?})`]: "→ {hash, author, date, message}[]" },
    input: z.strictObject({ maxCount: natural, options: optionsOf({ path: word, range: revision }) }),
    output: returns<GitCommit[]>(),
    needs: ({ maxCount, options: { path, range } = {} }) => [
      mayRunGit("log", "-n", String(maxCount), range, ...afterDashes(path ? [path] : [])),
    ],
  }),
  show: operation({
    name: "git.show",
    help: { "git.show(revision, path?)": "→ string" },
    input: z.strictObject({ revision, path: z.optional(word) }),
    output: returns<string>(),
    needs: ({ revision, path }) => [mayRunGit("show", path === undefined ? revision : `${revision}:${path}`)],
  }),
  branch: operation({
    name: "git.branch",
    input: noInput,
    output: returns<string | null>(),
    needs: () => [mayRunGit("branch", "--show-current")],
  }),
  isRepo: operation({
    name: "git.isRepo",
    input: noInput,
    output: returns<boolean>(),
    needs: () => [mayRunGit("rev-parse", "--is-inside-work-tree")],
  }),
  add: operation({
    name: "git.add",
    help: { "git.add(paths)": "" },
    input: z.strictObject({ paths: words }),
    output: returns<void>(),
    needs: ({ paths }) => [mayRunGit(...addArguments([paths].flat()))],
  }),
  commit: operation({
    name: "git.commit",
    help: { "git.commit(message)": "→ {hash}" },
    input: z.strictObject({ message: word }),
    output: returns<{ hash: string }>(),
    needs: ({ message }) => [mayRunGit("commit", "-m", message)],
  }),
};

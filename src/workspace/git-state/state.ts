// Reads git's own state: HEAD, local refs, stashes, settings, an open merge and the index's entries.

import { createHash } from "node:crypto";
import { dirname, join } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import { pathOfName } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { gitFolderOf, hasRepository } from "../../core/project.js";
import { ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { inspectQuietly } from "../change-set/entry.js";
import type { Git } from "../files/ask-git.js";
import { gitAsker } from "../files/ask-git.js";
import type { GitChange, GitItems, OpenMerge } from "./change.js";
import {
  branchPrefix,
  difference,
  forkPrefix,
  headParts,
  indexPrefix,
  intentMark,
  linesOf,
  openKey,
  stashKey,
} from "./change.js";
import { leaveOutSettings, readSettings } from "./settings.js";

export function gitIn(root: string, query: GitQuery): Git {
  // Git must not take the repository around a broken one for it, nor follow refs/replace.
  const env = { ...query.env, GIT_CEILING_DIRECTORIES: dirname(root), GIT_NO_REPLACE_OBJECTS: "1" };
  const ask = gitAsker({ ...query, env });
  return (...rest) => ask(root, ...rest);
}

export interface GitState {
  /** All but the index's entries. */
  items: GitItems;
  /** The index as git lists it. It is taken apart only if it has changed. */
  index: string;
  /** By name, the remote-tracking refs. */
  remotes: Map<string, string>;
  /** The branches that other worktrees have checked out. */
  elsewhere: Set<string>;
  /** Such as "merge". */
  open: string | undefined;
}

/** What git has in its folder while each is open. */
const openMarkers = {
  "rebase-merge": "rebase",
  "rebase-apply/applying": "git am",
  "rebase-apply": "rebase",
  MERGE_HEAD: "merge",
  CHERRY_PICK_HEAD: "cherry-pick",
  REVERT_HEAD: "revert",
  sequencer: "cherry-pick or revert",
  BISECT_LOG: "bisect",
};

/** All that git knows an open merge, cherry-pick or revert by. */
export const mergeFiles = [
  "MERGE_MSG",
  "MERGE_MODE",
  "MERGE_AUTOSTASH",
  "MERGE_HEAD",
  "CHERRY_PICK_HEAD",
  "REVERT_HEAD",
];
/** What mirrors a remote, and what belongs to a bisect or a rebase. */
const unwatchedRef = /^refs\/(remotes|prefetch|bisect|rewritten)\//;

export const hasGitFile = (root: string, name: string): boolean =>
  lstatOrNothing(join(gitFolderOf(root), name)) !== undefined;

export const emptyObject = (kind: "blob" | "tree", hash: string): string =>
  createHash(hash).update(`${kind} 0\0`).digest("hex");

async function readIndex(git: Git): Promise<string> {
  const listing = (await git(["ls-files", "-z", "--stage", "-v"])).toString("latin1");
  // An entry of `git add -N` is listed as an empty file. Only a diff tells the two apart.
  const hash = ["sha1", "sha256"].find((each) => listing.includes(` ${emptyObject("blob", each)} 0\t`));
  if (!hash) return listing;
  const diff = ["diff-index", "--cached", "--ita-invisible-in-index", "--name-only", "-z", emptyObject("tree", hash)];
  const added = new Set((await git(diff)).toString("latin1").split("\0"));
  const empty = new RegExp(`(?<=^|\\0)H( \\d+ ${emptyObject("blob", hash)} 0\\t([^\\0]*))`, "g");
  return listing.replace(empty, (record, rest, path) => (added.has(path) ? record : intentMark + rest));
}

function indexItems(listing: string): GitItems {
  const items: GitItems = new Map();
  for (const record of listing.split("\0").slice(0, -1)) {
    const tab = record.indexOf("\t");
    const key = indexPrefix + record.slice(tab + 1);
    const lowerStages = items.get(key);
    items.set(key, lowerStages ? `${lowerStages}\n${record.slice(0, tab)}` : record.slice(0, tab));
  }
  return items;
}

/** Undefined for a rebase, a series of picks and the like, which are more than those files. */
function readOpenMerge(root: string, kind: string, head: string): OpenMerge | undefined {
  if (!["merge", "cherry-pick", "revert"].includes(kind) || hasGitFile(root, "sequencer")) return undefined;
  const files: OpenMerge["files"] = {};
  for (const name of mergeFiles) {
    const { data } = inspectQuietly(join(gitFolderOf(root), name));
    if (data) files[name] = data.toString("latin1");
  }
  return { kind, head, files };
}

async function readStashes(git: Git): Promise<string> {
  const log = await git(["log", "--walk-reflogs", "--date=raw", "--format=%H %gd %gs", stashKey, "--"]);
  const lines = linesOf(log.toString()).map((line) => line.replace(/ \S*@\{(.*?)\}/, " $1"));
  return lines.reverse().join("\n");
}

/** For a HEAD that is detached, or whose branch has no commit yet. */
async function readBranchlessHead(git: Git): Promise<string> {
  const branch = (await git(["symbolic-ref", "--quiet", "HEAD"], undefined, 1)).toString().trim();
  const commit = (await git(["rev-parse", "--quiet", "--verify", "HEAD"], undefined, 1)).toString().trim();
  return `${branch} ${commit}`;
}

async function readRefs(git: Git): Promise<Pick<GitState, "items" | "remotes" | "elsewhere">> {
  const fields = ["%(refname)", "%(objectname)", "%(symref)", "%(HEAD)", "%(if)%(worktreepath)%(then)used%(end)"];
  const listing = await git(["for-each-ref", `--format=${fields.join("%00")}`]);
  const items: GitItems = new Map();
  const remotes = new Map<string, string>();
  const elsewhere = new Set<string>();
  for (const line of linesOf(listing.toString())) {
    const [name = "", id = "", target, headMark, isCheckedOut] = line.split("\0");
    if (!unwatchedRef.test(name)) items.set(name, target || id);
    else if (name.startsWith("refs/remotes/") && !target) remotes.set(name, id);
    if (headMark === "*") items.set("HEAD", `${name} ${id}`);
    else if (isCheckedOut) elsewhere.add(name);
  }
  if (!items.has("HEAD")) items.set("HEAD", await readBranchlessHead(git));
  if (items.delete(stashKey)) {
    const stashes = await readStashes(git);
    if (stashes) items.set(stashKey, stashes);
  }
  return { items, remotes, elsewhere };
}

/** Undefined where `root` is not a repository. */
export async function readGitState(root: string, git: Git): Promise<GitState | undefined> {
  if (!hasRepository(root)) return undefined;
  const [refs, index, settings] = await Promise.all([readRefs(git), readIndex(git), readSettings(git)]);
  const items = new Map([...refs.items, ...settings]);
  const open = Object.entries(openMarkers).find(([name]) => hasGitFile(root, name))?.[1];
  const merge = open && readOpenMerge(root, open, items.get("HEAD") ?? "");
  if (merge) items.set(openKey, JSON.stringify(merge));
  return { ...refs, items, index, open };
}

/** What there was before `git init` made the repository that now has this state. */
export function beforeInit({ items }: GitState): GitState {
  const branch = headParts(items.get("HEAD")).branch || `${branchPrefix}main`;
  return {
    items: new Map([["HEAD", `${branch} `]]),
    index: "",
    remotes: new Map(),
    elsewhere: new Set(),
    open: undefined,
  };
}

export const headCommit = ({ items }: GitState): string => headParts(items.get("HEAD")).commit;

export const allItems = ({ items, index }: GitState): GitItems => new Map([...items, ...indexItems(index)]);

/** What one of the project's repositories has now. Undefined if that cannot be known. */
export type CurrentGit = (repository: string) => Promise<GitItems | undefined>;

/** Starts git only if it is asked, and then only once for a repository. */
export function currentGit({ worktree }: Project, query: () => Promise<GitQuery | undefined>): CurrentGit {
  const readings = new Map<string, ReturnType<CurrentGit>>();
  const read = async (root: string): ReturnType<CurrentGit> => {
    const found = await query();
    const state = found && (await readGitState(root, gitIn(root, found)));
    return state && allItems(state);
  };
  return (repository) => {
    const reading =
      readings.get(repository) ?? read(pathOfName(worktree, repository)).catch(ignoring("reading git's state"));
    readings.set(repository, reading);
    return reading;
  };
}

/** Of a worktree that `sharesRefs` with another, only the branches that it has checked out count. */
export function changeBetween(before: GitState, after: GitState, sharesRefs: boolean): GitChange {
  const change = difference(before.items, after.items);
  for (const branch of [...before.elsewhere, ...after.elsewhere]) change.delete(branch);
  const own = ["HEAD", openKey, ...[before, after].map(({ items }) => headParts(items.get("HEAD")).branch)];
  for (const [key, [, value]] of change) {
    // A fork's `apply` makes and moves these, so only a removal is a command's.
    const isForks = key.startsWith(forkPrefix) && value !== null;
    if (isForks || (sharesRefs && !own.includes(key))) change.delete(key);
  }
  leaveOutSettings(change);
  if (before.index === after.index) return change;
  return new Map([...change, ...difference(indexItems(before.index), indexItems(after.index))]);
}

// Reads git's own state: HEAD, local refs, stashes, settings, its own files and the index's entries.

import { createHash } from "node:crypto";
import { dirname, join } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import { pathOfName } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { gitFolderOf, hasRepository } from "../../core/project.js";
import { ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import type { Git } from "../files/ask-git.js";
import { gitAsker } from "../files/ask-git.js";
import type { GitChange, GitItems } from "./change.js";
import {
  asLog,
  difference,
  entriesNotIn,
  forkPrefix,
  headParts,
  indexPrefix,
  intentMark,
  isLog,
  isOfWorktree,
  isWorktreeEntry,
  linesOf,
  openKey,
  stashKey,
  worktreeOf,
} from "./change.js";
import { isOfOpen, OwnFiles } from "./own-files.js";
import { leaveOutStorageSettings, readSettings } from "./settings.js";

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
  /** What has read those of its items that are files. */
  files?: OwnFiles;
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
  NOTES_MERGE_REF: "merge of notes",
};

/** What mirrors a remote, and what belongs to a bisect or a rebase. */
const unwatchedRef = /^refs\/(remotes|prefetch|bisect|rewritten)\//;

export const hasGitFile = (root: string, name: string): boolean =>
  lstatOrNothing(join(gitFolderOf(root), name)) !== undefined;

export const hasReftable = (root: string): boolean => hasGitFile(root, "reftable");

/** The refs of an open merge, bisect or the like, for a repository with a reftable. Elsewhere they are files. */
export async function readOpenRefs(git: Git): Promise<Record<string, string>> {
  const format = "--format=%(refname) %(if)%(symref)%(then)%(symref)%(else)%(objectname)%(end)";
  const listing = await git(["for-each-ref", "--include-root-refs", format]);
  const refs = linesOf(listing.toString()).map((line) => line.split(" "));
  return Object.fromEntries(refs.filter(([name = ""]) => isOfOpen(name)));
}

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
export async function readGitState(project: Project, root: string, git: Git): Promise<GitState | undefined> {
  if (!hasRepository(root)) return undefined;
  const files = OwnFiles.of(project, root);
  const worktreeFile = hasGitFile(root, "config.worktree") && files?.pathOf("config.worktree/*");
  const [refs, index, settings, worktreeSettings, openRefs] = await Promise.all([
    readRefs(git),
    readIndex(git),
    readSettings(git, "config"),
    worktreeFile ? readSettings(git, "config.worktree", worktreeFile) : [],
    hasReftable(root) ? readOpenRefs(git) : undefined,
  ]);
  const logged = [...refs.items.keys()].filter((key) => /^(HEAD$|refs\/(heads|notes)\/)/.test(key));
  const items = new Map([...refs.items, ...settings, ...worktreeSettings, ...(files?.read(logged) ?? [])]);
  const open = Object.entries(openMarkers).find(([name]) => hasGitFile(root, name) || openRefs?.[name])?.[1];
  if (open && files) items.set(openKey, files.readOpen(open, items.get("HEAD") ?? "", openRefs));
  return { ...refs, items, index, open, files };
}

/** What there is where there is no repository. */
export const noState: GitState = {
  items: new Map(),
  index: "",
  remotes: new Map(),
  elsewhere: new Set(),
  open: undefined,
};

/** Whether a repository in the project is another worktree of one that has the refs. */
export const sharesRefs = ({ worktree }: Project, root: string): boolean =>
  root !== worktree && hasGitFile(root, "commondir");

export const headCommit = ({ items }: GitState): string => headParts(items.get("HEAD")).commit;

export const allItems = ({ items, index }: GitState): GitItems => new Map([...items, ...indexItems(index)]);

/** What one of the project's repositories has now. Undefined if that cannot be known. */
export type CurrentGit = (repository: string) => Promise<GitItems | undefined>;

/** Starts git only if it is asked, and then only once for a repository. */
export function currentGit(project: Project, query: () => Promise<GitQuery | undefined>): CurrentGit {
  const readings = new Map<string, ReturnType<CurrentGit>>();
  const read = async (root: string): ReturnType<CurrentGit> => {
    const found = await query();
    return found && allItems((await readGitState(project, root, gitIn(root, found))) ?? noState);
  };
  return (repository) => {
    const reading =
      readings.get(repository) ?? read(pathOfName(project.worktree, repository)).catch(ignoring("reading git's state"));
    readings.set(repository, reading);
    return reading;
  };
}

/** What goes on in another worktree is not the run's. One that comes, goes or moves is, and so is its branch. */
function leaveOutOtherWorktrees(change: GitChange, elsewhere: Set<string>): void {
  for (const [key, values] of change) {
    if (!isWorktreeEntry(key)) continue;
    const [old, fresh] = [worktreeOf(key, values[0]), worktreeOf(key, values[1])];
    if (values.includes(null)) elsewhere.delete(old.branch || fresh.branch);
    else if (old.dotGit === fresh.dotGit && old.isLocked === fresh.isLocked) change.delete(key);
  }
  for (const branch of elsewhere) change.delete(branch);
}

/** Of a worktree that shares its refs with another, only the branches that it has checked out count. */
export function changeBetween(before: GitState, after: GitState, isShared: boolean): GitChange {
  const change = difference(before.items, after.items);
  leaveOutOtherWorktrees(change, new Set([...before.elsewhere, ...after.elsewhere]));
  const branches = [before, after].map(({ items }) => headParts(items.get("HEAD")).branch);
  for (const [key, [old, value]] of change) {
    // A fork's `apply` makes and moves these, so only a removal is a command's.
    const isForks = key.startsWith(forkPrefix) && value !== null;
    const isOthers = isShared && !isOfWorktree(key) && !branches.includes(key);
    const removed = isLog(key) ? asLog(entriesNotIn(old, value)) : undefined;
    if (isForks || isOthers || removed === "") change.delete(key);
    else if (removed) change.set(key, [removed, null]);
  }
  leaveOutStorageSettings(change);
  if (before.index === after.index) return change;
  return new Map([...change, ...difference(indexItems(before.index), indexItems(after.index))]);
}

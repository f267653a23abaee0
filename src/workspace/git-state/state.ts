// Reads git's own state: HEAD, branches, tags, stashes and the index's entries.

import { createHash } from "node:crypto";
import { join } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import type { Project } from "../../core/project.js";
import { hasRepository, linkedGitFolder } from "../../core/project.js";
import { ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { gitAsker, recordsOf } from "../files/ask-git.js";
import type { GitChange, GitItems } from "./change.js";
import {
  branchPrefix,
  configPrefix,
  difference,
  headParts,
  indexPrefix,
  intentMark,
  linesOf,
  stashKey,
} from "./change.js";

/** Runs git in the project's root. */
export type Git = (args: string[], input?: string | Buffer, highestCode?: number) => Promise<Buffer>;

export function gitIn({ worktree }: Project, query: GitQuery): Git {
  const ask = gitAsker(query);
  return (...rest) => ask(worktree, ...rest);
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

export const hasGitFile = ({ worktree }: Project, name: string): boolean =>
  lstatOrNothing(join(linkedGitFolder(worktree) ?? join(worktree, ".git"), name)) !== undefined;

const emptyObject = (kind: "blob" | "tree", hash: string): string =>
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

async function readBranchSettings(git: Git): Promise<GitItems> {
  const byKey = new Map<string, [string, string][]>();
  for (const record of recordsOf(await git(["config", "--local", "-z", "--get-regexp", "^branch\\."], undefined, 1))) {
    const [, branch, name = "", value = "true"] = /^branch\.([^\n]+)\.([^.\n]+)(?:\n(.*))?$/s.exec(record) ?? [];
    if (branch === undefined) continue;
    const key = configPrefix + branch;
    byKey.set(key, [...(byKey.get(key) ?? []), [name, value]]);
  }
  return new Map(Array.from(byKey, ([key, pairs]) => [key, JSON.stringify(pairs)]));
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
  const names = ["refs/heads", "refs/tags", "refs/remotes", stashKey];
  const listing = await git(["for-each-ref", `--format=${fields.join("%00")}`, ...names]);
  const items: GitItems = new Map();
  const remotes = new Map<string, string>();
  const elsewhere = new Set<string>();
  for (const line of linesOf(listing.toString())) {
    const [name = "", id = "", target, headMark, isCheckedOut] = line.split("\0");
    if (!name.startsWith("refs/remotes/")) items.set(name, target || id);
    else if (!target) remotes.set(name, id);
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

/** Undefined where the project is not a repository. */
export async function readGitState(project: Project, git: Git): Promise<GitState | undefined> {
  if (!hasRepository(project.worktree)) return undefined;
  const [refs, index, settings] = await Promise.all([readRefs(git), readIndex(git), readBranchSettings(git)]);
  const open = Object.entries(openMarkers).find(([name]) => hasGitFile(project, name))?.[1];
  return { ...refs, items: new Map([...refs.items, ...settings]), index, open };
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

export const allItems = ({ items, index }: GitState): GitItems => new Map([...items, ...indexItems(index)]);

/** What git has now. Undefined if that cannot be known. */
export type CurrentGit = () => Promise<GitItems | undefined>;

/** Starts git only if it is asked, and then only once. */
export function currentGit(project: Project, query: () => Promise<GitQuery | undefined>): CurrentGit {
  let reading: ReturnType<CurrentGit> | undefined;
  const read = async (): ReturnType<CurrentGit> => {
    const found = await query();
    const state = found && (await readGitState(project, gitIn(project, found)));
    return state && allItems(state);
  };
  return () => (reading ??= read().catch(ignoring("reading git's state")));
}

export function changeBetween(before: GitState, after: GitState): GitChange {
  const change = difference(before.items, after.items);
  for (const branch of [...before.elsewhere, ...after.elsewhere]) change.delete(branch);
  // A branch's settings count only where they come or go with it, so that `git push -u` is no change.
  for (const key of change.keys()) {
    if (!key.startsWith(configPrefix)) continue;
    if (!change.get(branchPrefix + key.slice(configPrefix.length))?.includes(null)) change.delete(key);
  }
  if (before.index === after.index) return change;
  return new Map([...change, ...difference(indexItems(before.index), indexItems(after.index))]);
}

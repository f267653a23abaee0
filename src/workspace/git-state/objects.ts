// The commits and blobs behind a change of git's state: which were made, which were pushed, and which need a copy.

import { digest } from "../../core/encoding.js";
import type { Version } from "../change-set/entry.js";
import type { Git } from "../files/ask-git.js";
import { asInput, recordsOf } from "../files/ask-git.js";
import type { GitChange, GitItems } from "./change.js";
import {
  firstWord,
  forkPrefix,
  groupOf,
  headParts,
  indexPrefix,
  isGroup,
  isLog,
  isRef,
  isSymbolic,
  linesOf,
  stashKey,
  textOf,
} from "./change.js";
import type { GitState } from "./state.js";
import { emptyObject } from "./state.js";

const mostCommits = 100;
const excluded = (ids: string[]): string[] => ids.map((id) => `^${id}`);

/** The commits and tags that an item leads to. */
function tipsOf(key: string, value: string | null): string[] {
  if (value === null) return [];
  if (key === "HEAD") return linesOf(headParts(value).commit);
  if (key === stashKey) return linesOf(value).map(firstWord);
  return isRef(key) && !isSymbolic(value) ? [value] : [];
}

/** The ids that a reflog or one of git's files has in its text. They need not all be of objects that git still has. */
function idsIn(key: string, value: string | null): string[] {
  const texts = isGroup(key) ? Object.values(groupOf(value)?.files ?? {}).map(textOf) : [];
  if (isGroup(key)) texts.push(...Object.values(groupOf(value)?.refs ?? {}));
  if (isLog(key)) texts.push(value ?? "");
  return texts.flatMap((text) => text.match(/\b[\da-f]{40}([\da-f]{24})?\b/g) ?? []);
}

/** A submodule's commit is not in this repository, and what a sparse checkout leaves out need not be. */
function blobsOf(key: string, value: string | null): string[] {
  if (!key.startsWith(indexPrefix)) return [];
  const stages = linesOf(value).map((line) => line.split(" "));
  return stages.filter(([mark = "", mode]) => /[hm]/i.test(mark) && mode !== "160000").map(([, , id = ""]) => id);
}

const allTips = (items: GitItems): string[] => [...items].flatMap(([key, value]) => tipsOf(key, value));

async function revList(git: Git, options: string[], wanted: string[], unwanted: string[] = []): Promise<string[]> {
  if (wanted.length === 0) return [];
  const input = asInput([...wanted, ...excluded(unwanted)]);
  return linesOf((await git(["rev-list", "--ignore-missing", ...options, "--stdin"], input)).toString());
}

/**
 * A pack of what the change leaves nothing leading to, and `git gc` would delete. Undefined if there is no such object.
 * `from` is the state before the change.
 */
export async function packLeftBehind(git: Git, change: GitChange, from: GitState): Promise<Version | undefined> {
  const remaining = new Map(from.items);
  for (const [key, [, after]] of change) {
    if (after === null) remaining.delete(key);
    else if (!key.startsWith(indexPrefix)) remaining.set(key, after);
  }
  const tips = [...change].flatMap(([key, [before, after]]) => {
    const staying = new Set(idsIn(key, after));
    return [...tipsOf(key, before), ...idsIn(key, before).filter((id) => !staying.has(id))];
  });
  const blobs = [...change].flatMap(([key, [before]]) => blobsOf(key, before));
  // The old HEAD is either packed or still reached, so the blobs in its tree need no copy of their own.
  const committed = tipsOf("HEAD", from.items.get("HEAD") ?? null).map((id) => `${id}^{tree}`);
  const objects = ["--objects", "--missing=allow-any"];
  const found = await Promise.all([
    revList(git, objects, tips, [...allTips(remaining), ...from.remotes.values()]),
    revList(git, objects, blobs, committed),
  ]);
  const ids = found.flat().map(firstWord);
  if (ids.length === 0) return undefined;
  const data = await git(["pack-objects", "--quiet", "--stdout", "--window=0"], asInput(ids));
  return { entry: { kind: "file", mode: 0o600, size: data.length, hash: digest(data) }, data };
}

/** Whether the repository has all that the items would lead to after the change. */
export function hasObjectsFor(git: Git, change: GitChange): Promise<boolean> {
  const ids = [...change].flatMap(([key, [, after]]) => [...tipsOf(key, after), ...blobsOf(key, after)]);
  if (ids.length === 0) return Promise.resolve(true);
  const check = ["rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin", "--not", "--all"];
  return git(check, asInput(ids)).then(
    () => true,
    () => false,
  );
}

/** The tips that remote-tracking refs got between the two states, other than by a push from here. */
async function fetchedTips(git: Git, before: GitState, after: GitState): Promise<string[]> {
  const moved = new Map([...after.remotes].filter(([name, id]) => before.remotes.get(name) !== id));
  if (moved.size === 0) return [];
  const log = await git(["log", "--walk-reflogs", "--format=%gD %H %gs", "--stdin"], asInput([...moved.keys()]));
  const entries = linesOf(log.toString()).map((line) => /^(.+?)@\{\d+\} (\S+) (.*)/.exec(line) ?? []);
  const fetched = entries.filter(([, , , how]) => how !== "update by push").map(([, , id = ""]) => id);
  // Without a reflog nothing shows that it was a push.
  for (const [, name = ""] of entries) moved.delete(name);
  return [...fetched, ...moved.values()];
}

/** The oldest of the commits that were made here between the two states. */
export async function commitsMade(git: Git, change: GitChange, before: GitState, after: GitState): Promise<string[]> {
  const tips = [...change].flatMap(([key, [, value]]) => (key === stashKey ? [] : tipsOf(key, value)));
  if (tips.length === 0) return [];
  // A fork's commits count as made by the run that puts them on a branch.
  const old = new Map([...before.items].filter(([key]) => !key.startsWith(forkPrefix)));
  const known = [...allTips(old), ...before.remotes.values(), ...(await fetchedTips(git, before, after))];
  return (await revList(git, ["--topo-order", "--reverse"], tips, known)).slice(0, mostCommits);
}

/** A remote's branch that has one of the commits, such as "origin/main". */
export async function pushedTo(git: Git, commits: string[]): Promise<string | undefined> {
  const present = await revList(git, ["--no-walk"], commits);
  if (present.length === 0) return undefined;
  const containing = present.map((id) => `--contains=${id}`);
  const names = await git(["for-each-ref", "--format=%(refname:lstrip=2)", ...containing, "refs/remotes"]);
  return linesOf(names.toString()).find((name) => !name.endsWith("/HEAD"));
}

/** The index's keys for the paths that differ between two commits. An empty id stands for no files. */
export async function keysDiffering(git: Git, from: string, to: string): Promise<Set<string>> {
  if (from === to) return new Set();
  const noFiles = emptyObject("tree", (from || to).length > 40 ? "sha256" : "sha1");
  const diff = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none"];
  const names = (await git([...diff, from || noFiles, to || noFiles])).toString("latin1").split("\0");
  return new Set(names.map((name) => indexPrefix + name));
}

/** The files whose changes the stashes hold, untracked ones too. */
export async function filesInStashes(git: Git, ids: string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const names = ["--format=", "--name-only", "--no-renames", "-z", "--root", "-m", "--first-parent"];
  const commits = ids.flatMap((id) => [id, `${id}^3`]);
  return recordsOf(await git(["log", "--no-walk", "--ignore-missing", ...names, "--stdin"], asInput(commits)));
}

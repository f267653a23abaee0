// Git's own state as named items, and a change to it as the items that differ.

import { decodeWithStrays } from "../../core/strays.js";
import { count, some } from "../../core/text.js";
import type { Entry } from "../change-set/entry.js";

/**
 * Each item has a key and a value, both text.
 *
 * | Key                             | Value                                                                       |
 * | ------------------------------- | --------------------------------------------------------------------------- |
 * | `HEAD`                          | Its branch and its commit, with a space between. Either may be empty        |
 * | `refs/…`                        | An object's id, or the name of the ref that it stands for                   |
 * | `refs/stash`                    | A line for each stash, oldest first: its id, time, time zone and message    |
 * | `config/<key>`                  | The values of one of the repository's settings, as JSON. So is `config.worktree/<key>` |
 * | `open`                          | A merge, rebase, bisect or the like that is open: a `FileGroup` as JSON     |
 * | `files/<name>`                  | A hook, a file of `info`, a worktree's entry or the like: the same          |
 * | `logs/<ref>`                    | Its reflog, a byte a letter. A change has only the lines that it removed    |
 * | `repository`                    | One that a run made: the paths of its `.git` and of its git folder, as JSON |
 * | `index/<path>`, a byte a letter | A line for each stage: its mark as `git ls-files -v` gives it, mode, id and stage |
 */
export type GitItems = Map<string, string>;

/** A file, with its `data` in base64, a link or a folder. */
export interface StoredFile {
  mode?: number;
  data?: string;
  target?: string;
}

/** Files in git's folder that are of use only together. */
export interface FileGroup {
  /** By name from that folder, parents first. */
  files: Record<string, StoredFile>;
  /** Of what is open: such as "cherry-pick". */
  kind?: string;
  /** The value of `HEAD` that it was open on. */
  head?: string;
  /** Its refs, such as a bisect's marks, where they are in a reftable and so are no files. */
  refs?: Record<string, string>;
}

/** Null is an item that is not there. */
export type Values = [before: string | null, after: string | null];

/** By key. */
export type GitChange = Map<string, Values>;

/** What a journal's frame holds of one change. */
export interface GitStep {
  /** The folder of a submodule or a nested repository, from the project's root. The project's own has none. */
  repository?: string;
  items: [key: string, before: string | null, after: string | null][];
  /** The commit that `HEAD` had before the change. Empty on a branch with no commit. */
  head?: string;
  /** The first of the commits that were made. No later one can be pushed without one of these. */
  commits?: string[];
  /** It has set the repository aside, under this name. */
  setAside?: string;
  /** It is an undo's or a rollback's, and has opened a merge again. That merge is no obstacle to taking it back. */
  reopens?: boolean;
  /** None of the commands that were running was git, so it may be a person's work. A rollback leaves it. */
  isIndirect?: boolean;
  /** A pack of the objects that nothing leads to after the change. Its bytes are among the journal's. */
  pack?: Entry;
}

export const stashKey = "refs/stash";
export const openKey = "open";
export const branchPrefix = "refs/heads/";
export const forkPrefix = "refs/forks/";
export const repositoryKey = "repository";
export const filePrefix = "files/";
export const hooksKey = "files/hooks";
export const logPrefix = "logs/";
export const indexPrefix = "index/";
/** Our own mark for an entry of `git add -N`, which git lists as any other. */
export const intentMark = "I";

export const isRef = (key: string): boolean => key.startsWith("refs/") && key !== stashKey;
export const isLog = (key: string): boolean => key.startsWith(logPrefix);
export const isGroup = (key: string): boolean => key === openKey || key.startsWith(filePrefix);
export const isWorktreeEntry = (key: string): boolean => key.startsWith("files/worktrees/");
/** Whether each worktree has its own. */
export const isOfWorktree = (key: string): boolean =>
  /^(HEAD|open|logs\/HEAD|files\/info\/sparse-checkout|config\.worktree\/.+)$/s.test(key);
export const isSymbolic = (value: string): boolean => value.startsWith("refs/");
export const linesOf = (text: string | null | undefined): string[] => (text ?? "").split("\n").filter(Boolean);
export const firstWord = (line: string): string => line.split(" ", 1)[0] ?? "";
export const indexPath = (key: string): string =>
  decodeWithStrays(Buffer.from(key.slice(indexPrefix.length), "latin1"));

export function headParts(value: string | null | undefined): { branch: string; commit: string } {
  const [branch = "", commit = ""] = (value ?? "").split(" ");
  return { branch, commit };
}

export const groupOf = (value: string | null | undefined): FileGroup | undefined =>
  value ? JSON.parse(value) : undefined;

export const textOf = (file: StoredFile | undefined): string => Buffer.from(file?.data ?? "", "base64").toString();

/** The first line of each of the files that tell where a worktree is, and what it has checked out. */
export function worktreeOf(key: string, value: string | null): { dotGit: string; branch: string; isLocked: boolean } {
  const files = groupOf(value)?.files ?? {};
  const [gitdir, head, locked] = ["gitdir", "HEAD", "locked"].map((name) => files[`${itemFile(key)}/${name}`]);
  return { dotGit: textOf(gitdir).trim(), branch: textOf(head).replace("ref:", "").trim(), isLocked: Boolean(locked) };
}

export function settingOf(key: string): { file: string; name: string } | undefined {
  const [, file, name] = /^(config(?:\.worktree)?)\/(.+)$/s.exec(key) ?? [];
  return file && name ? { file, name } : undefined;
}

/** The key of the ref that a setting or a reflog comes and goes with. */
export function refOf(key: string): string | undefined {
  if (key.startsWith(`${logPrefix}refs/`)) return key.slice(logPrefix.length);
  const name = /^config\/branch\.(.+)\.[^.]+$/.exec(key)?.[1];
  return name && branchPrefix + name;
}

export const itemsOf = (change: GitChange): GitStep["items"] =>
  Array.from(change, ([key, [before, after]]) => [key, before, after]);

export function difference(before: GitItems, after: GitItems): GitChange {
  const change: GitChange = new Map();
  for (const [key, value] of before) {
    if (after.get(key) !== value) change.set(key, [value, after.get(key) ?? null]);
  }
  for (const [key, value] of after) {
    if (!before.has(key)) change.set(key, [null, value]);
  }
  return change;
}

/** The stack `now`, without the stashes that a change made and with those that it dropped. Any others stay. */
function stashesWithout([before, after]: Values, now: string | null): string | null {
  if (now === after) return before;
  const old = linesOf(before);
  const left = linesOf(after);
  const stack = linesOf(now).filter((line) => old.includes(line) || !left.includes(line));
  // Each goes back above the one that was below it.
  let position = 0;
  for (const line of old) {
    if (!left.includes(line) && !stack.includes(line)) stack.splice(position, 0, line);
    if (stack.includes(line)) position = stack.indexOf(line) + 1;
  }
  return stack.join("\n") || null;
}

/** The lines of the reflog `log` that `other` lacks. */
export function entriesNotIn(log: string | null, other: string | null): string[] {
  if (other?.startsWith(log ?? "")) return [];
  const known = new Set(linesOf(other));
  return linesOf(log).filter((line) => !known.has(line));
}

export const asLog = (entries: string[]): string => entries.map((line) => `${line}\n`).join("");

/** A reflog only gets its entries back, each in the place that its time gives it. */
function logWith([before]: Values, now: string | null): string | null {
  const missing = entriesNotIn(before, now);
  const timeOf = (line: string): number => Number(/> (\d+) /.exec(line)?.[1] ?? 0);
  const entries = [...missing, ...linesOf(now)];
  return missing.length === 0 ? now : asLog(entries.sort((a, b) => timeOf(a) - timeOf(b)));
}

/** Whether the item is a list, from which a change can be taken back whatever has been added since. */
export const isList = (key: string): boolean => key === stashKey || isLog(key);

/** What an item that holds `now` is to hold without the change. */
export function takenBack(key: string, values: Values, now: string | null): string | null {
  if (key === stashKey) return stashesWithout(values, now);
  return isLog(key) ? logWith(values, now) : values[0];
}

/** The project's own is "". */
export function byRepository(steps: GitStep[]): Map<string, GitStep[]> {
  const groups = new Map<string, GitStep[]>();
  for (const step of steps) {
    const { repository = "" } = step;
    groups.set(repository, [...(groups.get(repository) ?? []), step]);
  }
  return groups;
}

/** What one repository's steps come to. Where someone else changed an item between two of them, only the later counts. */
export function netChange(steps: GitStep[]): GitChange {
  const net: GitChange = new Map();
  for (const [key, before, after] of steps.flatMap(({ items }) => items)) {
    const earlier = net.get(key);
    let first = before;
    if (earlier && (isList(key) || earlier[1] === before)) first = takenBack(key, earlier, before);
    const isLogBack = earlier && isLog(key) && entriesNotIn(first, after).length === 0;
    if (first === after || isLogBack) net.delete(key);
    else net.set(key, [first, after]);
  }
  return net;
}

/** Whether any of the change is still there. */
export function standsIn(change: GitChange, now: GitItems): boolean {
  if (change.has(repositoryKey)) return (change.get(repositoryKey)?.[0] === null) === now.size > 0;
  for (const [key, values] of change) {
    const value = now.get(key) ?? null;
    if (value !== takenBack(key, values, value)) return true;
  }
  return false;
}

/** Such as "branch main". */
export function itemName(key: string): string {
  if (key === stashKey) return "the stash";
  if (key.startsWith(indexPrefix)) return `${indexPath(key).toWellFormed()} in the index`;
  if (key === openKey) return "the merge or rebase that was open";
  if (key === repositoryKey) return "the repository";
  if (isLog(key)) return `the reflog of ${itemName(key.slice(logPrefix.length))}`;
  if (isGroup(key)) return `.git/${itemFile(key)}`;
  if (settingOf(key)) return `the setting ${settingOf(key)?.name}`;
  return key.replace(branchPrefix, "branch ").replace(/^refs\/tags\//, "tag ");
}

/** Where git keeps the item, from its folder, if it is not packed. */
export function itemFile(key: string): string {
  if (key.startsWith(indexPrefix)) return "index";
  if (key === openKey) return "MERGE_HEAD";
  if (key === repositoryKey) return "";
  return isGroup(key) ? key.slice(filePrefix.length) : (settingOf(key)?.file ?? key);
}

const shortId = (id: string): string => id.slice(0, 7);

function describeRef(key: string, before: string | null, after: string | null): string {
  if (before === null) return `${itemName(key)} created`;
  return after === null ? `${itemName(key)} deleted` : `${itemName(key)} ${shortId(before)} → ${shortId(after)}`;
}

function describeChange(change: GitChange): string | undefined {
  if (change.has(repositoryKey)) return `repository ${change.get(repositoryKey)?.[1] ? "created" : "set aside"}`;
  const parts: string[] = [];
  const [from, to] = (change.get("HEAD") ?? []).map((value) => {
    const { branch, commit } = headParts(value);
    return branch.slice(branchPrefix.length) || shortId(commit);
  });
  if (from !== to) parts.push(`HEAD ${from} → ${to}`);

  const refs = [...change].filter(([key]) => isRef(key)).map(([key, values]) => describeRef(key, ...values));
  if (refs.length > 0) parts.push(some(refs, 3));

  const [old = [], fresh = []] = (change.get(stashKey) ?? []).map(linesOf);
  const made = fresh.filter((line) => !old.includes(line)).length;
  const dropped = old.filter((line) => !fresh.includes(line)).length;
  if (made > 0) parts.push(`${count(made, "stash", "stashes")} added`);
  if (dropped > 0) parts.push(`${count(dropped, "stash", "stashes")} dropped`);

  const entries = [...change.keys()].filter((key) => key.startsWith(indexPrefix)).length;
  if (entries > 0) parts.push(count(entries, "index entry", "index entries"));

  const others = [...change.keys()].filter((key) => !change.has(refOf(key) ?? ""));
  const settings = others.filter(settingOf).length;
  if (settings > 0) parts.push(count(settings, "setting"));
  const logs = others.filter(isLog).length;
  if (logs > 0) parts.push(count(logs, "reflog"));
  const files = others.filter((key) => key.startsWith(filePrefix));
  if (files.length > 0) parts.push(some(files.map(itemFile), 2));

  const [closed, opened] = (change.get(openKey) ?? []).map(groupOf);
  if (opened) parts.push(`${opened.kind} open`);
  else if (closed) parts.push(`${closed.kind} closed`);
  if (parts.length > 0) return parts.join(", ");
  return change.size > 0 ? some([...change.keys()].map(itemName), 3) : undefined;
}

export const inRepository = (repository: string, text: string): string =>
  repository ? `in ${repository}: ${text}` : text;

/** One line, which stays short however much has changed. Undefined if nothing has. */
export function describeGit(steps: GitStep[]): string | undefined {
  const lines: string[] = [];
  // The project's own comes first, so that it is not read as a part of another's.
  for (const [repository, own] of [...byRepository(steps)].sort(([a], [b]) => a.localeCompare(b))) {
    const line = describeChange(netChange(own));
    if (line) lines.push(inRepository(repository, line));
  }
  return lines.length > 0 ? some(lines, 3) : undefined;
}

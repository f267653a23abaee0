// Copies what a command line is about to write over, and finds what it would destroy with no copy. A person is asked about that.

import { basename, join } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import { ancestorsOf, isInside, withSlashes } from "../../core/paths.js";
import { attempt } from "../../core/trace.js";
import type { CommandLine } from "../../policy/shell-names.js";
import { invocationsOf } from "../../policy/shell-names.js";
import type { Invocation } from "../../sandbox/obstacles/sight.js";
import type { FileEntry } from "../change-set/entry.js";
import { hasSameBytes, inspectQuietly, unread } from "../change-set/entry.js";
import { hasBytes } from "../files/differences.js";
import { repositoryAround } from "../files/index-git.js";
import { isByProduct, isLog, kindByName } from "../files/rebuildable.js";
import { isSince } from "../files/seen.js";
import type { Snapshot } from "../files/snapshot.js";
import { hasReftable } from "../git-state/state.js";
import type { Journal } from "../journal/journal.js";
import type { Destruction } from "./destructions.js";
import { destructionsBy, gitCallOf, hasOption } from "./destructions.js";

/** `git branch -d` and `git gc` drop some entries too, but a prompt would be in the way of such everyday work. */
function dropsLogs(command: string, args: string[]): boolean {
  const isDryRun = hasOption(args, "n", "--dry-run");
  return command === "reflog" && ["expire", "delete", "drop"].includes(args[0] ?? "") && !isDryRun;
}

/** Git cannot put an entry back into the middle of a reftable's reflog. */
function reftableLosingLogs(invocation: Invocation, worktree: string): string | undefined {
  const git = gitCallOf(invocation);
  if (!git || !dropsLogs(git.command, git.args) || !isInside(git.cwd, worktree)) return undefined;
  const root = repositoryAround(git.cwd, worktree);
  return hasReftable(root) ? join(root, ".git", "reftable") : undefined;
}

/** False if there is no room for the copy. A file that has changed since the snapshot needs none any more. */
function copyBeforeOverwrite(path: string, entry: FileEntry, journal: Journal): boolean {
  if (!hasSameBytes(inspectQuietly(path, unread).entry, entry)) return true;
  if (!journal.trySetAside(path, { entry })) return false;
  const detach = (): boolean => {
    journal.setAside.detach(entry);
    return true;
  };
  return attempt(`copying ${path}`, detach) ?? false;
}

/** The folders that may hold someone's work, and whose files are not known. With no snapshot, that is the project. */
function unwatchedFolders(snapshot: Snapshot | undefined, worktree: string): string[] {
  if (!snapshot) return [worktree];
  const { unwatched, gaps } = snapshot.watched;
  const large = [...unwatched.keys()].filter((folder) => unwatched.get(folder) === "large");
  return [...new Set([...large, ...gaps.keys()])];
}

export function unkeptBy(line: CommandLine, snapshot: Snapshot | undefined, journal: Journal): string[] {
  const { project, setAside, netChanges } = journal;
  const removals = destructionsBy(line, project.worktree);
  const isIgnored = (path: string): boolean => snapshot?.watched.ignored.has(path) ?? false;
  const removalsFor = (path: string): Destruction[] =>
    removals.filter(({ spares }) => !snapshot || spares !== (isIgnored(path) ? "ignored" : "others"));
  const isRemoved = (path: string): boolean =>
    removalsFor(path).some(({ matches }) => ancestorsOf(path).some(matches)) && lstatOrNothing(path) !== undefined;
  const isOverwritten = (path: string): boolean =>
    removals.some(({ isInPlace, matches }) => isInPlace && ancestorsOf(path).some(matches));
  const isRewrittenOutput = ({ base, isInPlace }: Destruction): boolean =>
    isInPlace === true && (isLog(basename(base)) || isByProduct(basename(base)));
  /** Whether it is there, is older than the run's commands, and is nothing that a tool makes again. */
  const mayBeWork = (path: string, folder: string): boolean => {
    const stat = isInside(path, folder) && lstatOrNothing(path);
    const names = withSlashes(path.slice(folder.length)).split("/");
    if (!stat || names.some((name) => name === ".git" || kindByName(name, true))) return false;
    return !isSince(stat.birthtimeMs, snapshot?.markerMs ?? Infinity);
  };

  const unkept: string[] = [];
  for (const folder of unwatchedFolders(snapshot, project.worktree)) {
    const parts = removalsFor(folder)
      .filter((each) => !isRewrittenOutput(each))
      .map(({ base }) => base);
    unkept.push(...(isRemoved(folder) ? [folder] : parts.filter((base) => mayBeWork(base, folder))));
  }
  let heldBytes = 0;
  for (const [path, seen] of snapshot?.seen ?? []) {
    if (seen.entry.kind !== "file" || hasBytes(seen) || !isRemoved(path)) continue;
    if (isOverwritten(path)) {
      const isNoChange = seen.isIgnored && isLog(basename(path));
      const hasRoom = heldBytes === 0 || heldBytes + seen.entry.size <= setAside.room;
      if (!isNoChange && !(hasRoom && copyBeforeOverwrite(path, seen.entry, journal))) unkept.push(path);
      continue;
    }
    if (setAside.has(seen.entry)) continue;
    const isAppendedTo = netChanges.get(path)?.end && setAside.openFiles.wasWrittenInPlace(seen.entry);
    if (!isAppendedTo && setAside.openFiles.get(seen.entry) && heldBytes + seen.entry.size <= setAside.room)
      heldBytes += seen.entry.size;
    else unkept.push(path);
  }
  return unkept.concat(invocationsOf(line).flatMap((each) => reftableLosingLogs(each, project.worktree) ?? []));
}

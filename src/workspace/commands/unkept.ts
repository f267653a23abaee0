// What a command line is about to remove although no copy of it can be kept. A person is asked about that first.

import { basename, join, resolve } from "node:path";
import picomatch from "picomatch";
import { lstatOrNothing } from "../../core/files.js";
import { ancestorsOf, isInside, withSlashes } from "../../core/paths.js";
import type { CommandLine } from "../../policy/shell-names.js";
import { invocationsOf } from "../../policy/shell-names.js";
import type { Invocation } from "../../sandbox/obstacles/sight.js";
import { hasBytes } from "../files/differences.js";
import { repositoryAround } from "../files/index-git.js";
import { kindByName } from "../files/rebuildable.js";
import { isSince } from "../files/seen.js";
import type { Snapshot } from "../files/snapshot.js";
import { hasReftable } from "../git-state/state.js";
import type { Journal } from "../journal/journal.js";

/** One operand of `rm` or `git clean`. */
interface Removal {
  /** Its part before any pattern. */
  base: string;
  matches(path: string): boolean;
  /** `git clean` leaves what is ignored, or what is not. */
  spares?: "ignored" | "others";
}

function removalOf(operand: string, cwd: string, spares?: Removal["spares"]): Removal {
  const { base: start, glob } = picomatch.scan(operand);
  const base = resolve(cwd, start);
  const isMatch = glob ? picomatch(glob) : (name: string) => name === "";
  const matches = (path: string): boolean => isInside(path, base) && isMatch(withSlashes(path.slice(base.length + 1)));
  return { base, matches, spares };
}

function removalsBy({ words, cwd }: Invocation): Removal[] {
  const [program = "", ...args] = words[0] === "npx" ? words.slice(1) : words;
  const operandsIn = (list: string[]): string[] =>
    list.filter((word, index) => word !== "" && !word.startsWith("-") && list[index - 1] !== "-e");
  if (["rm", "rimraf"].includes(basename(program))) return operandsIn(args).map((each) => removalOf(each, cwd));

  const [folder = ".", command, ...rest] = args[0] === "-C" ? args.slice(1) : [".", ...args];
  const has = (letter: string): boolean => rest.some((word) => /^-\w+$/.test(word) && word.includes(letter));
  if (basename(program) !== "git" || command !== "clean" || has("n") || rest.includes("--dry-run")) return [];
  const spares = has("X") ? "others" : has("x") ? undefined : "ignored";
  const operands = operandsIn(rest);
  return (operands.length > 0 ? operands : ["."]).map((each) => removalOf(each, resolve(cwd, folder), spares));
}

/** Git cannot put an entry back into the middle of a reftable's reflog. */
function reftableLosingLogs({ words, cwd }: Invocation, worktree: string): string | undefined {
  const [program = "", ...args] = words;
  const [folder = ".", command, action = "", ...rest] = args[0] === "-C" ? args.slice(1) : [".", ...args];
  if (basename(program) !== "git" || command !== "reflog" || !["expire", "delete", "drop"].includes(action))
    return undefined;
  const root = repositoryAround(resolve(cwd, folder), worktree);
  const isDryRun = rest.includes("-n") || rest.includes("--dry-run");
  return !isDryRun && isInside(resolve(cwd, folder), worktree) && hasReftable(root)
    ? join(root, ".git", "reftable")
    : undefined;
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
  const removals = invocationsOf(line).flatMap(removalsBy);
  const isIgnored = (path: string): boolean => snapshot?.watched.ignored.has(path) ?? false;
  const removalsFor = (path: string): Removal[] =>
    removals.filter(({ spares }) => !snapshot || spares !== (isIgnored(path) ? "ignored" : "others"));
  const isRemoved = (path: string): boolean =>
    removalsFor(path).some(({ matches }) => ancestorsOf(path).some(matches)) && lstatOrNothing(path) !== undefined;
  /** Whether it is there, is older than the run's commands, and is nothing that a tool makes again. */
  const mayBeWork = (path: string, folder: string): boolean => {
    const stat = isInside(path, folder) && lstatOrNothing(path);
    const names = withSlashes(path.slice(folder.length)).split("/");
    if (!stat || names.some((name) => name === ".git" || kindByName(name, true))) return false;
    return !isSince(stat.birthtimeMs, snapshot?.markerMs ?? Infinity);
  };

  const unkept: string[] = [];
  for (const folder of unwatchedFolders(snapshot, project.worktree)) {
    const parts = removalsFor(folder).map(({ base }) => base);
    unkept.push(...(isRemoved(folder) ? [folder] : parts.filter((base) => mayBeWork(base, folder))));
  }
  let { room } = setAside;
  for (const [path, seen] of snapshot?.seen ?? []) {
    if (seen.entry.kind !== "file" || hasBytes(seen) || setAside.has(seen.entry) || !isRemoved(path)) continue;
    const isAppendedTo = netChanges.get(path)?.end && setAside.openFiles.wasWrittenInPlace(seen.entry);
    if (!isAppendedTo && setAside.openFiles.get(seen.entry) && seen.entry.size <= room) room -= seen.entry.size;
    else unkept.push(path);
  }
  return unkept.concat(invocationsOf(line).flatMap((each) => reftableLosingLogs(each, project.worktree) ?? []));
}

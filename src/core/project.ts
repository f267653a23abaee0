import { createHash } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { CodeModeError, invalid } from "./errors.js";
import { eventualPath, lstatOrNothing, realOrNothing } from "./files.js";
import { xdgFolder } from "./home.js";
import { ancestorsOf, isInside } from "./paths.js";

/** Every path here is absolute, with links resolved. */
export interface Project {
  directory: string;
  worktree: string;
  /** The host's own records of every project. No script reaches them. */
  allRecords: string;
  /** This project's: state, journals and what is known of jobs. */
  records: string;
  /** Sessions' scratch folders and commands' package caches. */
  caches: string;
}

export const shortHash = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);

export function hasRepository(folder: string): boolean {
  const stat = lstatOrNothing(join(folder, ".git"));
  return stat !== undefined && (stat.isFile() || existsSync(join(folder, ".git", "HEAD")));
}

export function openProject(given: string): Project {
  const directory = realOrNothing(resolve(given));
  if (!directory)
    throw new CodeModeError("ENOENT", `the folder ${given} does not exist.`, "Give the project's folder.");
  if (!statSync(directory).isDirectory())
    throw invalid(`${given} is a file, not a folder.`, "Give the project's folder.");
  if (dirname(directory) === directory)
    throw invalid("the root of the file system cannot be a project.", "Start in the project's folder.");
  const worktree = ancestorsOf(directory).slice(0, -1).find(hasRepository) ?? directory;
  const allRecords = eventualPath(join(xdgFolder("STATE"), "opencode-code-mode"));
  const caches = join(eventualPath(join(xdgFolder("CACHE"), "opencode-code-mode")), shortHash(worktree));
  return { directory, worktree, allRecords, records: join(allRecords, shortHash(worktree)), caches };
}

function pathIn(file: string, pattern: RegExp): string | undefined {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
  const named = pattern.exec(readFileSync(file, "utf8"))?.[1];
  return named && realOrNothing(resolve(dirname(file), named.trim()));
}

/** Where a `.git` that is a file says that the repository is. */
export const linkedGitFolder = (root: string): string | undefined => pathIn(join(root, ".git"), /^gitdir: (.+)/);

/**
 * The repository's own folder, then the one it shares, for a linked worktree or a submodule. A command can rewrite
 * `.git`, so a folder outside the project counts only if it points back at the project.
 */
export function outerGitFolders({ worktree }: Project): { own: string; common: string } | undefined {
  const own = linkedGitFolder(worktree);
  if (!own || isInside(own, worktree)) return undefined;
  if (basename(dirname(own)) === "worktrees" && pathIn(join(own, "gitdir"), /(.+)/) === join(worktree, ".git")) {
    return { own, common: dirname(dirname(own)) };
  }
  return pathIn(join(own, "config"), /^\s*worktree = (.+)/m) === worktree ? { own, common: own } : undefined;
}

/** The real `node_modules` folders that Node would look in from the project. A link by that name could lead anywhere. */
export function packageFolders({ directory }: Project): string[] {
  return ancestorsOf(directory)
    .map((folder) => realOrNothing(join(folder, "node_modules")))
    .filter((path): path is string => path?.endsWith("/node_modules") === true);
}

export const jobsFolder = ({ worktree }: Pick<Project, "worktree">): string => join(worktree, ".agents", "jobs");

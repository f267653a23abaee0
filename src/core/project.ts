import { createHash } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { CodeModeError, invalid } from "./errors.js";
import { eventualPath, lstatOrNothing, namesOf, realOrNothing } from "./files.js";
import { xdgFolder } from "./home.js";
import { mountPointsIn } from "./mount-points.js";
import { ancestorsOf, isInside } from "./paths.js";
import { ignoresCase, rememberDisk } from "./spelling.js";
import { attempt } from "./trace.js";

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
  /** Other paths by which the user reaches `directory`. These alone have links in them. */
  aliases: string[];
  /** Whether its disk takes `.ENV` for `.env`. */
  ignoresCase: boolean;
  /** Its disk does not, and no other disk is mounted inside it. */
  heedsCaseThroughout: boolean;
  /** Variables of the host's that its commands do not get. */
  withheldVariables?: string[];
}

/** Among the options, the path of the file that they were read from. It is a symbol, since no user sets it. */
export const optionsFile: unique symbol = Symbol.for("code-mode.optionsFile");

export const shortHash = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);

export function hasRepository(folder: string): boolean {
  const stat = lstatOrNothing(join(folder, ".git"));
  return stat !== undefined && (stat.isFile() || existsSync(join(folder, ".git", "HEAD")));
}

/** `directory` is real. */
export const worktreeOf = (directory: string): string =>
  ancestorsOf(directory).slice(0, -1).find(hasRepository) ?? directory;

export function probeDisk(worktree: string): Pick<Project, "ignoresCase" | "heedsCaseThroughout"> {
  const ignores = ignoresCase(worktree);
  // Without a name to try, that was only a guess from the folder above, which may lie on another disk.
  const isSure = namesOf(worktree).some((name) => /[a-z]/i.test(name));
  const heedsCaseThroughout = !ignores && isSure && mountPointsIn(worktree)?.length === 0;
  rememberDisk({ worktree, heedsCaseThroughout });
  return { ignoresCase: ignores, heedsCaseThroughout };
}

export function openProject(given: string): Project {
  const directory = realOrNothing(resolve(given));
  if (!directory)
    throw new CodeModeError("ENOENT", `the folder ${given} does not exist.`, "Give the project's folder.");
  if (!statSync(directory).isDirectory())
    throw invalid(`${given} is a file, not a folder.`, "Give the project's folder.");
  if (dirname(directory) === directory)
    throw invalid("the root of the file system cannot be a project.", "Start in the project's folder.");
  const worktree = worktreeOf(directory);
  const allRecords = eventualPath(join(xdgFolder("STATE"), "opencode-code-mode"));
  const caches = join(eventualPath(join(xdgFolder("CACHE"), "opencode-code-mode")), shortHash(worktree));
  // A process's own folder has its links resolved, and only the shell's variable keeps the name that the user typed.
  const names = new Set([resolve(given), resolve(process.env.PWD ?? given)]);
  const aliases = [...names].filter((name) => name !== directory && realOrNothing(name) === directory);
  const records = join(allRecords, shortHash(worktree));
  return { directory, worktree, allRecords, records, caches, aliases, ...probeDisk(worktree) };
}

function pathIn(file: string, pattern: RegExp): string | undefined {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
  const named = pattern.exec(readFileSync(file, "utf8"))?.[1];
  return named && realOrNothing(resolve(dirname(file), named.trim()));
}

/** Where a `.git` that is a file says that the repository is. */
export const linkedGitFolder = (root: string): string | undefined => pathIn(join(root, ".git"), /^gitdir: (.+)/);

export const gitFolderOf = (root: string): string => linkedGitFolder(root) ?? join(root, ".git");

/** What the repository named outside the project before any script or command of ours could have changed it. */
export interface FirstSight {
  format: 1;
  /** The record can go once this has. Earlier releases left it out. */
  worktree?: string;
  /** As `git init --separate-git-dir` makes it. */
  gitFolder?: string;
  /** Such as hooks and borrowed objects. */
  paths: string[];
  /** Absent from the records of earlier releases. */
  packages?: LinkedPackage[];
}

/** A package outside the project that the project links to. */
export interface LinkedPackage {
  path: string;
  /** The links outside the project through which it is reached. */
  links: string[];
}

export const firstSightFile = (records: string): string => join(records, "first-sight.json");

export function firstSight({ records }: Project): FirstSight {
  const read = (): FirstSight => JSON.parse(readFileSync(firstSightFile(records), "utf8"));
  return (existsSync(firstSightFile(records)) && attempt("reading first-sight.json", read)) || { format: 1, paths: [] };
}

/**
 * The repository's own folder, then the one it shares, where they lie outside the project. A command can rewrite
 * `.git`, so such a folder counts only if it points back at the project, or was named at first sight.
 */
export function outerGitFolders(project: Project): { own: string; common: string } | undefined {
  const { worktree } = project;
  const own = linkedGitFolder(worktree);
  if (!own || isInside(own, worktree)) return undefined;
  if (basename(dirname(own)) === "worktrees" && pathIn(join(own, "gitdir"), /(.+)/) === join(worktree, ".git")) {
    return { own, common: dirname(dirname(own)) };
  }
  const pointsBack = pathIn(join(own, "config"), /^\s*worktree = (.+)/m) === worktree;
  return pointsBack || firstSight(project).gitFolder === own ? { own, common: own } : undefined;
}

/** Has the settings and the refs that all of the repository's worktrees share. */
export const commonGitFolder = (project: Project): string =>
  outerGitFolders(project)?.common ?? join(project.worktree, ".git");

/** The folders that hold the project and its repository. The first holds the project. */
export function rootsOf(project: Project): string[] {
  const { worktree } = project;
  const common = outerGitFolders(project)?.common;
  if (!common) return [worktree];
  return isInside(worktree, common) ? [common] : [worktree, common];
}

/** The real `node_modules` folders that Node would look in from the project. A link by that name could lead anywhere. */
export function packageFolders({ directory }: Pick<Project, "directory">): string[] {
  return ancestorsOf(directory)
    .map((folder) => join(folder, "node_modules"))
    .filter((path) => existsSync(path))
    .map((path) => realOrNothing(path))
    .filter((path): path is string => path !== undefined && basename(path) === "node_modules");
}

export const jobsFolder = ({ worktree }: Pick<Project, "worktree">): string => join(worktree, ".agents", "jobs");

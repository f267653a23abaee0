import { dirname, relative, sep } from "node:path";

export const withSlashes = (path: string): string => (sep === "/" ? path : path.replaceAll(sep, "/"));

/** Whether `path` is `folder` or lies below it. Both are absolute and normal. */
export function isInside(path: string, folder: string): boolean {
  if (!path.startsWith(folder)) return false;
  return path.length === folder.length || path[folder.length] === sep || folder.endsWith(sep);
}

/** Quicker than comparing `dirname`, for a long list in which most files follow a sibling. */
export function isDirectlyIn(path: string, folder: string): boolean {
  return path.lastIndexOf(sep) === folder.length && path.startsWith(folder);
}

export function relativeTo(folder: string, path: string): string {
  const below = path.startsWith(folder) && path[folder.length] === sep;
  return withSlashes(below ? path.slice(folder.length + 1) : relative(folder, path));
}

/** How results name a path: from `directory` within the project, and in full outside it. */
export function shownPath({ directory, worktree }: { directory: string; worktree: string }, path: string): string {
  return (isInside(path, worktree) ? relativeTo(directory, path) || "." : withSlashes(path)).toWellFormed();
}

export function ancestorsOf(path: string): string[] {
  const ancestors = [path];
  for (let up = dirname(path); up !== ancestors.at(-1); up = dirname(up)) ancestors.push(up);
  return ancestors;
}

/** A path that a script named, as a workspace has resolved it. */
export interface Target {
  /** As the script wrote it. */
  given: string;
  /** On the host, with no link in it, unless the last part was not to be followed. */
  real: string;
  /** The path before links were resolved, if it is in the project or `real` is outside. Rules apply to both. */
  named?: string;
  /** Nothing in "scratch" is asked about or journalled. */
  zone: "project" | "scratch" | "outside";
  /** A folder around `real` that no command can swap for a link, so a sandbox may mount it. */
  root: string;
  /** For a `root` that a command could swap after all: what a mount of it must turn out to be. */
  identity?: string;
}

/** The same as `below`, for a name with forward slashes, such as git gives. */
export function pathOfName(folder: string, name: string): string {
  return below(folder, sep === "/" ? name : name.replaceAll("/", sep));
}

/** `join`, for a name that is known to be normal. It is many times quicker. */
export function below(folder: string, name: string): string {
  if (!name) return folder;
  return folder.endsWith(sep) ? folder + name : folder + sep + name;
}

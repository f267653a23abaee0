import { relative, sep } from "node:path";

export const withSlashes = (path: string): string => (sep === "/" ? path : path.replaceAll(sep, "/"));

/** Whether `path` is `folder` or lies below it. Both are absolute and normal. */
export function isInside(path: string, folder: string): boolean {
  if (!path.startsWith(folder)) return false;
  return path.length === folder.length || path[folder.length] === sep || folder.endsWith(sep);
}

export function relativeTo(folder: string, path: string): string {
  const below = path.startsWith(folder) && path[folder.length] === sep;
  return withSlashes(below ? path.slice(folder.length + 1) : relative(folder, path));
}

/** How results name a path: from `directory` within the project, and in full outside it. */
export function shownPath({ directory, worktree }: { directory: string; worktree: string }, path: string): string {
  return isInside(path, worktree) ? relativeTo(directory, path) || "." : withSlashes(path);
}

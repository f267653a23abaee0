// Where a fork's files lie. Its folder mirrors their absolute paths, so relative links between its roots still hold.

import { join, parse, sep } from "node:path";
import { isInside } from "../../core/paths.js";
import type { Project } from "../../core/project.js";

export interface ForkTree {
  /** All that is the fork's lies in this. */
  folder: string;
  /** What it is a view of: the project, and the repository of a linked worktree. */
  roots: string[];
  /** Only for an overlay: the host's way into the namespace where it is mounted. */
  door?: string;
}

export const forksFolder = ({ caches }: Pick<Project, "caches">): string => join(caches, "forks");
export const tmpOf = ({ folder }: ForkTree): string => join(folder, "tmp");
export const layerFolder = ({ folder }: ForkTree, index: number): string => join(folder, `layer-${index}`);
const mirrorOf = ({ folder }: ForkTree): string => join(folder, "root");
const driveOf = ({ roots }: ForkTree): string => parse(roots[0] as string).root;

/** Where the fork has the project's `path`, for a process in its namespace. */
export const mirrored = (tree: ForkTree, path: string): string =>
  mirrorOf(tree) + sep + path.slice(driveOf(tree).length);

/** The same for the host and the writer. */
export const onHost = (tree: ForkTree, path: string): string => (tree.door ?? "") + mirrored(tree, path);

/** The project with its folders at other paths. */
export function movedProject(project: Project, move: (path: string) => string): Project {
  return { ...project, directory: move(project.directory), worktree: move(project.worktree) };
}

/** The reverse of `mirrored` and `onHost`. Any other path stays as it is. */
export function unmirrored(tree: ForkTree, path: string): string {
  const mirror = [(tree.door ?? "") + mirrorOf(tree), mirrorOf(tree)].find((start) => isInside(path, start));
  return mirror ? driveOf(tree) + path.slice(mirror.length + 1) : path;
}

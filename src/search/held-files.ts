// A search of changes that are held. ripgrep reads only real files, so it is given a small tree of the changed ones,
// each under its own name and beside the ignore rules that apply to it.

import { link, mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { Target } from "../core/paths.js";
import { ancestorsOf, isInside, relativeTo } from "../core/paths.js";
import { inspectQuietly } from "../workspace/change-set/entry.js";
import type { PendingTree } from "../workspace/pending/tree.js";

const largestRules = 1024 * 1024;

/** Whether the disk's files would be searched by rules, or through links, that the run has changed. */
export function changesWhatIsSearched(tree: PendingTree): boolean {
  return tree.all().some(([path, { disk, copy: standIn }]) => {
    const isInOldFolder = (tree.get(dirname(path))?.disk.kind ?? "folder") === "folder";
    const isRule = (basename(path) === ".gitignore" && isInOldFolder) || /[\\/]\.git([\\/]|$)/.test(path);
    return isRule || disk.kind === "link" || standIn?.kind === "link";
  });
}

/** Gives `copy` the ignore rules of `folder`, and its mark as a repository. */
async function copyRules(tree: PendingTree, folder: string, copy: string): Promise<void> {
  await mkdir(copy, { recursive: true });
  const isRepository = inspectQuietly(tree.at(join(folder, ".git")), 0).entry.kind === "folder";
  if (isRepository) await mkdir(join(copy, ".git", "info"), { recursive: true });
  for (const name of [".gitignore", isRepository ? join(".git", "info", "exclude") : ".git"]) {
    const { data } = inspectQuietly(tree.at(join(folder, name)), largestRules);
    if (data) await writeFile(join(copy, name), data);
  }
}

/** Calls `search` with the place that has the held files of `target`. Undefined if it has none. */
export async function searchHeld<T>(
  tree: PendingTree,
  { real, root, ...target }: Target,
  search: (copy: Target) => Promise<T>,
): Promise<T | undefined> {
  const files = tree.all().filter(([path, { copy: standIn }]) => standIn?.kind === "file" && isInside(path, real));
  if (files.length === 0) return undefined;
  const top = files[0]?.[0] === root ? dirname(root) : root;
  const copyRoot = await mkdtemp(join(tree.folder, "search-"));
  const copyOf = (path: string): string => join(copyRoot, relativeTo(top, path));
  try {
    const folders = new Set(files.flatMap(([path]) => ancestorsOf(dirname(path))));
    for (const folder of folders) if (isInside(folder, top)) await copyRules(tree, folder, copyOf(folder));
    for (const [path] of files) if (basename(path) !== ".gitignore") await link(tree.at(path), copyOf(path));
    return await search({ ...target, real: copyOf(real), root: copyRoot, identity: undefined });
  } finally {
    await rm(copyRoot, { recursive: true, force: true });
  }
}

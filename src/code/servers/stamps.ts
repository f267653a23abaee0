// Finds what has changed since a server was last asked, whoever changed it. A watcher would tell too late, or not at all.

import type { Stats } from "node:fs";
import { basename, extname } from "node:path";
import { isOpenFolder, lstatOrNothing } from "../../core/files.js";
import { below } from "../../core/paths.js";
import { jobsFolder } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import type { EntryKind } from "../../workspace/change-set/walk.js";
import { walk } from "../../workspace/change-set/walk.js";
import type { ServerChoice } from "./find.js";
import type { Tree } from "./tree.js";
import { isPackagesFolder } from "./tree.js";

/** By path, something that differs after any change. */
export type Stamps = Map<string, string>;

export const stampOf = ({ ino, size, ctimeMs }: Stats): string => `${ino} ${size} ${ctimeMs}`;

/** As the protocol numbers them. */
export const fileChange = { created: 1, changed: 2, deleted: 3 } as const;
export type FileChanges = Map<string, (typeof fileChange)[keyof typeof fileChange]>;

/** An installation shows in its folder's own stamp, so packages are not looked into. */
export const isSetting = ({ language }: ServerChoice, path: string): boolean =>
  isPackagesFolder(basename(path)) || language?.settingsFiles.test(basename(path)) === true;

export async function takeStamps(tree: Tree, choice: ServerChoice, signal: AbortSignal): Promise<Stamps> {
  const { language, extensions } = choice;
  const { realRoot, root } = tree;
  const watched = new Set([...extensions, ...(language?.dataExtensions ?? [])]);
  const jobs = jobsFolder({ worktree: realRoot });
  const stamps: Stamps = new Map();
  const visitAndSkip = (real: string, kind: EntryKind): boolean => {
    const name = basename(real);
    const stat = (isSetting(choice, name) || (kind !== "folder" && watched.has(extname(name)))) && lstatOrNothing(real);
    if (stat) stamps.set(below(root, real.slice(realRoot.length + 1)), stampOf(stat));
    if (kind !== "folder") return false;
    return (
      name === ".git" ||
      name === language?.buildFolder ||
      isPackagesFolder(name) ||
      real === jobs ||
      !isOpenFolder(real)
    );
  };
  await inSlices(walk(realRoot, visitAndSkip), () => {}, signal);
  return stamps;
}

export async function changesBetween(before: Stamps, after: Stamps): Promise<FileChanges> {
  const changes: FileChanges = new Map();
  await inSlices(after, ([path, stamp]) => {
    if (before.get(path) !== stamp) changes.set(path, before.has(path) ? fileChange.changed : fileChange.created);
  });
  await inSlices(before.keys(), (path) => after.has(path) || changes.set(path, fileChange.deleted));
  return changes;
}

// Finds what has changed since a server was last asked, whoever changed it. A watcher would tell too late, or not at all.

import { basename, extname, join } from "node:path";
import { lstatOrNothing, stampOf } from "../../core/files.js";
import { jobsFolder } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import type { ServerChoice } from "./find.js";
import type { Tree } from "./tree.js";
import { isPackagesFolder, packagesFolders } from "./tree.js";

/** By path, something that differs after any change. */
export type Stamps = Map<string, string>;

/** As the protocol numbers them. */
export const fileChange = { created: 1, changed: 2, deleted: 3 } as const;
export type FileChanges = Map<string, (typeof fileChange)[keyof typeof fileChange]>;

/** Whether a change to this path calls for a new server. An installation shows in the stamp of its packages' folder. */
export const isSetting = ({ language }: ServerChoice, path: string): boolean =>
  isPackagesFolder(basename(path)) || language?.settingsFiles.test(basename(path)) === true;

/** The folder of packages that a listed name lies in, or else the name itself. */
function outsidePackages(name: string): string {
  const parts = name.split("/");
  const index = parts.findIndex(isPackagesFolder);
  return index < 0 ? name : parts.slice(0, index + 1).join("/");
}

/** Stamps every file that the server may read. Ignored files count too, since code often imports generated code. */
export async function takeStamps(tree: Tree, choice: ServerChoice, signal: AbortSignal): Promise<Stamps> {
  const { language, extensions } = choice;
  const watched = new Set([...extensions, ...(language?.dataExtensions ?? [])]);
  const skip = [".git", ...packagesFolders];
  if (language?.buildFolder) skip.push(language.buildFolder);
  const omit = [jobsFolder({ worktree: tree.realRoot })];
  const listing = await tree.workspace.files.list(
    { folder: tree.locate(tree.root), rules: "nowhere", skip, omit },
    signal,
  );

  const stamps: Stamps = new Map();
  const stamp = (listed: string): void => {
    const name = outsidePackages(listed);
    if (!isSetting(choice, name) && !watched.has(extname(name))) return;
    const stat = lstatOrNothing(join(tree.realRoot, name));
    if (stat) stamps.set(join(tree.root, name), stampOf(stat));
  };
  await inSlices([...listing.files, ...listing.links], stamp, signal);
  // With no rules, only the skipped folders are listed as ignored.
  for (const skipped of listing.ignored) if (isSetting(choice, outsidePackages(skipped))) stamp(skipped);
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

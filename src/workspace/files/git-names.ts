// The names that git gives for one folder of one repository, as a tree.

import { lstatOrNothing } from "../../core/files.js";
import { below } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";
import { folded } from "../../core/spelling.js";
import type { Member } from "../change-set/walk.js";

/** What git lists in a folder. A file or a nested repository has nothing below it. */
export type GitNames = Map<string, GitNames | undefined>;

/** The index is the project's own file, so a name in it can be anything. */
const isPlainName = (name: string): boolean => name !== "" && name !== "." && name !== "..";

function folderAt(top: GitNames, way: string): GitNames {
  let folder = top;
  for (const name of way.split("/").filter(isPlainName)) {
    const inner: GitNames = folder.get(name) ?? new Map();
    folder.set(name, inner);
    folder = inner;
  }
  return folder;
}

/** Takes names with forward slashes. Git ends that of a nested repository with one. */
export async function addNames(top: GitNames, names: Iterable<string>, signal: AbortSignal): Promise<void> {
  let lastWay = "";
  let folder = top;
  const add = (given: string): void => {
    const name = given.endsWith("/") ? given.slice(0, -1) : given;
    const start = name.lastIndexOf("/") + 1;
    // Most files follow a sibling.
    if (start !== lastWay.length || !name.startsWith(lastWay)) {
      lastWay = name.slice(0, start);
      folder = folderAt(top, lastWay);
    }
    const own = name.slice(start);
    if (isPlainName(own) && !folder.has(own)) folder.set(own, undefined);
  };
  await inSlices(names, add, signal);
}

export function hasName(top: GitNames, name: string): boolean {
  const way = name.split("/");
  let folder: GitNames | undefined = top;
  for (const part of way.slice(0, -1)) folder = folder?.get(part);
  return folder?.has(way.at(-1) ?? "") === true;
}

/** Where the file system ignores case or Unicode's forms, git may spell a name otherwise. This adds the disk's spelling. */
export function addSpellings(names: GitNames, folder: string, entries: Member[]): void {
  const unlisted = entries.filter(([name]) => !names.has(name));
  if (unlisted.length === 0 || entries.length - unlisted.length === names.size) return;
  const present = new Set(entries.map(([name]) => name));
  const spellings = new Map(unlisted.map(([name]) => [folded(name), name]));
  for (const [name, inner] of [...names]) {
    const spelling = present.has(name) ? undefined : spellings.get(folded(name));
    if (spelling && lstatOrNothing(below(folder, name))) names.set(spelling, inner);
  }
}

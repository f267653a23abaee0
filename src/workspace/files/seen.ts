// What is known of the watched files, and the look at their times that tells which have changed.

import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { lstatOrNothing, stampOf } from "../../core/files.js";
import { inSlices } from "../../core/queues.js";
import { spelled } from "../../core/spelling.js";
import type { Entry } from "../change-set/entry.js";
import type { GitBlob } from "./git-objects.js";

export interface Seen {
  readonly entry: Entry;
  ino: number;
  /** Absent for a folder, and if the file had changed so lately that another change might leave the same times. */
  stamp?: string;
  /** Where its bytes are: in git, at this offset among our copies, or nowhere if there is no room for them. */
  readonly blob?: GitBlob;
  at?: number;
  /** Git ignores the file. */
  isIgnored?: boolean;
}

/** Files, links and folders, by path. Snapshots share it, so it never changes once it is made. */
export type SeenFiles = ReadonlyMap<string, Seen>;

/** Whether a file's time is not before the marker. Some file systems keep only every other second. */
export const isSince = (timeMs: number, markerMs: number): boolean =>
  timeMs >= markerMs - (timeMs % 1_000 === 0 ? 2_000 : 0);

export function isUnchanged({ entry, ino, stamp }: Seen, stat: Stats | undefined): boolean {
  if (!stat) return false;
  if (entry.kind === "folder") return ino === stat.ino && stat.isDirectory() && (stat.mode & 0o7777) === entry.mode;
  return stamp === stampOf(stat);
}

/** The paths that may have changed, each with what is there. */
export async function changedAmong(seen: SeenFiles, signal?: AbortSignal): Promise<Map<string, Stats | undefined>> {
  const changed = new Map<string, Stats | undefined>();
  const verdicts = new Map<string, boolean>();
  /** False once a rename has changed only the case of a name, after which the old path may still lead there. */
  const isAsStored = (path: string): boolean => {
    const verdict = verdicts.get(path) ?? spelled(path) === path;
    verdicts.set(path, verdict);
    return verdict;
  };
  const look = ([path, file]: [string, Seen]): void => {
    const stat = lstatOrNothing(path);
    const isSame = isUnchanged(file, stat);
    // A file's own rename changes its stamp.
    if (stat && !isAsStored(isSame && !stat.isDirectory() ? dirname(path) : path)) changed.set(path, undefined);
    else if (!isSame) changed.set(path, stat);
  };
  await inSlices(seen, look, signal);
  return changed;
}

/** By path. One that is not there has an empty stamp. */
export type Stamps = Map<string, string>;

export const stampsOf = (paths: string[]): Stamps =>
  new Map(paths.map((path) => [path, stampOf(lstatOrNothing(path))]));

/** With `markerMs`, a path counts as changed also if its time is so late that a change could have left the same stamp. */
export function hasOtherStamps(stamps: Stamps, markerMs = Infinity): boolean {
  for (const [path, stamp] of stamps) {
    const stat = lstatOrNothing(path);
    if (stamp !== stampOf(stat) || (stat && isSince(stat.ctimeMs, markerMs))) return true;
  }
  return false;
}

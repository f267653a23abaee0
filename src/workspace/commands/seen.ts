// What is known of the watched files, and the look at their times that tells which have changed.

import type { Stats } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { lstatOrNothing } from "../../core/files.js";
import { isSliceOver } from "../../core/queues.js";
import type { Entry } from "../change-set/entry.js";
import type { GitBlob } from "./git-objects.js";
import { shareLook } from "./shared-look.js";

export interface Seen {
  readonly entry: Entry;
  ino: number;
  size?: number;
  /** Absent for a folder, and if the file had changed so lately that another change might leave the same times. */
  ctimeMs?: number;
  /** Where its bytes are: in git, among our copies, or nowhere if there is no room for them. */
  readonly blob?: GitBlob;
  at?: number;
}

/** Snapshots share it, so it never changes once it is made. */
export interface Known {
  /** Files, links and the folders that lead to them. */
  seen: ReadonlyMap<string, Seen>;
  /** The lists that it was made from, unless it lacks more of them than `missing`. */
  parts?: string[][];
  /** What they name and `seen` lacks, such as a tracked file that has been removed. */
  missing: string[];
  /** By store of git's objects: the generation in which the blobs were found. */
  generations: Map<string, string>;
}

export function isUnchanged({ ino, size, ctimeMs }: Seen, stat: Stats | undefined): boolean {
  return stat !== undefined && ctimeMs === stat.ctimeMs && ino === stat.ino && size === stat.size;
}

function isSameFolder({ entry, ino }: Seen, stat: Stats | undefined): boolean {
  return entry.kind === "folder" && ino === stat?.ino && stat.isDirectory() && (stat.mode & 0o7777) === entry.mode;
}

/** Reading the clock costs a twentieth of a look at a file. */
const looksAtOnce = 64;

/** The paths that may have changed, each with what is there. */
export async function changedAmong(seen: Known["seen"], signal?: AbortSignal): Promise<Map<string, Stats | undefined>> {
  const changed = new Map<string, Stats | undefined>();
  const paths = seen.keys();
  const files = seen.values();
  const shared = shareLook(seen);
  let index = 0;
  const lookAtSome = (): boolean => {
    const end = index + looksAtOnce;
    if (shared) Atomics.store(shared.reached, 0, end);
    for (; index < end; index++) {
      const path = paths.next().value;
      const file = files.next().value;
      if (path === undefined || file === undefined) return false;
      if (shared?.unchanged[index]) continue;
      const stat = lstatOrNothing(path);
      if (!isUnchanged(file, stat) && !isSameFolder(file, stat)) changed.set(path, stat);
    }
    return true;
  };
  while (lookAtSome()) {
    if (!isSliceOver()) continue;
    await nextTurn();
    signal?.throwIfAborted();
  }
  return changed;
}

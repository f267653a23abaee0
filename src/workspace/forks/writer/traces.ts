// Where a fork may have changed something, told without reading any file. Paths are the project's own.

import { readdirSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { lstatOrNothing, stampOf, unlessUnreachable } from "../../../core/files.js";
import { below } from "../../../core/paths.js";
import { pinnedFolder } from "../../../core/pin.js";
import { yieldIfDue } from "../../../core/queues.js";
import { upperFolder } from "../../../sandbox/overlay.js";
import type { EntryKind } from "../../change-set/walk.js";
import { kindOf, walk } from "../../change-set/walk.js";
import type { ForkTree } from "../tree.js";
import { layerFolder, onHost } from "../tree.js";
import type { CopyStamps } from "./copy.js";

export interface Traces {
  /** What the fork has in a folder. */
  entriesIn(folder: string): Map<string, EntryKind>;
  /** Whether the fork may have changed what it has at `path`. False rules out all that lies below it too. */
  mayHaveChanged(path: string, isFolder: boolean): boolean;
  /** Whether it has touched anything at or below `path`. */
  hasTouched(path: string): Promise<boolean>;
  /** Who took away a path that the project had at the start, and that the fork does not show. */
  removerOf(path: string): "fork" | "project" | "likely the fork";
}

function listing(tree: ForkTree, folder: string): Map<string, EntryKind> {
  const entries = readdirSync(pinnedFolder(onHost(tree, folder)), { withFileTypes: true });
  return new Map(entries.map((entry) => [below(folder, entry.name), kindOf(entry)]));
}

/** The upper folder has an entry for each name that was written or removed, and for each folder above one. */
export function overlayTraces(tree: ForkTree): Traces {
  const upper = upperFolder({ folder: layerFolder(tree, 0) });
  const listed = new Map<string, Set<string>>();
  function namesInUpper(folder: string): Set<string> {
    const list = (): string[] => readdirSync(pinnedFolder(join(upper, relative(tree.roots[0] as string, folder))));
    const names = listed.get(folder) ?? new Set(unlessUnreachable(list));
    listed.set(folder, names);
    return names;
  }
  const isInUpper = (path: string): boolean => namesInUpper(dirname(path)).has(basename(path));
  return {
    entriesIn(folder) {
      const entries = listing(tree, folder);
      // Once the project has removed a folder, the overlay lists it as empty, though the fork's files are still in it.
      for (const path of Array.from(namesInUpper(folder), (name) => below(folder, name))) {
        const stat = entries.has(path) ? undefined : lstatOrNothing(onHost(tree, path));
        if (stat) entries.set(path, kindOf(stat));
      }
      return entries;
    },
    mayHaveChanged: isInUpper,
    hasTouched: async (path) => isInUpper(path),
    removerOf(path) {
      if (isInUpper(path)) return "fork";
      // A folder that was removed and made again hides the project's, and has no entry for each name in that.
      const isHidden = lstatOrNothing(path) && !lstatOrNothing(onHost(tree, path));
      return isHidden ? "likely the fork" : "project";
    },
  };
}

export function copyTraces(tree: ForkTree, stamps: CopyStamps): Traces {
  function differs(path: string): boolean {
    const stat = lstatOrNothing(onHost(tree, path));
    return !stat || stamps.get(path) !== stampOf(stat);
  }
  return {
    entriesIn: (folder) => listing(tree, folder),
    mayHaveChanged: (path, isFolder) => isFolder || differs(path),
    async hasTouched(path) {
      if (differs(path)) return true;
      for (const [name] of walk(onHost(tree, path))) {
        if (differs(below(path, name))) return true;
        await yieldIfDue();
      }
      return false;
    },
    removerOf: (path) => (stamps.has(path) ? "fork" : "project"),
  };
}

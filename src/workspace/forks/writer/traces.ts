// Where a fork may have changed something, told without reading any file. Paths are the project's own.

import { readdirSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { lstatOrNothing, unlessUnreachable } from "../../../core/files.js";
import { below } from "../../../core/paths.js";
import { pinnedFolder } from "../../../core/pin.js";
import { yieldIfDue } from "../../../core/queues.js";
import { upperFolder } from "../../../sandbox/overlay.js";
import { walk } from "../../change-set/walk.js";
import type { ForkTree } from "../tree.js";
import { layerFolder, onHost } from "../tree.js";
import type { CopyStamps } from "./copy.js";
import { stampOf } from "./copy.js";

export interface Traces {
  /** Whether the fork may have changed what it has at `path`. False rules out all that lies below it too. */
  mayHaveChanged(path: string, isFolder: boolean): boolean;
  /** Whether it has touched anything at or below `path`. */
  hasTouched(path: string): Promise<boolean>;
  /** Who took away a path that the project had at the start, and that the fork does not show. */
  removerOf(path: string): "fork" | "project" | "likely the fork";
}

/** The upper folder has an entry for each name that was written or removed, and for each folder above one. */
export function overlayTraces(tree: ForkTree): Traces {
  const upper = upperFolder({ folder: layerFolder(tree, 0) });
  const listed = new Map<string, Set<string>>();
  function isInUpper(path: string): boolean {
    const folder = dirname(path);
    const list = (): string[] => readdirSync(pinnedFolder(join(upper, relative(tree.roots[0] as string, folder))));
    const names = listed.get(folder) ?? new Set(unlessUnreachable(list));
    listed.set(folder, names);
    return names.has(basename(path));
  }
  return {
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

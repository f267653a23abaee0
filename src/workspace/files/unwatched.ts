// Tells whether a folder that is not watched has changed, from a few stamps and without a walk.

import { basename, join } from "node:path";
import { lstatOrNothing, namesOf } from "../../core/files.js";
import type { Stamps } from "./seen.js";
import { hasOtherStamps, stampsOf } from "./seen.js";
import type { Snapshot } from "./snapshot.js";
import type { UnwatchedKind } from "./unlisted.js";
import type { Watched } from "./watched.js";

/** A folder that a run's commands changed or removed, and that undo cannot put back. */
export interface UnwatchedChange {
  path: string;
  kind: UnwatchedKind;
  isGone: boolean;
}

/** What npm, pnpm and Yarn write at each install. Test runners keep caches beside these, so the folder's own time misleads. */
const installRecords = [".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity"];
const mostChanges = 20;

function telltalesOf(folder: string): string[] {
  if (basename(folder) === "node_modules") {
    const records = installRecords.map((name) => join(folder, name)).filter(lstatOrNothing);
    return records.length > 0 ? records : [folder];
  }
  if (!lstatOrNothing(join(folder, "pyvenv.cfg"))) return [folder];
  const versions = namesOf(join(folder, "lib")).map((version) => join(folder, "lib", version));
  return [...versions, join(folder, "Lib")].map((library) => join(library, "site-packages")).concat(folder);
}

/** Nobody misses a cache. */
export function unwatchedStampsOf({ unwatched }: Watched): Map<string, Stamps> {
  const stamps = new Map<string, Stamps>();
  for (const [folder, kind] of unwatched) {
    if (kind !== "cache") stamps.set(folder, stampsOf(kind === "dependencies" ? telltalesOf(folder) : [folder]));
  }
  return stamps;
}

/** Those that are gone come first. */
export function unwatchedChanges({ unwatchedStamps, watched }: Snapshot): UnwatchedChange[] {
  const changes: UnwatchedChange[] = [];
  for (const [path, stamps] of unwatchedStamps) {
    const kind = watched.unwatched.get(path) as UnwatchedKind;
    if (hasOtherStamps(stamps)) changes.push({ path, kind, isGone: !lstatOrNothing(path) });
  }
  return changes.sort((a, b) => Number(b.isGone) - Number(a.isGone)).slice(0, mostChanges);
}

/**
 * The removals that make a run one to undo, though it changed no file. Undo then says what to run, and does not take
 * back an earlier run in its place. A build's folder is not among them, since test runs clear those.
 */
export function removedFolders(changes: UnwatchedChange[] = []): string[] {
  return changes.filter(({ kind, isGone }) => isGone && kind !== "build").map(({ path }) => path);
}

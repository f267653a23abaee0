// The files as a run sees them while its changes are held: the disk, with a stand-in for each path that has changed.

import { basename, dirname, join } from "node:path";
import { ancestorsOf, below } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import type { Entry } from "../change-set/entry.js";
import type { EntryKind, FileView, Member } from "../change-set/walk.js";
import { onDisk } from "../change-set/walk.js";

/** A real file, link or empty folder in the run's own folder, so that whatever reads the disk can read it too. */
export interface StandIn {
  path: string;
  kind: EntryKind;
  size: number;
}

export interface Held {
  /** What the disk had when the run first changed the path. It must still be there when the change is made. */
  disk: Entry;
  /** Without one, the path is removed. */
  standIn?: StandIn;
  /** Where this very file was before the layer's changes, if it is not new. */
  origin?: string;
}

/** Has a folder for each run that has pending changes. */
export const pendingFolders = ({ records }: Pick<Project, "records">): string => join(records, "held");

export type HeldPath = [path: string, held: Held];
export type Layer = Map<string, Held>;

/** Puts later changes on top of a layer. Gives what they replace. */
export function mergeInto(layer: Layer, changes: HeldPath[]): Held[] {
  const originOf = (path?: string): string | undefined => (path && layer.has(path) ? layer.get(path)?.origin : path);
  const merged = changes.map(([path, held]): HeldPath => [path, { ...held, origin: originOf(held.origin) }]);
  const replaced = changes.flatMap(([path]) => layer.get(path) ?? []);
  for (const [path, held] of merged) layer.set(path, held);
  return replaced;
}

export class HeldTree implements FileView {
  /** What was changed outside a transaction, or in one that was kept. */
  readonly kept: Layer = new Map();
  /** On top of that, the open transaction's changes. */
  readonly open: Layer = new Map();
  /** By folder, the names that may be held in it. */
  readonly #names = new Map<string, Set<string>>();

  /** `folder` has the stand-ins. */
  constructor(readonly folder: string) {}

  get isEmpty(): boolean {
    return this.kept.size + this.open.size === 0;
  }

  get(path: string): Held | undefined {
    return this.open.get(path) ?? this.kept.get(path);
  }

  all(): HeldPath[] {
    return [...new Map([...this.kept, ...this.open])];
  }

  changedPaths(): string[] {
    return this.all().map(([path]) => path);
  }

  /** Gives what the changes replace. */
  add(layer: Layer, changes: HeldPath[]): Held[] {
    for (const [path] of changes) {
      const names = this.#names.get(dirname(path)) ?? new Set();
      this.#names.set(dirname(path), names.add(basename(path)));
    }
    return mergeInto(layer, changes);
  }

  clear(): void {
    this.kept.clear();
    this.open.clear();
    this.#names.clear();
  }

  /** Whether what the disk has below the path is still there. */
  showsDisk(folder: string): boolean {
    return ancestorsOf(folder).every((path) => {
      const held = this.get(path);
      return !held || (held.disk.kind === "folder" && held.standIn?.kind === "folder");
    });
  }

  at(path: string): string {
    if (this.isEmpty) return path;
    const held = this.get(path);
    if (!held && this.showsDisk(dirname(path))) return path;
    // Not even its folder is there, so nobody takes the way to the path for one without links.
    return held?.standIn?.path ?? join(this.folder, "nothing", "here");
  }

  /** The paths directly in the folder that have changed. */
  heldIn(folder: string): HeldPath[] {
    return [...(this.#names.get(folder) ?? [])].flatMap((name): HeldPath[] => {
      const held = this.get(below(folder, name));
      return held ? [[below(folder, name), held]] : [];
    });
  }

  entriesIn(folder: string): Member[] {
    const changed = this.heldIn(folder);
    const isThere = this.isEmpty || this.showsDisk(folder);
    // Listing a stand-in gives no names, but the error that a file or a missing folder would.
    const found = onDisk.entriesIn(isThere ? folder : this.at(folder));
    if (changed.length === 0) return found;
    const entries = new Map(found);
    for (const [path, { standIn }] of changed) {
      if (standIn) entries.set(basename(path), standIn.kind);
      else entries.delete(basename(path));
    }
    return [...entries];
  }

  /** As much of the tree as it takes to see these paths. */
  async partFor(paths: Iterable<string>): Promise<HeldPath[]> {
    const part: HeldPath[] = [];
    const seen = new Set<string>();
    await inSlices(paths, (first) => {
      for (let path = first; !seen.has(path); path = dirname(path)) {
        seen.add(path);
        const held = this.get(path);
        if (held) part.push([path, held]);
      }
    });
    return part;
  }
}

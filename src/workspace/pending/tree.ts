// The files as a run sees them while its changes are pending: the disk, with a copy for each path that has changed.

import { basename, dirname, join } from "node:path";
import { ancestorsOf, below } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { folded, spelled, storedName } from "../../core/spelling.js";
import type { Entry } from "../change-set/entry.js";
import type { EntryKind, FileView, Member } from "../change-set/walk.js";
import { onDisk } from "../change-set/walk.js";

/** A real file, link or empty folder in the run's own folder, so that whatever reads the disk can read it too. */
export interface PendingCopy {
  path: string;
  kind: EntryKind;
  size: number;
}

export interface PendingEntry {
  /** What the disk had when the run first changed the path. It must still be there when the change is made. */
  disk: Entry;
  /** Without one, the path is removed. */
  copy?: PendingCopy;
  /** Where this very file was before the layer's changes, if it is not new. */
  origin?: string;
}

/** Has a folder for each run that has pending changes. */
export const pendingFolders = ({ records }: Pick<Project, "records">): string => join(records, "held");

export type PendingPath = [path: string, pending: PendingEntry];
export type Layer = Map<string, PendingEntry>;

/** Puts later changes on top of a layer. Gives what they replace. */
export function mergeInto(layer: Layer, changes: PendingPath[]): PendingEntry[] {
  // A file that the layer has moved already came from where that move began.
  const originOf = (path?: string): string | undefined => (path && layer.has(path) ? layer.get(path)?.origin : path);
  const merged = changes.map(
    ([path, pending]): PendingPath => [path, { ...pending, origin: originOf(pending.origin) }],
  );
  const replaced = changes.flatMap(([path]) => layer.get(path) ?? []);
  for (const [path, pending] of merged) layer.set(path, pending);
  return replaced;
}

export class PendingTree implements FileView {
  /** What was changed outside a transaction, or in one that was kept. */
  readonly kept: Layer = new Map();
  /** On top of that, the open transaction's changes. */
  readonly open: Layer = new Map();
  /** By folder, the names that may have changed in it. */
  readonly #names = new Map<string, Set<string>>();
  /** Where the disk ignores case: the paths that may have changed, by their folded form. */
  readonly #spellings = new Map<string, Set<string>>();

  /** `folder` has the copies. */
  constructor(
    readonly folder: string,
    private readonly ignoresCase = false,
  ) {}

  get isEmpty(): boolean {
    return this.kept.size + this.open.size === 0;
  }

  get(path: string): PendingEntry | undefined {
    return this.open.get(path) ?? this.kept.get(path);
  }

  all(): PendingPath[] {
    return [...new Map([...this.kept, ...this.open])];
  }

  changedPaths(): string[] {
    return this.all().map(([path]) => path);
  }

  /** Gives what the changes replace. */
  add(layer: Layer, changes: PendingPath[]): PendingEntry[] {
    for (const [path] of changes) {
      const names = this.#names.get(dirname(path)) ?? new Set();
      this.#names.set(dirname(path), names.add(basename(path)));
      if (this.ignoresCase) this.#spellings.set(folded(path), new Set(this.#spellings.get(folded(path))).add(path));
    }
    return mergeInto(layer, changes);
  }

  clear(): void {
    this.kept.clear();
    this.open.clear();
    this.#names.clear();
    this.#spellings.clear();
  }

  spelled(path: string): string {
    if (this.#spellings.size === 0 || dirname(path) === path) return spelled(path);
    const folder = this.spelled(dirname(path));
    const given = below(folder, basename(path));
    for (const changed of this.#spellings.get(folded(given)) ?? []) if (this.get(changed)?.copy) return changed;
    const stored = below(folder, storedName(folder, basename(path)));
    // The name of a file that is to be removed is free for any spelling.
    return this.get(stored) ? given : stored;
  }

  /** Whether what the disk has below the path is still there. */
  showsDisk(folder: string): boolean {
    return ancestorsOf(folder).every((path) => {
      const pending = this.get(path);
      return !pending || (pending.disk.kind === "folder" && pending.copy?.kind === "folder");
    });
  }

  at(path: string): string {
    if (this.isEmpty) return path;
    const pending = this.get(path);
    if (!pending && this.showsDisk(dirname(path))) return path;
    // A removed path maps into a missing folder. In one that exists, `resolveLinks` would skip the links above it.
    return pending?.copy?.path ?? join(this.folder, "nothing", "here");
  }

  /** The paths directly in the folder that have changed. */
  changedIn(folder: string): PendingPath[] {
    const changed: PendingPath[] = [];
    for (const name of this.#names.get(folder) ?? []) {
      const path = below(folder, name);
      const pending = this.get(path);
      if (pending) changed.push([path, pending]);
    }
    return changed;
  }

  entriesIn(folder: string): Member[] {
    const changed = this.changedIn(folder);
    const isThere = this.isEmpty || this.showsDisk(folder);
    // Listing a copy gives no names, but the error that a file or a missing folder would.
    const found = onDisk.entriesIn(isThere ? folder : this.at(folder));
    if (changed.length === 0) return found;
    const entries = new Map(found);
    for (const [path, { copy }] of changed) {
      if (copy) entries.set(basename(path), copy.kind);
      else entries.delete(basename(path));
    }
    return [...entries];
  }

  /** As much of the tree as it takes to see these paths. */
  async partFor(paths: Iterable<string>): Promise<PendingPath[]> {
    const part: PendingPath[] = [];
    const seen = new Set<string>();
    await inSlices(paths, (first) => {
      for (let path = first; !seen.has(path); path = dirname(path)) {
        seen.add(path);
        const pending = this.get(path);
        if (pending) part.push([path, pending]);
      }
    });
    return part;
  }
}

// Finds where the project's changes since a fork's start would show through in the fork. Paths are the project's own.

import type { Stats } from "node:fs";
import { basename, dirname } from "node:path";
import { birthOf, lstatOrNothing, namesOf } from "../../../core/files.js";
import { ancestorsOf, below, isInside } from "../../../core/paths.js";
import type { Project } from "../../../core/project.js";
import { jobsFolder } from "../../../core/project.js";
import { inSlices } from "../../../core/queues.js";
import { isRebuildable } from "../../files/rebuildable.js";
import { isSince } from "../../files/seen.js";
import type { Snapshot } from "../../files/snapshot.js";
import type { Layer } from "./layer.js";
import type { Start } from "./start.js";

/** A path, the way to it, and so many levels below it. Without `depth`, all of them. */
export interface Reach {
  path: string;
  depth?: number;
}

export interface DriftSetting {
  project: Project;
  snapshot: Snapshot;
  /** With every watched file and folder. */
  start: Start;
  layer: Layer;
  /** For each folder that the project has replaced or removed: the identity that the overlay has caught up with. */
  caughtUp: Map<string, string>;
}

interface Folder {
  path: string;
  /** The project's. Undefined if it has no folder there. */
  stat: Stats | undefined;
  /** Whether it and those above it are the very ones of the start. */
  isOriginal: boolean;
}

export class Drift {
  /** The start's folders that the project no longer has, parents first. */
  readonly lostFolders = new Set<string>();
  /** The start's files and links that the project has changed or removed. */
  readonly lostFiles = new Set<string>();
  /** What the project has where the fork is to have nothing. */
  readonly intruders = new Set<string>();
  /** With their new identities: the folders for which the overlay may still look into one that has gone. */
  readonly staleFolders = new Map<string, string>();

  constructor(private readonly setting: DriftSetting) {}

  async find(reach: Reach): Promise<void> {
    const { worktree } = this.setting.project;
    if (!isInside(reach.path, worktree)) return;
    const root = { path: worktree, stat: lstatOrNothing(worktree), isOriginal: true };
    await inSlices(this.#visit(root, reach), () => {});
  }

  /** The entries of `folder` that the call can reach. Undefined for all of them. */
  #within(folder: string, { path, depth }: Reach): string[] | undefined {
    if (isInside(folder, path)) {
      const level = ancestorsOf(folder).length - ancestorsOf(path).length;
      return depth === undefined || level < depth ? undefined : [];
    }
    const next = ancestorsOf(path).filter((place) => dirname(place) === folder && place !== folder);
    // A search obeys the rules of the folders above it.
    return isInside(path, folder) ? [...next, below(folder, ".gitignore")] : [];
  }

  *#visit(folder: Folder, reach: Reach): Generator<void> {
    const { start, layer, snapshot } = this.setting;
    const among = this.#within(folder.path, reach);
    const own = layer.entriesIn(folder.path, among);
    const mayHaveNew = folder.stat && (!folder.isOriginal || isSince(folder.stat.ctimeMs, snapshot.markerMs));
    const inProject = mayHaveNew && !among ? namesOf(folder.path).map((name) => below(folder.path, name)) : [];
    for (const path of new Set(among ?? [...start.childrenOf(folder.path), ...own.keys(), ...inProject])) {
      const stat = folder.stat && lstatOrNothing(path);
      const isOfStart = start.hasFile(path) || start.hasFolder(path);
      if (own.has(path)) {
        if (own.get(path) === "folder") yield* this.#visitOwnFolder(this.#enter(folder, path, stat), folder, reach);
      } else if (!isOfStart || layer.owns(path)) {
        if (stat && (isOfStart || this.#isNew(path, stat, folder))) this.#addIntruder(path);
        // A folder that is not watched, and that the project has installed or built anew, must not list as empty.
        else if (stat?.isDirectory()) this.#addIfStale(this.#enter(folder, path, stat));
      } else if (start.hasFile(path)) {
        if (!start.matches(path, stat)) this.lostFiles.add(path);
      } else {
        const inner = this.#enter(folder, path, stat);
        if (!inner.stat) this.lostFolders.add(path);
        this.#addIfStale(inner);
        yield* this.#visit(inner, reach);
      }
      yield;
    }
  }

  *#visitOwnFolder(folder: Folder, parent: Folder, reach: Reach): Generator<void> {
    const { start, layer } = this.setting;
    const { path, stat } = folder;
    if (layer.isMerged(path)) this.#addIfStale(folder);
    // Where both sides have made a folder, the overlay may come to merge the two.
    if (start.hasFolder(path) || (stat && this.#isNew(path, stat, parent))) yield* this.#visit(folder, reach);
  }

  #enter(parent: Folder, path: string, stat: Stats | undefined): Folder {
    if (!stat?.isDirectory()) return { path, stat: undefined, isOriginal: false };
    const { seen, markerMs } = this.setting.snapshot;
    const isSame = stat.ino === (seen.get(path) ?? stat).ino && !isSince(stat.birthtimeMs, markerMs);
    return { path, stat, isOriginal: parent.isOriginal && isSame };
  }

  #addIfStale({ path, stat, isOriginal }: Folder): void {
    const identity = stat ? birthOf(stat) : "gone";
    const caughtUp = this.setting.caughtUp.get(path);
    if (caughtUp === undefined ? !isOriginal : caughtUp !== identity) this.staleFolders.set(path, identity);
  }

  /** Whether what the start lacks came later. Otherwise it is not watched, and the fork sees the project's. */
  #isNew(path: string, stat: Stats, parent: Folder): boolean {
    const { project, snapshot } = this.setting;
    if (parent.isOriginal && !isSince(stat.ctimeMs, snapshot.markerMs)) return false;
    if (basename(path) === ".git" || !path.isWellFormed() || isInside(jobsFolder(project), path)) return false;
    const { ignored, unwatched, gaps } = snapshot.watched;
    if (ignored.has(path) || gaps.has(path) || unwatched.has(path) || unwatched.has(parent.path)) return false;
    return stat.isDirectory() ? !isRebuildable(path, false) : stat.isFile() || stat.isSymbolicLink();
  }

  #addIntruder(path: string): void {
    const { layer } = this.setting;
    if (!layer.has(path) && layer.isMerged(dirname(path))) this.intruders.add(path);
  }
}

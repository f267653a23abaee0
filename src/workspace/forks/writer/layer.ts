// The files that are a fork's own: an overlay's upper folder, or the whole of a copy. It tells the fork's changes from
// what we have written there, without reading any file. Paths are the project's own.

import type { Dirent, Stats } from "node:fs";
import { readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { birthOf, lstatOrNothing, stampOf, unlessUnreachable } from "../../../core/files.js";
import { ancestorsOf, below, isInside } from "../../../core/paths.js";
import { pinnedFolder } from "../../../core/pin.js";
import { yieldIfDue } from "../../../core/queues.js";
import { upperFolder } from "../../../sandbox/overlay.js";
import type { EntryKind } from "../../change-set/walk.js";
import { kindOf, walk } from "../../change-set/walk.js";
import type { ForkTree } from "../tree.js";
import { layerFolder, onHost } from "../tree.js";

export class Layer {
  /** Each path that has been seen in the layer. If it is not there now, the fork has removed it. */
  readonly #owned = new Set<string>();
  /** The stamps of what we have written. */
  readonly #stamps = new Map<string, string>();
  /** The folders that are in the layer because we have written below them. */
  readonly #passedThrough = new Set<string>();
  /** What the project has created, and we have taken out of the fork's sight. */
  readonly #hidden = new Set<string>();
  /** The identities of the upper folders that are known to continue the start's. */
  readonly #continued = new Map<string, string>();
  /** The folders that the fork has removed and made again. All that they held at the start went with them. */
  readonly #remade = new Set<string>();

  /** `at` gives the place of a path in the layer. */
  private constructor(
    private readonly tree: ForkTree,
    private readonly at: (path: string) => string,
  ) {}

  /** For a copy it is empty, which is right until the copy is handed to the fork. */
  static upperOf(tree: ForkTree): Layer {
    const upper = upperFolder({ folder: layerFolder(tree, 0) });
    return new Layer(tree, (path) => join(upper, relative(tree.roots[0] as string, path)));
  }

  static wholeOf(tree: ForkTree): Layer {
    return new Layer(tree, (path) => onHost(tree, path));
  }

  /** Takes note that the entry at `path` is our work, as it is now. */
  noteCopied(path: string): void {
    const stat = lstatOrNothing(this.at(path));
    if (!stat) return;
    this.#owned.add(path);
    this.#stamps.set(path, stampOf(stat));
  }

  /** The same for what we have put back, which the overlay has made the folders for. */
  noteRestored(path: string): void {
    this.noteCopied(path);
    const stat = lstatOrNothing(this.at(path));
    if (stat?.isDirectory()) this.#continued.set(path, birthOf(stat));
    this.#notePassage(path);
  }

  noteHidden(path: string): void {
    this.#hidden.add(path);
    this.#notePassage(dirname(path));
  }

  #notePassage(path: string): void {
    for (const folder of ancestorsOf(path)) {
      if (this.#passedThrough.has(folder) || !isInside(folder, this.tree.roots[0] as string)) return;
      this.#passedThrough.add(folder);
      const upper = lstatOrNothing(this.at(folder));
      if (upper?.isDirectory()) this.#noteIfRemade(folder, upper);
    }
  }

  hasHidden(path: string): boolean {
    return ancestorsOf(path).some((place) => this.#hidden.has(place));
  }

  /** Whether the layer has an entry for `path` now, be it only the mark of a removal. */
  has(path: string): boolean {
    return lstatOrNothing(this.at(path)) !== undefined;
  }

  /** Whether the fork no longer gets `path` from the project. Ask `entriesIn` about its folder first. */
  owns(path: string): boolean {
    return this.#owned.has(path) || this.#remade.has(dirname(path));
  }

  /** Whether the project's entries in `folder` show through. */
  isMerged(folder: string): boolean {
    const upper = lstatOrNothing(this.at(folder));
    if (!upper || folder === this.tree.roots[0]) return true;
    // The overlay gives a merged folder one link. Btrfs gives that to all, but there the numbers differ.
    const shown = lstatOrNothing(onHost(this.tree, folder));
    return shown?.nlink === 1 && shown.ino !== upper.ino;
  }

  /** What the layer has in a folder, or at the paths `among` it. The overlay's marks of removal are left out. */
  entriesIn(folder: string, among?: string[]): Map<string, EntryKind> {
    const entries = new Map<string, EntryKind>();
    const stat = lstatOrNothing(this.at(folder));
    if (!stat?.isDirectory()) return entries;
    if (this.tree.door) this.#noteIfRemade(folder, stat);
    const listed = among
      ? among.map((path) => ({ path, entry: lstatOrNothing(this.at(path)) }))
      : this.#list(folder).map((entry) => ({ path: below(folder, entry.name), entry }));
    for (const { path, entry } of listed) {
      if (entry) this.#owned.add(path);
      if (entry && !entry.isCharacterDevice()) entries.set(path, kindOf(entry));
    }
    return entries;
  }

  #list(folder: string): Dirent[] {
    return unlessUnreachable(() => readdirSync(pinnedFolder(this.at(folder)), { withFileTypes: true })) ?? [];
  }

  /** A folder also stops being merged once the project has removed its own, so the answer has to be kept. */
  #noteIfRemade(folder: string, upper: Stats): void {
    if (this.#continued.get(folder) === birthOf(upper)) return;
    if (this.isMerged(folder)) this.#continued.set(folder, birthOf(upper));
    else this.#remade.add(folder);
  }

  /** Whether the fork has touched the entry at `path` itself. */
  differs(path: string): boolean {
    const stat = lstatOrNothing(this.at(path));
    if (!stat) return this.#owned.has(path);
    if (stat.isCharacterDevice()) return !this.#hidden.has(path);
    if (stat.isDirectory() && this.#passedThrough.has(path)) return false;
    return this.#stamps.get(path) !== stampOf(stat);
  }

  /** Whether it has touched anything at or below `path`. */
  async hasTouched(path: string): Promise<boolean> {
    for (const [name] of walk(this.at(path))) {
      if (this.differs(below(path, name))) return true;
      await yieldIfDue();
    }
    return false;
  }
}

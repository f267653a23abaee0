// A `.git` is not among the watched files. One that a command may remove is linked into the state folder first, and if
// it does go, its files are recorded as any others. Before a command that may prune objects, those are linked.

import { closeSync, copyFileSync, fstatSync, linkSync, mkdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { hasCode, reasonOf } from "../../core/errors.js";
import { lstatOrNothing, makePrivateFolder } from "../../core/files.js";
import { inMiB, limits } from "../../core/limits.js";
import { below } from "../../core/paths.js";
import { pinned } from "../../core/pin.js";
import { inSlices } from "../../core/queues.js";
import { attempt } from "../../core/trace.js";
import type { Version } from "../change-set/entry.js";
import { absent, inspectQuietly, openToRead, statOf } from "../change-set/entry.js";
import { walk } from "../change-set/walk.js";
import type { Difference } from "../files/differences.js";

export const repositoriesEnding = ".repositories";

interface Copy {
  /** Its folder of objects, or a `.git` that is a file. While that is open, no other can get its inode's number. */
  core: { path: string; fd: number };
  path: string;
  /** By name, what its folders were. */
  folders: Map<string, Version>;
  /** Why it is not whole. */
  failure?: string;
}

const objectName = /^([0-9a-f]{2}[\\/][0-9a-f]+|pack[\\/][\w-]+\.(pack|idx))$/;

const isGone = ({ core }: Copy): boolean => lstatOrNothing(core.path)?.ino !== fstatSync(core.fd).ino;

export class RepositoryCopies {
  /** The folder with the objects that commands may have pruned, if there is one. Their names tell them apart. */
  objects: string | undefined;
  readonly #copies = new Map<string, Copy>();
  #made = 0;
  #copiedBytes = 0;

  constructor(private readonly folder: string) {}

  get isAnyGone(): boolean {
    return [...this.#copies.values()].some(isGone);
  }

  async keep(root: string): Promise<void> {
    const dotGit = join(root, ".git");
    if (this.#copies.has(dotGit)) return;
    const corePath = lstatOrNothing(dotGit)?.isDirectory() ? join(dotGit, "objects") : dotGit;
    const fd = attempt(`opening ${corePath}`, () => openToRead(corePath));
    if (fd === undefined) return;
    const copy: Copy = { core: { path: corePath, fd }, path: join(this.folder, `${this.#made++}`), folders: new Map() };
    this.#copies.set(dotGit, copy);
    try {
      makePrivateFolder(this.folder);
      await inSlices(walk(dotGit), ([name, kind]) => {
        if (kind === "folder") {
          mkdirSync(below(copy.path, name));
          copy.folders.set(name, inspectQuietly(below(dotGit, name)));
        } else if (kind !== "other") {
          this.#keepFile(below(dotGit, name), below(copy.path, name));
        }
      });
    } catch (error) {
      copy.failure = `could not be copied (${reasonOf(error)})`;
    }
  }

  /** Adds those in a repository's folder of objects that are not kept yet. */
  async keepObjects(from: string): Promise<void> {
    const objects = join(this.folder, "objects");
    makePrivateFolder(objects);
    this.objects = objects;
    await inSlices(walk(from), ([name, kind]) => {
      const to = below(objects, name);
      if (kind !== "file" || !objectName.test(name) || lstatOrNothing(to)) return;
      mkdirSync(dirname(to), { recursive: true });
      this.#keepFile(below(from, name), to);
    });
  }

  /** Git replaces its files, or appends to them, so a link loses nothing. */
  #keepFile(from: string, to: string): void {
    try {
      linkSync(pinned(from), to);
    } catch (error) {
      if (hasCode(error, "ENOENT")) return;
      const stat = statOf(from);
      if (!stat?.isFile()) return;
      this.#copiedBytes += stat.size;
      if (this.#copiedBytes > limits.setAsideRunBytes) throw new Error(`it has over ${inMiB(limits.setAsideRunBytes)}`);
      copyFileSync(pinned(from), to);
    }
  }

  /** How each repository that is gone, or has been replaced, differs from its copy. Each is given only once. */
  *differences(onLost: (dotGit: string, why: string) => void): Generator<Difference> {
    for (const [dotGit, copy] of this.#copies) {
      if (!isGone(copy)) continue;
      this.#copies.delete(dotGit);
      closeSync(copy.core.fd);
      if (copy.failure) {
        onLost(dotGit, copy.failure);
        continue;
      }
      const kept = new Set(Array.from(walk(copy.path), ([name]) => name));
      for (const name of new Set([...kept, ...Array.from(walk(dotGit), ([name]) => name)])) {
        const before = kept.has(name) ? (copy.folders.get(name) ?? inspectQuietly(below(copy.path, name))) : absent;
        yield { path: below(dotGit, name), before, after: inspectQuietly(below(dotGit, name)) };
      }
      rmSync(copy.path, { recursive: true, force: true });
    }
  }

  close(): void {
    for (const { core } of this.#copies.values()) closeSync(core.fd);
    this.#copies.clear();
    if (this.#made > 0 || this.objects) rmSync(this.folder, { recursive: true, force: true });
  }
}

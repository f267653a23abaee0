// Which files are watched around commands: those that git does not ignore, or all of a small tree outside git.

import { basename } from "node:path";
import { isOpenFolder, namesOf, realOrNothing } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { ancestorsOf, below } from "../../core/paths.js";
import { hasRepository } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import type { EntryKind } from "../change-set/walk.js";
import { walk } from "../change-set/walk.js";
import type { RepositoryList } from "./repository-lists.js";

export interface Lister {
  list(root: string): Promise<Pick<RepositoryList, "files" | "nested"> & Partial<RepositoryList>>;
  /** Whether the path is in a folder of our own. */
  isOurs(path: string): boolean;
}

const packagesFolder = "node_modules";

/** Absolute paths, those of submodules and nested repositories included. */
export class Listing {
  /** The files of each repository, and those outside git. A file in conflict is there more than once. */
  readonly parts: string[][] = [];
  readonly repositories: string[] = [];
  /** Files and whole folders. */
  readonly ignored = new Set<string>();
  /** The parts that could not be listed, each with the reason. */
  readonly gaps = new Map<string, string>();
  #count = 0;

  /** With an `earlier` listing, only the repositories that it found are looked for in ignored folders. */
  constructor(
    private readonly lister: Lister,
    private readonly earlier?: Listing,
  ) {}

  /** Throws if the project as a whole cannot be listed. */
  async read(worktree: string): Promise<this> {
    await (hasRepository(worktree) ? this.#addRepository(worktree) : this.#addPlainFolder(worktree));
    for (const root of this.earlier?.repositories ?? []) {
      if (!this.repositories.includes(root) && hasRepository(root)) await this.#addNested(root);
    }
    return this;
  }

  get files(): string[] {
    return ([] as string[]).concat(...this.parts);
  }

  /** True only if the files are the same, which it tells without a look at them. */
  hasParts(parts: string[][]): boolean {
    const own = new Set(this.parts);
    return own.size === new Set(parts).size && parts.every((part) => own.has(part));
  }

  /** Whether the path lay where this listing did not look. */
  overlooks(path: string): boolean {
    return ancestorsOf(path).some((place) => this.ignored.has(place) || this.gaps.has(place));
  }

  async #addNested(root: string): Promise<void> {
    await this.#addRepository(root).catch((error) => this.gaps.set(root, error.message));
  }

  async #addRepository(root: string): Promise<void> {
    this.repositories.push(root);
    const list = await this.lister.list(root);
    if (this.#count + list.files.length > limits.snapshotFiles)
      throw new Error(`there are more than ${limits.snapshotFiles} files`);
    this.#count += list.files.length;
    this.parts.push(list.files);
    const nested = new Set(list.nested);
    const { ignoredFiles = [], ignoredFolders = [] } = this.earlier ? {} : list;
    for (const path of ignoredFiles.concat(ignoredFolders)) this.ignored.add(path);
    for (const inner of ignoredFolders.flatMap(likelyRepositories)) nested.add(inner);
    for (const path of nested) if (hasRepository(path) && realOrNothing(path) === path) await this.#addNested(path);
  }

  async #addPlainFolder(root: string): Promise<void> {
    const files: string[] = [];
    const nested: string[] = [];
    const skips = (path: string, kind: EntryKind): boolean => {
      if (kind !== "folder") return false;
      const isSkipped =
        !isOpenFolder(path) || [packagesFolder, ".git"].includes(basename(path)) || this.lister.isOurs(path);
      if (isSkipped) this.ignored.add(path);
      else if (hasRepository(path)) nested.push(path);
      return isSkipped || nested.at(-1) === path;
    };
    let seen = 0;
    await inSlices(walk(root, skips), ([name, kind]) => {
      if (kind !== "folder") files.push(below(root, name));
      if (name && ++seen > limits.plainSnapshotFiles)
        throw new Error(`outside git, the limit is ${limits.plainSnapshotFiles} files`);
    });
    this.#count += files.length;
    this.parts.push(files);
    for (const path of nested) await this.#addNested(path);
  }
}

const mostChildren = 200;

/** People keep other checkouts as an ignored folder, or side by side in one. */
function likelyRepositories(folder: string): string[] {
  const names = basename(folder) === packagesFolder ? [] : namesOf(folder);
  if (names.includes(".git")) return [folder];
  return names.length > mostChildren ? [] : names.map((name) => below(folder, name));
}

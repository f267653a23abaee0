// Which files a snapshot watches: all that may hold someone's work, whether or not git ignores them.

import { basename, dirname, sep } from "node:path";
import { limits } from "../../core/limits.js";
import { ancestorsOf, below, isInside, pathOfName } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { hasRepository, jobsFolder } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import type { FileIndex } from "./file-index.js";
import type { RebuildableKind } from "./rebuildable.js";
import { isByProduct, kindByName, rebuildableKind, toolFolderNames } from "./rebuildable.js";
import type { Met, UnwatchedKind } from "./unlisted.js";
import { entriesUpTo, walkUnlisted } from "./unlisted.js";

/** An ignored folder with more in it is not searched for repositories. */
const mostChildren = 200;
/** Git tracks such a file only to keep a folder whose content it ignores. */
const placeholder = /[\\/]\.(gitkeep|keep|gitignore)$/;

/** Absolute paths, those of submodules and nested repositories included. */
export class Watched {
  /** Files and links. */
  readonly files: string[] = [];
  /** Those whose entries are known, parents first. The project's own is among them. */
  readonly folders: string[] = [];
  readonly repositories: string[] = [];
  /** The files and folders that git ignores, watched or not, and by-products outside git. None is in an unwatched folder. */
  readonly ignored = new Set<string>();
  readonly unwatched = new Map<string, UnwatchedKind>();
  /** The folders of database servers, each with the file that it is known by. */
  readonly serverMarkers = new Map<string, string>();
  /** The places that could not be listed, each with the reason. */
  readonly gaps = new Map<string, string>();
  readonly #omitted: Set<string>;
  /** The ignored names of each listing, until `addIgnored` takes them. That of a folder ends with a slash. */
  readonly #ignoredNames: { root: string; names: string[] }[] = [];
  readonly #kindsAround = new Map<string, RebuildableKind | undefined>();

  private constructor(
    private readonly project: Project,
    private readonly index: FileIndex,
    private readonly signal: AbortSignal,
    private readonly earlier?: Watched,
  ) {
    this.#omitted = new Set([project.allRecords, dirname(project.caches), jobsFolder(project)]);
  }

  /**
   * Throws if the project as a whole cannot be listed. With an `earlier` list, only the repositories that it found are
   * looked for in ignored folders, and ignored files are left to `addIgnored`.
   */
  static async of(project: Project, index: FileIndex, signal: AbortSignal, earlier?: Watched): Promise<Watched> {
    const watched = new Watched(project, index, signal, earlier);
    if (hasRepository(project.worktree)) await watched.#addRepository(project.worktree);
    else await watched.#addPlainProject();
    const failure = watched.gaps.get(project.worktree);
    if (failure) throw new Error(failure);
    for (const root of earlier?.repositories ?? []) {
      if (!watched.repositories.includes(root) && hasRepository(root)) await watched.#addInnerRepository(root);
    }
    if (!earlier) await watched.addIgnored();
    return watched;
  }

  /** Whether the path lay where this list may not have looked. */
  overlooks(path: string): boolean {
    return ancestorsOf(path).some(
      (place) => this.ignored.has(place) || this.unwatched.has(place) || this.gaps.has(place),
    );
  }

  async #addRepository(root: string): Promise<void> {
    const scope = {
      folder: { real: root, root: this.project.worktree },
      rules: "in repositories" as const,
      skip: [".git", ...toolFolderNames],
      omit: [...this.#omitted],
      isExact: true,
    };
    const { files, links, folders, ignored, nested, gaps } = await this.index.list(scope, this.signal);
    if (this.files.length + files.length + links.length > limits.snapshotFiles)
      throw new Error(`there are more than ${limits.snapshotFiles} files`);

    for (const name of files.concat(links)) this.files.push(pathOfName(root, name));
    for (const name of folders) this.folders.push(pathOfName(root, name));
    for (const name of ["", ...nested]) this.repositories.push(pathOfName(root, name));
    for (const [name, why] of gaps) this.gaps.set(pathOfName(root, name), why);
    this.#ignoredNames.push({ root, names: ignored });
    if (this.earlier) return;

    const ignoredFolders = ignored.filter((name) => name.endsWith("/"));
    for (const name of ignoredFolders) {
      for (const inner of repositoriesAt(pathOfName(root, name.slice(0, -1)))) await this.#addInnerRepository(inner);
    }
  }

  async #addInnerRepository(root: string): Promise<void> {
    await this.#addRepository(root).catch((error) => {
      this.signal.throwIfAborted();
      this.gaps.set(root, error.message);
    });
  }

  async #addPlainProject(): Promise<void> {
    const mostEach = limits.plainFolderEntries;
    const repositories: string[] = [];
    const add = (met: Met): void => {
      if (met.kind === "repository") repositories.push(met.path);
      else this.#addMet(met);
      // Nobody has said that these files matter less, so a note says that they are left out. One note is enough.
      if (met.kind === "large" && this.gaps.size === 0) this.gaps.set(met.path, "there are too many files to watch");
    };
    const walk = walkUnlisted([this.project.worktree], { mostEach, omit: this.#omitted, isIgnored: false });
    await inSlices(walk, add, this.signal);
    for (const root of repositories) await this.#addInnerRepository(root);
  }

  #addMet(met: Met): void {
    if (met.kind === "server") this.serverMarkers.set(met.path, met.marker);
    else if (met.kind === "file" && isByProduct(basename(met.path))) this.ignored.add(met.path);
    else if (met.kind === "file") this.files.push(met.path);
    else if (met.kind === "folder") this.folders.push(met.path);
    else if (met.kind !== "repository") this.unwatched.set(met.path, met.kind);
  }

  /** Adds the ignored files that may hold someone's work. */
  async addIgnored(): Promise<void> {
    const add = (met: Met): void => {
      this.ignored.add(met.path);
      this.#addMet(met);
    };
    const omit = new Set([...this.#omitted, ...this.repositories, ...this.gaps.keys()]);
    const tops: string[] = [];
    const judge = (root: string, name: string): void => {
      const isFolder = name.endsWith("/");
      const path = pathOfName(root, isFolder ? name.slice(0, -1) : name);
      this.ignored.add(path);
      if (omit.has(path) || this.#liesInRebuildable(path, root)) return;
      const kind = isFolder ? rebuildableKind(path, true) : "file";
      if (kind) add({ kind, path });
      else tops.push(path);
    };
    for (const { root, names } of this.#ignoredNames.splice(0)) {
      await inSlices(names, (name) => judge(root, name), this.signal);
    }
    const walk = walkUnlisted(tops, { mostEach: limits.ignoredFolderEntries, omit, isIgnored: true });
    await inSlices(walk, add, this.signal);
  }

  /** Git lists a folder such as `dist` if it tracks a file there. What it ignores beside a placeholder is still built. */
  #liesInRebuildable(path: string, root: string): boolean {
    const folder = dirname(path);
    if (folder === root || !isInside(folder, root)) return false;
    if (!this.#kindsAround.has(folder)) {
      const name = basename(folder);
      const holdsNoWork = (): boolean =>
        this.files.every((file) => !file.startsWith(folder + sep) || placeholder.test(file));
      const kind = kindByName(name, kindByName(name, true) !== undefined && holdsNoWork());
      this.#kindsAround.set(folder, kind);
      if (kind) this.unwatched.set(folder, kind);
    }
    return this.#kindsAround.get(folder) !== undefined || this.#liesInRebuildable(folder, root);
  }
}

/** People keep other checkouts as an ignored folder, or side by side in one. */
function repositoriesAt(folder: string): string[] {
  if (kindByName(basename(folder), false)) return [];
  if (hasRepository(folder)) return [folder];
  const entries = entriesUpTo(folder, mostChildren) ?? [];
  const folders = entries.filter(([, kind]) => kind === "folder").map(([name]) => below(folder, name));
  // A folder that holds nothing but an ignored one is listed in its place.
  return entries.length === 1 ? folders.flatMap(repositoriesAt) : folders.filter(hasRepository);
}

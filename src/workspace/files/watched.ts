// Which files a snapshot watches: those that git does not ignore, or all of a small tree outside git.

import { basename, dirname } from "node:path";
import { unlessUnreachable } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { ancestorsOf, below, pathOfName } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { hasRepository, jobsFolder } from "../../core/project.js";
import { onDisk } from "../change-set/walk.js";
import type { FileIndex } from "./file-index.js";

const packagesFolder = "node_modules";
/** An ignored folder with more in it is not looked into. */
const mostChildren = 200;

/** Absolute paths, those of submodules and nested repositories included. */
export class Watched {
  /** Files and links. */
  readonly files: string[] = [];
  readonly repositories: string[] = [];
  /** Files and whole folders. */
  readonly ignored = new Set<string>();
  /** The repositories that could not be listed, each with the reason. */
  readonly gaps = new Map<string, string>();

  /** With an `earlier` list, only the repositories that it found are looked for in ignored folders. */
  private constructor(
    private readonly project: Project,
    private readonly index: FileIndex,
    private readonly signal: AbortSignal,
    private readonly earlier?: Watched,
  ) {}

  /** Throws if the project as a whole cannot be listed. */
  static async of(project: Project, index: FileIndex, signal: AbortSignal, earlier?: Watched): Promise<Watched> {
    const watched = new Watched(project, index, signal, earlier);
    await watched.#add(project.worktree);
    const failure = watched.gaps.get(project.worktree);
    if (failure) throw new Error(failure);
    for (const root of earlier?.repositories ?? []) {
      if (!watched.repositories.includes(root) && hasRepository(root)) await watched.#addIgnoredRepository(root);
    }
    return watched;
  }

  /** Whether the path lay where this list did not look. */
  overlooks(path: string): boolean {
    return ancestorsOf(path).some((place) => this.ignored.has(place) || this.gaps.has(place));
  }

  async #add(root: string): Promise<void> {
    const { project } = this;
    const isRepository = hasRepository(root);
    const scope = {
      folder: { real: root, root: project.worktree },
      rules: "in repositories" as const,
      skip: isRepository ? [".git"] : [".git", packagesFolder],
      omit: [dirname(project.caches), jobsFolder(project)],
      mostUnruled: limits.plainSnapshotFiles,
    };
    const { files, links, ignored, nested, gaps } = await this.index.list(scope, this.signal);
    if (this.files.length + files.length + links.length > limits.snapshotFiles)
      throw new Error(`there are more than ${limits.snapshotFiles} files`);

    for (const name of files.concat(links)) this.files.push(pathOfName(root, name));
    if (isRepository) this.repositories.push(root);
    for (const name of nested) this.repositories.push(pathOfName(root, name));
    for (const [name, why] of gaps) this.gaps.set(pathOfName(root, name), why);
    if (this.earlier) return;

    for (const name of ignored) this.ignored.add(pathOfName(root, name.replace(/\/$/, "")));
    const folders = ignored.filter((name) => name.endsWith("/")).map((name) => pathOfName(root, name.slice(0, -1)));
    for (const inner of folders.flatMap((folder) => this.#lookInto(folder))) await this.#addIgnoredRepository(inner);
  }

  async #addIgnoredRepository(root: string): Promise<void> {
    await this.#add(root).catch((error) => {
      this.signal.throwIfAborted();
      this.gaps.set(root, error.message);
    });
  }

  /**
   * Takes note of the files of a small ignored folder, and returns its repositories. People keep other checkouts as an
   * ignored folder, or side by side in one.
   */
  #lookInto(folder: string): string[] {
    if (basename(folder) === packagesFolder) return [];
    if (hasRepository(folder)) return [folder];
    const entries = unlessUnreachable(() => onDisk.entriesIn(folder)) ?? [];
    if (entries.length > mostChildren) return [];
    const folders: string[] = [];
    for (const [name, kind] of entries) {
      if (kind === "folder") folders.push(below(folder, name));
      else this.ignored.add(below(folder, name));
    }
    // A folder that holds nothing but an ignored one is listed in its place.
    return entries.length === 1 ? folders.flatMap((only) => this.#lookInto(only)) : folders.filter(hasRepository);
  }
}

// The one listing of files. Git names those that are not ignored, and a walk of their folders tells which of them are
// there, what each is, and what else lies beside them.

import { join, relative } from "node:path";
import { toFailure } from "../../core/errors.js";
import { lstatOrNothing, unlessUnreachable } from "../../core/files.js";
import { below, isInside, relativeTo, type Target } from "../../core/paths.js";
import { hasRepository } from "../../core/project.js";
import { inSlices, mapInSlices } from "../../core/queues.js";
import { withoutStrays } from "../../core/strays.js";
import { inspectQuietly, statOf } from "../change-set/entry.js";
import type { EntryKind, FileView, Member } from "../change-set/walk.js";
import { eachRecord } from "./ask-git.js";
import type { RulesAt } from "./check-ignore.js";
import { checkIgnore } from "./check-ignore.js";
import type { GitNames } from "./git-names.js";
import { addNames, addSpellings, hasName } from "./git-names.js";
import type { IndexGit } from "./index-git.js";
import { repositoryAround } from "./index-git.js";

export interface Scope {
  folder: Pick<Target, "real" | "root" | "identity">;
  /**
   * Where ignore rules apply. With "everywhere", the default, they do outside git too, and in a repository that git
   * cannot read. With "in repositories", such a repository is left out.
   */
  rules?: "everywhere" | "in repositories" | "nowhere";
  /** More folders to ignore, by the end of their path, such as "node_modules". Default: `.git`. */
  skip?: readonly string[];
  /** The names of files and folders that are listed, with all that is in them, whatever the rules say. */
  unignore?: string[];
  /** 1 is what lies directly in the folder. */
  depth?: number;
  /** Paths that are left out altogether. */
  omit?: string[];
  /** A name that is not UTF-8 keeps its strays, and so leads to its file. */
  isExact?: boolean;
}

/** Names are from the scope's folder, with forward slashes and in no order. The folder's own is "". */
export interface Listing {
  /** The regular files that exist, and that are tracked or not ignored. Those of nested repositories are among them. */
  files: string[];
  /** The same for symbolic links. None is followed. */
  links: string[];
  /** Every folder that was looked into. */
  folders: string[];
  emptyFolders: string[];
  /** A folder in which all is ignored, or that cannot be opened, is one name, with a slash after it. */
  ignored: string[];
  /** The roots of submodules and other repositories. */
  nested: string[];
  /** The repositories that git could not list, each with the reason. */
  gaps: Map<string, string>;
  /** Where git is missing, nothing is ignored. */
  lacksGit: boolean;
  /** What could not be read, in words. */
  warnings: string[];
}

interface Folder {
  path: string;
  name: string;
  depth: number;
  /** What git lists in it. */
  names: GitNames | undefined;
  /** Whether what git does not list counts too. */
  takesAll: boolean;
}

type FolderStart = Pick<Folder, "path" | "name" | "depth">;
type Answer = Pick<Folder, "names" | "takesAll">;

const largestRules = 100 * 1024 * 1024;

const asPattern = (name: string): string => name.replace(/[\\*?[ ]/g, "\\$&");

export function rulesIn(view: FileView): RulesAt {
  return (path) => inspectQuietly(view.at(path), largestRules).data;
}

export class Lister {
  readonly #listing: Listing = {
    files: [],
    links: [],
    folders: [],
    emptyFolders: [],
    ignored: [],
    nested: [],
    gaps: new Map(),
    lacksGit: false,
    warnings: [],
  };
  readonly #rules: NonNullable<Scope["rules"]>;
  readonly #skip: readonly string[];
  readonly #omitted: Set<string>;

  constructor(
    private readonly scope: Scope,
    private readonly git: IndexGit,
    private readonly view: FileView,
  ) {
    this.#rules = scope.rules ?? "everywhere";
    this.#skip = scope.skip ?? [".git"];
    const omitted = [git.setting.project.allRecords, ...(scope.omit ?? [])];
    const { real } = scope.folder;
    this.#omitted = new Set(omitted.filter((path) => isInside(path, real)).map((path) => relativeTo(real, path)));
  }

  async list(): Promise<Listing> {
    const { real, root } = this.scope.folder;
    const { query } = this.git.setting;
    this.#listing.lacksGit = !query;
    if (query?.unseenRules && this.#rules !== "nowhere" && root === this.git.setting.project.worktree) {
      this.#listing.warnings.push(
        `the sandbox hides core.excludesFile. Add ${query.unseenRules} to sandbox.allowRead.`,
      );
    }
    await this.#addTree(repositoryAround(real, root), { path: real, name: "", depth: 0 });
    return this.#listing;
  }

  /** `top` is the root of the repository that has the folder, or of the whole tree. */
  async #addTree(top: string, start: FolderStart): Promise<void> {
    const answer = await this.#answerFor(top, start);
    if (!answer) return;
    const nested: FolderStart[] = [];
    await inSlices(this.#walk({ ...start, ...answer }, nested), () => {}, this.git.setting.signal);
    for (const { name } of nested) this.#listing.nested.push(name);
    await Promise.all(nested.map((inner) => this.#addTree(inner.path, inner)));
  }

  /** Undefined if the folder is to be left out. */
  async #answerFor(top: string, start: FolderStart): Promise<Answer | undefined> {
    const { query, signal } = this.git.setting;
    const takesAll = this.#rules === "nowhere";
    if (hasRepository(top)) {
      try {
        return { names: await this.#askGit(top, start, true), takesAll };
      } catch (error) {
        signal.throwIfAborted();
        this.#listing.gaps.set(start.name, toFailure(error).message);
        if (this.#rules === "in repositories") return undefined;
      }
    }
    if (this.#rules !== "everywhere" || !query) return { names: undefined, takesAll: true };
    return { names: await this.#askGit(top, start, false), takesAll };
  }

  /** With no rules, git is asked only what it tracks, which counts in a skipped folder too. */
  #switchesFor(top: string, start: FolderStart): string[] {
    if (this.#rules === "nowhere") return [];
    const { unignore = [], depth } = this.scope;
    // Of the patterns that fit a path, the last decides.
    const patterns = unignore.map(asPattern).flatMap((name) => [`!**/${name}`, `!**/${name}/**`]);
    for (const end of this.#skip) patterns.push(`**/${end}/`);
    if (depth !== undefined) {
      const above = start.path === top ? 0 : relativeTo(top, start.path).split("/").length;
      patterns.push(`/${"*/".repeat(above + depth - start.depth)}`);
    }
    return ["--others", "--exclude-standard", ...patterns.map((pattern) => `--exclude=${pattern}`)];
  }

  async #askGit(top: string, start: FolderStart, isRepository: boolean): Promise<GitNames> {
    const { git } = this;
    const { signal } = git.setting;
    const names: GitNames = new Map();
    // A folder that is only pending has nothing for git to find.
    if (lstatOrNothing(start.path)?.isDirectory()) {
      const shown = isRepository ? [] : [git.emptyRepository];
      const ask = git.asker(shown, (warning) => this.#listing.warnings.push(warning));
      const workTree = relative(start.path, top) || ".";
      const repository = isRepository ? [] : [`--git-dir=${git.emptyRepository}`, `--work-tree=${workTree}`];
      const args = [...repository, "ls-files", "-z", "--cached", ...this.#switchesFor(top, start)];
      await addNames(names, eachRecord(await ask(start.path, args)), signal);
    }
    if (this.#rules !== "nowhere") await addNames(names, await this.#pendingNames(top, start, names), signal);
    return names;
  }

  /** The pending files in the folder that git will list once they are made. */
  async #pendingNames(top: string, start: FolderStart, listed: GitNames): Promise<string[]> {
    const { view, git, scope } = this;
    const paths: string[] = [];
    await inSlices(view.changedPaths(), (path) => {
      if (!isInside(path, start.path) || hasName(listed, relativeTo(start.path, path))) return;
      const isFile = statOf(view.at(path))?.isDirectory() === false;
      if (isFile && repositoryAround(path, scope.folder.root) === top) paths.push(path);
    });
    const candidates = await mapInSlices(paths, (path) => ({ path, isFolder: false }));
    const ignored = await checkIgnore(git, top, candidates, rulesIn(view));
    const isKept = (name: string): boolean => {
      const way = name.split("/");
      if (this.#skip.some((end) => `/${name}`.includes(`/${end}/`))) return false;
      return !ignored.has(join(start.path, name)) || way.some((part) => scope.unignore?.includes(part));
    };
    return paths.map((path) => relativeTo(start.path, path)).filter(isKept);
  }

  *#walk(start: Folder, nested: FolderStart[]): Generator<void> {
    const folders = [start];
    for (const folder of folders) {
      const entries = this.#entriesIn(folder);
      if (folder.names) addSpellings(folder.names, folder.path, entries);
      for (const entry of entries) {
        const inner = this.#add(folder, entry);
        // Git names a repository and nothing in it.
        const isRepository = inner && !inner.names && hasRepository(inner.path);
        if (isRepository) nested.push({ path: inner.path, name: inner.name, depth: inner.depth });
        else if (inner) folders.push(inner);
        yield;
      }
    }
  }

  #entriesIn({ path, name }: Folder): Member[] {
    const entries = unlessUnreachable(() => this.view.entriesIn(path));
    if (entries) this.#listing.folders.push(name);
    if (entries?.length === 0) this.#listing.emptyFolders.push(name);
    if (entries) return entries;
    if (name) this.#listing.ignored.push(`${name}/`);
    this.#listing.warnings.push(`the folder ${name || "."} cannot be opened`);
    return [];
  }

  /** Puts one entry in the listing, or returns it if it is a folder to look into. */
  #add(folder: Folder, [child, kind]: Member): Folder | undefined {
    const own = this.scope.isExact ? child : withoutStrays(child);
    const name = folder.name ? `${folder.name}/${own}` : own;
    if (this.#omitted.has(name)) return undefined;
    const isListed = folder.names?.has(child) === true;
    const takesAll = folder.takesAll && !this.#isSkipped(name, kind);
    if (kind !== "folder") {
      if (isListed || takesAll) this.#addFile(name, kind);
      else if (child !== ".git") this.#listing.ignored.push(name);
      return undefined;
    }

    const depth = folder.depth + 1;
    if (depth === this.scope.depth) return undefined;
    const path = below(folder.path, child);
    const names = folder.names?.get(child);
    const isEntered = takesAll || names !== undefined || (isListed && hasRepository(path));
    // Git lists no empty folder, so only one with a file in it counts as ignored.
    if (isEntered || !(this.#isSkipped(name, kind) || this.#holdsFile(path)))
      return { path, name, depth, names, takesAll };
    if (child !== ".git") this.#listing.ignored.push(`${name}/`);
    return undefined;
  }

  #addFile(name: string, kind: EntryKind): void {
    if (kind === "file") this.#listing.files.push(name);
    else if (kind === "link") this.#listing.links.push(name);
  }

  /** In a submodule or a linked worktree, `.git` is a file. */
  #isSkipped(name: string, kind: EntryKind): boolean {
    return this.#skip.some((end) => (kind === "folder" || end === ".git") && `/${name}`.endsWith(`/${end}`));
  }

  /** One that cannot be opened may. */
  #holdsFile(folder: string): boolean {
    const entries = unlessUnreachable(() => this.view.entriesIn(folder));
    if (!entries || entries.some(([, kind]) => kind !== "folder")) return true;
    return entries.some(([child]) => this.#holdsFile(join(folder, child)));
  }
}

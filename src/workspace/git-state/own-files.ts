// The files in git's folder that git has no command to write: those of an open merge or rebase, reflogs, hooks, `info`
// and the entries of worktrees. They are read and put back as bytes.

import { basename, dirname, join, resolve } from "node:path";
import {
  isFolder,
  lstatOrNothing,
  namesOf,
  realOrNothing,
  smallText,
  stampOf,
  unlessUnreachable,
} from "../../core/files.js";
import { inMiB, limits } from "../../core/limits.js";
import { below, isInside, pathOfName, relativeTo } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { gitFolderOf, rootsOf } from "../../core/project.js";
import { putVersion } from "../change-set/disk.js";
import type { Version } from "../change-set/entry.js";
import { absent, inspect, inspectQuietly, masked, unread } from "../change-set/entry.js";
import type { FileView } from "../change-set/walk.js";
import { onDisk, walk } from "../change-set/walk.js";
import type { FileGroup, GitItems, StoredFile, Values } from "./change.js";
import { filePrefix, groupOf, isLog, isOfWorktree, itemFile, logPrefix, openKey, takenBack } from "./change.js";

/** All that git knows an open merge, rebase, bisect or the like by. */
const openName = /^(rebase-(merge|apply)|sequencer|(NOTES_)?MERGE_\w+|BISECT_\w+|(?!FETCH)\w+_HEAD|AUTO_MERGE)$/;
const openRefs = ["refs/bisect", "refs/rewritten"];
export const isOfOpen = (ref: string): boolean =>
  openName.test(ref) || openRefs.some((top) => ref.startsWith(`${top}/`));
/** Each entry of these is an item. */
const itemFolders = ["hooks", "info", "worktrees", "rr-cache"];
/** `git gc` writes it anew. */
const madeAgain = "info/refs";

/** A file that changed this lately may change again, and keep its stamp. */
const settledMs = 2_000;
const mostRemembered = 10_000;
/** By key and folder. A repository's sample hooks and reflogs are read once, and not for each command. */
const remembered = new Map<string, { stamps: string; value: string }>();

/** A worktree's `modules` has the repositories of its submodules, which git fetches again. */
const isLeftOut = (path: string): boolean => path.endsWith(".lock") || basename(path) === "modules";
/** Git may be removing folders in another worktree meanwhile. */
const whileGitWorks: FileView = {
  ...onDisk,
  entriesIn: (folder) => unlessUnreachable(() => onDisk.entriesIn(folder)) ?? [],
};

function toStored({ entry, data }: Version): StoredFile | undefined {
  if (entry.kind === "file") return data && { mode: entry.mode, data: data.toString("base64") };
  if (entry.kind === "link") return { target: entry.target };
  return entry.kind === "folder" ? { mode: entry.mode } : undefined;
}

function toVersion({ mode = 0, data, target }: StoredFile): Version {
  if (target !== undefined) return { entry: { kind: "link", target } };
  if (data === undefined) return { entry: { kind: "folder", mode } };
  const bytes = Buffer.from(data, "base64");
  return { entry: { kind: "file", mode, size: bytes.length }, data: bytes };
}

function put(path: string, version: Version): void {
  if (!lstatOrNothing(dirname(path))) put(dirname(path), { entry: { kind: "folder", mode: masked(0o777) } });
  putVersion(path, inspect(path, unread), version, { runId: "git", isRepairable: false });
}

export class OwnFiles {
  #bytesRead = 0;

  private constructor(
    /** The worktree's own folder, and the one that all worktrees share. */
    private readonly own: string,
    private readonly common: string,
  ) {}

  /** Undefined unless both folders are the project's. A `.git` can name any, and this process is not confined. */
  static of(project: Project, root: string): OwnFiles | undefined {
    const own = realOrNothing(gitFolderOf(root));
    const common = own && realOrNothing(resolve(own, smallText(join(own, "commondir")).trim()));
    const isProjects = (folder: string): boolean => rootsOf(project).some((each) => isInside(folder, each));
    return own && common && isProjects(own) && isProjects(common) ? new OwnFiles(own, common) : undefined;
  }

  #folderOf(key: string): string {
    return isOfWorktree(key) ? this.own : this.common;
  }

  /** The real path of the item's file. */
  pathOf(key: string): string {
    return pathOfName(this.#folderOf(key), itemFile(key));
  }

  /** The value that `read` gave for these paths, unless one has changed since. */
  #remember(key: string, paths: string[], read: () => string): string {
    const stats = paths.map(lstatOrNothing);
    for (const stat of stats) this.#bytesRead += stat?.size ?? 0;
    if (this.#bytesRead > limits.ignoredCopyBytes)
      throw new Error(`its hooks, reflogs and the like have over ${inMiB(limits.ignoredCopyBytes)}`);
    const id = `${key}\0${this.#folderOf(key)}`;
    const stamps = stats.map(stampOf).join();
    const known = remembered.get(id);
    if (known?.stamps === stamps) return known.value;
    const value = read();
    if (remembered.size >= mostRemembered) remembered.clear();
    if (stats.every((stat) => stat && stat.ctimeMs < Date.now() - settledMs)) remembered.set(id, { stamps, value });
    return value;
  }

  #pathsBelow(key: string, names: string[]): string[] {
    const tops = names.map((name) => pathOfName(this.#folderOf(key), name));
    return tops.flatMap((top) => Array.from(walk(top, isLeftOut, whileGitWorks), ([name]) => below(top, name))).sort();
  }

  #filesAt(key: string, paths: string[]): FileGroup["files"] {
    const files: FileGroup["files"] = {};
    for (const path of paths) {
      const file = toStored(inspectQuietly(path, limits.ignoredCopyBytes));
      if (file) files[relativeTo(this.#folderOf(key), path)] = file;
    }
    return files;
  }

  #filesOfOpen(): FileGroup["files"] {
    const names = namesOf(this.own).filter((name) => openName.test(name));
    return this.#filesAt(openKey, this.#pathsBelow(openKey, [...names, ...openRefs]));
  }

  readOpen(kind: string, head: string, refs: FileGroup["refs"]): string {
    return JSON.stringify({ kind, head, files: this.#filesOfOpen(), refs } satisfies FileGroup);
  }

  /** A folder that is a link is an item itself. */
  #itemNames(): string[] {
    const names = itemFolders.flatMap((folder) => {
      const path = join(this.common, folder);
      return isFolder(path) ? namesOf(path).map((name) => `${folder}/${name}`) : [folder];
    });
    if (isFolder(join(this.own, "info"))) names.push("info/sparse-checkout");
    return [...names, "description"].filter((name) => name !== madeAgain && pathOfName(this.common, name) !== this.own);
  }

  /** All but what is open. `refs` are those whose reflogs count. */
  read(refs: string[]): GitItems {
    const items: GitItems = new Map();
    for (const name of this.#itemNames()) {
      const key = filePrefix + name;
      const paths = this.#pathsBelow(key, [name]);
      const read = (): string => JSON.stringify({ files: this.#filesAt(key, paths) } satisfies FileGroup);
      if (paths.length > 0) items.set(key, this.#remember(key, paths, read));
    }
    for (const key of refs.map((ref) => logPrefix + ref)) {
      const log = this.#remember(key, [this.pathOf(key)], () => this.#readLog(key));
      if (log) items.set(key, log);
    }
    return items;
  }

  #readLog(key: string): string {
    return inspectQuietly(this.pathOf(key), limits.ignoredCopyBytes).data?.toString("latin1") ?? "";
  }

  /** Moving the ref back has added to its log, so that is read again. */
  #writeLog(key: string, [, wanted]: Values): void {
    const data = Buffer.from(takenBack(key, [wanted, null], this.#readLog(key)) ?? "", "latin1");
    put(this.pathOf(key), { entry: { kind: "file", mode: masked(0o666), size: data.length }, data });
  }

  write(key: string, values: Values): void {
    if (isLog(key)) {
      this.#writeLog(key, values);
      return;
    }
    // Git leaves files such as ORIG_HEAD behind, which must not pass for a part of what is opened again.
    const old = key === openKey ? this.#filesOfOpen() : (groupOf(values[0])?.files ?? {});
    const wanted = groupOf(values[1])?.files ?? {};
    const folder = this.#folderOf(key);
    for (const name of Object.keys(old).reverse()) put(pathOfName(folder, name), absent);
    for (const [name, file] of Object.entries(wanted)) put(pathOfName(folder, name), toVersion(file));
  }
}

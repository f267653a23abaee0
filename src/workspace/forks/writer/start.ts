// What the project held when a fork began: what the fork sees, and the base of its changes and of a merge.

import type { Stats } from "node:fs";
import { basename, dirname } from "node:path";
import { digest } from "../../../core/encoding.js";
import { stampOf } from "../../../core/files.js";
import { limits } from "../../../core/limits.js";
import { below, isInside } from "../../../core/paths.js";
import type { Project } from "../../../core/project.js";
import { inSlices } from "../../../core/queues.js";
import type { Version } from "../../change-set/entry.js";
import { absent, fileEntry, inspectQuietly, isSame, unread } from "../../change-set/entry.js";
import { walk } from "../../change-set/walk.js";
import type { GitBlob } from "../../files/git-objects.js";
import { readBlobs } from "../../files/git-objects.js";
import type { Seen } from "../../files/seen.js";
import { isSince, isUnchanged } from "../../files/seen.js";
import type { Snapshot } from "../../files/snapshot.js";

const blobBatchBytes = 32 * 1024 * 1024;

export class Start {
  readonly #files = new Map<string, Seen>();
  readonly #children = new Map<string, Set<string>>();

  private constructor(
    private readonly project: Project,
    private readonly snapshot: Snapshot,
  ) {}

  /** Has the snapshot's entries for which `counts` holds, and the folders that lead to them. */
  static async of(project: Project, snapshot: Snapshot, counts: (seen: Seen) => boolean): Promise<Start> {
    const start = new Start(project, snapshot);
    await inSlices(snapshot.seen, ([path, seen]) => {
      if (counts(seen)) start.#add(path, seen);
    });
    return start;
  }

  #add(path: string, seen: Seen): void {
    // A fork's copy has no file whose name is not UTF-8, which must not pass for its removal.
    if (!path.isWellFormed()) return;
    const { kind } = seen.entry;
    if (kind === "file" || kind === "link") this.#files.set(path, seen);
    else if (kind === "folder" && !this.hasFolder(path)) this.#children.set(path, new Set());
    else return;
    for (let child = path; child !== this.project.worktree; child = dirname(child)) {
      const siblings = this.#children.get(dirname(child));
      this.#children.set(dirname(child), (siblings ?? new Set<string>()).add(child));
      if (siblings) return;
    }
  }

  /** Takes in the ignored files at `root`. Of those that are not watched, only the ones that the project has not changed. */
  async addIgnored(root: string, isNew: (path: string) => boolean, signal: AbortSignal): Promise<void> {
    const { seen, markerMs } = this.snapshot;
    await inSlices(seen, ([path, file]) => {
      if (file.entry.kind !== "folder" && isInside(path, root)) this.#add(path, file);
    });
    const learn = ([name]: [string, unknown]): void => {
      const path = below(root, name);
      const { entry, stat } = inspectQuietly(path, unread);
      if (!stat || stat.isDirectory() || this.#files.has(path) || isSince(stat.ctimeMs, markerMs)) return;
      if (!isNew(path)) this.#add(path, { entry, ino: stat.ino, stamp: stampOf(stat) });
    };
    const members = walk(root, (path) => basename(path) === ".git");
    await inSlices(members, learn, signal);
  }

  hasFile(path: string): boolean {
    return this.#files.has(path);
  }

  hasFolder(path: string): boolean {
    return this.#children.has(path);
  }

  childrenOf(folder: string): Iterable<string> {
    return this.#children.get(folder) ?? [];
  }

  /** Whether the project's file, which now has this `stat`, is as it was. */
  matches(path: string, stat: Stats | undefined): boolean {
    const seen = this.#files.get(path);
    if (!seen || !stat) return false;
    if (isUnchanged(seen, stat)) return true;
    // A new hard link changes the stamp too, and a file whose bytes were not kept cannot be compared in another way.
    const hasBytes = seen.at !== undefined || seen.blob !== undefined;
    return !hasBytes && stat.isFile() && isSame(seen.entry, fileEntry(stat));
  }

  /** In no order. A file has neither `data` nor `copyOf` if its bytes are nowhere to be had. */
  async *versionsOf(paths: Iterable<string>): AsyncGenerator<[string, Version]> {
    let inGit = new Map<string, GitBlob>();
    let bytes = 0;
    for (const path of paths) {
      const version = this.#versionAtHand(path);
      const blob = this.#files.get(path)?.blob;
      if (version.data || version.copyOf || !blob || blob.size > limits.journalFileBytes) {
        yield [path, version];
        continue;
      }
      inGit.set(path, blob);
      bytes += blob.size;
      if (bytes < blobBatchBytes) continue;
      yield* this.#versionsInGit(inGit);
      inGit = new Map();
      bytes = 0;
    }
    yield* this.#versionsInGit(inGit);
  }

  async versionOf(path: string): Promise<Version> {
    const { value } = await this.versionsOf([path]).next();
    return value[1];
  }

  #versionAtHand(path: string): Version {
    const seen = this.#files.get(path);
    if (!seen) return absent;
    const { entry, at } = seen;
    if (entry.kind !== "file") return { entry };
    if (at !== undefined) return { entry, data: this.snapshot.copies.read(at, entry.size) };
    const now = inspectQuietly(path);
    return this.matches(path, now.stat) ? now : { entry };
  }

  async *#versionsInGit(blobs: Map<string, GitBlob>): AsyncGenerator<[string, Version]> {
    const { query } = this.snapshot;
    const found = query && (await readBlobs(query, [...blobs.values()]));
    for (const [path, { id }] of blobs) {
      const { entry } = this.#files.get(path) as Seen;
      const data = found?.get(id);
      yield [path, data && entry.kind === "file" ? { entry: { ...entry, hash: digest(data) }, data } : { entry }];
    }
  }
}

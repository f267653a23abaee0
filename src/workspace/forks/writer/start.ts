// What the project held when a fork began: the base of its changes, and of a merge.

import { basename, dirname } from "node:path";
import { digest } from "../../../core/encoding.js";
import { stampOf } from "../../../core/files.js";
import { limits } from "../../../core/limits.js";
import { below } from "../../../core/paths.js";
import type { Project } from "../../../core/project.js";
import { inSlices } from "../../../core/queues.js";
import type { Version } from "../../change-set/entry.js";
import { absent, inspectQuietly, unread } from "../../change-set/entry.js";
import { walk } from "../../change-set/walk.js";
import { readBlobs } from "../../files/git-objects.js";
import type { Seen } from "../../files/seen.js";
import { isSince, isUnchanged } from "../../files/seen.js";
import type { Snapshot } from "../../files/snapshot.js";
import type { CopyStamps } from "./copy.js";

/** What the writer keeps for each fork. */
export interface ForkRecord {
  snapshot: Snapshot;
  /** Only for a copy. */
  stamps?: CopyStamps;
}

export class Start {
  readonly #files = new Map<string, Seen>();
  readonly #children = new Map<string, Set<string>>();

  private constructor(
    private readonly project: Project,
    private readonly record: ForkRecord,
  ) {}

  static async of(project: Project, record: ForkRecord, signal: AbortSignal): Promise<Start> {
    const start = new Start(project, record);
    await inSlices(record.snapshot.seen, ([path, seen]) => start.#add(path, seen), signal);
    return start;
  }

  #add(path: string, seen: Seen): void {
    if (seen.isIgnored || (seen.entry.kind !== "file" && seen.entry.kind !== "link")) return;
    this.#files.set(path, seen);
    for (let child = path; child !== this.project.worktree; child = dirname(child)) {
      const siblings = this.#children.get(dirname(child));
      this.#children.set(dirname(child), (siblings ?? new Set<string>()).add(child));
      if (siblings) return;
    }
  }

  /** Takes in the ignored files at `root`. Nothing kept their bytes, so only those that the project has not changed. */
  async addIgnored(root: string, signal: AbortSignal): Promise<void> {
    const learn = ([name]: [string, unknown]): void => {
      const path = below(root, name);
      const { entry, stat } = inspectQuietly(path, unread);
      if (!stat || this.#files.has(path) || isSince(stat.ctimeMs, this.record.snapshot.markerMs)) return;
      this.#add(path, { entry, ino: stat.ino, stamp: stampOf(stat) });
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

  /** Whether the project's file is still the very one, whatever has been written to it. */
  isOriginal(path: string): boolean {
    const { stat } = inspectQuietly(path, unread);
    return stat?.ino === this.#files.get(path)?.ino && (stat?.birthtimeMs ?? 0) <= this.record.snapshot.markerMs;
  }

  /** A file has no `data` if its bytes are nowhere to be had. */
  async versionOf(path: string): Promise<Version> {
    const seen = this.#files.get(path);
    if (!seen) return absent;
    const { entry, at, blob } = seen;
    if (entry.kind !== "file") return { entry };
    const { copies, query } = this.record.snapshot;
    if (at !== undefined) return { entry, data: copies.read(at, entry.size) };
    const now = inspectQuietly(path);
    if (isUnchanged(seen, now.stat)) return now;
    if (!blob || !query || blob.size > limits.journalFileBytes) return { entry };
    const data = (await readBlobs(query, [blob])).get(blob.id);
    return { entry: { ...entry, hash: data && digest(data) }, data };
  }
}

// What a writer leaves for the next: git's answers, and which blob each clean file was. All of it is checked against
// the files' times before it is used, and without it git is asked again.

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../../core/encoding.js";
import { replaceAtomically } from "../../core/files.js";
import { encodeFrame, framePrefix } from "../../core/frames.js";
import type { Project } from "../../core/project.js";
import type { FileEntry } from "../change-set/entry.js";
import { fileEntry } from "../change-set/entry.js";
import type { GitBlob } from "./git-objects.js";
import { objectsOf } from "./git-objects.js";
import type { KnownHead } from "./head.js";
import type { KnownList } from "./repository-lists.js";
import type { Known, Seen } from "./seen.js";

export interface Saved {
  head?: KnownHead;
  lists: [root: string, list: KnownList][];
  known: Known;
}

/** The file is a digest and a frame. This is the frame's head. Its body has a row for each file of `lists`, in order. */
interface SavedHead extends Omit<Saved, "known"> {
  format: typeof format;
  worktree: string;
  generations: [store: string, generation: string][];
  /** The blobs' ids, end to end. */
  ids: string;
}

const format = 1;
const digestLength = digest(new Uint8Array()).length;
/** A row whose id is empty stands for a file with no blob. */
const columns = [
  "ino",
  "size",
  "ctimeMs",
  "mtimeMs",
  "mode",
  "uid",
  "gid",
  "nlink",
  "store",
  "idStart",
  "idEnd",
] as const;
type Row = Record<(typeof columns)[number], number>;
const [inoAt, sizeAt, ctimeAt, idEndAt] = [0, 1, 2, columns.length - 1];

/** It lies among the project's pinned objects, and goes when they do. Each format has a file of its own. */
const savedFile = (project: Project): string => join(objectsOf(project, project.worktree).store, `known-${format}`);

export const hasSaved = (project: Project): boolean => existsSync(savedFile(project));

/** Most files are only compared by their times, so the rest is read when it is wanted. */
class SavedFile implements Seen {
  declare ino: number;
  declare size: number;
  declare ctimeMs: number;

  constructor(
    private readonly head: SavedHead,
    private readonly rows: Float64Array,
    private readonly start: number,
  ) {
    this.ino = rows[start + inoAt] as number;
    this.size = rows[start + sizeAt] as number;
    this.ctimeMs = rows[start + ctimeAt] as number;
  }

  get #row(): Row {
    return Object.fromEntries(columns.map((name, index) => [name, this.rows[this.start + index]])) as Row;
  }

  get entry(): FileEntry {
    return fileEntry(this.#row);
  }

  get blob(): GitBlob {
    const { size, store, idStart, idEnd } = this.#row;
    return { id: this.head.ids.slice(idStart, idEnd), size, store: this.head.generations[store]?.[0] ?? "" };
  }
}

export function save(project: Project, { head, lists, known }: Saved): void {
  const generations = [...known.generations];
  const stores = [...known.generations.keys()];
  const paths = lists.flatMap(([, { files }]) => files);
  const rows = new Float64Array(paths.length * columns.length);
  let ids = "";
  for (const [index, path] of paths.entries()) {
    const { entry, blob, ino = 0, ctimeMs = 0 }: Partial<Seen> = known.seen.get(path) ?? {};
    if (!blob || entry?.kind !== "file") continue;
    const { size, mode, stamp, owner: [uid, gid] = [0, 0] } = entry;
    const mtimeMs = Number(stamp?.split("@")[1]);
    const nlink = entry.inode === undefined ? 1 : 2;
    const where = [stores.indexOf(blob.store), ids.length, ids.length + blob.id.length];
    rows.set([ino, size, ctimeMs, mtimeMs, mode, uid, gid, nlink, ...where], index * columns.length);
    ids += blob.id;
  }
  const saved: SavedHead = { format, worktree: project.worktree, head, lists, generations, ids };
  const frame = encodeFrame(saved, new Uint8Array(rows.buffer));
  replaceAtomically(savedFile(project), Buffer.concat([Buffer.from(digest(frame)), frame]), 0o600);
}

/** Throws if the file is damaged. `seen` has no folders. */
export function load(project: Project): Saved | undefined {
  if (!hasSaved(project)) return undefined;
  const bytes = readFileSync(savedFile(project));
  const frame = bytes.subarray(digestLength);
  // No stamp would tell of a wrong name or id.
  if (bytes.toString("latin1", 0, digestLength) !== digest(frame)) throw new Error("it is damaged");
  const bodyStart = framePrefix + frame.readUInt32LE(0);
  const saved: SavedHead = JSON.parse(frame.toString("utf8", framePrefix, bodyStart));
  if (saved.format !== format || saved.worktree !== project.worktree) return undefined;
  const rows = new Float64Array(new Uint8Array(frame.subarray(bodyStart)).buffer);
  const parts = saved.lists.map(([, { files }]) => files);
  const seen = new Map<string, Seen>();
  const missing: string[] = [];
  let start = 0;
  for (const files of parts) {
    for (const path of files) {
      if (rows[start + idEndAt]) seen.set(path, new SavedFile(saved, rows, start));
      else missing.push(path);
      start += columns.length;
    }
  }
  return {
    head: saved.head,
    lists: saved.lists,
    known: { seen, parts, missing, generations: new Map(saved.generations) },
  };
}

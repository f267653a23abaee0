// What is at a path, in the terms that the journal keeps.
import { closeSync, constants, lstatSync, openSync, readdirSync, readlinkSync, readSync, type Stats } from "node:fs";
import { join } from "node:path";
import { digest } from "../../core/encoding.js";
import { codeOf } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import { pinned, pinnedFolder } from "../../core/pin.js";

export interface FileEntry {
  kind: "file";
  mode: number;
  size: number;
  hash?: string;
  owner?: [number, number];
  /** Only for a file with several names, which all change together. */
  inode?: number;
}
export type Entry =
  FileEntry | { kind: "folder"; mode: number } | { kind: "link"; target: string } | { kind: "absent" | "other" };

export interface Version {
  entry: Entry;
  /** A file's bytes, unless there are too many or they were not asked for. */
  data?: Buffer;
  stat?: Stats;
}

export const absent: Version = { entry: { kind: "absent" } };
const { O_RDONLY, O_NOFOLLOW = 0, O_NONBLOCK = 0 } = constants;

export function withFile<T>(path: string, work: (fd: number) => T): T {
  const fd = openSync(pinned(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    return work(fd);
  } finally {
    closeSync(fd);
  }
}

/** Up to `length` bytes, and fewer only at the end of the file. */
export function readAt(fd: number, offset: number, length: number): Buffer {
  const data = Buffer.allocUnsafe(length);
  let filled = 0;
  for (let got = 1; got > 0 && filled < length; filled += got)
    got = readSync(fd, data, filled, length - filled, offset + filled);
  return filled === length ? data : data.subarray(0, filled);
}

export function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(pinned(path), { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

/** What is at the real `path`. A file larger than `maxBytes` is not read, and its size and time stand in for a hash. */
export function inspect(path: string, maxBytes: number = limits.journalFileBytes): Version {
  const stat = statOf(path);
  if (!stat) return absent;
  const mode = stat.mode & 0o7777;
  if (stat.isDirectory()) return { entry: { kind: "folder", mode }, stat };
  if (stat.isSymbolicLink()) return { entry: { kind: "link", target: readlinkSync(pinned(path)) }, stat };
  if (!stat.isFile()) return { entry: { kind: "other" }, stat };
  const data = stat.size > maxBytes ? undefined : withFile(path, (fd) => readAt(fd, 0, stat.size));
  const hash = data ? digest(data) : `${stat.size}@${stat.mtimeMs}`;
  const inode = stat.nlink > 1 ? stat.ino : undefined;
  return {
    entry: { kind: "file", mode, size: data?.length ?? stat.size, hash, owner: [stat.uid, stat.gid], inode },
    data,
    stat,
  };
}

/** Like `inspect`, but nothing is there if a link has taken the place of a folder, and what cannot be read is "other". */
export function inspectQuietly(path: string, maxBytes?: number): Version {
  try {
    return inspect(path, maxBytes);
  } catch (error) {
    return codeOf(error) === "ELOOP" ? absent : { entry: { kind: "other" } };
  }
}

export const inodeOf = (entry: Entry): number | undefined => (entry.kind === "file" ? entry.inode : undefined);

export function isSame(a: Entry, b: Entry): boolean {
  if (a.kind === "file" && b.kind === "file") {
    return a.mode === b.mode && a.size === b.size && (a.hash === b.hash || !a.hash || !b.hash);
  }
  if (a.kind === "folder" && b.kind === "folder") return a.mode === b.mode;
  return a.kind === "link" && b.kind === "link" ? a.target === b.target : a.kind === b.kind;
}

/** `root` and all below it, parents first, following no link. Each `name` is from the root, whose own is "". */
export function walk(root: string, skips?: (path: string) => boolean): { name: string; stat: Stats }[] {
  const stat = statOf(root);
  const found = stat ? [{ name: "", stat }] : [];
  for (const folder of found) {
    if (!folder.stat.isDirectory()) continue;
    for (const child of readdirSync(pinnedFolder(join(root, folder.name)))) {
      const name = join(folder.name, child);
      const inner = skips?.(join(root, name)) ? undefined : statOf(join(root, name));
      if (inner) found.push({ name, stat: inner });
    }
  }
  return found;
}

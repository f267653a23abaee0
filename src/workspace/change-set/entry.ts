// What is at a path, in the terms that the journal keeps.

import { closeSync, constants, fstatSync, lstatSync, openSync, readSync, type Stats } from "node:fs";
import { digest } from "../../core/encoding.js";
import { codeOf, hasCode } from "../../core/errors.js";
import { targetOf } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { pinned } from "../../core/pin.js";
import { spelled } from "../../core/spelling.js";
import { traceIgnored } from "../../core/trace.js";

export interface FileEntry {
  kind: "file";
  mode: number;
  size: number;
  /** The digest of its bytes, if they were read. */
  hash?: string;
  /** Its size and modification time. Where there is no hash, they tell whether the file has changed. */
  stamp?: string;
  /**
   * Its inode's number, which a rename keeps. Files that were written in one tick of the clock, or unpacked from one
   * archive, can share a stamp, and only this tells them apart. Released journals lack it.
   */
  fileId?: number;
  owner?: [number, number];
  /** Only for a file with several names, which all change together. */
  inode?: number;
}
export type Entry =
  FileEntry | { kind: "folder"; mode: number } | { kind: "link"; target: string } | { kind: "absent" | "other" };

/** An entry, with what it takes to write it. */
export interface Version {
  entry: Entry;
  /** A file's bytes, unless there are too many or they were not asked for. */
  data?: Buffer;
  /** Where to read a file that is too large for `data`. */
  copyOf?: string;
  /** `copyOf` is the old file itself, set aside, and can come back by a link. */
  isLinkable?: boolean;
  /** Where the file itself may be, if it was removed or replaced. Nothing says that it still has `data`. */
  removedFile?: string;
  stat?: Stats;
  /** The file, open for writing. Only within `whileOpen`. */
  fd?: number;
}

export const nothing: Entry = { kind: "absent" };
export const absent: Version = { entry: nothing };
const { O_RDONLY, O_RDWR, O_NOFOLLOW = 0, O_NONBLOCK = 0, O_NOCTTY = 0 } = constants;

export const openToRead = (path: string): number => openSync(pinned(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);

export function withFile<T>(path: string, work: (fd: number) => T): T {
  const fd = openToRead(path);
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
  while (filled < length) {
    const got = readSync(fd, data, filled, length - filled, offset + filled);
    if (got === 0) break;
    filled += got;
  }
  return filled === length ? data : data.subarray(0, filled);
}

/** A file is only at the path that spells it as stored. So `a.ts` is absent once it is `A.ts`, on every kind of disk. */
export function statOf(path: string): Stats | undefined {
  try {
    const stat = lstatSync(pinned(path), { throwIfNoEntry: false });
    return stat && spelled(path) === path ? stat : undefined;
  } catch (error) {
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
}

type FileStats = Pick<Stats, "mode" | "size" | "mtimeMs" | "uid" | "gid" | "nlink" | "ino">;

export function fileEntry(stat: FileStats, data?: Buffer): FileEntry {
  return {
    kind: "file",
    mode: stat.mode & 0o7777,
    size: data?.length ?? stat.size,
    hash: data && digest(data),
    stamp: `${stat.size}@${stat.mtimeMs}`,
    fileId: stat.ino,
    owner: [stat.uid, stat.gid],
    inode: stat.nlink > 1 ? stat.ino : undefined,
  };
}

/** For `inspect`: no file is read, not even an empty one. */
export const unread = -1;

/** What is at the real `path`. A file larger than `maxBytes` is not read. */
export function inspect(path: string, maxBytes: number = limits.journalFileBytes): Version {
  const stat = statOf(path);
  if (!stat) return absent;
  if (stat.isDirectory()) return { entry: { kind: "folder", mode: stat.mode & 0o7777 }, stat };
  if (stat.isSymbolicLink()) return { entry: { kind: "link", target: targetOf(pinned(path)) }, stat };
  if (!stat.isFile()) return { entry: { kind: "other" }, stat };
  if (stat.size > maxBytes) return { entry: fileEntry(stat), copyOf: path, stat };
  const data = withFile(path, (fd) => readAt(fd, 0, stat.size));
  return { entry: fileEntry(stat, data), data, stat };
}

function openIfPossible(path: string, flags: number): number | undefined {
  try {
    return openSync(pinned(path), flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
  } catch {
    // The caller goes on by the path, and then learns what is wrong.
    return undefined;
  }
}

/**
 * For a path that was a file a moment ago. If it still is, `work` is given what `inspect` would give, from one look-up.
 * That is quicker, and a file that an editor renames into its place meanwhile is not written over.
 */
export function whileOpen<T>(path: string, intent: "read" | "write", work: (now?: Version) => T): T {
  const fd = openIfPossible(path, intent === "read" ? O_RDONLY : O_RDWR);
  if (fd === undefined) return work();
  try {
    const stat = fstatSync(fd);
    if (!stat.isFile() || stat.size > limits.journalFileBytes) return work();
    const data = readAt(fd, 0, stat.size);
    return work({ entry: fileEntry(stat, data), data, stat, fd: intent === "write" ? fd : undefined });
  } finally {
    closeSync(fd);
  }
}

/** Like `inspect`, but nothing is there if a link has taken the place of a folder, and what cannot be read is "other". */
export function inspectQuietly(path: string, maxBytes?: number): Version {
  try {
    return inspect(path, maxBytes);
  } catch (error) {
    if (hasCode(error, "ELOOP")) return absent;
    traceIgnored(`inspecting ${path}`, error);
    return { entry: { kind: "other" } };
  }
}

export const hashOf = (entry: Entry): string | undefined => (entry.kind === "file" ? entry.hash : undefined);
export const inodeOf = (entry: Entry): number | undefined => (entry.kind === "file" ? entry.inode : undefined);
export const sizeOfEntry = (entry: Entry): number => (entry.kind === "file" ? entry.size : 0);

/** Which file it is, and in which state. */
export function identityOf({ fileId, stamp }: FileEntry): string | undefined {
  return fileId === undefined || stamp === undefined ? undefined : `${fileId}-${stamp}`;
}

/** Whether both are files that are known to have the same bytes, whatever their modes. */
export function hasSameBytes(a: Entry, b: Entry): boolean {
  if (a.kind !== "file" || b.kind !== "file") return false;
  if (a.hash && b.hash) return a.hash === b.hash;
  return identityOf(a) !== undefined && identityOf(a) === identityOf(b);
}

function isSameFile(a: FileEntry, b: FileEntry): boolean {
  if (a.mode !== b.mode || a.size !== b.size) return false;
  if (a.hash && b.hash) return a.hash === b.hash;
  if (a.stamp && b.stamp) {
    const isOtherFile = a.fileId !== undefined && b.fileId !== undefined && a.fileId !== b.fileId;
    return a.stamp === b.stamp && !isOtherFile;
  }
  // An append, or a write that is too large to hash, is known only by its size until it has been made.
  // Otherwise one has only a hash and the other only a stamp, and nothing shows that they are the same.
  return [a, b].some(({ hash, stamp }) => !hash && !stamp);
}

export function isSame(a: Entry, b: Entry): boolean {
  if (a.kind === "file" && b.kind === "file") return isSameFile(a, b);
  if (a.kind === "folder" && b.kind === "folder") return a.mode === b.mode;
  if (a.kind === "link" && b.kind === "link") return a.target === b.target;
  return a.kind === b.kind;
}

let umask: number | undefined;

/** The mode that a new file or folder gets. Only the writer may call it: reading the mask is unsafe beside threads. */
export function masked(mode: number): number {
  umask ??= process.umask();
  return mode & ~umask;
}

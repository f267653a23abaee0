// The writes themselves. None follows a link, and none leaves a file half-written when it fails.

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { CodeModeError, hasCode } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { pinned, pinnedFolder, unpinAll } from "../../core/pin.js";
import { systemPath } from "../../core/strays.js";
import { attempt, traceIgnored } from "../../core/trace.js";
import type { FileEntry, Version } from "./entry.js";
import { masked, readAt, sizeOfEntry, withFile } from "./entry.js";

const { O_WRONLY, O_APPEND, O_NOFOLLOW = 0, O_NONBLOCK = 0 } = fs.constants;
const chunkBytes = 4 * 1024 * 1024;
/** Why writing in place can fail where a rename works: the file is a running program, or only its folder is writable. */
const notWritable = ["ETXTBSY", "EACCES", "EPERM"];
/** Why a rename can fail where writing in place works: the owner cannot be kept, the folder is closed, or it is a mount. */
const notReplaceable = ["EPERM", "EACCES", "EBUSY", "EINVAL"];

/** A run makes one change at a time, so one name is enough, and recovery knows what to look for. */
export const temporaryName = (runId: string): string => `.code-mode-${runId}.tmp`;

function writeAt(fd: number, data: Buffer, position: number | null): void {
  for (let done = 0; done < data.length; ) {
    done += fs.writeSync(fd, data, done, data.length - done, position === null ? null : position + done);
  }
}

/** Returns the number of bytes written. */
function fill(fd: number, { data, copyOf }: Version): number {
  if (data) {
    writeAt(fd, data, 0);
    return data.length;
  }
  if (copyOf === undefined) throw new CodeModeError("ENODATA", "the file's bytes were not kept.");
  return withFile(copyOf, (source) => {
    for (let offset = 0; ; offset += chunkBytes) {
      const chunk = readAt(source, offset, chunkBytes);
      writeAt(fd, chunk, offset);
      if (chunk.length < chunkBytes) return offset + chunk.length;
    }
  });
}

function withOpen(path: fs.PathLike, flags: number | string, work: (fd: number) => void): void {
  const fd = fs.openSync(path, flags, 0o600);
  try {
    work(fd);
  } finally {
    fs.closeSync(fd);
  }
}

function keepOwner(fd: number, { owner }: FileEntry): void {
  if (!owner || !process.geteuid) return;
  if (owner[0] !== process.geteuid() || owner[1] !== process.getegid?.()) fs.fchownSync(fd, ...owner);
}

/** False where no link can be made, as on another file system. */
function linkBack(setAside: string, path: fs.PathLike, { mode }: FileEntry): boolean {
  try {
    if ((fs.statSync(setAside).mode & 0o7777) !== mode) fs.chmodSync(setAside, mode);
    fs.linkSync(setAside, path);
    return true;
  } catch (error) {
    traceIgnored(`linking ${setAside} back`, error);
    return false;
  }
}

/** Gives a removed file its name again. False if it was not kept, or has been changed through another of its names. */
function reinstate(path: fs.PathLike, version: Version): boolean {
  const { entry, data, removedFile } = version;
  const stat = removedFile === undefined ? undefined : lstatOrNothing(removedFile);
  if (!stat || !removedFile || !data || entry.kind !== "file") return false;
  const hasItsBytes = stat.size === data.length && fs.readFileSync(removedFile).equals(data);
  if (stat.nlink > 1 && !(hasItsBytes && (stat.mode & 0o7777) === entry.mode)) return false;
  if (!hasItsBytes) fs.writeFileSync(removedFile, data);
  fs.utimesSync(removedFile, new Date(), new Date());
  if (!linkBack(removedFile, path, entry)) return false;
  fs.unlinkSync(removedFile);
  return true;
}

/** Unless it `needsOwner`, the file is made even where its owner cannot be restored. */
function createFile(path: fs.PathLike, version: Version, needsOwner: boolean): void {
  const entry = version.entry as FileEntry;
  if (version.isLinkable && linkBack(version.copyOf as string, path, entry)) return;
  if (version.removedFile && attempt("reinstating a removed file", () => reinstate(path, version))) return;
  withOpen(path, "wx", (fd) => {
    try {
      fill(fd, version);
      if (needsOwner) keepOwner(fd, entry);
      else attempt("restoring an owner", () => keepOwner(fd, entry));
      fs.fchmodSync(fd, entry.mode);
    } catch (error) {
      fs.rmSync(path, { force: true });
      throw error;
    }
  });
}

function viaTemporary(path: string, runId: string, make: (temporary: string) => void): void {
  const temporary = join(pinnedFolder(dirname(path)), temporaryName(runId));
  try {
    make(temporary);
    fs.renameSync(temporary, pinned(path));
  } catch (error) {
    fs.rmSync(temporary, { force: true });
    throw error;
  }
}

/** Writes over the old bytes before it truncates, so that on a full disk they still have room to go back. */
function writeOver(fd: number, version: Version, old?: Buffer): void {
  try {
    const size = fill(fd, version);
    if (!old || size < old.length) fs.ftruncateSync(fd, size);
  } catch (error) {
    if (old) {
      fs.ftruncateSync(fd, old.length);
      writeAt(fd, old, 0);
    }
    throw error;
  }
}

function writeInPlace(path: string, before: Version, after: Version): void {
  if (before.fd !== undefined) writeOver(before.fd, after, before.data);
  else withOpen(pinned(path), O_WRONLY | O_NOFOLLOW | O_NONBLOCK, (fd) => writeOver(fd, after, before.data));
}

export function appendInPlace(path: string, data: Buffer): void {
  withOpen(pinned(path), O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK, (fd) => {
    const { size } = fs.fstatSync(fd);
    try {
      writeAt(fd, data, null);
    } catch (error) {
      // On Windows a file that is open for appending cannot be shortened.
      if (process.platform === "win32") truncateFile(path, size);
      else fs.ftruncateSync(fd, size);
      throw error;
    }
  });
}

export function truncateFile(path: string, size: number): void {
  withOpen(pinned(path), O_WRONLY | O_NOFOLLOW | O_NONBLOCK, (fd) => fs.ftruncateSync(fd, size));
}

export function renameEntry(from: string, to: string, isFolder: boolean): void {
  fs.renameSync(pinned(from), pinned(to));
  if (isFolder) unpinAll();
}

function tryInOrder(first: () => void, codes: string[], second: () => void): void {
  try {
    first();
  } catch (error) {
    if (!hasCode(error, ...codes)) throw error;
    second();
  }
}

export interface Writing {
  runId: string;
  /** Whether a write that is cut short could be repaired. */
  isRepairable: boolean;
  /** Called before the old file's own bytes are written over, which no link to it survives. */
  beforeInPlace?(): void;
}

/** Recovery could not tell whether such a file is whole, so it gets its name only once it is. */
const isLarge = ({ entry, copyOf }: Version): boolean =>
  copyOf !== undefined || sizeOfEntry(entry) > limits.journalFileBytes;

function overwriteFile(path: string, before: Version, after: Version, writing: Writing): void {
  const { runId, isRepairable, beforeInPlace } = writing;
  const old = before.entry;
  const entry = after.entry as FileEntry;
  const inPlace = (): void => {
    beforeInPlace?.();
    writeInPlace(path, before, after);
  };
  const byRename = (): void =>
    viaTemporary(path, runId, (temporary) => createFile(temporary, after, old.kind === "file"));
  // Writing in place changes a file's hard links too, which is right only if `after` is a version of that very file.
  if (old.kind !== "file" || (old.inode !== undefined && old.inode !== entry.inode)) {
    byRename();
    return;
  }
  const replaced = after.removedFile === undefined ? undefined : lstatOrNothing(after.removedFile);
  if (old.inode !== undefined) inPlace();
  else if (replaced && replaced.ino !== old.fileId) tryInOrder(byRename, notReplaceable, inPlace);
  else if (isRepairable && !isLarge(after)) tryInOrder(inPlace, notWritable, byRename);
  else tryInOrder(byRename, notReplaceable, inPlace);
  // A write clears the set-id bits.
  if (old.mode !== entry.mode || entry.mode > 0o777) setFileMode(path, entry.mode);
}

export function setFileMode(path: string, mode: number): void {
  withFile(path, (fd) => fs.fchmodSync(fd, mode));
}

/** Makes the path hold `after`. To turn a folder into a file, or a file into a folder, first make the path absent. */
export function putVersion(path: string, before: Version, after: Version, writing: Writing): void {
  const { entry } = after;
  const wasFolder = before.entry.kind === "folder";
  if (entry.kind === "file" && before.entry.kind === "absent" && !isLarge(after)) {
    createFile(pinned(path), after, false);
  } else if (entry.kind === "file") {
    overwriteFile(path, before, after, writing);
  } else if (entry.kind === "link") {
    viaTemporary(path, writing.runId, (temporary) => fs.symlinkSync(systemPath(entry.target), temporary));
  } else if (entry.kind === "folder") {
    if (!wasFolder) fs.mkdirSync(pinned(path), entry.mode);
    if (wasFolder || entry.mode !== masked(entry.mode & 0o777)) fs.chmodSync(pinnedFolder(path), entry.mode);
  } else if (wasFolder) {
    fs.rmdirSync(pinned(path));
    unpinAll();
  } else {
    fs.unlinkSync(pinned(path));
  }
}

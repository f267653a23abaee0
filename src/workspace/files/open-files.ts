// Files that are too large to copy before each command are held open instead, which outlasts `rm` and a `mv` over them.
// A hard link would too, but gzip and xz refuse a file that has one, and it makes git read the file again.

import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { CodeModeError, systemError } from "../../core/errors.js";
import { makePrivateFolder } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { attempt } from "../../core/trace.js";
import type { FileEntry } from "../change-set/entry.js";
import { fileEntry, hasSameBytes, identityOf, openToRead, readAt } from "../change-set/entry.js";

const chunkBytes = 1024 * 1024;

/** Whether the file system could share the blocks. Such a copy takes no time and no space. */
function reflink(fd: number, to: string): boolean {
  try {
    fs.copyFileSync(`/dev/fd/${fd}`, to, fs.constants.COPYFILE_FICLONE_FORCE);
    fs.chmodSync(to, 0o600);
    return true;
  } catch {
    // Most file systems cannot.
    return false;
  }
}

/** Leaves holes where there are only zeros, so that a sparse file stays sparse. */
function copyChunks(fd: number, to: string, size: number): void {
  const zeros = Buffer.alloc(chunkBytes);
  const copy = fs.openSync(to, "w", 0o600);
  try {
    for (let at = 0; at < size; at += chunkBytes) {
      const chunk = readAt(fd, at, chunkBytes);
      if (chunk.equals(zeros.subarray(0, chunk.length))) continue;
      if (fs.writeSync(copy, chunk, 0, chunk.length, at) < chunk.length) throw systemError("ENOSPC");
    }
    fs.ftruncateSync(copy, size);
  } finally {
    fs.closeSync(copy);
  }
}

function refuseChanged(fd: number, entry: FileEntry): void {
  if (!hasSameBytes(fileEntry(fs.fstatSync(fd)), entry)) throw new CodeModeError("ESTALE", "it was written in place.");
}

/** Copies the open file to `to` in `folder`. Throws unless it holds the bytes of `entry` all the while. */
export function copyOpenFile(fd: number, entry: FileEntry, folder: string, to: string): void {
  refuseChanged(fd, entry);
  if (!reflink(fd, to)) {
    const { bavail, bsize } = fs.statfsSync(folder);
    // The copy must not be what fills the disk.
    if (2 * fs.fstatSync(fd).blocks * 512 > bavail * bsize) throw systemError("ENOSPC");
    copyChunks(fd, to, entry.size);
  }
  refuseChanged(fd, entry);
}

export interface OpenFile {
  fd: number;
  /** What the descriptor's file is while it has the wanted bytes. */
  entry: FileEntry;
}

export class OpenFiles {
  readonly #byIdentity = new Map<string | undefined, OpenFile>();
  #canReflink = true;

  /** Reflinks are made in `folder`. */
  constructor(private readonly folder: string) {}

  /** A reflink with no name outlasts a write in place too. */
  #reflinked(fd: number, entry: FileEntry): OpenFile | undefined {
    const file = join(this.folder, `snapshot-${randomUUID()}`);
    try {
      makePrivateFolder(this.folder);
      this.#canReflink = reflink(fd, file);
      if (!this.#canReflink) return undefined;
      refuseChanged(fd, entry);
      return { entry: fileEntry(fs.statSync(file)), fd: fs.openSync(file, "r") };
    } finally {
      fs.rmSync(file, { force: true });
    }
  }

  open(path: string, entry: FileEntry): void {
    if (this.get(entry) || this.#byIdentity.size >= limits.openLargeFiles) return;
    const fd = attempt(`opening ${path}`, () => openToRead(path));
    if (fd === undefined) return;
    const reflinked = this.#canReflink ? attempt(`reflinking ${path}`, () => this.#reflinked(fd, entry)) : undefined;
    if (reflinked) fs.closeSync(fd);
    this.#byIdentity.set(identityOf(entry), reflinked ?? { fd, entry });
  }

  get(entry: FileEntry): OpenFile | undefined {
    return this.#byIdentity.get(identityOf(entry));
  }

  wasWrittenInPlace(entry: FileEntry): boolean {
    const open = this.get(entry);
    return open !== undefined && !hasSameBytes(fileEntry(fs.fstatSync(open.fd)), open.entry);
  }

  close(): void {
    for (const { fd } of this.#byIdentity.values()) fs.closeSync(fd);
    this.#byIdentity.clear();
  }
}

// The writes themselves. None follows a link, and none leaves a file half-written when it fails.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { codeOf } from "../../core/errors.js";
import { pinned, pinnedFolder } from "../../core/pin.js";
import { type FileEntry, readAt, withFile } from "./entry.js";

/** Bytes, or the real path of a file that is too large to hold. */
export type Content = Buffer | { copyOf: string };

const { O_WRONLY, O_APPEND, O_NOFOLLOW = 0, O_NONBLOCK = 0 } = fs.constants;
const chunkBytes = 4 * 1024 * 1024;

/** Changes are synchronous, so one name a run is enough, and recovery knows what to look for. */
export const temporaryName = (runId: string): string => `.code-mode-${runId}.tmp`;

function writeAt(fd: number, data: Buffer, position: number | null): void {
  for (let done = 0; done < data.length; ) {
    done += fs.writeSync(fd, data, done, data.length - done, position === null ? null : position + done);
  }
}

/** Returns the number of bytes written. */
function fill(fd: number, content: Content): number {
  if (Buffer.isBuffer(content)) {
    writeAt(fd, content, 0);
    return content.length;
  }
  return withFile(content.copyOf, (source) => {
    for (let offset = 0; ; offset += chunkBytes) {
      const chunk = readAt(source, offset, chunkBytes);
      writeAt(fd, chunk, offset);
      if (chunk.length < chunkBytes) return offset + chunk.length;
    }
  });
}

function using<T>(fd: number, work: (fd: number) => T): T {
  try {
    return work(fd);
  } finally {
    fs.closeSync(fd);
  }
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

/** False if a rename cannot stand in for this file: its owner cannot be kept, its folder is closed, or it is a mount. */
export function replaceByRename(
  path: string,
  runId: string,
  content: Content,
  entry: FileEntry,
  exists: boolean,
): boolean {
  const isForeign =
    entry.owner && process.geteuid && (entry.owner[0] !== process.geteuid() || entry.owner[1] !== process.getegid?.());
  try {
    viaTemporary(path, runId, (temporary) =>
      using(fs.openSync(temporary, "wx", 0o600), (fd) => {
        fill(fd, content);
        try {
          if (isForeign && entry.owner) fs.fchownSync(fd, ...entry.owner);
        } catch (error) {
          if (exists) throw error;
        }
        fs.fchmodSync(fd, entry.mode);
      }),
    );
    return true;
  } catch (error) {
    if (exists && ["EPERM", "EACCES", "EBUSY", "EINVAL"].includes(codeOf(error) as string)) return false;
    throw error;
  }
}

/** Writes over the old bytes before it truncates, so that on a full disk they still have room to go back. */
export function writeInPlace(path: string, content: Content, old?: Buffer): void {
  using(fs.openSync(pinned(path), O_WRONLY | O_NOFOLLOW | O_NONBLOCK), (fd) => {
    try {
      fs.ftruncateSync(fd, fill(fd, content));
    } catch (error) {
      if (old) fs.ftruncateSync(fd, old.length);
      if (old) writeAt(fd, old, 0);
      throw error;
    }
  });
}

export function appendInPlace(path: string, data: Buffer): void {
  using(fs.openSync(pinned(path), O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK), (fd) => {
    const { size } = fs.fstatSync(fd);
    try {
      writeAt(fd, data, null);
    } catch (error) {
      fs.ftruncateSync(fd, size);
      throw error;
    }
  });
}

export function truncate(path: string, size: number): void {
  using(fs.openSync(pinned(path), O_WRONLY | O_NOFOLLOW | O_NONBLOCK), (fd) => fs.ftruncateSync(fd, size));
}

export function replaceByLink(path: string, runId: string, target: string): void {
  viaTemporary(path, runId, (temporary) => fs.symlinkSync(target, temporary));
}

export function setMode(path: string, mode: number, isFolder: boolean): void {
  if (isFolder) fs.chmodSync(pinnedFolder(path), mode);
  else withFile(path, (fd) => fs.fchmodSync(fd, mode));
}

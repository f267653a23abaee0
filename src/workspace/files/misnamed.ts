// Files whose names are not UTF-8. No path of ours can spell such a name, but the file's bytes need not be lost for that.

import { isUtf8 } from "node:buffer";
import { closeSync, constants, fstatSync, openSync, readdirSync } from "node:fs";
import { dirname, sep } from "node:path";
import { unlessUnreachable } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { below } from "../../core/paths.js";
import { pinnedFolder } from "../../core/pin.js";
import type { Version } from "../change-set/entry.js";
import { fileEntry, readAt } from "../change-set/entry.js";
import { isMisread } from "../change-set/walk.js";

export interface Misnamed {
  /** Its path as a listing gives it. */
  misread: string;
  version: Version;
}

const { O_RDONLY, O_NOFOLLOW = 0, O_NONBLOCK = 0 } = constants;

const escaped = (name: Buffer): string =>
  name.toString("latin1").replace(/[%\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);

function readUpTo(path: Buffer, maxBytes: number): Version | undefined {
  const fd = openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    const stat = fstatSync(fd);
    if (!stat.isFile() || stat.size > maxBytes) return undefined;
    const data = readAt(fd, 0, stat.size);
    return { entry: fileEntry(stat, data), data };
  } finally {
    closeSync(fd);
  }
}

/** Reads those that lie beside any misread one of `paths`. Each is known by a path with escapes, such as `caf%E9`. */
export function readMisnamed(paths: string[]): Map<string, Misnamed> {
  const files = new Map<string, Misnamed>();
  let room: number = limits.journalFileBytes;
  for (const folder of new Set(paths.filter(isMisread).map(dirname))) {
    const names = unlessUnreachable(() => readdirSync(pinnedFolder(folder), "buffer")) ?? [];
    for (const name of names.filter((each) => !isUtf8(each))) {
      const path = Buffer.concat([Buffer.from(pinnedFolder(folder) + sep), name]);
      const version = unlessUnreachable(() => readUpTo(path, room));
      if (!version) continue;
      room -= version.data?.length ?? 0;
      files.set(below(folder, escaped(name)), { misread: below(folder, name.toString()), version });
    }
  }
  return files;
}

export const misnamedNote = (shown: string): string =>
  `${shown} stands for a name that is not UTF-8. Undo brings that file's old bytes back under the name shown here.`;

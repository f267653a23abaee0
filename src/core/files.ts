// Small questions to the disk, and the one way to replace a file of our own.

import { randomUUID } from "node:crypto";
import type { Stats } from "node:fs";
import {
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { CodeModeError, hasCode, systemError } from "./errors.js";
import { spelled } from "./spelling.js";
import { decodeWithStrays, systemPath } from "./strays.js";

/** For these a path is simply not there, as far as we can see. */
const unreachable = ["ENOENT", "ENOTDIR", "ELOOP", "EACCES", "EPERM", "ENAMETOOLONG"];

/** Undefined if the path that `look` looks at cannot be reached. Any other error is thrown. */
export function unlessUnreachable<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch (error) {
    if (hasCode(error, ...unreachable)) return undefined;
    throw error;
  }
}

/** With no link in it, and as its disk spells it. */
export function realOrNothing(path: string): string | undefined {
  return unlessUnreachable(() => spelled(realpathSync.native(path)));
}

export const lstatOrNothing = (path: string): Stats | undefined =>
  unlessUnreachable(() => lstatSync(systemPath(path), { throwIfNoEntry: false }));

/** Differs after any change to a file, but for a second one within the same tick of the kernel's clock. */
export function stampOf(stat: Stats | undefined): string {
  return stat ? `${stat.ino} ${stat.mode} ${stat.size} ${stat.mtimeMs} ${stat.ctimeMs}` : "";
}

/** A link to a folder is none. */
export const isFolder = (path: string): boolean => lstatOrNothing(path)?.isDirectory() === true;

/** Tells a folder from a later one of the same name, which often gets the number of the one that was removed. */
export const birthOf = (stat: Stats): string => `${stat.ino} ${stat.birthtimeMs}`;

/** Sorted, and empty if the folder is not there. */
export function namesOf(folder: string): string[] {
  const names = unlessUnreachable(() => readdirSync(systemPath(folder))) ?? [];
  if (!names.some((name) => name.includes("\ufffd"))) return names.sort();
  const exact = unlessUnreachable(() => readdirSync(systemPath(folder), "buffer")) ?? [];
  return exact.map((name) => decodeWithStrays(Buffer.from(name))).sort();
}

/** A link's target, to the byte. */
export function targetOf(link: string | Buffer): string {
  const target = readlinkSync(link);
  return target.includes("\ufffd") ? decodeWithStrays(Buffer.from(readlinkSync(link, "buffer"))) : target;
}

export const pathsIn = (folder: string): string[] => namesOf(folder).map((name) => join(folder, name));

/** Where `path` is, or will be once it is made. */
export function eventualPath(path: string): string {
  if (dirname(path) === path) return spelled(path);
  return realOrNothing(path) ?? join(eventualPath(dirname(path)), basename(path));
}

/** Replaces what is at `path` in one step. A link there is replaced itself. */
export function replaceAtomically(path: string, data: string | Uint8Array, mode = 0o666): void {
  const temporary = join(dirname(path), `.${randomUUID()}.tmp`);
  try {
    writeFileSync(temporary, data, { flag: "wx", mode });
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}

export function makePrivateFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** Saves one of our own records, which only the user may read. */
export function savePrivately(path: string, data: string | Uint8Array): void {
  makePrivateFolder(dirname(path));
  replaceAtomically(path, data, 0o600);
}

export function refuseNonFile(stat: Stats): void {
  if (stat.isFile()) return;
  if (stat.isDirectory()) throw systemError("EISDIR", "Give a file's path. fs.list() shows what a folder holds.");
  const kind = stat.isFIFO()
    ? "FIFO (named pipe)"
    : stat.isSocket()
      ? "socket"
      : stat.isSymbolicLink()
        ? "link"
        : "device";
  throw new CodeModeError("EINVAL", `it is a ${kind}, not a regular file.`, "Use a command for special files.");
}

/** The text of a file of settings, or "". A command could have made it a pipe, or huge. */
export function smallText(file: string): string {
  const stat = unlessUnreachable(() => statSync(file, { throwIfNoEntry: false }));
  return (stat?.isFile() && stat.size < 2 ** 20 && unlessUnreachable(() => readFileSync(file, "utf8"))) || "";
}

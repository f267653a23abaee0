// Files under .agents/jobs. A clone or a command can put a link anywhere there, so nothing here follows one.

import * as fs from "node:fs";
import { dirname } from "node:path";
import { CodeModeError, hasCode } from "../core/errors.js";
import { realOrNothing, replaceAtomically, unlessUnreachable } from "../core/files.js";
import { canPin, pinned, pinnedFolder } from "../core/pin.js";
import { traceIgnored } from "../core/trace.js";

const { O_RDONLY, O_NOFOLLOW = 0, O_NONBLOCK = 0 } = fs.constants;

/** Undefined if nothing is there, or a link is on the way to it. */
export function entryAt(path: string): fs.Stats | undefined {
  if (!canPin && realOrNothing(dirname(path)) !== dirname(path)) return undefined;
  return unlessUnreachable(() => fs.lstatSync(pinned(path), { throwIfNoEntry: false }));
}

export const isFolder = (path: string): boolean => entryAt(path)?.isDirectory() === true;

export const namesIn = (folder: string): string[] =>
  isFolder(folder) ? fs.readdirSync(pinnedFolder(folder)).sort() : [];

/** Makes a folder and those above it. False if it was there already. */
export function makeFolder(path: string): boolean {
  if (dirname(path) === path || isFolder(path)) return false;
  makeFolder(dirname(path));
  try {
    fs.mkdirSync(pinned(path));
    return true;
  } catch (error) {
    if (!hasCode(error, "EEXIST")) throw error;
    if (isFolder(path)) return false;
    const kind = entryAt(path)?.isSymbolicLink() ? "a symbolic link" : "a file";
    throw new CodeModeError(
      "ENOTDIR",
      `${path} is ${kind}, where a job needs a real folder.`,
      "Move it out of the way.",
    );
  }
}

/** The last `maxBytes` of a regular file, and its whole size. Undefined for anything else. */
export function readEnd(path: string, maxBytes: number): { data: Buffer; size: number } | undefined {
  if (!entryAt(path)?.isFile()) return undefined;
  const fd = fs.openSync(pinned(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    const { size } = fs.fstatSync(fd);
    const data = Buffer.alloc(Math.min(size, maxBytes));
    return { data: data.subarray(0, fs.readSync(fd, data, 0, data.length, size - data.length)), size };
  } finally {
    fs.closeSync(fd);
  }
}

/** Undefined unless the file holds a JSON object of at most `maxBytes`. */
export function readObject<T>(path: string, maxBytes: number): Partial<T> | undefined {
  try {
    const file = readEnd(path, maxBytes);
    const value = file && file.size <= maxBytes ? JSON.parse(new TextDecoder().decode(file.data)) : undefined;
    return isObject(value) ? (value as Partial<T>) : undefined;
  } catch (error) {
    return traceIgnored(`reading ${path}`, error);
  }
}

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const asJson = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;

/** A new file, open to read and write. */
export function createFile(path: string): number {
  makeFolder(dirname(path));
  return fs.openSync(pinned(path), "wx+");
}

/** Replaces what is at `path` in one step. A link there is replaced itself. */
export function replaceFile(path: string, data: string | Uint8Array): void {
  makeFolder(dirname(path));
  replaceAtomically(pinned(path).toString(), data);
}

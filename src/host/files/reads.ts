import { fstatSync, readdirSync, readFileSync, type Stats } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as z from "zod/mini";
import { CodeModeError, systemError } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import { inMiB, limits } from "../../core/limits.js";
import type { Target } from "../../core/paths.js";
import { ancestorsOf } from "../../core/paths.js";
import { pinnedFolder } from "../../core/pin.js";
import { nearest } from "../../core/suggest.js";
import { flag, natural, word } from "../../core/validate.js";
import type { EntryKind } from "../../sdk/host.js";
import type { Handlers } from "../handler.js";
import type { Scope } from "../scope.js";
import { readAt, statOf, withFile } from "./entry.js";

type Kinded = Pick<Stats, "isFile" | "isDirectory" | "isSymbolicLink">;
const kindOf = (entry: Kinded): EntryKind =>
  entry.isFile() ? "file" : entry.isDirectory() ? "folder" : entry.isSymbolicLink() ? "link" : "other";

/** ENOENT, with the neighbour that was most likely meant. */
export function missing({ real, root, zone }: Target, given: string): CodeModeError {
  const first = ancestorsOf(real).findLast((path) => !lstatOrNothing(path)) ?? real;
  const parent = lstatOrNothing(dirname(first));
  if (!parent?.isDirectory()) return systemError("ENOTDIR");
  const wrong = basename(first);
  const ending = wrong + real.slice(first.length);
  if (zone === "outside" || first === root || !given.endsWith(ending)) return systemError("ENOENT");
  const names = readdirSync(pinnedFolder(dirname(first))).slice(0, 5_000);
  const stem = (name: string): string => name.replace(/(?<=.)\.[^.]*$/, "").toLowerCase();
  const near = names.find((name) => stem(name) === stem(wrong)) ?? nearest(wrong, names);
  return systemError(
    "ENOENT",
    near && `Did you mean ${given.slice(0, -ending.length)}${near}${real.slice(first.length)}?`,
  );
}

/** Resolving a path drops its last slash, and a file would then take the name that was meant for a folder. */
export function refuseFolderName(path: string): void {
  if (path.endsWith("/")) throw new CodeModeError("EISDIR", `${path} names a folder.`, "Add the file's name to it.");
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

/** The bytes of a file that has passed the gate. `given` is its path as the script wrote it. */
export function readTarget(target: Target, given: string, offset = 0, length = Infinity): Buffer {
  const stat = statOf(target.real);
  if (!stat) throw missing(target, given);
  refuseNonFile(stat);
  return withFile(target.real, (fd) => {
    const { size } = fstatSync(fd);
    // The files of /proc have content but no size.
    if (size === 0 && target.real.startsWith("/proc/")) return readFileSync(fd).subarray(offset, offset + length);
    const wanted = Math.max(0, Math.min(size - offset, length));
    if (wanted <= limits.fileBytes) return readAt(fd, offset, wanted);
    const message = `it has ${inMiB(size)}, and the limit for one file is ${inMiB(limits.fileBytes)}.`;
    throw new CodeModeError("LIMIT", message, "Use fs.lines(), or read() with startLine and endLine.");
  });
}

function list(
  { site }: Scope,
  root: string,
  recursive: boolean,
): { entries: [string, EntryKind][]; truncated: boolean } {
  const entries: [string, EntryKind][] = [];
  const max = recursive ? limits.listEntries : Infinity;
  const visit = (folder: string): void => {
    const children = readdirSync(pinnedFolder(join(root, folder)), { withFileTypes: true });
    for (const child of children.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const name = folder ? `${folder}/${child.name}` : child.name;
      if (entries.length > max) return;
      if (recursive && (child.name === "node_modules" || child.name === ".git")) continue;
      entries.push([name, kindOf(child)]);
      if (recursive && child.isDirectory() && join(root, name) !== site.project.allRecords) visit(name);
    }
  };
  visit("");
  return { entries: entries.slice(0, max).sort(([a], [b]) => (a < b ? -1 : 1)), truncated: entries.length > max };
}

export const readHandlers: Handlers<"fs.read" | "fs.stat" | "fs.list"> = {
  "fs.read": {
    schema: z.object({ path: word, offset: z.optional(natural), length: z.optional(natural) }),
    async run(scope, { path, offset, length }, space) {
      const target = space.locate(path, "read", true);
      await scope.access.read([target]);
      return () => ({ data: readTarget(target, path, offset, length) });
    },
  },
  "fs.stat": {
    schema: z.object({ path: word, follow: flag }),
    async run(scope, { path, follow }, space) {
      const target = space.locate(path, "read", follow);
      await scope.access.reach(target, lstatOrNothing(target.real)?.isDirectory());
      const stat = statOf(target.real);
      if (!stat) throw missing(target, path);
      const { mode, size, mtimeMs, birthtimeMs } = stat;
      return { kind: kindOf(stat), mode, size, mtimeMs, birthtimeMs };
    },
  },
  "fs.list": {
    schema: z.object({ path: word, recursive: flag }),
    async run(scope, { path, recursive }, space) {
      const target = space.locate(path, "read", true);
      await scope.access.read([target], true);
      if (!statOf(target.real)) throw missing(target, path);
      return () => list(scope, target.real, recursive);
    },
  },
};

// Reading files that have passed the gate, without holding the thread for long.

import type { Stats } from "node:fs";
import { accessSync, closeSync, read, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { promisify } from "node:util";
import pLimit from "p-limit";
import { CodeModeError } from "../core/errors.js";
import { refuseNonFile } from "../core/files.js";
import { inMiB, limits } from "../core/limits.js";
import type { Target } from "../core/paths.js";
import { isSliceOver } from "../core/queues.js";
import { withoutStrays } from "../core/strays.js";
import { openToRead, readAt, statOf, withFile } from "./change-set/entry.js";
import type { EntryKind, FileView, Member } from "./change-set/walk.js";
import { kindOf, onDisk } from "./change-set/walk.js";
import type { Layout } from "./layout.js";
import { missing } from "./refusals.js";

const readInto = promisify(read);
const quickBytes = 1024 * 1024;

export function statTarget(target: Target, view = onDisk): Stats {
  const stat = statOf(view.at(target.real));
  if (!stat) throw missing(target, view);
  return stat;
}

export interface Described extends Pick<Stats, "mode" | "size" | "mtimeMs" | "birthtimeMs"> {
  kind: EntryKind;
  /** What node:fs tells beyond the SDK's `stat`. */
  details?: { real: string; link?: string; numbers: Record<string, number> };
}

const detailFields = [
  ...(["dev", "mode", "nlink", "uid", "gid", "rdev", "blksize", "ino", "size", "blocks"] as const),
  ...(["atimeMs", "mtimeMs", "ctimeMs", "birthtimeMs"] as const),
];

export function describeTarget(target: Target, access: number | undefined, view: FileView, layout: Layout): Described {
  const stat = statTarget(target, view);
  const { mode, size, mtimeMs, birthtimeMs } = stat;
  const described = { kind: kindOf(stat), mode, size, mtimeMs, birthtimeMs };
  if (access === undefined) return described;
  const path = view.at(target.real);
  if (access !== 0) accessSync(path, access);
  const details = {
    real: layout.innerPath(target.real),
    link: stat.isSymbolicLink() ? readlinkSync(path) : undefined,
    numbers: Object.fromEntries(detailFields.map((name) => [name, stat[name]])),
  };
  return { ...described, details };
}

async function readLarge(path: string, offset: number, length: number): Promise<Buffer> {
  const data = Buffer.allocUnsafe(length);
  const fd = openToRead(path);
  let filled = 0;
  try {
    while (filled < length) {
      const { bytesRead } = await readInto(fd, data, filled, length - filled, offset + filled);
      if (bytesRead === 0) break;
      filled += bytesRead;
    }
  } finally {
    closeSync(fd);
  }
  return data.subarray(0, filled);
}

/** Large reads take turns, so that a flood of them holds few descriptors. */
const inTurn = pLimit(4);

export async function readTarget(target: Target, offset = 0, length = Infinity, view = onDisk): Promise<Buffer> {
  const real = view.at(target.real);
  const stat = statTarget(target, view);
  refuseNonFile(stat);
  // The files of /proc have content but no size.
  if (stat.size === 0 && real.startsWith("/proc/"))
    return withFile(real, (fd) => readFileSync(fd)).subarray(offset, offset + length);
  const wanted = Math.max(0, Math.min(stat.size - offset, length));
  if (wanted <= quickBytes) return withFile(real, (fd) => readAt(fd, offset, wanted));
  if (wanted <= limits.fileBytes) return inTurn(() => readLarge(real, offset, wanted));
  const message = `it has ${inMiB(stat.size)}, and the limit for one file is ${inMiB(limits.fileBytes)}.`;
  throw new CodeModeError("LIMIT", message, "Use fs.lines(), or read() with startLine and endLine.");
}

export interface Listed {
  entries: Member[];
  truncated: boolean;
}

const byName = ([a]: Member, [b]: Member): number => (a < b ? -1 : 1);

/** Sorted. When recursive, it is capped, and does not go into packages, git's folder or `hidden`. */
export async function listTarget(target: Target, recursive: boolean, hidden: string, view = onDisk): Promise<Listed> {
  statTarget(target, view);
  const entries: Member[] = [];
  const max = recursive ? limits.listEntries : Infinity;
  const visit = async (folder: string): Promise<void> => {
    const members = view.entriesIn(join(target.real, folder)).sort(byName);
    for (const [child, kind] of members) {
      const name = folder ? `${folder}/${child}` : child;
      if (entries.length > max) return;
      if (recursive && (child === "node_modules" || child === ".git")) continue;
      entries.push([withoutStrays(name), kind]);
      if (isSliceOver()) await nextTurn();
      if (recursive && kind === "folder" && join(target.real, name) !== hidden) await visit(name);
    }
  };
  await visit("");
  return { entries: entries.slice(0, max).sort(byName), truncated: entries.length > max };
}

// Whole folders under .agents/jobs, which commands may be changing at the same time.

import { randomUUID } from "node:crypto";
import {
  closeSync,
  constants,
  copyFileSync,
  mkdirSync,
  openSync,
  readlinkSync,
  renameSync,
  symlinkSync,
} from "node:fs";
import { chmod, lstat, open, readdir, rm, rmdir, unlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { hasCode } from "../core/errors.js";
import { canPin, O_PATH, pinned, pinnedFolder, unpinAll } from "../core/pin.js";
import { ignoring } from "../core/trace.js";
import { entryAt } from "./disk.js";

/** Names are bytes, because a command can make one that is not UTF-8. */
type Path = string | Buffer;

const unlinksAtOnce = 256;
export const discardedPrefix = ".discarded-";

const below = (folder: Path, name: Path): Buffer => Buffer.concat([folder, "/", name].map((part) => Buffer.from(part)));

/** Gives `work` a path that keeps leading to this folder, even if a link takes its name. */
async function inFolder<T>(path: Path, work: (pinnedPath: Path) => Promise<T>): Promise<T> {
  if (!canPin) return work(path);
  const handle = await open(path, O_PATH | constants.O_DIRECTORY | constants.O_NOFOLLOW);
  return work(`/proc/self/fd/${handle.fd}`).finally(() => handle.close());
}

/** The same for the folder that holds `path`, which is checked to have no link on the way. */
async function atEntry<T>(path: string, work: (pinnedPath: Path) => Promise<T>): Promise<T> {
  if (!canPin) return work(path);
  const fd = openSync(pinnedFolder(dirname(path)), O_PATH | constants.O_DIRECTORY);
  return work(`/proc/self/fd/${fd}/${basename(path)}`).finally(() => closeSync(fd));
}

async function remove(path: Path): Promise<void> {
  try {
    if (!(await lstat(path)).isDirectory()) return await unlink(path);
    await inFolder(path, async (folder) => {
      // Go's module cache, for one, is made of folders that their owner may not write.
      await chmod(folder, 0o700);
      const paths = (await readdir(folder, { encoding: "buffer" })).map((name) => below(folder, name));
      // Most are files, which go many at a time. Folders go one by one, since each holds a descriptor.
      for (let at = 0; at < paths.length; at += unlinksAtOnce) {
        const batch = paths.slice(at, at + unlinksAtOnce);
        const results = await Promise.allSettled(batch.map((inner) => unlink(inner)));
        const left = batch.filter((_, index) => results[index]?.status === "rejected");
        for (const inner of left) await remove(inner);
      }
    });
    await rmdir(path);
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
  }
}

export async function removeTree(path: string): Promise<void> {
  if (!entryAt(path)) return;
  await (canPin ? atEntry(path, remove) : rm(path, { recursive: true, force: true }));
  unpinAll();
}

export function rename(from: string, to: string): void {
  renameSync(pinned(from), pinned(to));
  unpinAll();
}

export const discardedBeside = (path: string): string => join(dirname(path), discardedPrefix + randomUUID());

/** Frees the name at once. Returns where the entry now is, for `removeTree`. */
export function setAside(path: string): string {
  const aside = discardedBeside(path);
  if (entryAt(path)) rename(path, aside);
  return aside;
}

async function measure(path: Path): Promise<number> {
  const stat = await lstat(path);
  if (!stat.isDirectory()) return stat.size;
  return inFolder(path, async (folder) => {
    let total = 0;
    for (const name of await readdir(folder, { encoding: "buffer" }))
      total += (await measure(below(folder, name)).catch(ignoring("measuring a job"))) ?? 0;
    return total;
  });
}

/** The bytes of the files that can be seen below `path`. */
export async function sizeOf(path: string): Promise<number> {
  if (!entryAt(path)) return 0;
  return (await atEntry(path, measure).catch(ignoring("measuring a job"))) ?? 0;
}

async function copyIn(from: string, to: string): Promise<void> {
  const stat = await lstat(from);
  if (stat.isSymbolicLink()) return symlinkSync(readlinkSync(from), pinned(to));
  if (!stat.isDirectory()) return copyFileSync(from, pinned(to), constants.COPYFILE_EXCL);
  mkdirSync(pinned(to));
  for (const name of await readdir(from)) await copyIn(join(from, name), join(to, name));
}

/** Brings a folder of the host's own to a new path in a job, which may be on another file system. */
export async function bringIn(from: string, to: string): Promise<void> {
  try {
    renameSync(from, pinned(to));
  } catch (error) {
    if (!hasCode(error, "EXDEV")) throw error;
    await copyIn(from, to);
  }
}

// A fork as a whole copy, and the copy of the session's tmp that each fork gets. Each file is a reflink where the file system has those.

import * as fs from "node:fs";
import { copyFile } from "node:fs/promises";
import { CodeModeError } from "../../../core/errors.js";
import { lstatOrNothing, realOrNothing, unlessUnreachable } from "../../../core/files.js";
import { inMiB, limits } from "../../../core/limits.js";
import { below } from "../../../core/paths.js";
import { canPin, pinned, pinnedFolder } from "../../../core/pin.js";
import type { Project } from "../../../core/project.js";
import { jobsFolder } from "../../../core/project.js";
import { inSlices, yieldIfDue } from "../../../core/queues.js";
import { openToRead } from "../../change-set/entry.js";
import { walk } from "../../change-set/walk.js";
import type { ForkTree } from "../tree.js";
import { mirrored, tmpOf } from "../tree.js";
import { Layer } from "./layer.js";
import { redirectEntry } from "./redirect-files.js";

/** A larger file would hold the writer's thread. */
const quickBytes = 1024 * 1024;

/** Gives the path of a copy. */
type Placing = (original: string) => string;

interface Survey {
  /** Parents first. */
  entries: [path: string, stat: fs.Stats][];
  skipped: string[];
}

/** Undefined if there is more than a fork may copy. */
async function survey(project: Project, roots: string[], signal: AbortSignal): Promise<Survey | undefined> {
  const found: Survey = { entries: [], skipped: [] };
  const jobs = jobsFolder(project);
  const paths = [...roots];
  let bytes = 0;
  const isTooLarge = (): boolean => paths.length > limits.forkCopyEntries || bytes > limits.forkCopyBytes;
  const visit = (path: string): void => {
    if (path === jobs || isTooLarge()) return;
    const stat = unlessUnreachable(() => fs.lstatSync(pinned(path)));
    const names = stat?.isDirectory() ? unlessUnreachable(() => fs.readdirSync(pinnedFolder(path))) : [];
    if (!stat || !names) return void found.skipped.push(path);
    // A socket or a pipe is of no use without its process.
    if (!stat.isFile() && !stat.isDirectory() && !stat.isSymbolicLink()) return;
    found.entries.push([path, stat]);
    for (const name of names) paths.push(below(path, name));
    bytes += stat.isFile() ? stat.size : 0;
  };
  await inSlices(paths, visit, signal);
  return isTooLarge() ? undefined : found;
}

/** False if the file has gone, or cannot be read. */
async function copyOne(from: string, to: string, stat: fs.Stats): Promise<boolean> {
  const fd = unlessUnreachable(() => openToRead(from));
  if (fd === undefined) return false;
  // A command could put a link in the file's place meanwhile.
  const source = canPin ? `/proc/self/fd/${fd}` : from;
  try {
    if (stat.size <= quickBytes) fs.copyFileSync(source, to, fs.constants.COPYFILE_FICLONE);
    else await copyFile(source, to, fs.constants.COPYFILE_FICLONE);
  } finally {
    fs.closeSync(fd);
  }
  // Build tools go by these times.
  fs.utimesSync(to, stat.atimeMs / 1_000, stat.mtimeMs / 1_000);
  return true;
}

/** Adds what cannot be copied to `skipped`. The folders stay open to the owner until `closeFolders`. */
async function copyAll({ entries, skipped }: Survey, placeOf: Placing, signal: AbortSignal): Promise<void> {
  for (const [path, stat] of entries) {
    const to = placeOf(path);
    if (stat.isDirectory()) fs.mkdirSync(to, { recursive: true });
    else if (!(stat.isSymbolicLink() ? copyLink(path, to) : await copyOne(path, to, stat))) skipped.push(path);
    await yieldIfDue();
    signal.throwIfAborted();
  }
}

function copyLink(from: string, to: string): boolean {
  const target = unlessUnreachable(() => fs.readlinkSync(pinned(from), "buffer"));
  if (target) fs.symlinkSync(target, to);
  return target !== undefined;
}

function closeFolders({ entries }: Survey, placeOf: Placing): Promise<void> {
  return inSlices(entries.toReversed(), ([path, stat]) => {
    const to = placeOf(path);
    if (stat.isDirectory() && lstatOrNothing(to)?.isDirectory()) fs.chmodSync(to, stat.mode & 0o7777);
  });
}

/** Resolves to what could not be copied. */
export async function copyTmp(project: Project, tree: ForkTree, from: string, signal: AbortSignal): Promise<string[]> {
  const root = realOrNothing(from);
  if (!root) return [];
  const found = await survey(project, [root], signal);
  if (!found) return [from];
  const placeOf = (path: string): string => tmpOf(tree) + path.slice(root.length);
  await copyAll(found, placeOf, signal);
  await closeFolders(found, placeOf);
  return found.skipped;
}

/** `holdStart` takes out what the project has changed while it was copied. */
export async function copyProject(
  project: Project,
  { tree, hasMounts }: { tree: ForkTree; hasMounts: boolean },
  holdStart: () => Promise<unknown>,
  signal: AbortSignal,
): Promise<{ layer: Layer; skipped: string[] }> {
  const found = await survey(project, tree.roots, signal);
  if (!found) {
    const limit = `${limits.forkCopyEntries} files and ${inMiB(limits.forkCopyBytes)}`;
    const message = `no overlay can be mounted here, and the project is over the limit for a copy, which is ${limit}.`;
    throw new CodeModeError("LIMIT", message, "Use fs.transaction() in the project.");
  }
  const placeOf = (path: string): string => mirrored(tree, path);
  await copyAll(found, placeOf, signal);
  await holdStart();

  const paths: string[] = [];
  for (const root of tree.roots) await inSlices(walk(placeOf(root)), ([name]) => paths.push(below(root, name)), signal);
  if (!hasMounts) await inSlices(paths, (path) => redirectEntry(tree, path), signal);
  await closeFolders(found, placeOf);
  const layer = Layer.wholeOf(tree);
  await inSlices(paths, (path) => layer.noteCopied(path), signal);
  return { layer, skipped: found.skipped };
}

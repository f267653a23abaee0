// A fork as a whole copy. Each file is a reflink where the file system has those.

import * as fs from "node:fs";
import { copyFile } from "node:fs/promises";
import { dirname, isAbsolute, join } from "node:path";
import { CodeModeError } from "../../../core/errors.js";
import { lstatOrNothing, stampOf, unlessUnreachable } from "../../../core/files.js";
import { inMiB, limits } from "../../../core/limits.js";
import { below } from "../../../core/paths.js";
import { canPin, pinned, pinnedFolder } from "../../../core/pin.js";
import type { Project } from "../../../core/project.js";
import { jobsFolder } from "../../../core/project.js";
import { inSlices, yieldIfDue } from "../../../core/queues.js";
import { openToRead } from "../../change-set/entry.js";
import type { ForkTree } from "../tree.js";
import { mirrored } from "../tree.js";

/** By the project's path: the stamp that each entry of the copy had when it was made. */
export type CopyStamps = Map<string, string>;

/** A larger file would hold the writer's thread. */
const quickBytes = 1024 * 1024;

interface Survey {
  /** Parents first. */
  entries: [path: string, stat: fs.Stats][];
  skipped: string[];
}

function refuseLarge(entries: number, bytes: number): void {
  if (entries <= limits.forkCopyEntries && bytes <= limits.forkCopyBytes) return;
  const limit = `${limits.forkCopyEntries} files and ${inMiB(limits.forkCopyBytes)}`;
  const message = `no overlay can be mounted here, and the project is over the limit for a copy, which is ${limit}.`;
  throw new CodeModeError("LIMIT", message, "Use fs.transaction() in the project.");
}

async function survey(project: Project, roots: string[], signal: AbortSignal): Promise<Survey> {
  const found: Survey = { entries: [], skipped: [] };
  const jobs = jobsFolder(project);
  const paths = [...roots];
  let bytes = 0;
  const visit = (path: string): void => {
    if (path === jobs) return;
    const stat = unlessUnreachable(() => fs.lstatSync(pinned(path)));
    const names = stat?.isDirectory() ? unlessUnreachable(() => fs.readdirSync(pinnedFolder(path))) : [];
    if (!stat || !names) return void found.skipped.push(path);
    // A socket or a pipe is of no use without its process.
    if (!stat.isFile() && !stat.isDirectory() && !stat.isSymbolicLink()) return;
    found.entries.push([path, stat]);
    for (const name of names) paths.push(below(path, name));
    bytes += stat.isFile() ? stat.size : 0;
    refuseLarge(paths.length, bytes);
  };
  await inSlices(paths, visit, signal);
  return found;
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

/** Without a sandbox to put the copy at the project's path, an absolute one in git's own files leads to the project. */
function redirectGit(tree: ForkTree, path: string): void {
  const isPointer = /[\\/](\.git|gitdir|commondir)$/.test(path);
  const isConfig = /[\\/]config(\.worktree)?$/.test(path);
  const file = mirrored(tree, path);
  const isGits = (): boolean => path.endsWith(".git") || fs.existsSync(join(dirname(path), "HEAD"));
  if (!(isPointer || isConfig) || !isGits()) return;
  const named = isPointer ? /^(gitdir: |)(.+)/ : /^(\s*worktree = )(.+)/m;
  const redirect = (line: string, key: string, place: string): string =>
    isAbsolute(place) ? key + mirrored(tree, place) : line;
  fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(named, redirect));
}

export async function copyProject(
  project: Project,
  { tree, isConfined }: { tree: ForkTree; isConfined: boolean },
  signal: AbortSignal,
): Promise<{ stamps: CopyStamps; skipped: string[] }> {
  const { entries, skipped } = await survey(project, tree.roots, signal);
  for (const [path, stat] of entries) {
    const to = mirrored(tree, path);
    if (stat.isDirectory()) fs.mkdirSync(to, { recursive: true });
    else if (stat.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(pinned(path), "buffer"), to);
    else if (!(await copyOne(path, to, stat))) skipped.push(path);
    else if (!isConfined) redirectGit(tree, path);
    await yieldIfDue();
    signal.throwIfAborted();
  }
  const stamps: CopyStamps = new Map();
  const finish = ([path, stat]: [string, fs.Stats]): void => {
    const to = mirrored(tree, path);
    if (stat.isDirectory()) fs.chmodSync(to, stat.mode & 0o7777);
    const made = lstatOrNothing(to);
    if (made) stamps.set(path, stampOf(made));
  };
  await inSlices(entries.toReversed(), finish, signal);
  return { stamps, skipped };
}

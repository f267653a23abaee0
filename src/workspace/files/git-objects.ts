// Git already has the bytes of clean files. Its object files are pinned by hard link in a repository of our own, so
// that they are still there after `rm -rf .git` or `git gc`.

import { createHash, randomUUID } from "node:crypto";
import { linkSync, readdirSync, rmSync, type Stats, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hasCode } from "../../core/errors.js";
import { lstatOrNothing, makePrivateFolder, namesOf, savePrivately, smallText } from "../../core/files.js";
import { below, isInside, pathOfName } from "../../core/paths.js";
import { pinned } from "../../core/pin.js";
import type { Project } from "../../core/project.js";
import { gitFolderOf, linkedGitFolder, outerGitFolders, shortHash } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { decodeWithStrays } from "../../core/strays.js";
import { ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { confine } from "../../sandbox/launcher.js";
import { gitObjectsProfile } from "../../sandbox/profiles.js";
import { statOf } from "../change-set/entry.js";
import { gitAsker, recordsOf } from "./ask-git.js";

/** A blob that holds exactly the bytes of a file. */
export interface GitBlob {
  id: string;
  size: number;
  /** Our repository that has it. */
  store: string;
  /** The file's change time as the index has it, in seconds and nanoseconds. */
  indexedCtime: [number, number];
}

/** An object that the project has dropped may still be needed by a run that is going on in another process. */
const droppedObjectMs = 60 * 60 * 1000;
const packName = /^[\w-]+\.(pack|idx)$/;
const objectFolder = /^([0-9a-f]{2}|pack)$/;
/** Settings that would let git overlook a change. */
const strictStat = ["-c", "core.trustctime=true", "-c", "core.checkStat=default", "-c", "core.ignoreStat=false"];
/** With these attributes a blob can have the file's size and other bytes. */
const unconverted = ":(attr:!filter !ident !working-tree-encoding)";
/** "H" is neither assume-unchanged nor skip-worktree. */
const plainRecord = /^(?: {2}[^\n]*\n)*H 100(?:644|755) ([0-9a-f]{40,64}) 0\t(.*)$/s;
/** What `--debug` says of an entry comes after its end, and so starts the next record. */
const ctimeLine = /^ {2}ctime: (\d+):(\d+)/;

export const objectStores = ({ records }: Pick<Project, "records">): string => join(records, "objects");

export const indexFile = (root: string): string => join(gitFolderOf(root), "index");

function pinFile(from: string, to: string): void {
  try {
    linkSync(pinned(from), to);
  } catch (error) {
    // Git has just packed it, or another process has just pinned it.
    if (!hasCode(error, "ENOENT", "EEXIST")) throw error;
  }
}

function pinPacks(objects: string, pins: string): void {
  const [from, to] = [below(objects, "pack"), below(pins, "pack")];
  makePrivateFolder(to);
  const known = new Set(readdirSync(to));
  for (const name of namesOf(from)) {
    const isNew = packName.test(name) && !known.has(name);
    if (isNew && statOf(below(from, name))?.isFile()) pinFile(below(from, name), below(to, name));
  }
}

/** A repository can have any number of loose objects, so only those with these ids are pinned. */
async function pinLoose({ objects, store }: Pinning, ids: string[], signal: AbortSignal): Promise<void> {
  const pins = join(store, "objects");
  const folders = new Set(namesOf(objects));
  const pinnedNames = new Map<string, Set<string>>();
  const pin = (id: string): void => {
    const [folder, name] = [id.slice(0, 2), id.slice(2)];
    if (!folders.has(folder)) return;
    const [from, to] = [join(objects, folder, name), below(pins, folder)];
    const known = pinnedNames.get(folder) ?? new Set(namesOf(to));
    pinnedNames.set(folder, known);
    if (known.has(name) || !statOf(from)?.isFile()) return;
    if (known.size === 0) makePrivateFolder(to);
    pinFile(from, below(to, name));
    known.add(name);
  };
  // In this order each of git's folders is opened once.
  await inSlices(ids.toSorted(), pin, signal);
}

/**
 * Lets go of the pins in `to` whose objects have long left `from`, and calls `onDrop` before it does. `to` takes the
 * time of `from` once it has no such pins.
 */
function dropStalePins(from: string, to: string, onDrop: () => void): void {
  const changedAt = lstatOrNothing(from)?.mtimeMs ?? 0;
  if (Math.abs((lstatOrNothing(to)?.mtimeMs ?? 0) - changedAt) < 0.01) return;
  const stale = namesOf(to).filter((name) => !lstatOrNothing(below(from, name)));
  const old = stale.filter((name) => Date.now() - (lstatOrNothing(below(to, name))?.ctimeMs ?? 0) > droppedObjectMs);
  if (old.length > 0) onDrop();
  for (const name of old) rmSync(below(to, name), { force: true });
  if (old.length === stale.length) utimesSync(to, changedAt / 1_000, changedAt / 1_000);
}

export interface Pinning {
  root: string;
  /** The repository's own folder of objects. */
  objects: string;
  store: string;
  /** While it stays the same, no process has let an object of the store go. */
  generation: string;
  /** When the repository's index was written. */
  indexedMs: number;
}

/** Where a repository's objects are, and where we pin them. */
export function objectsOf(project: Project, root: string): { objects: string; store: string } {
  const dotGit = join(root, ".git");
  const named = lstatOrNothing(dotGit)?.isDirectory() ? dotGit : linkedGitFolder(root);
  const outer = outerGitFolders({ ...project, worktree: root })?.common;
  const objects = join(outer ?? (named && isInside(named, project.worktree) ? named : dotGit), "objects");
  return { objects, store: join(objectStores(project), shortHash(objects)) };
}

/**
 * Pins the packs. `cleanFiles` pins the loose objects that it has a use for. Both throw where hard links cannot be made,
 * as between two file systems.
 */
export async function pinObjects(project: Project, root: string): Promise<Pinning> {
  const { objects, store } = objectsOf(project, root);
  makePrivateFolder(join(store, "refs"));
  const head = join(store, "HEAD");
  // Its time tells when the store was last used.
  if (smallText(head)) utimesSync(head, new Date(), new Date());
  else writeFileSync(head, "ref: refs/heads/none\n");
  const pins = join(store, "objects");
  makePrivateFolder(pins);
  const generationFile = join(store, "generation");
  const renew = (): string => {
    const fresh = randomUUID();
    savePrivately(generationFile, fresh);
    return fresh;
  };
  pinPacks(objects, pins);
  const folders = namesOf(pins).filter((name) => objectFolder.test(name));
  await inSlices(folders, (name) => dropStalePins(below(objects, name), below(pins, name), renew));
  const index = lstatOrNothing(indexFile(root));
  return { root, objects, store, generation: smallText(generationFile) || renew(), indexedMs: index?.mtimeMs ?? 0 };
}

/** The git of `query`, on one of our stores. */
function askStore(
  query: GitQuery,
  store: string,
  args: string[],
  ids: string[],
  signal?: AbortSignal,
): Promise<Buffer> {
  const isSha256 = (ids[0]?.length ?? 0) > 40;
  const format = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n";
  if (isSha256) savePrivately(join(store, "config"), format);
  const confinement = confine(query.confinement?.enforcer, () => gitObjectsProfile(store));
  const env = { ...query.env, GIT_DIR: store, GIT_CONFIG_GLOBAL: "/dev/null" };
  return gitAsker({ argv: query.argv, confinement, env }, signal)(store, args, `${ids.join("\n")}\n`);
}

/** The files of a repository that git takes to be clean. */
export interface CleanFiles {
  /** Pinned, by path. */
  blobs: Map<string, GitBlob>;
  /** When the index was written. */
  indexedMs: number;
}

/** The blob that holds the file's bytes, if there is one. */
export function exactBlob({ blobs, indexedMs }: CleanFiles, path: string, stat: Stats): GitBlob | undefined {
  const blob = blobs.get(path);
  if (!stat.isFile() || blob?.size !== stat.size || stat.ctimeMs > indexedMs) return undefined;
  // Git compares whole seconds, so it overlooks an edit in the second of its own look that kept the size and mtime.
  // It stores the nanoseconds all the same, unless it was built without them.
  const [seconds, nanoseconds] = blob.indexedCtime;
  return nanoseconds === 0 || Math.abs(seconds * 1e3 + nanoseconds / 1e6 - stat.ctimeMs) < 0.001 ? blob : undefined;
}

/** By name, the pinned blobs of the files that git stores as they are. */
async function plainBlobs(query: GitQuery, pin: Pinning, signal: AbortSignal): Promise<Map<string, GitBlob>> {
  const { root, store } = pin;
  const listed = await gitAsker(query, signal)(root, ["ls-files", "-z", "-s", "-v", "--debug", "--", unconverted]);
  const records = decodeWithStrays(listed).split("\0");
  const files = records.flatMap((record, index) => {
    const [, id, name] = plainRecord.exec(record) ?? [];
    const [, seconds = 0, nanoseconds = 0] = ctimeLine.exec(records[index + 1] ?? "") ?? [];
    const indexedCtime: GitBlob["indexedCtime"] = [Number(seconds), Number(nanoseconds)];
    return id && name ? [{ id, name, indexedCtime }] : [];
  });
  const blobs = new Map<string, GitBlob>();
  if (files.length === 0) return blobs;
  const ids = files.map(({ id }) => id);
  await pinLoose(pin, ids, signal);
  const answers = await askStore(query, store, ["cat-file", "--buffer", "--batch-check=%(objectsize)"], ids, signal);
  // A missing object gives NaN, which is no file's size.
  const sizes = answers.toString().split("\n").map(Number);
  for (const [index, { id, name, indexedCtime }] of files.entries()) {
    blobs.set(name, { id, size: sizes[index] ?? Number.NaN, store, indexedCtime });
  }
  return blobs;
}

export async function cleanFiles(query: GitQuery, pin: Pinning, signal: AbortSignal): Promise<CleanFiles> {
  const listDirty = [...strictStat, "diff-files", "-z", "--name-only", "--ignore-submodules"];
  const [blobs, dirty] = await Promise.all([
    plainBlobs(query, pin, signal),
    gitAsker(query, signal)(pin.root, listDirty),
  ]);
  for (const name of recordsOf(dirty)) blobs.delete(name);
  const byPath = new Map(Array.from(blobs, ([name, blob]) => [pathOfName(pin.root, name), blob]));
  return { blobs: byPath, indexedMs: pin.indexedMs };
}

export function isBlobOf({ id }: GitBlob, data: Buffer): boolean {
  const hash = createHash(id.length > 40 ? "sha256" : "sha1");
  return hash.update(`blob ${data.length}\0`).update(data).digest("hex") === id;
}

/** By id. One that is missing, or that something has tampered with, is left out. */
export async function readBlobs(query: GitQuery, blobs: GitBlob[]): Promise<Map<string, Buffer>> {
  const found = new Map<string, Buffer>();
  for (const store of new Set(blobs.map((blob) => blob.store))) {
    const own = blobs.filter((blob) => blob.store === store);
    const asking = askStore(
      query,
      store,
      ["cat-file", "--buffer", "--batch=%(objectsize)"],
      own.map(({ id }) => id),
    );
    const output = (await asking.catch(ignoring("reading git's objects"))) ?? Buffer.alloc(0);
    let at = 0;
    for (const blob of own) {
      const start = output.indexOf("\n", at) + 1;
      const size = Number(output.toString("latin1", at, start));
      const data = output.subarray(start, start + size);
      at = Number.isNaN(size) ? start : start + size + 1;
      if (isBlobOf(blob, data)) found.set(blob.id, data);
    }
  }
  return found;
}

// One spelling for each path: the one that its disk has stored. A disk that ignores case, or Unicode's forms, finds a
// file under many names, and rules and journals compare text. Each folder is asked, since one machine can have both kinds.

import fs, { type Stats } from "node:fs";
import { basename, dirname } from "node:path";
import { below, isInside, type Target } from "./paths.js";

// Taken before a worker puts these behind the gate.
const { lstatSync, statSync, readdirSync } = fs;
const realpath = fs.realpathSync.native;

const mostRemembered = 20_000;
const listingLifeMs = 1_000;
/** A file's time can lag this far behind the clock. */
const tickMs = 50;

interface Listing {
  names: Set<string>;
  ino: number;
  takenAt: number;
}

/** Folders that are spelled as stored, and in which a name with another case has been seen to mean another file. */
const heedingCase = new Set<string>();
/** The same for whole projects, so that the usual path costs no call to the system. */
const treesHeedingCase = new Set<string>();
const listings = new Map<string, Listing>();

const isAscii = (text: string): boolean => !/[^\0-\x7f]/.test(text);

const hasOneForm = (text: string): boolean => isAscii(text) || text.normalize("NFC") === text.normalize("NFD");

/** Each process that looks at a project's files passes on what the one probe of its disk has found. */
export function rememberDisk(project: { worktree: string; heedsCaseThroughout: boolean }): void {
  if (project.heedsCaseThroughout) treesHeedingCase.add(project.worktree);
  else treesHeedingCase.delete(project.worktree);
}

function isKnownAsStored(path: string): boolean {
  for (const tree of treesHeedingCase) if (isInside(path, tree)) return hasOneForm(path.slice(tree.length));
  return heedingCase.has(dirname(path)) && dirname(path) !== path && hasOneForm(basename(path));
}

/** The same for all the names that a disk which ignores case takes for one. */
export function folded(text: string): string {
  return isAscii(text) ? text.toUpperCase() : text.normalize("NFD").toLowerCase().toUpperCase().normalize();
}

/** What cannot be looked at keeps the spelling that it was given, and the call that uses it reports the cause. */
function quietly<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

const entryAt = (path: string): Stats | undefined => quietly(() => lstatSync(path, { throwIfNoEntry: false }));

/** Undefined for a name with no ASCII letter. Disks differ in which other letters they take for one. */
function inOtherCase(name: string): string | undefined {
  if (/[a-z]/.test(name)) return name.replace(/[a-z]/g, (letter) => letter.toUpperCase());
  return /[A-Z]/.test(name) ? name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) : undefined;
}

/** A rename changes the time of the entry and of its folder, so a listing holds if either is older than it. */
function namesIn(folder: string, entry: Stats): Set<string> {
  const stat = quietly(() => statSync(folder));
  if (!stat) return new Set();
  const now = Date.now();
  const known = listings.get(folder);
  const isRecent = known?.ino === stat.ino && now - known.takenAt < listingLifeMs;
  if (isRecent && Math.min(entry.ctimeMs, stat.ctimeMs) < known.takenAt - tickMs) return known.names;
  const names = new Set(quietly(() => readdirSync(folder)));
  if (listings.size >= 100) listings.clear();
  listings.set(folder, { names, ino: stat.ino, takenAt: now });
  return names;
}

function listedName(folder: string, name: string, entry: Stats): string {
  const names = namesIn(folder, entry);
  if (names.has(name)) return name;
  const wanted = folded(name);
  const isEntry = (other: string): boolean => entryAt(below(folder, other))?.ino === entry.ino;
  const all = [...names];
  const alike = all.filter((other) => folded(other) === wanted);
  // A disk may know more names for a file than those, such as Windows' short ones.
  return (alike.length === 1 ? alike[0] : (alike.find(isEntry) ?? all.find(isEntry))) ?? name;
}

/** The name under which `folder` has what `name` finds there, or `name` if it finds nothing. `folder` is as stored. */
export function storedName(folder: string, name: string): string {
  if (isKnownAsStored(below(folder, name))) return name;
  const entry = entryAt(below(folder, name));
  if (!entry) return name;
  // A disk that heeds case may still ignore Unicode's forms.
  const otherForm = [name.normalize("NFC"), name.normalize("NFD")].find((form) => form !== name);
  const otherCase = inOtherCase(name);
  const findsEntry = (other?: string): boolean => other !== undefined && entryAt(below(folder, other)) !== undefined;
  const hasOnlyOtherLetters =
    otherCase === undefined && !heedingCase.has(folder) && folded(name) !== name.toLowerCase();
  if (hasOnlyOtherLetters || findsEntry(otherForm) || findsEntry(otherCase)) return listedName(folder, name, entry);
  if (heedingCase.size >= mostRemembered) heedingCase.clear();
  // A file that has gone meanwhile is not found in either case, which says nothing of its folder.
  if (otherCase !== undefined && entryAt(below(folder, name))?.ctimeMs === entry.ctimeMs) heedingCase.add(folder);
  return name;
}

/** On Windows a drive's letter has either case, and may stand for a folder or a share. */
function spelledRoot(root: string): string {
  if (root === "/") return root;
  return (quietly(() => realpath(root)) ?? root).replace(/^[a-z]:/, (drive) => drive.toUpperCase());
}

/** The absolute, normal `path` as its disk spells it, as far as it exists. Links keep their names. */
export function spelled(path: string): string {
  if (isKnownAsStored(path)) return path;
  const folder = dirname(path);
  if (folder === path) return spelledRoot(path);
  const storedFolder = heedingCase.has(folder) ? folder : spelled(folder);
  return below(storedFolder, storedName(storedFolder, basename(path)));
}

/** Whether names in the folder find files whatever their case. An empty or missing one is like the one above it. */
export function ignoresCase(folder: string): boolean {
  if (heedingCase.has(folder)) return false;
  const names = quietly(() => readdirSync(folder)) ?? [];
  for (const name of names) {
    const other = inOtherCase(name);
    if (other === undefined) continue;
    if (entryAt(below(folder, other))) return !names.includes(other);
    if (entryAt(below(folder, name))) return false;
  }
  return dirname(folder) !== folder && ignoresCase(dirname(folder));
}

/** For a new name that leads to the file which is giving it up: the target with its last part as the script spelled it. */
export function asNewName(target: Target): Target {
  const name = basename(target.given);
  const renamed = (path: string): string =>
    folded(basename(path)) === folded(name) ? below(dirname(path), name) : path;
  return { ...target, real: renamed(target.real), named: target.named && renamed(target.named) };
}

/** Where a move ends. It may change only the case of a name. */
export const destinationOf = (from: Target, to: Target): Target => (from.real === to.real ? asNewName(to) : to);

import { readlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { CodeModeError, systemError } from "../core/errors.js";
import { lstatOrNothing, realOrNothing } from "../core/files.js";
import { homeFolder } from "../core/home.js";
import { ancestorsOf, isInside, withSlashes } from "../core/paths.js";
import { isPinned, withoutDoor } from "../core/pin.js";
import type { Project } from "../core/project.js";
import { forksFolder } from "./forks/tree.js";

const maxLinks = 40;
/** Kept until the next await, which serves a loop over the files of one folder. */
let lastRealFolder: string | undefined;

/** A path as a script gives it. */
export function absolutePath(given: string, directory: string): string {
  // A lone surrogate would reach the disk as a stray byte, in a name that no rule has seen.
  const path = given.toWellFormed();
  return withSlashes(path).startsWith("~/") ? join(homeFolder(), path.slice(2)) : resolve(directory, path);
}

function isRealFolder(folder: string): boolean {
  if (folder === lastRealFolder || isPinned(folder)) return true;
  if (realOrNothing(folder) !== folder) return false;
  if (lastRealFolder === undefined) queueMicrotask(() => (lastRealFolder = undefined));
  lastRealFolder = folder;
  return true;
}

/**
 * The absolute `path` with its links resolved as a sandbox would resolve them. `toHost` gives the host's path for one
 * of the sandbox's, or undefined for a folder that only leads to mounts. The result is the sandbox's path.
 */
export function resolveLinks(path: string, follow: boolean, toHost: (path: string) => string | undefined): string {
  let current = path;
  for (let links = 0; links < maxLinks; links++) {
    const parent = dirname(toHost(current) ?? current);
    const way = isRealFolder(parent) ? [current] : ancestorsOf(current).reverse();
    const link = way
      .slice(0, follow ? undefined : -1)
      .find((part) => lstatOrNothing(toHost(part) ?? "")?.isSymbolicLink());
    if (!link) return current;
    current = resolve(dirname(link), readlinkSync(toHost(link) ?? link), `.${current.slice(link.length)}`);
  }
  throw systemError("ELOOP");
}

export function refuseRecords(project: Project, real: string): void {
  if (!isInside(real, project.allRecords) && !isInside(withoutDoor(real), forksFolder(project))) return;
  throw new CodeModeError("DENIED", "that folder holds code_mode's own records.", "No script may read or change them.");
}

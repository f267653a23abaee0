// The words for a path that is not what a call needs.

import { basename, dirname } from "node:path";
import { CodeModeError, systemError } from "../core/errors.js";
import { lstatOrNothing } from "../core/files.js";
import type { Target } from "../core/paths.js";
import { ancestorsOf } from "../core/paths.js";
import { nearest } from "../core/suggest.js";
import type { FileView } from "./change-set/walk.js";
import { onDisk } from "./change-set/walk.js";

/** ENOENT, with the neighbour that was most likely meant. */
export function missing({ given, real, root, zone }: Target, view = onDisk): CodeModeError {
  const first = ancestorsOf(real).findLast((path) => !lstatOrNothing(view.at(path))) ?? real;
  const parent = lstatOrNothing(view.at(dirname(first)));
  if (!parent?.isDirectory()) return systemError("ENOTDIR");
  const wrong = basename(first);
  const ending = wrong + real.slice(first.length);
  if (zone === "outside" || first === root || !given.endsWith(ending)) return systemError("ENOENT");
  const names = view
    .entriesIn(dirname(first))
    .slice(0, 5_000)
    .map(([name]) => name.toWellFormed())
    .sort();
  const stem = (name: string): string => name.replace(/(?<=.)\.[^.]*$/, "").toLowerCase();
  const near = names.find((name) => stem(name) === stem(wrong)) ?? nearest(wrong, names);
  return systemError(
    "ENOENT",
    near && `Did you mean ${given.slice(0, -ending.length)}${near}${real.slice(first.length)}?`,
  );
}

/** What the system says to a new name whose folder is not there. */
export function missingFolder(path: string, view: FileView): CodeModeError {
  const nearestThere = ancestorsOf(dirname(path))
    .map((above) => lstatOrNothing(view.at(above)))
    .find(Boolean);
  return systemError(nearestThere?.isDirectory() ? "ENOENT" : "ENOTDIR");
}

/** Resolving a path drops its last slash, and a file would then take the name that was meant for a folder. */
export function refuseFolderName(path: string): void {
  if (path.endsWith("/")) throw new CodeModeError("EISDIR", `${path} names a folder.`, "Add the file's name to it.");
}

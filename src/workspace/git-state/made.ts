// A repository that a run made is taken back whole: its `.git` is set aside in the state folder, and can come back.

import { cpSync, renameSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { hasCode } from "../../core/errors.js";
import { lstatOrNothing, makePrivateFolder } from "../../core/files.js";
import { isInside } from "../../core/paths.js";
import { pinned, unpinAll } from "../../core/pin.js";
import type { Project } from "../../core/project.js";
import { linkedGitFolder, rootsOf } from "../../core/project.js";
import { isSince } from "../files/seen.js";
import type { Journal } from "../journal/journal.js";

export const madeEnding = ".made";

/** Its `.git`, and the folder that this names if that is as new, as a submodule's is. A worktree's entry is an item. */
export function partsMade(project: Project, root: string, sinceMs: number): string[] {
  const parts = [join(root, ".git")];
  const linked = linkedGitFolder(root);
  if (!linked || lstatOrNothing(join(linked, "commondir"))) return parts;
  const isNew = isSince(lstatOrNothing(linked)?.birthtimeMs ?? 0, sinceMs);
  return isNew && rootsOf(project).some((each) => isInside(linked, each)) ? [...parts, linked] : parts;
}

export const keptAt = ({ file, runId }: Journal, name: string): string => join(dirname(file), runId + madeEnding, name);

function move(from: string, to: string): void {
  if (lstatOrNothing(to)) throw new Error("its name is taken");
  try {
    renameSync(pinned(from), pinned(to));
  } catch (error) {
    if (!hasCode(error, "EXDEV")) throw error;
    cpSync(pinned(from).toString(), pinned(to).toString(), {
      recursive: true,
      verbatimSymlinks: true,
      preserveTimestamps: true,
    });
    rmSync(pinned(from), { recursive: true });
  } finally {
    unpinAll();
  }
}

export function setAside(parts: string[], folder: string): void {
  makePrivateFolder(folder);
  for (const [index, part] of parts.entries()) move(part, join(folder, `${index}`));
}

export function bringBack(parts: string[], folder: string): void {
  for (const [index, part] of [...parts.entries()].reverse()) move(join(folder, `${index}`), part);
}

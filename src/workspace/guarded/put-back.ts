// Puts a guarded file back after a command has changed it. This is no step of the run, or an undo would bring the
// command's version back, so the replaced bytes are kept in a folder of their own.

import { chmodSync, cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join, parse } from "node:path";
import { lstatOrNothing, makePrivateFolder, replaceAtomically } from "../../core/files.js";
import { isInside, relativeTo } from "../../core/paths.js";
import { pinned, unpinAll } from "../../core/pin.js";
import type { Project } from "../../core/project.js";
import { spelled } from "../../core/spelling.js";
import { statOf, type Version } from "../change-set/entry.js";

export const putBackFolders = ({ records }: Pick<Project, "records">): string => join(records, "put-back");

/** Through pinned folders, since a command that is still running could swap one for a link. */
function makeFolder(folder: string): void {
  if (lstatOrNothing(folder)) return;
  makeFolder(dirname(folder));
  mkdirSync(pinned(folder));
}

function remove(path: string): void {
  if (statOf(spelled(path))) rmSync(pinned(path), { recursive: true });
  unpinAll();
}

const copy = (from: string, to: string): void => cpSync(from, to, { recursive: true, verbatimSymlinks: true });

/** What one check has replaced. */
export class Replaced {
  #folder: string | undefined;

  constructor(private readonly project: Project) {}

  /** Undefined where the commands had only removed files. */
  get folder(): string | undefined {
    return this.#folder;
  }

  #keptAt(path: string): string {
    const { worktree } = this.project;
    makePrivateFolder(putBackFolders(this.project));
    this.#folder ??= mkdtempSync(join(putBackFolders(this.project), "at-"));
    return join(
      this.#folder,
      isInside(path, worktree) ? relativeTo(worktree, path) : path.slice(parse(path).root.length),
    );
  }

  /** Nothing is replaced unless it has been kept. */
  putBack(path: string, { entry, data }: Version): void {
    if (entry.kind !== "absent" && entry.kind !== "link" && !data) throw new Error("its old bytes are not known");
    const found = statOf(spelled(path));
    if (found) copy(pinned(path).toString(), this.#keptAt(path));
    if (entry.kind !== "file" || found?.isDirectory()) remove(path);
    if (entry.kind !== "absent") makeFolder(dirname(path));
    if (entry.kind === "link") symlinkSync(entry.target, pinned(path));
    if (entry.kind !== "file" || !data) return;
    replaceAtomically(pinned(path).toString(), data, entry.mode);
    // The umask may have taken bits away.
    if (statOf(spelled(path))?.mode !== (entry.mode | 0o100000)) chmodSync(pinned(path), entry.mode);
  }

  /** Makes the command's change again. */
  bringBack(path: string): void {
    const kept = this.#folder && this.#keptAt(path);
    remove(path);
    if (kept && lstatOrNothing(kept)) copy(kept, pinned(path).toString());
  }

  discard(): void {
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true });
  }
}

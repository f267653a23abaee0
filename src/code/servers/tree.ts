// A workspace as a language server sees it. Every path in this folder is one that the workspace's commands would use.
import { join, relative, resolve, sep } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import type { Target } from "../../core/paths.js";
import { ancestorsOf, isInside, relativeTo, shownPath } from "../../core/paths.js";
import type { CommandPlace } from "../../sandbox/commands.js";
import type { Workspace } from "../../workspace/workspace.js";

export class Tree {
  readonly place: CommandPlace;
  readonly root: string;
  /** Where the host finds `root`. */
  readonly realRoot: string;

  constructor(readonly workspace: Workspace) {
    this.place = workspace.layout.commandPlace(undefined, "");
    if (!this.place.worktree) throw new CodeModeError("UNSUPPORTED", "a named sandbox has no language servers.");
    this.root = this.place.worktree;
    this.realRoot = this.locate(this.root).real;
  }

  locate(path: string): Target {
    return this.workspace.layout.locate(path, "read", true);
  }

  /** Resolves a path that a script gave. Links are not followed. */
  absolute(given: string): string {
    return resolve(this.place.cwd, given);
  }

  pathOf({ real }: Target): string {
    return isInside(real, this.realRoot) ? join(this.root, relative(this.realRoot, real)) : real;
  }

  /** Like `pathOf`, but throws for a target outside the project. */
  ownPathOf(target: Target): string {
    const path = this.pathOf(target);
    if (isInside(path, this.root)) return path;
    throw new CodeModeError("UNSUPPORTED", `${target.given} is outside the project, where no language server looks.`);
  }

  /** Whether it is the project's own code, and not a package's or a toolchain's. */
  owns(path: string): boolean {
    return isInside(path, this.root) && !relative(this.root, path).split(sep).some(isPackagesFolder);
  }

  shown(path: string): string {
    return shownPath({ directory: this.place.cwd, worktree: this.root }, path);
  }

  has(path: string): boolean {
    return lstatOrNothing(join(this.realRoot, relativeTo(this.root, path))) !== undefined;
  }

  /** From `folder` up to the root. */
  foldersFrom(folder: string): string[] {
    return ancestorsOf(folder).filter((each) => isInside(each, this.root));
  }

  read(path: string): Promise<Buffer> {
    return this.workspace.read(this.locate(path));
  }
}

export const packagesFolders = ["node_modules", "site-packages"];
export const isPackagesFolder = (name: string): boolean => packagesFolders.includes(name);

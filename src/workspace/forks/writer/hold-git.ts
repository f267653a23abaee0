// Keeps an overlay on the commit and the index of its start. Its files stay as they were, so after a commit in the
// project git would take them for the fork's undoing of that commit.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { isInside } from "../../../core/paths.js";
import { pinned } from "../../../core/pin.js";
import type { Project } from "../../../core/project.js";
import { gitFolderOf, outerGitFolders } from "../../../core/project.js";
import { setFileMode } from "../../change-set/disk.js";
import { inspectQuietly, statOf } from "../../change-set/entry.js";
import type { ForkTree } from "../tree.js";
import { onHost } from "../tree.js";

/** Any change makes the overlay copy the file, and this one changes nothing. False if it is not there. */
function copyUp(file: string): boolean {
  const stat = statOf(file);
  if (stat?.isFile()) setFileMode(file, stat.mode & 0o7777);
  return stat !== undefined;
}

const textOf = (file: string): string => inspectQuietly(file).data?.toString() ?? "";

/** Call it before anything has run in the fork. */
export function holdGit(project: Project, tree: ForkTree): void {
  const own = gitFolderOf(project.worktree);
  const common = outerGitFolders(project)?.common ?? own;
  if (!tree.roots.some((root) => isInside(own, root))) return;
  const head = onHost(tree, join(own, "HEAD"));
  copyUp(head);
  copyUp(onHost(tree, join(own, "index")));

  const branch = /^ref: (refs\/heads\/(?!.*\.\.).+)/.exec(textOf(head))?.[1];
  if (!branch) return;
  const file = onHost(tree, join(common, branch));
  if (copyUp(file)) return;
  // The project's next commit would make a file that overrides the packed entry.
  const packed = textOf(onHost(tree, join(common, "packed-refs"))).split("\n");
  const id = packed.find((line) => line.endsWith(` ${branch}`))?.split(" ")[0];
  if (!id) return;
  let folder = onHost(tree, common);
  for (const name of dirname(branch).split("/")) {
    folder = join(folder, name);
    if (!statOf(folder)) mkdirSync(pinned(folder));
  }
  writeFileSync(pinned(file), `${id}\n`, { flag: "wx" });
}

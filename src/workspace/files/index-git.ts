// Starts the gits that tell what is ignored, so that they see one workspace's files.

import { existsSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { makePrivateFolder, savePrivately } from "../../core/files.js";
import type { Target } from "../../core/paths.js";
import { ancestorsOf, isInside } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { hasRepository } from "../../core/project.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import type { Mount } from "../../sandbox/mounts.js";
import { readOnly } from "../../sandbox/mounts.js";
import type { Layout } from "../layout.js";
import type { AskGit } from "./ask-git.js";
import { gitAsker } from "./ask-git.js";

/** The top of a tree of files. No repository or ignore rule above it counts. */
export type Root = Pick<Target, "root" | "identity">;

export interface GitSetting {
  project: Project;
  layout: Pick<Layout, "forHelper" | "innerPath">;
  /** Undefined where git is missing. */
  query: GitQuery | undefined;
  signal: AbortSignal;
}

const inTurn = pLimit(8);

/** The root of the nearest repository around `folder`, or else `root`. */
export function repositoryAround(folder: string, root: string): string {
  return ancestorsOf(folder).find((path) => isInside(path, root) && hasRepository(path)) ?? root;
}

export class IndexGit {
  constructor(
    readonly setting: GitSetting,
    private readonly tree: Root,
  ) {}

  /** A repository with nothing in it. With it git applies the ignore rules of a folder that has none. */
  get emptyRepository(): string {
    const folder = join(this.setting.project.caches, "empty-repository");
    if (existsSync(join(folder, "HEAD"))) return folder;
    makePrivateFolder(join(folder, "objects"));
    makePrivateFolder(join(folder, "refs"));
    savePrivately(join(folder, "HEAD"), "ref: refs/heads/none\n");
    return folder;
  }

  /** Its git sees the tree, and the folders of ours in `shown`. It takes a `cwd` as the host knows it. */
  asker(shown: string[] = [], onWarning?: (text: string) => void): AskGit {
    const { project, layout, query, signal } = this.setting;
    if (!query) throw new Error("git is not on PATH");
    const { root, identity } = this.tree;
    const more: Mount[] = shown.map(readOnly);
    if (root !== project.worktree) more.push({ kind: "read", path: root, identity });
    const confinement = query.confinement && {
      ...query.confinement,
      profile: { ...query.confinement.profile, mounts: [...query.confinement.profile.mounts, ...more] },
    };
    return (folder, ...rest) => {
      const { cwd, ...launch } = layout.forHelper({ ...query, confinement, cwd: folder });
      return inTurn(() => gitAsker(launch, signal, onWarning)(cwd, ...rest));
    };
  }
}

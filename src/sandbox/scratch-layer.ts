// Lets a query write in the repository, as a clean filter may have to, with nothing of that kept.

import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { makePrivateFolder } from "../core/files.js";
import { type Project, rootsOf } from "../core/project.js";
import { ignoring } from "../core/trace.js";
import type { Confinement } from "./launcher.js";
import { type Mount, writable } from "./mounts.js";
import { Overlays, unmount } from "./overlay.js";

const overlays = new Overlays();

/** `work` gets `confinement` with a layer over the project and its repository, or as it is where no overlay can be had. */
export async function withScratchLayer<T>(
  project: Project,
  confinement: Confinement,
  work: (confinement: Confinement) => Promise<T>,
): Promise<T> {
  const { enforcer, profile, fork } = confinement;
  const { worktree } = project;
  const roots = rootsOf(project);
  makePrivateFolder(join(project.caches, "tmp"));
  const folder = mkdtempSync(join(project.caches, "tmp", "layer-"));
  const pointOf = (root: string): string => join(folder, `mount-${roots.indexOf(root)}`);
  const layers = roots.map((root, index) => ({
    lowers: [fork?.sources.get(root) ?? root],
    folder: join(folder, `layer-${index}`),
    mountPoint: pointOf(root),
  }));
  const overlay = await overlays.mount(layers, enforcer, fork?.entry).catch(ignoring("mounting a layer for a query"));
  try {
    if (!overlay) return await work(confinement);
    const mounts: Mount[] = [
      { kind: "memory", path: "/tmp" },
      ...profile.mounts,
      ...[worktree, ...roots].map(writable),
    ];
    const sources = new Map(roots.map((root) => [root, pointOf(root)]));
    return await work({ enforcer, profile: { ...profile, mounts }, fork: { entry: overlay.entry, sources } });
  } finally {
    // Unmounting flushes the whole disk, so the answer does not wait for it.
    void unmount(overlay)
      .then(() => rm(folder, { recursive: true, force: true }))
      .catch(ignoring("removing a query's layer"));
  }
}

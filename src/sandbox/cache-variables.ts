// Two tools need more than a mount to keep their caches apart.

import { join } from "node:path";
import { smallText } from "../core/files.js";
import { ancestorsOf, isInside } from "../core/paths.js";
import type { Project } from "../core/project.js";
import type { CacheView, PrivateCache } from "./caches.js";
import { cargoHome } from "./toolchains.js";

const foldersOf = ({ directory, worktree }: Project): string[] =>
  ancestorsOf(directory).filter((folder) => isInside(folder, worktree));

/** For a fork without mounts: a target folder of its own, where cargo's is not the project's own. */
export function cargoVariables(project: Project, ownCaches: string): Record<string, string> {
  const settingsIn = (folder: string): string[] =>
    ["config.toml", "config"].map((name) => smallText(join(folder, name)));
  const { CARGO_TARGET_DIR, CARGO_BUILD_TARGET_DIR } = process.env;
  const inProject = foldersOf(project).flatMap((folder) => settingsIn(join(folder, ".cargo")));
  const isShared =
    /^([/\\]|[a-z]:|\.\.)/i.test(CARGO_TARGET_DIR ?? CARGO_BUILD_TARGET_DIR ?? "") ||
    settingsIn(cargoHome()).some((text) => /^\s*(build\.)?target-dir\s*=/m.test(text)) ||
    inProject.some((text) => /^\s*(build\.)?target-dir\s*=\s*["']([/\\]|[a-z]:|\.\.)/im.test(text));
  return isShared ? { CARGO_TARGET_DIR: join(ownCaches, "cargo-target") } : {};
}

const isYarnCache = ({ path }: PrivateCache): boolean => /yarn\/berry(\/cache)?$/.test(path);

/** Yarn 2 and later use Plug'n'Play unless they are told otherwise. Yarn 1 ignores the variables for it. */
function mayUsePlugNPlay(project: Project): boolean {
  const settings = ancestorsOf(project.directory).map((folder) => smallText(join(folder, ".yarnrc.yml")));
  const linker = process.env.YARN_NODE_LINKER ?? /^nodeLinker:\s*["']?([\w-]+)/m.exec(settings.join("\n"))?.[1];
  return linker === undefined || linker === "pnp";
}

/**
 * Under Plug'n'Play a project runs its packages out of the cache, and nothing outside sees what commands add to ours. So
 * Yarn is told to keep them in the project's `.yarn/cache`. It still takes them from the global cache where they are there.
 */
export function yarnVariables(project: Project, caches: PrivateCache[]): Record<string, string> {
  return caches.some(isYarnCache) && mayUsePlugNPlay(project) ? { YARN_ENABLE_GLOBAL_CACHE: "false" } : {};
}

/**
 * Without an overlay commands get only our caches, but for Plug'n'Play: what was installed outside runs out of the user's
 * own. That one is shown read-only, and Yarn is told not to write there.
 */
export function withoutLayers(caches: PrivateCache[], variables: Record<string, string>): CacheView {
  const isShown = (cache: PrivateCache): boolean =>
    "YARN_ENABLE_GLOBAL_CACHE" in variables && isYarnCache(cache) && cache.users !== undefined;
  return {
    caches: caches.map((cache) => (isShown(cache) ? { ...cache, isReadOnly: true } : { ...cache, users: undefined })),
    variables: caches.some(isShown) ? { ...variables, YARN_ENABLE_MIRROR: "false" } : variables,
  };
}

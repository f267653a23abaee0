// Without mounts, commands get a home folder of ours, whose links lead to what mounts would have put in the real one.
// A tool then finds the copy of its settings, and takes a hidden file for missing, where a refusal would stop it.

import { mkdirSync, readlinkSync, symlinkSync, unlinkSync } from "node:fs";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import { lstatOrNothing, makePrivateFolder, namesOf, realOrNothing } from "../../core/files.js";
import { isInside } from "../../core/paths.js";
import { type Project, shortHash } from "../../core/project.js";
import { attempt } from "../../core/trace.js";
import { layout, type Mount, mountAt, type Profile, sourceOf } from "../mounts.js";
import { shownAt } from "../obstacles/sight.js";
import { javaVariables, placeVariables } from "../toolchains.js";

/** A command may have written in our caches, so no link that is found there is followed, and nothing else is replaced. */
function makeLink(at: string, target: string): void {
  const stat = lstatOrNothing(at);
  if (stat && (!stat.isSymbolicLink() || readlinkSync(at) === target)) return;
  if (stat) unlinkSync(at);
  symlinkSync(target, at);
}

function makeFolder(at: string): void {
  if (lstatOrNothing(at)?.isSymbolicLink()) unlinkSync(at);
  mkdirSync(at, { recursive: true });
}

const isCache = (mount: Mount | undefined): boolean => mount?.kind === "write" && mount.cache !== undefined;

class LinkTree {
  /** The folders that were made for caches. */
  readonly writable: Mount[] = [];

  /** `copies` is the folder of the settings' copies. */
  constructor(
    private readonly mounts: Mount[],
    private readonly copies: string,
  ) {}

  #below(path: string): Mount[] {
    return this.mounts.filter((mount) => mount.path !== path && isInside(mount.path, path));
  }

  /** Whether the real `path`, and all below it, is what the mounts would show. */
  isInPlace(path: string): boolean {
    return [path, ...this.#below(path).map((mount) => mount.path)].every((each) => {
      const shown = shownAt(this.mounts, each);
      return shown !== undefined && realOrNothing(shown) === realOrNothing(each);
    });
  }

  /** Makes `at` look as the mounts would make `path` look. */
  build(path: string, at: string): void {
    const below = this.#below(path);
    const shown = shownAt(this.mounts, path);
    if (below.length === 0 || this.isInPlace(path)) {
      if (shown) makeLink(at, shown);
      return;
    }
    const names = new Set(below.map((mount) => relative(path, mount.path).split(sep)[0] ?? ""));
    const mount = mountAt(this.mounts, path);
    const isCacheRoot = isCache(mount) && mount?.path === path;
    // A cache outlasts this host and is shared with others, so it cannot hold a link to this host's copies.
    const isKept = shown && isCacheRoot && !below.some((each) => isInside(sourceOf(each), this.copies));
    if (isKept) makeLink(at, shown);
    else makeFolder(at);
    if (isCacheRoot && !isKept) this.writable.push({ kind: "write", path: at, cache: "ours" });
    if (shown && !isCache(mount)) for (const name of namesOf(shown)) names.add(name);
    for (const name of names)
      attempt(`linking ${name}`, () => this.build(join(path, name), join(isKept ? shown : at, name)));
  }
}

export interface LinkedHome {
  profile: Profile;
  env: Record<string, string>;
  /** What the variables held that now lead to links. */
  realPlaces?: Record<string, string>;
}

/**
 * Leads HOME, and the variables that move a tool's files, to trees of links in `homes`. Tools store paths through these
 * trees, so a tree stays, and its name depends on nothing that is one host's, such as the `copies` of settings.
 */
export function withLinkedHome(
  { profile, env }: LinkedHome,
  project: Project,
  { homes, copies }: { homes: string; copies: string },
): LinkedHome {
  // Our own folders, such as tmp, are reached by their real paths.
  const mounts = layout(profile).filter((mount) => "source" in mount || !isInside(mount.path, project.caches));
  const tree = new LinkTree(mounts, copies);
  const lasting = mounts.map((mount) => mount.path).filter((path) => !isInside(path, project.caches));
  const moved: Record<string, string> = {};
  const realPlaces: Record<string, string> = {};
  makePrivateFolder(homes);
  for (const name of placeVariables) {
    const path = env[name];
    if (!path || !isAbsolute(path) || tree.isInPlace(resolve(path))) continue;
    const shown = lasting.filter((each) => isInside(each, resolve(path)));
    realPlaces[name] = path;
    moved[name] = join(homes, `${name}-${shortHash([path, ...shown].join())}`);
    if (name === "HOME") makeFolder(moved[name]);
    tree.build(resolve(path), moved[name]);
  }
  return {
    profile: { ...profile, mounts: [...profile.mounts, ...tree.writable] },
    env: { ...env, ...moved, ...(moved.HOME && javaVariables({ ...env, ...moved })) },
    realPlaces,
  };
}

// Folders of ours that are mounted where toolchains keep their downloads. Each is at the user's own path, because tools
// write that path into the project, as pnpm does.

import { mkdirSync, readlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { eventualPath, lstatOrNothing, namesOf, realOrNothing } from "../core/files.js";
import { homeFolder, xdgFolder } from "../core/home.js";
import { ancestorsOf, isInside } from "../core/paths.js";
import { attempt } from "../core/trace.js";
import { hopsOf } from "./links.js";
import { findProgram, isShowable, isTooWide, pathEntries, secrets } from "./machine.js";
import { isInSight, type Mount, mountAt, readOnly, type Secret, withUnseen } from "./mounts.js";
import { openTmp } from "./path-rules/surroundings.js";
import { packageRoot } from "./runtime.js";
import { type Cache, toolchains } from "./toolchains.js";

export interface PrivateCache extends Cache {
  /** Ours. */
  source: string;
  /** The user's own is in sight at `path`, so ours is seen at `source`, and `variable` leads there. */
  isMoved: boolean;
  /** The user's own, to go under ours. */
  users?: string;
  /** The user's own is shown, in place of ours. */
  isReadOnly?: boolean;
}

/** The caches as one workspace's commands get them. */
export interface CacheView {
  caches: PrivateCache[];
  /** The mount namespace that has the overlays. */
  layers?: { entry: string[]; door: string };
  variables?: Record<string, string>;
  /** Without mounts: where this host makes its home folders of links. */
  homes?: string;
}

export interface CachePlaces {
  /** Holds ours. No sandbox sees it whole, so no command can swap one of them for a link. */
  folder: string;
  /** Where the user's settings have moved caches to. */
  moved: Cache[];
  worktree: string;
  allowRead: string[];
  allowWrite: string[];
}

/** The real path of the user's own cache, if commands may read all of it. */
function usersCache({ path, holds }: Cache, changeable: string[], withheld: Secret[]): string | undefined {
  if (holds !== "packages" && holds !== "installs") return undefined;
  const real = realOrNothing(path);
  if (!real) return undefined;
  const stat = lstatOrNothing(real);
  if (!stat?.isDirectory() || !isShowable(path, withheld)) return undefined;
  // An ordinary user's overlay cannot change what has another owner or group.
  const isOwn = stat.uid === process.geteuid?.() && stat.gid === process.getegid?.();
  if (!isOwn && process.geteuid?.() !== 0) return undefined;
  // A link that a command could have made must bring nothing into sight.
  const hops = ancestorsOf(path).flatMap(hopsOf);
  if (hops.some((hop) => changeable.some((folder) => isInside(hop, folder)))) return undefined;
  return withheld.some((secret) => isInside(secret.path, real)) ? undefined : real;
}

export function privateCaches({ folder, moved, worktree, allowRead, allowWrite }: CachePlaces): PrivateCache[] {
  const home = homeFolder();
  const known = toolchains();
  const withheld = secrets(known.flatMap(({ settings = [] }) => settings.map(({ path }) => path)));
  const wanted: Cache[] = [
    ...known.flatMap(({ caches = [] }) => caches),
    ...moved.filter(({ path }) => !isTooWide(eventualPath(path), home)),
  ];
  const caches: PrivateCache[] = [];
  for (const cache of wanted) {
    const isAmong = (folders: string[]): boolean => folders.some((each) => isInside(cache.path, each));
    const isRepeated = wanted.find(({ path }) => path === cache.path) !== cache;
    if (isRepeated || isAmong(allowWrite)) continue;
    const isMoved = isAmong([worktree, ...allowRead]);
    if (isMoved && !cache.variable) continue;
    const users = isMoved ? undefined : usersCache(cache, [worktree, ...allowWrite], withheld);
    // With nothing of the user's to read, a cache inside another needs no mount of its own.
    const isCovered = caches.some((outer) => !outer.isMoved && isInside(cache.path, outer.path));
    if (isCovered && !users && cache.holds !== "builds") continue;
    const name = isInside(cache.path, home) ? relative(home, cache.path) : cache.path;
    const source = join(folder, encodeURIComponent(name));
    mkdirSync(source, { recursive: true });
    caches.push({ ...cache, source, isMoved, users });
  }
  return caches;
}

/**
 * Without mounts nothing can lie over the user's packages, so commands use and add to the user's own. They also get the
 * caches that are named by their full path, which no link of ours could lead elsewhere. The rest are ours.
 */
export function cachesInPlace(places: CachePlaces): PrivateCache[] {
  const known = toolchains();
  const settings = known.flatMap((tool) => tool.settings ?? []).map(({ path }) => path);
  const neverWritten = [...pathEntries(), ...settings, packageRoot].map(eventualPath);
  const isOnlyCache = (path: string): boolean => !neverWritten.some((each) => isInside(each, eventualPath(path)));
  const recorded = known
    .flatMap(({ caches = [] }) => caches)
    .filter(({ recordedBy }) => recordedBy && findProgram(recordedBy));
  const named = [...recorded, ...places.moved].filter(
    ({ path }) => !isInside(path, places.worktree) && isOnlyCache(path),
  );
  for (const { path } of named) attempt("making a cache", () => mkdirSync(path, { recursive: true }));
  const hidden = secrets();
  const usual = privateCaches({ ...places, allowWrite: [...places.allowWrite, ...openTmp()], moved: [] });
  return [
    ...usual.map(({ users, ...cache }) => (users && isOnlyCache(users) ? { ...cache, source: users } : cache)),
    ...named.filter(({ path }) => isShowable(path, hidden)).map(inPlace),
  ];
}

export const inPlace = (cache: Cache): PrivateCache => ({ ...cache, source: cache.path, isMoved: false });

/** No mount point can be made in a read-only folder, so the nearest one that exists is built anew from its entries. */
function roomFor(path: string, mounts: Mount[], hidden: Secret[]): Mount[] {
  const folder = ancestorsOf(path).find((each) => lstatOrNothing(each)) ?? path;
  if (folder === path || !isInSight(mounts, folder)) return [];
  const entries = namesOf(folder)
    .map((name) => join(folder, name))
    .filter((entry) => !hidden.some((secret) => secret.path === realOrNothing(entry)))
    .map(
      (entry): Mount =>
        lstatOrNothing(entry)?.isSymbolicLink()
          ? { kind: "link", path: entry, source: readlinkSync(entry) }
          : readOnly(entry),
    );
  return [{ kind: "empty", path: folder }, ...entries];
}

/** Where a sandbox arrives when it follows the links in `path`. A mount has already followed those in its own path. */
function placeOf(path: string, mounts: Mount[]): string {
  const real = eventualPath(path);
  const mount = mountAt(mounts, path);
  if (mount?.kind !== "read") return real;
  const source = eventualPath(mount.path);
  return isInside(real, source) ? join(mount.path, relative(source, real)) : real;
}

/** Browsers and the like, which the user has downloaded and which only need to be read. */
function downloads(caches: PrivateCache[], hidden: Secret[]): Mount[] {
  const usual = xdgFolder("CACHE");
  const moved = caches.find(({ path, isMoved }) => isMoved && path === usual);
  return toolchains()
    .flatMap((tool) => tool.downloads ?? [])
    .flatMap(({ folder, names }) =>
      namesOf(folder)
        .filter((name) => names.test(name))
        .map((name) => join(folder, name)),
    )
    .filter((path) => isShowable(path, hidden))
    .map((path) =>
      moved && isInside(path, usual)
        ? { kind: "read", path: join(moved.source, relative(usual, path)), source: path }
        : readOnly(path),
    );
}

/** `mounts` with our caches, which also go over a cache that lies in a toolchain's own folder. */
export function withCaches(mounts: Mount[], caches: PrivateCache[], hidden: Secret[]): Mount[] {
  const room: Mount[] = [];
  const cacheMounts: Mount[] = [];
  for (const { path, source, isMoved, users, isReadOnly } of caches) {
    let mountPoint = isMoved ? source : path;
    if (!isMoved && isInSight(mounts, path)) {
      mountPoint = placeOf(path, mounts);
      room.push(...roomFor(mountPoint, mounts, hidden));
    }
    if (isReadOnly) cacheMounts.push({ kind: "read", path: mountPoint, source: users });
    else cacheMounts.push({ kind: "write", path: mountPoint, source, cache: users ? "layered" : "ours" });
  }
  // One of ours may cover programs that were in sight, as in /usr/local/cargo/bin.
  const programs = pathEntries()
    .filter((entry) => cacheMounts.some(({ path }) => isInside(entry, path)) && isInSight(mounts, entry))
    .filter((entry) => realOrNothing(entry) === entry);
  const untouched = room.filter(({ path, kind }) => kind === "empty" || !mounts.some((mount) => mount.path === path));
  const all = withUnseen([...mounts, ...untouched, ...cacheMounts], programs.map(readOnly));
  return [...all, ...downloads(caches, hidden).filter((mount) => "source" in mount || !isInSight(all, mount.path))];
}

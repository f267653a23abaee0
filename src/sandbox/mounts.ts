import { dirname } from "node:path";
import { isInside } from "../core/paths.js";

/**
 * One entry of a sandbox's file system. `source` is the host's path where it differs from `path`.
 * A source that a command could swap for a link has an `identity`, and nothing runs if another folder was mounted.
 * A `cache` is layered where the user's own shows through ours.
 */
export type Mount =
  | { kind: "read" | "write"; path: string; source?: string; identity?: string; cache?: "ours" | "layered" }
  | { kind: "link"; path: string; source: string }
  | { kind: "empty"; path: string }
  /** Writable, and gone with the sandbox. */
  | { kind: "memory"; path: string };

/** A path to keep out of sight even when a mount holds it. */
export interface Secret {
  path: string;
  isDirectory: boolean;
  /** The file to show in its place. Without one it looks empty. */
  replacement?: string;
}

/** All that a sandbox can reach. Of two mounts at one path the later wins. */
export interface Profile {
  mounts: Mount[];
  secrets: Secret[];
  network: boolean;
}

export const readOnly = (path: string): Mount => ({ kind: "read", path });
export const writable = (path: string): Mount => ({ kind: "write", path });

export const sourceOf = (mount: Mount): string => ("source" in mount && mount.source) || mount.path;

/** The mount through which a sandbox sees `path`, if any. */
export function mountAt(mounts: Mount[], path: string): Mount | undefined {
  return mounts.reduce<Mount | undefined>(
    (best, mount) => (isInside(path, mount.path) && mount.path.length >= (best?.path.length ?? 0) ? mount : best),
    undefined,
  );
}

/** Whether a sandbox finds the host's own `path` at that path. */
export function isInSight(mounts: Mount[], path: string): boolean {
  const mount = mountAt(mounts, path);
  if (!mount || mount.kind === "empty" || mount.kind === "memory") return false;
  return mount.kind === "link" || sourceOf(mount) === mount.path;
}

/** `mounts`, and those of `more` that they do not already cover. */
export function withUnseen(mounts: Mount[], more: Mount[]): Mount[] {
  const all = [...mounts];
  for (const mount of more.toSorted((a, b) => a.path.length - b.path.length)) {
    if (!isInSight(all, mount.path)) all.push(mount);
  }
  return all;
}

function masks(mounts: Mount[], secret: Secret): Mount[] {
  return mounts.flatMap((mount): Mount[] => {
    const source = sourceOf(mount);
    if ((mount.kind !== "read" && mount.kind !== "write") || secret.path === source) return [];
    if (!isInside(secret.path, source)) return [];
    const path = mount.path + secret.path.slice(source.length);
    if (mountAt(mounts, path) !== mount) return [];
    const { isDirectory, replacement = "/dev/null" } = secret;
    const found: Mount[] = [isDirectory ? { kind: "empty", path } : { kind: "read", path, source: replacement }];
    // A mount point cannot be renamed, so these keep a command from moving a mask aside and planting files.
    for (let up = dirname(path); mount.kind === "write" && up.length > mount.path.length; up = dirname(up)) {
      found.push({ kind: "write", path: up, source: source + up.slice(mount.path.length) });
    }
    return found;
  });
}

/** A profile's mounts and masks, parents first. */
export function layout({ mounts, secrets }: Profile): Mount[] {
  const all = [...mounts, ...secrets.flatMap((secret) => masks(mounts, secret))];
  return [...new Map(all.map((mount) => [mount.path, mount])).values()].sort((a, b) => a.path.length - b.path.length);
}

function mountArguments(mount: Mount): string[] {
  if (mount.kind === "empty" || mount.kind === "memory") return ["--tmpfs", mount.path];
  if (mount.kind === "link") return ["--symlink", mount.source, mount.path];
  return [mount.kind === "read" ? "--ro-bind-try" : "--bind-try", sourceOf(mount), mount.path];
}

/** `mount`, taken from the fork's folder where `sources` has one. That covers writable mounts below the folder too. */
export function withForkSource(mount: Mount, sources: Map<string, string>): Mount {
  if (mount.kind !== "read" && mount.kind !== "write") return mount;
  const source = sourceOf(mount);
  const isReplaced = (folder: string): boolean =>
    mount.kind === "write" ? isInside(source, folder) : source === folder;
  const folder = [...sources.keys()].find(isReplaced);
  return folder ? { ...mount, source: sources.get(folder) + source.slice(folder.length) } : mount;
}

/** `sources` gives what is to be mounted in place of some of the host's folders. */
export function bwrapArguments(profile: Profile, cwd: string, sources = new Map<string, string>()): string[] {
  const mounts = layout(profile).map((mount) => withForkSource(mount, sources));
  const sealed = ["/", "/dev", ...mounts.filter((mount) => mount.kind === "empty").map((mount) => mount.path)];
  return [
    ...["--unshare-all", "--die-with-parent", "--cap-drop", "ALL"],
    ...(profile.network ? ["--share-net"] : []),
    ...["--proc", "/proc", "--dev", "/dev"],
    // Python's and Chromium's shared memory lives here; a sandbox that can write nowhere else needs none.
    ...(mounts.some((mount) => mount.kind === "write") ? ["--tmpfs", "/dev/shm"] : []),
    ...mounts.flatMap(mountArguments),
    ...sealed.flatMap((path) => ["--remount-ro", path]),
    ...["--chdir", cwd, "--"],
  ];
}

// A profile as rules on the machine's own paths, for an enforcer that has no mounts.

import { statSync } from "node:fs";
import { realOrNothing, unlessUnreachable } from "../../core/files.js";
import { isInside } from "../../core/paths.js";
import { layout, type Profile, sourceOf, withForkSource } from "../mounts.js";

/**
 * Real paths. A grant to `read` or `write` covers all below it, down to a path that is `hidden`. Grants add up, so what is
 * to be read inside a folder that may be written can be written too. Every name can be listed.
 */
export interface PathRules {
  read: string[];
  write: string[];
  hidden: string[];
  network: boolean;
}

const realPaths = (paths: string[]): string[] => [...new Set(paths)].flatMap((path) => realOrNothing(path) ?? []);

function hasIdentity(path: string, identity: string): boolean {
  const stat = unlessUnreachable(() => statSync(path, { bigint: true }));
  return `${stat?.dev}:${stat?.ino}` === identity;
}

/** `sources` gives a fork's own folders, which are granted in place of the project's. */
export function rulesOf(profile: Profile, sources = new Map<string, string>()): PathRules {
  const granted = { read: [] as string[], write: [] as string[] };
  const hidden = profile.secrets.map(({ path }) => path);
  for (const mount of layout(profile).map((each) => withForkSource(each, sources))) {
    if (mount.kind === "empty") hidden.push(mount.path);
    if (mount.kind !== "read" && mount.kind !== "write") continue;
    const source = realOrNothing(sourceOf(mount));
    if (!source) continue;
    if (mount.identity && !hasIdentity(source, mount.identity)) continue;
    granted[mount.kind].push(source);
    // What a mount would have covered.
    if (mount.source && realOrNothing(mount.path) !== source) hidden.push(mount.path);
  }
  const { network } = profile;
  return { read: [...new Set(granted.read)], write: [...new Set(granted.write)], hidden: realPaths(hidden), network };
}

/** The hidden paths that cut a grant on `folder` short. */
export const hiddenBelow = ({ hidden }: PathRules, folder: string): string[] =>
  hidden.filter((path) => path !== folder && isInside(path, folder));

/** What the rules allow at a real path. */
export function accessAt(rules: PathRules, path: string): "write" | "read" | undefined {
  const covers = (folder: string): boolean =>
    isInside(path, folder) && !hiddenBelow(rules, folder).some((hidden) => isInside(path, hidden));
  if (rules.write.some(covers)) return "write";
  return rules.read.some(covers) ? "read" : undefined;
}

// From a path as a script gives it to the place on the host that it means.

import { readlinkSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { CodeModeError, systemError } from "../../core/errors.js";
import { lstatOrNothing, realOrNothing } from "../../core/files.js";
import { homeFolder } from "../../core/home.js";
import type { Target } from "../../core/paths.js";
import { ancestorsOf, isInside } from "../../core/paths.js";
import { isPinned } from "../../core/pin.js";
import type { Site } from "../site.js";

export interface Space {
  locate(path: string, intent: "read" | "change", follow: boolean): Target;
}

const maxLinks = 40;

/**
 * The absolute `path` with its links resolved as a sandbox would resolve them. `toHost` gives the host's path for one
 * of the sandbox's, or undefined for a folder that only leads to mounts. The result is the sandbox's path.
 */
export function resolveLinks(path: string, follow: boolean, toHost: (path: string) => string | undefined): string {
  let current = path;
  for (let links = 0; links < maxLinks; links++) {
    const parent = dirname(toHost(current) ?? current);
    const way = isPinned(parent) || realOrNothing(parent) === parent ? [current] : ancestorsOf(current).reverse();
    const link = way
      .slice(0, follow ? undefined : -1)
      .find((part) => lstatOrNothing(toHost(part) ?? "")?.isSymbolicLink());
    if (!link) return current;
    current = resolve(dirname(link), readlinkSync(toHost(link) ?? link), `.${current.slice(link.length)}`);
  }
  throw systemError("ELOOP");
}

export function refuseRecords({ allRecords }: Site["project"], real: string): void {
  if (!isInside(real, allRecords)) return;
  throw new CodeModeError("DENIED", "that folder holds code_mode's own records.", "No script may read or change them.");
}

export function projectSpace({ project, allowRead, allowWrite }: Site, tmp: string, confined: boolean): Space {
  const { directory, worktree } = project;
  const shared = [worktree, tmp, ...allowRead, ...allowWrite];
  const inScratch = (path: string): string => {
    if (!confined || !isInside(path, "/tmp")) return path;
    const isShared = shared.some((folder) => isInside(path, folder) || (path !== "/tmp" && isInside(folder, path)));
    return isShared ? path : join(tmp, path.slice("/tmp".length));
  };
  return {
    locate(path, intent, follow) {
      const named = /^~\//.test(path) ? join(homeFolder(), path.slice(2)) : resolve(directory, path);
      let real = inScratch(resolveLinks(named, follow, inScratch));
      if (intent === "read" && inScratch(named) !== named && !lstatOrNothing(real) && lstatOrNothing(named)) {
        real = resolveLinks(named, follow, (same) => same);
      }
      // Other systems may ignore case, and a rule must see the name that the file really has.
      if (process.platform !== "linux" && follow) real = realOrNothing(real) ?? real;
      refuseRecords(project, real);
      const alias = isInside(named, worktree) && !isInside(named, tmp) ? named : undefined;
      if (isInside(real, tmp)) return { real, zone: "scratch", root: tmp };
      if (isInside(real, worktree)) return { real, named: alias, zone: "project", root: worktree };
      return { real, named: alias, zone: "outside", root: real };
    },
  };
}

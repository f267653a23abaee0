// Copies of the user's settings files, and where a sandbox sees them.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { realOrNothing, savePrivately } from "../../core/files.js";
import { homeFolder } from "../../core/home.js";
import { isInside } from "../../core/paths.js";
import { type Project, shortHash } from "../../core/project.js";
import { isInSight, type Profile } from "../mounts.js";

export interface SettingsCopy {
  /** Where the tool looks for it. */
  path: string;
  copy: string;
  hasLogin: boolean;
}

/** A copy is named by its text, so a sandbox that is running never sees one change. */
export function saveCopy(folder: string, text: string): string {
  const path = join(folder, shortHash(text));
  if (!existsSync(path)) savePrivately(path, text);
  return path;
}

/** Puts each copy where its file is out of sight, and over a file that is in sight and holds a login. */
export function withSettings(profile: Profile, copies: SettingsCopy[], { worktree }: Project): Profile {
  const mounts = [...profile.mounts];
  const secrets = [...profile.secrets];
  for (const { path, copy, hasLogin } of copies) {
    const real = realOrNothing(path);
    // Where a link is in sight and what it leads to is not, the copy goes where it leads.
    const place = isInSight(profile.mounts, path) ? real : path;
    if (place && !isInSight(profile.mounts, place)) mounts.push({ kind: "read", path: place, source: copy });
    // In a repository of dotfiles the file is the work itself, and git must not commit a copy in its place.
    if (!real || (isInside(real, worktree) && !isInside(homeFolder(), worktree))) continue;
    if (hasLogin || profile.secrets.some((secret) => secret.path === real))
      secrets.push({ path: real, isDirectory: false, replacement: copy });
  }
  return { ...profile, mounts, secrets };
}

// Copies of the user's settings files, and where a sandbox sees them.

import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { makePrivateFolder, namesOf, realOrNothing, savePrivately } from "../../core/files.js";
import { homeFolder } from "../../core/home.js";
import { identify, isRunning } from "../../core/liveness.js";
import { isInside } from "../../core/paths.js";
import { type Project, shortHash } from "../../core/project.js";
import { attempt } from "../../core/trace.js";
import { isInSight, type Profile } from "../mounts.js";

export interface SettingsCopy {
  /** Where the tool looks for it. */
  path: string;
  copy: string;
  hasLogin: boolean;
}

const inUse = new Set<string>();

function removeCopies(folder: string): void {
  attempt("removing copies of settings", () => rmSync(folder, { recursive: true, force: true }));
  inUse.delete(folder);
}

function removeAllInUse(): void {
  for (const folder of inUse) removeCopies(folder);
}

/** Those of any project whose host was killed. A folder that names no host was shared by all of them. */
function removeAbandoned(allCaches: string): void {
  for (const project of namesOf(allCaches)) {
    for (const name of namesOf(join(allCaches, project))) {
      const [kind, pid = "0", started = ""] = name.split("-");
      if (kind === "settings" && !isRunning({ pid: Number(pid), started }))
        removeCopies(join(allCaches, project, name));
    }
  }
}

/** A copy still has the token in a mirror's URL, so each host has its own copies, which go when it does. */
export class CopiesFolder {
  readonly path: string;

  constructor(private readonly project: Project) {
    const { pid, started } = identify(process.pid);
    this.path = join(project.caches, `settings-${pid}-${started}-${shortHash(randomUUID())}`);
  }

  make(): void {
    if (!inUse.has(this.path)) removeAbandoned(dirname(this.project.caches));
    // A program may exit without disposing of its instance.
    if (!process.listeners("exit").includes(removeAllInUse)) process.on("exit", removeAllInUse);
    inUse.add(this.path);
    makePrivateFolder(this.path);
  }

  remove(): void {
    removeCopies(this.path);
  }
}

/** A copy is named by its text, so a sandbox that is running never sees one change. */
export function saveCopy(folder: string, text: string): string {
  const path = join(folder, shortHash(text));
  if (!existsSync(path)) savePrivately(path, text);
  return path;
}

export function saveScript(folder: string, text: string): string {
  const path = saveCopy(folder, text);
  chmodSync(path, 0o700);
  return path;
}

/** `text` as one word of such a script. */
export const shellText = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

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

import { mkdirSync, utimesSync } from "node:fs";
import { readdir, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { limits } from "../core/limits.js";
import { type Project, shortHash } from "../core/project.js";
import type { Rule } from "../policy/rules.js";

/** What the host knows of a session from one run to the next. */
export interface HostSession {
  id: string;
  title: string;
  tmp: string;
  /** What a person allowed with "always". */
  granted: Rule[];
}

export function openSession(project: Project, id: string): HostSession {
  return { id, title: id, tmp: join(project.caches, "tmp", shortHash(id)), granted: [] };
}

/** Makes the scratch folder, and marks it as in use. */
export function touchScratch({ tmp }: HostSession): void {
  mkdirSync(tmp, { recursive: true, mode: 0o700 });
  utimesSync(tmp, new Date(), new Date());
}

export const removeFolder = (path: string): Promise<void> => rm(path, { recursive: true, force: true }).catch(() => {});

/** Removes the scratch folders, of any project, that no run has used for a long time. */
export async function purgeScratch(project: Project): Promise<void> {
  const children = async (folder: string): Promise<string[]> =>
    (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
  for (const caches of await children(dirname(project.caches))) {
    for (const folder of await children(join(caches, "tmp"))) {
      const used = (await stat(folder).catch(() => undefined))?.mtimeMs ?? Date.now();
      if (Date.now() - used > limits.scratchAgeMs) await removeFolder(folder);
    }
  }
}

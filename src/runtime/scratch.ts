import { mkdirSync, utimesSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type Project, shortHash } from "../core/project.js";
import { ignoring } from "../core/trace.js";
import type { Rule } from "../policy/rules.js";

/** What the host knows of a session from one run to the next. */
export interface SessionBasics {
  id: string;
  title: string;
  tmp: string;
  /** What a person allowed with "always". */
  granted: Rule[];
}

export function openSession(project: Project, id: string): SessionBasics {
  return { id, title: id, tmp: join(project.caches, "tmp", shortHash(id)), granted: [] };
}

/** Makes the scratch folder, and marks it as in use. */
export function touchScratch({ tmp }: SessionBasics): void {
  mkdirSync(tmp, { recursive: true, mode: 0o700 });
  utimesSync(tmp, new Date(), new Date());
}

export async function removeFolder(path: string): Promise<void> {
  await rm(path, { recursive: true, force: true }).catch(ignoring(`removing ${path}`));
}

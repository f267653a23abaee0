import { mkdirSync, utimesSync } from "node:fs";
import { rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { namesOf } from "../core/files.js";
import { limits } from "../core/limits.js";
import { type Project, shortHash } from "../core/project.js";
import { ignoring } from "../core/trace.js";
import type { Rule } from "../policy/rules.js";
import { objectStores } from "../workspace/files/git-objects.js";
import { putBackFolders } from "../workspace/guarded/put-back.js";
import { pendingFolders } from "../workspace/pending/tree.js";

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

const pathsIn = (folder: string): string[] => namesOf(folder).map((name) => join(folder, name));

/** Removes the scratch folders and the pinned git objects, of any project, that no run has used for a long time. */
export async function purgeUnused({ caches, allRecords }: Project): Promise<void> {
  const scratch = pathsIn(dirname(caches)).flatMap((project) => pathsIn(join(project, "tmp")));
  const stores = pathsIn(allRecords).flatMap((records) => pathsIn(objectStores({ records })));
  // These are left only if a host and its writer were both killed.
  const pending = pathsIn(allRecords).flatMap((records) => pathsIn(pendingFolders({ records })));
  const putBack = pathsIn(allRecords).flatMap((records) => pathsIn(putBackFolders({ records })));
  const candidates = [
    ...putBack.map((folder) => [folder, folder]),
    ...pending.map((folder) => [folder, folder]),
    ...scratch.map((folder) => [folder, folder]),
    ...stores.map((store) => [store, join(store, "HEAD")]),
  ];
  for (const [folder = "", witness = ""] of candidates) {
    const used = (await stat(witness).catch(ignoring(`looking at ${witness}`)))?.mtimeMs ?? Date.now();
    if (Date.now() - used > limits.scratchAgeMs) await removeFolder(folder);
  }
}

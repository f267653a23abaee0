// Any host clears the old records of every project, by their files' times.

import { existsSync, readFileSync, rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { isFolder, lstatOrNothing, namesOf, pathsIn } from "../core/files.js";
import { limits } from "../core/limits.js";
import { hasPresence } from "../core/lock.js";
import type { Project } from "../core/project.js";
import { firstSightFile } from "../core/project.js";
import { inSlices } from "../core/queues.js";
import { attempt, ignoring } from "../core/trace.js";
import { commandLogsFolder } from "../workspace/commands/command-log.js";
import { copiesFolders, orphanedCopies, removeUnlessWatched } from "../workspace/files/copies.js";
import { objectStores } from "../workspace/files/git-objects.js";
import { putBackFolders } from "../workspace/guarded/put-back.js";
import { expireRuns } from "../workspace/journal/expiry.js";
import { watchersFolder } from "../workspace/journal/journal.js";
import { writersFolder } from "../workspace/journal/project-lock.js";
import { pendingFolders } from "../workspace/pending/tree.js";
import { removeFolder } from "./scratch.js";

/** Those that are made on demand, and so can go when they are empty. */
const ownFolders = [
  "runs",
  "objects",
  "held",
  "commands",
  "writers",
  "watchers",
  "state",
  "sessions",
  "jobs",
  "locks",
  "installs",
];

const hashedFoldersIn = (folder: string): string[] =>
  pathsIn(folder).filter((path) => /[\\/][0-9a-f]{16}$/.test(path) && isFolder(path));

const isOlder = (path: string, ageMs: number): boolean =>
  Date.now() - (lstatOrNothing(path)?.mtimeMs ?? Date.now()) > ageMs;

/** Undefined unless it is a JSON record of format 1. */
function readRecord(file: string): { worktree?: string } | undefined {
  const record = attempt(`reading ${file}`, () => JSON.parse(readFileSync(file, "utf8")));
  return record?.format === 1 ? record : undefined;
}

function removeIfEmpty(folder: string): void {
  if (isFolder(folder) && namesOf(folder).length === 0) attempt(`removing ${folder}`, () => rmdirSync(folder));
}

/** `witness` names the file in each whose time tells when it was last used. Resolves to whether any has gone. */
async function removeUnused(folders: string[], witness = ""): Promise<boolean> {
  const unused = folders.filter((folder) => isOlder(join(folder, witness), limits.scratchAgeMs));
  for (const folder of unused) await removeFolder(folder);
  return unused.length > 0;
}

/** While the project exists this record must stay, or its next run would trust whatever its repository names by then. */
function expireFirstSight(records: string): void {
  const file = firstSightFile(records);
  const worktree = isOlder(file, limits.journalAgeMs) ? readRecord(file)?.worktree : undefined;
  if (worktree && !existsSync(worktree)) rmSync(file);
}

async function expireProject(records: string, isOwn: boolean): Promise<void> {
  const project = { records };
  const wasIdle = isOlder(records, limits.journalAgeMs);
  if (hasPresence(writersFolder(project)) || hasPresence(watchersFolder(project))) return;
  const hadRuns = await expireRuns(project);
  const hadObjects = await removeUnused(hashedFoldersIn(objectStores(project)), "HEAD");
  await removeUnused(pathsIn(putBackFolders(project)));
  // These are left only if a host and its writer were both killed.
  await removeUnused([pendingFolders(project), commandLogsFolder(project)].flatMap(pathsIn));
  for (const folder of orphanedCopies(project)) {
    if (isOlder(folder, limits.journalAgeMs)) await removeFolder(folder);
    else removeUnlessWatched(folder);
  }

  if (isOwn || !(wasIdle || hadRuns || hadObjects)) return;
  for (const name of ownFolders) removeIfEmpty(join(records, name));
  removeIfEmpty(putBackFolders(project));
  removeIfEmpty(copiesFolders(project));
  if (namesOf(records).length === 1) expireFirstSight(records);
  removeIfEmpty(records);
}

function expireViewOf(session: string): void {
  const files = pathsIn(session);
  if (!files.every((file) => isOlder(file, limits.scratchAgeMs))) return;
  for (const file of files) if (file.endsWith(".json") && readRecord(file)) rmSync(file, { force: true });
  if (files.length > 0) removeIfEmpty(session);
}

/** Removes the runs, links to git's objects, scratch folders and records of the view that have not been used for long. */
export async function expireRecords({ caches, allRecords, records: own }: Project): Promise<void> {
  for (const records of hashedFoldersIn(allRecords))
    await expireProject(records, records === own).catch(ignoring(`expiring ${records}`));
  await removeUnused(pathsIn(dirname(caches)).flatMap((project) => pathsIn(join(project, "tmp"))));
  await inSlices(hashedFoldersIn(join(allRecords, "view")), expireViewOf);
}

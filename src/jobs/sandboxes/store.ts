// A job's named sandboxes: their folders in the job, and their settings in the host's records.

import { rmdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { CodeModeError, invalid } from "../../core/errors.js";
import { namesOf } from "../../core/files.js";
import { pinned, unpinAll } from "../../core/pin.js";
import { entryAt, isFolder, makeFolder, namesIn } from "../disk.js";
import type { Job } from "../job.js";
import { readRecord, writeRecord } from "../records.js";
import { removeTree, setAside } from "../trees.js";

export interface NamedSandbox {
  name: string;
  folder: string;
  network: boolean;
}

/** The folders inside a sandbox's folder. Its commands see them as /sandbox, /home and /tmp. */
export const writableFolders = ["sandbox", "home", "tmp"];

const schema = z.object({ network: z.boolean() });
const validName = /^[a-z0-9_][a-z0-9_-]{0,63}$/;
const recordFile = (job: Job, name: string): string => join(job.records, "sandboxes", `${name}.json`);
export const sandboxFolder = (job: Job, name: string): string => join(job.folder, "sandboxes", name);

export function checkName(name: string): void {
  if (validName.test(name)) return;
  throw invalid("a sandbox's name must be 1 to 64 of a-z, 0-9, _ and -, and not start with -.");
}

function recorded(job: Job, name: string): NamedSandbox | undefined {
  const record = validName.test(name) ? readRecord(recordFile(job, name), schema) : undefined;
  return record && { name, folder: sandboxFolder(job, name), network: record.network };
}

export function sandboxNames(job: Job | undefined): string[] {
  if (!job) return [];
  const names = namesOf(join(job.records, "sandboxes")).map((file) => file.replace(/\.json$/, ""));
  return names.filter((name) => recorded(job, name) && isFolder(sandboxFolder(job, name))).sort();
}

export function findSandbox(job: Job | undefined, name: string): NamedSandbox {
  checkName(name);
  const found = job && recorded(job, name);
  if (found && entryAt(found.folder)) return found;
  const others = sandboxNames(job);
  const hint = `Make it with sandbox.create("${name}").${others.length ? ` It has ${others.slice(0, 20).join(", ")}.` : ""}`;
  throw new CodeModeError("ENOENT", `this session's job has no sandbox named ${name}.`, hint);
}

/** Makes the sandbox's writable folders. Throws if a link has taken the place of one. */
export function makeFolders({ folder }: NamedSandbox): void {
  for (const name of writableFolders) makeFolder(join(folder, name));
}

/** If the name is taken, it returns the existing sandbox, which keeps its settings. */
export function createSandbox(job: Job, name: string, network: boolean): NamedSandbox {
  checkName(name);
  const folder = sandboxFolder(job, name);
  const existing = isFolder(folder) ? recorded(job, name) : undefined;
  const box = existing ?? { name, folder, network };
  makeFolders(box);
  if (!existing) writeRecord(recordFile(job, name), { network });
  return box;
}

export async function deleteSandbox(job: Job, { name, folder }: NamedSandbox): Promise<void> {
  const aside = setAside(folder);
  rmSync(recordFile(job, name), { force: true });
  await removeTree(aside);
  const all = dirname(folder);
  if (!isFolder(all) || namesIn(all).length > 0) return;
  rmdirSync(pinned(all));
  unpinAll();
}

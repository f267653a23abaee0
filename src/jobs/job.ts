// One job: where its parts lie, and what the host's records say of it.

import { rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { CodeModeError } from "../core/errors.js";
import { namesOf } from "../core/files.js";
import { isLive } from "../core/liveness.js";
import { acquireLock } from "../core/lock.js";
import { jobsFolder } from "../core/project.js";
import { entryAt, makeFolder, readEnd, replaceFile } from "./disk.js";
import { jobLimits } from "./limits.js";
import { jobName } from "./names.js";
import { processSchema, readRecord, readRecords } from "./records.js";

/** A project, as jobs need it. Every path is absolute, with links resolved. */
export interface JobsProject {
  worktree: string;
  /** The host's own records of it. */
  records: string;
  caches: string;
}

export interface Job {
  name: string;
  /** In the project, and not trusted. */
  folder: string;
  /** Outside the project, and trusted. */
  records: string;
}

const jobSchema = z.object({ slug: z.string(), createdAt: z.string() });
const ownerSchema = z.object({ sessionID: z.string(), host: processSchema });
export const linkSchema = z.object({ sessionID: z.string(), job: z.string().check(z.regex(jobName)) });

export type KnownJob = Job & z.infer<typeof jobSchema>;

export const jobRecords = ({ records }: JobsProject): string => join(records, "jobs");
export const linksFolder = ({ records }: JobsProject): string => join(records, "sessions");
export const recordFile = ({ records }: Job): string => join(records, "job.json");
export const ownersFolder = ({ records }: Job): string => join(records, "owners");

export function jobAt(home: JobsProject, name: string): Job {
  return { name, folder: join(jobsFolder(home), name), records: join(jobRecords(home), name) };
}

export function knownJob(home: JobsProject, name: string): KnownJob | undefined {
  const job = jobAt(home, name);
  const record = readRecord(recordFile(job), jobSchema);
  return record && { ...job, ...record };
}

/** Newest first. With `slug`, only those that have it. */
export function knownJobs(home: JobsProject, slug?: string): KnownJob[] {
  return namesOf(jobRecords(home))
    .filter((name) => jobName.test(name) && name.includes(slug ?? ""))
    .flatMap((name) => knownJob(home, name) ?? [])
    .filter((job) => slug === undefined || job.slug === slug)
    .sort((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt));
}

/** The live sessions that have the job. */
export function ownersOf(job: Job): z.infer<typeof ownerSchema>[] {
  return readRecords(ownersFolder(job), ownerSchema).filter(({ host }) => isLive(host));
}

export function forgetDeadOwners(job: Job): void {
  for (const { host, file } of readRecords(ownersFolder(job), ownerSchema))
    if (!isLive(host)) rmSync(file, { force: true });
}

/** Makes the job's folder, ignored by git. It also restores one that `git clean` has removed. */
export function makeJobFolder(home: JobsProject, { folder }: Job): void {
  const everything = "*\n";
  const shared = join(jobsFolder(home), ".gitignore");
  if (!entryAt(shared)) replaceFile(shared, everything);
  makeFolder(folder);
  // A .gitignore that came with the repository stays as it is, and the job gets its own.
  const own = join(folder, ".gitignore");
  if (readEnd(shared, 100)?.data.toString() !== everything && !entryAt(own)) replaceFile(own, everything);
}

/** Runs `work` while no other process changes the project's jobs. */
export async function withJobsLocked<T>({ records }: JobsProject, work: () => T): Promise<T> {
  const patience = AbortSignal.timeout(jobLimits.lockWaitMs);
  const release = await acquireLock(join(records, "locks"), patience).catch((error) => {
    if (!patience.aborted) throw error;
    throw new CodeModeError("EBUSY", "another process keeps the project's jobs locked.", "Try again later.");
  });
  try {
    return work();
  } finally {
    release();
  }
}

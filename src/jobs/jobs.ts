import { randomUUID } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { CodeModeError } from "../core/errors.js";
import { recordOf } from "../core/liveness.js";
import { jobsFolder, shortHash } from "../core/project.js";
import { removeJob } from "./clean.js";
import { entryAt, isFolder, makeFolder } from "./disk.js";
import {
  forgetDeadOwners,
  type Job,
  type JobsProject,
  jobAt,
  jobRecords,
  knownJob,
  knownJobs,
  linkSchema,
  linksFolder,
  makeJobFolder,
  ownersFolder,
  ownersOf,
  recordFile,
  withJobsLocked,
} from "./job.js";
import { slugOf, timestampOf } from "./names.js";
import { readRecord, writeRecord } from "./records.js";
import { Services } from "./services/services.js";

export interface Session {
  id: string;
  title: string;
}

/** Which job each session of one host has. */
export class Jobs {
  readonly services = new Services();
  /** By session: the record that says this host has its job. */
  readonly #claims = new Map<string, { job: Job; file: string }>();

  constructor(readonly home: JobsProject) {}

  #linkFile(sessionID: string): string {
    return join(linksFolder(this.home), `${shortHash(sessionID)}.json`);
  }

  #linked(sessionID: string): Job | undefined {
    const link = readRecord(this.#linkFile(sessionID), linkSchema);
    return link?.sessionID === sessionID ? knownJob(this.home, link.job) : undefined;
  }

  /** The job that the session has, or would take over. It changes nothing. */
  peek({ id, title }: Session): Job | undefined {
    // Every run asks, and most projects never have a job.
    if (!existsSync(jobRecords(this.home))) return undefined;
    const isFree = (job: Job): boolean =>
      isFolder(job.folder) && ownersOf(job).every(({ sessionID }) => sessionID === id);
    return this.#linked(id) ?? knownJobs(this.home, slugOf(title)).find(isFree);
  }

  #claimed(sessionID: string): Job | undefined {
    const claim = this.#claims.get(sessionID);
    return claim && existsSync(claim.file) ? claim.job : undefined;
  }

  #claim(sessionID: string, job: Job): Job {
    if (this.#claimed(sessionID)?.name === job.name) return job;
    this.#unclaim(sessionID);
    forgetDeadOwners(job);
    const file = join(ownersFolder(job), `${randomUUID()}.json`);
    writeRecord(file, { sessionID, host: recordOf(process.pid) });
    writeRecord(this.#linkFile(sessionID), { sessionID, job: job.name });
    this.#claims.set(sessionID, { job, file });
    return job;
  }

  #unclaim(sessionID: string): void {
    const claim = this.#claims.get(sessionID);
    if (claim) rmSync(claim.file, { force: true });
    this.#claims.delete(sessionID);
  }

  #create(slug: string): Job {
    const now = new Date();
    makeFolder(jobsFolder(this.home));
    for (let number = 1; ; number++) {
      const job = jobAt(this.home, `${timestampOf(now)}_${slug}${number > 1 ? `_${number}` : ""}`);
      if (existsSync(job.records) || entryAt(job.folder)) continue;
      writeRecord(recordFile(job), { slug, createdAt: now.toISOString() });
      makeJobFolder(this.home, job);
      return job;
    }
  }

  /** A session that comes back has its job in use from its first run, even before it asks for it. */
  async resume(sessionID: string): Promise<void> {
    if (this.#claimed(sessionID) || !this.#linked(sessionID)) return;
    await withJobsLocked(this.home, () => {
      const job = this.#linked(sessionID);
      if (job) this.#claim(sessionID, job);
    });
  }

  /** The session's job, made if need be. */
  async open(session: Session): Promise<Job> {
    const take = (): Job => this.#claim(session.id, this.peek(session) ?? this.#create(slugOf(session.title)));
    const job = this.#claimed(session.id) ?? (await withJobsLocked(this.home, take));
    makeJobFolder(this.home, job);
    return job;
  }

  async cleanup(session: Session): Promise<void> {
    const job = this.peek(session);
    if (!job) return;
    const isOurs = ({ sessionID, host }: ReturnType<typeof ownersOf>[number]): boolean =>
      sessionID === session.id && host.pid === process.pid;
    if (await removeJob(this.home, job, () => ownersOf(job).every(isOurs), this.services))
      return this.#unclaim(session.id);
    throw new CodeModeError(
      "EBUSY",
      "another session or process is using the job, so it was left as it is.",
      "Once that has ended, try again or run code-mode jobs clean.",
    );
  }

  /** Stops the session's services and lets go of its job, whose files stay. */
  async endSession(sessionID: string): Promise<void> {
    const job = this.#linked(sessionID);
    await this.services.stopOwn(sessionID);
    if (job) await this.services.stopAll(job, sessionID);
    this.#unclaim(sessionID);
    if (job) rmSync(this.#linkFile(sessionID), { force: true });
  }

  async dispose(): Promise<void> {
    await this.services.stopOwn();
    for (const sessionID of this.#claims.keys()) this.#unclaim(sessionID);
  }
}

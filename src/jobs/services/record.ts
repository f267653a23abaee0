// What is known of a service, to this process or any other.
import { join } from "node:path";
import * as z from "zod/mini";
import { asJson, isFolder, replaceFile } from "../disk.js";
import type { Job } from "../job.js";
import { format, processSchema, readRecords, writeRecord } from "../records.js";
import { scriptsOf } from "../scripts/project.js";

const schema = z.object({
  id: z.string().check(z.regex(/^[\w-]+$/)),
  sessionID: z.string(),
  command: z.string(),
  startedAt: z.string(),
  /** Null while it runs, and for good if its host died first. */
  exitCode: z.nullable(z.int()),
  /** The first process of its tree. */
  root: processSchema,
  confined: z.boolean(),
  /** Once its log has been cut: a byte's offset in the whole output, minus its offset in the file. */
  logShift: z.optional(z.int()),
});
export type ServiceRecord = z.infer<typeof schema>;

export const logPathOf = (job: Job, id: string): string => join(scriptsOf(job).logs, `${id}.log`);

/** Oldest first. */
export function servicesOf(job: Job): ServiceRecord[] {
  return readRecords(join(job.records, "services"), schema).sort((a, b) => a.startedAt.localeCompare(b.startedAt));
}

export function saveService(job: Job, record: ServiceRecord): void {
  const { id, command, startedAt, exitCode } = record;
  const { services } = scriptsOf(job);
  const forPeople = {
    format,
    id,
    command,
    startedAt,
    running: exitCode === null,
    exitCode,
    logPath: logPathOf(job, id),
  };
  try {
    if (isFolder(services)) replaceFile(join(services, `${id}.json`), asJson(forPeople));
  } finally {
    // Last, because a process that sees an exit code here may remove the job.
    writeRecord(join(job.records, "services", `${id}.json`), record);
  }
}

// How far a session has read each service's log. It is a record, so that it outlasts the host.
import { join } from "node:path";
import * as z from "zod/mini";
import { readEnd } from "../disk.js";
import type { Job } from "../job.js";
import { jobLimits } from "../limits.js";
import { readRecord, writeRecord } from "../records.js";
import { droppedMarker } from "./log.js";
import { logPathOf, type ServiceRecord } from "./record.js";

const schema = z.object({ bytes: z.int() });

/** The start of a UTF-8 character or of a colour code, as Latin-1. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour code starts with one
const unfinished = /(?:[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2}|\x1b(?:\[[\d;]*)?)$/;

/** What the service has printed since the last call. It starts with the log's marker if some of that has been dropped. */
export function takeUnread(job: Job, { id, logShift = 0 }: ServiceRecord, isRunning: boolean): Buffer {
  const file = join(job.records, "logs-read", `${id}.json`);
  const log = readEnd(logPathOf(job, id), jobLimits.serviceLogBytes);
  if (!log) return droppedMarker;
  const dataStart = logShift + log.size - log.data.length;
  const start = (readRecord(file, schema)?.bytes ?? 0) - dataStart;
  const hasLostSome = start < (logShift > 0 ? droppedMarker.length : 0);
  const unfinishedBytes = isRunning ? (unfinished.exec(log.data.subarray(-32).toString("latin1"))?.[0].length ?? 0) : 0;
  const end = log.data.length - unfinishedBytes;
  const unread = log.data.subarray(hasLostSome ? 0 : start, end);
  if (unread.length > 0) writeRecord(file, { bytes: dataStart + end });
  return unread;
}

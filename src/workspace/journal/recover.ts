// Clearing up after a host, or a writer, that was killed in the middle of a run. Call these with the project's lock held.

import { existsSync, rmSync, statSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { digest } from "../../core/encoding.js";
import { unlessUnreachable } from "../../core/files.js";
import { isRunning } from "../../core/liveness.js";
import { pinned } from "../../core/pin.js";
import type { Project } from "../../core/project.js";
import { inSlices } from "../../core/queues.js";
import { attempt, ignoring } from "../../core/trace.js";
import { putVersion, temporaryName, truncateFile } from "../change-set/disk.js";
import type { Version } from "../change-set/entry.js";
import { inspectQuietly, isSame, sizeOfEntry, unread } from "../change-set/entry.js";
import type { Doubt } from "../commands/authorship.js";
import { keepKilledWatch, killedWatches } from "../commands/killed-watch.js";
import { describeGit } from "../git-state/change.js";
import type { WriteInProgress } from "./format.js";
import { isKnownFormat } from "./format.js";
import { unsealedRunIds } from "./history.js";
import type { TakenBack } from "./interrupted-change.js";
import { takeBackInterruptedChange } from "./interrupted-change.js";
import { Journal, openMarker } from "./journal.js";
import { keepOverwritten, seal } from "./seal.js";

/** A file that changed this long after the journal was last written has been changed by someone else. */
const writeWindowMs = 5_000;
/** A journal that has had no header for this long is not going to get one. */
const unstartedMs = 60_000;

export interface Repair {
  path: string;
  /** The run that has the bytes which were found there. */
  keptAs: string;
}

export interface Recovered {
  runId: string;
  files: number;
  /** What it had done to git's state. */
  git?: string;
  inTransaction: boolean;
  repair?: Repair;
  /** What became of the call's change that the kill had cut short. */
  takenBack?: TakenBack;
  /** What has changed since its first command began. */
  doubt?: Doubt;
}

function isHalfWritten(journal: Journal, { path, entry }: WriteInProgress, now: Version): boolean {
  if (!now.stat?.isFile() || now.stat.mtimeMs > statSync(journal.file).mtimeMs + writeWindowMs) return false;
  return !isSame(now.entry, entry) && !isSame(now.entry, journal.netChanges.get(path)?.after ?? entry);
}

/** Gives a half-written file its old bytes, once its present ones are kept: they could be a person's after all. */
async function repairInterruptedWrite(journal: Journal): Promise<Repair | undefined> {
  const write = journal.writeInProgress;
  if (!write) return undefined;
  const { path, entry, isAppend } = write;
  const now = inspectQuietly(path);
  if (!isHalfWritten(journal, write, now)) return undefined;
  const size = sizeOfEntry(entry);
  const isGrown = isAppend && entry.kind === "file" && sizeOfEntry(now.entry) > size;
  // An append is repaired by cutting it off, and any other write from the journal's copy.
  const isRepairable = isAppend ? isGrown : journal.has(entry);
  if (!isRepairable) return undefined;
  const hash = isGrown && now.data ? digest(now.data.subarray(0, size)) : undefined;
  const old = isGrown ? { entry: { ...entry, hash, stamp: undefined } } : journal.load(entry);
  const keptAs = await keepOverwritten(journal, "repair", [{ path, load: () => now, after: old.entry }]);
  if (isGrown) truncateFile(path, size);
  else putVersion(path, now, old, { runId: journal.runId, isRepairable: true });
  journal.netChanges.add({ path, after: old.entry, settles: true }, 0);
  return { path, keptAs };
}

/** Makes the journal and the disk agree again after its writer has died. */
export async function mendJournal(journal: Journal): Promise<Pick<Recovered, "repair" | "takenBack">> {
  const { runId, netChanges } = journal;
  for (const folder of new Set(Array.from(netChanges.keys(), dirname))) {
    unlessUnreachable(() => rmSync(pinned(join(folder, temporaryName(runId))), { force: true }));
  }
  const repair = await repairInterruptedWrite(journal).catch(ignoring("repairing a half-written file"));
  truncateSync(journal.file, journal.size);
  journal.markWhole();
  await inSlices(netChanges, ([path, { before, after, previous, movedFrom }]) => {
    // A large move may have carried more than is worth reading.
    if (movedFrom !== undefined && isSame(inspectQuietly(path, unread).entry, after)) return;
    const now = inspectQuietly(path);
    // The writer may have died after it had recorded the last step, and before it made it.
    const isUnmade = !isSame(now.entry, after) && (isSame(now.entry, previous) || isSame(now.entry, before));
    if (isUnmade || path === repair?.path) journal.correct(path, now);
  });
  return { repair, takenBack: await takeBackInterruptedChange(journal) };
}

function isAbandoned(project: Project, runId: string): boolean {
  const journal = Journal.open(project, runId, { onlyHeader: true });
  journal.close();
  const { header } = journal;
  const hasEnded = !existsSync(openMarker(project, runId));
  if (!header) return Date.now() - statSync(journal.file).mtimeMs > unstartedMs;
  if (!isKnownFormat(header.format)) return false;
  // Format 1 had no marker.
  return !isRunning(header.owner) || (header.format > 1 && hasEnded);
}

/** The runs that nobody is going to finish. */
export function abandonedRunIds(project: Project): string[] {
  const unsealed = unsealedRunIds(project).filter((runId) =>
    attempt(`looking at run ${runId}`, () => isAbandoned(project, runId)),
  );
  const watched = killedWatches(project).filter(({ header }) => !isRunning(header.owner));
  return [...new Set([...unsealed, ...watched.map(({ header }) => header.runId)])];
}

async function recoverRun(project: Project, runId: string): Promise<Recovered | undefined> {
  const watch = killedWatches(project).find(({ header }) => header.runId === runId);
  let journal = Journal.open(project, runId);
  if (!journal.header) {
    journal.close();
    for (const file of [journal.file, openMarker(project, runId)]) rmSync(file, { force: true });
    if (!watch) return undefined;
    journal = Journal.start(project, watch.header, watch.header.owner);
    journal.append({});
  }
  const { repair, takenBack } = await mendJournal(journal);
  const doubt = watch && (await keepKilledWatch(watch, journal).catch(ignoring("keeping what commands changed")));
  const inTransaction = journal.transaction !== undefined;
  // An undo that was cut short has not dealt with its run, so the next undo finishes that.
  const changes = await seal(journal, { status: "interrupted", undoes: [], isUndo: !journal.hasOwnSteps });
  const git = describeGit(journal.gitSteps);
  if (changes.length === 0 && !git && !repair && !takenBack && !doubt) return undefined;
  const files = changes.filter(({ path }) => !journal.netChanges.get(path)?.disputed?.wasKilled).length;
  return { runId, files, git, inTransaction, repair, takenBack, doubt };
}

/** Removes temporary files, repairs half-written ones, takes back what was half made, and makes the runs undoable. */
export async function recoverRuns(project: Project): Promise<Recovered[]> {
  const recovered: Recovered[] = [];
  for (const runId of abandonedRunIds(project)) {
    const run = await recoverRun(project, runId).catch(ignoring(`recovering run ${runId}`));
    if (run) recovered.push(run);
  }
  return recovered;
}

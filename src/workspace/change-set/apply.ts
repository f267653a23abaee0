// Applies change sets: each path is checked, journalled and then written. Call these with the project's lock held.

import { basename, dirname } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { CodeModeError, staleError, toFailure } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import { below } from "../../core/paths.js";
import { inSlices, isSliceOver } from "../../core/queues.js";
import { spelled } from "../../core/spelling.js";
import { count } from "../../core/text.js";
import { traceIgnored } from "../../core/trace.js";
import type { Journaler } from "../journal/journaler.js";
import { linkBeforeRemoval } from "../journal/removed-files.js";
import type { ChangeSet, PathChange } from "./change-set.js";
import { invertChange, pathsOf } from "./change-set.js";
import { appendInPlace, putVersion, setFileMode, truncateFile } from "./disk.js";
import type { Entry, Version } from "./entry.js";
import { absent, inspect, inspectQuietly, isSame, sizeOfEntry, unread, whileOpen } from "./entry.js";
import { readPart } from "./file-end.js";
import { applyMove } from "./move.js";

export interface Applying {
  journaler: Journaler;
  signal?: AbortSignal;
  /** Called before each change, when every file is whole. Throws if no further one must be made. */
  betweenFiles(): void;
}

/** A change set that was cancelled part of the way. What was done stands, and is in the journal. */
export class StoppedError extends CodeModeError {
  constructor(done: number, total: number) {
    super("ECANCELED", `it was stopped after ${done} of ${total} paths.`);
  }
}

/** Looks at the path. A file that the run has just appended to is not read again, which keeps a long log cheap. */
function observe({ path, isScratch, rebuildable, appended, load }: PathChange, journaler: Journaler): Version {
  if (isScratch || rebuildable) return inspect(path, load ? undefined : unread);
  const known = journaler.journal.netChanges.get(path)?.after;
  if (!appended || known?.kind !== "file" || !known.stamp) return inspect(path);
  const now = inspect(path, unread);
  return journaler.isOwn(path, now.entry) ? now : inspect(path);
}

function refuseStale({ before, isAnyContent }: PathChange, now: Entry): void {
  const isExpected = isAnyContent ? (before.kind === "folder") === (now.kind === "folder") : isSame(before, now);
  if (!isExpected) throw staleError();
}

/** An absent path may still lead to a file under another spelling. Only that file's own rename may take its name. */
function refuseTakenName({ path, moved }: PathChange, now: Entry): void {
  if (now.kind !== "absent") return;
  const stored = spelled(path);
  const isOwnRename = stored === moved?.from && dirname(stored) === dirname(path);
  if (stored === path || isOwnRename || !lstatOrNothing(stored)) return;
  throw new CodeModeError("EEXIST", `this disk takes its name for that of ${basename(stored)}, which is there.`);
}

function versionAfter({ after, load, appended, cutAt }: PathChange, now: Version): Version {
  if (load) return load();
  if (after.kind !== "file" || now.entry.kind !== "file") return { entry: after };
  if (!appended) return { ...now, entry: { ...now.entry, mode: after.mode } };
  return {
    entry: { ...now.entry, size: (cutAt ?? now.entry.size) + appended.length, hash: undefined, stamp: undefined },
  };
}

function write(change: PathChange, now: Version, after: Version, journaler: Journaler): void {
  const { path, appended, cutAt, load, isScratch } = change;
  const { journal } = journaler;
  const isRepairable = now.data !== undefined && (isScratch === true || journal.hasInFrames(now.entry));
  const beforeInPlace = (): void => journaler.detach(path, now.entry, appended !== undefined);
  if (now.entry.kind === "file" && after.entry.kind === "absent") linkBeforeRemoval(journal, path, now.entry);
  if (appended) beforeInPlace();
  if (cutAt !== undefined) truncateFile(path, cutAt);
  if (appended) appendInPlace(path, appended);
  else if (after.entry.kind === "file" && !load) setFileMode(path, after.entry.mode);
  else putVersion(path, now, after, { runId: journal.runId, isRepairable, beforeInPlace });
}

/** Checks, records and makes one change. Returns what the path held before. */
function applyOne(change: PathChange, journaler: Journaler, now: Version = observe(change, journaler)): Entry {
  const { path, isScratch, rebuildable, appended, cutAt, load } = change;
  const { journal } = journaler;
  if (now === absent && change.after.kind === "absent") return now.entry;
  refuseStale(change, now.entry);
  refuseTakenName(change, now.entry);
  const after = versionAfter(change, now);
  const writesBytes = after.entry.kind === "file" && (load || appended);
  const inProgress = writesBytes ? { path, entry: now.entry, isAppend: appended && true } : undefined;
  const cut =
    cutAt === undefined ? undefined : { at: cutAt, data: readPart(path, cutAt, sizeOfEntry(now.entry) - cutAt) };
  if (rebuildable) journaler.recordRebuildable(path, now.entry, rebuildable === "top");
  else if (!isScratch) journaler.record([{ path, before: now, after, appended, cut }], inProgress);
  try {
    write(change, now, after, journaler);
  } catch (error) {
    journal.correct(path, inspectQuietly(path));
    throw error;
  }
  if (isScratch) return now.entry;
  // Two things are known only now: the stamp of a file without a hash, and whether a folder inherited set-group-id.
  const isUnknown = after.entry.kind === "file" ? !after.entry.hash : after.entry.kind === "folder";
  if (isUnknown) journal.correct(path, inspect(path, unread));
  if (after.copyOf) journaler.noteCopiedBack(path, after.entry);
  if (cut) journaler.noteCopiedBack(path, change.after);
  // If the change set fails later, this is the path to take back.
  if (now.entry.kind === "absent") change.path = journaler.followStoredForm(path);
  return now.entry;
}

async function applyMoved(change: PathChange, { journaler, signal }: Applying): Promise<Entry> {
  const there = inspect(change.path);
  refuseStale(change, there.entry);
  refuseTakenName(change, there.entry);
  await applyMove(change, there, journaler, signal);
  const { path, moved } = change;
  if (path !== path.normalize("NFD")) {
    await inSlices(moved?.members ?? [], ([name]) => journaler.followStoredForm(below(path, name)));
    change.path = spelled(path);
  }
  return there.entry;
}

function applyNext(change: PathChange, applying: Applying): Entry | Promise<Entry> {
  const { path, before, after, load, moved, found } = change;
  if (moved) return applyMoved(change, applying);
  const isOverwrite = before.kind === "file" && after.kind === "file" && load !== undefined;
  if (found || !isOverwrite) return applyOne(change, applying.journaler, found);
  return whileOpen(path, "write", (now) => applyOne(change, applying.journaler, now));
}

/** Lets other requests, a cancel among them, be heard. */
async function pause({ journaler }: Applying): Promise<void> {
  journaler.journal.markWhole();
  await nextTurn();
}

/** Makes every change that it can, and returns why each of the others failed. */
export async function applyWhatIsPossible(changes: ChangeSet, applying: Applying): Promise<Map<string, unknown>> {
  const failures = new Map<string, unknown>();
  for (const [index, change] of changes.entries()) {
    if (isSliceOver()) await pause(applying);
    if (applying.signal?.aborted) throw new StoppedError(index, changes.length);
    applying.betweenFiles();
    try {
      if (!failures.has(change.path)) await applyNext(change, applying);
    } catch (error) {
      traceIgnored(`changing ${change.path}`, error);
      for (const path of pathsOf(change)) failures.set(path, error);
    }
  }
  applying.journaler.journal.markWhole();
  return failures;
}

/** For taking back a change set that has failed. Nothing stops that: no cancel, no full journal and no host's death. */
export function puttingBack({ journaler }: Applying): Applying {
  return { journaler: journaler.puttingBack(), betweenFiles() {} };
}

/**
 * Makes all of the changes. If one fails, those before it are taken back. A cancel takes them back too, unless the
 * change set `mayStop` part of the way.
 */
export async function applyChangeSet(changes: ChangeSet, applying: Applying, mayStop: boolean): Promise<void> {
  const { journaler, signal } = applying;
  const { journal } = journaler;
  const replaced: Entry[] = [];
  journaler.admit(changes);
  try {
    for (const change of changes) {
      if (replaced.length > 0 && isSliceOver()) await pause(applying);
      if (replaced.length > 0 && signal?.aborted)
        throw mayStop ? new StoppedError(replaced.length, changes.length) : signal.reason;
      applying.betweenFiles();
      replaced.push(await applyNext(change, applying));
    }
  } catch (error) {
    if (error instanceof StoppedError || replaced.length === 0) throw error;
    const inverses = replaced.map((before, index) => invertChange(changes[index] as PathChange, before, journal));
    const failures = await applyWhatIsPossible(inverses.reverse().flat(), puttingBack(applying));
    if (failures.size === 0) throw error;
    const { code, message, hint } = toFailure(error);
    throw new CodeModeError(code, `${message} ${count(failures.size, "path")} before it could not be put back.`, hint);
  } finally {
    journal.markWhole();
  }
}

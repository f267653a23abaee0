// Applies change sets: each path is checked, journalled and then written. Call these with the project's lock held.

import { setImmediate as nextTurn } from "node:timers/promises";
import { CodeModeError, toFailure } from "../../core/errors.js";
import { isSliceOver } from "../../core/queues.js";
import { count } from "../../core/text.js";
import { traceIgnored } from "../../core/trace.js";
import type { Journal } from "../journal/journal.js";
import type { Keeper } from "../journal/keeper.js";
import type { ChangeSet, PathChange } from "./change-set.js";
import { invertChange, pathsOf } from "./change-set.js";
import { appendInPlace, putVersion, setFileMode } from "./disk.js";
import type { Entry, Version } from "./entry.js";
import { absent, inspect, inspectQuietly, isSame, unread, whileOpen } from "./entry.js";
import { applyMove } from "./move.js";

export interface Applying {
  keeper: Keeper;
  signal?: AbortSignal;
  /** Called before each change, when every file is whole. */
  betweenFiles(): void;
}

/** A change set that was cancelled part of the way. What was done stands, and is in the journal. */
export class StoppedError extends CodeModeError {
  constructor(done: number, total: number) {
    super("ECANCELED", `it was stopped after ${done} of ${total} paths.`);
  }
}

/** An append to a file that the run has already appended to needs none of its bytes, which keeps a long log cheap. */
function observe({ path, isScratch, appended, load }: PathChange, keeper: Keeper): Version {
  if (isScratch) return inspect(path, load ? undefined : unread);
  const known = keeper.journal.tracks.get(path)?.after;
  if (!appended || known?.kind !== "file" || !known.stamp) return inspect(path);
  const now = inspect(path, unread);
  return keeper.isOwn(path, now.entry) ? now : inspect(path);
}

function refuseStale({ before, isAnyContent }: PathChange, now: Entry): void {
  const isExpected = isAnyContent ? (before.kind === "folder") === (now.kind === "folder") : isSame(before, now);
  if (!isExpected) throw staleError();
}

export const staleError = (): CodeModeError =>
  new CodeModeError("ESTALE", "the file keeps changing while it is edited.", "Wait for what is writing it to finish.");

function versionAfter({ after, load, appended }: PathChange, now: Version): Version {
  if (load) return load();
  if (after.kind !== "file" || now.entry.kind !== "file") return { entry: after };
  if (!appended) return { ...now, entry: { ...now.entry, mode: after.mode } };
  return { entry: { ...now.entry, size: now.entry.size + appended.length, hash: undefined, stamp: undefined } };
}

function write(change: PathChange, now: Version, after: Version, journal: Journal): void {
  const { path, appended, load, isScratch } = change;
  const isRepairable = now.data !== undefined && (isScratch === true || journal.has(now.entry));
  if (appended) appendInPlace(path, appended);
  else if (after.entry.kind === "file" && !load) setFileMode(path, after.entry.mode);
  else putVersion(path, now, after, { runId: journal.runId, isRepairable });
}

/** Returns what the path held. */
function applyOne(change: PathChange, keeper: Keeper, now: Version = observe(change, keeper)): Entry {
  const { path, isScratch, appended, load } = change;
  const { journal } = keeper;
  if (now === absent && change.after.kind === "absent") return now.entry;
  refuseStale(change, now.entry);
  const after = versionAfter(change, now);
  const isTearable = after.entry.kind === "file" && (load || appended);
  const tear = isTearable ? { path, entry: now.entry, isAppend: appended && true } : undefined;
  if (!isScratch) keeper.record([{ path, before: now, after }], tear);
  try {
    write(change, now, after, journal);
  } catch (error) {
    journal.settle(path, inspectQuietly(path));
    throw error;
  }
  if (isScratch) return now.entry;
  // Without a hash a file is known by its stamp, and a folder can inherit the set-group-id bit.
  const isUnknown = after.entry.kind === "file" ? !after.entry.hash : after.entry.kind === "folder";
  if (isUnknown) journal.settle(path, inspect(path, unread));
  return now.entry;
}

async function applyMoved(change: PathChange, { keeper, signal }: Applying): Promise<Entry> {
  const there = inspect(change.path);
  refuseStale(change, there.entry);
  await applyMove(change, there, keeper, signal);
  return there.entry;
}

function applyNext(change: PathChange, applying: Applying): Entry | Promise<Entry> {
  const { path, before, after, load, moved, found } = change;
  applying.betweenFiles();
  if (moved) return applyMoved(change, applying);
  const isOverwrite = before.kind === "file" && after.kind === "file" && load !== undefined;
  if (found || !isOverwrite) return applyOne(change, applying.keeper, found);
  return whileOpen(path, "write", (now) => applyOne(change, applying.keeper, now));
}

/** Lets other requests, a cancel among them, be heard. */
async function pause({ keeper }: Applying): Promise<void> {
  keeper.journal.markWhole();
  await nextTurn();
}

/** Makes every change that it can, and returns why each of the others failed. */
export async function applyEach(changes: ChangeSet, applying: Applying): Promise<Map<string, unknown>> {
  const failures = new Map<string, unknown>();
  for (const [index, change] of changes.entries()) {
    if (isSliceOver()) await pause(applying);
    if (applying.signal?.aborted) throw new StoppedError(index, changes.length);
    try {
      if (!failures.has(change.path)) await applyNext(change, applying);
    } catch (error) {
      traceIgnored(`changing ${change.path}`, error);
      for (const path of pathsOf(change)) failures.set(path, error);
    }
  }
  applying.keeper.journal.markWhole();
  return failures;
}

/** Makes all of the changes. If one fails, those before it are taken back. So are they on a cancel, unless it `mayStop`. */
export async function applyChangeSet(changes: ChangeSet, applying: Applying, mayStop: boolean): Promise<void> {
  const { keeper, signal } = applying;
  const { journal } = keeper;
  const held: Entry[] = [];
  try {
    for (const change of changes) {
      if (held.length > 0 && isSliceOver()) await pause(applying);
      if (held.length > 0 && signal?.aborted)
        throw mayStop ? new StoppedError(held.length, changes.length) : signal.reason;
      held.push(await applyNext(change, applying));
    }
  } catch (error) {
    if (error instanceof StoppedError || held.length === 0) throw error;
    const inverses = held.map((before, index) => invertChange(changes[index] as PathChange, before, journal));
    const failures = await applyEach(inverses.reverse().flat(), { ...applying, signal: undefined });
    if (failures.size === 0) throw error;
    const { code, message, hint } = toFailure(error);
    throw new CodeModeError(code, `${message} ${count(failures.size, "path")} before it could not be put back.`, hint);
  } finally {
    journal.markWhole();
  }
}

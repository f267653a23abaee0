// One run's record of changes: an append-only file of frames, each written before the change that it describes.

import { closeSync, fstatSync, ftruncateSync, openSync, writeFileSync, writevSync } from "node:fs";
import { join } from "node:path";
import { codeOf, systemError } from "../../core/errors.js";
import { makePrivateFolder, unlessUnreachable } from "../../core/files.js";
import { encodeFrameHead, framePrefix } from "../../core/frames.js";
import { limits } from "../../core/limits.js";
import type { ProcessIdentity } from "../../core/liveness.js";
import type { Project } from "../../core/project.js";
import { attempt, traceIgnored } from "../../core/trace.js";
import type { Entry, Version } from "../change-set/entry.js";
import { hashOf, isSame, readAt } from "../change-set/entry.js";
import type { GitStep } from "../git-state/change.js";
import { Blobs } from "./blobs.js";
import type { ChangeEnding, Format1Frame, Frame, Header, RunIdentity, WriteInProgress } from "./format.js";
import { fromFormat1, isKnownFormat, journalFormat } from "./format.js";
import type { Correction, NetChange, Step } from "./net-changes.js";
import { NetChanges } from "./net-changes.js";
import { SetAside } from "./set-aside.js";

export const runsFolder = ({ records }: Pick<Project, "records">): string => join(records, "runs");
export const journalFile = (project: Project, runId: string): string => join(runsFolder(project), `${runId}.journal`);
/** It exists while the run goes on. Removing it takes no space, so even a full disk lets a run say that it has ended. */
export const openMarker = (project: Project, runId: string): string => join(runsFolder(project), `${runId}.open`);

/**
 * The journal of a run that changed nothing in the end. It stays while another run is watching its commands, and could
 * otherwise take this run's brief changes for theirs.
 */
export const spentFile = (project: Project, runId: string): string => join(runsFolder(project), `${runId}.spent`);
/** Where runs that are watching their commands announce themselves. */
export const watchersFolder = ({ records }: Pick<Project, "records">): string => join(records, "watchers");

export interface Replay {
  onlyHeader?: boolean;
  onStep?(step: Step | Correction, time: number): void;
}

export class Journal {
  readonly netChanges = new NetChanges();
  /** The net changes of the open transaction alone. */
  transaction: NetChanges | undefined;
  /** What it has done to git's own state, oldest first. */
  readonly gitSteps: (GitStep & { time: number })[] = [];
  header: Header | undefined;
  writeInProgress: WriteInProgress | undefined;
  /** Whether any step was more than the taking back of others. */
  hasOwnSteps = false;
  /** The call's change that has steps and has not ended, with its net changes alone. */
  openChange: { id: string; netChanges: NetChanges } | undefined;
  /** By their ids. */
  readonly endedChanges = new Map<string, ChangeEnding>();
  readonly setAside: SetAside;
  readonly #blobs = new Blobs();
  /** The change that the next frame begins. */
  #nextChange: string | undefined;
  #fd: number | undefined;
  #size = 0;

  private constructor(
    readonly project: Project,
    readonly runId: string,
  ) {
    this.setAside = new SetAside(runsFolder(project), runId);
  }

  /** The file is made by the first change. */
  static start(project: Project, run: RunIdentity, owner: ProcessIdentity): Journal {
    const journal = new Journal(project, run.runId);
    journal.header = { format: journalFormat, ...run, startedAt: new Date().toISOString(), owner };
    return journal;
  }

  /** Replays the file, if there is one. A frame that was cut short was never acted on, and is left out. */
  static open(project: Project, runId: string, { onlyHeader, onStep }: Replay = {}): Journal {
    const journal = new Journal(project, runId);
    const open = (file: string): number | undefined => unlessUnreachable(() => openSync(file, "r+"));
    const fd = open(journal.file) ?? open(spentFile(project, runId));
    if (fd === undefined) return journal;
    journal.#fd = fd;
    for (const { head, bodyAt, end } of storedFrames(fd)) {
      const { format } = (head as Frame).header ?? journal.header ?? {};
      if (!isKnownFormat(format)) {
        journal.header = (head as Frame).header;
        break;
      }
      const frame = format === 1 ? fromFormat1(head as Format1Frame, journal.netChanges) : (head as Frame);
      journal.#apply(frame, bodyAt);
      journal.#size = end;
      if (onlyHeader) break;
      for (const step of frame.steps ?? []) onStep?.(step, frame.time ?? 0);
    }
    return journal;
  }

  get file(): string {
    return journalFile(this.project, this.runId);
  }

  get size(): number {
    return this.#size;
  }

  get room(): number {
    return limits.journalRunBytes - this.#size;
  }

  /** With the room for files that are set aside. */
  get totalRoom(): number {
    return Math.max(this.room, 0) + this.setAside.room;
  }

  #apply(frame: Frame, bodyAt: number): void {
    const { header, steps = [], time = 0, tear, inTransaction } = frame;
    this.header = header ?? this.header;
    if (inTransaction !== undefined)
      this.transaction = inTransaction ? (this.transaction ?? new NetChanges()) : undefined;
    if (tear !== undefined) this.writeInProgress = tear ?? undefined;
    this.#blobs.add(frame, bodyAt);
    if (frame.git) this.gitSteps.push({ ...frame.git, time });
    if (frame.git && !frame.isTakingBack) this.hasOwnSteps = true;
    if (frame.beginsChange) this.openChange = { id: frame.beginsChange, netChanges: new NetChanges() };
    if (frame.endsChange && this.openChange) this.endedChanges.set(this.openChange.id, frame.endsChange);
    if (frame.endsChange) this.openChange = undefined;
    for (const step of steps) {
      this.netChanges.add(step, time);
      // A change starts from what it found, whoever had left that there.
      this.openChange?.netChanges.add("settles" in step ? step : { ...step, interposed: undefined }, time);
      if (frame.isTransactional || this.transaction?.has(step.path)) this.#addToTransaction(step, frame);
      if (!("settles" in step) && !frame.isTakingBack) this.hasOwnSteps = true;
    }
  }

  /** A step outside the transaction counts for it only if it changes nothing, and just tells what the file holds. */
  #addToTransaction(step: Step | Correction, { isTransactional, time = 0 }: Frame): void {
    const isRestatement = "settles" in step || (!step.lost && isSame(step.before, step.after) && !step.movedFrom);
    if (isTransactional || isRestatement) this.transaction?.add(step, time);
  }

  #open(): number {
    if (this.#fd !== undefined) return this.#fd;
    makePrivateFolder(runsFolder(this.project));
    writeFileSync(openMarker(this.project, this.runId), "", { mode: 0o600 });
    this.#fd = openSync(this.file, "wx+", 0o600);
    return this.#fd;
  }

  /** Writes the frame with the bytes of `versions`. If that throws, the journal is as it was. */
  append(frame: Frame, versions: Version[] = []): void {
    const fd = this.#open();
    const first = this.#size === 0 ? { header: this.header, inTransaction: this.transaction !== undefined } : undefined;
    const whole: Frame = { ...first, time: Date.now(), beginsChange: this.#nextChange, ...frame };
    const blobs = this.#blobs.missingOf(versions);
    if (blobs.size > 0) whole.blobs = Array.from(blobs, ([hash, { length }]) => [hash, length]);
    const body = [...blobs.values()];
    const bodyLength = body.reduce((sum, { length }) => sum + length, 0);
    const head = encodeFrameHead(whole, bodyLength);
    try {
      if (writevSync(fd, [head, ...body], this.#size) < head.length + bodyLength) throw systemError("ENOSPC");
    } catch (error) {
      ftruncateSync(fd, this.#size);
      throw error;
    }
    this.#apply(whole, this.#size + head.length);
    this.#size += head.length + bodyLength;
    this.#nextChange = undefined;
  }

  /** Keeps a file whole, beside the journal. False if it is past the budget, or if the disk refuses. */
  trySetAside(path: string, { entry, data, copyOf }: Version): boolean {
    if (entry.kind !== "file") return false;
    const keep = (): boolean => {
      // Recovery finds what is set aside by its journal.
      if (this.#size === 0) this.append({});
      return this.setAside.keep(copyOf ?? path, entry, data);
    };
    return attempt(`setting ${path} aside`, keep) === true;
  }

  /** Before more than the end of a file changes, copies what it held before its appends. False if that cannot be kept. */
  keepBeforeAppends(path: string, net: NetChange | undefined): boolean {
    if (!net?.end || this.has(net.before)) return true;
    const { before, after, end } = net;
    if (before.kind !== "file" || after.kind !== "file" || end.removed.length > 0) return false;
    return attempt(`copying the start of ${path}`, () => this.setAside.keepStart(path, after, before)) === true;
  }

  /** Whether the old bytes can be kept: they fit in the frame that is about to be written, or have been set aside now. */
  makeRoomFor(path: string, old: Version): boolean {
    if (old.entry.kind !== "file") return old.entry.kind !== "other";
    return this.fits(old) || this.trySetAside(path, old);
  }

  /** Whether a frame can take the file's bytes. */
  fits({ entry, data }: Version): boolean {
    return data !== undefined && (data.length <= this.room || this.hasInFrames(entry));
  }

  /** Runs one call's work, which recovery takes back if it is cut short. */
  async asOneChange<T>(id: string, work: () => Promise<T>): Promise<T> {
    this.#nextChange = id;
    let isMade = false;
    try {
      const result = await work();
      isMade = true;
      return result;
    } finally {
      this.#nextChange = undefined;
      this.endChange({ isMade });
    }
  }

  endChange(ending: ChangeEnding): void {
    if (this.openChange) this.appendAnyway({ endsChange: ending });
  }

  /** For a change that stands even if the disk is too full to say so. What cannot be kept is marked as lost. */
  appendAnyway(frame: Frame, versions: Version[] = []): void {
    try {
      this.append(frame, versions);
    } catch (error) {
      traceIgnored("writing the journal", error);
      const lost = `the journal cannot be written (${codeOf(error)})`;
      const bare = { ...frame, steps: frame.steps?.map((step) => ("settles" in step ? step : { ...step, lost })) };
      try {
        this.append(bare);
      } catch (again) {
        traceIgnored("writing the journal without its files", again);
        this.#apply({ time: Date.now(), ...bare }, 0);
      }
    }
  }

  /** New content serves only diffs and merges. Once the journal is large, only small files get its spare room. */
  forDiff(version: Version): Version[] {
    const isSmall = (version.data?.length ?? 0) <= limits.journalMergeBytes;
    const maxSize = isSmall ? limits.journalRunBytes / 2 : limits.journalDiffBytes;
    return this.#size < maxSize ? [version] : [];
  }

  /** Records what a path with steps really holds, where its last step did not or could not say so. */
  correct(path: string, now: Version): void {
    if (!this.netChanges.has(path)) return;
    this.appendAnyway({ steps: [{ path, after: now.entry, settles: true }] }, this.forDiff(now));
  }

  /** Records that no file is half-written. */
  markWhole(): void {
    if (this.writeInProgress) this.appendAnyway({ tear: null });
  }

  markTransaction(inTransaction: boolean): void {
    if (this.#size > 0) this.appendAnyway({ inTransaction });
    else this.#apply({ inTransaction }, 0);
  }

  /** Whether the journal has what it takes to restore the entry. */
  has(entry: Entry): boolean {
    if (entry.kind !== "file") return entry.kind !== "other";
    return this.hasInFrames(entry) || this.setAside.has(entry);
  }

  hasInFrames(entry: Entry): boolean {
    return this.#blobs.has(hashOf(entry) ?? "");
  }

  /** The entry, with its bytes if they were kept. */
  load(entry: Entry): Version {
    if (entry.kind === "file" && !this.hasInFrames(entry)) return this.setAside.load(entry);
    const hash = hashOf(entry);
    return { entry, data: hash && this.#fd !== undefined ? this.#blobs.read(this.#fd, hash) : undefined };
  }

  close(): void {
    this.setAside.openFiles.close();
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }
}

/** Of a journal in any format. Undefined if the file is not there, or has no whole frame. */
export function headerOf(file: string): Header | undefined {
  const fd = unlessUnreachable(() => openSync(file, "r"));
  if (fd === undefined) return undefined;
  try {
    const [first] = storedFrames(fd);
    return (first?.head as Frame | undefined)?.header;
  } finally {
    closeSync(fd);
  }
}

/** The whole frames of a file, up to the first that is cut short or damaged. */
function* storedFrames(fd: number): Generator<{ head: unknown; bodyAt: number; end: number }> {
  const { size } = fstatSync(fd);
  for (let at = 0; at + framePrefix <= size; ) {
    const prefix = readAt(fd, at, framePrefix);
    const headLength = prefix.readUInt32LE(0);
    const bodyAt = at + framePrefix + headLength;
    const end = bodyAt + prefix.readUInt32LE(4);
    if (end > size) return;
    const text = readAt(fd, at + framePrefix, headLength).toString();
    const head = attempt("reading a journal", () => JSON.parse(text));
    if (!head) return;
    yield { head, bodyAt, end };
    at = end;
  }
}

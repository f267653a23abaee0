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
import type { Format1Frame, Frame, Header, RunIdentity, WriteInProgress } from "./format.js";
import { fromFormat1, isKnownFormat, journalFormat } from "./format.js";
import type { Correction, Step } from "./net-changes.js";
import { NetChanges } from "./net-changes.js";

export const runsFolder = ({ records }: Project): string => join(records, "runs");
export const journalFile = (project: Project, runId: string): string => join(runsFolder(project), `${runId}.journal`);
/** It exists while the run goes on. Removing it takes no space, so even a full disk lets a run say that it has ended. */
export const openMarker = (project: Project, runId: string): string => join(runsFolder(project), `${runId}.open`);

/**
 * The journal of a run that changed nothing in the end. It stays while another run is watching its commands, and could
 * otherwise take this run's brief changes for theirs.
 */
export const spentFile = (project: Project, runId: string): string => join(runsFolder(project), `${runId}.spent`);
/** Where runs that are watching their commands announce themselves. */
export const watchersFolder = ({ records }: Project): string => join(records, "watchers");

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
  readonly #blobs = new Blobs();
  #fd: number | undefined;
  #size = 0;

  private constructor(
    readonly project: Project,
    readonly runId: string,
  ) {}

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

  #apply(frame: Frame, bodyAt: number): void {
    const { header, steps = [], time = 0, tear, inTransaction } = frame;
    this.header = header ?? this.header;
    if (inTransaction !== undefined)
      this.transaction = inTransaction ? (this.transaction ?? new NetChanges()) : undefined;
    if (tear !== undefined) this.writeInProgress = tear ?? undefined;
    this.#blobs.add(frame, bodyAt);
    if (frame.git) this.gitSteps.push({ ...frame.git, time });
    if (frame.git && !frame.isTakingBack) this.hasOwnSteps = true;
    for (const step of steps) {
      this.netChanges.add(step, time);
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
    const whole: Frame = { ...first, time: Date.now(), ...frame };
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

  /** New content serves only diffs, so it is kept only while the journal is small. */
  forDiff(version: Version): Version[] {
    return this.#size < limits.journalDiffBytes ? [version] : [];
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
    return entry.kind === "file" ? this.#blobs.has(entry.hash ?? "") : entry.kind !== "other";
  }

  /** The entry, with its bytes if they were kept. */
  load(entry: Entry): Version {
    const hash = hashOf(entry);
    return { entry, data: hash && this.#fd !== undefined ? this.#blobs.read(this.#fd, hash) : undefined };
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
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

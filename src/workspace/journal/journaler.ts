// Decides what the journal keeps of each change, and writes it there before the change is made.

import { digest } from "../../core/encoding.js";
import { CodeModeError, toFailure } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import { shownPath } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";
import { spelled } from "../../core/spelling.js";
import { attempt, traceIgnored } from "../../core/trace.js";
import type { ChangeSet } from "../change-set/change-set.js";
import type { Entry, Version } from "../change-set/entry.js";
import { absent, hasSameBytes, inspectQuietly, isSame, nothing, sizeOfEntry } from "../change-set/entry.js";
import type { Authorship } from "../commands/authorship.js";
import { unkeptCode } from "../irreversible.js";
import type { Frame, WriteInProgress } from "./format.js";
import type { Journal } from "./journal.js";
import type { NetChange, NetChanges, Step } from "./net-changes.js";
import { hasChanged } from "./net-changes.js";

/** The circumstances of a change, which decide what must be kept of it. */
export interface ChangeContext {
  /** A transaction's change is refused if it could not be taken back. */
  isTransactional?: boolean;
  /** An undo keeps all that it overwrites. A rollback discards what its transaction wrote. */
  takesBack?: "undo" | "rollback";
  /** Whether a command of the run may have changed files behind the journal's back. */
  hadCommands: boolean;
  /** A person has agreed that the change be made even if its old bytes cannot be kept. */
  mayDestroy?: boolean;
}

/** A step before it is stored, with the bytes of both of its sides. */
export interface Transition {
  path: string;
  before: Version;
  after: Version;
  movedFrom?: string;
  appended?: Buffer;
  /** The length that the file is cut to before the append, and what goes. */
  cut?: { at: number; data: Buffer };
}

const asBlob = (data: Buffer): Version => ({
  entry: { kind: "file", mode: 0, size: data.length, hash: digest(data) },
  data,
});

/** What a step writes: all of the file, or what is appended to it. */
function writtenBy({ after, appended }: Transition): Version {
  return appended ? asBlob(appended) : after;
}

const pastBudget = `a run keeps up to ${inMiB(limits.setAsideRunBytes)} of large files`;

/** Why a file that a command has changed has no copy. */
export function whyUnkept(before: Entry, { setAside }: Journal): string {
  const isInPlace = before.kind === "file" && setAside.openFiles.wasWrittenInPlace(before);
  return isInPlace
    ? "it was written in place, and was too large to copy beforehand"
    : `there was no room for a copy (${pastBudget})`;
}

/** How many bytes it would take to keep the entry. Infinity if it cannot be kept at all. */
export function costOf(entry: Entry): number {
  return entry.kind === "other" ? Infinity : sizeOfEntry(entry);
}

const diskFault = (error: unknown): string => `the state folder cannot be written (${toFailure(error).code})`;

export class Journaler {
  constructor(
    readonly journal: Journal,
    private readonly authorship: Authorship,
    readonly context: ChangeContext,
  ) {}

  /** The same, for putting back what a failed change had made. */
  puttingBack(): Journaler {
    return new Journaler(this.journal, this.authorship, { ...this.context, mayDestroy: true });
  }

  /** The run's, and the transaction's if this change is a part of it. */
  get #allNetChanges(): NetChanges[] {
    const { netChanges, transaction } = this.journal;
    return this.context.isTransactional && transaction ? [netChanges, transaction] : [netChanges];
  }

  /** Whether the run itself wrote `now`. Neither undo nor rollback then needs its bytes. */
  isOwn(path: string, now: Entry): boolean {
    if (this.context.takesBack === "undo") return false;
    return this.#allNetChanges.every((netChanges) => {
      const net = netChanges.get(path);
      if (net === undefined || net.movedFrom !== undefined || !isSame(net.after, now)) return false;
      // A large file that has only got a new mode, or has come back, is still the one from before the run.
      return !hasSameBytes(net.before, now) || this.journal.hasInFrames(now);
    });
  }

  canMoveByName(from: string, to: string): boolean {
    const { transaction } = this.journal;
    // A rollback would look for the file where its transaction had left it.
    if (!this.context.isTransactional && transaction?.has(from)) return false;
    return this.#allNetChanges.every((each) => each.canMoveByName(from, to));
  }

  /**
   * Throws, unless the change may be made although it could not be taken back. A transaction's and an undo's never may.
   * Any other may if it destroys nothing, and otherwise needs a person's leave.
   */
  #refuseUnkept(path: string, why: string, destroys: boolean): void {
    const { isTransactional, takesBack, mayDestroy } = this.context;
    if (mayDestroy || takesBack === "rollback") return;
    if (takesBack) throw new CodeModeError("LIMIT", `no copy of it can be kept: ${why}.`);
    const hint = "Make this change outside the transaction.";
    if (isTransactional) throw new CodeModeError("LIMIT", `a transaction could not take this back: ${why}.`, hint);
    const name = shownPath(this.journal.project, path);
    if (destroys) throw new CodeModeError(unkeptCode, `No copy of ${name} can be kept for undo: ${why}.`);
  }

  /** Refuses a change set that is past the budget before any of it is made. */
  admit(changes: ChangeSet): void {
    const { journal } = this;
    let bytes = 0;
    for (const { path, before, after, load, moved, appended, isScratch, rebuildable } of changes) {
      const destroys = after.kind !== "file" || load !== undefined || moved !== undefined;
      if (isScratch || rebuildable || appended || !destroys || this.isOwn(path, before)) continue;
      bytes += sizeOfEntry(before);
      if (bytes > 0 && bytes > journal.room && bytes > journal.totalRoom) this.#refuseUnkept(path, pastBudget, true);
    }
  }

  /** Call it before a file that may have been set aside by a link is written in place, or goes on under a new name. */
  detach(path: string, entry: Entry, keepsItsBytes: boolean): void {
    try {
      this.journal.setAside.detach(entry);
    } catch (error) {
      this.#refuseUnkept(path, diskFault(error), !keepsItsBytes);
    }
  }

  /** A large file that a rollback had to copy back has a new stamp, and is no change all the same. */
  noteCopiedBack(path: string, original: Entry): void {
    const net = this.journal.netChanges.get(path);
    if (!net || this.context.takesBack !== "rollback" || !isSame(net.before, original) || !hasChanged(net)) return;
    const step = { path, before: net.after, after: net.after, restarts: true };
    this.journal.appendAnyway({ steps: [step], isTakingBack: true });
  }

  /** A disk such as HFS+ stores a new name in another Unicode form. Moves the path's step there, and returns that path. */
  followStoredForm(path: string): string {
    const net = this.journal.netChanges.get(path);
    const stored = spelled(path);
    if (!net || stored === path || stored.normalize() !== path.normalize()) return path;
    const isByName = net.movedFrom !== undefined;
    const after = isByName ? { entry: net.after } : inspectQuietly(stored);
    this.record([{ path: stored, before: absent, after, movedFrom: isByName ? path : undefined }]);
    this.journal.correct(path, absent);
    return stored;
  }

  /** Records a removal by its name alone. What lies below the top is left out, unless the run has changed it. */
  recordRebuildable(path: string, before: Entry, isTop: boolean): void {
    if (!isTop && !this.journal.netChanges.has(path)) return;
    this.journal.appendAnyway({
      steps: [{ path, before, after: nothing, lost: "it can be installed or built again" }],
    });
  }

  /** Who has changed the path since the run's last step there, if anyone. */
  #interposed(path: string, now: Version): Step["interposed"] {
    const net = this.journal.netChanges.get(path);
    if (!net || net.movedFrom !== undefined || isSame(net.after, now.entry)) return undefined;
    if (!this.context.hadCommands) return "other";
    return this.authorship.refresh().isCommandsAlone(path, now, net.time) ? "command" : "other";
  }

  /** Sets aside what the frame has no room for. Returns why the old bytes cannot be kept, if they cannot. */
  #keepOld({ path, before, after }: Transition, isAppend: boolean): string | undefined {
    const { journal } = this;
    const { entry } = before;
    if (entry.kind === "other") return "it is not a regular file";
    if (entry.kind !== "file" || (!before.data && hasSameBytes(entry, after.entry))) return undefined;
    const keepsStart = (netChanges: NetChanges): boolean => journal.keepBeforeAppends(path, netChanges.get(path));
    if (!isAppend && !this.#allNetChanges.every(keepsStart)) return this.#whyNoRoom(entry);
    if (this.isOwn(path, entry)) {
      // The run's own bytes serve only to put back a change set that fails.
      if (!isAppend && !this.#isSpare(before)) journal.trySetAside(path, before);
      const net = journal.netChanges.get(path);
      return net?.before.kind === "file" && net.by === "sdk" ? net.lost : undefined;
    }
    // An append is made in place, so it would take a whole copy. The old length does instead.
    if (isAppend && entry.size > limits.journalRunBytes) return undefined;
    return journal.makeRoomFor(path, before) ? undefined : this.#whyNoRoom(entry);
  }

  #whyNoRoom(entry: Entry): string {
    return sizeOfEntry(entry) > this.journal.setAside.room
      ? pastBudget
      : "the state folder is full, or cannot be written";
  }

  /** Whether the journal has room for bytes that no undo needs. */
  #isSpare({ data }: Version): boolean {
    return data !== undefined && this.journal.room > limits.journalRunBytes / 2;
  }

  #frameOf(transitions: Transition[], write: WriteInProgress | undefined, lost?: string): Frame {
    const { journal, context } = this;
    const steps = transitions.map(
      ({ path, before, after, movedFrom, appended, cut }): Step => ({
        path,
        before: before.entry,
        after: after.entry,
        interposed: this.#interposed(path, before),
        appended: appended && digest(appended),
        cut: cut && { at: cut.at, hash: digest(cut.data) },
        movedFrom,
        lost,
      }),
    );
    const frame: Frame = { steps };
    // The earlier write is over, whether or not this one takes its place.
    if (write || journal.writeInProgress) frame.tear = write ?? null;
    if (context.isTransactional) frame.isTransactional = true;
    if (context.takesBack) frame.isTakingBack = true;
    return frame;
  }

  /** Throws if the disk refuses. `needed` are those whose old bytes an undo takes. */
  #append(frame: Frame, transitions: Transition[], needed: Transition[]): void {
    const { journal } = this;
    const kept = needed.map(({ before }) => before).filter((before) => journal.fits(before));
    // The run's own earlier bytes serve to repair an interrupted write, and to put back a change set that fails.
    const spare = transitions.map(({ before }) => before).filter((before) => this.#isSpare(before));
    const forDiffs = transitions.flatMap((each) => journal.forDiff(writtenBy(each)));
    const cutOff = transitions.flatMap(({ cut }) => (cut ? [asBlob(cut.data)] : []));
    try {
      journal.append(frame, [...kept, ...cutOff, ...spare, ...forDiffs]);
    } catch (error) {
      // A disk that has no room for the bytes may still have it for a link and a head.
      if (!needed.every(({ path, before }) => journal.trySetAside(path, before))) throw error;
      traceIgnored("writing files to the journal", error);
      journal.append(frame);
    }
  }

  /** Records steps that are about to happen together. If one cannot be taken back, none of them is. */
  record(transitions: Transition[], write?: WriteInProgress): void {
    const isAppend = write?.isAppend === true;
    const losesBytes = ({ before, after }: Transition): boolean =>
      before.entry.kind === "file" && !hasSameBytes(before.entry, after.entry);
    const needed = transitions.filter(
      (each) => (losesBytes(each) || each.before.data) && !this.isOwn(each.path, each.before.entry),
    );
    let lost: string | undefined;
    for (const each of transitions) {
      const why = this.#keepOld(each, isAppend);
      if (why) this.#refuseUnkept(each.path, why, losesBytes(each) && !isAppend);
      lost ??= why;
    }
    if (!lost) {
      try {
        this.#append(this.#frameOf(transitions, write), transitions, needed);
        return;
      } catch (error) {
        if (this.context.takesBack === "undo") throw error;
        lost = diskFault(error);
        const destroyed = isAppend ? undefined : needed.find(losesBytes);
        this.#refuseUnkept(destroyed?.path ?? "", lost, destroyed !== undefined);
      }
    }
    this.journal.appendAnyway(this.#frameOf(transitions, write, lost));
  }

  /** Copies the files that were moved without their bytes, before a command can change them. */
  async keepMovedFiles(signal: AbortSignal): Promise<void> {
    const { netChanges, transaction } = this.journal;
    const keep = ([path, net]: [string, NetChange]): void => {
      if (net.movedFrom === undefined && transaction?.get(path)?.movedFrom === undefined) return;
      const now = inspectQuietly(path);
      if (!now.data || now.data.length > this.journal.room) return;
      const step = { path, before: now.entry, after: now.entry };
      attempt("keeping a moved file", () => this.journal.append({ steps: [step], isTakingBack: true }, [now]));
    };
    await inSlices(netChanges, keep, signal);
  }
}

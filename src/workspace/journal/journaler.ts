// Decides what the journal keeps of each change, and writes it there before the change is made.

import { CodeModeError } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import { inSlices } from "../../core/queues.js";
import { attempt } from "../../core/trace.js";
import type { Entry, Version } from "../change-set/entry.js";
import { inspectQuietly, isSame, sizeOfEntry } from "../change-set/entry.js";
import type { Frame, WriteInProgress } from "./format.js";
import type { Journal } from "./journal.js";
import type { NetChange, NetChanges, Step } from "./net-changes.js";
import type { OtherRuns } from "./other-runs.js";

/** The circumstances of a change, which decide what must be kept of it. */
export interface ChangeContext {
  /** A transaction's change is refused if it could not be taken back. */
  isTransactional?: boolean;
  /** An undo keeps all that it overwrites. A rollback discards what its transaction wrote. */
  takesBack?: "undo" | "rollback";
  /** Whether a command of the run may have changed files behind the journal's back. */
  hadCommands: boolean;
}

/** A step before it is stored, with the bytes of both of its sides. */
export interface Transition {
  path: string;
  before: Version;
  after: Version;
  movedFrom?: string;
}

export const tooLarge = `the journal keeps regular files of up to ${inMiB(limits.journalFileBytes)}, and ${inMiB(limits.journalRunBytes)} a run`;

/** How many bytes of the journal the entry would take. Infinity if it cannot be kept at all. */
export function costOf(entry: Entry): number {
  const size = sizeOfEntry(entry);
  return entry.kind === "other" || size > limits.journalFileBytes ? Infinity : size;
}

export class Journaler {
  constructor(
    readonly journal: Journal,
    private readonly otherRuns: OtherRuns,
    readonly context: ChangeContext,
  ) {}

  /** Whether the change must be refused if its old bytes cannot be kept. */
  get #mustKeep(): boolean {
    return this.context.isTransactional === true || this.context.takesBack === "undo";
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
      return net !== undefined && net.movedFrom === undefined && isSame(net.after, now);
    });
  }

  canMoveByName(from: string, to: string): boolean {
    const { transaction } = this.journal;
    // A rollback would look for the file where its transaction had left it.
    if (!this.context.isTransactional && transaction?.has(from)) return false;
    return this.#allNetChanges.every((each) => each.canMoveByName(from, to));
  }

  /** Whether this many bytes fit in the journal. Throws if they do not, and must. */
  admit(bytes: number): boolean {
    if (bytes <= this.journal.room) return true;
    if (!this.#mustKeep) return false;
    const hint = "Make this change outside the transaction.";
    if (this.context.takesBack) throw new CodeModeError("LIMIT", `${tooLarge}.`);
    throw new CodeModeError("LIMIT", `a transaction could not take this back: ${tooLarge}.`, hint);
  }

  /** Who has changed the path since the run's last step there, if anyone. */
  #interposed(path: string, now: Entry): Step["interposed"] {
    const net = this.journal.netChanges.get(path);
    if (!net || net.movedFrom !== undefined || isSame(net.after, now)) return undefined;
    if (!this.context.hadCommands) return "other";
    return this.otherRuns.refresh().stepsOn(path, net.time).length > 0 ? "other" : "command";
  }

  /** Records steps that are about to happen together. If one cannot be taken back, none of them is. */
  record(transitions: Transition[], write?: WriteInProgress): void {
    const { journal, context } = this;
    const needed = transitions
      .filter(({ path, before }) => !this.isOwn(path, before.entry))
      .map(({ before }) => before);
    const isUnread = ({ entry, data }: Version): boolean => entry.kind === "file" && !data;
    const cost = needed.reduce((sum, version) => sum + (isUnread(version) ? Infinity : costOf(version.entry)), 0);
    const fits = this.admit(cost);
    const steps = transitions.map(
      ({ path, before, after, movedFrom }): Step => ({
        path,
        before: before.entry,
        after: after.entry,
        interposed: this.#interposed(path, before.entry),
        movedFrom,
        lost: fits ? undefined : tooLarge,
      }),
    );
    // The run's own earlier bytes serve to repair an interrupted write, and to put back a change set that fails.
    const spare = journal.room > limits.journalRunBytes / 2 ? transitions.map(({ before }) => before) : [];
    const firstSteps = transitions.filter(({ path }) => !journal.netChanges.has(path));
    const forDiffs = firstSteps.flatMap(({ after }) => journal.forDiff(after));
    const versions = fits ? [...needed, ...spare, ...forDiffs] : [];
    const frame: Frame = { steps };
    // The earlier write is over, whether or not this one takes its place.
    if (write || journal.writeInProgress) frame.tear = write ?? null;
    if (context.isTransactional) frame.isTransactional = true;
    if (context.takesBack) frame.isTakingBack = true;
    if (this.#mustKeep) journal.append(frame, versions);
    else journal.appendAnyway(frame, versions);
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

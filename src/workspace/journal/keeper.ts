// Decides what the journal keeps of each change, and writes it there before the change is made.

import { CodeModeError } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import { inSlices } from "../../core/queues.js";
import { attempt } from "../../core/trace.js";
import type { Entry, Version } from "../change-set/entry.js";
import { inspectQuietly, isSame, sizeOfEntry } from "../change-set/entry.js";
import type { Claims } from "./claims.js";
import type { Frame, Tear } from "./format.js";
import type { Journal } from "./journal.js";
import type { Step, Track, Tracks } from "./tracks.js";

export interface Keeping {
  /** A transaction's change is refused if it could not be taken back. */
  isTransactional?: boolean;
  /** An undo keeps all that it overwrites. A rollback discards what its transaction wrote. */
  takesBack?: "undo" | "rollback";
  /** Whether a command of the run may have changed files behind the journal's back. */
  hadCommands: boolean;
}

export interface Transition {
  path: string;
  before: Version;
  after: Version;
  movedFrom?: string;
}

export const tooLarge = `the journal keeps regular files of up to ${inMiB(limits.journalFileBytes)}, and ${inMiB(limits.journalRunBytes)} a run`;

/** What keeping the entry takes of the journal's room. */
export function costOf(entry: Entry): number {
  const size = sizeOfEntry(entry);
  return entry.kind === "other" || size > limits.journalFileBytes ? Infinity : size;
}

export class Keeper {
  constructor(
    readonly journal: Journal,
    private readonly claims: Claims,
    readonly keeping: Keeping,
  ) {}

  get #isStrict(): boolean {
    return this.keeping.isTransactional === true || this.keeping.takesBack === "undo";
  }

  get #trackings(): Tracks[] {
    const { tracks, transaction } = this.journal;
    return this.keeping.isTransactional && transaction ? [tracks, transaction] : [tracks];
  }

  /** Whether `now` is the run's own work, whose bytes taking back has no need of. */
  isOwn(path: string, now: Entry): boolean {
    if (this.keeping.takesBack === "undo") return false;
    return this.#trackings.every((tracks) => {
      const track = tracks.get(path);
      return track !== undefined && track.movedFrom === undefined && isSame(track.after, now);
    });
  }

  canFollowMove(from: string, to: string): boolean {
    const { transaction } = this.journal;
    // A move beside a transaction would leave it following a file that has gone.
    if (!this.keeping.isTransactional && transaction?.has(from)) return false;
    return this.#trackings.every((each) => each.canFollowMove(from, to));
  }

  /** Whether this much can be kept. Where it has to be, throws if not. */
  admit(bytes: number): boolean {
    if (bytes <= this.journal.room) return true;
    if (!this.#isStrict) return false;
    const hint = "Make this change outside the transaction.";
    if (this.keeping.takesBack) throw new CodeModeError("LIMIT", `${tooLarge}.`);
    throw new CodeModeError("LIMIT", `a transaction could not take this back: ${tooLarge}.`, hint);
  }

  #interposed(path: string, now: Entry): Step["interposed"] {
    const track = this.journal.tracks.get(path);
    if (!track || track.movedFrom !== undefined || isSame(track.after, now)) return undefined;
    if (!this.keeping.hadCommands) return "other";
    return this.claims.refresh().on(path, track.time).length > 0 ? "other" : "command";
  }

  /** Records steps that are about to happen together. If one cannot be taken back, none of them is. */
  record(transitions: Transition[], tear?: Tear): void {
    const { journal, keeping } = this;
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
    // The run's own earlier bytes serve to repair a torn write, and to put back a change set that fails.
    const spare = journal.room > limits.journalRunBytes / 2 ? transitions.map(({ before }) => before) : [];
    const shown = transitions.flatMap(({ path, after }) => (journal.tracks.has(path) ? [] : journal.forDiff(after)));
    const versions = fits ? [...needed, ...spare, ...shown] : [];
    const frame: Frame = { steps, tear: tear ?? (journal.tear && null) };
    if (keeping.isTransactional) frame.isTransactional = true;
    if (keeping.takesBack) frame.isTakingBack = true;
    if (this.#isStrict) journal.append(frame, versions);
    else journal.appendAnyway(frame, versions);
  }

  /** Copies the files that were moved without their bytes, before a command can change them. */
  async keepMovedFiles(signal: AbortSignal): Promise<void> {
    const { tracks, transaction } = this.journal;
    const keep = ([path, track]: [string, Track]): void => {
      if (track.movedFrom === undefined && transaction?.get(path)?.movedFrom === undefined) return;
      const now = inspectQuietly(path);
      if (!now.data || now.data.length > this.journal.room) return;
      const step = { path, before: now.entry, after: now.entry };
      attempt("keeping a moved file", () => this.journal.append({ steps: [step], isTakingBack: true }, [now]));
    };
    await inSlices(tracks, keep, signal);
  }
}

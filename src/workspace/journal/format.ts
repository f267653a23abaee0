// What a journal's frames hold, and how those of earlier formats are read.
import type { ProcessIdentity } from "../../core/liveness.js";
import type { Entry } from "../change-set/entry.js";
import { nothing } from "../change-set/entry.js";
import type { GitStep } from "../git-state/change.js";
import type { Sample } from "../sample.js";
import type { Correction, NetChanges, Step } from "./net-changes.js";

export const journalFormat = 3;
export const isKnownFormat = (format: unknown): boolean => format === 1 || format === 2 || format === journalFormat;

export interface RunIdentity {
  runId: string;
  sessionID: string;
  description?: string;
  /** It holds no work of its own, only what the rollback or the repair of this other run overwrote. */
  keptFor?: string;
}

export interface Header extends RunIdentity {
  format: number;
  startedAt: string;
  /** The host. If that is gone and there is no summary, the run was cut short. */
  owner: ProcessIdentity;
}

/** A file that is being written, and what it held. If a journal ends with one, the write may have been interrupted. */
export interface WriteInProgress {
  path: string;
  entry: Entry;
  isAppend?: boolean;
}

/** What became of one call's change. */
export interface ChangeEnding {
  isMade: boolean;
  /** The paths that recovery could not take back. */
  left?: Sample;
}

export interface Frame {
  header?: Header;
  time?: number;
  steps?: (Step | Correction)[];
  /** A change to git's own state. */
  git?: GitStep;
  /** The steps are a transaction's. */
  isTransactional?: boolean;
  /** The steps take something back, and so are not the run's own work. */
  isTakingBack?: boolean;
  /** The write that follows this frame. Null once the file is whole again. */
  tear?: WriteInProgress | null;
  /** A transaction has begun, or ended. */
  inTransaction?: boolean;
  /** The steps from this frame on are one call's, which is all or none. If a journal ends before it has, recovery takes it back. */
  beginsChange?: string;
  endsChange?: ChangeEnding;
  /** The hash and length of each file in the frame's body. */
  blobs?: [string, number][];
  /**
   * Edited files, which follow the `blobs` in the body without the ends that they share with the blob `wholeHash`.
   * They are only read: released journals have them.
   */
  splices?: [hash: string, length: number, wholeHash: string, start: number, end: number][];
}

export type Format1Frame = Omit<Frame, "steps"> & {
  steps?: { path: string; before?: Entry; after: Entry; by?: "command"; lost?: boolean }[];
};

/** Format 1 kept a large file's stamp in the place of its hash. */
function fromFormat1Entry(entry: Entry): Entry {
  if (entry.kind !== "file" || !entry.hash?.includes("@")) return entry;
  return { ...entry, hash: undefined, stamp: entry.hash };
}

/** Format 1 gave `before` only in a path's first step, or to start the path again. */
export function fromFormat1(frame: Format1Frame, netChanges: NetChanges): Frame {
  const steps = frame.steps?.map(
    ({ path, before, after, by, lost }): Step => ({
      path,
      before: before ? fromFormat1Entry(before) : (netChanges.get(path)?.after ?? nothing),
      after: fromFormat1Entry(after),
      by,
      restarts: before !== undefined && netChanges.has(path),
      lost: lost ? "it was too large to record" : undefined,
    }),
  );
  return { ...frame, steps };
}

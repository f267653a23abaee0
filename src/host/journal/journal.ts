// One run's record of changes: an append-only file of frames, each written before the change that it describes.
import { closeSync, fstatSync, ftruncateSync, mkdirSync, openSync, rmSync, writevSync } from "node:fs";
import { dirname } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { encodeFrame, framePrefix } from "../../core/frames.js";
import { limits } from "../../core/limits.js";
import type { ProcessIdentity } from "../../core/liveness.js";
import { identify } from "../../core/liveness.js";
import { type Entry, inodeOf, readAt, type Version } from "../files/entry.js";

export const journalFormat = 1;

export interface Header {
  format: number;
  runId: string;
  sessionID: string;
  description?: string;
  startedAt: string;
  /** The process that writes it. If that is gone and there is no summary, the run was cut short. */
  owner: ProcessIdentity;
}

export interface Step {
  path: string;
  before: Version;
  after: Version;
  keepsBefore?: boolean;
}

/** The net change of one path. */
export interface Track {
  before: Entry;
  after: Entry;
  /** What it held before the latest step, which a killed host may not have made. */
  previous: Entry;
  by: "sdk" | "command";
  /** Too large to record, so undo leaves it alone. */
  lost?: boolean;
}

/** A file that is being written in place, and what it held. */
export interface Tear {
  path: string;
  entry: Entry;
  isAppend?: boolean;
}

interface Frame {
  header?: Header;
  /** A `before` starts the path's track, or starts it again. */
  steps?: { path: string; before?: Entry; after: Entry; by?: "command"; lost?: boolean }[];
  /** Null once the file is whole again. */
  tear?: Tear | null;
  inTransaction?: boolean;
  /** The hash and length of each file in the frame's body. */
  blobs?: [string, number][];
}

export class Journal {
  readonly tracks = new Map<string, Track>();
  header: Header | undefined;
  tear: Tear | undefined;
  inTransaction = false;
  readonly #blobs = new Map<string, { at: number; length: number }>();
  readonly #names = new Map<number, Set<string>>();
  #fd: number | undefined;
  #size = 0;

  private constructor(
    readonly file: string,
    readonly runId: string,
  ) {}

  /** The file is made by the first change. */
  static start(file: string, about: Pick<Header, "runId" | "sessionID" | "description">): Journal {
    const journal = new Journal(file, about.runId);
    journal.header = {
      format: journalFormat,
      ...about,
      startedAt: new Date().toISOString(),
      owner: identify(process.pid),
    };
    return journal;
  }

  /** Replays the file. A frame that was cut short was never acted on, and is left out. */
  static open(file: string, runId: string, onlyHeader = false): Journal {
    const journal = new Journal(file, runId);
    const fd = openSync(file, "r+");
    journal.#fd = fd;
    for (const { size } = fstatSync(fd); journal.#size + framePrefix <= size && !(onlyHeader && journal.header); ) {
      const prefix = readAt(fd, journal.#size, framePrefix);
      const body = journal.#size + framePrefix + prefix.readUInt32LE(0);
      if (body + prefix.readUInt32LE(4) > size) break;
      try {
        journal.#apply(JSON.parse(readAt(fd, journal.#size + framePrefix, prefix.readUInt32LE(0)).toString()), body);
      } catch {
        break;
      }
      journal.#size = body + prefix.readUInt32LE(4);
      if (journal.header?.format !== journalFormat) break;
    }
    return journal;
  }

  get size(): number {
    return this.#size;
  }

  get room(): number {
    return limits.journalRunBytes - this.#size;
  }

  #apply({ header, steps = [], tear, inTransaction, blobs = [] }: Frame, bodyAt: number): void {
    this.header = header ?? this.header;
    this.inTransaction = inTransaction ?? this.inTransaction;
    if (tear !== undefined) this.tear = tear ?? undefined;
    let at = bodyAt;
    for (const [hash, length] of blobs) {
      this.#blobs.set(hash, { at, length });
      at += length;
    }
    for (const { path, before, after, by = "sdk", lost } of steps) {
      const known = this.tracks.get(path);
      if (before) this.tracks.set(path, { before, after, previous: before, by, lost });
      else if (known) Object.assign(known, { after, previous: known.after, lost: known.lost || lost });
      if (inodeOf(after) || (before && inodeOf(before))) this.#joinNames(path, before !== undefined);
    }
  }

  /** The names of one file start from the same content, and a change through one is a change to all. */
  #joinNames(path: string, isNew: boolean): void {
    const track = this.tracks.get(path);
    if (!track) return;
    for (const inode of new Set([inodeOf(track.before), inodeOf(track.after)])) {
      if (inode === undefined) continue;
      const names = this.#names.get(inode) ?? new Set();
      for (const other of Array.from(names, (name) => this.tracks.get(name) as Track).filter(
        (other) => other !== track,
      )) {
        if (isNew && inodeOf(track.before) === inode && inodeOf(other.before) === inode) track.before = other.before;
        if (inodeOf(track.after) === inode && inodeOf(other.after) === inode)
          [other.previous, other.after] = [other.after, track.after];
      }
      this.#names.set(inode, names.add(path));
    }
  }

  #append(frame: Frame, versions: Version[] = []): void {
    const fresh = new Map<string, Buffer>();
    for (const { entry, data } of versions) {
      if (data && entry.kind === "file" && entry.hash && !this.#blobs.has(entry.hash)) fresh.set(entry.hash, data);
    }
    if (this.#fd === undefined) {
      mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
      this.#fd = openSync(this.file, "wx+", 0o600);
    }
    const whole: Frame = this.#size ? frame : { header: this.header, inTransaction: this.inTransaction, ...frame };
    if (fresh.size > 0) whole.blobs = Array.from(fresh, ([hash, data]) => [hash, data.length]);
    const head = encodeFrame(whole);
    const length = whole.blobs?.reduce((sum, [, bytes]) => sum + bytes, 0) ?? 0;
    head.writeUInt32LE(length, 4);
    if (writevSync(this.#fd, [head, ...fresh.values()], this.#size) < head.length + length) {
      ftruncateSync(this.#fd, this.#size);
      throw new CodeModeError("ENOSPC", "no space is left for the undo journal (ENOSPC).");
    }
    this.#apply(whole, this.#size + head.length);
    this.#size += head.length + length;
  }

  /** For frames that follow a change: the change stands even if the disk is too full to say so. */
  #appendAfterwards(frame: Frame, versions?: Version[]): void {
    try {
      this.#append(frame, versions);
    } catch {
      this.#apply(
        { steps: frame.steps?.map((step) => ({ ...step, lost: step.lost || !!step.before })), tear: frame.tear },
        0,
      );
    }
  }

  #framed(steps: Step[], lost: boolean): Frame["steps"] {
    return steps.map(({ path, before, after }) => ({
      path,
      before: this.tracks.has(path) ? undefined : before.entry,
      after: after.entry,
      lost: lost || undefined,
    }));
  }

  /** New content serves only diffs, so it is kept while there is plenty of room. */
  #forDiff(version: Version): Version[] {
    return this.room > limits.journalRunBytes / 2 ? [version] : [];
  }

  record(steps: Step[], lost: boolean): void {
    const kept = steps.flatMap(({ path, before, after, keepsBefore }) => [
      ...(keepsBefore ? [before] : []),
      ...(this.tracks.has(path) ? [] : this.#forDiff(after)),
    ]);
    this.#append({ steps: this.#framed(steps, lost) }, lost ? [] : kept);
  }

  /** Steps that could not be written still belong in the run's summary. */
  remember(steps: Step[]): void {
    this.#apply({ steps: this.#framed(steps, true) }, 0);
  }

  /** What a tracked path turned out to hold. */
  settle(path: string, now: Version): void {
    if (this.tracks.has(path)) this.#appendAfterwards({ steps: [{ path, after: now.entry }] }, this.#forDiff(now));
  }

  /** A change that was found after the event. It replaces what the journal knew of the path. */
  discover({ path, before, after }: Step, by: Track["by"]): void {
    const { entry, data } = before;
    const lost = entry.kind === "other" || (entry.kind === "file" && (!data || data.length > this.room));
    const step = {
      path,
      before: entry,
      after: after.entry,
      by: by === "sdk" ? undefined : by,
      lost: lost || undefined,
    };
    this.#appendAfterwards({ steps: [step] }, lost ? [] : [before, ...this.#forDiff(after)]);
  }

  markTransaction(inTransaction: boolean): void {
    this.inTransaction = inTransaction;
    if (this.#size > 0) this.#appendAfterwards({ inTransaction });
  }

  /** Runs a write in place, so that a host killed in the middle of it can be followed by a repair. */
  whileTearable(tear: { path: string; before: Version; isAppend?: boolean } | undefined, write: () => void): void {
    if (tear) {
      const { path, before, isAppend } = tear;
      this.#appendAfterwards(
        { tear: { path, entry: before.entry, isAppend } },
        isAppend || this.room < 0 ? [] : [before],
      );
    }
    try {
      write();
    } finally {
      if (tear) this.#appendAfterwards({ tear: null });
    }
  }

  has(entry: Entry): boolean {
    return entry.kind !== "file" || this.#blobs.has(entry.hash ?? "");
  }

  /** The entry, with its bytes if they were kept. */
  load(entry: Entry): Version {
    const blob = entry.kind === "file" && this.#blobs.get(entry.hash ?? "");
    return { entry, data: blob && this.#fd !== undefined ? readAt(this.#fd, blob.at, blob.length) : undefined };
  }

  close(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }

  discard(): void {
    if (this.#fd !== undefined) rmSync(this.file, { force: true });
    this.close();
  }
}

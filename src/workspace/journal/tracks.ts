// What a run's steps add up to, path by path.
import type { Entry } from "../change-set/entry.js";
import { inodeOf, isSame, nothing } from "../change-set/entry.js";

/** One change of one path, as the journal stores it. */
export interface Step {
  path: string;
  before: Entry;
  after: Entry;
  /** It was found once the run's commands had ended. */
  by?: "command";
  /** `before` is older than what the earlier steps knew of the path. */
  restarts?: boolean;
  /** Who changed the path between the last step and this one. Beside a command, a person cannot be told from it. */
  interposed?: "other" | "command";
  /** The file was renamed from there, and its bytes were not copied. */
  movedFrom?: string;
  /** Why it cannot be taken back. */
  lost?: string;
}

/** It changes nothing, but says what the last step really left. */
export interface Settling {
  path: string;
  after: Entry;
  settles: true;
}

export interface Track {
  before: Entry;
  after: Entry;
  /** What it held before the latest step, which a killed writer may not have made. */
  previous: Entry;
  by: "sdk" | "command";
  /** Of the latest step. */
  time: number;
  lost?: string;
  /** What someone else left here between two steps. Taking back goes no further than this. */
  othersVersion?: Entry;
  /** What a command, or a person beside it, left here between two steps. */
  commandsVersion?: Entry;
  /** The file that is here now is the one that this other path held at first. That has `movedTo`, and no kept bytes. */
  movedFrom?: string;
  movedTo?: string;
}

export const hasChanged = ({ before, after }: Track): boolean => !isSame(before, after);

export class Tracks extends Map<string, Track> {
  /** The tracked names of each file that has several. */
  readonly #names = new Map<number, Set<string>>();

  add(step: Step | Settling, time: number): void {
    const { path, after } = step;
    if ("settles" in step) {
      const track = this.get(path);
      if (track) track.after = after;
      return;
    }
    const { movedFrom } = step;
    if (movedFrom === undefined) {
      this.#advance(step, time);
      return;
    }
    const source = this.get(movedFrom);
    const origin = source?.movedFrom ?? movedFrom;
    if (source) source.movedFrom = undefined;
    this.#advance({ path: movedFrom, before: after, after: nothing, by: step.by }, time);
    this.#advance(step, time).movedFrom = origin;
    (this.get(origin) as Track).movedTo = path;
  }

  /** Whether a rename can go without a copy of the bytes. The rule keeps moves from forming chains or circles. */
  canFollowMove(from: string, to: string): boolean {
    const source = this.get(from);
    if (source && source.movedFrom === undefined) return false;
    return this.get(to)?.movedTo === undefined || source?.movedFrom === to;
  }

  #advance({ path, before, after, by, restarts, interposed, lost }: Step, time: number): Track {
    const known = this.get(path);
    const track: Track = known ?? { before, after, previous: before, by: by ?? "sdk", time };
    this.set(path, track);
    if (track.movedFrom !== undefined) this.#stopFollowing(track, before, lost);
    if (restarts) Object.assign(track, { before, by: by ?? "sdk" });
    if (interposed === "other") track.othersVersion = before;
    if (interposed === "command") track.commandsVersion = before;
    if (lost) track.lost = lost;
    track.previous = before;
    track.after = after;
    track.time = time;
    if (inodeOf(before) || inodeOf(after)) this.#joinNames(path, track, !known);
    return track;
  }

  /** A moved file is about to change, so from now on its first path is restored from bytes. */
  #stopFollowing(track: Track, moved: Entry, lost: string | undefined): void {
    const origin = this.get(track.movedFrom as string) as Track;
    track.movedFrom = undefined;
    origin.movedTo = undefined;
    if (moved.kind === "file" && !lost) origin.before = moved;
    else origin.lost = lost ?? "it was moved, and then removed";
  }

  /** The names of one file start from the same content, and a change through one is a change to all. */
  #joinNames(path: string, track: Track, isNew: boolean): void {
    for (const inode of new Set([inodeOf(track.before), inodeOf(track.after)])) {
      if (inode === undefined) continue;
      const names = this.#names.get(inode) ?? new Set();
      for (const name of names) {
        const other = this.get(name) as Track;
        if (other === track || other.movedTo !== undefined) continue;
        if (isNew && inodeOf(track.before) === inode && inodeOf(other.before) === inode) track.before = other.before;
        if (inodeOf(track.after) !== inode || inodeOf(other.after) !== inode) continue;
        other.previous = other.after;
        other.after = track.after;
      }
      this.#names.set(inode, names.add(path));
    }
  }
}

// The change set that takes tracks back. Paths that conflict are left out first, and named.

import { dirname } from "node:path";
import { namesOf } from "../../core/files.js";
import { below } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";
import type { Journal } from "../journal/journal.js";
import { costOf } from "../journal/keeper.js";
import type { Track, Tracks } from "../journal/tracks.js";
import { hasChanged } from "../journal/tracks.js";
import type { ChangeSet } from "./change-set.js";
import type { Entry, FileEntry } from "./entry.js";
import { inspectQuietly, isSame, unread } from "./entry.js";
import type { Wish } from "./sequence.js";
import { Sequence } from "./sequence.js";

export interface TakingBack {
  changes: ChangeSet;
  /** The paths that it restores. */
  restored: Set<string>;
  /** Why each of the others is left as it is. */
  left: Map<string, string>;
  /** Those that go back only as far as someone else's change. */
  partly: string[];
}

export interface TakeBackRules {
  /** Whether a path that has changed since may be put back all the same. */
  mayOverwrite?(path: string, track: Track, now: Entry): boolean;
  /** How many bytes of what is overwritten can be kept. Without it none need be. */
  room?: number;
  signal?: AbortSignal;
}

export const changedSince = "it has changed since";

class Plan {
  readonly wishes = new Map<string, Wish>();
  readonly left = new Map<string, string>();
  readonly partly: string[] = [];
  /** The paths that are left, and whose copies have been looked for. */
  readonly #searchedFor = new Set<string>();
  #room: number | undefined;

  constructor(
    private readonly tracks: Tracks,
    private readonly journal: Journal,
    private readonly rules: TakeBackRules,
  ) {
    this.#room = rules.room;
  }

  #isFollowed({ movedFrom }: Track, path: string): boolean {
    if (movedFrom === undefined || movedFrom === path) return false;
    const origin = this.tracks.get(movedFrom) as Track;
    return hasChanged(origin) && !isSame(origin.before, inspectQuietly(movedFrom, unread).entry);
  }

  consider(path: string, track: Track): void {
    const { mayOverwrite } = this.rules;
    const isFollowed = this.#isFollowed(track, path);
    if (track.movedFrom === path || (!hasChanged(track) && !isFollowed && !mayOverwrite)) return;
    const wanted = track.othersVersion ?? track.before;
    const now = inspectQuietly(path, isFollowed ? unread : undefined).entry;
    if (!isFollowed && isSame(now, wanted)) {
      if (track.othersVersion) this.left.set(path, changedSince);
      return;
    }
    const movedTo = track.othersVersion ? undefined : track.movedTo;
    // A moved file goes back with whatever is in it by now.
    const isAsLeft = isFollowed ? now.kind === "file" : isSame(now, track.after);
    const cost = isFollowed || this.#room === undefined ? 0 : costOf(now);
    if (track.lost) this.left.set(path, track.lost);
    else if (movedTo === undefined && !this.journal.has(wanted)) this.left.set(path, "its bytes were not kept");
    else if (cost > (this.#room ?? 0) && isAsLeft) this.left.set(path, "it is too large to keep a copy of");
    else if (!isAsLeft && (isFollowed || !mayOverwrite?.(path, track, now))) this.left.set(path, changedSince);
    else this.wishes.set(path, { now, wanted, movedTo });
    if (!this.wishes.has(path)) return;
    if (this.#room !== undefined) this.#room -= cost;
    if (track.othersVersion) this.partly.push(path);
  }

  #leave(path: string, why: string): void {
    if (this.wishes.delete(path)) this.left.set(path, why);
  }

  /** The two ends of a move go back together or not at all. */
  #leaveHalfMoves(): void {
    for (const [path, { now, movedTo }] of this.wishes) {
      if (movedTo !== undefined && (now.kind === "folder" || !this.wishes.has(movedTo)))
        this.#leave(path, changedSince);
      const { movedFrom } = this.tracks.get(path) as Track;
      if (movedFrom !== undefined && this.left.has(movedFrom)) this.#leave(path, "its old name is taken");
    }
  }

  /** The files that would be removed or overwritten, by hash and by stamp, each alone and with the file's id. */
  #filesToBeDestroyed(): Map<string, string[]> {
    const byKey = new Map<string, string[]>();
    for (const [path, { now }] of this.wishes) {
      const { movedFrom } = this.tracks.get(path) as Track;
      const isRenamedBack = movedFrom !== undefined && this.wishes.get(movedFrom)?.movedTo === path;
      if (now.kind !== "file" || isRenamedBack) continue;
      for (const content of [now.hash, now.stamp]) {
        if (content === undefined) continue;
        for (const key of [content, `${content}#${now.fileId}`]) {
          const paths = byKey.get(key) ?? [];
          paths.push(path);
          byKey.set(key, paths);
        }
      }
    }
    return byKey;
  }

  /** Where a file cannot get its old name back, what the run made of it may be the only copy in sight, and stays. */
  #leaveOnlyCopies(): void {
    const missing: FileEntry[] = [];
    for (const path of this.left.keys()) {
      if (this.#searchedFor.has(path)) continue;
      this.#searchedFor.add(path);
      const { before, after } = this.tracks.get(path) as Track;
      if (before.kind === "file" && before.size > 0 && after.kind !== "file") missing.push(before);
    }
    if (missing.length === 0) return;

    const destroyed = this.#filesToBeDestroyed();
    for (const { hash, stamp, fileId } of missing) {
      const content = hash ?? stamp ?? "";
      const itself = `${content}#${fileId}`;
      // Failing the file itself, any with its bytes will do. A like stamp is a guess, for where the id is not known.
      const takesLikeFiles = !destroyed.has(itself) && (hash !== undefined || fileId === undefined);
      const key = takesLikeFiles ? content : itself;
      for (const path of destroyed.get(key)?.splice(0) ?? []) this.#leave(path, "its old name cannot be restored");
    }
  }

  #leaveFullFolders(): void {
    const going = [...this.wishes].filter(([, { now, wanted }]) => now.kind === "folder" && wanted.kind !== "folder");
    for (const [path] of going.sort(([a], [b]) => b.length - a.length)) {
      const isLeaving = (name: string): boolean => this.wishes.get(below(path, name))?.wanted.kind === "absent";
      if (!namesOf(path).every(isLeaving)) this.#leave(path, "it holds other files");
    }
  }

  /** What is restored needs folders above it, and none is made in the place of someone else's file. */
  #leaveHomeless(): void {
    const verdicts = new Map<string, boolean>();
    const canBeFolder = (path: string): boolean => {
      let can = verdicts.get(path);
      if (can !== undefined) return can;
      const { kind } = this.wishes.get(path)?.wanted ?? inspectQuietly(path, unread).entry;
      const isMoving = this.wishes.has(path) && this.tracks.get(path)?.movedFrom !== undefined;
      const isThere = kind === "folder" && !this.wishes.has(path);
      can = isThere || ((kind === "folder" || kind === "absent") && !isMoving && canBeFolder(dirname(path)));
      verdicts.set(path, can);
      return can;
    };
    for (const [path, { wanted }] of this.wishes) {
      if (wanted.kind !== "absent" && !canBeFolder(dirname(path)))
        this.#leave(path, "a file is in the place of its folder");
    }
  }

  /** Leaving one path can be the reason to leave another. */
  settle(): void {
    for (let known = -1; known < this.left.size; ) {
      known = this.left.size;
      this.#leaveHalfMoves();
      this.#leaveOnlyCopies();
      this.#leaveFullFolders();
      this.#leaveHomeless();
    }
  }
}

/** `journal` has the bytes that `tracks` name. */
export async function planTakeBack(tracks: Tracks, journal: Journal, rules: TakeBackRules): Promise<TakingBack> {
  const plan = new Plan(tracks, journal, rules);
  await inSlices(tracks, ([path, track]) => plan.consider(path, track), rules.signal);
  plan.settle();
  const { wishes, left, partly } = plan;
  return {
    changes: new Sequence(wishes, journal).changes,
    restored: new Set(wishes.keys()),
    left,
    partly: partly.filter((path) => wishes.has(path)),
  };
}

// Plans the change set that takes back a run or a transaction. Paths that conflict are left out first, and named.

import { basename, dirname } from "node:path";
import { namesOf } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { below } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";
import type { Journal } from "../journal/journal.js";
import { costOf } from "../journal/journaler.js";
import type { NetChange, NetChanges } from "../journal/net-changes.js";
import { hasChanged } from "../journal/net-changes.js";
import { removedFile } from "../journal/removed-files.js";
import type { ChangeSet } from "./change-set.js";
import { pathsOf } from "./change-set.js";
import type { Entry, FileEntry, Version } from "./entry.js";
import { hasSameBytes, inspectQuietly, isSame, nothing, sizeOfEntry, unread } from "./entry.js";
import { endRestoration } from "./file-end.js";
import { databasesToSpare } from "./open-databases.js";
import { respellFolders } from "./respelled-folders.js";
import type { Restoration } from "./sequence.js";
import { findMoves, Sequence } from "./sequence.js";
import type { CommandsPart } from "./without-changes.js";
import { withoutChanges } from "./without-changes.js";

export interface TakeBackPlan {
  changes: ChangeSet;
  /** The paths that it restores. */
  restored: Set<string>;
  /** What each of those is to hold. */
  wanted(path: string): Entry;
  /** Why each of the others is left as it is. */
  left: Map<string, string>;
  /** The paths that go back only as far as someone else's change. */
  partly: string[];
  /** The files that only lose the lines that are taken back, and keep another change. */
  merged: string[];
  /** The new files that it makes with the old bytes of databases. */
  copies: string[];
}

export interface TakeBackRules {
  /** For a rollback. An undo takes back what commands changed between two steps, and overwrites no later change. */
  commandsPart?(path: string, net: NetChange, now: Version): CommandsPart;
  /** How many bytes the journal can keep of what is overwritten. Without it, nothing has to be kept. */
  room?: number;
  signal?: AbortSignal;
}

export const changedSince = "it has changed since";
export const holdsOtherFiles = "it holds other files";
const tooLarge = "it is too large to keep a copy of";
const disputed = "another run's command may have changed it";
const unknownAuthor = "the run was killed, and someone else may have changed it";

class Plan {
  readonly restorations = new Map<string, Restoration>();
  readonly left = new Map<string, string>();
  readonly partly: string[] = [];
  /** What merges have made, which no journal has. */
  readonly merged = new Map<Entry, Version>();
  /** The paths that are left, and whose copies have been looked for. */
  readonly #searchedFor = new Set<string>();
  #room: number | undefined;

  constructor(
    private readonly netChanges: NetChanges,
    private readonly journal: Journal,
    private readonly rules: TakeBackRules,
  ) {
    this.#room = rules.room;
  }

  /** Whether the file here was moved by name, and is not back at its old path. */
  #isMovedHere({ movedFrom }: NetChange, path: string): boolean {
    if (movedFrom === undefined || movedFrom === path) return false;
    const origin = this.netChanges.get(movedFrom) as NetChange;
    return hasChanged(origin) && !isSame(origin.before, inspectQuietly(movedFrom, unread).entry);
  }

  /** Decides whether the path is restored, is left for a reason, or needs nothing. */
  consider(path: string, net: NetChange): void {
    const { commandsPart } = this.rules;
    if (net.movedFrom === path) return;
    const isMovedHere = this.#isMovedHere(net, path);
    // A rollback looks at the file even if the steps add up to nothing, since a command may have changed it.
    if (!hasChanged(net) && !isMovedHere && !commandsPart) return;
    const present = inspectQuietly(path, isMovedHere ? unread : undefined);
    const now = present.entry;
    if (!isMovedHere && isSame(now, net.before)) return;

    if (net.end && !net.lost && !net.disputed && !this.journal.has(net.before)) {
      this.#considerEnd(path, net, now);
      return;
    }

    // A moved file goes back with whatever is in it by now.
    const from = isMovedHere && now.kind === "file" ? { entry: net.after } : present;
    const commands = commandsPart?.(path, net, from) ?? { isTakenBack: true };
    const { version, isMerged, isPartial } = withoutChanges(net, from, this.journal, commands);
    const wanted = version.entry;
    const isUntouched = isMovedHere ? now.kind !== "file" : isSame(now, wanted);
    if (isUntouched && !isPartial && !isMovedHere) return;
    const movedTo = wanted === net.before ? net.movedTo : undefined;
    const cost = isMovedHere || this.#room === undefined ? 0 : costOf(now);
    if (net.lost || net.disputed) {
      this.left.set(path, net.lost ?? (net.disputed?.wasKilled ? unknownAuthor : disputed));
    } else if (isUntouched) {
      this.left.set(path, changedSince);
    } else if (movedTo === undefined && !isMerged && !hasSameBytes(now, wanted) && !this.journal.has(wanted)) {
      this.left.set(path, "its bytes were not kept");
    } else if (cost > (this.#room ?? 0)) {
      this.left.set(path, tooLarge);
    } else {
      this.restorations.set(path, { now, wanted, movedTo });
      if (this.#room !== undefined) this.#room -= cost;
      if (isMerged) this.merged.set(wanted, version);
      if (isPartial) this.partly.push(path);
    }
  }

  #considerEnd(path: string, net: NetChange, now: Entry): void {
    const end = endRestoration(path, net, now, this.journal);
    if (!end) this.left.set(path, changedSince);
    else if (sizeOfEntry(now) - end.at > limits.journalRunBytes) this.left.set(path, tooLarge);
    else this.restorations.set(path, { now, wanted: net.before, end });
  }

  /** Changes `restorations`, which is a copy of the plan's. */
  respellFolders(restorations: Map<string, Restoration>): ChangeSet {
    const renames = respellFolders(restorations, {
      staysFull: (path) => this.left.get(path) === holdsOtherFiles,
      onTaken: (path) => this.#leave(path, "its old name is taken"),
    });
    for (const path of renames.flatMap(pathsOf)) if (this.left.get(path) === holdsOtherFiles) this.left.delete(path);
    return renames;
  }

  #leave(path: string, why: string): void {
    if (this.restorations.delete(path)) this.left.set(path, why);
  }

  /** Leaves the databases that must not be written, and returns the copies to make of them. A rollback makes none. */
  spareDatabases(): Map<string, Restoration> {
    const { netChanges, journal, left } = this;
    const copies = new Map<string, Restoration>();
    for (const { paths, copy } of databasesToSpare(
      [...this.restorations.keys()],
      [...left.keys()],
      netChanges,
      journal,
    )) {
      const [name] = this.#room === undefined ? [] : copy.keys();
      const why = paths.map((path) => left.get(path)).find(Boolean) ?? "a process may have this database open";
      for (const path of paths) {
        if (!this.restorations.delete(path) && left.get(path) !== changedSince) continue;
        left.set(path, name ? `${why}; its old bytes are in ${basename(name)} beside it` : why);
      }
      if (!name || inspectQuietly(name, unread).entry.kind !== "absent") continue;
      for (const [path, wanted] of copy) copies.set(path, { now: nothing, wanted });
    }
    return copies;
  }

  /** The two ends of a move go back together or not at all. */
  #leaveHalfMoves(): void {
    for (const [path, { now, movedTo }] of this.restorations) {
      if (movedTo !== undefined && (now.kind === "folder" || !this.restorations.has(movedTo)))
        this.#leave(path, changedSince);
      const { movedFrom } = this.netChanges.get(path) as NetChange;
      if (movedFrom !== undefined && this.left.has(movedFrom)) this.#leave(path, "its old name is taken");
    }
  }

  /** The files that would be removed or overwritten, by hash and by stamp, each alone and with the file's id. */
  #filesToBeDestroyed(): Map<string, string[]> {
    const byKey = new Map<string, string[]>();
    for (const [path, { now }] of this.restorations) {
      const { movedFrom } = this.netChanges.get(path) as NetChange;
      const isRenamedBack = movedFrom !== undefined && this.restorations.get(movedFrom)?.movedTo === path;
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
      const { before, after } = this.netChanges.get(path) as NetChange;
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

  /** A folder is removed only if all that is in it goes too. */
  #leaveFullFolders(): void {
    const going = [...this.restorations].filter(
      ([, { now, wanted }]) => now.kind === "folder" && wanted.kind !== "folder",
    );
    for (const [path] of going.sort(([a], [b]) => b.length - a.length)) {
      const isLeaving = (name: string): boolean => this.restorations.get(below(path, name))?.wanted.kind === "absent";
      if (!namesOf(path).every(isLeaving)) this.#leave(path, holdsOtherFiles);
    }
  }

  /** What is restored needs folders above it, and none is made in the place of someone else's file. */
  #leaveWithoutFolder(): void {
    const verdicts = new Map<string, boolean>();
    const canBeFolder = (path: string): boolean => {
      let can = verdicts.get(path);
      if (can !== undefined) return can;
      const { kind } = this.restorations.get(path)?.wanted ?? inspectQuietly(path, unread).entry;
      const isMoving = this.restorations.has(path) && this.netChanges.get(path)?.movedFrom !== undefined;
      const isThere = kind === "folder" && !this.restorations.has(path);
      can = isThere || ((kind === "folder" || kind === "absent") && !isMoving && canBeFolder(dirname(path)));
      verdicts.set(path, can);
      return can;
    };
    for (const [path, { wanted }] of this.restorations) {
      if (wanted.kind !== "absent" && !canBeFolder(dirname(path)))
        this.#leave(path, "a file is in the place of its folder");
    }
  }

  /** Leaving one path can be the reason to leave another. */
  leaveDependents(): void {
    let known: number;
    do {
      known = this.left.size;
      this.#leaveHalfMoves();
      this.#leaveOnlyCopies();
      this.#leaveFullFolders();
      this.#leaveWithoutFolder();
    } while (this.left.size > known);
  }
}

/** `journal` has the bytes that `netChanges` name. */
export async function planTakeBack(
  netChanges: NetChanges,
  journal: Journal,
  rules: TakeBackRules,
): Promise<TakeBackPlan> {
  const plan = new Plan(netChanges, journal, rules);
  await inSlices(netChanges, ([path, net]) => plan.consider(path, net), rules.signal);
  const copies = plan.spareDatabases();
  plan.leaveDependents();
  const { restorations, left, partly, merged } = plan;
  const load = (entry: Entry, path: string): Version => ({
    ...(merged.get(entry) ?? journal.load(entry)),
    removedFile: entry.kind === "file" ? removedFile(journal, path, entry) : undefined,
  });
  const all = new Map([...restorations, ...copies]);
  findMoves(all);
  const renames = plan.respellFolders(all);
  const wanted = (path: string): Entry => (restorations.get(path) as Restoration).wanted;
  return {
    changes: new Sequence(all, { load }).changes.concat(renames),
    copies: [...copies.keys()],
    restored: new Set(restorations.keys()),
    wanted,
    merged: [...restorations.keys()].filter((path) => merged.has(wanted(path)) && !partly.includes(path)),
    left,
    partly: partly.filter((path) => restorations.has(path)),
  };
}

// Puts what is to be taken back in an order in which each step can be made.

import { basename, dirname } from "node:path";
import { below, isInside } from "../../core/paths.js";
import type { ChangeSet, PathChange } from "./change-set.js";
import type { Entry, Version } from "./entry.js";
import { hasSameBytes, identityOf, inodeOf, inspectQuietly, isSame, masked, nothing, unread } from "./entry.js";
import type { EndRestoration } from "./file-end.js";
import type { Member } from "./walk.js";
import { walk } from "./walk.js";

/** What a path holds, and what it is to hold. */
export interface Restoration {
  now: Entry;
  wanted: Entry;
  /** Where the wanted file is now, if it comes back by a rename. */
  movedTo?: string;
  /** It comes back by a change to its end alone. */
  end?: EndRestoration;
}

/** A file that was only moved goes back by a rename, so that it keeps its extended attributes and its other names. */
export function findMoves(restorations: Map<string, Restoration>): void {
  const going = new Map<string | undefined, string>();
  for (const [path, { now, wanted }] of restorations) {
    if (now.kind === "file" && now.hash && wanted.kind === "absent") going.set(identityOf(now), path);
  }
  for (const [path, restoration] of restorations) {
    const { now, wanted, movedTo } = restoration;
    if (movedTo !== undefined || now.kind !== "absent" || wanted.kind !== "file") continue;
    const away = going.get(identityOf(wanted));
    if (away === undefined || !isSame((restorations.get(away) as Restoration).now, wanted)) continue;
    restorations.set(path, { ...restoration, movedTo: away });
    going.delete(identityOf(wanted));
  }
}

/** The old and the new path of each folder that files seem to have been moved with, outermost first. */
function movedFolders(restorations: Map<string, Restoration>): [string, string][] {
  const pairs = new Map<string, string>();
  for (let [home, { movedTo: away }] of restorations) {
    while (away !== undefined && basename(home) === basename(away) && !pairs.has(dirname(home))) {
      home = dirname(home);
      away = dirname(away);
      pairs.set(home, away);
    }
  }
  return [...pairs]
    .filter(([home, away]) => restorations.has(home) && restorations.has(away))
    .sort(([a], [b]) => a.length - b.length);
}

export class Sequence {
  readonly changes: ChangeSet = [];
  /** What the paths will hold once the changes so far are made. */
  readonly #state = new Map<string, Entry>();

  constructor(
    private readonly restorations: Map<string, Restoration>,
    private readonly source: { load(entry: Entry, path: string): Version },
  ) {
    for (const [path, { now }] of restorations) this.#state.set(path, now);
    const parentsFirst = [...restorations].sort(([a], [b]) => a.length - b.length);
    const childrenFirst = parentsFirst.toReversed();
    for (const [path, restoration] of restorations) this.#restoreEnd(path, restoration);
    this.#restoreLinkedFiles();
    for (const [path, { now }] of parentsFirst) this.#openFolder(path, now);
    for (const [path, movedTo] of movedFolders(restorations)) this.#moveFolderBack(path, movedTo);
    for (const [path, { movedTo }] of parentsFirst) if (movedTo !== undefined) this.#moveBack(path, movedTo);
    for (const [path, { wanted }] of childrenFirst) this.#clear(path, wanted);
    for (const [path, { wanted, movedTo }] of parentsFirst) if (movedTo === undefined) this.#restore(path, wanted);
    for (const [path, { wanted }] of childrenFirst) {
      if (wanted.kind === "folder" && !isSame(this.#at(path), wanted)) this.#push(path, wanted);
    }
  }

  /** What the path will hold once the changes so far are made. */
  #at(path: string): Entry {
    const entry = this.#state.get(path) ?? inspectQuietly(path, unread).entry;
    this.#state.set(path, entry);
    return entry;
  }

  #push(path: string, after: Entry, more?: Partial<PathChange>): void {
    const before = this.#at(path);
    const load =
      after.kind === "file" && !hasSameBytes(before, after) ? () => this.source.load(after, path) : undefined;
    this.changes.push({ path, before, after, load, isAnyContent: before.kind === "folder", ...more });
    this.#state.set(path, after);
  }

  #restoreEnd(path: string, { now, wanted, end }: Restoration): void {
    if (!end || now.kind !== "file" || wanted.kind !== "file") return;
    if (now.mode !== wanted.mode) this.#push(path, { ...now, mode: wanted.mode });
    this.#push(path, wanted, { load: undefined, cutAt: end.at, appended: end.data });
  }

  /** A file with several names may have been moved and then changed, and its other names must get their content back. */
  #restoreLinkedFiles(): void {
    const originals = new Map<number | undefined, Entry>();
    for (const { wanted, movedTo } of this.restorations.values())
      if (inodeOf(wanted) && !movedTo) originals.set(inodeOf(wanted), wanted);
    const done = new Set<Entry>();
    for (const [path, { now, end }] of this.restorations) {
      const original = originals.get(inodeOf(now));
      if (end || !original || isSame(now, original)) continue;
      // Writing through one name restores the others.
      if (done.has(original)) this.#state.set(path, original);
      else this.#push(path, original);
      done.add(original);
    }
  }

  /** Folders stay open for writing until all that is in them is in place. */
  #openFolder(path: string, now: Entry): void {
    if (now.kind === "folder" && (now.mode & 0o700) !== 0o700)
      this.#push(path, { kind: "folder", mode: now.mode | 0o700 });
  }

  #makeFolder(path: string): void {
    const { kind } = this.#at(path);
    if (kind === "folder") return;
    this.#makeFolder(dirname(path));
    if (kind !== "absent") this.#push(path, nothing);
    const wanted = this.restorations.get(path)?.wanted;
    this.#push(path, { kind: "folder", mode: wanted?.kind === "folder" ? wanted.mode | 0o700 : masked(0o777) });
  }

  /** One rename does it, if the folder holds just what was moved. Otherwise its files go back one by one. */
  #moveFolderBack(path: string, from: string): void {
    if (this.#at(path).kind !== "absent" || this.#at(from).kind !== "folder" || isInside(path, from)) return;
    const members = [...walk(from)];
    const belongs = ([name, kind]: Member): boolean => {
      const home = this.restorations.get(below(path, name));
      const away = this.restorations.get(below(from, name));
      if (!home || away?.wanted.kind !== "absent") return false;
      return kind === "file" ? home.movedTo === below(from, name) : isSame(away.now, home.wanted);
    };
    if (!members.every(belongs)) return;
    this.#makeFolder(dirname(path));
    this.#push(path, this.#at(from), { moved: { from, members } });
    for (const [name] of members) {
      this.#state.set(below(path, name), this.#at(below(from, name)));
      this.#state.set(below(from, name), nothing);
    }
  }

  #moveBack(path: string, from: string): void {
    if (this.#at(from).kind === "absent") return;
    this.#makeFolder(dirname(path));
    this.#push(path, this.#at(from), { load: undefined, moved: { from, members: [["", "file"]] } });
    this.#state.set(from, nothing);
  }

  /** Removes what is not wanted, or what is in the way because only one of the two is a folder. */
  #clear(path: string, wanted: Entry): void {
    const { kind } = this.#at(path);
    const isInTheWay = wanted.kind === "absent" || (kind === "folder") !== (wanted.kind === "folder");
    if (isInTheWay && kind !== "absent") this.#push(path, nothing);
  }

  #restore(path: string, wanted: Entry): void {
    if (wanted.kind === "folder") this.#makeFolder(path);
    if (wanted.kind === "folder" || isSame(this.#at(path), wanted)) return;
    this.#makeFolder(dirname(path));
    this.#push(path, wanted);
  }
}

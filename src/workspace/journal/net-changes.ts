// What a run's steps add up to, path by path.
import type { Entry } from "../change-set/entry.js";
import { hashOf, hasSameBytes, inodeOf, isSame, nothing, sizeOfEntry } from "../change-set/entry.js";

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
  /** The hash of the bytes that were appended. `after` then has no hash. */
  appended?: string;
  /** Before the append, the file was cut to the length `at`. The blob `hash` is what went. */
  cut?: { at: number; hash: string };
  /** Another run's command may have made it, so undo leaves it. The run `keptAs` takes it back. */
  disputed?: { keptAs?: string; wasKilled?: boolean };
}

/** It changes nothing on the disk, but says what the path's last step really left there. */
export interface Correction {
  path: string;
  after: Entry;
  settles: true;
}

/** Something else changed a path between two steps. */
export interface Interruption {
  /** What the earlier step had left. */
  left: Entry;
  leftParts?: string[];
  /** What the later step found, and when. */
  found: Entry;
  time: number;
  by: NonNullable<Step["interposed"]>;
}

/** What steps did to a file whose first `at` bytes they left alone. */
export interface ChangedEnd {
  at: number;
  /** What followed those bytes at first: the start of each of these blobs. */
  removed: { hash: string; length: number }[];
  added: { at: number; length: number; hash: string }[];
}

/** All the steps of one path, taken together. */
export interface NetChange {
  before: Entry;
  after: Entry;
  /** What it held before the latest step, which a killed writer may not have made. */
  previous: Entry;
  by: "sdk" | "command";
  /** When the latest step was made. */
  time: number;
  /** When `before` was found. */
  firstTime: number;
  lost?: string;
  disputed?: Step["disputed"];
  /** After an append: the hashes of the blobs that make up `after`. */
  parts?: string[];
  /** There for as long as only the file's end, or its mode, has changed. */
  end?: ChangedEnd;
  /** Oldest first. */
  interruptions?: Interruption[];
  /** The file that is here now came from that path, and was moved by name: the journal has no copy of its bytes. */
  movedFrom?: string;
  /** The other end of such a move: where the file that was here at first is now. */
  movedTo?: string;
}

export const hasChanged = ({ before, after }: NetChange): boolean => !isSame(before, after);

function interrupt(net: NetChange, { before: found, restarts }: Step, by: Interruption["by"], time: number): void {
  // Where nothing of the run's is in the file, the run's change begins with someone else's version.
  if (by === "other" && (restarts || !(hasChanged(net) || net.interruptions))) {
    Object.assign(net, { before: found, firstTime: time, interruptions: undefined });
    return;
  }
  net.interruptions ??= [];
  net.interruptions.push({ left: net.after, leftParts: net.parts, found, time, by });
}

function partsAfter({ before, appended, interposed, restarts }: Step, net: NetChange): string[] | undefined {
  if (!appended) return restarts ? net.parts : undefined;
  const whole = hashOf(before);
  const parts = whole ? [whole] : interposed ? undefined : net.parts;
  parts?.push(appended);
  return parts;
}

function endAfter(step: Step, known: NetChange | undefined): ChangedEnd | undefined {
  const { before, after, appended, cut, interposed, restarts } = step;
  if (interposed || restarts) return undefined;
  if (!appended) return hasSameBytes(before, after) ? known?.end : undefined;
  const isUntouched = !known || (!known.interruptions && hasSameBytes(known.before, before));
  const end: ChangedEnd | undefined = isUntouched ? { at: sizeOfEntry(before), removed: [], added: [] } : known.end;
  if (!end) return undefined;
  const at = cut?.at ?? sizeOfEntry(before);
  if (cut) end.added = end.added.filter((part) => part.at + part.length <= at);
  if (cut && at < end.at) {
    end.removed.unshift({ hash: cut.hash, length: end.at - at });
    end.at = at;
  }
  end.added.push({ at, length: sizeOfEntry(after) - at, hash: appended });
  return end;
}

export class NetChanges extends Map<string, NetChange> {
  /** For each file with several hard links, by inode: those of its paths that have steps. */
  readonly #names = new Map<number, Set<string>>();

  add(step: Step | Correction, time: number): void {
    const { path, after } = step;
    if ("settles" in step) {
      const net = this.get(path);
      if (net) net.after = after;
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
    (this.get(origin) as NetChange).movedTo = path;
  }

  /**
   * Whether a rename can be recorded without a copy of the bytes. It cannot if the run has changed the file, or if
   * another moved file must go back to `to`, since moves would then form chains or circles.
   */
  canMoveByName(from: string, to: string): boolean {
    const source = this.get(from);
    if (source && source.movedFrom === undefined) return false;
    return this.get(to)?.movedTo === undefined || source?.movedFrom === to;
  }

  #advance(step: Step, time: number): NetChange {
    const { path, before, after, by, restarts, interposed, lost, disputed } = step;
    const known = this.get(path);
    const net: NetChange = known ?? { before, after, previous: before, by: by ?? "sdk", time, firstTime: time };
    this.set(path, net);
    if (net.movedFrom !== undefined) this.#detachFromOrigin(net, before, lost);
    if (known && interposed) interrupt(net, step, interposed, time);
    if (restarts) Object.assign(net, { before, by: by ?? "sdk" });
    if (lost) net.lost = lost;
    if (disputed) net.disputed = disputed;
    net.parts = partsAfter(step, net);
    net.end = endAfter(step, known);
    net.previous = before;
    net.after = after;
    net.time = time;
    if (inodeOf(before) || inodeOf(after)) this.#joinNames(path, net, !known);
    return net;
  }

  /** A file that was moved by name is about to change, so from now on its first path is restored from bytes. */
  #detachFromOrigin(net: NetChange, moved: Entry, lost: string | undefined): void {
    const origin = this.get(net.movedFrom as string) as NetChange;
    net.movedFrom = undefined;
    origin.movedTo = undefined;
    if (moved.kind === "file" && !lost) origin.before = moved;
    else origin.lost = lost ?? "it was moved, and then removed";
  }

  /** The names of one file start from the same content, and a change through one is a change to all. */
  #joinNames(path: string, net: NetChange, isNew: boolean): void {
    for (const inode of new Set([inodeOf(net.before), inodeOf(net.after)])) {
      if (inode === undefined) continue;
      const names = this.#names.get(inode) ?? new Set();
      for (const name of names) {
        const other = this.get(name) as NetChange;
        if (other === net || other.movedTo !== undefined) continue;
        const wereLinked = inodeOf(net.before) === inode && inodeOf(other.before) === inode;
        const areLinked = inodeOf(net.after) === inode && inodeOf(other.after) === inode;
        if (isNew && wereLinked) net.before = other.before;
        if (areLinked) {
          other.previous = other.after;
          other.after = net.after;
        }
      }
      names.add(path);
      this.#names.set(inode, names);
    }
  }
}

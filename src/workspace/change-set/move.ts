// A move is one rename, however much it carries. The journal learns each name, and the bytes only of a small move.

import { limits } from "../../core/limits.js";
import { below } from "../../core/paths.js";
import { mapInSlices } from "../../core/queues.js";
import type { Keeper, Transition } from "../journal/keeper.js";
import { costOf } from "../journal/keeper.js";
import type { PathChange } from "./change-set.js";
import { renameEntry } from "./disk.js";
import type { Entry, Version } from "./entry.js";
import { absent, inspect, inspectQuietly, nothing, sizeOfEntry, unread } from "./entry.js";
import type { Member } from "./walk.js";

const stepsInFrame = 200;

interface Carried {
  from: string;
  to: string;
  version: Version;
  /** Its bytes are not kept: taking back renames it again. */
  isFollowed: boolean;
}

function transitionsOf({ from, to, version, isFollowed }: Carried, before: Version, change: PathChange): Transition[] {
  if (isFollowed) return [{ path: to, before, after: version, movedFrom: from }];
  const arriving = change.isScratch ? [] : [{ path: to, before, after: version }];
  const leaving = change.moved?.isScratch ? [] : [{ path: from, before: version, after: absent }];
  return [...arriving, ...leaving];
}

async function survey(change: PathChange, keeper: Keeper, signal?: AbortSignal): Promise<Carried[]> {
  const { from: root, members, isScratch } = change.moved as NonNullable<PathChange["moved"]>;
  const look = ([name]: Member): Carried => {
    const from = below(root, name);
    const { entry } = inspect(from, unread);
    return { from, to: below(change.path, name), version: { entry }, isFollowed: false };
  };
  const all = (await mapInSlices(members, look, signal)).filter(({ version }) => version.entry.kind !== "absent");
  const bytes = all.reduce((sum, { version }) => sum + sizeOfEntry(version.entry), 0);
  const { hadCommands, takesBack } = keeper.keeping;
  const isLarge = all.length > limits.copiedMoveFiles || bytes > limits.copiedMoveBytes || takesBack !== undefined;
  // A command could remove a file that nothing has a copy of.
  const prefersNames = (entry: Entry): boolean => costOf(entry) > keeper.journal.room || (isLarge && !hadCommands);
  for (const each of isScratch || change.isScratch ? [] : all) {
    const { entry } = each.version;
    each.isFollowed = entry.kind === "file" && prefersNames(entry) && keeper.canFollowMove(each.from, each.to);
  }
  return all;
}

function record(all: Carried[], there: Version, change: PathChange, keeper: Keeper): void {
  let waiting: Transition[] = [];
  const flush = (): void => {
    if (waiting.length > 0) keeper.record(waiting);
    waiting = [];
  };
  for (const each of all) {
    const version = each.isFollowed ? each.version : inspect(each.from);
    const transitions = transitionsOf({ ...each, version }, each.to === change.path ? there : absent, change);
    // Both ends of a copied file share a frame, so that undo never removes the new name without restoring the old.
    if (!each.isFollowed || waiting.length >= stepsInFrame) flush();
    waiting.push(...transitions);
    if (!each.isFollowed) flush();
  }
  flush();
}

/** Tells the journal that a move which it has recorded did not happen. */
function retract(all: Carried[], { journal, keeping }: Keeper): void {
  for (const { from, to, version } of all) {
    if (journal.tracks.get(to)?.movedFrom !== undefined && journal.tracks.get(from)?.after.kind === "absent") {
      const steps = [{ path: from, before: nothing, after: version.entry, movedFrom: to }];
      journal.appendAnyway({ steps, isTransactional: keeping.isTransactional });
    }
    for (const path of [from, to]) journal.settle(path, inspectQuietly(path));
  }
}

/** `there` is what the new path holds. Throws EXDEV, with nothing changed, if it is on another file system. */
export async function applyMove(
  change: PathChange,
  there: Version,
  keeper: Keeper,
  signal?: AbortSignal,
): Promise<void> {
  const { from, isScratch } = change.moved as NonNullable<PathChange["moved"]>;
  const all = isScratch && change.isScratch ? [] : await survey(change, keeper, signal);
  const copied = isScratch ? [] : all.filter(({ isFollowed }) => !isFollowed);
  keeper.admit(copied.reduce((sum, { version }) => sum + costOf(version.entry), 0));
  try {
    record(all, there, change, keeper);
    renameEntry(from, change.path, change.after.kind === "folder");
  } catch (error) {
    retract(all, keeper);
    throw error;
  }
}

// A move is one rename, however much it carries. The journal learns each name, and the bytes only of a small move.

import { limits } from "../../core/limits.js";
import { below } from "../../core/paths.js";
import { mapInSlices } from "../../core/queues.js";
import type { Journaler, Transition } from "../journal/journaler.js";
import type { PathChange } from "./change-set.js";
import { renameEntry } from "./disk.js";
import type { Entry, Version } from "./entry.js";
import { absent, inspect, inspectQuietly, nothing, sizeOfEntry, unread } from "./entry.js";
import type { Member } from "./walk.js";

const stepsInFrame = 200;

/** One path that a move carries. */
interface Carried {
  from: string;
  to: string;
  version: Version;
  /** It is moved by name: its bytes are not kept, and taking the move back renames it again. */
  isByName: boolean;
}

function transitionsOf({ from, to, version, isByName }: Carried, before: Version, change: PathChange): Transition[] {
  if (isByName) return [{ path: to, before, after: version, movedFrom: from }];
  const transitions: Transition[] = [];
  if (!change.isScratch) transitions.push({ path: to, before, after: version });
  if (!change.moved?.isScratch) transitions.push({ path: from, before: version, after: absent });
  return transitions;
}

/** Lists what the move carries, and decides for each file whether its bytes are kept. */
async function survey(change: PathChange, journaler: Journaler, signal?: AbortSignal): Promise<Carried[]> {
  const { from: root, members, isScratch } = change.moved as NonNullable<PathChange["moved"]>;
  const look = ([name]: Member): Carried => {
    const from = below(root, name);
    const { entry } = inspect(from, unread);
    return { from, to: below(change.path, name), version: { entry }, isByName: false };
  };
  const all = (await mapInSlices(members, look, signal)).filter(({ version }) => version.entry.kind !== "absent");
  // The journal knows nothing of a scratch folder, so a move into or out of one is recorded with its bytes.
  if (isScratch || change.isScratch) return all;
  const bytes = all.reduce((sum, { version }) => sum + sizeOfEntry(version.entry), 0);
  const { hadCommands, takesBack } = journaler.context;
  const isLarge = all.length > limits.copiedMoveFiles || bytes > limits.copiedMoveBytes || takesBack !== undefined;
  // Once commands run, all that fits is copied, since one could remove a file that nothing has a copy of.
  const prefersNames = (entry: Entry): boolean =>
    sizeOfEntry(entry) > Math.min(limits.journalFileBytes, journaler.journal.room) || (isLarge && !hadCommands);
  for (const each of all) {
    const { entry } = each.version;
    each.isByName = entry.kind === "file" && prefersNames(entry) && journaler.canMoveByName(each.from, each.to);
  }
  return all;
}

function record(all: Carried[], there: Version, change: PathChange, journaler: Journaler): void {
  let waiting: Transition[] = [];
  const flush = (): void => {
    if (waiting.length > 0) journaler.record(waiting);
    waiting = [];
  };
  for (const each of all) {
    const version = each.isByName ? each.version : inspect(each.from);
    const transitions = transitionsOf({ ...each, version }, each.to === change.path ? there : absent, change);
    // Both ends of a copied file share a frame, so that undo never removes the new name without restoring the old.
    if (!each.isByName || waiting.length >= stepsInFrame) flush();
    waiting.push(...transitions);
    if (each.isByName) continue;
    flush();
    journaler.detach(each.from, version.entry, true);
  }
  flush();
}

/** Tells the journal that a move which it has recorded did not happen. */
function retract(all: Carried[], { journal, context }: Journaler): void {
  for (const { from, to, version } of all) {
    if (journal.netChanges.get(to)?.movedFrom !== undefined && journal.netChanges.get(from)?.after.kind === "absent") {
      const steps = [{ path: from, before: nothing, after: version.entry, movedFrom: to }];
      journal.appendAnyway({ steps, isTransactional: context.isTransactional });
    }
    for (const path of [from, to]) journal.correct(path, inspectQuietly(path));
  }
}

/** `there` is what the new path holds. Throws EXDEV, with nothing changed, if it is on another file system. */
export async function applyMove(
  change: PathChange,
  there: Version,
  journaler: Journaler,
  signal?: AbortSignal,
): Promise<void> {
  const { from, isScratch } = change.moved as NonNullable<PathChange["moved"]>;
  const all = isScratch && change.isScratch ? [] : await survey(change, journaler, signal);
  try {
    record(all, there, change, journaler);
    renameEntry(from, change.path, change.after.kind === "folder");
  } catch (error) {
    retract(all, journaler);
    throw error;
  }
}

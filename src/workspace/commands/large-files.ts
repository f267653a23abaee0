// Around a run's commands: the watched files whose bytes a snapshot does not have.

import { limits } from "../../core/limits.js";
import { inSlices } from "../../core/queues.js";
import type { FileEntry } from "../change-set/entry.js";
import { hasSameBytes, inspectQuietly, unread } from "../change-set/entry.js";
import type { SeenFiles } from "../files/seen.js";
import type { Journal } from "../journal/journal.js";

/** Call it before the commands start. The largest come first, since only so many can be open. */
export async function openLargeFiles(seen: SeenFiles, { setAside }: Journal): Promise<void> {
  const large: [string, FileEntry][] = [];
  await inSlices(seen, ([path, { entry, blob, at }]) => {
    if (entry.kind !== "file" || at !== undefined) return;
    if (!blob || entry.size > limits.journalFileBytes) large.push([path, entry]);
  });
  large.sort(([, a], [, b]) => b.size - a.size);
  await inSlices(large, ([path, entry]) => setAside.openFiles.open(path, entry));
}

/** Keeps the files that the script had only moved or given a mode, and that a command has destroyed since. */
export function keepDestroyedLargeFiles(journal: Journal): void {
  for (const [path, { before, after, movedFrom, movedTo, lost }] of [...journal.netChanges]) {
    if (lost || (movedFrom === undefined && movedTo !== undefined)) continue;
    const entry = movedFrom === undefined ? before : after;
    if (entry.kind !== "file" || !journal.setAside.openFiles.get(entry)) continue;
    const now = inspectQuietly(path, unread).entry;
    if (hasSameBytes(now, entry) || !journal.trySetAside(path, { entry })) continue;
    if (movedFrom !== undefined) journal.appendAnyway({ steps: [{ path, before: entry, after: now }] });
  }
}

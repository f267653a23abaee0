// Tells which created files are deleted ones under a new name, so that a summary need not count their lines twice.
import { basename } from "node:path";
import { inSlices } from "../../core/queues.js";
import { countLines } from "../change-set/diff.js";
import type { Entry } from "../change-set/entry.js";
import type { Change, SealedChange } from "./history.js";
import { versionLeft } from "./history.js";
import type { Journal } from "./journal.js";
import type { Track } from "./tracks.js";

const hashOf = (entry: Entry): string | undefined => (entry.kind === "file" && entry.size > 0 ? entry.hash : undefined);

export async function withMoves(journal: Journal, changes: Change[]): Promise<SealedChange[]> {
  const trackOf = (path: string): Track => journal.tracks.get(path) as Track;
  const unpaired = new Set(changes.filter(({ kind }) => kind === "deleted").map(({ path }) => path));
  const paired = new Map<Change, SealedChange>();

  /** Offers each created file the first deleted one that has its key. */
  async function pair(
    keyOf: (path: string, entry: Entry) => string | undefined,
    accept: (change: Change, movedFrom: string) => SealedChange | undefined,
  ): Promise<void> {
    const gone = new Map<string | undefined, string[]>();
    for (const path of [...unpaired].reverse()) {
      const key = keyOf(path, trackOf(path).before);
      if (key && !gone.get(key)?.push(path)) gone.set(key, [path]);
    }
    const created = changes.filter((change) => change.kind === "created" && !paired.has(change));
    await inSlices(gone.size > 0 ? created : [], (change) => {
      const movedFrom = gone.get(keyOf(change.path, trackOf(change.path).after))?.pop();
      const moved = movedFrom && accept(change, movedFrom);
      if (!moved) return;
      paired.set(change, moved);
      unpaired.delete(movedFrom);
    });
  }

  function ifMostlySame(change: Change, movedFrom: string): SealedChange | undefined {
    const before = journal.load(trackOf(movedFrom).before);
    const after = versionLeft(journal, change.path, trackOf(change.path));
    if (!before.data || !after.data) return undefined;
    const movedWith = countLines(before, after);
    return movedWith.added < change.added / 2 ? { ...change, movedFrom, movedWith } : undefined;
  }

  await pair(
    (_, entry) => hashOf(entry),
    (change, movedFrom) => ({ ...change, movedFrom }),
  );
  await pair((path, entry) => hashOf(entry) && basename(path), ifMostlySame);
  return changes.map((change) => paired.get(change) ?? change);
}

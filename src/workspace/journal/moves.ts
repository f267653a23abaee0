// Tells which created files are deleted ones under a new name, so that a summary need not count their lines twice.
import { basename } from "node:path";
import { inSlices } from "../../core/queues.js";
import { countLines } from "../change-set/diff.js";
import type { Entry } from "../change-set/entry.js";
import type { Change, SealedChange } from "./history.js";
import { versionLeft } from "./history.js";
import type { Journal } from "./journal.js";
import type { NetChange } from "./net-changes.js";

/** Empty files are all alike, so their hash says nothing of a move. */
const tellingHash = (entry: Entry): string | undefined =>
  entry.kind === "file" && entry.size > 0 ? entry.hash : undefined;

export async function withMoves(journal: Journal, changes: Change[]): Promise<SealedChange[]> {
  const netChangeOf = (path: string): NetChange => journal.netChanges.get(path) as NetChange;
  const unpaired = new Set(changes.filter(({ kind }) => kind === "deleted").map(({ path }) => path));
  const paired = new Map<Change, SealedChange>();

  /** Offers each created file the first deleted one that has its key. */
  async function pair(
    keyOf: (path: string, entry: Entry) => string | undefined,
    accept: (change: Change, movedFrom: string) => SealedChange | undefined,
  ): Promise<void> {
    const gone = new Map<string | undefined, string[]>();
    for (const path of [...unpaired].reverse()) {
      const key = keyOf(path, netChangeOf(path).before);
      if (!key) continue;
      const paths = gone.get(key) ?? [];
      paths.push(path);
      gone.set(key, paths);
    }
    if (gone.size === 0) return;
    const created = changes.filter((change) => change.kind === "created" && !paired.has(change));
    await inSlices(created, (change) => {
      const movedFrom = gone.get(keyOf(change.path, netChangeOf(change.path).after))?.pop();
      const moved = movedFrom && accept(change, movedFrom);
      if (!moved) return;
      paired.set(change, moved);
      unpaired.delete(movedFrom);
    });
  }

  function ifMostlySame(change: Change, movedFrom: string): SealedChange | undefined {
    const before = journal.load(netChangeOf(movedFrom).before);
    const after = versionLeft(journal, change.path, netChangeOf(change.path));
    if (!before.data || !after.data) return undefined;
    const movedWith = countLines(before, after);
    return movedWith.added < change.added / 2 ? { ...change, movedFrom, movedWith } : undefined;
  }

  await pair(
    (_, entry) => tellingHash(entry),
    (change, movedFrom) => ({ ...change, movedFrom }),
  );
  await pair((path, entry) => tellingHash(entry) && basename(path), ifMostlySame);
  return changes.map((change) => paired.get(change) ?? change);
}

// In the writer: what the pending changes come to, as a diff to ask about and as a change set to make.
// Only their net result reaches the disk, so nothing is written that the person was not shown.

import { dirname } from "node:path";
import { CodeModeError, hasCode } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import { below } from "../../core/paths.js";
import { mapInSlices } from "../../core/queues.js";
import { clip, some } from "../../core/text.js";
import type { Applying } from "../change-set/apply.js";
import { applyChangeSet, puttingBack } from "../change-set/apply.js";
import type { ChangeSet } from "../change-set/change-set.js";
import { unifiedDiff } from "../change-set/diff.js";
import type { Entry, Version } from "../change-set/entry.js";
import { absent, inspect, inspectQuietly, isSame, unread } from "../change-set/entry.js";
import type { Restoration } from "../change-set/sequence.js";
import { Sequence } from "../change-set/sequence.js";
import { onDisk } from "../change-set/walk.js";
import type { Layer, PendingEntry, PendingPath } from "./tree.js";

/** A pending path, and whether it belongs to the open transaction. */
export type LayeredPath = [...PendingPath, isOpen: boolean];

type NameOf = (path: string) => string;

/** One path that a layer changes in the end. */
interface LayerChange {
  path: string;
  before: Entry;
  after: Entry;
  loadBefore(): Version;
  loadAfter(): Version;
  /** The file comes by a rename. */
  source?: LayerChange;
}

const diffChars = { each: 20_000, all: limits.promptDiffChars };

const versionOf = ({ copy }: PendingEntry): Version => (copy ? inspect(copy.path) : absent);
const isContent = ({ kind }: Entry): boolean => kind === "file" || kind === "link";

/** `under` is the layer that will have been made before this one. */
async function layerChangesOf(layer: Layer, under?: Layer): Promise<LayerChange[]> {
  const all = await mapInSlices(layer, ([path, pending]): LayerChange => {
    const lower = under?.get(path);
    const { entry } = versionOf(pending);
    const owner = pending.disk.kind === "file" ? pending.disk.owner : undefined;
    const after = entry.kind === "file" ? { ...entry, stamp: undefined, inode: undefined, owner } : entry;
    return {
      path,
      before: lower ? versionOf(lower).entry : pending.disk,
      after,
      loadBefore: () => (lower ? versionOf(lower) : inspectQuietly(path)),
      loadAfter: () => ({ entry: after, data: versionOf(pending).data }),
    };
  });
  const byPath = new Map(all.map((change) => [change.path, change]));
  for (const change of all) {
    const source = byPath.get(layer.get(change.path)?.origin ?? "");
    // Where a name is used again, as in a swap, the bytes are written instead.
    const isRename = change.before.kind === "absent" && source?.after.kind === "absent";
    if (isRename && source.before.kind === "file") change.source = source;
  }
  return all.filter(({ before, after }) => !isSame(before, after));
}

function diffOf({ path, before, after, source, loadBefore, loadAfter }: LayerChange, nameOf: NameOf): string {
  const name = nameOf(path);
  if (source) {
    const edits = isSame(source.before, after) ? "" : unifiedDiff(name, source.loadBefore(), loadAfter());
    return `rename from ${nameOf(source.path)}\nrename to ${name}\n${edits}`;
  }
  if (isContent(before) || isContent(after)) return unifiedDiff(name, loadBefore(), loadAfter());
  if (after.kind !== "folder") return `remove folder ${name}\n`;
  return before.kind === "folder" ? `new mode ${after.mode.toString(8)} for folder ${name}\n` : `new folder ${name}\n`;
}

/** Leaves out a rename's source, and a new or removed folder whose files already show that. */
function worthShowing(changes: LayerChange[]): LayerChange[] {
  const sources = new Set(changes.map(({ source }) => source));
  const parents = new Set(changes.map(({ path }) => dirname(path)));
  const isImplied = ({ path, before, after }: LayerChange): boolean =>
    parents.has(path) && before.kind !== after.kind && !isContent(before) && !isContent(after);
  return changes.filter((change) => !sources.has(change) && !isImplied(change));
}

function changeSetOf(changes: LayerChange[]): ChangeSet {
  const loaders = new Map(changes.map(({ after, loadAfter }) => [after, loadAfter]));
  const load = (entry: Entry): Version => (loaders.get(entry) as () => Version)();
  const wishes = new Map<string, Restoration>();
  const editsAfterRenames: ChangeSet = [];
  for (const { path, before, after, source, loadAfter } of changes) {
    // Someone else may have made the same folder.
    const isMade = after.kind === "folder" && isSame(inspectQuietly(path, unread).entry, after);
    const now = isMade ? after : before;
    wishes.set(path, { now, wanted: source?.before ?? after, movedTo: source?.path });
    if (source && !isSame(source.before, after))
      editsAfterRenames.push({ path, before: source.before, after, load: loadAfter });
  }
  return [...new Sequence(wishes, { load }).changes, ...editsAfterRenames];
}

async function applyLayer(changes: LayerChange[], applying: Applying): Promise<void> {
  try {
    await applyChangeSet(changeSetOf(changes), applying, false);
  } catch (error) {
    // No rename leads to another disk, or into a folder whose name differs only in case from that of its source.
    if (!hasCode(error, "EXDEV", "EEXIST")) throw error;
    const withoutRenames = changes.map((change) => ({ ...change, source: undefined }));
    await applyChangeSet(changeSetOf(withoutRenames), applying, false);
  }
}

/** All of a run's pending changes, at the moment when they are asked about and made. */
export class Settlement {
  private constructor(
    private readonly kept: LayerChange[],
    private readonly open: LayerChange[],
    private readonly nameOf: NameOf,
  ) {}

  /** Throws ESTALE if the disk no longer has what the changes were made from. */
  static async of(paths: LayeredPath[], nameOf: NameOf): Promise<Settlement> {
    const layerOf = (wanted: boolean): Layer =>
      new Map(paths.filter(([, , isOpen]) => isOpen === wanted).map(([path, pending]) => [path, pending]));
    const kept = layerOf(false);
    const settlement = new Settlement(await layerChangesOf(kept), await layerChangesOf(layerOf(true), kept), nameOf);
    await settlement.#refuseStale();
    return settlement;
  }

  async #refuseStale(): Promise<void> {
    const first = new Map([...this.open, ...this.kept].map((change) => [change.path, change]));
    const stale = await mapInSlices(first.values(), ({ path, before, after }) => {
      const now = inspectQuietly(path).entry;
      const isUnchanged = isSame(now, before) || (now.kind === "folder" && isSame(now, after));
      if (!isUnchanged) return [path];
      const isGoing = now.kind === "folder" && after.kind !== "folder";
      const inside = isGoing ? onDisk.entriesIn(path).map(([name]) => below(path, name)) : [];
      return inside.filter((inner) => !first.has(inner));
    });
    const names = stale.flat().map(this.nameOf);
    if (names.length === 0) return;
    const message = `something else changed ${some(names)} while the run's changes were pending.`;
    throw new CodeModeError("ESTALE", message, "Look at what changed, and run the script again.");
  }

  get changedPaths(): string[] {
    return [...new Set([...this.kept, ...this.open].map(({ path }) => path))];
  }

  /** A rollback would leave what came before the open transaction, so a file that both changed is shown twice. */
  async preview(signal: AbortSignal): Promise<{ diff: string; files: number }> {
    const shown = [...worthShowing(this.kept), ...worthShowing(this.open)];
    let room = diffChars.all;
    const show = (change: LayerChange): string => {
      if (room <= 0) return `also changed: ${this.nameOf(change.path)}\n`;
      const whole = diffOf(change, this.nameOf);
      const diff = whole.length > diffChars.each ? `${clip(whole, diffChars.each)}\n(cut short)\n` : whole;
      room -= diff.length;
      return diff;
    };
    const diffs = await mapInSlices(shown, show, signal);
    return { diff: diffs.join(""), files: new Set(shown.map(({ path }) => path)).size };
  }

  /** Makes all of it or none. Call it with the project's lock pending. */
  async apply(applying: (isTransactional: boolean) => Applying): Promise<void> {
    await applyLayer(this.kept, applying(false));
    try {
      await applyLayer(this.open, applying(true));
    } catch (error) {
      const back = puttingBack(applying(false));
      const wishes = new Map(this.kept.map(({ path, before, after }) => [path, { now: after, wanted: before }]));
      await applyChangeSet(new Sequence(wishes, back.journaler.journal).changes, back, false);
      throw error;
    }
  }
}

// In the writer: what the held changes come to, as a diff to ask about and as a change set to make.
// Only their outcome reaches the disk, so nothing is written that the person was not shown.

import { dirname } from "node:path";
import { CodeModeError, hasCode } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import { below } from "../../core/paths.js";
import { mapInSlices } from "../../core/queues.js";
import { clip, some } from "../../core/text.js";
import type { Applying } from "../change-set/apply.js";
import { applyChangeSet } from "../change-set/apply.js";
import type { ChangeSet } from "../change-set/change-set.js";
import { unifiedDiff } from "../change-set/diff.js";
import type { Entry, Version } from "../change-set/entry.js";
import { absent, inspect, inspectQuietly, isSame, unread } from "../change-set/entry.js";
import type { Restoration } from "../change-set/sequence.js";
import { Sequence } from "../change-set/sequence.js";
import { onDisk } from "../change-set/walk.js";
import type { Held, HeldPath, Layer } from "./tree.js";

/** A held path, and whether it belongs to the open transaction. */
export type LayeredPath = [...HeldPath, isOpen: boolean];

type NameOf = (path: string) => string;

/** One path that a layer changes in the end. */
interface Outcome {
  path: string;
  before: Entry;
  after: Entry;
  loadBefore(): Version;
  loadAfter(): Version;
  /** The file comes by a rename. */
  source?: Outcome;
}

const diffChars = { each: 20_000, all: limits.promptDiffChars };

const versionOf = ({ standIn }: Held): Version => (standIn ? inspect(standIn.path) : absent);
const isContent = ({ kind }: Entry): boolean => kind === "file" || kind === "link";

/** `under` is the layer that will have been made before this one. */
async function outcomesOf(layer: Layer, under?: Layer): Promise<Outcome[]> {
  const all = await mapInSlices(layer, ([path, held]): Outcome => {
    const lower = under?.get(path);
    const { entry } = versionOf(held);
    const owner = held.disk.kind === "file" ? held.disk.owner : undefined;
    const after = entry.kind === "file" ? { ...entry, stamp: undefined, inode: undefined, owner } : entry;
    return {
      path,
      before: lower ? versionOf(lower).entry : held.disk,
      after,
      loadBefore: () => (lower ? versionOf(lower) : inspectQuietly(path)),
      loadAfter: () => ({ entry: after, data: versionOf(held).data }),
    };
  });
  const byPath = new Map(all.map((outcome) => [outcome.path, outcome]));
  for (const outcome of all) {
    const source = byPath.get(layer.get(outcome.path)?.origin ?? "");
    // Where a name is used again, as in a swap, the bytes are written instead.
    const isRename = outcome.before.kind === "absent" && source?.after.kind === "absent";
    if (isRename && source.before.kind === "file") outcome.source = source;
  }
  return all.filter(({ before, after }) => !isSame(before, after));
}

function diffOf({ path, before, after, source, loadBefore, loadAfter }: Outcome, nameOf: NameOf): string {
  const name = nameOf(path);
  if (source) {
    const edits = isSame(source.before, after) ? "" : unifiedDiff(name, source.loadBefore(), loadAfter());
    return `rename from ${nameOf(source.path)}\nrename to ${name}\n${edits}`;
  }
  if (isContent(before) || isContent(after)) return unifiedDiff(name, loadBefore(), loadAfter());
  if (after.kind !== "folder") return `remove folder ${name}\n`;
  return before.kind === "folder" ? `new mode ${after.mode.toString(8)} for folder ${name}\n` : `new folder ${name}\n`;
}

/** Those worth telling: a rename once, and a folder that comes or goes only if nothing in it says so. */
function worthShowing(outcomes: Outcome[]): Outcome[] {
  const sources = new Set(outcomes.map(({ source }) => source));
  const parents = new Set(outcomes.map(({ path }) => dirname(path)));
  const isImplied = ({ path, before, after }: Outcome): boolean =>
    parents.has(path) && before.kind !== after.kind && !isContent(before) && !isContent(after);
  return outcomes.filter((outcome) => !sources.has(outcome) && !isImplied(outcome));
}

function changeSetOf(outcomes: Outcome[]): ChangeSet {
  const loaders = new Map(outcomes.map(({ after, loadAfter }) => [after, loadAfter]));
  const load = (entry: Entry): Version => (loaders.get(entry) as () => Version)();
  const wishes = new Map<string, Restoration>();
  const editsAfterRenames: ChangeSet = [];
  for (const { path, before, after, source, loadAfter } of outcomes) {
    // Someone else may have made the same folder.
    const isMade = after.kind === "folder" && isSame(inspectQuietly(path, unread).entry, after);
    const now = isMade ? after : before;
    wishes.set(path, { now, wanted: source?.before ?? after, movedTo: source?.path });
    if (source && !isSame(source.before, after))
      editsAfterRenames.push({ path, before: source.before, after, load: loadAfter });
  }
  return [...new Sequence(wishes, { load }).changes, ...editsAfterRenames];
}

async function applyOutcomes(outcomes: Outcome[], applying: Applying): Promise<void> {
  try {
    await applyChangeSet(changeSetOf(outcomes), applying, false);
  } catch (error) {
    if (!hasCode(error, "EXDEV")) throw error;
    const withoutRenames = outcomes.map((outcome) => ({ ...outcome, source: undefined }));
    await applyChangeSet(changeSetOf(withoutRenames), applying, false);
  }
}

export class Landing {
  private constructor(
    private readonly kept: Outcome[],
    private readonly open: Outcome[],
    private readonly nameOf: NameOf,
  ) {}

  /** Throws ESTALE if the disk no longer has what the changes were made from. */
  static async of(paths: LayeredPath[], nameOf: NameOf): Promise<Landing> {
    const layerOf = (wanted: boolean): Layer =>
      new Map(paths.filter(([, , isOpen]) => isOpen === wanted).map(([path, held]) => [path, held]));
    const kept = layerOf(false);
    const landing = new Landing(await outcomesOf(kept), await outcomesOf(layerOf(true), kept), nameOf);
    await landing.#refuseStale();
    return landing;
  }

  async #refuseStale(): Promise<void> {
    const first = new Map([...this.open, ...this.kept].map((outcome) => [outcome.path, outcome]));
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
    const message = `something else changed ${some(names)} while the run's changes were held.`;
    throw new CodeModeError("ESTALE", message, "Look at what changed, and run the script again.");
  }

  get changedPaths(): string[] {
    return [...new Set([...this.kept, ...this.open].map(({ path }) => path))];
  }

  /** A rollback would leave what came before the open transaction, so a file that both changed is shown twice. */
  async preview(signal: AbortSignal): Promise<{ diff: string; files: number }> {
    const shown = [...worthShowing(this.kept), ...worthShowing(this.open)];
    let room = diffChars.all;
    const show = (outcome: Outcome): string => {
      if (room <= 0) return `also changed: ${this.nameOf(outcome.path)}\n`;
      const whole = diffOf(outcome, this.nameOf);
      const diff = whole.length > diffChars.each ? `${clip(whole, diffChars.each)}\n(cut short)\n` : whole;
      room -= diff.length;
      return diff;
    };
    const diffs = await mapInSlices(shown, show, signal);
    return { diff: diffs.join(""), files: new Set(shown.map(({ path }) => path)).size };
  }

  /** Makes all of it or none. Call it with the project's lock held. */
  async apply(applying: (isTransactional: boolean) => Applying): Promise<void> {
    await applyOutcomes(this.kept, applying(false));
    try {
      await applyOutcomes(this.open, applying(true));
    } catch (error) {
      const back = { ...applying(false), signal: undefined };
      const wishes = new Map(this.kept.map(({ path, before, after }) => [path, { now: after, wanted: before }]));
      await applyChangeSet(new Sequence(wishes, back.journaler.journal).changes, back, false);
      throw error;
    }
  }
}

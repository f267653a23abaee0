// A run's recorder where `edit` can ask. From the first change that needs a person, it holds each one back, and asks
// about them all at once when something is about to look at the real files.

import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import pLimit from "p-limit";
import { CodeModeError, toFailure } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import type { Target } from "../../core/paths.js";
import { ancestorsOf, below } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { Pending, untilAbort } from "../../core/queues.js";
import { count } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import type { Access, EditShown } from "../../policy/access.js";
import { sizeOfEntry } from "../change-set/entry.js";
import type { Proposal } from "../change-set/proposals.js";
import type { Change } from "../journal/history.js";
import type { Envelope, Proposed, RecorderSetup } from "../recorder.js";
import { Recorder } from "../recorder.js";
import { JudgedTargets } from "./judged-targets.js";
import type { LayeredPath } from "./landing.js";
import type { Held, Layer } from "./tree.js";
import { HeldTree } from "./tree.js";

export interface Approval {
  runId: string;
  /** Its prompt outlasts the script, and ends only with `cancelled`. */
  access: Access;
  cancelled: AbortSignal;
  /** The script has taken its changes for made, so it cannot go on without them. */
  onFailure(error: CodeModeError): void;
  /** The run's status, which that has changed. */
  status(): string;
}

/** Has a folder of stand-ins for each run that holds changes. */
export const heldFolders = ({ records }: Pick<Project, "records">): string => join(records, "held");

type Outcome = { firstFolder: Promise<string | undefined> | string | undefined };

const bytesOf = ({ disk, standIn }: Held): number => sizeOfEntry(disk) + (standIn?.size ?? 0);
const isScratch = ({ zone }: Target): boolean => zone === "scratch";
const titleFor = (files: number): Pick<EditShown, "title"> => (files > 1 ? { title: count(files, "file") } : {});

/** As a result counts them: files and links, and folders with no changed path in them. */
function countFiles(layer: Layer): number {
  const changed = [...layer].filter(([, { disk, standIn }]) => standIn || disk.kind !== "absent");
  const parents = new Set(changed.map(([path]) => dirname(path)));
  return changed.filter(([path]) => !parents.has(path)).length;
}

/** Every path that planning these may look at. */
function* pathsIn(proposals: Proposal[], tree: HeldTree): Generator<string> {
  let movedFrom = "";
  let movedTo = "";
  for (const proposal of proposals) {
    if (proposal.kind === "member") {
      yield below(movedFrom, proposal.member[0]);
      yield below(movedTo, proposal.member[0]);
      continue;
    }
    yield proposal.path;
    if (proposal.kind === "copy") yield proposal.from;
    if (proposal.kind !== "move") continue;
    movedFrom = proposal.from.path;
    movedTo = proposal.path;
    for (const [path] of tree.heldIn(movedTo)) yield path;
  }
}

export class HoldingRecorder extends Recorder {
  readonly tree: HeldTree;
  /** Whether changes that the script saw as made were not made after all. */
  hasDropped = false;
  /** Whatever changes the tree, or needs it to keep still, takes a turn. */
  readonly #inTurn = pLimit(1);
  readonly #judged = new JudgedTargets();
  /** Changes that are on their way to the disk. */
  readonly #landing = new Pending();
  /** While any work that sees only the disk goes on, nothing is held, since it may be waiting for that very change. */
  #diskUsers = 0;
  #bytes = 0;
  #hasFolder = false;
  #failure: CodeModeError | undefined;
  #transaction: { id: number; isOnDisk: boolean; landed: Set<string> } | undefined;

  constructor(
    setup: RecorderSetup,
    private readonly approval: Approval,
  ) {
    super(setup);
    this.tree = new HeldTree(join(heldFolders(setup.project), approval.runId));
  }

  override async apply(proposed: Proposed, envelope: Envelope): Promise<string | undefined> {
    const { targets, sources = [] } = proposed;
    if (targets.every(isScratch) && sources.every(isScratch)) return super.apply(proposed, envelope);
    const mustAsk = await this.setup.access.editLater(targets, sources);
    return (await this.#inTurn(() => this.#take(proposed, mustAsk, envelope))).firstFolder;
  }

  async #take(proposed: Proposed, mustAsk: boolean, envelope: Envelope): Promise<Outcome> {
    if (this.#failure) throw this.#failure;
    envelope.signal.throwIfAborted();
    const mayStart = mustAsk && this.#diskUsers === 0;
    if (this.tree.isEmpty && !mayStart) return { firstFolder: this.#makeNow(proposed, mustAsk, envelope) };
    if (!this.#landing.isIdle) await this.#landing.drained();
    const outcome = this.#crossesTransaction(proposed, envelope) ? undefined : await this.#hold(proposed, envelope);
    if (outcome) return outcome;
    if (this.tree.isEmpty) return { firstFolder: this.#makeNow(proposed, mustAsk, envelope) };
    await this.#settle();
    return this.#take(proposed, mustAsk, envelope);
  }

  async #makeNow(proposed: Proposed, mustAsk: boolean, envelope: Envelope): Promise<string | undefined> {
    this.#markOnDisk(envelope);
    this.#landing.add();
    this.#diskUsers += Number(mustAsk);
    try {
      const shown = async (): Promise<EditShown> => ({
        diff: await this.preview(proposed, envelope),
        ...titleFor(proposed.targets.filter((target) => !isScratch(target)).length),
      });
      if (mustAsk) await this.setup.access.editNow(proposed.targets, shown);
      return await this.make(proposed, envelope);
    } finally {
      this.#diskUsers -= Number(mustAsk);
      this.#landing.done();
    }
  }

  #markOnDisk({ transaction }: Envelope): void {
    if (this.#transaction && this.#transaction.id === transaction) this.#transaction.isOnDisk = true;
  }

  /** A change from beside the open transaction lies under it, so it cannot build on that transaction's. */
  #crossesTransaction({ targets }: Proposed, { transaction }: Envelope): boolean {
    const { open } = this.tree;
    if (transaction !== undefined || open.size === 0) return false;
    const folders = new Set(Array.from(open.keys(), (path) => dirname(path)));
    return targets.some(({ real }) => folders.has(real) || ancestorsOf(real).some((path) => open.has(path)));
  }

  /** Undefined if it is too large to hold, or of a kind that cannot be. */
  async #hold({ proposals, data, targets }: Proposed, envelope: Envelope): Promise<Outcome | undefined> {
    const { tree } = this;
    const paths = limits.heldPaths - Math.max(tree.kept.size + tree.open.size, this.#judged.size);
    if (targets.length > paths) return undefined;
    const layer = envelope.transaction === undefined ? tree.kept : tree.open;
    const part = await tree.partFor(pathsIn(proposals, tree));
    const ownStandIns = part.flatMap(([path]) => layer.get(path)?.standIn?.path ?? []);
    const staging = { folder: tree.folder, part, ownStandIns, room: { paths, bytes: limits.heldBytes - this.#bytes } };
    this.#hasFolder = true;
    const { held: items, firstFolder } = await this.record(envelope, (recorded, options) =>
      this.setup.writer.hold({ ...recorded, ...staging, proposals, data }, options),
    );
    if (!items) return undefined;
    await this.#judged.add(targets);
    await this.written.add(proposals, envelope.transaction !== undefined);
    for (const [, held] of items) this.#bytes += bytesOf(held);
    await this.#release(tree.add(layer, items), new Set(items.map(([, { standIn }]) => standIn?.path)));
    return { firstFolder };
  }

  /** Gives back the room of what the tree no longer has. */
  async #release(replaced: Held[], inUse?: Set<string | undefined>): Promise<void> {
    for (const held of replaced) {
      this.#bytes -= bytesOf(held);
      if (held.standIn && !inUse?.has(held.standIn.path)) await rm(held.standIn.path, { recursive: true });
    }
  }

  #clear(): Promise<void> {
    const held = [...this.tree.kept.values(), ...this.tree.open.values()];
    this.tree.clear();
    this.#judged.clear();
    return this.#release(held);
  }

  /** Asks about all that is held, and makes it. */
  async #settle(): Promise<void> {
    if (this.#failure) throw this.#failure;
    if (this.tree.isEmpty) return;
    const files = countFiles(new Map(this.tree.all()));
    try {
      await this.#land();
    } catch (error) {
      const { code, message, hint } = toFailure(error);
      this.#failure = new CodeModeError(code, message, hint);
      this.hasDropped = true;
      this.setup.note(`None of the held changes (${count(files, "file")}) was made, and state is as before this run.`);
      this.approval.onFailure(this.#failure);
      throw error;
    } finally {
      await this.#clear();
    }
  }

  async #land(): Promise<void> {
    const { access, cancelled: signal } = this.approval;
    const { kept, open } = this.tree;
    const layered = (layer: Layer): LayeredPath[] => Array.from(layer, (entry) => [...entry, layer === open]);
    const pending = { paths: [...layered(kept), ...layered(open)], patternRoot: access.patternRoot };
    const { diff, files, changed } = await this.setup.writer.previewHeld(pending, { signal });
    if (changed.length === 0) return;
    const shown = { diff, ...titleFor(files) };
    await access.editNow(await this.#judged.covering(changed), async () => shown);
    await this.record({ signal }, (recorded, options) =>
      this.setup.writer.applyHeld({ ...recorded, ...pending }, options),
    );
    if (!this.#transaction || open.size === 0) return;
    this.#transaction.isOnDisk = true;
    for (const path of open.keys()) this.#transaction.landed.add(path);
  }

  /** Runs work that sees only the disk, once the disk has all of the run's changes. */
  override async onDisk<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    const entered = this.#inTurn(() => this.#settle().finally(() => this.#diskUsers++));
    const leave = (): number => this.#diskUsers--;
    try {
      await untilAbort(entered, signal);
      return await work();
    } finally {
      entered.then(leave, leave);
    }
  }

  /** Runs work that reads stand-ins, while none is replaced. */
  override whileStill<T>(work: () => Promise<T>): Promise<T> {
    return this.tree.isEmpty ? work() : this.#inTurn(work);
  }

  override undo(wanted: string | undefined, envelope: Envelope): ReturnType<Recorder["undo"]> {
    this.#markOnDisk(envelope);
    return super.undo(wanted, envelope);
  }

  override async begin(): Promise<number> {
    const id = await super.begin();
    this.#transaction = { id, isOnDisk: false, landed: new Set() };
    return id;
  }

  override end(id: number, keep: boolean): Promise<void> {
    return this.#inTurn(async () => {
      const transaction = this.#transaction;
      if (transaction?.id !== id) return super.end(id, keep);
      const { kept, open } = this.tree;
      const changes = [...open];
      // Once a part of it is on the disk, a later refusal would leave half of it.
      if (keep && transaction.isOnDisk) await this.#settle();
      const takenBack = keep ? 0 : countFiles(new Map(changes.filter(([path]) => !transaction.landed.has(path))));
      const left = keep ? this.tree.add(kept, [...open]) : [...open.values()];
      open.clear();
      if (this.tree.isEmpty) this.#judged.clear();
      await this.#release(left);
      // What is still held may build on files that the rollback is about to change.
      if (!keep && transaction.isOnDisk && !this.#failure) await this.#settle();
      this.#transaction = undefined;
      return super.end(id, keep, takenBack);
    });
  }

  override async finish(status: string): Promise<Change[]> {
    const told = ignoring("making held changes, which the run reports");
    if (this.#transaction) await this.end(this.#transaction.id, false).catch(told);
    await this.#inTurn(() => this.#settle()).catch(told);
    if (this.#hasFolder) await rm(this.tree.folder, { recursive: true, force: true });
    return super.finish(this.#failure ? this.approval.status() : status);
  }
}

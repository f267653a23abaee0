// The project as a run sees it where `edit` can ask. From the first change that needs a person, each one is pending:
// the script sees it as made, and all are asked about at once when something is about to look at the real files.

import { rm } from "node:fs/promises";
import { dirname } from "node:path";
import { CodeModeError, toFailure } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import type { Target } from "../../core/paths.js";
import { ancestorsOf, below } from "../../core/paths.js";
import { InFlight, mapInSlices } from "../../core/queues.js";
import { count } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import type { Access } from "../../policy/access.js";
import { Approval } from "../approval.js";
import type { WorkspaceServices } from "../base.js";
import { BaseWorkspace } from "../base.js";
import type { Proposed } from "../change-request.js";
import { sizeOfEntry } from "../change-set/entry.js";
import type { Proposal } from "../change-set/proposals.js";
import type { FileView, Member } from "../change-set/walk.js";
import { refuseMisread, walk } from "../change-set/walk.js";
import { askingIfIrreversible } from "../irreversible.js";
import type { Layout } from "../layout.js";
import type { ProjectWorkspace } from "../project.js";
import { titleFor } from "../project.js";
import type { Envelope } from "../transaction.js";
import type { HistoryRun, UndoResult, Workspace } from "../workspace.js";
import { PartlyMadeError } from "../writer/client.js";
import type { LayeredPath } from "./settlement.js";
import type { Layer, PendingEntry, PendingTree } from "./tree.js";

/** How a run has its pending changes asked about. */
export interface Asking {
  /** Its prompt outlasts the script, and ends only with `cancelled`. */
  access: Access;
  cancelled: AbortSignal;
  /** The changes were not made. The script has taken them for made, so it cannot go on. */
  onFailure(error: CodeModeError): void;
}

/** The promise is wrapped, so that a turn can end while its change is still on the way to the disk. */
type Accepted = { firstFolder: Promise<string | undefined> | string | undefined };

const bytesOf = ({ disk, copy }: PendingEntry): number => sizeOfEntry(disk) + (copy?.size ?? 0);
const isScratch = ({ zone }: Target): boolean => zone === "scratch";

/** As a result counts them: files and links, and folders with no changed path in them. */
function countFiles(layer: Layer): number {
  const changed = [...layer].filter(([, { disk, copy }]) => copy || disk.kind !== "absent");
  const parents = new Set(changed.map(([path]) => dirname(path)));
  return changed.filter(([path]) => !parents.has(path)).length;
}

/** Every path that planning these may look at. */
function* pathsIn(proposals: Proposal[], tree: PendingTree): Generator<string> {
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
    for (const [path] of tree.changedIn(movedTo)) yield path;
  }
}

export class PendingWorkspace extends BaseWorkspace implements Workspace {
  readonly #approval = new Approval();
  /** Changes that did not have to wait, and are on their way to the disk. */
  readonly #making = new InFlight();
  #bytes = 0;
  #hasFolder = false;
  #failure: CodeModeError | undefined;

  constructor(
    private readonly wrapped: ProjectWorkspace,
    services: WorkspaceServices,
    private readonly tree: PendingTree,
    private readonly asking: Asking,
  ) {
    super(wrapped.layout, services, tree);
  }

  /** The writer does not know of pending changes, so the host walks a folder that may have some. */
  protected override async walk(root: string, skipped: string[], signal: AbortSignal): Promise<Member[]> {
    if (this.tree.isEmpty) return super.walk(root, skipped, signal);
    const members = walk(root, (path) => skipped.some((ending) => path.endsWith(ending)), this.tree);
    return mapInSlices(members, (member) => refuseMisread(root, member, this.tree), signal);
  }

  protected async judgeAndMake(proposed: Proposed, envelope: Envelope): Promise<string | undefined> {
    const { access, recorder } = this.services;
    const { targets, sources = [] } = proposed;
    if (targets.every(isScratch) && sources.every(isScratch)) return recorder.make(proposed, envelope);
    const mustAsk = await access.editLater(targets, sources);
    const { firstFolder } = await this.#approval.inTurn(() => this.#accept(proposed, mustAsk, envelope));
    return firstFolder;
  }

  async #accept(proposed: Proposed, mustAsk: boolean, envelope: Envelope): Promise<Accepted> {
    if (this.#failure) throw this.#failure;
    envelope.signal.throwIfAborted();
    // Once one change is pending, so are all after it, since they may build on it.
    const shouldWait = !this.tree.isEmpty || (mustAsk && this.#approval.mayWait);
    if (shouldWait && !this.#crossesTransaction(proposed, envelope)) {
      if (!this.#making.isIdle) await this.#making.drained();
      const accepted = await this.#addPending(proposed, envelope);
      if (accepted) return accepted;
    }
    if (this.tree.isEmpty) return { firstFolder: this.#makeNow(proposed, mustAsk, envelope) };
    await this.#settle();
    return this.#accept(proposed, mustAsk, envelope);
  }

  async #makeNow(proposed: Proposed, mustAsk: boolean, envelope: Envelope): Promise<string | undefined> {
    const { access } = this.services;
    const askAndMake = async (): Promise<string | undefined> => {
      await access.editNow(proposed.targets, () => this.wrapped.show(proposed, envelope.signal));
      return this.wrapped.make(proposed, envelope);
    };
    this.#making.add();
    try {
      return await (mustAsk ? this.#approval.usingDisk(askAndMake) : this.wrapped.make(proposed, envelope));
    } finally {
      this.#making.done();
    }
  }

  /** A change from outside the open transaction goes in the layer below, so it cannot build on that transaction's. */
  #crossesTransaction({ targets }: Proposed, { transaction }: Envelope): boolean {
    const { open } = this.tree;
    if (transaction || open.size === 0) return false;
    const folders = new Set(Array.from(open.keys(), (path) => dirname(path)));
    return targets.some(({ real }) => folders.has(real) || ancestorsOf(real).some((path) => open.has(path)));
  }

  /** Undefined if the change is too large to wait, or of a kind that cannot. */
  async #addPending({ proposals, data, targets }: Proposed, envelope: Envelope): Promise<Accepted | undefined> {
    const { tree } = this;
    const { recorder, writer } = this.services;
    const paths = Math.min(this.#approval.room, limits.pendingPaths - tree.kept.size - tree.open.size);
    if (targets.length > paths) return undefined;
    const room = { paths, bytes: limits.pendingBytes - this.#bytes };
    const layer = envelope.transaction ? tree.open : tree.kept;
    const part = await tree.partFor(pathsIn(proposals, tree));
    const ownCopies = part.flatMap(([path]) => layer.get(path)?.copy?.path ?? []);
    this.#hasFolder = true;
    const { added, firstFolder } = await recorder.record(envelope, (recorded, options) =>
      writer.addPending({ ...recorded, folder: tree.folder, part, ownCopies, room, proposals, data }, options),
    );
    if (!added) return undefined;
    await this.#approval.add(targets);
    for (const [, pending] of added) this.#bytes += bytesOf(pending);
    const inUse = new Set(added.map(([, { copy }]) => copy?.path));
    await this.#release(tree.add(layer, added), inUse);
    return { firstFolder };
  }

  /** Gives back the room of what the tree no longer has. */
  async #release(replaced: PendingEntry[], inUse?: Set<string | undefined>): Promise<void> {
    for (const pending of replaced) {
      this.#bytes -= bytesOf(pending);
      if (pending.copy && !inUse?.has(pending.copy.path)) await rm(pending.copy.path, { recursive: true });
    }
  }

  /** Asks about all that is pending, and makes it. Call it in a turn. */
  async #settle(): Promise<void> {
    const { tree } = this;
    if (this.#failure) throw this.#failure;
    if (tree.isEmpty) return;
    try {
      await this.#askAndMakePending();
    } catch (error) {
      const { code, message, hint } = toFailure(error);
      const files = count(countFiles(new Map(tree.all())), "file");
      this.#failure = new CodeModeError(code, message, hint);
      const made = error instanceof PartlyMadeError ? "Not all" : "None";
      this.services.note(`${made} of the pending changes (${files}) was made, and state is as before this run.`);
      this.asking.onFailure(this.#failure);
      throw error;
    } finally {
      const settled = [...tree.kept.values(), ...tree.open.values()];
      tree.clear();
      this.#approval.clear();
      await this.#release(settled);
    }
  }

  async #askAndMakePending(): Promise<void> {
    const { recorder, writer } = this.services;
    const { access, cancelled: signal } = this.asking;
    const { kept, open } = this.tree;
    const layered = (layer: Layer): LayeredPath[] => Array.from(layer, (entry) => [...entry, layer === open]);
    const pending = { paths: [...layered(kept), ...layered(open)], patternRoot: access.patternRoot };
    const { diff, files, changed } = await writer.previewPending(pending, { signal });
    if (changed.length === 0) return;
    const targets = await this.#approval.covering(changed);
    await access.editNow(targets, async () => ({ diff, ...titleFor(files) }));
    await askingIfIrreversible(access, targets, (mayDestroy) =>
      recorder.record({ signal }, (recorded, options) =>
        writer.applyPending({ ...recorded, ...pending, mayDestroy }, options),
      ),
    );
    const { transaction } = recorder;
    if (!transaction || open.size === 0) return;
    transaction.isOnDisk = true;
    for (const path of open.keys()) transaction.approvedPaths.add(path);
  }

  override withView<T>(work: (view: FileView) => Promise<T>): Promise<T> {
    const { tree } = this;
    return tree.isEmpty ? work(tree) : this.#approval.inTurn(() => work(tree));
  }

  withDisk<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    return this.#approval.whenApproved(() => this.#settle(), work, signal);
  }

  withLayout(layout: Layout): Workspace {
    return this.wrapped.withLayout(layout);
  }

  begin(): Promise<number> {
    return this.wrapped.begin();
  }

  end(id: number, keep: boolean): Promise<void> {
    return this.#approval.inTurn(() => (keep ? this.#commit(id) : this.#rollBack(id)));
  }

  async #commit(id: number): Promise<void> {
    const { tree } = this;
    const { recorder } = this.services;
    // Once a part of it is on the disk, a later refusal would leave half of it.
    if (recorder.transactionOf(id).isOnDisk) await this.#settle();
    const replaced = tree.add(tree.kept, [...tree.open]);
    tree.open.clear();
    await this.#release(replaced);
    await recorder.end(id, true);
  }

  async #rollBack(id: number): Promise<void> {
    const { tree } = this;
    const { recorder } = this.services;
    const { isOnDisk, approvedPaths } = recorder.transactionOf(id);
    const dropped = new Map(tree.open);
    tree.open.clear();
    if (tree.isEmpty) this.#approval.clear();
    await this.#release([...dropped.values()]);
    // What is still pending may build on files that the rollback is about to change.
    if (isOnDisk && !this.#failure) await this.#settle();
    // The writer counts the paths that it puts back.
    for (const path of approvedPaths) dropped.delete(path);
    await recorder.end(id, false, countFiles(dropped));
  }

  undo(wanted: string | undefined, envelope: Envelope): Promise<UndoResult> {
    return this.wrapped.undo(wanted, envelope);
  }

  history(): Promise<HistoryRun[]> {
    return this.wrapped.history();
  }

  /** At the run's end: drops an open transaction's changes, and asks about the rest. */
  async close(): Promise<void> {
    const reported = ignoring("making pending changes, which the run reports");
    const { transaction } = this.services.recorder;
    if (transaction) await this.end(transaction.id, false).catch(reported);
    await this.#approval.inTurn(() => this.#settle()).catch(reported);
    if (this.#hasFolder) await rm(this.tree.folder, { recursive: true, force: true });
  }
}

// The host's side of a run's changes. Every change set goes to the gate here, and then to the writer.

import { CodeModeError, hasCode, invalid, toFailure } from "../core/errors.js";
import type { Target } from "../core/paths.js";
import { isInside, shownPath } from "../core/paths.js";
import { inSlices, mapInSlices, untilAbort } from "../core/queues.js";
import { clip } from "../core/text.js";
import { ignoring } from "../core/trace.js";
import type { Access } from "../policy/access.js";
import { changesIndex } from "../policy/shell-syntax.js";
import type { GitQuery } from "../sandbox/git-query.js";
import type { Proposal } from "./change-set/proposals.js";
import type { RunIdentity } from "./journal/format.js";
import type { Change } from "./journal/history.js";
import { newRunId } from "./journal/history.js";
import type { Wording } from "./notes.js";
import {
  finishingNotes,
  repairNote,
  rollbackNote,
  rollbackWarnings,
  standingCommandsNote,
  stoppedNote,
  undoNotes,
} from "./notes.js";
import type { Sample } from "./sample.js";
import { addToSample, sampleOf } from "./sample.js";
import type { Writer, WriterOptions } from "./writer/client.js";
import type { HistoryEntry, Recorded } from "./writer/messages.js";
import { WrittenFiles } from "./written-files.js";

/** What a call brings with it, whatever it asks for. */
export interface Envelope {
  transaction?: number;
  signal: AbortSignal;
}

/** A change set as a workspace proposes it. */
export interface Proposed {
  proposals: Proposal[];
  data?: Uint8Array;
  /** The paths that the rules are asked about, and the files whose content goes to them. */
  targets: Target[];
  sources?: Target[];
}

export interface RecorderSetup extends Wording {
  writer: Writer;
  access: Access;
  sessionID: string;
  /** Without a run, as in `createSdk`, each change or transaction is an undo step of its own. */
  run?: { runId: string; description?: string };
  /** Aborts when the run ends. */
  signal: AbortSignal;
  note(text: string): void;
  /** For what must be heard even where there are no notes. */
  warn(text: string): void;
  gitQuery(): Promise<GitQuery>;
  /** Whether any command, or anything that one started, is running. */
  isCommandRunning(): Promise<boolean>;
}

interface OpenTransaction {
  id: number;
  run: RunIdentity;
  hadCommands: boolean;
  hasStaged: boolean;
}

const descriptionChars = 500;

export class Recorder {
  /** Kept only for a run. */
  readonly written: WrittenFiles;
  #run: RunIdentity | undefined;
  #transaction: OpenTransaction | undefined;
  #transactions = 0;
  #hadCommands = false;
  #hasRolledBackCommands = false;
  #watching: Promise<unknown> | undefined;
  #hasMoved = false;

  constructor(protected readonly setup: RecorderSetup) {
    this.written = new WrittenFiles(setup.project.worktree);
  }

  /** Starts the writer ahead of its first work. */
  prepare(): void {
    this.setup.writer.prepareSnapshots();
  }

  #identity(): RunIdentity {
    const { run, sessionID, writer } = this.setup;
    if (this.#run) return this.#run;
    const description = run?.description && clip(run.description, descriptionChars);
    const identity = { runId: run?.runId ?? newRunId(), sessionID, description };
    writer.retain(true);
    if (run) this.#run = identity;
    return identity;
  }

  #options(signal?: AbortSignal): WriterOptions {
    return { signal, onRepair: (repair) => this.setup.warn(repairNote(this.setup, repair)) };
  }

  #open(id: number): OpenTransaction {
    if (this.#transaction?.id === id) return this.#transaction;
    throw new CodeModeError("ABORTED", "its transaction has ended.");
  }

  /** Runs `work` in the undo step that the call belongs to. */
  async #recording<T>({ transaction }: Envelope, work: (recorded: () => Recorded) => Promise<T>): Promise<T> {
    const run = transaction === undefined ? this.#identity() : this.#open(transaction).run;
    const recorded = (): Recorded => {
      if (transaction !== undefined) this.#open(transaction);
      return { run, isTransactional: transaction !== undefined, hadCommands: this.#hadCommands };
    };
    try {
      return await work(recorded);
    } catch (error) {
      if (!hasCode(error, "ECANCELED")) throw error;
      const { message } = toFailure(error);
      if (transaction === undefined) this.setup.note(stoppedNote(this.setup, run.runId, message));
      throw new CodeModeError("ABORTED", message);
    } finally {
      if (transaction === undefined && !this.setup.run) await this.#seal(run, "ok");
    }
  }

  /** Applies the change set once the gate has passed it. Resolves to the first folder that it made. */
  async apply(proposed: Proposed, envelope: Envelope): Promise<string | undefined> {
    await this.setup.access.edit(proposed.targets, () => this.preview(proposed, envelope), proposed.sources);
    return this.make(proposed, envelope);
  }

  protected async preview({ proposals, data }: Proposed, { signal }: Envelope): Promise<string> {
    const { patternRoot } = this.setup.access;
    return (await this.setup.writer.preview({ proposals, data, patternRoot }, { signal })).diff;
  }

  /** A call to the writer, as a part of the envelope's undo step. */
  protected record<T>(
    envelope: Envelope,
    call: (recorded: Recorded, options: WriterOptions) => Promise<T>,
  ): Promise<T> {
    return this.#recording(envelope, (recorded) => call(recorded(), this.#options(envelope.signal)));
  }

  /** Runs work that reads the workspace's files over several turns. */
  whileStill<T>(work: () => Promise<T>): Promise<T> {
    return work();
  }

  onDisk<T>(work: () => Promise<T>, _signal: AbortSignal): Promise<T> {
    return work();
  }

  /** Only for what the gate has passed. */
  protected async make({ proposals, data }: Proposed, envelope: Envelope): Promise<string | undefined> {
    const { firstFolder } = await this.record(envelope, (recorded, options) =>
      this.setup.writer.apply({ ...recorded, proposals, data }, options),
    );
    // A large move leaves files without a copy, and only the writer knows which moves were large.
    this.#hasMoved ||= proposals.at(-1)?.kind === "member";
    if (this.setup.run) await this.written.add(proposals, envelope.transaction !== undefined);
    return firstFolder;
  }

  /** Takes back the run with this id or prefix, or else the session's latest. */
  undo(wanted: string | undefined, envelope: Envelope): Promise<Record<"restored" | "skipped", string[]>> {
    const { project, access, note, writer } = this.setup;
    const { signal } = envelope;
    return this.#recording(envelope, async (recorded) => {
      const { plan, pathsToJudge } = await writer.planUndo({ ...recorded(), wanted }, this.#options(signal));
      if (!plan) {
        note(
          "No earlier run of this session has changes to undo. For another session's, give its id from fs.history().",
        );
        return { restored: [], skipped: [] };
      }
      const toTarget = (real: string): Target => ({
        given: real,
        real,
        root: real,
        zone: isInside(real, project.worktree) ? "project" : "outside",
      });
      const preview = async (): Promise<string> =>
        (await writer.previewUndo({ ...recorded(), ...plan, patternRoot: access.patternRoot }, this.#options())).diff;
      await access.edit(await mapInSlices(pathsToJudge, toTarget, signal), preview);
      const undone = await writer.undo({ ...recorded(), ...plan }, this.#options(signal));
      this.#hasMoved = true;
      const restored = await mapInSlices(undone.restored, (path) => shownPath(project, path));
      const skipped = await mapInSlices(undone.skipped, ({ path }) => shownPath(project, path));
      const left = new Map<string, Sample>();
      await inSlices(undone.skipped, ({ path, reason }) => left.set(reason, addToSample(left.get(reason), path)));
      for (const text of undoNotes(this.setup, plan.runId, undone, left)) note(text);
      return { restored, skipped };
    });
  }

  /** Newest first. */
  async history(): Promise<(HistoryEntry & { files: string[] })[]> {
    const listed = await this.setup.writer.history({});
    const runs = listed.runs.map((run) => ({ ...run, files: [] as string[] }));
    await inSlices(listed.files, ({ run, path }) => runs[run]?.files.push(path));
    return runs;
  }

  async begin(): Promise<number> {
    if (this.#transaction)
      throw invalid("it overlaps another transaction.", "Await each transaction before the next, or nest them.");
    const open = { id: ++this.#transactions, run: this.#identity(), hadCommands: false, hasStaged: false };
    this.#transaction = open;
    const [isRunning] = await Promise.all([
      this.#hadCommands && this.setup.isCommandRunning(),
      this.setup.writer.begin({ run: open.run, hadCommands: this.#hadCommands }, this.#options()),
    ]).catch((error) => {
      this.#transaction = undefined;
      throw error;
    });
    open.hadCommands ||= isRunning;
    this.written.begin();
    return open.id;
  }

  /** `heldPaths` counts those that a rollback has taken back before they reached the disk. */
  async end(id: number, keep: boolean, heldPaths = 0): Promise<void> {
    const { run, hadCommands, hasStaged } = this.#open(id);
    const { note, warn, writer } = this.setup;
    this.#transaction = undefined;
    this.written.end(keep);
    try {
      if (keep) {
        await writer.commit({ run, hadCommands }, this.#options());
        return;
      }
      this.#hasRolledBackCommands ||= hadCommands;
      const value = await writer.rollBack({ run, hadCommands }, this.#options());
      value.restored += heldPaths;
      if (value.restored > 0) note(rollbackNote(value, hasStaged));
      for (const text of rollbackWarnings(this.setup, value)) warn(text);
    } finally {
      if (!this.setup.run) await this.#seal(run, "ok");
    }
  }

  /** Await this before starting anything that may change the project behind the journal's back. */
  async beforeCommand(signal: AbortSignal, command: string): Promise<void> {
    this.#hadCommands = true;
    if (this.#transaction) {
      this.#transaction.hadCommands = true;
      this.#transaction.hasStaged ||= changesIndex(command);
    }
    const run = this.setup.run ? this.#identity() : this.#transaction?.run;
    if (!run) return;
    if (this.#hasMoved) await this.setup.writer.keepMoved({ run, hadCommands: true }, this.#options(signal));
    this.#hasMoved = false;
    if (this.setup.run) this.#watching ??= this.#watch(run);
    if (this.#watching) await untilAbort(this.#watching, signal);
  }

  /** All of a run's commands share the snapshot, so only the run's end stops it. */
  async #watch(run: RunIdentity): Promise<unknown> {
    this.prepare();
    const query = await this.setup.gitQuery().catch(ignoring("finding git"));
    return this.setup.writer.watch({ run, hadCommands: true, query }, this.#options(this.setup.signal));
  }

  async #seal(run: RunIdentity, status: string): Promise<Change[]> {
    const { writer, note } = this.setup;
    const wasWatched = await (this.#watching?.then(
      () => true,
      (error) => !hasCode(error, "ABORTED"),
    ) ?? false);
    const sealing = writer.finish({ run, hadCommands: this.#hadCommands, status, wasWatched }, this.#options());
    const finished = await sealing.finally(() => writer.retain(false));
    for (const text of finishingNotes(this.setup, run.runId, finished)) note(text);
    return finished.changes;
  }

  /** Takes back an open transaction, and tells what has changed. Call it once the commands have ended. */
  async finish(status: string): Promise<Change[]> {
    if (this.#transaction) await this.end(this.#transaction.id, false);
    if (!this.#run) return [];
    const changes = await this.#seal(this.#run, status);
    const standing = this.#hasRolledBackCommands ? changes.filter(({ by }) => by === "command") : [];
    if (standing.length > 0)
      this.setup.note(standingCommandsNote(this.setup, this.#run.runId, sampleOf(standing.map(({ path }) => path))));
    return changes;
  }
}

// The host's side of a run's journal: which undo step a change belongs to, its transaction, and its commands.

import { CodeModeError, hasCode, invalid, toFailure } from "../core/errors.js";
import type { Target } from "../core/paths.js";
import { isInside, shownPath } from "../core/paths.js";
import { inSlices, mapInSlices, untilAbort } from "../core/queues.js";
import { clip, some } from "../core/text.js";
import { ignoring } from "../core/trace.js";
import type { Access, EditShown } from "../policy/access.js";
import type { CommandLine } from "../policy/shell-names.js";
import { commandLine } from "../policy/shell-words.js";
import type { GitQuery } from "../sandbox/git-query.js";
import type { Proposed } from "./change-request.js";
import type { LoggedCommand } from "./commands/command-log.js";
import { destructionsBy } from "./commands/destructions.js";
import { mayDropLogs, mayPrune, mayRemoveFolders } from "./git-state/removals.js";
import { GitWindow } from "./git-state/window.js";
import { askBeforeUndo } from "./guarded/before-change.js";
import type { GuardedFiles } from "./guarded/guarded-files.js";
import type { RunIdentity } from "./journal/format.js";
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
import type { Envelope } from "./transaction.js";
import { Transaction } from "./transaction.js";
import type { HistoryRun, UndoResult } from "./workspace.js";
import type { Writer, WriterOptions } from "./writer/client.js";
import type { Recorded, RunChanges } from "./writer/messages.js";

export interface RecorderSetup extends Wording {
  writer: Writer;
  access: Access;
  guarded: GuardedFiles;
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
  /** Whether the run's end found processes that its commands had left running. */
  hasEndedStrays(): boolean;
}

const descriptionChars = 500;

export class Recorder {
  /** The commands that the run has started in the project, oldest first. Those of forks are not among them. */
  readonly commands: LoggedCommand[] = [];
  #run: RunIdentity | undefined;
  #transaction: Transaction | undefined;
  #transactions = 0;
  #hadCommands = false;
  #hasRolledBackCommands = false;
  #watching: Promise<unknown> | undefined;
  /** The undo step whose commands are being watched. Without a run, that is a transaction. */
  #watchedRun: RunIdentity | undefined;
  #gitWindow: GitWindow | undefined;
  #hasMoved = false;
  /** Without a run: the undo step of the commands that are running outside any transaction. */
  #commandStep: { recorder: Recorder; running: number } | undefined;

  constructor(private readonly setup: RecorderSetup) {}

  /** The one that is open. */
  get transaction(): Transaction | undefined {
    return this.#transaction;
  }

  /** Starts the writer ahead of its first work. */
  prepare(): void {
    this.setup.writer.start();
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

  /** Throws unless it is still open. */
  transactionOf(id: number): Transaction {
    if (this.#transaction?.id === id) return this.#transaction;
    throw new CodeModeError("ABORTED", "its transaction has ended.");
  }

  /** Runs `work` in the undo step that the call belongs to. */
  async #recording<T>({ transaction }: Envelope, work: (recorded: () => Recorded) => Promise<T>): Promise<T> {
    const run = transaction ? this.transactionOf(transaction.id).run : this.#identity();
    const recorded = (): Recorded => {
      // It may have ended while a person was being asked.
      if (transaction) this.transactionOf(transaction.id);
      return { run, isTransactional: transaction !== undefined, hadCommands: this.#hadCommands };
    };
    try {
      return await work(recorded);
    } catch (error) {
      if (!hasCode(error, "ECANCELED")) throw error;
      const { message } = toFailure(error);
      if (!transaction) this.setup.note(stoppedNote(this.setup, run.runId, message));
      throw new CodeModeError("ABORTED", message);
    } finally {
      if (!transaction && !this.setup.run) await this.#seal(run, "ok");
    }
  }

  /** A call to the writer, as a part of the envelope's undo step. */
  record<T>(envelope: Envelope, call: (recorded: Recorded, options: WriterOptions) => Promise<T>): Promise<T> {
    return this.#recording(envelope, (recorded) => call(recorded(), this.#options(envelope.signal)));
  }

  /** Only for what the gate has passed. Resolves to the first folder that it made. */
  async make({ proposals, data, targets, mayDestroy }: Proposed, envelope: Envelope): Promise<string | undefined> {
    if (envelope.transaction && targets.some(({ zone }) => zone !== "scratch")) envelope.transaction.isOnDisk = true;
    const { firstFolder } = await this.record(envelope, (recorded, options) =>
      this.setup.writer.apply({ ...recorded, proposals, data, mayDestroy }, options),
    );
    // A large move leaves files without a copy, and only the writer knows which moves were large.
    this.#hasMoved ||= proposals.at(-1)?.kind === "member";
    return firstFolder;
  }

  /** Takes back the run with this id or prefix, or else the session's latest. */
  undo(wanted: string | undefined, envelope: Envelope): Promise<UndoResult> {
    const { project, access, note, writer } = this.setup;
    const { transaction, signal } = envelope;
    if (transaction) transaction.isOnDisk = true;
    return this.#recording(envelope, async (recorded) => {
      const query = await this.#gitQuery();
      const { plan, pathsToJudge } = await writer.planUndo({ ...recorded(), wanted, query }, this.#options(signal));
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
      const preview = async (): Promise<EditShown> => {
        const unreadable: string[] = [];
        await inSlices(pathsToJudge, (path) => access.mayShow(path) || unreadable.push(path));
        return writer.previewUndo(
          { ...recorded(), ...plan, unreadable, patternRoot: access.patternRoot },
          this.#options(),
        );
      };
      const targets = await mapInSlices(pathsToJudge, toTarget, signal);
      await askBeforeUndo(
        targets.filter(({ real }) => !plan.unguarded.includes(real)).concat(plan.mayBeGuarded.map(toTarget)),
        this.setup,
      );
      await access.edit(targets, preview);
      const undone = await writer.undo({ ...recorded(), ...plan }, this.#options(signal));
      this.#hasMoved = true;
      const restored = await mapInSlices(undone.restored, (path) => shownPath(project, path));
      const skipped = await mapInSlices(undone.skipped, ({ path }) => shownPath(project, path));
      const left = new Map<string, Sample>();
      await inSlices(undone.skipped, ({ path, reason }) => left.set(reason, addToSample(left.get(reason), path)));
      for (const text of undoNotes(this.setup, plan.runId, undone, left)) note(text);
      for (const path of undone.git?.leftFiles ?? []) skipped.push(shownPath(project, path));
      return { restored, skipped, ...(undone.git?.line && { git: undone.git.line }) };
    });
  }

  /** Newest first. */
  async history(): Promise<HistoryRun[]> {
    const listed = await this.setup.writer.history({ query: await this.#gitQuery() });
    const runs = listed.runs.map((run) => ({ ...run, files: [] as string[] }));
    await inSlices(listed.files, ({ run, path }) => runs[run]?.files.push(path));
    return runs;
  }

  async begin(): Promise<number> {
    if (this.#transaction)
      throw invalid("it overlaps another transaction.", "Await each transaction before the next, or nest them.");
    const open = new Transaction(++this.#transactions, this.#identity());
    this.#transaction = open;
    const [isRunning] = await Promise.all([
      this.#hadCommands && this.setup.isCommandRunning(),
      this.setup.writer.begin({ run: open.run, hadCommands: this.#hadCommands }, this.#options()),
    ]).catch((error) => {
      this.#transaction = undefined;
      throw error;
    });
    open.hadCommands ||= isRunning;
    return open.id;
  }

  /** `droppedPaths` counts the pending changes that a rollback has taken back before they reached the disk. */
  async end(id: number, keep: boolean, droppedPaths = 0): Promise<void> {
    const transaction = this.transactionOf(id);
    const { run, hadCommands } = transaction;
    this.#transaction = undefined;
    try {
      if (keep) await this.setup.writer.commit({ run, hadCommands }, this.#options());
      else await this.#rollBack(transaction, droppedPaths);
      await transaction.announceEnd(keep);
    } finally {
      if (!this.setup.run) this.#nameStanding(run, await this.#seal(run, "ok"));
    }
  }

  async #rollBack({ run, hadCommands }: Transaction, droppedPaths: number): Promise<void> {
    const { note, warn, writer } = this.setup;
    this.#hasRolledBackCommands ||= hadCommands;
    const rolledBack = await writer.rollBack({ run, hadCommands }, this.#options());
    rolledBack.restored += droppedPaths;
    if (rolledBack.restored > 0 || rolledBack.git?.line) note(rollbackNote(this.setup, rolledBack));
    for (const text of rollbackWarnings(this.setup, rolledBack)) warn(text);
  }

  /** The one whose undo step a command that starts now belongs to. */
  get forCommands(): Recorder {
    return this.#transaction ? this : (this.#commandStep?.recorder ?? this);
  }

  /** Without a run or a transaction, a command is an undo step of its own. Those that overlap share one. */
  async aroundCommand<T>(command: () => Promise<T>): Promise<T> {
    if (this.setup.run || this.#transaction) return command();
    this.#hadCommands = true;
    this.#commandStep ??= { recorder: new Recorder({ ...this.setup, run: { runId: newRunId() } }), running: 0 };
    const step = this.#commandStep;
    step.running++;
    try {
      return await command();
    } finally {
      step.running--;
      if (step.running === 0) {
        this.#commandStep = undefined;
        await step.recorder.finish("ok");
      }
    }
  }

  /** Await this before starting anything that may change the project behind the journal's back. */
  async beforeCommand(signal: AbortSignal, command: CommandLine): Promise<void> {
    this.#hadCommands = true;
    if (this.#transaction) this.#transaction.hadCommands = true;
    const run = this.setup.run ? this.#identity() : this.#transaction?.run;
    if (!run) return;
    if (this.#hasMoved) await this.setup.writer.keepMoved({ run, hadCommands: true }, this.#options(signal));
    this.#hasMoved = false;
    const transaction = this.#transaction;
    // A snapshot that is taken now tells by itself what the transaction's commands start from.
    const record = (): Promise<void> => this.setup.writer.recordCommands({ run, hadCommands: true }, this.#options());
    if (transaction) transaction.readyForCommands ??= this.#watching?.then(record) ?? Promise.resolve();
    this.#watching ??= this.#watch(run);
    this.#gitWindow ??= this.#openGitWindow(run);
    await untilAbort(
      Promise.all([this.#watching, transaction?.readyForCommands, this.#gitWindow.beforeCommand(command.text)]),
      signal,
    );
    const mayHarmGit = [mayRemoveFolders, mayPrune, mayDropLogs].some((may) => may(command.text));
    if (!mayHarmGit && destructionsBy(command, this.setup.project.worktree).length === 0) return;
    await this.#beforeRemoval(run, command, signal).catch((error) => {
      this.#gitWindow?.afterCommand(command.text);
      throw error;
    });
  }

  /** Keeps what the command may remove, and asks about what cannot be kept. */
  async #beforeRemoval(run: RunIdentity, command: CommandLine, signal: AbortSignal): Promise<void> {
    const { writer, access, project } = this.setup;
    const { unkept } = await writer.keepRepositories({ run, hadCommands: true, command }, this.#options(signal));
    if (unkept.length === 0) return;
    const nameOf = (path: string): string =>
      clip(shownPath(project, path), 100).replace(/^.*\.git\/reftable$/, "reflog entries in $&");
    const names = some(unkept.map(nameOf), 3);
    await access.irreversible(unkept, `The command would destroy ${names}, of which no copy can be kept for undo.`);
  }

  #gitQuery(): Promise<GitQuery | undefined> {
    return this.setup.gitQuery().catch(ignoring("finding git"));
  }

  #openGitWindow(run: RunIdentity): GitWindow {
    const { writer, isCommandRunning } = this.setup;
    let finding: Promise<GitQuery | undefined> | undefined;
    const start = async (isIndirect: boolean): Promise<void> => {
      // One answer for all, so that the stretches reach the writer in their order.
      finding ??= this.#gitQuery();
      const query = await finding;
      if (query) await writer.watchGit({ run, hadCommands: true, query, isIndirect }, this.#options(this.setup.signal));
    };
    const stop = (): Promise<void> => writer.recordGit({ run, hadCommands: true }, this.#options());
    return new GitWindow({ start, stop, isCommandRunning });
  }

  /** The command starts now. Returns what to call once it has ended. */
  logCommand(line: CommandLine): (hasLeftProcesses: boolean) => void {
    const run = this.#watchedRun;
    if (!run) return () => {};
    const command: LoggedCommand = { ...line, startedAt: Date.now() };
    const index = this.commands.push(command) - 1;
    this.#sendCommand(run, index);
    return (hasLeftProcesses) => {
      if (!hasLeftProcesses) command.endedAt = Date.now();
      if (run !== this.#watchedRun) return;
      this.#sendCommand(run, index);
      this.#gitWindow?.afterCommand(line.text);
    };
  }

  /** For the host's own change to a hook or a setting, which may come after git's state was last read. */
  async watchingGit<T>(work: () => T): Promise<T> {
    return this.#gitWindow ? this.#gitWindow.during(work) : work();
  }

  /** For a command's change that the host makes again, after the command has ended. */
  asCommand<T>(paths: string[], work: () => T): T {
    const run = this.#watchedRun;
    const startedAt = Date.now();
    const result = work();
    const command = {
      text: commandLine([":", ...paths]),
      cwd: this.setup.project.worktree,
      startedAt,
      endedAt: Date.now(),
    };
    if (run) this.#sendCommand(run, this.commands.push(command) - 1);
    return result;
  }

  /** Nothing waits for it: the writer hears its calls in order. */
  #sendCommand(run: RunIdentity, index: number): void {
    const command = this.commands[index] as LoggedCommand;
    this.setup.writer.logCommand({ run, hadCommands: true, index, command }).catch(ignoring("logging a command"));
  }

  /** A process that had left its command's group was not seen to go on, and any of the commands may have started it. */
  #reopenCommands(run: RunIdentity): void {
    if (!this.setup.hasEndedStrays() || this.commands.some(({ endedAt }) => endedAt === undefined)) return;
    for (const [index, command] of this.commands.entries()) {
      command.endedAt = undefined;
      this.#sendCommand(run, index);
    }
  }

  /** All of a run's commands share the snapshot, so only the run's end stops it. */
  async #watch(run: RunIdentity): Promise<unknown> {
    this.#watchedRun = run;
    this.prepare();
    const query = await this.#gitQuery();
    return this.setup.writer.watch({ run, hadCommands: true, query }, this.#options(this.setup.signal));
  }

  /** Returns what `#watching` was. */
  #stopWatching(run: RunIdentity): Promise<unknown> | undefined {
    const watching = this.#watching;
    this.#reopenCommands(run);
    this.#gitWindow?.close();
    this.#gitWindow = undefined;
    this.#watching = undefined;
    this.#watchedRun = undefined;
    if (!this.setup.run) this.commands.length = 0;
    return watching;
  }

  async #seal(run: RunIdentity, status: string): Promise<RunChanges> {
    const { writer, note } = this.setup;
    const watching = run === this.#watchedRun ? this.#stopWatching(run) : undefined;
    const wasWatched = await (watching?.then(
      () => true,
      (error) => !hasCode(error, "ABORTED"),
    ) ?? false);
    const sealing = writer.finish({ run, hadCommands: this.#hadCommands, status, wasWatched }, this.#options());
    const finished = await sealing.finally(() => writer.retain(false));
    for (const text of finishingNotes(this.setup, run.runId, finished)) note(text);
    return finished;
  }

  /** Takes back an open transaction, and tells what has changed. Call it once the commands have ended. */
  async finish(status: string): Promise<RunChanges> {
    if (this.#transaction) await this.end(this.#transaction.id, false);
    if (!this.#run) return { changes: [] };
    const { changes, git } = await this.#seal(this.#run, status);
    this.#nameStanding(this.#run, { changes });
    return { changes, git };
  }

  /** Names the changes of commands that a rollback has left. */
  #nameStanding({ runId }: RunIdentity, { changes }: RunChanges): void {
    const standing = this.#hasRolledBackCommands ? changes.filter(({ by }) => by === "command") : [];
    this.#hasRolledBackCommands = false;
    if (standing.length > 0)
      this.setup.warn(standingCommandsNote(this.setup, runId, sampleOf(standing.map(({ path }) => path))));
  }
}

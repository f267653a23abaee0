// One undo step while it is being recorded: a run, or one change or transaction of `createSdk`.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { hasCode, invalid } from "../../core/errors.js";
import { InFlight } from "../../core/queues.js";
import { ignoring } from "../../core/trace.js";
import type { CommandLine } from "../../policy/shell-names.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import type { Applying } from "../change-set/apply.js";
import { applyChangeSet } from "../change-set/apply.js";
import type { ChangeSet } from "../change-set/change-set.js";
import type { Proposal } from "../change-set/proposals.js";
import { planChangeSet } from "../change-set/proposals.js";
import { Authorship } from "../commands/authorship.js";
import type { CommandFindings, FoundSteps } from "../commands/command-changes.js";
import { CommandChanges, unwatchedNote } from "../commands/command-changes.js";
import type { LoggedCommand } from "../commands/command-log.js";
import { keepKilledWatch, killedWatches } from "../commands/killed-watch.js";
import type { Snapshots } from "../files/snapshots.js";
import { removedFolders } from "../files/unwatched.js";
import { describeGit } from "../git-state/change.js";
import { RepositoryCopies, repositoriesEnding } from "../git-state/repository-copies.js";
import { currentGit } from "../git-state/state.js";
import { GitWatch } from "../git-state/watch.js";
import { installAgainNotes } from "../install-again.js";
import { findRun, latestStanding } from "../journal/history.js";
import { type Journal, openMarker, runsFolder } from "../journal/journal.js";
import type { ChangeContext } from "../journal/journaler.js";
import { Journaler } from "../journal/journaler.js";
import { NetChanges } from "../journal/net-changes.js";
import type { ProjectLock } from "../journal/project-lock.js";
import { seal } from "../journal/seal.js";
import type { Settlement } from "../pending/settlement.js";
import { sampleOf } from "../sample.js";
import type { Finished, RolledBack, Undone, UndoPlan } from "./messages.js";
import { rollBack } from "./rollback.js";
import { refuseStaleWrites } from "./stale-writes.js";
import { PlannedUndo } from "./undo.js";

/** What the recordings of one writer share. */
export interface Shared {
  snapshots: Snapshots;
  lock: ProjectLock;
  /** Throws if the host has gone. */
  betweenFiles(): void;
}

export class Recording {
  /** The work that waits for the lock, or holds it. */
  readonly unfinishedWork = new InFlight();
  readonly git: GitWatch;
  readonly authorship: Authorship;
  readonly #repositories: RepositoryCopies;
  #commands: CommandChanges | undefined;
  /** The runs that this one has taken back. */
  #undoes: string[] = [];
  /** The runs that it tried to take back, but in which it could restore nothing. */
  readonly #passes: string[] = [];
  /** How many of `#undoes` came before the open transaction. */
  #undoesBefore = 0;
  /** How many commands did. */
  #commandsBefore = 0;
  #planned: { token: number; undo: PlannedUndo } | undefined;

  constructor(
    readonly journal: Journal,
    private readonly shared: Shared,
  ) {
    const { project, runId, header } = journal;
    this.authorship = new Authorship(project, runId, Date.parse(header?.startedAt ?? ""));
    this.#repositories = new RepositoryCopies(join(runsFolder(project), runId + repositoriesEnding));
    this.git = new GitWatch(journal, this.authorship.otherRuns, this.#repositories);
  }

  #applying(context: ChangeContext, signal?: AbortSignal): Applying {
    return {
      journaler: new Journaler(this.journal, this.authorship, context),
      signal,
      betweenFiles: this.shared.betweenFiles,
    };
  }

  /** Returns the first folder that it made. */
  async apply(
    proposals: Proposal[],
    data: Buffer,
    context: ChangeContext,
    signal: AbortSignal,
  ): Promise<string | undefined> {
    refuseStaleWrites(proposals, data, this.journal.netChanges, this.authorship);
    const applying = this.#applying(context, signal);
    const make = async (crossesDevices: boolean): Promise<string | undefined> => {
      const changes = await planChangeSet(proposals, { data, crossesDevices, signal });
      // A cancel may leave a folder half copied, which is plain to see. It must not leave half of a set of edits.
      const mayStop = !proposals.some(({ kind }) => kind === "write" || kind === "put");
      await applyChangeSet(changes, applying, mayStop);
      return changes.find(({ before, after }) => before.kind === "absent" && after.kind === "folder")?.path;
    };
    // A move to another file system shows itself only when its rename fails.
    return make(false).catch((error) => (hasCode(error, "EXDEV") ? make(true) : Promise.reject(error)));
  }

  applyScratch(changes: ChangeSet, context: ChangeContext): Promise<void> {
    return applyChangeSet(changes, this.#applying(context), false);
  }

  applyPending(settlement: Settlement, { hadCommands, mayDestroy }: ChangeContext, signal: AbortSignal): Promise<void> {
    return settlement.apply((isTransactional) =>
      this.#applying({ hadCommands, isTransactional, mayDestroy: mayDestroy && !isTransactional }, signal),
    );
  }

  async planUndo(
    wanted: string | undefined,
    query: GitQuery | undefined,
    signal: AbortSignal,
  ): Promise<{ plan?: UndoPlan; pathsToJudge: string[] }> {
    const { project, header } = this.journal;
    const alreadyTried = [...this.#undoes, ...this.#passes];
    const gitNow = currentGit(project, async () => query);
    const summary = wanted
      ? findRun(project, wanted)
      : await latestStanding(project, gitNow, header?.sessionID, alreadyTried);
    if (!summary) return { pathsToJudge: [] };
    this.git.useQuery(query);
    const undo = await PlannedUndo.of(summary, this.journal, query, signal);
    this.#planned?.undo.close();
    this.#planned = { token: (this.#planned?.token ?? 0) + 1, undo };
    const mayBeGuarded = undo.git?.mayBeGuarded ?? [];
    const plan = { token: this.#planned.token, runId: summary.runId, unguarded: undo.unguarded, mayBeGuarded };
    return { plan, pathsToJudge: undo.pathsToJudge };
  }

  /** Only the plan that the gate has seen can be applied. */
  plannedUndo(token: number): PlannedUndo {
    if (this.#planned?.token === token) return this.#planned.undo;
    throw invalid("it overlaps another undo.", "Await each undo before the next.");
  }

  async undo(token: number, context: ChangeContext, signal: AbortSignal): Promise<Undone> {
    const undo = this.plannedUndo(token);
    const { runId } = undo.summary;
    const apply = (): Promise<Omit<Undone, "advice">> =>
      undo.apply(this.#applying({ ...context, takesBack: "undo" }, signal));
    const undone = await this.git.apart(apply);
    // The next undo goes further back, unless this one can be tried again with more success.
    if (undone.hasChanged) this.#undoes.push(runId);
    else if (undone.obstacle?.isLasting !== false) this.#passes.push(runId);
    return { ...undone, advice: installAgainNotes(this.journal.project, undone.restored, undo.summary.unwatched) };
  }

  async begin(): Promise<void> {
    await this.git.beginTransaction();
    this.#undoesBefore = this.#undoes.length;
    this.#commandsBefore = this.authorship.log.own.length;
    this.journal.markTransaction(true);
  }

  commit(): void {
    this.journal.markTransaction(false);
  }

  /** Records what the commands have changed so far, so that those of a transaction can be told from it. */
  async recordCommands(isForRollback = false): Promise<FoundSteps> {
    const found = await this.#commands?.recordSoFar();
    // What is found as a transaction begins was made before it.
    if (found?.made) await this.git.addMade(found.made, !isForRollback);
    return found ?? { latest: [], earlier: new Map() };
  }

  async #rollBackFiles(hadCommands: boolean, found: FoundSteps, rewritten: Set<string>): Promise<RolledBack> {
    const { authorship } = this;
    const commands = {
      ...found,
      logged: authorship.log.own.slice(this.#commandsBefore),
      rewritten,
    };
    const netChanges = this.journal.transaction ?? new NetChanges();
    return rollBack(netChanges, commands, authorship, this.#applying({ hadCommands, takesBack: "rollback" }));
  }

  async rollBack(hadCommands: boolean): Promise<RolledBack> {
    this.#undoes = this.#undoes.slice(0, this.#undoesBefore);
    try {
      const found = await this.recordCommands(true);
      return await this.git.rollBack(
        (rewritten) => this.#rollBackFiles(hadCommands, found, rewritten),
        ({ left }) => left.total === 0,
      );
    } finally {
      this.journal.markTransaction(false);
    }
  }

  keepMovedFiles(signal: AbortSignal): Promise<void> {
    return new Journaler(this.journal, this.authorship, { hadCommands: true }).keepMovedFiles(signal);
  }

  async watch(query: GitQuery | undefined, signal: AbortSignal): Promise<void> {
    this.#commands ??= new CommandChanges(
      this.journal,
      this.authorship,
      this.shared.snapshots,
      this.shared.lock,
      this.#repositories,
      query,
      signal,
    );
    await this.#commands.ready;
    const inner = this.#commands.innerRepositories;
    if (inner.length > 0) await this.shared.lock.holding(() => this.git.include(inner), signal);
  }

  async keepRepositories(command: CommandLine): Promise<{ unkept: string[] }> {
    await this.#commands?.keepRepositories(command);
    const unkept = this.#commands?.unkeptBy(command) ?? [];
    // The command may be refused, and would then never end.
    if (unkept.length === 0) await this.#commands?.linkBefore(command);
    return { unkept };
  }

  logCommand(index: number, command: LoggedCommand): void {
    this.authorship.log.set(index, command);
    if (command.endedAt !== undefined) this.#commands?.afterCommand(command.text);
  }

  /** The host has died. Only this process can still tell what the commands changed, and a recovery does the rest. */
  async abandon(): Promise<void> {
    const { project, runId } = this.journal;
    await this.unfinishedWork.drained();
    const isUnrecovered = (): boolean => this.journal.size === 0 || existsSync(openMarker(project, runId));
    await this.#stopWatching(isUnrecovered);
    this.authorship.close();
  }

  async #stopWatching(isJournalOpen = (): boolean => true): Promise<CommandFindings | undefined> {
    const [findings] = await Promise.all([
      this.#commands?.finish(isJournalOpen),
      this.git.isWatching && this.shared.lock.holding(async () => isJournalOpen() && this.git.stop()),
    ]).finally(() => this.#repositories.close());
    const made = findings?.made;
    if (made) await this.shared.lock.holding(async () => isJournalOpen() && this.git.addMade(made, true));
    return findings && { ...findings, made: undefined };
  }

  /** The run's commands were watched by an earlier writer. */
  async #afterKilledWatch(): Promise<CommandFindings> {
    const { journal } = this;
    const watch = killedWatches(journal.project).find(({ header }) => header.runId === journal.runId);
    const keeping = watch && this.shared.lock.holding(() => keepKilledWatch(watch, journal));
    const doubt = await keeping?.catch(ignoring("keeping what commands changed"));
    const why = "the process that watched them was killed";
    const gap = doubt ? `What commands made, or did to git, may not be shown: ${why}.` : unwatchedNote(why);
    return { gaps: [gap], doubts: doubt ? [doubt] : [] };
  }

  async finish(status: string, wasWatched: boolean): Promise<Finished> {
    const { journal } = this;
    await this.unfinishedWork.drained();
    const findings = await this.#stopWatching();
    const commands = findings ?? (wasWatched ? await this.#afterKilledWatch() : undefined);
    this.authorship.close();
    this.#planned?.undo.close();
    const ending = {
      status,
      undoes: this.#undoes,
      passes: this.#passes,
      unwatched: commands?.unwatched,
    };
    const isUndo = !journal.hasOwnSteps && removedFolders(ending.unwatched).length === 0;
    const changes = await seal(journal, { ...ending, isUndo });
    const lost = changes.map(({ path }) => path).filter((path) => journal.netChanges.get(path)?.lost);
    const why = journal.netChanges.get(lost[0] ?? "")?.lost;
    const git = describeGit(journal.gitSteps);
    const hasUndone = this.#undoes.length > 0 && (changes.length > 0 || git !== undefined);
    return {
      changes,
      commands,
      lost: why ? { ...sampleOf(lost), why } : undefined,
      git,
      gitGap: this.git.gap,
      hasUndone,
    };
  }
}

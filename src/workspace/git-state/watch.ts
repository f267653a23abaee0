// The writer's side: records in a run's journal what its commands do to git's state, and rolls that back.

import { toFailure } from "../../core/errors.js";
import { identify } from "../../core/liveness.js";
import { ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import type { Version } from "../change-set/entry.js";
import { newRunId } from "../journal/history.js";
import { Journal } from "../journal/journal.js";
import type { OtherRuns } from "../journal/other-runs.js";
import { seal } from "../journal/seal.js";
import type { GitChange, GitStep } from "./change.js";
import { itemsOf } from "./change.js";
import { commitsMade, packLeftBehind } from "./objects.js";
import type { GitState } from "./state.js";
import { beforeInit, changeBetween, gitIn, readGitState } from "./state.js";
import type { GitTakenBack } from "./take-back.js";
import { GitTakeBack } from "./take-back.js";

export interface GitRolledBack extends Partial<GitTakenBack> {
  /** Why all of it was left. */
  obstacle?: string;
  /** The run whose undo brings back what the rollback moved away from. */
  keptAs?: string;
}

/** Call its methods with the project's lock held. */
export class GitWatch {
  /** Why some of what the commands did is not known. */
  gap: string | undefined;
  #query: GitQuery | undefined;
  /** What git had when last read. Undefined while no command is being watched. */
  #last: { state: GitState | undefined; time: number } | undefined;
  #isIndirect = false;
  /** How many of the journal's steps came before the open transaction. */
  #stepsBefore: number;

  constructor(
    private readonly journal: Journal,
    private readonly otherRuns: OtherRuns,
  ) {
    this.#stepsBefore = journal.gitSteps.length;
  }

  get isWatching(): boolean {
    return this.#last !== undefined;
  }

  async #read(query: GitQuery): Promise<void> {
    const { project } = this.journal;
    const time = Date.now();
    try {
      this.#last = { state: await readGitState(project, gitIn(project, query)), time };
    } catch (error) {
      this.gap = toFailure(error).message.replace(/\.$/, "");
      this.#last = undefined;
    }
  }

  async start(query: GitQuery, isIndirect: boolean): Promise<void> {
    await this.#record();
    this.#query = query;
    this.#isIndirect = isIndirect;
    if (!this.#last) await this.#read(query);
  }

  async stop(): Promise<void> {
    await this.#record();
    this.#last = undefined;
  }

  /** Adds to the journal what has changed since the last reading. */
  async #record(): Promise<void> {
    const { journal } = this;
    const last = this.#last;
    if (!last || !this.#query) return;
    await this.#read(this.#query);
    const after = this.#last?.state;
    if (!after) return;
    const before = last.state ?? beforeInit(after);
    const change = changeBetween(before, after);
    if (change.size > 0) this.#leaveOutOtherRuns(change, last.time);
    if (change.size === 0) return;
    const git = gitIn(journal.project, this.#query);
    // Without a pack the objects are still in the repository, until git collects them.
    const [commits, pack] = await Promise.all([
      commitsMade(git, change, before, after).catch(ignoring("finding a run's commits")),
      packLeftBehind(git, change, before).catch(ignoring("packing what a run made unreachable")),
    ]);
    const concluded = after.open ? undefined : before.open;
    const packs = pack?.data && pack.data.length <= journal.room ? [pack] : [];
    const step = { items: itemsOf(change), commits, concluded, isIndirect: this.#isIndirect, pack: pack?.entry };
    journal.appendAnyway({ git: step }, packs);
  }

  #leaveOutOtherRuns(change: GitChange, since: number): void {
    const steps = this.otherRuns.refresh().gitSteps(since);
    for (const [key, theirBefore, theirAfter] of steps.flatMap(({ items }) => items)) {
      const values = change.get(key);
      if (!values) continue;
      if (values[0] === theirBefore) values[0] = theirAfter;
      else if (values[1] === theirAfter) values[1] = theirBefore;
      if (values[0] === values[1]) change.delete(key);
    }
  }

  /** Runs work that changes git's state and journals that itself, so that it is not taken for a command's. */
  async apart<T>(work: () => Promise<T>): Promise<T> {
    await this.#record();
    try {
      return await work();
    } finally {
      if (this.#last && this.#query) await this.#read(this.#query);
    }
  }

  async beginTransaction(): Promise<void> {
    await this.#record();
    this.#stepsBefore = this.journal.gitSteps.length;
  }

  /**
   * Rolls back the transaction's files, and then its git work. `rollBackFiles` is given the files that git rewrote
   * without a command naming them, and `areFilesBack` judges its result.
   */
  rollBack<T>(
    rollBackFiles: (rewritten: Set<string>) => Promise<T>,
    areFilesBack: (result: T) => boolean,
  ): Promise<T & { git?: GitRolledBack }> {
    return this.apart(async () => {
      const { journal } = this;
      const steps = journal.gitSteps.slice(this.#stepsBefore).filter(({ isIndirect }) => !isIndirect);
      const takeBack = GitTakeBack.of(journal, steps, this.#query);
      const obstacle = await takeBack?.obstacle().catch(ignoring("looking for what keeps git from a rollback"));
      const rewritten = obstacle ? undefined : await takeBack?.rewrittenFiles().catch(ignoring("reading a stash"));
      const files = await rollBackFiles(rewritten ?? new Set());
      if (!takeBack || obstacle) return { ...files, git: obstacle && { obstacle: obstacle.why } };
      let keptAs: string | undefined;
      const takenBack = await takeBack.apply(areFilesBack(files), async (step, pack) => {
        if (pack) keptAs = await this.#keepAsRun(step, pack);
        journal.append({ git: { items: step.items }, isTakingBack: true });
      });
      return { ...files, git: { ...takenBack, keptAs } };
    });
  }

  /** This run's own journal goes if the run changes nothing in the end, so what a rollback leaves behind gets its own. */
  async #keepAsRun(step: GitStep, pack: Version): Promise<string> {
    const { project, runId, header } = this.journal;
    const description = `the git work that the rollback of ${runId} took back`;
    const run = { runId: newRunId(), sessionID: header?.sessionID ?? "", description, keptFor: runId };
    const journal = Journal.start(project, run, identify(process.pid));
    try {
      journal.append({ git: step, isTakingBack: true }, [pack]);
    } finally {
      await seal(journal, { status: "kept", undoes: [], isUndo: true });
    }
    return run.runId;
  }

  /** An undo in a transaction may change git's state where no command has been git. */
  useQuery(query: GitQuery | undefined): void {
    this.#query ??= query;
  }
}

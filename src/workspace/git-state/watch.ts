// The writer's side: records in a run's journal what its commands do to git's state, and rolls that back.

import pLimit from "p-limit";
import { reasonOf } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import { identify } from "../../core/liveness.js";
import { pathOfName, relativeTo } from "../../core/paths.js";
import { ignoring } from "../../core/trace.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { readOnly } from "../../sandbox/mounts.js";
import type { MadeRepositories } from "../commands/command-changes.js";
import { newRunId } from "../journal/history.js";
import { Journal } from "../journal/journal.js";
import type { OtherRuns } from "../journal/other-runs.js";
import { seal } from "../journal/seal.js";
import type { GitChange } from "./change.js";
import { byRepository, inRepository, isGroup, itemsOf, netChange, repositoryKey, settingOf } from "./change.js";
import { partsMade } from "./made.js";
import { commitsMade, packLeftBehind } from "./objects.js";
import type { RepositoryCopies } from "./repository-copies.js";
import { readSettings } from "./settings.js";
import type { GitState } from "./state.js";
import { changeBetween, gitIn, headCommit, noState, readGitState, sharesRefs } from "./state.js";
import type { GitTakenBack, KeepGitStep } from "./take-back.js";
import { GitTakeBack } from "./take-back.js";

export interface GitRolledBack extends Partial<GitTakenBack> {
  /** Why all of it was left. */
  obstacle?: string;
  /** The run whose undo brings back what the rollback moved away from. */
  keptAs?: string;
}

/** What a repository had when it was last read. */
interface Reading {
  state: GitState | undefined;
  time: number;
}

const inTurn = pLimit(4);

/** The same git, which also finds the objects that are in `folder`. */
function withObjects(query: GitQuery, folder: string | undefined): GitQuery {
  if (!folder) return query;
  const confinement = query.confinement && {
    ...query.confinement,
    profile: { ...query.confinement.profile, mounts: [...query.confinement.profile.mounts, readOnly(folder)] },
  };
  // In quotes, a colon does not end the path.
  return { ...query, confinement, env: { ...query.env, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(folder) } };
}

/** Call its methods with the project's lock held. */
export class GitWatch {
  /** Why some of what the commands did is not known. */
  gap: string | undefined;
  #query: GitQuery | undefined;
  /** Their folders, from the project's root. */
  #repositories = [""];
  /** By repository. Undefined while no command is being watched. */
  #last: Map<string, Reading> | undefined;
  #isIndirect = false;
  /** How many of the journal's steps came before the open transaction. */
  #stepsBefore: number;

  constructor(
    private readonly journal: Journal,
    private readonly otherRuns: OtherRuns,
    private readonly copies: RepositoryCopies,
  ) {
    this.#stepsBefore = journal.gitSteps.length;
  }

  get isWatching(): boolean {
    return this.#last !== undefined;
  }

  /** Reads the repositories that have no reading. */
  async #read(): Promise<void> {
    const [last, query] = [this.#last, this.#query];
    if (!last || !query) return;
    const read = async (repository: string): Promise<void> => {
      const root = pathOfName(this.journal.project.worktree, repository);
      const time = Date.now();
      try {
        last.set(repository, { state: await readGitState(this.journal.project, root, gitIn(root, query)), time });
      } catch (error) {
        this.gap = inRepository(repository, reasonOf(error));
      }
    };
    const unread = this.#repositories.filter((each) => !last.has(each));
    await Promise.all(unread.map((each) => inTurn(read, each)));
  }

  async #readAgain(): Promise<void> {
    this.#last &&= new Map();
    await this.#read();
  }

  /** Submodules and nested repositories are known only once the snapshot is taken. */
  async include(repositories: string[]): Promise<void> {
    this.#repositories = [...new Set([...this.#repositories, ...repositories])];
    await this.#read();
  }

  async start(query: GitQuery, isIndirect: boolean): Promise<void> {
    await this.#record();
    this.#query = query;
    this.#isIndirect = isIndirect;
    this.#last ??= new Map();
    await this.#read();
  }

  async stop(): Promise<void> {
    await this.#record();
    this.#last = undefined;
  }

  /** Adds to the journal what has changed since the last reading. */
  async #record(): Promise<void> {
    const [earlier, query] = [this.#last, this.#query];
    if (!earlier || !query) return;
    await this.#readAgain();
    for (const [repository, last] of earlier) await this.#recordIn(repository, last, query);
  }

  async #recordIn(repository: string, last: Reading, query: GitQuery): Promise<void> {
    const { journal } = this;
    const before = last.state;
    const after = this.#last?.get(repository)?.state ?? (before && (await this.#leftOf(before, query)));
    if (!before || !after) return;
    const root = pathOfName(journal.project.worktree, repository);
    const change = changeBetween(before, after, sharesRefs(journal.project, root));
    if (change.size > 0) this.#leaveOutWrittenFiles(change, after, last.time);
    if (change.size > 0) this.#leaveOutOtherRuns(repository, change, last.time);
    if (change.size === 0) return;
    const git = gitIn(root, withObjects(query, this.copies.objects));
    // Without a pack the objects are still in the repository, until git collects them.
    const [commits, pack] = await Promise.all([
      commitsMade(git, change, before, after).catch(ignoring("finding a run's commits")),
      packLeftBehind(git, change, before).catch(ignoring("packing what a run made unreachable")),
    ]);
    const packs = pack?.data && pack.data.length <= journal.room ? [pack] : [];
    const step = { items: itemsOf(change), commits, isIndirect: this.#isIndirect, pack: pack?.entry };
    journal.appendAnyway({ git: { repository: repository || undefined, head: headCommit(before), ...step } }, packs);
  }

  /** A submodule that is moved or removed leaves its repository behind, in which git changes the settings. */
  async #leftOf(before: GitState, query: GitQuery): Promise<GitState | undefined> {
    const file = before.files?.pathOf("config/*");
    if (!file || !before.items.has("config/core.worktree") || !lstatOrNothing(file)) return undefined;
    const git = gitIn(this.journal.project.worktree, query);
    const settings = await readSettings(git, "config", file).catch(ignoring("reading a submodule's settings"));
    const others = [...before.items].filter(([key]) => settingOf(key)?.file !== "config");
    return settings && { ...before, items: new Map([...others, ...settings]) };
  }

  /** Records each, unless that has been done, as a change from nothing to all that it has. It is watched from now on. */
  async addMade({ roots, sinceMs, query }: MadeRepositories, isIndirect: boolean): Promise<void> {
    const { journal } = this;
    const { project } = journal;
    for (const root of roots) {
      const repository = relativeTo(project.worktree, root);
      if (netChange(byRepository(journal.gitSteps).get(repository) ?? []).has(repositoryKey)) continue;
      const git = gitIn(root, query);
      const time = Date.now();
      const state = await readGitState(project, root, git).catch(ignoring("reading a new repository"));
      if (!state) continue;
      const isShared = sharesRefs(project, root);
      const change = changeBetween(noState, state, isShared);
      const commits = isShared ? [] : await commitsMade(git, change, noState, state).catch(ignoring("finding commits"));
      change.set(repositoryKey, [null, JSON.stringify(partsMade(project, root, sinceMs))]);
      const step = { items: itemsOf(change), commits, isIndirect: isIndirect || !this.#query };
      journal.appendAnyway({ git: { repository: repository || undefined, ...step } });
      this.#repositories = [...new Set([...this.#repositories, repository])];
      this.#last?.set(repository, { state, time });
    }
  }

  /** A hook or the like that the SDK has written is in a journal as a file. */
  #leaveOutWrittenFiles(change: GitChange, { files }: GitState, since: number): void {
    const otherRuns = this.otherRuns.refresh();
    for (const key of [...change.keys()].filter(isGroup)) {
      const path = files?.pathOf(key) ?? "";
      if (this.journal.netChanges.has(path) || otherRuns.stepsOn(path, since).length > 0) change.delete(key);
    }
  }

  #leaveOutOtherRuns(repository: string, change: GitChange, since: number): void {
    const steps = this.otherRuns.gitSteps(since).filter((step) => (step.repository ?? "") === repository);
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
      await this.#readAgain();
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
      let kept: Journal | undefined;
      const keep: KeepGitStep = (step, pack) => {
        const isKept = pack !== undefined || step.setAside !== undefined;
        if (isKept) kept ??= this.#startKeptRun();
        if (isKept) kept?.append({ git: step, isTakingBack: true }, pack ? [pack] : []);
        journal.append({ git: { ...step, pack: undefined }, isTakingBack: true });
        return kept ?? journal;
      };
      const takenBack = await takeBack.apply({ areFilesBack: areFilesBack(files), mayChangeGuarded: false, keep });
      if (kept) await seal(kept, { status: "kept", undoes: [], isUndo: true });
      return { ...files, git: { ...takenBack, keptAs: kept?.runId } };
    });
  }

  /** This run's own journal goes if the run changes nothing in the end, so what a rollback leaves behind gets its own. */
  #startKeptRun(): Journal {
    const { project, runId, header } = this.journal;
    const description = `the git work that the rollback of ${runId} took back`;
    const run = { runId: newRunId(), sessionID: header?.sessionID ?? "", description, keptFor: runId };
    return Journal.start(project, run, identify(process.pid));
  }

  /** An undo in a transaction may change git's state where no command has been git. */
  useQuery(query: GitQuery | undefined): void {
    this.#query ??= query;
  }
}

// What a run can do with its session's forks.

import { CodeModeError } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import { shownPath } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { KeyedQueue, mapInSlices } from "../../core/queues.js";
import { count, oneLine, some } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import { Access } from "../../policy/access.js";
import type { Envelope } from "../transaction.js";
import { whenKept } from "../transaction.js";
import type { ForkPaths, SessionForks, UsedFork, Workspace } from "../workspace.js";
import { applyFork } from "./apply.js";
import { gitWorkOf } from "./commits.js";
import type { Forks, OpenFork } from "./forks.js";
import { pathInFork } from "./layout.js";
import type { ForkTree } from "./tree.js";
import { movedProject, tmpOf, unmirrored } from "./tree.js";
import type { ForkServices } from "./workspace.js";
import { ForkWorkspace } from "./workspace.js";
import type { ChangeInFork } from "./writer/messages.js";

export interface RunForksSetup extends ForkServices {
  sessionID: string;
  /** The project's. */
  workspace: Workspace;
  /** Ends the language servers of the workspace with this key. */
  endServers(key: string): Promise<void>;
}

/** What a call is given in a fork, in place of the project's own. */
export interface InsideFork {
  workspace: ForkWorkspace;
  access: Access;
  project: Project;
  tmp: string;
  hasNetwork: boolean;
}

/** The rules know a fork's file by the project's name for it. */
class ForkAccess extends Access {
  constructor(
    private readonly tree: ForkTree,
    { project, access }: ForkServices,
  ) {
    super(access.gate, project, access.patternRoot);
  }

  override patternOf(path: string): string {
    return super.patternOf(unmirrored(this.tree, path));
  }
}

/** By a session's scratch folder: its forks are counted and made one at a time. By a fork's id: it ends only once. */
const turns = new KeyedQueue();

export class RunForks implements SessionForks {
  readonly used = new Map<string, UsedFork>();

  constructor(
    private readonly forks: Forks,
    private readonly setup: RunForksSetup,
  ) {}

  #all(): OpenFork[] {
    return this.forks.of(this.setup.sessionID).filter(({ isApplied }) => !isApplied);
  }

  /** Undefined for one that was dropped, which had no changes. */
  #findUnlessDropped(id: string): OpenFork | undefined {
    const { sessionID } = this.setup;
    return this.forks.wasDropped(sessionID, id) ? undefined : this.forks.find(sessionID, id);
  }

  #projectIn(fork: OpenFork): Project {
    return movedProject(this.setup.project, (path) => pathInFork(fork, path));
  }

  #use(fork: OpenFork): ForkPaths {
    if (!this.used.has(fork.id)) this.used.set(fork.id, { place: fork.tree.folder, isApplied: false });
    const { directory, worktree } = this.#projectIn(fork);
    return { id: fork.id, directory, worktree, tmp: tmpOf(fork.tree) };
  }

  enter(id: string): InsideFork {
    const fork = this.forks.find(this.setup.sessionID, id);
    return {
      workspace: new ForkWorkspace(fork, this.setup),
      access: new ForkAccess(fork.tree, this.setup),
      project: this.#projectIn(fork),
      tmp: tmpOf(fork.tree),
      hasNetwork: fork.network,
    };
  }

  async #isUnchanged(fork: OpenFork, signal: AbortSignal): Promise<boolean> {
    const { changes } = await this.setup.writer.forkChanges({ tree: fork.tree }, { signal });
    return changes.length === 0 && (await gitWorkOf(fork, this.setup, signal)).length === 0;
  }

  async #endProcesses({ tree }: OpenFork): Promise<void> {
    await Promise.all([this.setup.commands.endSandbox(tree.folder), this.setup.endServers(tree.folder)]);
  }

  /** Drops forks that have no changes. Nothing that holds work is ever dropped. */
  async #makeRoom(signal: AbortSignal): Promise<void> {
    const hasRoom = (): boolean => this.#all().length < limits.forks;
    for (const fork of this.#all().filter(({ usedBy }) => usedBy !== this)) {
      if (hasRoom()) return;
      const isUnchanged = await this.#isUnchanged(fork, signal).catch(ignoring("looking at a fork's changes"));
      if (!isUnchanged) continue;
      await this.#endProcesses(fork);
      this.forks.drop(fork);
    }
    if (hasRoom()) return;
    const hint = "Discard each when you are done with it. fork.list() and fork.open(id) give the earlier ones.";
    throw new CodeModeError("LIMIT", `a session keeps ${limits.forks} forks that have changes or are in use.`, hint);
  }

  create(network: boolean | undefined, signal: AbortSignal): Promise<ForkPaths> {
    const { sessionID, sessionTmp, sandbox, note } = this.setup;
    const request = {
      sessionID,
      sessionTmp,
      network: network ?? sandbox.allowances.network,
      usedBy: this,
      signal,
      note,
    };
    return turns.inTurn(sessionTmp, async () => {
      await this.#makeRoom(signal);
      return this.#use(await this.forks.create(request));
    });
  }

  open(id: string): ForkPaths {
    const fork = this.forks.find(this.setup.sessionID, id);
    fork.usedBy = this;
    return this.#use(fork);
  }

  async release(id: string): Promise<void> {
    const fork = this.#all().find((each) => each.id === id);
    if (!fork) return;
    fork.usedBy = undefined;
    // A server that was left running would answer the next fork's tests.
    const left = (await this.setup.commands.endSandbox(fork.tree.folder)).map((line) => oneLine(line, 60));
    fork.ports.leave(id);
    if (left.length > 0) this.setup.note(`Ended with a fork's body: ${some(left, 3)}.`);
  }

  list(): string[] {
    return this.#all().map(({ id }) => id);
  }

  async changes(id: string, signal: AbortSignal): Promise<ChangeInFork[]> {
    const { writer, project } = this.setup;
    const fork = this.#findUnlessDropped(id);
    if (!fork) return [];
    const { changes } = await writer.forkChanges({ tree: fork.tree }, { signal });
    return mapInSlices(changes, (change) => ({ ...change, path: shownPath(project, change.path) }), signal);
  }

  async diffs(id: string, signal: AbortSignal): Promise<{ path: string; diff: string }[]> {
    const fork = this.#findUnlessDropped(id);
    if (!fork) return [];
    return (await this.setup.writer.forkDiffs({ tree: fork.tree }, { signal })).diffs;
  }

  async apply(id: string, paths: string[] | undefined, envelope: Envelope): ReturnType<SessionForks["apply"]> {
    const { transaction, signal } = envelope;
    return turns.inTurn(id, async () => {
      const fork = this.#findUnlessDropped(id);
      if (!fork) return { files: [], left: [] };
      const { files, left, unnamed, isWhole } = await applyFork(fork, paths, { ...this.setup, transaction, signal });
      const { note } = this.setup;
      transaction?.onRollback(() => {
        fork.isApplied = false;
        note(`The fork ${id} is kept, and can be applied again.`);
      });
      // The count holds only if the change stays, and the rest has not followed it in the same transaction.
      await whenKept(envelope, () => {
        this.used.set(id, { place: fork.tree.folder, isApplied: true });
        if (unnamed > 0 && !fork.isApplied)
          note(`The fork ${id} is kept, with ${count(unnamed, "more changed file")}.`);
      });
      if (!isWhole) return { files, left };
      fork.isApplied = true;
      await this.#endProcesses(fork);
      // A rollback takes the changes out of the project, and then only the fork has them.
      await whenKept(envelope, () => this.forks.discard(fork));
      return { files, left };
    });
  }

  /** One that has gone already needs nothing more, as after `apply` in a `try` with a `finally`. */
  discard(id: string): Promise<void> {
    return turns.inTurn(id, async () => {
      const fork = this.#all().find((each) => each.id === id);
      if (!fork) return;
      await this.#endProcesses(fork);
      this.forks.discard(fork);
    });
  }
}

// One host's forks of a project: making them, finding them and ending them.

import { randomBytes } from "node:crypto";
import { dirname, join } from "node:path";
import { CodeModeError, toFailure } from "../../core/errors.js";
import { makePrivateFolder, namesOf } from "../../core/files.js";
import { isLive, recordOf } from "../../core/liveness.js";
import { isInside } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { rootsOf, shortHash } from "../../core/project.js";
import { InFlight } from "../../core/queues.js";
import { some } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import type { Enforcer } from "../../sandbox/enforcer.js";
import type { Overlay } from "../../sandbox/overlay.js";
import { Overlays } from "../../sandbox/overlay.js";
import type { SandboxPlan } from "../../sandbox/plan.js";
import { Approval } from "../approval.js";
import type { Writer } from "../writer/client.js";
import { Holding } from "./holding.js";
import { SharedPorts } from "./ports.js";
import type { ForkTree } from "./tree.js";
import { forksFolder, layerFolder, mirrored, tmpOf } from "./tree.js";

export interface OpenFork {
  id: string;
  sessionID: string;
  tree: ForkTree;
  overlay?: Overlay;
  /** Only for an overlay. */
  holding?: Holding;
  /** The roots of the project's repositories at its start. */
  repositories: string[];
  ports: SharedPorts;
  hasMounts: boolean;
  network: boolean;
  /** The run that may still be about to use it, so that it is not dropped for having no changes. */
  usedBy?: object;
  /** It has been applied in a transaction that is still open. Until that is rolled back, it counts as ended. */
  isApplied?: boolean;
  /** Its edits that a person has yet to see. They may wait from one run to the next. */
  approval: Approval;
  /** Each of those edits' own diff. The fork's diff would leave out ignored files, and a command can run those too. */
  unaskedDiff: string;
}

export interface ForkRequest {
  sessionID: string;
  sessionTmp: string;
  network: boolean;
  usedBy: object;
  signal: AbortSignal;
  note(text: string): void;
}

/** A fork's folder begins with this, so that another host can tell whether it has an owner. */
function ownerName(pid: number): string {
  const { started, boot } = recordOf(pid);
  return `${pid}-${shortHash(started + boot)}`;
}

function hasOwner(name: string): boolean {
  const pid = Number.parseInt(name, 10);
  return pid > 0 && isLive(recordOf(pid)) && name.startsWith(ownerName(pid));
}

export class Forks {
  readonly #open = new Map<string, OpenFork>();
  /** By id: the sessions of forks that were dropped for having no changes. */
  readonly #dropped = new Map<string, string>();
  readonly #overlays = new Overlays();
  readonly #ports = new SharedPorts();
  readonly #removals = new InFlight();

  constructor(
    private readonly project: Project,
    private readonly sandbox: SandboxPlan,
    private readonly writer: Writer,
  ) {}

  /** Oldest first. */
  of(sessionID: string): OpenFork[] {
    return [...this.#open.values()].filter((fork) => fork.sessionID === sessionID);
  }

  wasDropped(sessionID: string, id: string): boolean {
    return this.#dropped.get(id) === sessionID;
  }

  find(sessionID: string, id: string): OpenFork {
    const fork = this.#open.get(id);
    if (fork?.sessionID === sessionID && fork.overlay?.holder.running === false)
      throw new CodeModeError("EFAILED", `the process that kept the fork ${id} has been killed.`, "Make a new fork.");
    if (fork?.sessionID === sessionID && fork.isApplied)
      throw new CodeModeError("ENOENT", `the fork ${id} has been applied.`, "Change the project, or make a new fork.");
    if (fork?.sessionID === sessionID) return fork;
    if (this.wasDropped(sessionID, id))
      throw new CodeModeError("ENOENT", `the fork ${id} had no changes, and made room for others.`, "Make a new fork.");
    const others = this.of(sessionID).map((other) => other.id);
    const hint = others.length > 0 ? `It has ${some(others, 10)}.` : "Make one with fork().";
    const message = `this session has no fork ${id}. One lasts until it is applied or discarded, or its host ends.`;
    throw new CodeModeError("ENOENT", message, hint);
  }

  async create(request: ForkRequest): Promise<OpenFork> {
    const { project, writer } = this;
    const { sessionID, network, usedBy, signal } = request;
    const roots = rootsOf(project);
    if (roots.some((root) => isInside(project.caches, root))) {
      const message = `the project holds ${dirname(project.caches)}, where its forks would lie.`;
      throw new CodeModeError("UNSUPPORTED", message, "Start in a narrower folder, or set XDG_CACHE_HOME outside it.");
    }
    const { enforcer } = await this.sandbox.confining();
    const id = randomBytes(4).toString("hex");
    const tree = { folder: join(forksFolder(project), `${ownerName(process.pid)}-${id}`), roots };
    const hasMounts = enforcer?.hasMounts === true;
    const fork: OpenFork = {
      id,
      sessionID,
      tree,
      repositories: [],
      ports: this.#ports,
      hasMounts,
      network,
      usedBy,
      approval: new Approval(),
      unaskedDiff: "",
    };
    writer.retain(true);
    try {
      makePrivateFolder(tmpOf(tree));
      // Both must have ended before a failure removes the folder.
      const [begun, mounted] = await Promise.allSettled([this.#begin(fork, request), this.#mount(fork, enforcer)]);
      if (begun.status === "rejected") throw begun.reason;
      if (mounted.status === "rejected") await this.#copy(fork, toFailure(mounted.reason).message, request);
      else await writer.holdForkGit({ tree }, { signal });
      signal.throwIfAborted();
    } catch (error) {
      this.#remove(fork);
      throw error;
    }
    this.#open.set(id, fork);
    return fork;
  }

  async #begin(fork: OpenFork, { sessionTmp, signal, note }: ForkRequest): Promise<void> {
    this.writer.start();
    const query = await this.sandbox.forGitQueries().catch(ignoring("finding git"));
    const { repositories, skipped } = await this.writer.beginFork({ tree: fork.tree, sessionTmp, query }, { signal });
    fork.repositories = repositories;
    if (skipped.length > 0) note(`The fork's tmp lacks what is too large or could not be copied: ${some(skipped)}.`);
  }

  async #mount(fork: OpenFork, enforcer: Enforcer | undefined): Promise<void> {
    if (!enforcer) throw new Error("runs are unconfined");
    // An overlay matches names exactly among its own files. A write to `A.ts` would leave the project's `a.ts` showing
    // beside it, and a removed file would still be found under another spelling. So such a fork is a whole copy.
    if (this.project.ignoresCase) throw new Error("the project's disk ignores case");
    const { tree } = fork;
    const layers = tree.roots.map((lower, index) => ({
      lowers: [lower],
      folder: layerFolder(tree, index),
      mountPoint: mirrored(tree, lower),
    }));
    fork.overlay = await this.#overlays.mount(layers, enforcer);
    tree.door = fork.overlay.door;
    fork.holding = new Holding(tree, fork.overlay, this.writer);
  }

  async #copy({ tree, hasMounts }: OpenFork, why: string, { signal, note }: ForkRequest): Promise<void> {
    const { enforcer } = await this.sandbox.confining();
    const { skipped } = await this.writer.copyFork({ tree, hasMounts }, { signal });
    note(
      hasMounts
        ? `Each fork is a whole copy, which is slower, because no overlay can be mounted here (${why}).`
        : `Without bwrap a fork is a whole copy at another path, which \`worktree\` gives inside it. A command that names the project's own path ${enforcer ? "is refused" : "changes the project"}.`,
    );
    if (skipped.length > 0) note(`The fork lacks what could not be copied: ${some(skipped)}.`);
  }

  /** Unmounting and removing can take seconds, so only the end of a session waits for them. */
  #removeFolder(folder: string, unmounted?: Promise<unknown>): void {
    this.#removals.add();
    Promise.resolve(unmounted)
      .then(() => this.writer.removeFork({ folder }))
      .catch(ignoring("removing a fork"))
      .finally(() => this.#removals.done());
  }

  #remove({ id, tree, overlay }: OpenFork): void {
    this.#ports.leave(id);
    overlay?.holder.keepHostAlive(true);
    overlay?.holder.child.stdin?.end();
    this.#removeFolder(tree.folder, Promise.all([overlay?.holder.exited, this.sandbox.caches.endFork(tree.folder)]));
    this.writer.retain(false);
  }

  /** End its processes first. */
  discard(fork: OpenFork): void {
    if (this.#open.delete(fork.id)) this.#remove(fork);
  }

  /** Discards a fork that has no changes. Its handle can still say so. */
  drop(fork: OpenFork): void {
    this.#dropped.set(fork.id, fork.sessionID);
    this.discard(fork);
  }

  /** Removes what a host left that was killed together with its writer. */
  removeAbandoned(): void {
    const all = forksFolder(this.project);
    for (const name of namesOf(all).filter((each) => !hasOwner(each))) this.#removeFolder(join(all, name));
  }

  async endSession(sessionID: string): Promise<void> {
    for (const fork of this.of(sessionID)) this.discard(fork);
    for (const [id, owner] of this.#dropped) if (owner === sessionID) this.#dropped.delete(id);
    if (!this.#removals.isIdle) await this.#removals.drained();
  }

  async dispose(): Promise<void> {
    for (const fork of this.#open.values()) this.discard(fork);
    if (!this.#removals.isIdle) await this.#removals.drained();
  }
}

import type { ChildProcess } from "node:child_process";
import { constants } from "node:os";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { CodeModeError, toFailure } from "../core/errors.js";
import { isAlive } from "../core/liveness.js";
import { ignoring, traceIgnored } from "../core/trace.js";
import { listFamily } from "./process-list.js";
import { childrenOf, familyOf, hasProc, markedWith, residentBytes, signalGroup, signalProcess } from "./processes.js";

/** A program that we started, with all that it starts in turn. */
export class ProcessTree {
  /** The exit code: 128 + n after signal n, 127 if it could not start. */
  readonly exited: Promise<number>;
  startError: CodeModeError | undefined;
  #running = true;
  #ending: Promise<void> | undefined;

  constructor(
    readonly child: ChildProcess,
    readonly confined: boolean,
    /** What an unconfined tree's processes have in their environment. */
    private readonly marker: string,
  ) {
    for (const stream of this.#streams) stream.on("error", ignoring("talking to a process"));
    this.exited = new Promise<number>((resolve) => {
      child.once("exit", (code, signal) => resolve(code ?? 128 + (signal ? constants.signals[signal] : 0)));
      child.on("error", (error) => {
        if (child.pid !== undefined) return traceIgnored("managing a process", error);
        const { code, message } = toFailure(error);
        this.startError = new CodeModeError(code, `${child.spawnfile}: ${message}`);
        resolve(127);
      });
    }).finally(() => {
      this.#running = false;
    });
  }

  /** A process that could not start for want of descriptors has none. */
  get #streams(): (Readable | Writable)[] {
    return (this.child.stdio ?? []).filter((stream) => stream !== null && stream !== undefined);
  }

  get running(): boolean {
    return this.#running;
  }

  /** The program and its descendants, parents first. bwrap's own two processes are left out. Slow without /proc. */
  async pids(): Promise<number[]> {
    const root = this.child.pid;
    if (!root || !this.#running) return [];
    const found = familyOf(root);
    if (!hasProc) found.push(...(await listFamily(root)).slice(1).map(({ pid }) => pid));
    return found.slice(this.confined ? 2 : 0);
  }

  /** Like `pids`, with those that have left an unconfined tree. */
  async members(): Promise<number[]> {
    const strays = this.confined ? [] : markedWith(this.marker);
    return [...new Set([...(await this.pids()), ...strays])].filter(isAlive);
  }

  /** Resident bytes of the tree, less its first `skip` processes. */
  async memory(skip = 0): Promise<number> {
    if (hasProc) return residentBytes((await this.pids()).slice(skip));
    const family = this.child.pid && this.#running ? await listFamily(this.child.pid) : [];
    return family.slice(skip).reduce((sum, member) => sum + member.residentBytes, 0);
  }

  /** Sets whether the host has to wait for this tree before it can exit. */
  keepHostAlive(isKept: boolean): void {
    for (const handle of [this.child, ...this.#streams] as Partial<Pick<ChildProcess, "ref" | "unref">>[]) {
      if (isKept) handle.ref?.();
      else handle.unref?.();
    }
  }

  /** Kills the whole tree, and resolves once it has gone. */
  end(): Promise<void> {
    this.#ending ??= this.#kill();
    return this.#ending;
  }

  async #kill(): Promise<void> {
    this.keepHostAlive(true);
    const root = this.child.pid;
    // In a sandbox it is enough to wait for the first process, which is the last to go.
    let doomed: number[] = [];
    if (hasProc && !this.confined) doomed = await this.members();
    else if (root && this.#running) doomed = hasProc ? childrenOf(root) : [root];
    if (root && this.#running) signalGroup(root, "SIGKILL");
    for (let tries = 0; doomed.length > 0 && tries < 2_000; tries++) {
      if (!this.confined) for (const pid of doomed) signalProcess(pid, "SIGKILL");
      await sleep(1);
      doomed = [...doomed, ...(this.confined ? [] : markedWith(this.marker))].filter(isAlive);
    }
    await this.exited;
    for (const stream of this.#streams) stream.destroy();
  }
}

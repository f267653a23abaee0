// How much memory a runner's script uses. Where /proc does not tell, the runner does, since a listing takes too long.

import type { Readable } from "node:stream";
import { limits } from "../core/limits.js";
import type { ProcessTree } from "../sandbox/process-tree.js";
import { hasProc, listingMs, residentBytes } from "../sandbox/processes.js";
import { memoryFd } from "./protocol.js";

export class RunnerMemory {
  #first: number | undefined;
  /** The resident bytes that are not the script's. */
  #baseline = 0;
  #reported = 0;
  /** What the run's last listing showed. A script can make its runner lie, or stop it. */
  #listed = { used: 0, at: 0 };

  constructor(private readonly tree: ProcessTree) {
    const reports = tree.child.stdio?.[memoryFd] as Readable | undefined;
    reports?.on("data", (chunk: Buffer) => {
      if (chunk.length >= 8) this.#reported = chunk.readDoubleLE(chunk.length - 8) || 0;
    });
  }

  /** Whether a runner between runs has neither grown nor processes left over. `claimed` is its own figure. */
  async isFit(claimed = 0): Promise<boolean> {
    const pids = hasProc ? await this.tree.members() : [];
    this.#baseline = hasProc ? residentBytes(pids) : claimed;
    this.#first ??= this.#baseline;
    return pids.length <= 1 && this.#baseline <= this.#first + limits.runnerGrowthBytes;
  }

  async startRun(): Promise<void> {
    if (hasProc) this.#baseline = await this.tree.memory();
    this.#reported = 0;
    this.#listed = { used: 0, at: performance.now() };
  }

  /** The bytes that the runner has gained in this run. */
  async used(): Promise<number> {
    if (hasProc) return (await this.tree.memory()) - this.#baseline;
    if (performance.now() - this.#listed.at > listingMs) void this.#list();
    return Math.max(this.#reported, this.#listed.used);
  }

  async #list(): Promise<void> {
    const listed = this.#listed;
    listed.at = Infinity;
    listed.used = (await this.tree.memory()) - this.#baseline;
    listed.at = performance.now();
  }
}

// Lets many edits share one prompt. Edits wait here, unasked, until something is about to see or run the real files.

import { dirname } from "node:path";
import pLimit from "p-limit";
import { limits } from "../core/limits.js";
import type { Target } from "../core/paths.js";
import { ancestorsOf } from "../core/paths.js";
import { inSlices, untilAbort } from "../core/queues.js";
import { ignoring } from "../core/trace.js";

export class Approval {
  /** Whatever adds an edit, asks about the edits, or needs them to keep still, takes a turn. */
  readonly inTurn = pLimit(1);
  /** Each path is here once for each name that the script used for it, since a rule may know either. */
  readonly #targets = new Map<string, Target>();
  #diskUsers = 0;

  /** While work that sees only the disk goes on, no edit may wait, since that work may be waiting for the very file. */
  get mayWait(): boolean {
    return this.#diskUsers === 0;
  }

  /** How many more paths may wait. */
  get room(): number {
    return limits.pendingPaths - this.#targets.size;
  }

  get targets(): Target[] {
    return [...this.#targets.values()];
  }

  add(targets: Target[]): Promise<void> {
    return inSlices(targets, (target) => this.#targets.set(`${target.real}\0${target.named}`, target));
  }

  clear(): void {
    this.#targets.clear();
  }

  /** The targets to ask about, given the paths that have changed in the end. */
  async covering(changed: string[]): Promise<Target[]> {
    const paths = new Set(changed);
    const parents = new Set(changed.map((path) => dirname(path)));
    // A new folder that is left empty was judged by the files that passed through it.
    const isLeaf = (path: string): boolean => paths.has(path) && !parents.has(path);
    const covering: Target[] = [];
    await inSlices(this.#targets.values(), (target) => {
      if (paths.has(target.real) || ancestorsOf(target.real).some(isLeaf)) covering.push(target);
    });
    return covering;
  }

  /** Runs `work`, and lets no edit wait meanwhile. Call it in a turn, once none is waiting. */
  async usingDisk<T>(work: () => Promise<T>): Promise<T> {
    this.#diskUsers++;
    try {
      return await work();
    } finally {
      this.#diskUsers--;
    }
  }

  /** Runs `work` once `ask` has had all the waiting edits approved. A cancel does not wait for the person's answer. */
  async whenApproved<T>(ask: () => Promise<void>, work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    const approved = this.inTurn(async () => {
      await ask();
      this.#diskUsers++;
    });
    try {
      await untilAbort(approved, signal);
      return await work();
    } finally {
      // A refusal has been thrown above, or its call was cancelled.
      approved.then(() => this.#diskUsers--, ignoring("asking about edits"));
    }
  }
}

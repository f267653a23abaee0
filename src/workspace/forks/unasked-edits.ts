// A fork's edits that a person has yet to see. They are made at once, since the fork is private, and asked about
// together before anything can run them.

import pLimit from "p-limit";
import { limits } from "../../core/limits.js";
import type { Target } from "../../core/paths.js";
import { untilAbort } from "../../core/queues.js";
import { count } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import type { Access } from "../../policy/access.js";

export interface ForkEdit {
  /** By the project's names for them. */
  targets: Target[];
  preview(): Promise<string>;
  /** Whether a process is left in the fork that could run what is written. */
  isWatched(): Promise<boolean>;
}

/** Git reads its own files for a search too. */
const isGits = ({ real }: Target): boolean => /[\\/]\.git($|[\\/])/i.test(real);

export class UnaskedEdits {
  readonly #inTurn = pLimit(1);
  #targets: Target[] = [];
  /** Each edit's own, because the fork's diff leaves out ignored files, and a command can run those too. */
  #diff = "";
  #users = 0;

  async #ask(access: Access, more: Target[] = [], moreDiff = ""): Promise<void> {
    const targets = this.#targets.concat(more);
    if (targets.length === 0) return;
    const files = new Set(targets.flatMap(({ real, zone }) => (zone === "scratch" ? [] : real))).size;
    const shown = { diff: this.#diff + moreDiff, title: `${count(files, "file")} in a fork` };
    await access.editNow(targets, async () => shown);
    this.#targets = [];
    this.#diff = "";
  }

  /** Runs `make` for an edit that the rules ask about. */
  add<T>({ targets, preview, isWatched }: ForkEdit, access: Access, make: () => Promise<T>): Promise<T> {
    return this.#inTurn(async () => {
      const diff = await preview();
      const fits =
        this.#targets.length + targets.length <= limits.heldPaths &&
        this.#diff.length + diff.length <= limits.promptDiffChars;
      if (!fits || this.#users > 0 || targets.some(isGits) || (await isWatched())) {
        await this.#ask(access, targets, diff);
      } else {
        this.#targets = this.#targets.concat(targets);
        this.#diff += diff;
      }
      return make();
    });
  }

  /** Runs work that may run the fork's files, once all edits to those have been agreed to. */
  async whenAgreed<T>(access: Access, work: () => Promise<T>, signal: AbortSignal): Promise<T> {
    const entered = this.#inTurn(async () => {
      await this.#ask(access);
      this.#users++;
    });
    try {
      await untilAbort(entered, signal);
      return await work();
    } finally {
      // A refusal has been thrown above, or its call was cancelled.
      entered.then(() => this.#users--, ignoring("asking about a fork's edits"));
    }
  }
}

import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { acquireLock } from "../../core/lock.js";
import type { Project } from "../../core/project.js";
import { isSliceOver, KeyedQueue } from "../../core/queues.js";
import { traceIgnored } from "../../core/trace.js";

export const writersFolder = ({ records }: Pick<Project, "records">): string => join(records, "writers");

/** Whoever changes the project's files or mends its journals holds this, so that processes take turns. */
export class ProjectLock {
  readonly #queue = new KeyedQueue();
  #release: (() => void) | undefined;
  #waiting = 0;

  constructor(private readonly project: Project) {}

  /** Records that cannot be written must not keep the project from being edited, so then there is no lock. */
  async #acquire(signal?: AbortSignal): Promise<void> {
    this.#release ??= await acquireLock(writersFolder(this.project), signal).catch((error) => {
      signal?.throwIfAborted();
      return traceIgnored("locking the project", error);
    });
  }

  /** Runs `work` after all that came before it. The lock is kept while more work is waiting. */
  holding<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    this.#waiting++;
    return this.#queue.inTurn("", async () => {
      try {
        if (isSliceOver()) await nextTurn();
        signal?.throwIfAborted();
        await this.#acquire(signal);
        return await work();
      } finally {
        if (--this.#waiting === 0) this.release();
      }
    });
  }

  release(): void {
    this.#release?.();
    this.#release = undefined;
  }
}

import { isInside } from "../core/paths.js";
import { inSlices } from "../core/queues.js";
import type { Proposal } from "./change-set/proposals.js";

/** The project's files to which a run's own calls have given new content, less those of transactions that failed. */
export class WrittenFiles {
  readonly #kept = new Set<string>();
  /** Those of the open transaction. */
  #provisional: Set<string> | undefined;

  constructor(private readonly worktree: string) {}

  /** Call it once the proposals have been applied. */
  add(proposals: Proposal[], isTransactional: boolean): Promise<void> {
    const files = isTransactional ? this.#provisional : this.#kept;
    return inSlices(proposals, (proposal) => {
      const isWrite = proposal.kind === "write" && !proposal.isScratch;
      if (isWrite && isInside(proposal.path, this.worktree)) files?.add(proposal.path);
    });
  }

  begin(): void {
    this.#provisional = new Set();
  }

  end(keep: boolean): void {
    if (keep) for (const file of this.#provisional ?? []) this.#kept.add(file);
    this.#provisional = undefined;
  }

  /** None while a transaction is open, since its rollback would take back whatever is done to them now. */
  standing(): string[] {
    return this.#provisional ? [] : [...this.#kept];
  }
}

import type { RunIdentity } from "./journal/format.js";

/** What a call brings with it, whatever it asks for. */
export interface Envelope {
  transaction?: Transaction;
  signal: AbortSignal;
}

type Action = () => void | Promise<void>;

/** All that the host knows of one `fs.transaction`. */
export class Transaction {
  /** Whether a command has run, or was running, while it was open. */
  hadCommands = false;
  /** Resolves once what came before its first command has been recorded. */
  readyForCommands: Promise<unknown> | undefined;
  /** Whether any of its changes has reached the disk. */
  isOnDisk = false;
  /** The paths whose changes were pending, and were then approved and made. */
  readonly approvedPaths = new Set<string>();
  readonly #onCommit: Action[] = [];
  readonly #onRollback: Action[] = [];

  constructor(
    readonly id: number,
    readonly run: RunIdentity,
  ) {}

  onCommit(action: Action): void {
    this.#onCommit.push(action);
  }

  onRollback(action: Action): void {
    this.#onRollback.push(action);
  }

  /** Runs the actions that were waiting for this ending. */
  async announceEnd(isKept: boolean): Promise<void> {
    for (const action of isKept ? this.#onCommit : this.#onRollback) await action();
  }
}

/** Runs the action once the call's changes are there to stay: at once, or when its transaction commits. */
export async function whenKept({ transaction }: Envelope, action: Action): Promise<void> {
  if (transaction) transaction.onCommit(action);
  else await action();
}

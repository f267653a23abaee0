import type { Transport } from "@modelcontextprotocol/client";

/** One way to reach a server. */
export interface Link {
  transport: Transport;
  /** Told when calls begin and when the last has ended. An idle link must not keep the program alive. */
  hold?(isBusy: boolean): void;
  /** What the server said as it failed. */
  lastWords?(): string;
  /** Tells the server that we are leaving. */
  leave?(): Promise<unknown>;
}

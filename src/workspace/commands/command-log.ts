// Which commands a run has started in the project, and when each of them ran.

import type { CommandLine } from "../../policy/shell-names.js";

export interface LoggedCommand extends CommandLine {
  /** By `Date.now()`. */
  startedAt: number;
  /** Undefined while it, or something that it started, may still be running. */
  endedAt?: number;
}

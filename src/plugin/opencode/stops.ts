// After a cancel or a refusal, OpenCode may tell the model only that the call was stopped, though files have changed.

import { setTimeout as sleep } from "node:timers/promises";
import { ignoring } from "../../core/trace.js";
import type { Report } from "../../runtime/engine.js";
import type { RunResult } from "../../runtime/types.js";

/** Gets a stopped run's report to the model, unless OpenCode does. */
export type TellStopped = (result: RunResult) => Promise<void>;

interface Call {
  sessionID: string;
  signal: AbortSignal;
  tellStopped: TellStopped;
}

/** How long a person's next message waits for a stopped run to list its changes. */
const patienceMs = 15_000;

export class Stops {
  readonly #open = new Set<{ call: Call; isRefused(): boolean; told: Promise<void> }>();

  follow(call: Call, running: Promise<Report>, isRefused: () => boolean): void {
    const told = running
      .then(({ result, refused }) => (refused || call.signal.aborted ? call.tellStopped(result) : undefined))
      .catch(ignoring("reporting a stopped run"));
    const entry = { call, isRefused, told };
    this.#open.add(entry);
    void told.then(() => this.#open.delete(entry));
  }

  /** Waits for the stopped runs of one session, or of all. It never waits for a run that is going on. */
  async told(sessionID?: string): Promise<void> {
    const stopped = [...this.#open]
      .filter(({ call }) => sessionID === undefined || call.sessionID === sessionID)
      .filter(({ call, isRefused }) => call.signal.aborted || isRefused());
    if (stopped.length === 0) return;
    await Promise.race([Promise.all(stopped.map(({ told }) => told)), sleep(patienceMs, undefined, { ref: false })]);
  }
}

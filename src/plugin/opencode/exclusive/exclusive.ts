// What both versions of OpenCode share of the option `exclusive`.

import { limits } from "../../../core/limits.js";
import type { ExclusiveDuties, Formatting } from "../../../runtime/exclusive/duties.js";
import type { Options } from "../../../runtime/types.js";

/** OpenCode's file and shell tools, by their names in either version. */
export const nativeTools = new Set(["read", "edit", "write", "apply_patch", "patch", "glob", "grep", "bash", "shell"]);

/** It takes the place of the description's advice to use those, and is no longer than that. */
export const exclusiveAdvice = "Use it for one step too. What read() gave is not cut.";

/** A value for each of the sessions that were last at work. */
export class RecentSessions<T> extends Map<string, T> {
  override set(sessionID: string, value: T): this {
    this.delete(sessionID);
    for (const oldest of [...this.keys()].slice(0, 1 - limits.idleSessions)) this.delete(oldest);
    return super.set(sessionID, value);
  }
}

export class Exclusive {
  /** What is wrong with the option. Nothing is hidden then, and each call of the tool says it. */
  readonly mistake: string | undefined;
  readonly #pointedOut = new RecentSessions<Set<string>>();

  constructor(private readonly agents: Options["exclusive"]) {
    const isList = Array.isArray(agents) && agents.every((name) => typeof name === "string");
    if (agents !== true && !isList) {
      this.mistake = `The option "exclusive" must be true, false or a list of agents' names, not ${JSON.stringify(agents)}.`;
    }
  }

  covers(agent: string): boolean {
    if (this.mistake) return false;
    return Array.isArray(this.agents) ? this.agents.includes(agent) : true;
  }

  /** For one call of the tool. */
  dutiesFor(
    { agent, sessionID }: { agent: string; sessionID: string },
    formatting: Formatting,
  ): ExclusiveDuties | undefined {
    if (this.mistake) throw new Error(this.mistake);
    if (!this.covers(agent)) return undefined;
    const pointedOut = this.#pointedOut.get(sessionID) ?? new Set<string>();
    this.#pointedOut.set(sessionID, pointedOut);
    return { ...formatting, pointedOut };
  }

  /** A summary may leave out what the model was told. */
  onCompaction(sessionID: string): void {
    this.#pointedOut.delete(sessionID);
  }
}

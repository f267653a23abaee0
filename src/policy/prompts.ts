import { setTimeout as sleep } from "node:timers/promises";
import { clip } from "../core/text.js";
import { traceIgnored } from "../core/trace.js";
import type { Authority, Decision, PermissionRequest } from "./authority.js";

interface Waiting {
  request: PermissionRequest;
  /** An answer to an earlier prompt may have settled it in the meantime. */
  isAgreed(): boolean;
  resolve(decision: Decision): void;
}

/** Requests share a prompt until none has come for `gatherMs`, or until `gatherRounds` such waits have passed. */
const gatherMs = 15;
const gatherRounds = 40;
const maxMetadataChars = 200_000;

/** One request that stands for several. Diffs, commands and reasons are joined, so that the person sees every one. */
export function merged(requests: PermissionRequest[]): PermissionRequest {
  const union = (key: "patterns" | "always"): string[] => [...new Set(requests.flatMap((request) => request[key]))];
  const first = requests[0] as PermissionRequest;
  const metadata = { ...first.metadata };
  for (const key of ["diff", "command", "reason"]) {
    const parts = requests.flatMap((request) => request.metadata[key] ?? []);
    if (parts.length > 0) metadata[key] = clip(parts.join("\n"), maxMetadataChars);
  }
  return { permission: first.permission, patterns: union("patterns"), always: union("always"), metadata };
}

/** Shows one prompt at a time, with the run's clock stopped. */
export class Prompts {
  #waiting: Waiting[] = [];
  #serving = false;

  constructor(
    private readonly show: NonNullable<Authority["ask"]>,
    private readonly signal: AbortSignal,
    private readonly pause: (paused: boolean) => void,
  ) {}

  ask(request: PermissionRequest, isAgreed: () => boolean): Promise<Decision> {
    return new Promise((resolve) => {
      this.#waiting.push({ request, isAgreed, resolve });
      if (!this.#serving) void this.#serve();
    });
  }

  async #serve(): Promise<void> {
    this.#serving = true;
    while (this.#waiting.length > 0) {
      for (let round = 0, known = 0; round < gatherRounds && known < this.#waiting.length; round++) {
        known = this.#waiting.length;
        await sleep(gatherMs);
      }
      const permission = this.#waiting[0]?.request.permission;
      const batch = this.#waiting.filter(({ request }) => request.permission === permission);
      this.#waiting = this.#waiting.filter(({ request }) => request.permission !== permission);
      const open = new Set(batch.filter(({ isAgreed }) => !isAgreed()));
      const decision = open.size > 0 ? await this.#answer(merged([...open].map(({ request }) => request))) : "allow";
      for (const waiting of batch) waiting.resolve(open.has(waiting) ? decision : "allow");
    }
    this.#serving = false;
  }

  async #answer(request: PermissionRequest): Promise<Decision> {
    if (this.signal.aborted) return "refuse";
    let giveUp = (): void => {};
    this.pause(true);
    try {
      return await new Promise<Decision>((resolve, reject) => {
        giveUp = () => resolve("refuse");
        this.signal.addEventListener("abort", giveUp);
        this.show(request, this.signal).then(resolve, reject);
      });
    } catch (error) {
      // A prompt that failed has not been agreed to.
      traceIgnored("asking for permission", error);
      return "refuse";
    } finally {
      this.signal.removeEventListener("abort", giveUp);
      this.pause(false);
    }
  }
}

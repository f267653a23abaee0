import pLimit from "p-limit";
import { CodeModeError, invalid } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import { untilAbort } from "../../core/queues.js";
import { clip } from "../../core/text.js";
import { pack } from "../../core/values.js";
import type { AgentProvider, Answered, SubAgent } from "./provider.js";

export interface SubAgentsSetup {
  provider?: AgentProvider;
  models?: Record<string, string>;
  /** Without it, as in `createSdk`, there is no limit. */
  most?: number;
  /** Told when the first starts to work, and when the last has stopped. */
  onWaiting?(isWaiting: boolean): void;
}

function agentError(error: unknown): never {
  if (error instanceof CodeModeError) throw error;
  const message = clip(error instanceof Error ? error.message : String(error), 2_000);
  const hint = "Catch the error so that the other answers are kept, or do this part yourself.";
  throw new CodeModeError("EAGENT", `the sub-agent failed: ${message}`, hint);
}

/** The sub-agents of one run. */
export class SubAgents {
  /** How many have been set to work. */
  started = 0;
  /** Calls that are waiting for one, or for their turn. */
  waiting = 0;
  #accepted = 0;
  readonly #inTurn = pLimit(limits.agentsAtOnce);
  readonly #correctable = new Map<number, SubAgent>();

  constructor(private readonly setup: SubAgentsSetup = {}) {}

  get provider(): AgentProvider {
    if (this.setup.provider) return this.setup.provider;
    const message = "there are no sub-agents here: they need OpenCode, or the library's option agent.";
    throw new CodeModeError("UNSUPPORTED", message, "Return what is to be judged, and judge it yourself.");
  }

  modelFor(given: string): string {
    const { models = {} } = this.setup;
    if (Object.hasOwn(models, given)) return models[given] as string;
    if (/^[^/]+\/./.test(given)) return given;
    const tiers = Object.keys(models);
    const hint = tiers.length > 0 ? `The tiers are ${tiers.join(", ")}.` : "No tier is set: leave model out.";
    throw invalid(`model ${JSON.stringify(given)} is neither provider/model nor a key of the option models.`, hint);
  }

  async start(agent: SubAgent, isCorrectable: boolean, signal: AbortSignal): Promise<Answered> {
    const { most = Infinity } = this.setup;
    if (this.#accepted >= most) {
      const message = `the limit is ${most} sub-agents a run (the option maxAgents).`;
      throw new CodeModeError("LIMIT", message, "Give each one several items.");
    }
    const id = ++this.#accepted;
    const data = await this.#waitFor(signal, () => {
      this.started++;
      return agent.answer(signal);
    });
    if (isCorrectable) this.#correctable.set(id, agent);
    return { id, data };
  }

  async correct(id: number, problem: string, signal: AbortSignal): Promise<Answered> {
    const agent = this.#correctable.get(id);
    if (!agent) throw invalid("that sub-agent cannot be asked again.");
    this.#correctable.delete(id);
    const complaint = `Your last answer missed the JSON Schema: ${problem}\nAnswer again, with JSON that fits it and nothing else.`;
    return { id, data: await this.#waitFor(signal, () => agent.correct(complaint, signal)) };
  }

  async #waitFor(signal: AbortSignal, work: () => Promise<unknown>): Promise<Uint8Array> {
    if (this.waiting++ === 0) this.setup.onWaiting?.(true);
    try {
      const answering = this.#inTurn(() => {
        signal.throwIfAborted();
        return work().catch(agentError);
      });
      const data = pack(await untilAbort(answering, signal));
      if (data.length <= limits.resultBytes) return data;
      throw new CodeModeError("LIMIT", `the limit for an answer is ${inMiB(limits.resultBytes)}.`, "Ask for less.");
    } finally {
      if (--this.waiting === 0) this.setup.onWaiting?.(false);
    }
  }
}

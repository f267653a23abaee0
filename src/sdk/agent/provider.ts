// Who answers `agent()`: a host's sessions, or the library's option.

import { AsyncLocalStorage } from "node:async_hooks";
import { CodeModeError, invalid } from "../../core/errors.js";

export interface AgentRequest {
  prompt: string;
  agent: string;
  /** "provider/model", with a tier already looked up. */
  model?: string;
  schema?: object;
  /** Absolute. */
  directory: string;
}

export interface SubAgentOptions {
  /** Answers `agent()`. With a schema, it may give the value or JSON text. */
  agent?(request: AgentRequest, context: { sessionID: string; signal: AbortSignal }): Promise<unknown>;
  /** Tiers for `agent()`, such as { fast: "provider/model" }. */
  models?: Record<string, string>;
}

/** Each gives the final answer. An abort must end the sub-agent. */
export interface SubAgent {
  answer(signal: AbortSignal): Promise<unknown>;
  /** Asks again, after an answer that missed the schema. */
  correct(complaint: string, signal: AbortSignal): Promise<unknown>;
}

export interface AgentProvider {
  /** What the host's rules call starting a sub-agent. */
  permission: string;
  /** Rejects a request that cannot be served. It starts nothing, since nobody has allowed it yet. */
  prepare(request: AgentRequest): Promise<SubAgent>;
}

/** `data` is the packed answer, and `id` names the sub-agent for a correction. */
export type Answered = { id: number; data: Uint8Array };

export const nestingError = (): CodeModeError =>
  new CodeModeError("UNSUPPORTED", "a sub-agent cannot start sub-agents.", "Do this part of the work yourself.");

/** Follows the option's own work, which may well be to run scripts. */
const answering = new AsyncLocalStorage<{ sessionID: string; isOver: boolean }>();

/** The session that is waiting for the caller, if that is the `agent` option at work. */
function waitingParent(): string | undefined {
  const parent = answering.getStore();
  return parent?.isOver ? undefined : parent?.sessionID;
}

/** A session's runs take turns, so this one would wait for ever for the run that waits for it. */
export function refuseWaitingSession(sessionID: string): void {
  if (waitingParent() !== sessionID) return;
  const message = `the session ${JSON.stringify(sessionID)} is waiting for this sub-agent.`;
  throw invalid(message, "The option agent must give each sub-agent's runs a sessionID of their own.");
}

/** Call it from where the run was asked for, so that it can tell a sub-agent's run. */
export function providerOf({ agent }: SubAgentOptions, sessionID: string): AgentProvider | undefined {
  if (!agent) return undefined;
  const isNested = waitingParent() !== undefined;
  const ask = async (request: AgentRequest, signal: AbortSignal): Promise<unknown> => {
    const parent = { sessionID, isOver: false };
    try {
      return await answering.run(parent, agent, request, { sessionID, signal });
    } finally {
      parent.isOver = true;
    }
  };
  return {
    permission: "task",
    async prepare(request) {
      if (isNested) throw nestingError();
      return {
        answer: (signal) => ask(request, signal),
        // The option keeps no conversation.
        correct: (complaint, signal) => ask({ ...request, prompt: `${request.prompt}\n\n${complaint}` }, signal),
      };
    },
  };
}

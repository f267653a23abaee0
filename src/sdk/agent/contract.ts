import * as z from "zod/mini";
import { text, word } from "../../core/validate.js";
import { operation, planned, returns } from "../operation.js";
import type { Answered } from "./provider.js";

export interface AgentOptions {
  /** One of the host's sub-agents. Default "general". */
  agent?: string;
  /** "provider/model", or a tier that the user has set, such as "fast". */
  model?: string;
  /** A JSON Schema. An answer that misses it is asked for once more, and then the call throws EAGENT. */
  schema?: object;
  /** Another project's folder. Not in OpenCode. */
  directory?: string;
}

export const agentOptions = {
  agent: word,
  model: word,
  schema: z.custom<object>((value) => typeof value === "object" && value !== null, "a JSON Schema object"),
  directory: word,
};

export const agentOperations = {
  start: operation({
    name: "agent",
    input: z.extend(z.partial(z.strictObject(agentOptions)), { prompt: word }),
    output: returns<Answered>(),
    needs: planned,
  }),
  correct: operation({
    name: "agent.correct",
    input: z.strictObject({ id: z.int(), problem: text }),
    output: returns<Answered>(),
    // Only a sub-agent that this run was allowed to start has an id.
    needs: () => [],
  }),
};

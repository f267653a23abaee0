import { setTimeout as sleep } from "node:timers/promises";
import type { PluginInput, ToolContext } from "@opencode-ai/plugin";
import type { RunResult } from "../../../runtime/types.js";
import { readPart, savePart } from "./part.js";

const looks = 50;
const lookEveryMs = 100;

/**
 * OpenCode 1 gives a cancelled call 250 ms, and then records it as "Tool execution aborted". This adds the report to
 * that record, which the model and the person both read. A refusal needs nothing: its error carries the report.
 */
export async function amendCancelled(host: PluginInput, context: ToolContext, { output }: RunResult): Promise<void> {
  for (let look = 0; context.abort.aborted && look < looks; look++) {
    const part = await readPart(host, context);
    if (!part || part.state.status === "completed") return;
    if (part.state.status === "error") {
      if (part.state.error.includes(output)) return;
      return savePart(host, { ...part, state: { ...part.state, error: `${part.state.error}\n${output}` } });
    }
    await sleep(lookEveryMs);
  }
}

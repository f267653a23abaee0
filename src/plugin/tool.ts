import { type ToolDefinition, tool } from "@opencode-ai/plugin/tool";
import { argumentHelp } from "../runtime/description.js";
import type { CodeModeToolArgs } from "../runtime/types.js";

// OpenCode 1 reads schemas with its own zod, which misses parts of those that a newer one made.
const z = tool.schema;

export const toolName = "code_mode";

/** Only tells the model what to pass. The runtime does the checking, so every host gives the same messages. */
export const argumentShape: Record<keyof CodeModeToolArgs, ToolDefinition["args"][string]> = {
  code: z.string().describe(argumentHelp.code),
  inputs: z.array(z.string()).optional().describe(argumentHelp.inputs),
  description: z.string().optional().describe(argumentHelp.description),
  timeout: z.number().optional().describe(argumentHelp.timeout),
  maxMemoryDeltaMb: z.number().optional().describe(argumentHelp.maxMemoryDeltaMb),
  maxOutputLines: z.number().optional().describe(argumentHelp.maxOutputLines),
};

export function argumentSchema(): { type: "object"; properties: Record<string, never>; required?: string[] } {
  const { properties, required } = z.toJSONSchema(z.object(argumentShape));
  return { type: "object", properties: properties as Record<string, never>, required };
}

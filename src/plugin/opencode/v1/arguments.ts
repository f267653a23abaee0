// OpenCode 1 makes every argument required unless it is given as zod. zod/mini is a tenth of the size of the
// plugin package's own `tool.schema`, and OpenCode reads nothing of a schema but its definition and `description`.
import type { ToolDefinition } from "@opencode-ai/plugin";
import { array, number, optional, string } from "zod/mini";
import { argumentSchema } from "../../tool.js";

const types = { string, number, array: () => array(string()) };

export function argumentShape(): ToolDefinition["args"] {
  const { properties, required } = argumentSchema;
  const entries = Object.entries(properties).map(([name, { type, description }]) => {
    const schema = required.includes(name) ? types[type]() : optional(types[type]());
    return [name, Object.assign(schema, { description })];
  });
  return Object.fromEntries(entries);
}

// The embedding program's tools.
import type { ToolDefinition } from "./contract.js";
import type { Source, Tool } from "./source.js";

function toTool([name, definition]: [string, ToolDefinition]): Tool {
  const { description, input } = definition;
  return {
    name,
    description,
    async schemas() {
      // A zod 3 schema checks inputs as well, but cannot describe itself.
      if (!("_zod" in input)) return {};
      const { jsonSchemaOf } = await import("./zod-json.js");
      return { input: jsonSchemaOf(input) };
    },
    async parse(given) {
      let parsed = await input.safeParseAsync(given);
      if (!parsed.success && given === undefined) parsed = await input.safeParseAsync({});
      if (parsed.success) return { value: parsed.data };
      const problems = parsed.error.issues.map(({ path, message }) => `${["input", ...path].join(".")}: ${message}`);
      return { problem: problems.slice(0, 5).join("; ") };
    },
    call: async (value, context) => definition.execute(value, context),
  };
}

export function ownTools(definitions: Record<string, ToolDefinition>): Source {
  const tools = Object.entries(definitions).map(toTool);
  return { list: async () => tools };
}

// Between a script's values and the protocol's.

import { type CallToolResult, fromJsonSchema, type Tool as McpTool } from "@modelcontextprotocol/client";
import { traceIgnored } from "../../../core/trace.js";
import type { Tool } from "../source.js";

export const textOf = ({ content }: CallToolResult): string =>
  content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");

/** The structured content; else the text, if that is all there is; else the blocks, with their media as bytes. */
export function resultOf(result: CallToolResult): unknown {
  if (result.structuredContent !== undefined) return result.structuredContent;
  if (result.content.every(({ type }) => type === "text")) return textOf(result);
  return result.content.map((block) =>
    "data" in block ? { ...block, data: Buffer.from(block.data, "base64") } : block,
  );
}

type Validator = ReturnType<typeof fromJsonSchema>["~standard"];

/** A schema that does not compile is left for the server to apply. */
function compile(schema: McpTool["inputSchema"]): Validator | null {
  try {
    return fromJsonSchema(schema as Parameters<typeof fromJsonSchema>[0])["~standard"];
  } catch (error) {
    traceIgnored("compiling a tool's schema", error);
    return null;
  }
}

export function parserOf({ inputSchema }: McpTool): Tool["parse"] {
  let validator: Validator | null | undefined;
  return async (input = {}) => {
    let value: unknown;
    try {
      value = JSON.parse(JSON.stringify(input));
    } catch (error) {
      return { problem: `the input must be JSON: ${(error as Error).message}` };
    }
    if (validator === undefined) validator = compile(inputSchema);
    const problem = (await validator?.validate(value))?.issues?.[0]?.message;
    return problem ? { problem: problem.replace(/(^|, )data\b/g, "$1input") } : { value };
  };
}

import type { ZodType } from "zod";
import * as z from "zod/mini";
import { bytes, word } from "../../core/validate.js";
import { operation, planned, returns } from "../operation.js";

export interface ToolDefinition {
  description: string;
  input: ZodType;
  // biome-ignore lint/suspicious/noExplicitAny: it is whatever `input` parses to
  execute(input: any, context: { sessionID: string; signal: AbortSignal }): unknown;
}

export type McpServer = (
  | { type: "local"; command: string[]; cwd?: string; environment?: Record<string, string> }
  | { type: "remote"; url: string; headers?: Record<string, string> }
) & {
  /** `false` leaves the server out. */
  enabled?: boolean;
  /** How long to wait for the server, in milliseconds. */
  timeout?: number;
};

export interface ToolOptions {
  /** Functions for scripts to call as `tools.<namespace>.<name>()`. */
  tools?: Record<string, Record<string, ToolDefinition>>;
  /** MCP servers whose tools scripts may call, written as in OpenCode's `mcp` setting. */
  mcp?: Record<string, McpServer>;
}

export const toolOperations = {
  call: operation({
    name: "tools.call",
    /** The tool's own input and result are packed in `data`. */
    input: z.strictObject({ server: word, name: word, data: bytes }),
    output: returns<{ data: Uint8Array }>(),
    needs: planned,
    reach: "projectOrFork",
  }),
};

import type { ZodType } from "zod";
import type { PermissionOptions } from "../policy/authority.js";
import type { SandboxOptions } from "../sandbox/plan.js";

export interface ToolDefinition {
  description: string;
  input: ZodType;
  // biome-ignore lint/suspicious/noExplicitAny: it is whatever `input` parses to
  execute(input: any, context: { sessionID: string; signal: AbortSignal }): unknown;
}

export type McpServer =
  | { type: "local"; command: string[]; cwd?: string; environment?: Record<string, string> }
  | { type: "remote"; url: string; headers?: Record<string, string> };

export interface HostOptions extends PermissionOptions {
  sandbox?: SandboxOptions;
  /** Functions for scripts to call as `tools.<namespace>.<name>()`. */
  tools?: Record<string, Record<string, ToolDefinition>>;
  /** MCP servers whose tools scripts may call, written as in OpenCode's `mcp` setting. */
  mcp?: Record<string, McpServer>;
}

export interface Change {
  path: string;
  kind: "created" | "modified" | "deleted";
  /** "command" is whatever else differed once the run's commands had ended. */
  by: "sdk" | "command";
  added: number;
  removed: number;
}

export interface CommandRecord {
  command: string;
  exitCode: number;
  durationMs: number;
}

export interface Image {
  mime: string;
  data: Uint8Array;
}

import type { ZodType } from "zod";

export type Action = "allow" | "ask" | "deny";

export interface PermissionRequest {
  permission: string;
  patterns: string[];
  /** What an answer of "always" allows from then on. */
  always: string[];
  metadata: Record<string, unknown>;
}

export interface SandboxOptions {
  /** "auto", the default, uses bwrap where it works. "required" runs nothing without it. */
  mode?: "auto" | "required" | "off";
  /** Whether commands, managed scripts and fetch reach the network. Default true. */
  network?: boolean;
  /** More paths for commands to see. */
  allowRead?: string[];
  /** More paths for commands to change. */
  allowWrite?: string[];
}

export interface ToolDefinition {
  description: string;
  input: ZodType;
  // biome-ignore lint/suspicious/noExplicitAny: it is whatever `input` parses to
  execute(input: any, context: { sessionID: string; signal: AbortSignal }): unknown;
}

export type McpServer =
  | { type: "local"; command: string[]; cwd?: string; environment?: Record<string, string> }
  | { type: "remote"; url: string; headers?: Record<string, string> };

export interface HostOptions {
  /** Rules as OpenCode writes them, after its defaults. The last one that matches decides. */
  permission?: Record<string, Action | Record<string, Action>>;
  /** Decides what a rule leaves to "ask"; without it those are denied. "always" lasts for the session. */
  ask?(request: PermissionRequest & { sessionID: string }): Promise<boolean | "always">;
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

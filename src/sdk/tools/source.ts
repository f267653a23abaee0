import type { McpServer, ToolOptions } from "./contract.js";

export interface CallContext {
  sessionID: string;
  signal: AbortSignal;
}

export interface Tool {
  name: string;
  description: string;
  /** As JSON Schema, where they are known. */
  schemas(): Promise<{ input?: unknown; output?: unknown }>;
  /** The input as the tool takes it, or what is wrong with it. */
  parse(input: unknown): Promise<{ value: unknown; problem?: undefined } | { problem: string }>;
  call(input: unknown, context: CallContext): Promise<unknown>;
}

/** The tools of one namespace. */
export interface Source {
  /** `wanted` is a name that is about to be called, which makes a list without it out of date. */
  list(wanted?: string): Promise<Tool[]>;
  close?(): Promise<void>;
}

/** As MCP has it. */
export interface LentResult {
  content: object[];
  structuredContent?: unknown;
}

export interface LentTool {
  name: string;
  description: string;
  inputSchema: object;
  outputSchema?: object;
  call(input: unknown, signal: AbortSignal): Promise<LentResult>;
}

/** A host's own connection to an MCP server, for the length of one run. */
export interface LentConnection {
  type: "lent";
  whyUnavailable(): Promise<string | undefined>;
  tools(): Promise<LentTool[]>;
}

/** The servers that a host has switched on as a run starts: how to reach each, or the host's own connection to it. */
export type HostServers = Record<string, McpServer | LentConnection>;

/** The servers that a script may use: the host's, with those of the `mcp` option over them, less the disabled. */
export function serverNames(mcp: ToolOptions["mcp"], ofHost: string[] = []): string[] {
  return [...new Set([...ofHost, ...Object.keys(mcp ?? {})])].filter((name) => mcp?.[name]?.enabled !== false);
}

import type { McpServer } from "../../sdk/tools/contract.js";

/** An entry of OpenCode 1's `mcp` setting. One without a `type` only switches a server on or off. */
export type ConfiguredServer = (McpServer | { type?: undefined; enabled?: boolean }) & { oauth?: unknown };

/** The servers that a script can reach by itself, on or off: those with no sign-in, whose tokens only OpenCode holds. */
export function usableServers(configured: Record<string, ConfiguredServer>): [string, McpServer][] {
  return Object.entries(configured).flatMap(([name, server]): [string, McpServer][] => {
    if (server.oauth) return [];
    if (server.type === "local" && server.command.length > 0) {
      const { type, command, cwd, environment, enabled, timeout } = server;
      return [[name, { type, command, cwd: cwd || undefined, environment, enabled, timeout }]];
    }
    if (server.type === "remote" && server.url) {
      const { type, url, headers, enabled, timeout } = server;
      return [[name, { type, url, headers, enabled, timeout }]];
    }
    return [];
  });
}

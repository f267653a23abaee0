import type { McpServer } from "../../sdk/tools/contract.js";

/** An entry of OpenCode's `mcp` setting. One without a `type` only switches a server on or off. */
export type ConfiguredServer = (McpServer | { type?: undefined }) & {
  enabled?: boolean;
  disabled?: boolean;
  oauth?: unknown;
};

/** The servers that a script can use: switched on, and with no sign-in, whose tokens only OpenCode holds. */
export function usableServers(configured: [string, ConfiguredServer][]): Record<string, McpServer> {
  const servers: Record<string, McpServer> = {};
  for (const [name, server] of configured) {
    if (server.enabled === false || server.disabled || server.oauth) continue;
    // An entry with nothing to start or reach would be refused as an option, and fail every run.
    if (server.type === "local" && server.command.length > 0) {
      const { type, command, cwd, environment } = server;
      servers[name] = { type, command, cwd: cwd || undefined, environment };
    }
    if (server.type === "remote" && server.url)
      servers[name] = { type: "remote", url: server.url, headers: server.headers };
  }
  return servers;
}

import type { McpServer } from "../../host/types.js";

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
    if (server.type === "local")
      servers[name] = { type: "local", command: server.command, environment: server.environment };
    if (server.type === "remote") servers[name] = { type: "remote", url: server.url, headers: server.headers };
  }
  return servers;
}

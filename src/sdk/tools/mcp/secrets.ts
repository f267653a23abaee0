import { hideLogins } from "../../../core/redact.js";
import type { McpServer } from "../contract.js";

/** Shorter values, such as "1" or "debug", occur in any text. */
const shortest = 8;

function secretsOf(server: McpServer): string[] {
  if (server.type === "local") {
    const notPaths = server.command.slice(1).filter((argument) => !/^[./]/.test(argument));
    return [...Object.values(server.environment ?? {}), ...notPaths.flatMap((text) => [text, ...text.split("=")])];
  }
  const headers = Object.values(server.headers ?? {});
  return [server.url, ...server.url.split(/[/?&=:@]/), ...headers, ...headers.flatMap((value) => value.split(" "))];
}

/** A failure often quotes the server's settings, and a script reads the failure. */
export function withoutSecrets(text: string, server: McpServer): string {
  return hideLogins(text, secretsOf(server), shortest);
}

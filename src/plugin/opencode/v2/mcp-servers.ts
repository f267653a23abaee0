// OpenCode 2's own connections to its MCP servers.

import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { LentConnection, LentResult, LentTool } from "../../../sdk/tools/source.js";
import type { Context, ListedResult, ListedTool, ServerStatus } from "./api.js";
import type { Rulings } from "./rulings.js";

const pollMs = 50;
/** OpenCode does not hold a turn for a server that is starting. Its own timeout for the server ends the wait sooner. */
const startingMs = 600_000;
/** It lists a server's tools a moment after it has connected, and a server may have none. */
const listingMs = 2_000;

const hasSchema = ({ output }: ListedTool): boolean => Object.keys(output ?? {}).length > 0;

function isParsedFrom(text: string, output: unknown): boolean {
  try {
    return isDeepStrictEqual(JSON.parse(text), output);
  } catch {
    // Most text is not JSON.
    return false;
  }
}

/** The server's own answer. Where that has no structured content, OpenCode's `output` is its text, parsed if it is JSON. */
function asSent(tool: ListedTool, { output, content = [] }: ListedResult): LentResult {
  const text = content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
  const isText = output === null || output === text || (!hasSchema(tool) && isParsedFrom(text, output));
  return {
    content: content.map((part) =>
      part.type === "text" ? part : { type: "image", mimeType: part.mime, data: part.uri.replace(/^[^,]*,/, "") },
    ),
    ...(!isText && { structuredContent: output }),
  };
}

/** A server that a policy denies is not listed at all. */
export async function activeServers(host: Context): Promise<string[]> {
  const { data } = await host.mcp.list();
  return data.filter(({ status }) => status.status !== "disabled").map(({ name }) => name);
}

function lendTool(tool: ListedTool, rulings: Rulings): LentTool {
  return {
    name: tool.name,
    description: tool.description,
    inputSchema: tool.input,
    outputSchema: hasSchema(tool) ? tool.output : undefined,
    async call(input, signal) {
      // The gate has asked already, with the run's clock stopped.
      const { value } = await rulings.withoutPrompt((context) => tool.execute(input, { ...context, signal }));
      return asSent(tool, value);
    },
  };
}

/** Reads until `isReady`, or until the time is up, and gives the last reading. */
async function poll<T>(read: () => Promise<T>, isReady: (value: T) => boolean, mostMs: number): Promise<T> {
  let value = await read();
  for (let waited = 0; waited < mostMs && !isReady(value); waited += pollMs) {
    await sleep(pollMs, undefined, { ref: false });
    value = await read();
  }
  return value;
}

export function lendConnection(server: string, host: Context, rulings: Rulings): LentConnection {
  const namespace = server.replace(/[^\w-]/g, "_");
  const readStatus = async (): Promise<ServerStatus> =>
    (await host.mcp.list()).data.find(({ name }) => name === server)?.status ?? { status: "removed" };
  const readTools = async (): Promise<ListedTool[]> =>
    (await host.tool.list()).filter(({ options }) => options?.namespace === namespace);
  return {
    type: "lent",
    async whyUnavailable() {
      const { status, error = "" } = await poll(readStatus, (read) => read.status !== "pending", startingMs);
      return status === "connected" ? undefined : `its status in OpenCode is "${status}". ${error}`.trim();
    },
    async tools() {
      const listed = await poll(readTools, (tools) => tools.length > 0, listingMs);
      return listed.map((tool) => lendTool(tool, rulings));
    },
  };
}

import { setTimeout as sleep } from "node:timers/promises";
import { SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { ignoring } from "../../../core/trace.js";
import type { McpServer } from "../contract.js";
import type { Link } from "./link.js";

type Remote = Extract<McpServer, { type: "remote" }>;

const leaveMs = 1_000;
const idleMs = 2_000;

/** Declines the standing stream of a server's own messages, which would keep an idle program alive. */
function fetchWithoutStream(url: string | URL, init?: RequestInit): Promise<Response> {
  const isStanding = init?.method === "GET" && !new Headers(init.headers).has("last-event-id");
  return isStanding ? Promise.resolve(new Response(null, { status: 405 })) : fetch(url, init);
}

export function httpLink({ url, headers }: Remote): Link {
  const options = { requestInit: { headers }, fetch: fetchWithoutStream };
  const transport = new StreamableHTTPClientTransport(new URL(url), options);
  return {
    transport,
    leave: () => Promise.race([transport.terminateSession(), sleep(leaveMs, undefined, { ref: false })]),
  };
}

/** The older transport is nothing but a standing stream, so it is closed when idle, and the next call opens another. */
export function sseLink({ url, headers }: Remote): Link {
  const transport = new SSEClientTransport(new URL(url), { requestInit: { headers } });
  let timer: NodeJS.Timeout | undefined;
  return {
    transport,
    hold(isBusy) {
      clearTimeout(timer);
      if (!isBusy)
        timer = setTimeout(() => transport.close().catch(ignoring("closing an idle stream")), idleMs).unref();
    },
  };
}

import type { ServerContext } from "@modelcontextprotocol/server";
import { ignoring } from "../../core/trace.js";

const intervalMs = 1000;

export interface Progress {
  update(text: string): void;
  stop(): void;
}

/** Reports at a steady pace, news or not, because a client's timeout runs from the last report. */
export function startProgress({ mcpReq }: ServerContext): Progress {
  const progressToken = mcpReq._meta?.progressToken;
  let message: string | undefined;
  let progress = 0;
  const timer = setInterval(() => {
    if (progressToken === undefined) return;
    const params = { progressToken, progress: ++progress, message };
    // It fails only when the client has gone, which ends the run.
    mcpReq.notify({ method: "notifications/progress", params }).catch(ignoring("reporting progress"));
  }, intervalMs);
  return {
    update(text) {
      message = text;
    },
    stop: () => clearInterval(timer),
  };
}

import { randomUUID } from "node:crypto";
import { type CallToolResult, ProtocolError, ProtocolErrorCode, Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { openProject } from "../../core/project.js";
import { authorityOf } from "../../policy/authority.js";
import { Engine } from "../../runtime/engine.js";
import { checkOptions } from "../../runtime/options.js";
import type { CodeModeToolArgs, Options, RunResult } from "../../runtime/types.js";
import { packageVersion } from "../../sandbox/runtime.js";
import { argumentSchema, toolName } from "../tool.js";
import { elicitation } from "./elicit.js";
import { startProgress } from "./progress.js";

function toolResult({ success, output, images }: RunResult): CallToolResult {
  const pictures = images.map(({ mime, data }) => ({
    type: "image" as const,
    mimeType: mime,
    data: Buffer.from(data).toString("base64"),
  }));
  return { content: [{ type: "text", text: output }, ...pictures], isError: !success };
}

/** Serves the tool on standard input and output as one session. Resolves once the client has gone and all is cleared away. */
export async function serveMcp(options: Options & { directory: string }, stop: AbortSignal): Promise<void> {
  // Whoever sets the server up reads its first failure; a model could do nothing about it.
  checkOptions(options);
  openProject(options.directory);
  const sessionID = `mcp-${randomUUID()}`;
  // No later process can resume this session.
  const engine = new Engine({ persistState: false, ...options });
  const server = new Server({ name: "code-mode", version: packageVersion() }, { capabilities: { tools: {} } });

  server.setRequestHandler("tools/list", () => ({
    tools: [{ name: toolName, description: engine.description, inputSchema: argumentSchema }],
  }));
  server.setRequestHandler("tools/call", async ({ params }, context) => {
    if (params.name !== toolName) {
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        `There is no tool "${params.name}", only "${toolName}".`,
      );
    }
    const { code, ...args } = (params.arguments ?? {}) as unknown as CodeModeToolArgs;
    const authority = { ...authorityOf(options, sessionID), ask: elicitation(server) };
    const progress = startProgress(context);
    const { result } = await engine
      .run(
        code,
        { ...args, sessionID, title: "mcp", signal: context.mcpReq.signal },
        { authority, onProgress: progress.update },
      )
      .finally(progress.stop);
    return toolResult(result);
  });

  const closed = new Promise<void>((resolve) => {
    server.onclose = resolve;
  });
  stop.addEventListener("abort", () => server.close());
  await server.connect(new StdioServerTransport());
  await closed;
  await engine.endSession(sessionID);
  await engine.dispose();
}

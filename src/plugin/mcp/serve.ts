import { randomUUID } from "node:crypto";
import { type CallToolResult, ProtocolError, ProtocolErrorCode, Server } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { openProject } from "../../core/project.js";
import { traceIgnored } from "../../core/trace.js";
import { authorityOf } from "../../policy/authority.js";
import { Engine } from "../../runtime/engine.js";
import { checkOptions } from "../../runtime/options.js";
import type { CodeModeToolArgs, Options, RunResult } from "../../runtime/types.js";
import { packageVersion } from "../../sandbox/runtime.js";
import { argumentSchema, toolName } from "../tool.js";
import { askByRequest, showsForms } from "./elicit.js";
import { startProgress } from "./progress.js";
import { Rounds, type StartRun } from "./rounds.js";

function toolResult({ success, output, images }: RunResult): CallToolResult {
  const pictures = images.map(({ mime, data }) => ({
    type: "image" as const,
    mimeType: mime,
    data: Buffer.from(data).toString("base64"),
  }));
  return { content: [{ type: "text", text: output }, ...pictures], isError: !success };
}

/** `serveStdio` takes the transport's `onclose` for itself. */
class WatchedStdio extends StdioServerTransport {
  constructor(private readonly onClosed: () => void) {
    super();
  }

  override async close(): Promise<void> {
    await super.close();
    this.onClosed();
  }
}

/** `era` is "modern" from the revision 2026-07-28 on. */
function createServer(engine: Engine, options: Options, sessionID: string, era: "legacy" | "modern"): Server {
  const server = new Server({ name: "code-mode", version: packageVersion() }, { capabilities: { tools: {} } });
  const rounds = new Rounds();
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
    const start: StartRun = async ({ ask, signal, onProgress }) => {
      const authority = { ...authorityOf(options, sessionID), ask };
      const { result } = await engine.run(
        code,
        { ...args, sessionID, title: "mcp", signal },
        { authority, onProgress },
      );
      return toolResult(result);
    };
    if (era === "modern")
      return rounds.call(context, (controls) =>
        start(showsForms(context) ? controls : { ...controls, ask: undefined }),
      );
    const progress = startProgress(context);
    const controls = { ask: askByRequest(server), signal: context.mcpReq.signal, onProgress: progress.update };
    return start(controls).finally(progress.stop);
  });
  return server;
}

/** Serves the tool on standard input and output as one session. Resolves once the client has gone and all is cleared away. */
export async function serveMcp(options: Options & { directory: string }, stop: AbortSignal): Promise<void> {
  // Whoever sets the server up reads its first failure; a model could do nothing about it.
  checkOptions(options);
  openProject(options.directory);
  const sessionID = `mcp-${randomUUID()}`;
  // No later process can resume this session.
  const engine = new Engine({ persistState: false, ...options });
  engine.warm(sessionID);
  await new Promise<void>((onClosed) => {
    const serving = serveStdio(({ era }) => createServer(engine, options, sessionID, era), {
      transport: new WatchedStdio(onClosed),
      onerror: (error) => traceIgnored("serving an MCP client", error),
    });
    stop.addEventListener("abort", () => serving.close());
  });
  await engine.endSession(sessionID);
  await engine.dispose();
}

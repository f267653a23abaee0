import {
  inputRequired,
  inputResponse,
  ProtocolError,
  ProtocolErrorCode,
  type Root,
  Server,
} from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { openProject } from "../../core/project.js";
import { attempt, ignoring, traceIgnored } from "../../core/trace.js";
import { checkOptions } from "../../runtime/options.js";
import type { CodeModeToolArgs, Options } from "../../runtime/types.js";
import { packageVersion } from "../../sandbox/runtime.js";
import { argumentSchema, toolName } from "../tool.js";
import { clientOf } from "./client.js";
import { Connection } from "./connection.js";
import { askByRequest } from "./elicit.js";
import { startProgress } from "./progress.js";
import { Rounds } from "./rounds.js";

/** Some clients show their model only this and the tool's name, until it asks for the tool. */
const instructions = `${toolName} runs one TypeScript script in the project in place of many tool calls. Use it to read or change many files, to rename or move code, and to try fixes side by side. A run can be undone as a whole.`;
/** Claude Code would otherwise load the tool only on demand. */
const alwaysLoad = { "anthropic/alwaysLoad": true };
const rootsPatienceMs = 5_000;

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

/** `era` is "modern" from the revision 2026-07-28 on, in which a server sends no requests. */
function createServer(connection: Connection, era: "legacy" | "modern"): Server {
  const server = new Server(
    { name: "code-mode", version: packageVersion() },
    { capabilities: { tools: {} }, instructions },
  );
  const rounds = new Rounds();
  server.setRequestHandler("tools/list", (_request, context) => {
    const isKnown = !connection.needsRoots || !clientOf(server, context).hasRoots;
    if (isKnown) attempt("warming up", () => connection.warm([]));
    const { description } = connection;
    return { tools: [{ name: toolName, description, inputSchema: argumentSchema, _meta: alwaysLoad }] };
  });
  server.setRequestHandler("tools/call", async ({ params }, context) => {
    if (params.name !== toolName) {
      throw new ProtocolError(
        ProtocolErrorCode.InvalidParams,
        `There is no tool "${params.name}", only "${toolName}".`,
      );
    }
    const args = (params.arguments ?? {}) as unknown as CodeModeToolArgs;
    const client = clientOf(server, context);
    const { signal, requestState, inputResponses } = context.mcpReq;
    // Roots are asked for at each call, since the user may have opened another folder.
    const wantsRoots = connection.needsRoots && client.hasRoots;
    let roots: Root[] = [];

    if (era === "modern") {
      if (wantsRoots && requestState() === undefined) {
        const response = inputResponse(inputResponses, "roots");
        if (response.kind !== "roots") return inputRequired({ inputRequests: { roots: inputRequired.listRoots() } });
        roots = response.roots;
      }
      return rounds.call(context, (controls) => connection.call(args, client, roots, controls));
    }

    if (wantsRoots) {
      const listing = server.listRoots(undefined, { signal, timeout: rootsPatienceMs });
      roots = (await listing.catch(ignoring("asking for the client's roots")))?.roots ?? [];
    }
    const progress = startProgress(context);
    const controls = { ask: askByRequest(server), signal, onProgress: progress.update };
    return connection.call(args, client, roots, controls).finally(progress.stop);
  });
  return server;
}

/** Serves the tool on standard input and output as one session. Resolves once the client has gone and all is cleared away. */
export async function serveMcp(options: Options & { directory?: string }, stop: AbortSignal): Promise<void> {
  // Whoever sets the server up reads its first failure; a model could do nothing about it.
  checkOptions({ ...options, directory: options.directory ?? "." });
  if (options.directory !== undefined) openProject(options.directory);
  const connection = new Connection(options);
  await new Promise<void>((onClosed) => {
    const serving = serveStdio(({ era }) => createServer(connection, era), {
      transport: new WatchedStdio(onClosed),
      onerror: (error) => traceIgnored("serving an MCP client", error),
    });
    stop.addEventListener("abort", () => serving.close());
  });
  await connection.close();
}

import { Client, type Tool as McpTool, ProtocolError, SdkHttpError } from "@modelcontextprotocol/client";
import { CodeModeError } from "../../../core/errors.js";
import { limits } from "../../../core/limits.js";
import { untilAbort } from "../../../core/queues.js";
import { tail } from "../../../core/text.js";
import { ignoring, traceIgnored } from "../../../core/trace.js";
import { packageVersion } from "../../../sandbox/runtime.js";
import type { McpServer } from "../contract.js";
import type { Source, Tool } from "../source.js";
import type { Link } from "./link.js";
import { LocalLink } from "./local.js";
import { httpLink, sseLink } from "./remote.js";
import { withoutSecrets } from "./secrets.js";
import { parserOf, resultOf, textOf } from "./values.js";

/** The run's deadline is the only one. This is the longest that a timer can wait. */
const noTimeout = 2 ** 31 - 1;
const maxPages = 1_000;

const statusOf = (error: unknown): number | undefined => (error instanceof SdkHttpError ? error.status : undefined);

/** One MCP server. It is connected on first use, and again after it has gone away. */
export class McpSource implements Source {
  #link?: Link;
  #client?: Promise<Client>;
  #tools?: Tool[];
  #listing?: Promise<Tool[]>;
  #users = 0;
  #isClosed = false;

  constructor(
    private readonly name: string,
    private readonly server: McpServer,
    private readonly directory: string,
  ) {}

  async #connectBy(link: Link): Promise<Client> {
    this.#link = link;
    const client = new Client({ name: "code-mode", version: packageVersion() }, { listMaxPages: maxPages });
    client.setNotificationHandler("notifications/tools/list_changed", () => {
      this.#tools = undefined;
    });
    try {
      await untilAbort(client.connect(link.transport), AbortSignal.timeout(limits.toolConnectMs));
    } catch (error) {
      await link.transport.close();
      throw error;
    }
    client.onclose = () => {
      if (this.#link === link) this.#client = this.#tools = undefined;
    };
    return client;
  }

  async #connect(): Promise<Client> {
    const { server } = this;
    if (server.type === "local") return this.#connectBy(new LocalLink(server, this.directory));
    return this.#connectBy(httpLink(server)).catch((error) => {
      // This is how a server that has only the older transport answers.
      if (this.#isClosed || ![400, 404, 405].includes(statusOf(error) ?? 0)) throw error;
      return this.#connectBy(sseLink(server)).catch((older) => {
        traceIgnored("trying the older transport", withoutSecrets(String(older), server));
        throw error;
      });
    });
  }

  #failure(error: Error): CodeModeError {
    const hide = (text = ""): string => withoutSecrets(text, this.server);
    if (error instanceof ProtocolError) {
      return new CodeModeError("ETOOL", hide(error.message), "The tool's server reported this.");
    }
    const status = statusOf(error);
    const causes = [status && `HTTP ${status}`, error.message, (error.cause as Error | undefined)?.message];
    const said = tail(hide(this.#link?.lastWords?.()), 1_000);
    const hint =
      status === 401 || status === 403
        ? "Tell the user: it needs a sign-in or other headers, and scripts cannot use a host's sign-in."
        : "Tell the user if it is needed. Other servers are not affected, and the next call tries again.";
    const message = `the server "${this.name}" is not available: ${hide(causes.filter(Boolean).join(": "))}`;
    return new CodeModeError("ENOTCONN", said ? `${message}\n${said}` : message, hint);
  }

  async #use<T>(work: (client: Client) => Promise<T>, mayRetry = true): Promise<T> {
    if (this.#isClosed) throw new CodeModeError("ABORTED", "this instance has been disposed.");
    this.#users++;
    this.#link?.hold?.(true);
    this.#client ??= this.#connect();
    const connecting = this.#client;
    let client: Client | undefined;
    try {
      client = await connecting;
      return await work(client);
    } catch (error) {
      // A restarted server has forgotten the session, and says so before it runs anything.
      const isForgotten = client !== undefined && [400, 404].includes(statusOf(error) ?? 0);
      if ((isForgotten || !client) && this.#client === connecting) this.#client = undefined;
      if (isForgotten && mayRetry) return await this.#use(work, false);
      throw this.#failure(error as Error);
    } finally {
      if (--this.#users === 0) this.#link?.hold?.(false);
    }
  }

  #toTool(tool: McpTool): Tool {
    return {
      name: tool.name,
      description: tool.description ?? tool.title ?? "",
      schemas: async () => ({ input: tool.inputSchema, output: tool.outputSchema }),
      parse: parserOf(tool),
      call: async (input, { signal }) => {
        const request = { name: tool.name, arguments: input as Record<string, unknown> };
        const result = await this.#use((client) => client.callTool(request, { signal, timeout: noTimeout }));
        if (!result.isError) return resultOf(result);
        throw new Error(withoutSecrets(textOf(result) || JSON.stringify(resultOf(result)), this.server));
      },
    };
  }

  async list(wanted?: string): Promise<Tool[]> {
    if (this.#tools?.some(({ name }) => name === wanted)) return this.#tools;
    this.#listing ??= this.#use(async (client) => {
      // Asked for tools that it never offered, the client prints a warning to standard output.
      if (!client.getServerCapabilities()?.tools) return [];
      const { tools } = await client.listTools(undefined, { timeout: limits.toolConnectMs, cacheMode: "refresh" });
      this.#tools = tools.map((tool) => this.#toTool(tool));
      return this.#tools;
    }).finally(() => {
      this.#listing = undefined;
    });
    return this.#listing;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#link?.leave?.().catch(ignoring("leaving a server"));
    await this.#link?.transport.close();
  }
}

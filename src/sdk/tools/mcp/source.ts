import { setTimeout as sleep } from "node:timers/promises";
import {
  Client,
  type Tool as McpTool,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from "@modelcontextprotocol/client";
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
import { rootsFor } from "./roots.js";
import { parserOf } from "./schema.js";
import { withoutSecrets } from "./secrets.js";
import { complaintOf, resultOf } from "./values.js";

/** The run's deadline is the only one. This is the longest that a timer can wait. */
const noTimeout = 2 ** 31 - 1;
const maxPages = 1_000;
const rootsSettleMs = 100;

const statusOf = (error: unknown): number | undefined => (error instanceof SdkHttpError ? error.status : undefined);

/** How a server answers that wants another revision or another transport. */
const isRefusal = (error: unknown): boolean =>
  error instanceof ProtocolError || [400, 404, 405].includes(statusOf(error) ?? 0);

/** Either side may be the one to notice that we offer no elicitation or sampling. */
const wantsAnswer = (error: unknown): boolean =>
  (error instanceof ProtocolError && error.code === ProtocolErrorCode.MissingRequiredClientCapability) ||
  (error instanceof SdkError && error.code === SdkErrorCode.CapabilityNotSupported);

/** A way to connect. "legacy" is the handshake of the revisions before 2026-07-28; "auto" asks what the server speaks. */
type Approach = [open: () => Link, mode: "legacy" | "auto"];

/** The older handshake goes first, because some older servers exit or fall silent on any other first message. */
function approachesTo(server: McpServer, directory: string): Approach[] {
  const open = (): Link => (server.type === "local" ? new LocalLink(server, directory) : httpLink(server));
  const usual: Approach[] = [
    [open, "legacy"],
    [open, "auto"],
  ];
  return server.type === "local" ? usual : [...usual, [() => sseLink(server), "legacy"]];
}

/** One MCP server. It is connected on first use, and again after it has gone away. */
export class McpSource implements Source {
  #link?: Link;
  #client?: Promise<Client>;
  #tools?: Tool[];
  #listing?: Promise<Tool[]>;
  #hasNewRoots = false;
  #users = 0;
  #isClosed = false;

  constructor(
    private readonly name: string,
    private readonly server: McpServer,
    private readonly directory: string,
  ) {}

  /** For starting, and for listing its tools. */
  get #timeout(): number {
    return Math.min(Math.ceil(this.server.timeout ?? limits.toolConnectMs), noTimeout);
  }

  async #connectBy([open, mode]: Approach): Promise<Client> {
    const link = open();
    this.#link = link;
    const roots = rootsFor(this.server, this.directory);
    const client = new Client(
      { name: "code-mode", version: packageVersion() },
      { listMaxPages: maxPages, versionNegotiation: { mode }, capabilities: roots ? { roots: {} } : {} },
    );
    if (roots) {
      client.setRequestHandler("roots/list", () => {
        // Since 2026-07-28 a server asks within the call that needs them.
        this.#hasNewRoots = mode === "legacy";
        return { roots };
      });
    }
    client.setNotificationHandler("notifications/tools/list_changed", () => {
      this.#tools = undefined;
    });
    const expiry = AbortSignal.timeout(this.#timeout);
    try {
      await untilAbort(client.connect(link.transport, { timeout: noTimeout }), expiry);
    } catch (error) {
      const late = expiry.aborted && new Error(`it did not answer within ${this.#timeout} ms (its setting "timeout")`);
      await link.transport.close();
      throw late || error;
    }
    client.onclose = () => {
      if (this.#link === link) this.#client = this.#tools = undefined;
    };
    return client;
  }

  async #connect(): Promise<Client> {
    const [first, ...others] = approachesTo(this.server, this.directory) as [Approach, ...Approach[]];
    return this.#connectBy(first).catch(async (error) => {
      for (const approach of isRefusal(error) ? others : []) {
        if (this.#isClosed) break;
        try {
          return await this.#connectBy(approach);
        } catch (later) {
          traceIgnored("trying another revision or transport", withoutSecrets(String(later), this.server));
          // The first refusal says the most, unless this server has now failed for another reason.
          if (approach[1] === "auto" && !isRefusal(later)) throw later;
        }
      }
      throw error;
    });
  }

  #failure(error: Error): CodeModeError {
    const hide = (text = ""): string => withoutSecrets(text, this.server);
    if (wantsAnswer(error)) {
      const hint = "The tool wants an answer from a person or a model, which a script cannot give. Call it directly.";
      return new CodeModeError("ETOOL", hide(error.message), hint);
    }
    if (error instanceof ProtocolError) {
      const message = [error.message, JSON.stringify(error.data)].filter(Boolean).join("\n");
      return new CodeModeError("ETOOL", hide(message), "The tool's server reported this.");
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
        // A result that strays from its schema is still the result of something that has been done.
        const options = { signal, timeout: noTimeout, toolDefinition: { ...tool, outputSchema: undefined } };
        const result = await this.#use((client) => client.callTool(request, options));
        if (!result.isError) return resultOf(result);
        throw new Error(withoutSecrets(complaintOf(result), this.server));
      },
    };
  }

  /** A server asks for roots as it starts and never says when they apply, so a first call could overtake them. */
  async #settleRoots(client: Client): Promise<void> {
    if (!this.#hasNewRoots) return;
    this.#hasNewRoots = false;
    await client.ping({ timeout: this.#timeout }).catch(ignoring("waiting for a server to read its roots"));
    await sleep(rootsSettleMs);
  }

  async list(wanted?: string): Promise<Tool[]> {
    if (this.#tools?.some(({ name }) => name === wanted)) return this.#tools;
    this.#listing ??= this.#use(async (client) => {
      // Asked for tools that it never offered, the client prints a warning to standard output.
      if (!client.getServerCapabilities()?.tools) return [];
      const { tools } = await client.listTools(undefined, { timeout: this.#timeout, cacheMode: "refresh" });
      await this.#settleRoots(client);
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

import { CodeModeError, invalid } from "../../core/errors.js";
import { nearest } from "../../core/suggest.js";
import { some } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import type { ToolOptions } from "./contract.js";
import { ownTools } from "./own-tools.js";
import { type HostServers, type Source, serverNames, type Tool } from "./source.js";

/** The name under which OpenCode knows an MCP tool, and so the one that rules are written for. */
export const permissionOf = (server: string, name: string): string => `${server}_${name}`.replace(/[^\w-]/g, "_");

function suggestion(wrong: string, known: string[]): string {
  const near = nearest(wrong, known);
  return near ? `Did you mean "${near}"? ` : "";
}

/** What the toolboxes of one project share. */
interface Opened {
  sources: Map<string, Promise<Source>>;
  closing: Set<Promise<void>>;
  isClosed: boolean;
}

/** Every namespace of `tools`. The sessions of a project share one connection to each MCP server. */
export class Toolbox {
  /** null for an MCP server, whose names it takes a connection to learn. */
  readonly names: Record<string, string[] | null>;
  readonly #lent = new Map<string, Promise<Source>>();

  constructor(
    private readonly options: ToolOptions,
    private readonly directory: string,
    private readonly ofHost: HostServers = {},
    private readonly opened: Opened = { sources: new Map(), closing: new Set(), isClosed: false },
  ) {
    const { tools = {}, mcp = {} } = options;
    const servers = serverNames(mcp, Object.keys(ofHost));
    const twice = Object.keys(tools).find((name) => servers.includes(name));
    if (twice) throw invalid(`"${twice}" is a name in both tools and mcp.`, "Rename one of them.");
    this.names = Object.fromEntries([
      ...servers.map((name) => [name, null]),
      ...Object.entries(tools).map(([name, members]) => [name, Object.keys(members)]),
    ]);
  }

  /** The toolbox of one run. A connection to a server that the host has since switched off ends here. */
  withServers(ofHost: HostServers): Toolbox {
    const toolbox = new Toolbox(this.options, this.directory, ofHost, this.opened);
    for (const name of this.opened.sources.keys()) if (!Object.hasOwn(toolbox.names, name)) this.#disconnect(name);
    return toolbox;
  }

  #disconnect(name: string): void {
    const { sources, closing } = this.opened;
    const closed: Promise<void> = Promise.resolve(sources.get(name))
      .then((source) => source?.close?.())
      .catch(ignoring("closing a server"))
      .then(() => void closing.delete(closed));
    sources.delete(name);
    closing.add(closed);
  }

  async #open(name: string, server: HostServers[string] | undefined): Promise<Source> {
    if (this.names[name] || !server) return ownTools(this.options.tools?.[name] ?? {});
    if (server.type === "lent") return new (await import("./lent.js")).LentSource(name, server);
    const { McpSource } = await import("./mcp/source.js");
    return new McpSource(name, server, this.directory);
  }

  async list(server: string, wanted?: string): Promise<Tool[]> {
    if (this.opened.isClosed) throw new CodeModeError("ABORTED", "this instance has been disposed.");
    if (!Object.hasOwn(this.names, server)) {
      const known = Object.keys(this.names);
      const all = known.length ? `The servers are ${some(known, 20)}.` : "None is configured.";
      throw invalid(`there is no server "${server}".`, suggestion(server, known) + all);
    }
    const setting = this.options.mcp?.[server] ?? this.ofHost[server];
    const sources = setting?.type === "lent" ? this.#lent : this.opened.sources;
    const source = sources.get(server) ?? this.#open(server, setting);
    sources.set(server, source);
    return (await source).list(wanted);
  }

  async find(server: string, name: string): Promise<Tool> {
    const tools = await this.list(server, name);
    const tool = tools.find((tool) => tool.name === name);
    if (tool) return tool;
    const known = tools.map((tool) => tool.name);
    throw invalid(`"${server}" has no such tool.`, `${suggestion(name, known)}help("${server}") lists them.`);
  }

  async close(): Promise<void> {
    this.opened.isClosed = true;
    for (const name of this.opened.sources.keys()) this.#disconnect(name);
    await Promise.all(this.opened.closing);
  }
}

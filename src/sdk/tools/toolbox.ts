import { CodeModeError, invalid } from "../../core/errors.js";
import { nearest } from "../../core/suggest.js";
import { some } from "../../core/text.js";
import type { ToolOptions } from "./contract.js";
import { ownTools } from "./own-tools.js";
import type { Source, Tool } from "./source.js";

/** The name under which OpenCode knows an MCP tool, and so the one that rules are written for. */
export const permissionOf = (server: string, name: string): string => `${server}_${name}`.replace(/[^\w-]/g, "_");

function suggestion(wrong: string, known: string[]): string {
  const near = nearest(wrong, known);
  return near ? `Did you mean "${near}"? ` : "";
}

/** Every namespace of `tools`. The sessions of a project share one connection to each MCP server. */
export class Toolbox {
  /** null for an MCP server, whose names it takes a connection to learn. */
  readonly names: Record<string, string[] | null>;
  readonly #sources = new Map<string, Promise<Source>>();
  #isClosed = false;

  constructor(
    private readonly options: ToolOptions,
    private readonly directory: string,
  ) {
    const { tools = {}, mcp = {} } = options;
    const twice = Object.keys(tools).find((name) => Object.hasOwn(mcp, name));
    if (twice) throw invalid(`"${twice}" is a name in both tools and mcp.`, "Rename one of them.");
    this.names = Object.fromEntries([
      ...Object.keys(mcp).map((name) => [name, null]),
      ...Object.entries(tools).map(([name, members]) => [name, Object.keys(members)]),
    ]);
  }

  async #open(name: string): Promise<Source> {
    const server = this.options.mcp?.[name];
    if (this.names[name] || !server) return ownTools(this.options.tools?.[name] ?? {});
    const { McpSource } = await import("./mcp/source.js");
    return new McpSource(name, server, this.directory);
  }

  async list(server: string, wanted?: string): Promise<Tool[]> {
    if (this.#isClosed) throw new CodeModeError("ABORTED", "this instance has been disposed.");
    if (!Object.hasOwn(this.names, server)) {
      const known = Object.keys(this.names);
      const all = known.length ? `The servers are ${some(known, 20)}.` : "None is configured.";
      throw invalid(`there is no server "${server}".`, suggestion(server, known) + all);
    }
    const source = this.#sources.get(server) ?? this.#open(server);
    this.#sources.set(server, source);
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
    this.#isClosed = true;
    await Promise.allSettled([...this.#sources.values()].map(async (source) => (await source).close?.()));
  }
}

// The tools of an MCP server that the host is connected to. The server runs once, and the host's switches hold.

import type { CallToolResult, Tool as McpTool } from "@modelcontextprotocol/client";
import { CodeModeError } from "../../core/errors.js";
import { parserOf } from "./mcp/schema.js";
import { resultOf } from "./mcp/values.js";
import type { LentConnection, LentTool, Source, Tool } from "./source.js";

export class LentSource implements Source {
  #tools: Tool[] = [];

  constructor(
    private readonly name: string,
    private readonly connection: LentConnection,
  ) {}

  async #requireConnection(): Promise<void> {
    const why = await this.connection.whyUnavailable();
    if (why === undefined) return;
    throw new CodeModeError(
      "ENOTCONN",
      `the server "${this.name}" is not available: ${why}`,
      "Tell the user if it is needed. Other servers are not affected.",
    );
  }

  #toTool({ name, description, inputSchema, outputSchema, call }: LentTool): Tool {
    return {
      name,
      description,
      schemas: async () => ({ input: inputSchema, output: outputSchema }),
      parse: parserOf({ name, inputSchema: inputSchema as McpTool["inputSchema"] }),
      call: async (input, { signal }) => {
        try {
          return resultOf((await call(input, signal)) as CallToolResult);
        } catch (error) {
          await this.#requireConnection();
          throw error;
        }
      },
    };
  }

  async list(wanted?: string): Promise<Tool[]> {
    if (this.#tools.some(({ name }) => name === wanted)) return this.#tools;
    await this.#requireConnection();
    this.#tools = (await this.connection.tools()).map((tool) => this.#toTool(tool));
    return this.#tools;
  }
}

import type { Command } from "commander";
import { configOption, dirOption, interruption, loadOptions } from "./settings.js";

async function mcp(flags: { dir: string; config?: string }): Promise<void> {
  const options = loadOptions(flags);
  const { serveMcp } = await import("../plugin/mcp/serve.js");
  await serveMcp(options, interruption());
}

export function register(program: Command): void {
  program
    .command("mcp")
    .description("serve the code_mode tool to an MCP client on standard input and output")
    .addOption(dirOption())
    .addOption(configOption())
    .action(mcp);
}

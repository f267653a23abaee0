import type { Command } from "commander";
import { configOption, interruption, loadOptions } from "./settings.js";

async function mcp(flags: { dir: string | undefined; config?: string }): Promise<void> {
  const options = loadOptions(flags);
  const { serveMcp } = await import("../plugin/mcp/serve.js");
  await serveMcp(options, interruption());
}

export function register(program: Command): void {
  program
    .command("mcp")
    .description("serve the code_mode tool to an MCP client on standard input and output")
    .option("--dir <folder>", "the project's folder (default: the client's root, or the current one)")
    .addOption(configOption())
    .action(mcp);
}

import type { Command } from "commander";

export function register(program: Command): void {
  program
    .command("install")
    .description("make OpenCode load the plugin")
    .option("--project", "for the current project only")
    .option("--exclusive", "hide OpenCode's file, shell and MCP tools, so that agents use code_mode")
    .action(async ({ project, exclusive }: { project?: boolean; exclusive?: boolean }) => {
      const { install } = await import("../plugin/opencode/install.js");
      const { thisCopy } = await import("./this-copy.js");
      const directory = project ? process.cwd() : undefined;
      const { spec, message } = install(thisCopy(), directory);
      console.log(message);
      const { setUpView } = await import("./install-view.js");
      console.log(await setUpView(spec, directory));
      if (!exclusive) return;
      const { turnOnExclusive } = await import("../plugin/opencode/exclusive/option.js");
      console.log(turnOnExclusive(directory));
    });
}

import type { Command } from "commander";

export function register(program: Command): void {
  program
    .command("install")
    .description("make OpenCode load this copy of the plugin")
    .option("--project", "for the current project only")
    .option("--exclusive", "hide OpenCode's file, shell and MCP tools, so that agents use code_mode")
    .action(async ({ project, exclusive }: { project?: boolean; exclusive?: boolean }) => {
      const { install } = await import("../plugin/opencode/install.js");
      console.log(install(project ? process.cwd() : undefined));
      const { setUpView } = await import("./install-view.js");
      console.log(await setUpView(project ? process.cwd() : undefined));
      if (!exclusive) return;
      const { turnOnExclusive } = await import("../plugin/opencode/exclusive/option.js");
      console.log(turnOnExclusive(project ? process.cwd() : undefined));
    });
}

import type { Command } from "commander";

export function register(program: Command): void {
  program
    .command("install")
    .description("make OpenCode load this copy of the plugin")
    .option("--project", "for the current project only")
    .action(async ({ project }: { project?: boolean }) => {
      const { install } = await import("../plugin/opencode/install.js");
      console.log(install(project ? process.cwd() : undefined));
      const { setUpView } = await import("./install-view.js");
      console.log(await setUpView(project ? process.cwd() : undefined));
    });
}

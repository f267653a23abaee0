import type { Command } from "commander";
import { dirOption } from "./settings.js";

async function doctor(flags: { dir: string; json?: boolean }): Promise<void> {
  const { examine } = await import("./doctor/examine.js");
  const findings = await examine(flags.dir);
  const lines = findings.flatMap((finding) => [
    `${finding.status.padEnd(8)}${finding.check}: ${finding.detail}`,
    ...(finding.status === "ok" ? [] : [`${"".padEnd(8)}${finding.remedy}`]),
  ]);
  console.log(flags.json ? JSON.stringify(findings) : lines.join("\n"));
  process.exitCode = findings.some(({ status }) => status === "problem") ? 1 : 0;
}

export function register(program: Command): void {
  program
    .command("doctor")
    .description("check the programs, OpenCode's config and the skills that the plugin depends on")
    .addOption(dirOption())
    .option("--json", "print the findings as JSON")
    .action(doctor);
}

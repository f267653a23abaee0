import type { Command } from "commander";
import { shownPath } from "../core/paths.js";
import { openProject } from "../core/project.js";
import { count } from "../core/text.js";
import { latestStanding, summaryOf } from "../host/journal/history.js";
import { recover } from "../host/journal/recover.js";
import { dirOption } from "./settings.js";

async function undo(runId: string | undefined, flags: { dir: string }): Promise<void> {
  const project = openProject(flags.dir);
  recover(project);
  const run = runId === undefined ? latestStanding(project, undefined, []) : summaryOf(project, runId);
  if (!run) return console.log("No run has changes to undo in this project.");
  const { createSdk } = await import("../runtime/direct-sdk.js");
  // Whoever types this command is the person who would be asked.
  const sdk = createSdk({ directory: flags.dir, ask: async () => true });
  const { restored, skipped } = await sdk.fs.undo(run.runId).finally(sdk.dispose);
  const created = new Set(
    run.changes.filter(({ kind }) => kind === "created").map(({ path }) => shownPath(project, path)),
  );
  for (const path of restored) console.log(`${created.has(path) ? "removed" : "restored"} ${path}`);
  for (const path of skipped) console.log(`skipped ${path}: it has changed since, or could not be put back`);
  console.log(`Run ${run.runId}: ${count(restored.length, "file")} restored, ${skipped.length} skipped.`);
}

export function register(program: Command): void {
  program
    .command("undo")
    .description("take back a run's changes")
    .argument("[run]", "its id; by default the latest whose changes still stand")
    .addOption(dirOption())
    .action(undo);
}

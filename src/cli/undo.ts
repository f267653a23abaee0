import type { Command } from "commander";
import { shownPath } from "../core/paths.js";
import { count } from "../core/text.js";
import { describeGitLine } from "../runtime/report/changes.js";
import { findRun, latestStanding } from "../workspace/journal/history.js";
import { print } from "./print.js";
import { gitOf, recoveredProject, undoCall } from "./recover.js";
import { dirOption } from "./settings.js";

async function undo(prefix: string | undefined, flags: { dir: string }): Promise<void> {
  const project = await recoveredProject(flags.dir);
  const run = prefix === undefined ? await latestStanding(project, gitOf(project)) : findRun(project, prefix);
  if (!run) return print("No run has changes to undo in this project.");
  const { openSdk } = await import("../runtime/direct-sdk.js");
  const notes: string[] = [];
  const note = (text: string): void => {
    notes.push(text);
  };
  // Whoever types this command is the person who would be asked.
  const sdk = openSdk({ directory: flags.dir, ask: async () => true }, { note, warn: note, undoCall });
  const { restored, skipped, git } = await sdk.fs.undo(run.runId).finally(sdk.dispose);
  const created = new Set(
    run.changes.filter(({ kind }) => kind === "created").map(({ path }) => shownPath(project, path)),
  );
  for (const path of restored) print(`${created.has(path) ? "removed" : "restored"} ${path}`);
  if (git) print(describeGitLine(git));
  for (const path of skipped) print(`skipped ${path}`);
  for (const text of notes) print(text);
  print(`Run ${run.runId}: ${count(restored.length, "file")} restored, ${skipped.length} skipped.`);
  if (skipped.length > 0 && restored.length === 0 && !git) process.exitCode = 1;
}

export function register(program: Command): void {
  program
    .command("undo")
    .description("take back a run's changes")
    .argument("[run]", "its id, or the start of that; by default the latest whose changes still stand")
    .addOption(dirOption())
    .action(undo);
}

import { once } from "node:events";
import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import { shownPath } from "../core/paths.js";
import type { Project } from "../core/project.js";
import { count } from "../core/text.js";
import { describeGitLine } from "../runtime/report/changes.js";
import { findRun, latestStanding, pastRuns, stillStands } from "../workspace/journal/history.js";
import { printRun } from "./history.js";
import { print } from "./print.js";
import { gitOf, recoveredProject, undoCall } from "./recover.js";
import { dirOption } from "./settings.js";

async function isConfirmed(project: Project, runId: string): Promise<boolean> {
  const run = [...pastRuns(project)].find(({ summary }) => summary.runId === runId);
  if (run) printRun(project, run, await stillStands(project, run, gitOf(project)), 20);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = once(terminal, "close").then(() => "");
  const answer = await Promise.race([terminal.question("Undo this run? [y/N] ").catch(() => ""), closed]);
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

async function undo(prefix: string | undefined, flags: { dir: string; yes?: boolean }): Promise<void> {
  const project = await recoveredProject(flags.dir);
  const run = prefix === undefined ? await latestStanding(project, gitOf(project)) : findRun(project, prefix);
  if (!run) return print("No run has changes to undo in this project.");
  // The latest run may be another conversation's.
  if (process.stdin.isTTY && !flags.yes && !(await isConfirmed(project, run.runId))) {
    process.exitCode = 1;
    return print("Nothing was undone.");
  }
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
    .option("-y, --yes", "do not ask first, even at a terminal")
    .addOption(dirOption())
    .action(undo);
}

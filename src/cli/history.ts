import type { Command } from "commander";
import { shownPath } from "../core/paths.js";
import { openProject } from "../core/project.js";
import { count, oneLine } from "../core/text.js";
import { diffsOf, type Summary, summaries, summaryOf } from "../host/journal/history.js";
import { recover } from "../host/journal/recover.js";
import { describeChange } from "../runtime/report/changes.js";
import { plainText } from "../runtime/report/truncate.js";
import { dirOption } from "./settings.js";

function heading({ runId, startedAt, status, changes, undoes, sessionID, description }: Summary): string {
  const about = undoes.length > 0 ? `undo of ${undoes.join(", ")}` : description;
  return [runId, startedAt.replace(/\.\d+/, ""), status, count(changes.length, "file"), sessionID, about ?? ""]
    .map((part) => oneLine(part, 100))
    .join("  ")
    .trim();
}

function history(runId: string | undefined, flags: { dir: string; diff?: boolean }): void {
  const project = openProject(flags.dir);
  recover(project);
  const runs = runId === undefined ? [...summaries(project)] : [summaryOf(project, runId)];
  // File names and contents are a script's, and must not reach the terminal as escapes.
  const print = (text: string): void => console.log(plainText(text));
  if (runs.length === 0) print("No run has changed files in this project.");
  for (const run of runs) {
    print(heading(run));
    const listed = runId === undefined && !flags.diff ? run.changes.slice(0, 5) : run.changes;
    for (const change of listed) print(`  ${describeChange({ ...change, path: shownPath(project, change.path) })}`);
    if (listed.length < run.changes.length) print(`  and ${run.changes.length - listed.length} more`);
    if (flags.diff) for (const { diff } of diffsOf(project, run)) print(diff.replace(/\n$/, ""));
  }
}

export function register(program: Command): void {
  program
    .command("history")
    .description("list the project's runs that changed files, newest first")
    .argument("[run]", "one run's id, to list all of its files")
    .option("--diff", "show the changes themselves")
    .addOption(dirOption())
    .action(history);
}

import type { Command } from "commander";
import { shownPath } from "../core/paths.js";
import type { Project } from "../core/project.js";
import { count, oneLine } from "../core/text.js";
import { describeChange, describeGitLine } from "../runtime/report/changes.js";
import type { PastRun } from "../workspace/journal/history.js";
import { diffsOf, findRun, pastRuns, stillStands } from "../workspace/journal/history.js";
import { print } from "./print.js";
import { gitOf, recoveredProject } from "./recover.js";
import { dirOption } from "./settings.js";

function heading(run: PastRun, stands: boolean): string {
  const { runId, startedAt, status, changes, undoes, sessionID, description } = run.summary;
  const about = [description, undoes.length > 0 && `undo of ${undoes.join(", ")}`].filter(Boolean).join(": ");
  const standing = stands ? "stands" : "undone";
  return [runId, startedAt.replace(/\.\d+/, ""), status, standing, count(changes.length, "file"), sessionID, about]
    .map((part) => oneLine(part, 100))
    .join("  ")
    .trim();
}

export function printRun(project: Project, run: PastRun, stands: boolean, maxFiles: number): void {
  const { changes, git } = run.summary;
  print(heading(run, stands));
  const listed = changes.slice(0, maxFiles);
  for (const change of listed) print(`  ${describeChange({ ...change, path: shownPath(project, change.path) })}`);
  if (listed.length < changes.length) print(`  and ${changes.length - listed.length} more`);
  if (git) print(`  ${describeGitLine(git)}`);
}

async function history(prefix: string | undefined, flags: { dir: string; diff?: boolean }): Promise<void> {
  const project = await recoveredProject(flags.dir);
  const wanted = prefix === undefined ? undefined : findRun(project, prefix).runId;
  const runs = [...pastRuns(project)].filter(({ summary }) => wanted === undefined || summary.runId === wanted);
  if (runs.length === 0) print("No run has changed files in this project.");
  const gitNow = gitOf(project);
  for (const run of runs) {
    const { runId, changes } = run.summary;
    const maxFiles = wanted === undefined && !flags.diff ? 5 : Infinity;
    printRun(project, run, await stillStands(project, run, gitNow), maxFiles);
    const diffs = flags.diff
      ? diffsOf(
          project,
          runId,
          changes.map(({ path }) => path),
        )
      : [];
    for (const { diff } of diffs) print(diff.replace(/\n$/, ""));
  }
}

export function register(program: Command): void {
  program
    .command("history")
    .description("list the project's runs that changed files or git's state, newest first")
    .argument("[run]", "one run's id, or its start, to list all of its files")
    .option("--diff", "show the changes themselves")
    .addOption(dirOption())
    .action(history);
}

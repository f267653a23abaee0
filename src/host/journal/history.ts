// The project's runs that changed files: a journal and a summary for each.
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { CodeModeError, invalid } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import { shownPath } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import type { Change } from "../types.js";
import { unifiedDiff } from "./diff.js";
import { type Header, Journal, journalFormat } from "./journal.js";

export interface Summary extends Omit<Header, "owner"> {
  /** The run's status, or "interrupted" if its host died. */
  status: string;
  /** The runs that it took back. */
  undoes: string[];
  /** It changed nothing else. */
  isUndo: boolean;
  /** With absolute paths. */
  changes: Change[];
}

const runsFolder = ({ records }: Project): string => join(records, "runs");
export const journalFile = (project: Project, runId: string): string => join(runsFolder(project), `${runId}.journal`);
export const summaryFile = (project: Project, runId: string): string => join(runsFolder(project), `${runId}.json`);

let lastTime = 0;
/** Ids sort by time. */
export function newRunId(): string {
  lastTime = Math.max(lastTime + 1, Date.now() * 36);
  return lastTime.toString(36).padStart(10, "0") + randomBytes(2).toString("hex");
}

/** Newest first. */
export function runIds(project: Project, ending: ".journal" | ".json"): string[] {
  if (!statSync(runsFolder(project), { throwIfNoEntry: false })) return [];
  const names = readdirSync(runsFolder(project)).filter((name) => name.endsWith(ending));
  return names
    .map((name) => name.slice(0, -ending.length))
    .sort()
    .reverse();
}

export function summaryOf(project: Project, runId: string): Summary {
  if (!/^\w+$/.test(runId) || !statSync(summaryFile(project, runId), { throwIfNoEntry: false })) {
    throw invalid(
      `no run ${JSON.stringify(runId)} has changed files in this project.`,
      "code-mode history lists those that have.",
    );
  }
  const summary: Summary = JSON.parse(readFileSync(summaryFile(project, runId), "utf8"));
  if (summary.format === journalFormat) return summary;
  throw new CodeModeError("UNSUPPORTED", `run ${runId} was recorded by a newer version.`, "Update opencode-code-mode.");
}

/** Newest first. One that is damaged, or of a newer format, is passed over. */
export function* summaries(project: Project): Generator<Summary> {
  for (const runId of runIds(project, ".json")) {
    try {
      yield summaryOf(project, runId);
    } catch {}
  }
}

/** The latest run whose changes still stand. Undos are passed over, so that each call goes one run further back. */
export function latestStanding(
  project: Project,
  sessionID: string | undefined,
  alreadyUndone: string[],
): Summary | undefined {
  const undone = new Set(alreadyUndone);
  for (const summary of summaries(project)) {
    if (undone.has(summary.runId)) continue;
    for (const runId of summary.undoes) undone.add(runId);
    if (!summary.isUndo && (sessionID === undefined || summary.sessionID === sessionID)) return summary;
  }
  return undefined;
}

/** A unified diff for each change, made as it is asked for. */
export function* diffsOf(
  project: Project,
  { runId, changes }: Pick<Summary, "runId" | "changes">,
): Generator<{ path: string; diff: string }> {
  if (changes.length === 0 || !statSync(journalFile(project, runId), { throwIfNoEntry: false })) return;
  const journal = Journal.open(journalFile(project, runId), runId);
  try {
    for (const change of changes) {
      const track = journal.tracks.get(change.path);
      const path = shownPath(project, change.path);
      if (track) yield { path, diff: unifiedDiff(path, journal.load(track.before), journal.load(track.after)) };
    }
  } finally {
    journal.close();
  }
}

/** Removes the oldest runs beyond the limits of number, age and size. The newest always stays. */
export function prune(project: Project): void {
  let bytes = 0;
  for (const [index, runId] of runIds(project, ".json").entries()) {
    const stat = statSync(journalFile(project, runId), { throwIfNoEntry: false });
    bytes += stat?.size ?? 0;
    const isOld = Date.now() - (stat?.mtimeMs ?? 0) > limits.journalAgeMs;
    if (index === 0 || (index < limits.journalRuns && bytes <= limits.journalTotalBytes && !isOld)) continue;
    rmSync(journalFile(project, runId), { force: true });
    rmSync(summaryFile(project, runId), { force: true });
  }
}

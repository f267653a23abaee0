// The host's half of the view: it keeps a record of each run up to date, and clears old ones away.

import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { namesOf, savePrivately } from "../../core/files.js";
import { recordOf } from "../../core/liveness.js";
import { attempt, ignoring } from "../../core/trace.js";
import type { Authority } from "../../policy/authority.js";
import type { Engine, Report } from "../../runtime/engine.js";
import type { RunHooks } from "../../runtime/run.js";
import { removeFolder } from "../../runtime/scratch.js";
import type { RunOptions } from "../../runtime/types.js";
import { format, type Progress, type RunRecord, runFiles, sessionFolder, viewFolder } from "./record.js";
import { asLine, asText, summarizeActivity, summarizeReport } from "./summarize.js";

const kept = { runs: 20, changingRuns: 200, sessions: 50, ms: 7 * 24 * 60 * 60 * 1000 };

type AskingHooks = RunHooks & { authority: Authority & Required<Pick<Authority, "ask">> };

type Origin = Pick<RunRecord, "directory" | "turn">;

let runCount = 0;

export const eraseRuns = (sessionID: string): Promise<void> => removeFolder(sessionFolder(sessionID));

const isNewer = (file: string): boolean =>
  attempt("reading a run of the view", () => JSON.parse(readFileSync(file, "utf8")).format > format) === true;

async function eraseOldSessions(): Promise<void> {
  const newestFirst = namesOf(viewFolder())
    .map((name) => join(viewFolder(), name))
    .map((folder) => ({ folder, usedAt: statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.usedAt - a.usedAt);
  for (const [rank, { folder, usedAt }] of newestFirst.entries()) {
    const isDue = rank >= kept.sessions || Date.now() - usedAt > kept.ms;
    if (isDue && !namesOf(folder).some((name) => isNewer(join(folder, name)))) await removeFolder(folder);
  }
}

/** Runs that changed files stay longer, since the conversation's net changes are made of them. */
function eraseOldRuns(sessionID: string): void {
  const files = runFiles(sessionID);
  for (const old of files.slice(0, -kept.changingRuns)) rmSync(old, { force: true });
  // Each earlier one was looked at when it was in this place.
  const due = files.at(-kept.runs - 1);
  if (due && !JSON.parse(readFileSync(due, "utf8")).outcome?.fileCount) rmSync(due, { force: true });
}

/** Saves a new record, and returns the function that adds to it. A view that cannot be saved never fails a run. */
function startRecord(
  sessionID: string,
  code: unknown,
  description: unknown,
  origin: Origin,
): (more: Partial<RunRecord>) => void {
  const startedAt = Date.now();
  const file = join(sessionFolder(sessionID), `${startedAt}-${String(runCount++).padStart(6, "0")}.json`);
  // The arguments are a model's, and have not been checked yet.
  const start: RunRecord = {
    format,
    host: recordOf(process.pid),
    startedAt,
    ...origin,
    description: typeof description === "string" ? asLine(description) : "",
    code: typeof code === "string" ? asText(code) : "",
  };
  let saved = "";
  const save = (more: Partial<RunRecord>): void => {
    const text = JSON.stringify({ ...start, ...more });
    if (text !== saved) attempt("saving a run for the view", () => savePrivately(file, text));
    saved = text;
  };
  save({});
  attempt("erasing old runs of the view", () => eraseOldRuns(sessionID));
  return save;
}

/** `engine.run`, with the run shown in the view. */
export async function runInView(
  engine: Engine,
  code: string,
  options: RunOptions & { sessionID: string },
  hooks: AskingHooks,
  origin: Origin = {},
): Promise<Report> {
  const save = startRecord(options.sessionID, code, options.description, origin);
  const erasing = eraseOldSessions().catch(ignoring("erasing old sessions of the view"));
  let prompts = 0;
  let progress: Progress | undefined = { isAsking: false, waits: [], waitCount: 0, lastLogs: [] };
  // Edits are asked about once the script has ended, when no more activity is reported.
  const saveProgress = (): void => progress && save({ progress: { ...progress, isAsking: prompts > 0 } });
  const ask: Authority["ask"] = async (...request) => {
    prompts++;
    saveProgress();
    try {
      return await hooks.authority.ask(...request);
    } finally {
      prompts--;
      saveProgress();
    }
  };
  const report = await engine.run(code, options, {
    ...hooks,
    authority: { ...hooks.authority, ask },
    onActivity(activity) {
      progress &&= summarizeActivity(activity, prompts > 0);
      saveProgress();
    },
  });
  // The prompt of a cancelled run may close after this.
  progress = undefined;
  save({ outcome: await summarizeReport(report) });
  await erasing;
  return report;
}

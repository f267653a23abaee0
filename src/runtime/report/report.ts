import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { defaults } from "../../core/limits.js";
import { shownPath } from "../../core/paths.js";
import { clip } from "../../core/text.js";
import { unpack } from "../../core/values.js";
import { diffsOf, newRunId } from "../../host/journal/history.js";
import type { Sealed } from "../../host/journal/seal.js";
import type { Scope } from "../../host/scope.js";
import type { Compiled } from "../compile/transpile.js";
import type { RunSettings } from "../options.js";
import { Transcript } from "../transcript.js";
import type { RunResult } from "../types.js";
import { failed, type Verdict } from "../verdict.js";
import { summarizeChanges } from "./changes.js";
import { describeFailure } from "./failure.js";
import { renderOutput } from "./output.js";
import { plainText } from "./truncate.js";

export interface Report {
  result: RunResult;
  /** A person said no, and a host that can stop its agent should. */
  refused: boolean;
  /** The call itself was wrong, and no script ran. */
  isBadCall: boolean;
  /** Of the first changed files, within a fixed size. */
  diffs(): { path: string; diff: string }[];
}

interface Ended {
  runId: string;
  verdict: Verdict;
  settings: Pick<RunSettings, "code" | "maxOutputLines" | "maxOutputChars">;
  transcript: Transcript;
  startedAt: number;
  scope?: Scope;
  compiled?: Compiled;
  sealed?: Sealed;
  isRefused?: boolean;
}

const diffLimits = { files: 50, charsEach: 20_000, chars: 200_000 };

function boundedDiffs({ scope, sealed }: Ended): { path: string; diff: string }[] {
  const diffs: { path: string; diff: string }[] = [];
  let room = diffLimits.chars;
  for (const { path, diff } of scope && sealed ? diffsOf(scope.site.project, sealed) : []) {
    diffs.push({ path, diff: clip(diff, Math.min(room, diffLimits.charsEach)) });
    room -= Math.min(diff.length, diffLimits.charsEach);
    if (diffs.length === diffLimits.files || room < 1_000) break;
  }
  return diffs;
}

/** The bytes come from the script, so they may be anything. */
function returnedValue(data: Buffer | undefined): unknown {
  try {
    return data && unpack(data);
  } catch {
    return undefined;
  }
}

function keepWhole({ scope, runId }: Ended, text: string): string | undefined {
  const file = scope && join(scope.session.tmp, `${runId}.txt`);
  try {
    // "wx" follows no link that a command may have left there.
    if (file) writeFileSync(file, text, { flag: "wx" });
    return file;
  } catch {
    return undefined;
  }
}

export async function report(ended: Ended): Promise<Report> {
  const { runId, verdict, settings, transcript, scope, sealed } = ended;
  const failure = await describeFailure(verdict, settings.code, ended.compiled);
  const changes = scope
    ? (sealed?.changes ?? []).map((change) => ({ ...change, path: shownPath(scope.site.project, change.path) }))
    : [];
  const notes = transcript.notes.map((note) => plainText(note).replaceAll("\n", " "));
  const { logs, display } = transcript;
  const parts = { logs, display, failure, notes, changes: summarizeChanges(changes) };
  const result: RunResult = {
    runId,
    success: verdict.status === "ok",
    status: verdict.status,
    output: renderOutput(parts, settings.maxOutputLines, settings.maxOutputChars, (text) => keepWhole(ended, text)),
    logs,
    result: returnedValue(transcript.result),
    ...(failure && { error: failure.error }),
    notes,
    changes,
    commands: scope?.commands.records ?? [],
    images: scope?.images ?? [],
    confined: scope?.bwrap !== undefined,
    durationMs: Math.round(performance.now() - ended.startedAt),
  };
  return { result, refused: ended.isRefused ?? false, isBadCall: false, diffs: () => boundedDiffs(ended) };
}

/** The report for a call that was refused before it became a run. */
export async function refusalReport(error: unknown): Promise<Report> {
  const settings = { code: "", maxOutputLines: defaults.maxOutputLines, maxOutputChars: defaults.maxOutputChars };
  const made = await report({
    runId: newRunId(),
    verdict: failed(error),
    settings,
    transcript: new Transcript(0),
    startedAt: performance.now(),
  });
  return { ...made, isBadCall: true };
}

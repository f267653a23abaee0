import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { defaults, limits } from "../../core/limits.js";
import { shownPath } from "../../core/paths.js";
import { mapInSlices, yieldIfDue } from "../../core/queues.js";
import { attempt, ignoring } from "../../core/trace.js";
import { unpack } from "../../core/values.js";
import type { WatchedCommand } from "../../sandbox/commands.js";
import type { Call } from "../../sdk/handler.js";
import type { SealedChange } from "../../workspace/journal/history.js";
import { newRunId } from "../../workspace/journal/history.js";
import type { UsedFork } from "../../workspace/workspace.js";
import type { Writer } from "../../workspace/writer/client.js";
import type { EsbuildShare } from "../compile/esbuild.js";
import type { Compiled } from "../compile/transpile.js";
import type { Masks } from "../masks/masks.js";
import type { RunSettings } from "../options.js";
import { textOf } from "../pieces.js";
import { Transcript } from "../transcript.js";
import type { RunResult } from "../types.js";
import { failed, type Verdict } from "../verdict.js";
import { shortPath, summarizeRun } from "./changes.js";
import { diffRows, withoutPrinted } from "./diff-rows.js";
import { describeFailure } from "./failure.js";
import { maskedCommands, maskedDiffs, maskedFailure, maskedOutputs, maskedPieces } from "./masked.js";
import { noteAsLine, withoutRepeats } from "./notes.js";
import { type Parts, renderOutput } from "./output.js";
import { review } from "./review.js";
import type { Budget } from "./truncate.js";

export interface Report {
  result: RunResult;
  /** A person said no, and a host that can stop its agent should. */
  refused: boolean;
  /** The call itself was wrong, and no script ran. */
  isBadCall: boolean;
  /** What `output` is made of, uncut. */
  parts: Parts;
  /** Of the first changed files, within a fixed size. */
  diffs(): Promise<{ path: string; diff: string }[]>;
  /** For a run that is watched: the masked output of `result.commands`, by index, and its forks. */
  watched(): Promise<{ commands: Map<number, WatchedCommand>; forks: Map<string, UsedFork> }>;
}

interface Ended {
  runId: string;
  verdict: Verdict;
  settings: Pick<RunSettings, "code" | "inputs" | "maxOutputLines" | "maxOutputChars"> & { maxOutputBytes: number };
  /** What holds even for what the script asked to read, besides the host's own limit. */
  readingLimits?: { lines?: number; chars?: number };
  transcript: Transcript;
  startedAt: number;
  services?: Pick<
    Call,
    "project" | "session" | "commands" | "images" | "enforcer" | "agents" | "access" | "forks" | "workspace"
  > & {
    masks: Masks;
  };
  computed?: Map<string, string>;
  esbuild?: EsbuildShare;
  writer?: Writer;
  compiled?: Compiled;
  /** With absolute paths. */
  changes?: SealedChange[];
  git?: string;
  isRefused?: boolean;
}

/** The diff under `[Changes]` is never cut with the rest, so it must leave most of a small output to the script. */
const diffBudget = ({ lines, chars, bytes }: Budget): Budget => ({
  lines: Math.min(60, Math.floor(lines / 3)),
  chars: Math.min(2_400, chars / 4),
  bytes: bytes / 4,
});

const diffFiles = 50;
const diffChars = { charsEach: 20_000, chars: 200_000 };

async function boundedDiffs({
  runId,
  writer,
  services,
  changes = [],
}: Ended): Promise<{ path: string; diff: string }[]> {
  if (!writer || !services || changes.length === 0) return [];
  const mayShow = ({ path, movedFrom = path }: SealedChange): boolean =>
    services.access.mayShow(path) && services.access.mayShow(movedFrom);
  const paths = changes
    .slice(0, diffFiles)
    .filter(mayShow)
    .map(({ path }) => path);
  const reply = await writer.diffs({ runId, paths, ...diffChars }).catch(ignoring("making a run's diffs"));
  return maskedDiffs(reply?.diffs ?? [], services.masks);
}

/** The bytes come from the script, so they may be anything. */
function returnedValue(data: Buffer | undefined): unknown {
  return data && attempt("reading a return value", () => unpack(data));
}

function keepWhole({ services, runId }: Ended, text: string): string | undefined {
  if (!services) return undefined;
  const file = join(services.session.tmp, `${runId}.txt`);
  return attempt("keeping a long output", () => {
    // "wx" follows no link that a command may have left there.
    writeFileSync(file, text, { flag: "wx" });
    return file;
  });
}

export async function report(ended: Ended): Promise<Report> {
  const { runId, verdict, settings, transcript, services, git } = ended;
  const changes = ended.changes ?? [];
  const commands = services?.commands.records ?? [];
  const masks = services?.masks;
  if (changes.length + commands.length > 0) await masks?.reload();
  const described = await describeFailure(verdict, settings.code, ended.compiled);
  const failure = described && masks ? await maskedFailure(described, settings, masks) : described;
  const show = (path: string): string => (services ? shownPath(services.project, path) : path);
  const shown = await mapInSlices(changes, ({ movedFrom: _from, movedWith: _lines, ...change }) => ({
    ...change,
    path: show(change.path),
  }));
  const { writer, esbuild, computed } = ended;
  const reviewed =
    services && writer && esbuild && computed && verdict.status !== "aborted"
      ? await review({ runId, changes, computed, services, writer, esbuild })
      : undefined;
  const allNotes = [...transcript.notes, ...(reviewed?.notes ?? [])];
  const notes = (await masks?.applyToExcerpts(allNotes)) ?? allNotes;
  const summary = shown.length > 0 || git ? `${await summarizeRun(changes, git, show)} (run ${runId})` : "";
  // Masks go in before any of this is folded, cut or kept in a file.
  const { pieces } = transcript;
  const texts = [textOf(pieces.logs), textOf(pieces.value), summary];
  const [logged = "", display = "", changed = ""] = (await masks?.apply(texts)) ?? texts;
  const printed = { logs: [logged], display: transcript.display === undefined ? undefined : display };
  const parts = {
    ...printed,
    pieces: await maskedPieces(pieces, { logs: logged, value: display }, masks),
    failure,
    notes: notes.map(noteAsLine),
    changes: changed,
  };
  // Each of these can take many milliseconds, so each gets a turn of its own if it needs one.
  await yieldIfDue();
  const budget = {
    lines: Math.min(settings.maxOutputLines, limits.outputLines),
    chars: settings.maxOutputChars,
    bytes: settings.maxOutputBytes,
  };
  const withReadings = {
    lines: Math.min(ended.readingLimits?.lines ?? Infinity, limits.outputLines),
    chars: Math.min(ended.readingLimits?.chars ?? Infinity, budget.bytes),
    bytes: budget.bytes,
  };
  if (reviewed) {
    // Only a diff that survives the output's cut stands in for ours.
    const mayHaveDiff = reviewed.hunks.length > 0 && [logged, display].some((text) => text.includes("@@ -"));
    const hunks = withoutPrinted(
      reviewed.hunks,
      mayHaveDiff ? renderOutput(parts, budget, () => undefined, withReadings) : "",
    );
    const rows = await diffRows({ ...reviewed, hunks }, diffBudget(budget), (path) => shortPath(show(path)));
    const text = rows.join("\n");
    if (text) parts.changes += `\n${(await masks?.mask(text)) ?? text}`;
  }
  const rendered = renderOutput(parts, budget, (text) => keepWhole(ended, text), withReadings);
  const exitCodes = commands.map(({ exitCode }) => exitCode);
  const { output, notes: news } = withoutRepeats(rendered, notes, exitCodes);
  await yieldIfDue();
  const result: RunResult = {
    runId,
    success: verdict.status === "ok",
    status: verdict.status,
    output,
    logs: transcript.logs,
    result: returnedValue(transcript.result),
    ...(failure && { error: failure.error }),
    notes: notes.map(noteAsLine),
    changes: shown,
    ...(git && { git }),
    commands: masks ? await maskedCommands(commands, masks) : commands,
    images: services?.images ?? [],
    agents: services?.agents.started ?? 0,
    confined: services?.enforcer !== undefined,
    durationMs: Math.round(performance.now() - ended.startedAt),
  };
  let diffs: ReturnType<Report["diffs"]> | undefined;
  return {
    result,
    parts: { ...parts, notes: news },
    refused: ended.isRefused ?? false,
    isBadCall: false,
    diffs: () => (diffs ??= boundedDiffs(ended)),
    watched: async () => ({
      commands: services ? await maskedOutputs(services.commands.watched, services.masks) : new Map(),
      forks: services?.forks.used ?? new Map(),
    }),
  };
}

/** The report for a call that was refused before it became a run. */
export async function refusalReport(error: unknown): Promise<Report> {
  const settings = {
    code: "",
    inputs: [],
    maxOutputLines: defaults.maxOutputLines,
    maxOutputChars: defaults.maxOutputChars,
    maxOutputBytes: limits.outputBytes,
  };
  const made = await report({
    runId: newRunId(),
    verdict: failed(error),
    settings,
    transcript: new Transcript(0),
    startedAt: performance.now(),
  });
  return { ...made, isBadCall: true };
}

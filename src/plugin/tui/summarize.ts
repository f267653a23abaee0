// Cuts what a run has said and done down to a record's size, as text that is safe to draw.

import { clip, oneLine, tail } from "../../core/text.js";
import type { Report } from "../../runtime/engine.js";
import { aroundFailures, causesIn } from "../../runtime/report/failure-lines.js";
import { plainText } from "../../runtime/report/truncate.js";
import type { Activity } from "../../runtime/supervisor.js";
import type { FinishedCommand, Progress, RunEnding, Wait } from "./record.js";

const most = { waits: 4, lines: 12, lineChars: 300, files: 200, commands: 200, textChars: 20_000 };
const ofOutput = { charsEach: 8_000, chars: 200_000, lines: 100, causeLines: 3 };

const withoutReturns = (text: string): string => plainText(text).replaceAll("\r", "");

export const asLine = (text: string): string => oneLine(plainText(clip(text, most.textChars)), most.lineChars);

export const asText = (text: string): string => withoutReturns(clip(text, most.textChars));

/** As a terminal would leave them: of a line that was drawn several times, the last drawing. */
function drawnLines(text: string): string[] {
  return plainText(text)
    .split("\n")
    .map((line) => line.split("\r").findLast((drawing) => drawing.trim() !== "") ?? "")
    .filter((line) => line !== "")
    .map((line) => clip(line, most.lineChars));
}

const lastLines = (text: string): string[] => drawnLines(text).slice(-most.lines);

function summarizeOutput(output: string, hasFailed: boolean, chars: number): Pick<FinishedCommand, "output" | "cause"> {
  const lines = drawnLines(output);
  const text = lines.join("\n");
  const end = tail(lines.slice(-ofOutput.lines).join("\n"), chars);
  const shortened = end === text ? text : `…\n${end}`;
  if (!hasFailed) return { output: shortened };
  const failures = [...new Set(causesIn(lines).map((line) => line.trim()))];
  const around = end === text ? undefined : aroundFailures(text, { lines: ofOutput.lines, chars, bytes: Infinity });
  return {
    output: around?.text ?? shortened,
    cause: failures.length > 0 ? failures.slice(0, ofOutput.causeLines) : lines.slice(-ofOutput.causeLines),
  };
}

export function summarizeActivity({ waitingOn, commands, logged }: Activity, isAsking: boolean): Progress {
  const running = commands
    .slice(0, most.waits)
    .map(({ command, tail }): Wait => ({ what: `$ ${asLine(command)}`, lastLines: lastLines(tail) }));
  const calls = waitingOn.slice(0, most.waits).map((call): Wait => ({ what: asLine(call), lastLines: [] }));
  return {
    isAsking,
    // Each command is also an open call, so the two lists would name it twice.
    waits: running.length > 0 ? running : calls,
    waitCount: Math.max(waitingOn.length, commands.length),
    lastLogs: lastLines(logged),
  };
}

export async function summarizeReport(report: Report): Promise<RunEnding> {
  const { runId, status, error, changes, commands, output } = report.result;
  const diffs = new Map((await report.diffs()).map(({ path, diff }) => [path, withoutReturns(diff)]));
  const watched = await report.watched();
  const forkAt = new Map(Array.from(watched.forks, ([id, { place }]) => [place, id]));
  const listed = commands.slice(0, most.commands);
  const chars = Math.min(ofOutput.charsEach, Math.floor(ofOutput.chars / listed.length));
  const finished = listed.map((record, index): FinishedCommand => {
    const { output = "", place = "", obstacle } = watched.commands.get(index) ?? {};
    const printed = summarizeOutput(output, record.exitCode !== 0, chars);
    // The command's own words would blame a login or a file that is in order.
    if (obstacle) printed.cause?.unshift(asLine(obstacle));
    return { ...record, ...printed, command: asLine(record.command), fork: forkAt.get(place) };
  });
  return {
    runId,
    status: report.refused ? "refused" : status,
    endedAt: Date.now(),
    error: error && { message: asText(error.message), line: error.line },
    files: changes
      .slice(0, most.files)
      .map((change) => ({ ...change, path: asLine(change.path), diff: diffs.get(change.path) })),
    fileCount: changes.length,
    commands: finished,
    commandCount: commands.length,
    forks: Array.from(watched.forks, ([id, { isApplied }]) => ({ id, isApplied })),
    output: asText(output),
  };
}

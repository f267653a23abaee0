// Cuts what a run has said and done down to a record's size, as text that is safe to draw.

import { clip, oneLine } from "../../core/text.js";
import type { Report } from "../../runtime/engine.js";
import { plainText } from "../../runtime/report/truncate.js";
import type { Activity } from "../../runtime/supervisor.js";
import type { Progress, RunEnding, Wait } from "./record.js";

const most = { waits: 4, lines: 12, lineChars: 300, files: 200, commands: 200, textChars: 20_000 };

const withoutReturns = (text: string): string => plainText(text).replaceAll("\r", "");

export const asLine = (text: string): string => oneLine(plainText(clip(text, most.textChars)), most.lineChars);

export const asText = (text: string): string => withoutReturns(clip(text, most.textChars));

/** As a terminal would leave them: of a line that was drawn several times, the last drawing. */
function lastLines(text: string): string[] {
  return plainText(text)
    .split("\n")
    .map((line) => line.split("\r").findLast((drawing) => drawing.trim() !== "") ?? "")
    .filter((line) => line !== "")
    .slice(-most.lines)
    .map((line) => clip(line, most.lineChars));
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
  return {
    runId,
    status: report.refused ? "refused" : status,
    endedAt: Date.now(),
    error: error && { message: asText(error.message), line: error.line },
    files: changes
      .slice(0, most.files)
      .map((change) => ({ ...change, path: asLine(change.path), diff: diffs.get(change.path) })),
    fileCount: changes.length,
    commands: commands.slice(0, most.commands).map((record) => ({ ...record, command: asLine(record.command) })),
    commandCount: commands.length,
    output: asText(output),
  };
}

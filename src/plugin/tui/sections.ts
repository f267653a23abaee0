// The parts of the view below its heading.

import { pathToFiletype } from "@opentui/core";
import { count } from "../../core/text.js";
import type { CommandRecord } from "../../sandbox/commands.js";
import { type Child, column, type Look, label, line, paragraph, patch, row, script } from "./elements.js";
import { briefPatch, wholePatch } from "./patches.js";
import type { ChangedFile, Progress, RunEnding } from "./record.js";

/** How many of each thing are drawn. */
export interface Room {
  isOpen: boolean;
  scriptLines: number;
  outputLines: number;
  errorLines: number;
  files: number;
  diffRows: number;
  commands: number;
}

export const openRoom: Room = {
  isOpen: true,
  scriptLines: Infinity,
  outputLines: Infinity,
  errorLines: Infinity,
  files: Infinity,
  diffRows: Infinity,
  commands: Infinity,
};
export const compactRoom: Room = {
  isOpen: false,
  scriptLines: 5,
  outputLines: 4,
  errorLines: 3,
  files: 3,
  diffRows: 3,
  commands: 2,
};
/** For a terminal of few rows. */
export const tightRoom: Room = { ...compactRoom, scriptLines: 2, errorLines: 1, files: 2, diffRows: 0, commands: 1 };

const letters = { created: "A", modified: "M", deleted: "D" };

export const seconds = (ms: number): string => `${(ms / 1000).toFixed(1)} s`;

const more = (left: number, noun: string, { muted }: Look): Child =>
  left > 0 && line(`… ${count(left, `more ${noun}`)}`, muted);

export function scriptSection(code: string, room: Room, look: Look): Child {
  const lines = code.trimEnd().split("\n");
  const shown = lines.slice(0, room.scriptLines);
  return [script(shown.join("\n"), room.isOpen, look), more(lines.length - shown.length, "line", look)];
}

export function progressSection({ waits, waitCount, lastLogs }: Progress, room: Room, look: Look): Child {
  const shown = waits.slice(0, room.commands);
  const output = (lines: string[], rows: number): Child =>
    column({ paddingLeft: 2 }, ...lines.slice(-rows).map((text) => line(text, look.muted)));
  const hasOutput = shown.some(({ lastLines }) => lastLines.length > 0);
  return [
    (room.isOpen || !hasOutput) && output(lastLogs, room.outputLines),
    shown.map(({ what, lastLines }) => [
      line(what, look.text),
      output(lastLines, Math.ceil(room.outputLines / shown.length)),
    ]),
    more(waitCount - shown.length, "call", look),
  ];
}

function errorSection({ error }: RunEnding, code: string, room: Room, look: Look): Child {
  if (!error) return undefined;
  const source = error.line && code.split("\n")[error.line - 1];
  const message = error.message.split("\n").slice(0, room.errorLines);
  return [
    room.isOpen ? paragraph(error.message, look.error) : message.map((text) => line(text, look.error)),
    Boolean(source) && line(`line ${error.line}: ${String(source).trim()}`, look.muted),
  ];
}

function fileSection({ kind, path, added, removed, by, diff }: ChangedFile, room: Room, look: Look): Child {
  const drawn = diff && room.diffRows > 0 && (room.isOpen ? wholePatch(diff) : briefPatch(diff, room.diffRows));
  const remarks = [
    by === "command" && "by a command",
    drawn && drawn.omitted > 0 && count(drawn.omitted, "more line"),
    room.isOpen && !diff && "no diff was kept",
    room.isOpen && diff && !diff.endsWith("\n") && "the diff is cut short",
  ];
  const heading = row(
    line(`${letters[kind]} ${path}`, look.text),
    added > 0 && label(`+${added}`, look.added),
    removed > 0 && label(`-${removed}`, look.removed),
    label(remarks.filter(Boolean).join(" · "), look.muted),
  );
  const body = drawn ? patch(drawn.text, pathToFiletype(path), room.isOpen, look) : undefined;
  return column({ marginTop: room.isOpen ? 1 : 0 }, heading, body);
}

function commandRow({ command, exitCode, durationMs }: CommandRecord, look: Look): Child {
  return row(
    line(`$ ${command}`, look.text),
    label(`exit ${exitCode}`, exitCode === 0 ? look.muted : look.error),
    label(`· ${seconds(durationMs)}`, look.muted),
  );
}

/** The last ones, unless that would leave out one that failed. */
function chosenCommands(commands: CommandRecord[], room: Room): CommandRecord[] {
  const byWeight = commands.toSorted((a, b) => Number(a.exitCode !== 0) - Number(b.exitCode !== 0));
  const chosen = new Set(byWeight.slice(-room.commands));
  return commands.filter((command) => chosen.has(command));
}

export function outcomeSection(outcome: RunEnding, code: string, room: Room, look: Look): Child {
  const files = outcome.files.slice(0, room.files);
  const commands = chosenCommands(outcome.commands, room);
  const gap = { marginTop: room.isOpen ? 1 : 0 };
  return [
    column(outcome.error ? gap : {}, errorSection(outcome, code, room, look)),
    files.map((file) => fileSection(file, room, look)),
    more(outcome.fileCount - files.length, "file", look),
    column(commands.length > 0 ? gap : {}, ...commands.map((command) => commandRow(command, look))),
    more(outcome.commandCount - commands.length, "command", look),
    room.isOpen &&
      column(gap, line(`Result of run ${outcome.runId}`, look.text), paragraph(outcome.output, look.muted)),
  ];
}

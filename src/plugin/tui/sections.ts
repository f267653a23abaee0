// The parts of the view below its heading.

import { pathToFiletype } from "@opentui/core";
import { count, some } from "../../core/text.js";
import { type Child, column, type Look, label, line, paragraph, patch, row, script } from "./elements.js";
import type { NetFile } from "./net-files.js";
import { briefPatch, wholePatch } from "./patches.js";
import type { FinishedCommand, Progress, RunEnding, ShownFork } from "./record.js";
import type { Work } from "./work.js";

/** How many of each thing are drawn. */
export interface Room {
  isOpen: boolean;
  scriptLines: number;
  outputLines: number;
  errorLines: number;
  files: number;
  diffRows: number;
  commands: number;
  forks: number;
}

export const openRoom: Room = {
  isOpen: true,
  scriptLines: Infinity,
  outputLines: Infinity,
  errorLines: Infinity,
  files: Infinity,
  diffRows: Infinity,
  commands: Infinity,
  forks: Infinity,
};
export const compactRoom: Room = {
  isOpen: false,
  scriptLines: 5,
  outputLines: 4,
  errorLines: 3,
  files: 3,
  diffRows: 4,
  commands: 2,
  forks: 5,
};
/** For a terminal of few rows. */
export const tightRoom: Room = {
  ...compactRoom,
  scriptLines: 2,
  errorLines: 1,
  files: 2,
  diffRows: 0,
  commands: 1,
  forks: 3,
};

export const letters = { created: "A", modified: "M", deleted: "D" };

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

function fileSection({ kind, path, added, removed, by, diff, parts }: NetFile, room: Room, look: Look): Child {
  const drawn = diff && room.diffRows > 0 && (room.isOpen ? wholePatch(diff) : briefPatch(diff, room.diffRows));
  const remarks = [
    by === "command" && "by a command",
    parts !== undefined && `in ${parts} steps`,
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

export function filesSection({ files, fileCount, undone }: Work, room: Room, look: Look): Child {
  const shown = files.slice(0, room.files);
  const roomEach = shown.length > 2 ? { ...room, diffRows: room.diffRows / 2 } : room;
  const shownUndone = undone.slice(-room.commands);
  return [
    shown.map((file) => fileSection(file, roomEach, look)),
    more(fileCount - shown.length, "file", look),
    shownUndone.map(({ description, paths, isWhole }) =>
      line(`↶ ${isWhole ? "undone" : "partly undone"}: ${description || "Script"} · ${some(paths)}`, look.muted),
    ),
    more(undone.length - shownUndone.length, "undone run", look),
  ];
}

function commandRow({ command, exitCode, durationMs }: FinishedCommand, look: Look, before?: Child): Child {
  return row(
    before,
    line(`$ ${command}`, look.text),
    label(`exit ${exitCode}`, exitCode === 0 ? look.muted : look.error),
    label(`· ${seconds(durationMs)}`, look.muted),
  );
}

function commandSection(command: FinishedCommand, showsCause: boolean, room: Room, look: Look): Child {
  const { output, cause = [] } = command;
  const causes = showsCause ? cause.slice(0, room.errorLines) : [];
  const below = room.isOpen ? output && paragraph(output, look.muted) : causes.map((text) => line(text, look.error));
  return [commandRow(command, look), column({ paddingLeft: 2 }, below || undefined)];
}

/** The last ones, unless that would leave out one that matters. */
function chosen<T>(all: T[], most: number, matters: (item: T) => boolean): T[] {
  const byWeight = all.toSorted((a, b) => Number(matters(a)) - Number(matters(b)));
  const kept = new Set(byWeight.slice(-most));
  return all.filter((item) => kept.has(item));
}

function forksSection({ forks, commands }: Work, room: Room, look: Look): Child {
  const shown = chosen(forks, room.forks, ({ isApplied }) => isApplied);
  function forkSection(fork: ShownFork): Child {
    const words = `fork ${forks.indexOf(fork) + 1} ${fork.isApplied ? "applied" : "not applied"}`;
    const name = label(words, fork.isApplied ? look.success : look.muted);
    const own = commands.filter((command) => command.fork === fork.id);
    const last = own.at(-1);
    if (!room.isOpen && last) return commandRow(last, look, name);
    return [name, column({ paddingLeft: 2 }, ...own.map((command) => commandSection(command, false, room, look)))];
  }
  return [shown.map(forkSection), more(forks.length - shown.length, "fork", look)];
}

function commandsSection(work: Work, room: Room, look: Look): Child {
  const all = work.commands.filter(({ fork }) => fork === undefined);
  const shown = chosen(all, room.commands, (command) => work.unmended.has(command));
  const lastFailed = shown.findLast((command) => work.unmended.has(command));
  return [
    shown.map((command) => commandSection(command, command === lastFailed, room, look)),
    more(all.length + work.unlistedCommands - shown.length, "command", look),
  ];
}

export function outcomeSection(outcome: RunEnding, work: Work, code: string, room: Room, look: Look): Child {
  const gap = { marginTop: room.isOpen ? 1 : 0 };
  const hasCommands = work.commands.length + work.forks.length > 0;
  return [
    column(outcome.error ? gap : {}, errorSection(outcome, code, room, look)),
    filesSection(work, room, look),
    column(hasCommands ? gap : {}, forksSection(work, room, look), commandsSection(work, room, look)),
    room.isOpen &&
      column(gap, line(`Result of run ${outcome.runId}`, look.text), paragraph(outcome.output, look.muted)),
  ];
}

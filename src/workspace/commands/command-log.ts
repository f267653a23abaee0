// Which commands a run has started in the project, and when each of them ran. Runs that overlap read each other's.

import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { lstatOrNothing, makePrivateFolder, namesOf } from "../../core/files.js";
import { isLive, type RecordedProcess, recordOf } from "../../core/liveness.js";
import { hasPresence } from "../../core/lock.js";
import type { Project } from "../../core/project.js";
import { attempt } from "../../core/trace.js";
import type { CommandLine } from "../../policy/shell-names.js";
import { watchersFolder } from "../journal/journal.js";

export interface LoggedCommand extends CommandLine {
  /** By `Date.now()`. */
  startedAt: number;
  /** Undefined while it, or something that it started, may still be running. */
  endedAt?: number;
}

/** A log's first line names its writer. Of the lines about one command, the last one holds. */
type Line = { writer: RecordedProcess } | { index: number; command: LoggedCommand };

export const commandLogsFolder = ({ records }: Pick<Project, "records">): string => join(records, "commands");

function readLog(file: string): LoggedCommand[] {
  const commands = new Map<number, LoggedCommand>();
  let isWriterGone = false;
  // What follows the last line break is still being written.
  for (const text of readFileSync(file, "utf8").split("\n").slice(0, -1)) {
    const line: Line = JSON.parse(text);
    if ("writer" in line) isWriterGone = !isLive(line.writer);
    else commands.set(line.index, line.command);
  }
  const lastSign = isWriterGone ? lstatOrNothing(file)?.mtimeMs : undefined;
  return Array.from(commands.values(), (command) => ({ ...command, endedAt: command.endedAt ?? lastSign }));
}

/** The writer's copy of one run's log. */
export class CommandLog {
  readonly #commands = new Map<number, LoggedCommand>();
  #hasFile = false;

  constructor(
    private readonly project: Project,
    private readonly runId: string,
  ) {}

  /** Oldest first. */
  get own(): LoggedCommand[] {
    return [...this.#commands.values()];
  }

  /** A command is set when it starts, and again when it has ended. */
  set(index: number, command: LoggedCommand): void {
    this.#commands.set(index, command);
    attempt("sharing a command's times", () => {
      if (!this.#hasFile) {
        makePrivateFolder(commandLogsFolder(this.project));
        this.#append({ writer: recordOf(process.pid) });
        this.#hasFile = true;
      }
      this.#append({ index, command });
    });
  }

  #append(line: Line): void {
    appendFileSync(join(commandLogsFolder(this.project), this.runId), `${JSON.stringify(line)}\n`, { mode: 0o600 });
  }

  /** The commands of the project's other runs, in any process. */
  readOthers(): LoggedCommand[] {
    const folder = commandLogsFolder(this.project);
    const others = namesOf(folder).filter((name) => name !== this.runId);
    return others.flatMap((name) => attempt("reading another run's commands", () => readLog(join(folder, name))) ?? []);
  }

  /** Call it once the run has stopped watching. The last of the runs that overlap removes all their logs. */
  close(): void {
    if (!this.#hasFile) return;
    for (const [index, command] of this.#commands) {
      if (command.endedAt === undefined) this.set(index, { ...command, endedAt: Date.now() });
    }
    attempt("removing the logs of commands", () => {
      const folder = commandLogsFolder(this.project);
      // They are listed first, since a run starts to watch before it starts its log.
      const names = namesOf(folder);
      if (hasPresence(watchersFolder(this.project))) return;
      for (const name of names) rmSync(join(folder, name), { force: true });
    });
  }
}

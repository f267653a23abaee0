// Whose change it is when a file differs and no journal says why. The system does not tell who wrote a file, so its
// times are set against the times at which commands ran.

import { dirname } from "node:path";
import { lstatOrNothing } from "../../core/files.js";
import { ancestorsOf } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { namedBy } from "../../policy/shell-names.js";
import type { Entry, Version } from "../change-set/entry.js";
import { OtherRuns } from "../journal/other-runs.js";
import type { Sample } from "../sample.js";
import { CommandLog, type LoggedCommand } from "./command-log.js";

/**
 * - "command": one of the run's commands was running. A person's save at that time cannot be told from its work.
 * - "other": none was, or another run's was too, and only that one names the file.
 * - "disputed": another run's was too, and both or neither of them name the file.
 */
export type Author = "command" | "other" | "disputed";

/** Changes that may or may not be its commands'. Undo leaves them, and that of the run `keptAs` takes them back. */
export interface Doubt {
  /**
   * "disputed": another run's command was running too. "overwritten": someone else changed the file last.
   * "killed": the writer was, so it is not known when the commands stopped.
   */
  kind: "disputed" | "overwritten" | "killed";
  paths: Sample;
  keptAs: string;
}

type Period = [from: number, to: number];

/** Files are stamped by a clock that moves in ticks, and so lags behind `Date.now()`. */
const tickMs = 25;
/** Some file systems keep only every other second. */
const coarseTickMs = 2_000;

/** When a change that left this time on a file can have happened. */
const periodOf = (fileTime: number): Period => [
  Math.floor(fileTime),
  fileTime + (fileTime % 1_000 === 0 ? coarseTickMs : tickMs),
];

function timesOf({ entry, stat }: Version): number[] {
  // A folder's other times move with all that happens in it.
  if (stat?.isDirectory()) return [stat.birthtimeMs];
  if (stat) return [stat.ctimeMs, stat.mtimeMs];
  return entry.kind === "file" && entry.stamp ? [Number(entry.stamp.split("@")[1])] : [];
}

/** The periods from `since` on in which the version can have come about, as far as its own times tell. */
function periodsOf(version: Version, since: number): Period[] {
  return timesOf(version)
    .map(periodOf)
    .filter(([from, to]) => to >= since && from <= Date.now());
}

export const wasWrittenSince = (entry: Entry, since: number): boolean => periodsOf({ entry }, since).length > 0;

/** A file came or went no later than its folder last changed. */
function periodByFolder(path: string, since: number): Period {
  for (const folder of ancestorsOf(dirname(path))) {
    const stat = lstatOrNothing(folder);
    if (!stat) continue;
    const [, latest] = periodOf(stat.ctimeMs);
    return [since, latest >= since ? latest : Infinity];
  }
  return [since, Infinity];
}

const ranDuring = ({ startedAt, endedAt = Infinity }: LoggedCommand, periods: Period[]): boolean =>
  periods.some(([from, to]) => startedAt <= to && endedAt >= from);

export class Authorship {
  readonly log: CommandLog;
  readonly otherRuns: OtherRuns;
  readonly #names = new WeakMap<LoggedCommand, (path: string) => boolean>();
  #others: LoggedCommand[] = [];

  constructor(project: Project, runId: string, runStartedAt: number) {
    this.log = new CommandLog(project, runId);
    this.otherRuns = new OtherRuns(project, runId, runStartedAt);
  }

  /** Reads what the other runs have done by now. */
  refresh(): this {
    this.otherRuns.refresh();
    this.#others = this.log.readOthers();
    return this;
  }

  close(): void {
    this.otherRuns.close();
    this.log.close();
  }

  /** Whether nothing but the run's own commands is known to have changed the path after `since`. */
  isCommandsAlone(path: string, now: Version, since: number): boolean {
    return this.otherRuns.stepsOn(path, since).length === 0 && this.of(path, now, since) === "command";
  }

  isNamed(path: string, commands: LoggedCommand[]): boolean {
    return commands.some((command) => {
      const names = this.#names.get(command) ?? namedBy(command);
      this.#names.set(command, names);
      return names(path);
    });
  }

  /** Who gave the path this version, at some time after `since`. */
  of(path: string, version: Version, since: number): Author {
    // A file that was removed has no times, and one that came with its folder has old ones. Any command may have done that.
    const periods = periodsOf(version, since);
    const isDated = periods.length > 0;
    const isRecent = ({ endedAt = Infinity }: LoggedCommand): boolean => endedAt > since;
    const own = this.log.own.filter((command) => isRecent(command) && (!isDated || ranDuring(command, periods)));
    if (own.length === 0) return "other";

    const recent = this.#others.filter(isRecent);
    if (recent.length === 0) return "command";
    const bounds = isDated ? periods : [periodByFolder(path, since)];
    const others = recent.filter((command) => ranDuring(command, bounds));
    if (others.length === 0) return "command";

    // A folder names nothing in it, unless it has gone with all that it held.
    const names = [path, ...ancestorsOf(dirname(path)).filter((folder) => !lstatOrNothing(folder))];
    const isNamedBy = (commands: LoggedCommand[]): boolean => names.some((name) => this.isNamed(name, commands));
    const isOurs = isNamedBy(own);
    if (isOurs === isNamedBy(others)) return "disputed";
    return isOurs ? "command" : "other";
  }
}

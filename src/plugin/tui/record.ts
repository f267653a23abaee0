// What the host tells the terminal about one run. They are separate processes, and a file is all that both versions
// of OpenCode let them share: version 1 drops a tool's progress, and neither keeps the metadata of a cancelled call.

import { join } from "node:path";
import { namesOf } from "../../core/files.js";
import { xdgFolder } from "../../core/home.js";
import type { RecordedProcess } from "../../core/liveness.js";
import { shortHash } from "../../core/project.js";
import type { RunStatus } from "../../runtime/types.js";
import type { CommandRecord } from "../../sandbox/commands.js";
import type { Change } from "../../workspace/journal/history.js";

export const format = 1;

/** A call or a command that has not finished. */
export interface Wait {
  what: string;
  lastLines: string[];
}

export interface Progress {
  /** A person is being asked for a permission. */
  isAsking: boolean;
  waits: Wait[];
  waitCount: number;
  lastLogs: string[];
}

export interface ChangedFile extends Change {
  /** Absent past the limits of the call's own diffs. */
  diff?: string;
}

export interface FinishedCommand extends CommandRecord {
  output?: string;
  /** If it failed: the lines of its output that best say why. */
  cause?: string[];
  /** The id of the fork that it ran in. */
  fork?: string;
}

export interface ShownFork {
  id: string;
  isApplied: boolean;
}

export interface RunEnding {
  runId: string;
  status: RunStatus | "refused";
  endedAt: number;
  error?: { message: string; line?: number };
  files: ChangedFile[];
  fileCount: number;
  commands: FinishedCommand[];
  commandCount: number;
  forks?: ShownFork[];
  /** What the model was given. */
  output: string;
}

/** No text in it has a terminal's escapes. */
export interface RunRecord {
  format: typeof format;
  /** A run with no outcome is running only while this process lives. */
  host: RecordedProcess;
  startedAt: number;
  /** The project's folder. */
  directory?: string;
  /** When the person sent the message that the run answers. The runs of one turn share it. */
  turn?: number;
  description: string;
  code: string;
  progress?: Progress;
  outcome?: RunEnding;
}

/** Among the host's own records, which no script reaches. */
export const viewFolder = (): string => join(xdgFolder("STATE"), "opencode-code-mode", "view");

export const sessionFolder = (sessionID: string): string => join(viewFolder(), shortHash(sessionID));

/** The oldest first. */
export function runFiles(sessionID: string): string[] {
  const folder = sessionFolder(sessionID);
  return namesOf(folder)
    .filter((name) => name.endsWith(".json"))
    .map((name) => join(folder, name));
}

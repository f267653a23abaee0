// What a call that needs a language server brings with it, asks for and gets.
import type { JobsProject } from "../../jobs/job.js";
import type { Jobs, Session } from "../../jobs/jobs.js";
import type { Installing } from "../../jobs/scripts/install.js";
import type { Access } from "../../policy/access.js";
import type { Enforcer } from "../../sandbox/enforcer.js";
import type { Envelope, Workspace } from "../../workspace/workspace.js";
import type { Line } from "../remaining.js";
import type { LanguageServers } from "./pool.js";
import type { LanguageServerSetting } from "./settings.js";

export interface ServerCall extends Envelope, Installing {
  workspace: Workspace;
  access: Access;
  project: JobsProject;
  session: Session & { tmp: string };
  jobs: Pick<Jobs, "peek">;
  enforcer: Enforcer | undefined;
  languageServers: LanguageServers;
  /** OpenCode's own setting, where it has one. */
  lspSetting?: LanguageServerSetting;
  /** The time that the run has left. */
  remainingMs?(): number;
  /** Adds a line to the run's result. */
  note(text: string): void;
}

/** Where a declaration's name stands. */
export interface NameRequest {
  file: string;
  line: number;
  /** In UTF-16 units, from 0. */
  column: number;
  name: string;
  isMember: boolean;
  /** The files that contain the name. A server knows only the files of its own project, so it is shown each of these. */
  mentions: string[];
}

export interface RenameRequest extends NameRequest {
  newName: string;
  /** The files that already contain the new name. */
  newNameMentions: string[];
  /** The files that may pass the name on without spelling it, by `export *` or `import *`. */
  wildcards: string[];
  keepExports: boolean;
}

export interface Renamed {
  files: string[];
  occurrences: number;
}

export type FileLine = Pick<Line, "file" | "line">;

export interface LinesLeft {
  /** The lines on which the old name now means something else. */
  unrelated: FileLine[];
  /** The lines on which it may be the renamed member. */
  doubtful: FileLine[];
}

export type RenameReport = Renamed & LinesLeft;

export interface Moved extends Renamed {
  /** The lines that were changed, by each file's new path. */
  mended: [file: string, lines: number[]][];
  /** The lines with a path that the move may have broken, and that it could not be sure enough of to mend. */
  doubts: Line[];
  isFolder: boolean;
}

export interface DiagnosticsRequest {
  /** The files that the script named. Each must be checked. */
  named: string[];
  /** The files in the folders that it named. Those that no server takes are left out. */
  listed: string[];
  /** One of those folders is the whole project. */
  isWhole: boolean;
}

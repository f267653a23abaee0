import { shownPath } from "../../core/paths.js";
import type { Job } from "../../jobs/job.js";
import { locateEntry } from "../../jobs/scripts/entry.js";
import { findNode } from "../../jobs/scripts/programs.js";
import { scriptEnvironment, scriptsOf, setUpScripts } from "../../jobs/scripts/project.js";
import { commandLine } from "../../policy/shell-words.js";
import type { Call } from "../handler.js";

export interface Program {
  job: Job;
  argv: string[];
  cwd: string;
  env?: Record<string, string>;
}

export interface PlannedEntry {
  /** What the gate is asked for. */
  command: string;
  /** Takes the job, which nothing may do before the gate has agreed. */
  open(): Promise<Program>;
}

export async function planEntry(
  entry: string,
  args: string[],
  call: Pick<Call, "project" | "jobs" | "session" | "enforcer">,
): Promise<PlannedEntry> {
  const { project, jobs, session, enforcer } = call;
  const seen = jobs.peek(session);
  const file = locateEntry(seen && scriptsOf(seen), entry);
  const node = await findNode(enforcer);
  return {
    // With the job's path in it, so that a rule for one of the project's own files does not fit.
    command: commandLine(["node", shownPath(project, file), ...args]),
    async open() {
      const job = await jobs.open(session);
      const scripts = setUpScripts(job);
      const env = scriptEnvironment(scripts, project.worktree);
      return { job, argv: [node, locateEntry(scripts, entry), ...args], cwd: scripts.root, env };
    },
  };
}

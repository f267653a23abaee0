// The terminal's half of the records: it reads a session's runs as they change.

import { readFileSync, statSync } from "node:fs";
import { isLive } from "../../core/liveness.js";
import { attempt } from "../../core/trace.js";
import { format, type RunRecord, runFiles } from "./record.js";

export interface SeenRun extends RunRecord {
  /** Tells it from the session's other runs. */
  file: string;
  /** Its host ended before it did. */
  isLost: boolean;
}

function readRun(file: string): SeenRun | undefined {
  const record: RunRecord = JSON.parse(readFileSync(file, "utf8"));
  if (record.format !== format) throw new Error(`its format is ${record.format}, and this copy reads ${format}`);
  return { ...record, file, isLost: false };
}

export const isRunning = (run: SeenRun): boolean => !run.outcome && !run.isLost;

/** Gives a function that lists a session's runs, the oldest first. A run that has not changed is the same object. */
export function followRuns(): (sessionID: string) => SeenRun[] {
  let known = new Map<string, SeenRun | undefined>();

  function look(file: string): [version: string, run: SeenRun | undefined] {
    const stat = statSync(file, { throwIfNoEntry: false });
    const version = `${file} ${stat?.ino} ${stat?.mtimeMs} ${stat?.size}`;
    const run = known.has(version) ? known.get(version) : attempt(`reading ${file}`, () => readRun(file));
    const isLost = run && isRunning(run) && !isLive(run.host);
    return [version, isLost ? { ...run, isLost } : run];
  }

  return (sessionID) => {
    known = new Map(runFiles(sessionID).map(look));
    return [...known.values()].filter((run) => run !== undefined);
  };
}

// Clearing up after a host that was killed in the middle of a run.
import { rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isRunning } from "../../core/liveness.js";
import { pinned } from "../../core/pin.js";
import type { Project } from "../../core/project.js";
import { count } from "../../core/text.js";
import { temporaryName, truncate, writeInPlace } from "../files/disk.js";
import { inspectQuietly, isSame } from "../files/entry.js";
import { journalFile, runIds } from "./history.js";
import { Journal, journalFormat } from "./journal.js";
import { seal } from "./seal.js";

/** A file that changed later than this after the journal's last word has been changed by someone else. */
const tearWindowMs = 5_000;
const unstartedMs = 60_000;

function attempt(work: () => void): void {
  try {
    work();
  } catch {
    // The folder may have gone since, or another host may be recovering the same run.
  }
}

function repair(journal: Journal, lastWriteMs: number): void {
  if (journal.tear?.entry.kind !== "file") return;
  const { path, entry, isAppend } = journal.tear;
  const now = inspectQuietly(path);
  const after = journal.tracks.get(path)?.after ?? entry;
  if (!now.stat?.isFile() || now.stat.mtimeMs > lastWriteMs + tearWindowMs || isSame(now.entry, after)) return;
  const { data } = journal.load(entry);
  if (isAppend && now.stat.size > entry.size) truncate(path, entry.size);
  if (!isAppend && data) writeInPlace(path, data);
}

function isAbandoned(file: string, runId: string): boolean {
  const journal = Journal.open(file, runId, true);
  journal.close();
  if (!journal.header) return Date.now() - statSync(file).mtimeMs > unstartedMs;
  return journal.header.format === journalFormat && !isRunning(journal.header.owner);
}

function recoverRun(project: Project, runId: string): string | undefined {
  const file = journalFile(project, runId);
  if (!isAbandoned(file, runId)) return undefined;
  const journal = Journal.open(file, runId);
  if (!journal.header) return void journal.discard();
  for (const folder of new Set(Array.from(journal.tracks.keys(), dirname))) {
    attempt(() => rmSync(pinned(join(folder, temporaryName(runId))), { force: true }));
  }
  attempt(() => repair(journal, statSync(file).mtimeMs));
  for (const [path, { before, after, previous }] of journal.tracks) {
    const now = inspectQuietly(path);
    // The last step was written but not made.
    if (!isSame(now.entry, after) && (isSame(now.entry, previous) || isSame(now.entry, before)))
      journal.settle(path, now);
  }
  const { inTransaction } = journal;
  const { changes } = seal(project, journal, { status: "interrupted", undoes: [], isUndo: false });
  if (changes.length === 0) return undefined;
  const what = `Run ${runId} was cut short${inTransaction ? " inside a transaction" : ""} after changing ${count(changes.length, "file")}.`;
  return `${what} fs.undo("${runId}") or code-mode undo ${runId} takes that back.`;
}

/** Removes temporary files, repairs torn ones and makes the runs undoable. Returns a note for each. */
export function recover(project: Project): string[] {
  const notes: string[] = [];
  attempt(() => {
    const sealed = new Set(runIds(project, ".json"));
    for (const runId of runIds(project, ".journal").filter((id) => !sealed.has(id))) {
      attempt(() => notes.push(...[recoverRun(project, runId) ?? []].flat()));
    }
  });
  return notes;
}

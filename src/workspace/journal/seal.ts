// The end of a journal: a summary beside it, or nothing at all if nothing has changed.
import { existsSync, renameSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { savePrivately } from "../../core/files.js";
import { identify } from "../../core/liveness.js";
import { hasPresence } from "../../core/lock.js";
import type { Project } from "../../core/project.js";
import { mapInSlices } from "../../core/queues.js";
import { attempt } from "../../core/trace.js";
import { countLines } from "../change-set/diff.js";
import type { Entry, Version } from "../change-set/entry.js";
import { removedFolders } from "../files/unwatched.js";
import { describeGit } from "../git-state/change.js";
import type { Header } from "./format.js";
import type { Change, SealedChange, Summary } from "./history.js";
import { newRunId, prune, runIds, summaryFile, versionLeft } from "./history.js";
import { Journal, openMarker, spentFile, watchersFolder } from "./journal.js";
import { withMoves } from "./moves.js";
import type { NetChange, NetChanges } from "./net-changes.js";
import { hasChanged } from "./net-changes.js";
import { removedFolder } from "./removed-files.js";

export type Ending = Pick<Summary, "status" | "undoes" | "passes" | "isUndo" | "unwatched">;

/** Summaries that a full disk has refused so far. */
const unsaved = new Map<Summary, Project>();

function changeKind({ before, after }: NetChange): Change["kind"] {
  if (before.kind === "absent") return "created";
  if (after.kind === "absent") return "deleted";
  // Where a file and a folder change places, the list tells of the file.
  if ((before.kind === "folder") === (after.kind === "folder")) return "modified";
  return before.kind === "folder" ? "created" : "deleted";
}

/** The changed paths, sorted. A folder is listed only if nothing in it is. */
export function listedPaths(netChanges: NetChanges): string[] {
  const changed = [...netChanges].filter(([, net]) => hasChanged(net));
  const parents = new Set(changed.map(([path]) => dirname(path)));
  const isLeaf = ({ kind }: Entry): boolean => kind === "file" || kind === "link";
  const listed = changed.filter(([path, { before, after }]) => !parents.has(path) || isLeaf(before) || isLeaf(after));
  return listed.map(([path]) => path).sort();
}

function summarize(journal: Journal, path: string): Change {
  const net = journal.netChanges.get(path) as NetChange;
  const change = { path, kind: changeKind(net), by: net.by };
  const after = versionLeft(journal, path, net);
  // A file that had to be read from the disk is stored now: for its diff, or because an append left no hash for undo.
  const isUnhashed = net.after.kind === "file" && !net.after.hash;
  if (after.stat && after.data && (isUnhashed || journal.forDiff(after).length > 0)) journal.correct(path, after);
  return { ...change, ...countLines(journal.load(net.before), after) };
}

/** Saves the summaries that are waiting. Until then another process recovers such a run from its journal. */
export function saveSummaries(): void {
  for (const [summary, project] of unsaved) {
    attempt("saving a run's summary", () => {
      savePrivately(summaryFile(project, summary.runId), JSON.stringify(summary));
      unsaved.delete(summary);
      prune(project);
    });
  }
}

/** Marks the run as ended, and removes the spent journals that no run can need any more. */
function closeRun(journal: Journal, isSpent: boolean): void {
  const { project, runId, file } = journal;
  if (isSpent) rmSync(removedFolder(journal), { recursive: true, force: true });
  if (isSpent && existsSync(file)) renameSync(file, spentFile(project, runId));
  rmSync(openMarker(project, runId), { force: true });
  const spent = runIds(project, ".spent");
  if (spent.length === 0 || hasPresence(watchersFolder(project))) return;
  for (const id of spent) rmSync(spentFile(project, id), { force: true });
}

/** Ends the journal, and returns what its run has changed. */
export async function seal(journal: Journal, ending: Ending): Promise<SealedChange[]> {
  const { project } = journal;
  const changes = await mapInSlices(listedPaths(journal.netChanges), (path) => summarize(journal, path));
  const sealed = await withMoves(journal, changes);
  attempt("tidying the files that are set aside", () => journal.setAside.tidy(journal.netChanges));
  const { owner: _, ...header } = journal.header as Header;
  const git = describeGit(journal.gitSteps);
  const isSpent = changes.length === 0 && git === undefined;
  const hasRemovals = removedFolders(ending.unwatched).length > 0;
  const isWorthKeeping = !isSpent || hasRemovals || ending.undoes.length + (ending.passes?.length ?? 0) > 0;
  journal.close();
  if (isWorthKeeping) unsaved.set({ ...header, ...ending, changes, git }, project);
  saveSummaries();
  attempt("closing a journal", () => closeRun(journal, isSpent));
  return sealed;
}

export interface Overwritten {
  path: string;
  /** The bytes to keep, read when it is their turn. */
  load(): Version;
  after: Entry;
}

/**
 * Keeps what a rollback or a repair is about to overwrite, as a run of its own whose undo brings it back.
 * Returns that run's id, and throws if it cannot be written.
 */
export async function keepOverwritten(source: Journal, what: string, files: Overwritten[]): Promise<string> {
  const runId = newRunId();
  const description = `what the ${what} of ${source.runId} overwrote`;
  const run = { runId, sessionID: source.header?.sessionID ?? "", description, keptFor: source.runId };
  const journal = Journal.start(source.project, run, identify(process.pid));
  try {
    for (const { path, load, after } of files) {
      const before = load();
      if (!journal.makeRoomFor(path, before)) throw new CodeModeError("LIMIT", `no copy of ${path} can be kept.`);
      const steps = [{ path, before: before.entry, after }];
      const kept = journal.fits(before) ? [before] : [];
      journal.append({ steps, isTakingBack: true }, [...kept, ...journal.forDiff(source.load(after))]);
    }
  } finally {
    await seal(journal, { status: "kept", undoes: [], isUndo: true });
  }
  return runId;
}

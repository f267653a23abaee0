// The project's runs that changed files or git's state: a journal and a summary for each.

import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CodeModeError, invalid } from "../../core/errors.js";
import { lstatOrNothing, namesOf } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { shownPath } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { clip, some } from "../../core/text.js";
import { attempt } from "../../core/trace.js";
import { unifiedDiff } from "../change-set/diff.js";
import type { Entry, Version } from "../change-set/entry.js";
import { inspectQuietly, isSame } from "../change-set/entry.js";
import type { UnwatchedChange } from "../files/unwatched.js";
import { removedFolders } from "../files/unwatched.js";
import type { GitStep } from "../git-state/change.js";
import { byRepository, netChange, standsIn } from "../git-state/change.js";
import type { CurrentGit } from "../git-state/state.js";
import { removeRun } from "./expiry.js";
import type { Header } from "./format.js";
import { isKnownFormat } from "./format.js";
import { Journal, journalFile, runsFolder } from "./journal.js";
import type { NetChange } from "./net-changes.js";

export interface Change {
  path: string;
  kind: "created" | "modified" | "deleted";
  /** "command" is whatever else differed once the run's commands had ended. */
  by: "sdk" | "command";
  added: number;
  removed: number;
}

/** A change as the journal knows it. */
export interface SealedChange extends Change {
  /** For a created file: a deleted one with the same bytes, or with its name and most of its lines. */
  movedFrom?: string;
  /** How it differs from the deleted file. */
  movedWith?: Pick<Change, "added" | "removed">;
}

export interface Summary extends Omit<Header, "owner"> {
  /** The run's status; "interrupted" if its host died; "kept" if it has `keptFor`. */
  status: string;
  /** The runs that it took back. */
  undoes: string[];
  /** The runs that it tried to take back, but in which it could restore nothing. */
  passes?: string[];
  /** It did nothing but take other runs back. */
  isUndo: boolean;
  /** The dependency and build folders that its commands changed. */
  unwatched?: UnwatchedChange[];
  /** What it did to git's own state, in one line. */
  git?: string;
  /** With absolute paths. */
  changes: Change[];
}

export const summaryFile = (project: Project, runId: string): string => join(runsFolder(project), `${runId}.json`);

let lastTime = 0;
/** Ids sort by time. */
export function newRunId(): string {
  lastTime = Math.max(lastTime + 1, Date.now() * 36);
  return lastTime.toString(36).padStart(10, "0") + randomBytes(2).toString("hex");
}

/** Newest first. */
export function runIds(project: Project, ...endings: (".journal" | ".json" | ".spent")[]): string[] {
  const names = namesOf(runsFolder(project)).filter((name) => endings.some((ending) => name.endsWith(ending)));
  return names.map((name) => name.slice(0, name.lastIndexOf("."))).reverse();
}

/** The journals of runs that are going on, or were cut short. */
export function unsealedRunIds(project: Project): string[] {
  const sealed = new Set(runIds(project, ".json"));
  return runIds(project, ".journal").filter((runId) => !sealed.has(runId));
}

function readSummary(project: Project, runId: string): Summary {
  const summary: Summary = JSON.parse(readFileSync(summaryFile(project, runId), "utf8"));
  if (isKnownFormat(summary.format)) return summary;
  throw new CodeModeError("UNSUPPORTED", `run ${runId} was recorded by a newer version.`, "Update opencode-code-mode.");
}

/** The run with this id, or the only one whose id starts so. */
export function findRun(project: Project, prefix: string): Summary {
  const [runId, ...others] = runIds(project, ".json").filter((id) => id.startsWith(prefix));
  const shown = JSON.stringify(clip(prefix, 100));
  if (runId === undefined) {
    throw invalid(
      `no run ${shown} has changed files in this project.`,
      "fs.history() and code-mode history list those that have.",
    );
  }
  if (others.length > 0)
    throw invalid(`${shown} starts several ids: ${some([runId, ...others])}.`, "Give more of the id.");
  return readSummary(project, runId);
}

export interface PastRun {
  summary: Summary;
  /** An undo that still stands has taken it back. */
  isUndone: boolean;
  /** Each such undo. */
  takenBack: Summary[];
  /** An undo has found nothing in it to take back. */
  isPassed: boolean;
  /** Whether the path held this before one of the session's earlier runs changed it. */
  heldEarlier(path: string, entry: Entry): boolean;
}

/** Reads each run's records at most once, since a history asks about the same runs again and again. */
function earlierStarts(project: Project, ids: string[]): (run: Summary, path: string, entry: Entry) => boolean {
  const summaries = new Map<string, Summary | undefined>();
  const changes = new Map<string, Journal["netChanges"] | undefined>();
  function startOf(runId: string, sessionID: string, path: string): Entry | undefined {
    if (!summaries.has(runId))
      summaries.set(
        runId,
        attempt("reading a summary", () => readSummary(project, runId)),
      );
    const summary = summaries.get(runId);
    if (summary?.sessionID !== sessionID || !summary.changes.some((change) => change.path === path)) return undefined;
    if (!changes.has(runId))
      changes.set(
        runId,
        attempt("reading a journal", () => netChangesOf(project, runId)),
      );
    return changes.get(runId)?.get(path)?.before;
  }
  return ({ runId, sessionID }, path, entry) =>
    ids.slice(ids.indexOf(runId) + 1).some((earlier) => {
      const start = startOf(earlier, sessionID, path);
      return start !== undefined && isSame(start, entry);
    });
}

function netChangesOf(project: Project, runId: string): Journal["netChanges"] {
  const journal = Journal.open(project, runId);
  journal.close();
  return journal.netChanges;
}

/** Newest first. One that is damaged, or of a newer format, is passed over. */
export function* pastRuns(project: Project, alreadyUndone: string[] = []): Generator<PastRun> {
  const undone = new Set(alreadyUndone);
  const passed = new Set<string>();
  const takenBack = new Map<string, Summary[]>();
  const ids = runIds(project, ".json");
  const wasStart = earlierStarts(project, ids);
  for (const runId of ids) {
    const summary = attempt(`reading the summary of ${runId}`, () => readSummary(project, runId));
    if (!summary) continue;
    const isUndone = undone.has(runId);
    // An undo that has itself been undone no longer counts.
    if (!isUndone) {
      for (const other of summary.undoes) {
        undone.add(other);
        takenBack.set(other, [...(takenBack.get(other) ?? []), summary]);
      }
    }
    for (const other of summary.passes ?? []) passed.add(other);
    const heldEarlier = (path: string, entry: Entry): boolean => wasStart(summary, path, entry);
    if (summary.changes.length > 0 || summary.git || removedFolders(summary.unwatched).length > 0)
      yield { summary, isUndone, takenBack: takenBack.get(runId) ?? [], isPassed: passed.has(runId), heldEarlier };
  }
}

/** The latest run that stands, and that no undo has been tried on. Undos are passed over, so that each goes further back. */
export async function latestStanding(
  project: Project,
  git: CurrentGit,
  sessionID?: string,
  alreadyUndone?: string[],
): Promise<Summary | undefined> {
  for (const run of pastRuns(project, alreadyUndone)) {
    const { summary, isUndone, isPassed } = run;
    const isOwn = sessionID === undefined || summary.sessionID === sessionID;
    if (isOwn && !isUndone && !isPassed && !summary.isUndo && (await stillStands(project, run, git))) return summary;
  }
  return undefined;
}

/** Whether a file that an undo had to skip is as the run left it, as when the later change has been undone too. */
function hasLeftovers(project: Project, { summary, takenBack }: PastRun): boolean {
  const restored = new Set(takenBack.flatMap(({ changes }) => changes).map(({ path }) => path));
  const skipped = summary.changes.filter(({ path }) => !restored.has(path));
  if (skipped.length === 0) return false;
  const netChanges = netChangesOf(project, summary.runId);
  return skipped.some(({ path }) => {
    const net = netChanges.get(path);
    return net !== undefined && net.after.kind !== "folder" && isSame(net.after, inspectQuietly(path).entry);
  });
}

function gitStepsOf(project: Project, { runId }: Summary): Map<string, GitStep[]> {
  const journal = Journal.open(project, runId);
  journal.close();
  return byRepository(journal.gitSteps);
}

/** The same for the items of git's state. */
async function hasGitLeftovers(project: Project, { summary, takenBack }: PastRun, git: CurrentGit): Promise<boolean> {
  if (!summary.git) return false;
  const undos = takenBack.map((undo) => gitStepsOf(project, undo));
  for (const [repository, steps] of gitStepsOf(project, summary)) {
    const skipped = netChange(steps);
    for (const undo of undos) for (const key of netChange(undo.get(repository) ?? []).keys()) skipped.delete(key);
    const now = skipped.size > 0 ? await git(repository) : undefined;
    if (now && [...skipped].some(([key, [, after]]) => (now.get(key) ?? null) === after)) return true;
  }
  return false;
}

/** Whether any of the run's changes is still there. Git or OpenCode may have taken them back without our knowing. */
export async function stillStands(project: Project, run: PastRun, git: CurrentGit): Promise<boolean> {
  const { summary, isUndone } = run;
  if (isUndone) return hasLeftovers(project, run) || hasGitLeftovers(project, run, git);
  const isThere = (path: string): boolean => lstatOrNothing(path) !== undefined;
  if (summary.changes.length === 0 && !removedFolders(summary.unwatched).every(isThere)) return true;
  const journal = Journal.open(project, summary.runId);
  journal.close();
  const hasFiles = summary.changes.some(({ path }) => {
    const net = journal.netChanges.get(path);
    const { entry } = inspectQuietly(path);
    if (!net || isSame(net.after, entry)) return true;
    // OpenCode's undo goes back over all of a turn's runs at once.
    return !isSame(net.before, entry) && !run.heldEarlier(path, entry);
  });
  if (hasFiles || !summary.git) return hasFiles;
  for (const [repository, steps] of byRepository(journal.gitSteps)) {
    const now = await git(repository);
    if (now === undefined || standsIn(netChange(steps), now)) return true;
  }
  return false;
}

/** What the run left at the path: from the journal, or else from the disk if that still has it. */
export function versionLeft(journal: Journal, path: string, { after, movedFrom }: NetChange): Version {
  if (journal.has(after) || after.kind !== "file" || movedFrom !== undefined) return journal.load(after);
  const now = inspectQuietly(path);
  return isSame(now.entry, after) ? now : { entry: after };
}

/** A unified diff for each path, made as it is asked for. */
export function* diffsOf(project: Project, runId: string, paths: string[]): Generator<{ path: string; diff: string }> {
  const journal = Journal.open(project, runId);
  try {
    for (const real of paths) {
      const net = journal.netChanges.get(real);
      if (!net) continue;
      const path = shownPath(project, real);
      const [from, to] = [net.movedFrom ?? real, net.movedTo ?? real].map((end) => shownPath(project, end));
      const diff =
        from === to
          ? unifiedDiff(path, journal.load(net.before), versionLeft(journal, real, net))
          : `rename from ${from}\nrename to ${to}\n`;
      yield { path, diff };
    }
  } finally {
    journal.close();
  }
}

/** Removes the oldest runs beyond the limits of number, age and size. The newest always stays. */
export function prune(project: Project): void {
  let bytes = 0;
  for (const [index, runId] of runIds(project, ".json").entries()) {
    const stat = lstatOrNothing(journalFile(project, runId)) ?? lstatOrNothing(summaryFile(project, runId));
    bytes += stat?.size ?? 0;
    const isOld = Date.now() - (stat?.mtimeMs ?? 0) > limits.journalAgeMs;
    if (index === 0 || (index < limits.journalRuns && bytes <= limits.journalTotalBytes && !isOld)) continue;
    removeRun(project, runId);
  }
}

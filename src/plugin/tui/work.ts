// What some runs add up to: a turn's, a conversation's, or one alone.

import { type NetFile, netFiles } from "./net-files.js";
import type { ChangedFile, FinishedCommand, RunEnding, RunRecord, ShownFork } from "./record.js";
import type { UndoState } from "./undone.js";

export interface Work {
  files: NetFile[];
  fileCount: number;
  undone: { description: string; paths: string[]; isWhole: boolean }[];
  /** The last run has been undone, or each that changed something has. */
  isUndone: boolean;
  forks: ShownFork[];
  /** The last run's. Of the earlier runs', those in forks and those that are unmended. */
  commands: FinishedCommand[];
  unlistedCommands: number;
  /** Commands that failed, and that were not run again in the same place. */
  unmended: Set<FinishedCommand>;
  /** How many of those are the last run's, leaving out the forks that lost to another. */
  failures: number;
}

/** The runs of its turn, up to `run`. */
export function turnOf<Run extends RunRecord>(run: Run, runs: Run[]): Run[] {
  if (run.turn === undefined) return [run];
  return runs.slice(0, runs.indexOf(run) + 1).filter(({ turn }) => turn === run.turn);
}

function changesOf(runs: RunRecord[], states: UndoState[]): Pick<Work, "files" | "fileCount" | "undone" | "isUndone"> {
  const ids = new Set(runs.map(({ outcome }) => outcome?.runId));
  const standing: ChangedFile[] = [];
  const undone: Work["undone"] = [];
  let unlisted = 0;
  for (const { description, outcome } of runs) {
    if (!outcome) continue;
    const state = states.find(({ runId }) => runId === outcome.runId);
    const takenBack: UndoState["takenBack"] = state?.takenBack ?? new Map();
    for (const file of outcome.files) {
      // An undo that is among these runs cancels the change with its own diff.
      const undo = takenBack.get(file.path);
      if (!takenBack.has(file.path) || (undo !== undefined && ids.has(undo))) standing.push(file);
    }
    if (!state?.isUndone) unlisted = Math.max(unlisted, outcome.fileCount - outcome.files.length);
    if (state?.isUndone || takenBack.size > 0)
      undone.push({ description, paths: [...takenBack.keys()], isWhole: state?.isUndone === true });
  }
  const files = netFiles(standing);
  const changing = states.filter(({ runId, summary }) => ids.has(runId) && !summary.isUndo);
  const isLastUndone = states.some(({ runId, isUndone }) => isUndone && runId === runs.at(-1)?.outcome?.runId);
  const areAllUndone = changing.length > 0 && changing.every(({ isUndone }) => isUndone);
  const hasFailed = runs.at(-1)?.outcome?.status !== "ok";
  return { files, fileCount: files.length + unlisted, undone, isUndone: isLastUndone || (areAllUndone && !hasFailed) };
}

function forksOf(outcomes: RunEnding[]): ShownFork[] {
  const applied = new Map<string, boolean>();
  for (const { id, isApplied } of outcomes.flatMap(({ forks }) => forks ?? []))
    applied.set(id, isApplied || applied.get(id) === true);
  return Array.from(applied, ([id, isApplied]) => ({ id, isApplied }));
}

export function workOf(runs: RunRecord[], states: UndoState[]): Work {
  const outcomes = runs.flatMap(({ outcome }) => outcome ?? []);
  const last = outcomes.at(-1);
  const own = new Set(last?.commands);
  const all = outcomes.flatMap(({ commands }) => commands);
  const latest = new Map(all.map((command) => [`${command.fork} ${command.command}`, command]));
  const unmended = new Set([...latest.values()].filter(({ exitCode }) => exitCode !== 0));
  const forks = forksOf(outcomes);
  const failedForks = new Set(Array.from(unmended, ({ fork }) => fork));
  const hasWinner = forks.some(({ id, isApplied }) => isApplied || !failedForks.has(id));
  const losers = new Set(forks.filter(({ isApplied }) => hasWinner && !isApplied).map(({ id }) => id));
  return {
    ...changesOf(runs, states),
    forks,
    commands: all.filter((command) => own.has(command) || unmended.has(command) || command.fork !== undefined),
    unlistedCommands: (last?.commandCount ?? 0) - own.size,
    unmended,
    failures: [...unmended].filter((command) => own.has(command) && !losers.has(command.fork ?? "")).length,
  };
}

// Which of a session's changes have been taken back, by any route. It compares the runs' journals with the files.

import { lstatOrNothing } from "../../core/files.js";
import { shownPath } from "../../core/paths.js";
import { openProject, type Project } from "../../core/project.js";
import { attempt } from "../../core/trace.js";
import { type Entry, inspectQuietly, isSame } from "../../workspace/change-set/entry.js";
import { type PastRun, pastRuns, runIds, type Summary } from "../../workspace/journal/history.js";
import { Journal } from "../../workspace/journal/journal.js";
import type { NetChange } from "../../workspace/journal/net-changes.js";
import type { RunRecord } from "./record.js";
import { asLine } from "./summarize.js";

export interface UndoState {
  runId: string;
  project: Project;
  summary: Summary;
  /** The files that are back, by the names that the view shows. Each has the session's own run that undid it, if one did. */
  takenBack: Map<string, string | undefined>;
  isUndone: boolean;
  /** It is an undo itself, or one has been tried on it. */
  isPassedOver: boolean;
}

interface JournalledRun extends PastRun {
  files: Map<string, NetChange>;
}

/** Of each run. The terminal's thread looks at them every second. */
const comparedFiles = 200;

function readFiles(project: Project, { runId, changes }: Summary): Map<string, NetChange> {
  const journal = Journal.open(project, runId);
  journal.close();
  const compared = new Set(changes.slice(0, comparedFiles).map(({ path }) => path));
  return new Map([...journal.netChanges].filter(([path]) => compared.has(path)));
}

/** Walks back from the files as they are now. `runs` are the newest first. */
function statesOf(project: Project, runs: JournalledRun[], onDisk: (path: string) => Entry): UndoState[] {
  // What each path held before the runs that have been walked, and that stand.
  const held = new Map<string, Entry>();
  const standing = new Set<string>();
  return runs.map(({ summary, files, takenBack: undos, isUndone: wasUndone, isPassed }, index) => {
    const takenBack: UndoState["takenBack"] = new Map();
    for (const [path, { before, after }] of files) {
      const entry = held.get(path) ?? onDisk(path);
      const undo = undos.find(({ changes }) => changes.some((change) => change.path === path));
      const ownUndo = undo && standing.has(undo.runId) ? undo.runId : undefined;
      // OpenCode's undo goes back over several runs at once.
      const foundIt = (run: JournalledRun): boolean =>
        run.files.has(path) && isSame(run.files.get(path)?.before ?? after, entry);
      const isGone = !ownUndo && !isSame(after, entry) && (undo !== undefined || runs.slice(index).some(foundIt));
      if (ownUndo || isGone) takenBack.set(asLine(shownPath(project, path)), ownUndo);
      if (!isGone) held.set(path, before);
    }
    // Only our own undo takes back git's state.
    const isRestUndone = wasUndone || (files.size > 0 && !summary.git);
    const isUndone = takenBack.size === files.size && isRestUndone;
    if (!isUndone) standing.add(summary.runId);
    const isTried = isPassed || (wasUndone && (takenBack.size > 0 || files.size === 0));
    return { runId: summary.runId, project, summary, takenBack, isUndone, isPassedOver: summary.isUndo || isTried };
  });
}

/** Gives a function that lists the session's runs that changed something, the newest first. */
export function followUndos(sessionID: string): (records: RunRecord[]) => UndoState[] {
  let opened: { directory: string; project: Project } | undefined;
  let history = { ids: "", runs: [] as JournalledRun[] };
  const entries = new Map<string, { stamp: string; entry: Entry }>();

  function onDisk(path: string): Entry {
    const stat = lstatOrNothing(path);
    const stamp = `${stat?.ino} ${stat?.size} ${stat?.ctimeMs}`;
    const known = entries.get(path);
    const entry = known?.stamp === stamp ? known.entry : inspectQuietly(path).entry;
    entries.set(path, { stamp, entry });
    return entry;
  }

  function readRuns(project: Project): JournalledRun[] {
    const known = new Map(history.runs.map(({ summary, files }) => [summary.runId, files]));
    const own = [...pastRuns(project)].filter(({ summary }) => summary.sessionID === sessionID && !summary.keptFor);
    return own.flatMap((run) => {
      const files = known.get(run.summary.runId) ?? attempt("reading a journal", () => readFiles(project, run.summary));
      return files ? { ...run, files } : [];
    });
  }

  return (records) => {
    const directory = records.at(-1)?.directory;
    if (directory === undefined) return [];
    if (opened?.directory !== directory) opened = { directory, project: openProject(directory) };
    const { project } = opened;
    const ids = runIds(project, ".json").join();
    if (ids !== history.ids) history = { ids, runs: readRuns(project) };
    return statesOf(project, history.runs, onDisk);
  };
}

/** The run that the person has turned to, if any of it stands. Otherwise the latest before it that does. */
export function nextToUndo(states: UndoState[], pickedRunId?: string): UndoState | undefined {
  // Ids sort by time.
  const candidates = states.filter(({ runId, isUndone }) => !isUndone && runId <= (pickedRunId ?? runId));
  return candidates.find(({ runId, isPassedOver }) => runId === pickedRunId || !isPassedOver);
}

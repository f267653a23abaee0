// The words for what taking back did, and what it left. An id comes before any list, which may be cut.

import { shownPath } from "../core/paths.js";
import type { Project } from "../core/project.js";
import { clip, count } from "../core/text.js";
import type { Doubt } from "./commands/authorship.js";
import type { GitRolledBack } from "./git-state/watch.js";
import type { Recovered, Repair } from "./journal/recover.js";
import type { Sample } from "./sample.js";
import { sampleOf } from "./sample.js";
import type { Finished, RolledBack, Undone } from "./writer/messages.js";

export interface Wording {
  project: Project;
  /** How this reader takes a run back. */
  undoCall(runId: string): string;
}

export const scriptUndoCall = (runId: string): string => `fs.undo("${runId}")`;

function named({ project }: Wording, { first, total }: Sample): string {
  const names = first.map((path) => clip(shownPath(project, path), 100)).join(", ");
  return total > first.length ? `${names} and ${total - first.length} more` : names;
}

const partlyNote = (words: Wording, paths: Sample): string =>
  `Someone else changed ${named(words, paths)} in between, so only what came after their change was taken back.`;

const mergedNote = (words: Wording, paths: Sample): string =>
  `Something else had changed ${named(words, paths)} too. Its lines stay, and the rest was taken back.`;

const doubtReasons: Record<Doubt["kind"], string> = {
  disputed: "Another run's command was running too, so undo leaves these",
  overwritten: "These last changed while none of this run's commands was running, so undo leaves them",
  killed: "After a kill it is not known whether a run's commands or someone else changed these, so undo leaves them",
};

function doubtNote(words: Wording, { kind, keptAs, paths }: Doubt): string {
  return `${doubtReasons[kind]}. ${words.undoCall(keptAs)} restores them anyway: ${named(words, paths)}.`;
}

export function rollbackNote(words: Wording, { restored, git }: RolledBack): string {
  const what = [restored > 0 && count(restored, "path"), git?.line && `git: ${git.line}`].filter(Boolean).join("; ");
  const kept = git?.keptAs ? ` ${words.undoCall(git.keptAs)} brings back its git work.` : "";
  return `The transaction was rolled back (${what}).${kept}`;
}

/** What an undo or a rollback, which is `who`, has left of git's state. */
function gitNotes(who: string, { left = [], obstacle }: GitRolledBack = {}): string[] {
  const notes = left.map(({ why, names }) => `${who} left ${names} (${why}).`);
  if (obstacle) notes.push(`${who} left git's state as it is: ${obstacle}.`);
  return notes;
}

/** Where a rollback met someone else's work. */
export function rollbackWarnings(
  words: Wording,
  { left, partly, merged, overwritten, keptAs, git }: RolledBack,
): string[] {
  const notes = gitNotes("The rollback", git);
  if (left.total > 0)
    notes.push(
      `The rollback left the transaction's change in place where something else has changed the file since, or it could not be put back: ${named(words, left)}.`,
    );
  if (partly.total > 0) notes.push(partlyNote(words, partly));
  if (merged.total > 0) notes.push(mergedNote(words, merged));
  if (keptAs)
    notes.push(
      `${words.undoCall(keptAs)} reverses the rollback for these, in which it overwrote what a command or a person had written: ${named(words, overwritten)}.`,
    );
  return notes;
}

export function standingCommandsNote(words: Wording, runId: string, paths: Sample): string {
  return `Of what commands changed, a rollback takes back only the files that its own commands name. ${words.undoCall(runId)} takes back the whole run, with ${named(words, paths)}.`;
}

export function undoNotes(
  words: Wording,
  runId: string,
  { partly, merged, doubts = [], git, obstacle, hasChanged, advice }: Undone,
  left: Map<string, Sample>,
): string[] {
  if (obstacle) {
    const next = obstacle.isLasting ? " The next undo goes further back." : "";
    return [`Nothing of run ${runId} was taken back: ${obstacle.why}.${next}`];
  }
  const notes = Array.from(
    left,
    ([why, paths]) => `undo skipped ${count(paths.total, "file")} (${why}): ${named(words, paths)}.`,
  );
  if (partly.length > 0) notes.push(partlyNote(words, sampleOf(partly)));
  if (merged?.total) notes.push(mergedNote(words, merged));
  for (const doubt of doubts) notes.push(doubtNote(words, doubt));
  notes.push(...gitNotes("undo", git));
  notes.push(...advice);
  if (!hasChanged) {
    const what =
      left.size > 0 || git?.left.length || advice.length > 0
        ? `Nothing of run ${runId} could be taken back`
        : `Run ${runId} had been taken back already`;
    notes.push(`${what}. The next undo goes further back.`);
  }
  return notes;
}

export function repairNote(words: Wording, { path, keptAs }: Repair): string {
  return `${words.undoCall(keptAs)} brings back the half-written bytes of ${named(words, sampleOf([path]))}, which has been repaired.`;
}

/** What a recovery has changed in the project. */
export function mendingNotes(words: Wording, { runId, repair, takenBack, doubt }: Recovered): string[] {
  const notes = repair ? [repairNote(words, repair)] : [];
  if (doubt) notes.push(doubtNote(words, doubt));
  if (!takenBack) return notes;
  const { restored, left, keptAs } = takenBack;
  const kept = keptAs ? ` ${words.undoCall(keptAs)} brings that part back.` : "";
  const but = left.total > 0 ? ` It stays where a file has changed since, or has no copy: ${named(words, left)}.` : "";
  const what = `Run ${runId} was killed in the middle of a change, which has been taken back (${count(restored, "path")}).`;
  return [...notes, what + kept + but];
}

export function recoveryNotes(words: Wording, recovered: Recovered): string[] {
  const { runId, files, git, inTransaction } = recovered;
  const what = `Run ${runId} was cut short${inTransaction ? " inside a transaction" : ""} after changing ${count(files, "file")}${git ? ` and git (${git})` : ""}.`;
  const notes = files > 0 || git ? [`${what} ${words.undoCall(runId)} takes that back.`] : [];
  return [...notes, ...mendingNotes(words, recovered)];
}

export function finishingNotes(
  words: Wording,
  runId: string,
  { commands, lost, gitGap, hasUndone }: Finished,
): string[] {
  const notes = [...(commands?.gaps ?? [])];
  for (const doubt of commands?.doubts ?? []) notes.push(doubtNote(words, doubt));
  if (gitGap) notes.push(`What commands did to git's own state is not shown and cannot be undone: ${gitGap}.`);
  if (lost) notes.push(`The change to ${named(words, lost)} cannot be undone: ${lost.why}.`);
  if (hasUndone) notes.push(`${words.undoCall(runId)} takes this undo back.`);
  return notes;
}

export function stoppedNote(words: Wording, runId: string, howFar: string): string {
  return `A change was cut short: ${howFar} ${words.undoCall(runId)} takes back what was done.`;
}

import * as z from "zod/mini";
import type { Target } from "../../core/paths.js";
import { isInside, shownPath } from "../../core/paths.js";
import { count, some } from "../../core/text.js";
import { natural, word } from "../../core/validate.js";
import type { UndoResult } from "../../sdk/types/fs.js";
import { type Entry, inspectQuietly, isSame } from "../files/entry.js";
import type { Handlers } from "../handler.js";
import type { Scope } from "../scope.js";
import { unifiedDiff } from "./diff.js";
import { journalFile, latestStanding, type Summary, summaryOf } from "./history.js";
import { Journal } from "./journal.js";
import { restore } from "./restore.js";

const shownDiffs = 20;

/** What to put back, and what has changed since the run or was never recorded. */
function plan(journal: Journal): { wanted: Map<string, Entry>; skipped: Set<string> } {
  const wanted = new Map<string, Entry>();
  const skipped = new Set<string>();
  for (const [path, { before, after, lost }] of journal.tracks) {
    if (isSame(before, after)) continue;
    const now = inspectQuietly(path).entry;
    if (isSame(now, before)) continue;
    if (!lost && isSame(now, after)) wanted.set(path, before);
    else skipped.add(path);
  }
  return { wanted, skipped };
}

export async function undo(scope: Scope, summary: Summary, transaction?: number): Promise<UndoResult> {
  const { project } = scope.site;
  const journal = Journal.open(journalFile(project, summary.runId), summary.runId);
  try {
    const listed = new Set(summary.changes.map(({ path }) => path));
    let { wanted, skipped } = plan(journal);
    const targets = [...wanted.keys()]
      .filter((real) => listed.has(real))
      .map((real): Target => ({ real, zone: isInside(real, project.worktree) ? "project" : "outside", root: real }));
    const diffOf = ({ real }: Target): string =>
      unifiedDiff(scope.access.patternOf(real), inspectQuietly(real), journal.load(wanted.get(real) as Entry));
    const asking = scope.access.edit(targets, () => targets.slice(0, shownDiffs).map(diffOf).join(""));
    if (asking) {
      await asking;
      // Files may have changed while the prompt was open.
      const again = plan(journal);
      wanted = new Map([...again.wanted].filter(([path]) => wanted.has(path)));
      skipped = again.skipped;
    }
    const failed = scope.recorder.change(transaction, (changer) => restore(changer, journal, wanted), summary.runId);
    const names = (paths: Iterable<string>): string[] => Array.from(paths, (path) => shownPath(project, path)).sort();
    const result = {
      restored: names(targets.map(({ real }) => real).filter((path) => wanted.has(path) && !failed.has(path))),
      skipped: names([...skipped, ...failed].filter((path) => listed.has(path))),
    };
    if (result.skipped.length > 0) {
      const files = count(result.skipped.length, "file");
      scope.note(
        `undo skipped ${files} that changed since that run or could not be put back: ${some(result.skipped)}.`,
      );
    }
    return result;
  } finally {
    journal.close();
  }
}

export const undoHandlers: Handlers<"fs.undo"> = {
  "fs.undo": {
    schema: z.object({ runId: z.optional(word), transaction: z.optional(natural) }),
    async run(scope, { runId, transaction }) {
      const { project } = scope.site;
      const summary = runId
        ? summaryOf(project, runId)
        : latestStanding(project, scope.session.id, scope.recorder.undone);
      if (summary) return undo(scope, summary, transaction);
      scope.note("No earlier run of this session has changes to undo.");
      return { restored: [], skipped: [] };
    },
  },
};

import { dirname } from "node:path";
import { savePrivately } from "../../core/files.js";
import type { Project } from "../../core/project.js";
import { isSame } from "../files/entry.js";
import type { Change } from "../types.js";
import { countLines } from "./diff.js";
import { prune, type Summary, summaryFile } from "./history.js";
import type { Header, Journal } from "./journal.js";

export type Sealed = Pick<Summary, "runId" | "changes">;

/** By path. A folder is listed only if nothing in it is. */
function changesIn(journal: Journal): Change[] {
  const changed = [...journal.tracks].filter(([, { before, after }]) => !isSame(before, after));
  const parents = new Set(changed.map(([path]) => dirname(path)));
  return changed
    .filter(
      ([path, { before, after }]) =>
        !parents.has(path) || [before, after].some(({ kind }) => kind === "file" || kind === "link"),
    )
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([path, { before, after, by }]) => ({
      path,
      kind: before.kind === "absent" ? "created" : after.kind === "absent" ? "deleted" : "modified",
      by,
      ...countLines(journal.load(before), journal.load(after)),
    }));
}

/** Closes the journal with a summary, or removes it if nothing has changed in the end. */
export function seal(
  project: Project,
  journal: Journal,
  ending: Pick<Summary, "status" | "undoes" | "isUndo">,
): Sealed {
  const changes = changesIn(journal);
  const { owner: _, ...header } = journal.header as Header;
  if (changes.length === 0 || journal.size === 0) {
    journal.discard();
  } else {
    journal.close();
    try {
      savePrivately(
        summaryFile(project, journal.runId),
        JSON.stringify({ ...header, ...ending, changes } satisfies Summary),
      );
      prune(project);
    } catch {
      // On a full disk the journal stays without a summary, and a later start recovers it.
    }
  }
  return { runId: journal.runId, changes };
}

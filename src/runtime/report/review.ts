// Looks at the bytes that a run has left, for what its result tells of them.
import { basename } from "node:path";
import { printTree, scanCopies } from "../../code/ast-grep.js";
import type { Parser } from "../../code/codebase.js";
import { isInside, shownPath } from "../../core/paths.js";
import { inSlices } from "../../core/queues.js";
import { some } from "../../core/text.js";
import { ignoring, traceIgnored } from "../../core/trace.js";
import type { Call } from "../../sdk/handler.js";
import type { FinalChanges, Hunk, WantedFile } from "../../workspace/journal/final-changes.js";
import type { SealedChange } from "../../workspace/journal/history.js";
import { isLockfile } from "../../workspace/lockfiles.js";
import type { Writer } from "../../workspace/writer/client.js";
import type { EsbuildShare } from "../compile/esbuild.js";
import type { Masks } from "../masks/masks.js";
import { type Fault, newFaults, whenToParse } from "./syntax-faults.js";

interface Reviewed {
  runId: string;
  /** With absolute paths. */
  changes: SealedChange[];
  /** See `KeptChanges`. */
  computed: Map<string, string>;
  services: Pick<Call, "project" | "enforcer" | "access" | "workspace"> & { masks: Masks };
  writer: Writer;
  esbuild: EsbuildShare;
}

/** The hunks have their masks. */
export interface Review extends Omit<FinalChanges, "texts"> {
  notes: string[];
}

/** The run is over, so nothing else would end a git or a parser that hangs. */
const patienceMs = 10_000;

/** What commands did to logs, build output and the like is of no use to the reader. */
async function ignoredOutput({ changes, computed, services }: Reviewed, signal: AbortSignal): Promise<Set<string>> {
  const { worktree } = services.project;
  const paths = changes
    .filter(({ path, kind, by }) => kind === "modified" && by === "command" && !computed.has(path))
    .filter(({ path }) => isInside(path, worktree))
    .map(({ path }) => ({ path, isFolder: false }));
  if (paths.length === 0) return new Set();
  const asking = services.workspace.files.ignoredAmong({ real: worktree, root: worktree }, paths, signal);
  return (await asking.catch(ignoring("asking which changed files are ignored"))) ?? new Set();
}

async function wantedFiles(reviewed: Reviewed, signal: AbortSignal): Promise<WantedFile[]> {
  const { changes, computed, services } = reviewed;
  const ignored = await ignoredOutput(reviewed, signal);
  const files: WantedFile[] = [];
  await inSlices(changes, ({ path, kind, by, movedFrom, movedWith }) => {
    if (kind === "deleted" || (movedFrom && !movedWith) || ignored.has(path)) return;
    const computedFrom = computed.get(path) ?? computed.get(movedFrom ?? path);
    const isGenerated = by === "command" && isLockfile(basename(path));
    const mayShow = services.access.mayShow(path) && services.access.mayShow(movedFrom ?? path);
    if (mayShow) files.push({ path, movedFrom, computedFrom, hasHunks: !isGenerated, parse: whenToParse(path) });
  });
  return files;
}

/** Masks go in while the lines are whole, since a substitution or an excerpt may hold a mere part of a secret. */
async function maskedHunks(hunks: Hunk[], masks: Masks): Promise<Hunk[]> {
  const sides = hunks.flatMap(({ removed, added }) => [removed.join("\n"), added.join("\n")]);
  const masked = await masks.applyToExcerpts(sides);
  const linesAt = (index: number, lines: string[]): string[] =>
    masked[index] === sides[index] ? lines : (masked[index] ?? "").split("\n");
  return hunks.map((hunk, index) => ({
    ...hunk,
    removed: linesAt(2 * index, hunk.removed),
    added: linesAt(2 * index + 1, hunk.added),
  }));
}

async function reviewFiles(reviewed: Reviewed): Promise<Review | undefined> {
  const { runId, services, writer, esbuild } = reviewed;
  const { project, enforcer, masks } = services;
  const signal = AbortSignal.timeout(patienceMs);
  const files = await wantedFiles(reviewed, signal);
  if (files.length === 0) return undefined;
  const { texts, hunks, cut, endsOnly } = await writer.finalChanges({ runId, files });
  const parser: Parser = {
    scan: (request) => scanCopies(request, { project, enforcer, signal }),
    printTree: (language, pattern) => printTree(language, pattern, { project, enforcer, signal }),
  };
  const faults = (await newFaults(texts, esbuild, parser).catch(ignoring("parsing the changed files"))) ?? [];
  const placeOf = ({ path, line, reason }: Fault): string =>
    `${shownPath(project, path)}:${line}${reason ? ` (${reason})` : ""}`;
  const notes = faults.length > 0 ? [`No longer parses: ${some(faults.map(placeOf))}.`] : [];
  return { hunks: await maskedHunks(hunks, masks), cut, endsOnly, notes };
}

/** No diff would mean that nothing unseen has changed. So where none can be made, it counts as cut. */
export function review(reviewed: Reviewed): Promise<Review | undefined> {
  return reviewFiles(reviewed).catch((error) => {
    traceIgnored("reviewing the changes", error);
    return { hunks: [], cut: reviewed.changes.map(({ path }) => path), endsOnly: [], notes: [] };
  });
}

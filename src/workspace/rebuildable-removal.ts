// Which parts of a removal need no copy, because they can be installed or built again.

import { dirname } from "node:path";
import { lstatOrNothing } from "../core/files.js";
import { limits } from "../core/limits.js";
import { ancestorsOf, isInside } from "../core/paths.js";
import { hasRepository } from "../core/project.js";
import { inSlices } from "../core/queues.js";
import { ignoring } from "../core/trace.js";
import type { WorkspaceServices } from "./base.js";
import type { Proposal, RemoveProposal } from "./change-set/proposals.js";
import { gitAsker } from "./files/ask-git.js";
import type { FileIndex } from "./files/file-index.js";
import { isRebuildable } from "./files/rebuildable.js";

interface Removing extends Pick<WorkspaceServices, "project" | "sandbox"> {
  files: FileIndex;
  signal: AbortSignal;
}

/** So little is simply copied, and can then be undone. */
function isSmall(removals: RemoveProposal[]): boolean {
  if (removals.length > limits.copiedMoveFiles) return false;
  return removals.reduce((sum, { path }) => sum + (lstatOrNothing(path)?.size ?? 0), 0) <= limits.copiedMoveBytes;
}

/** A file that git tracks is someone's work wherever it lies. */
async function canBeRebuilt(folder: string, { project, sandbox, files, signal }: Removing): Promise<boolean> {
  const root = project.worktree;
  if (!isRebuildable(folder, false)) {
    const ignored = await files.ignoredAmong({ real: folder, root }, [{ path: folder, isFolder: true }], signal);
    if (ignored.size === 0) return false;
  }
  if (!ancestorsOf(folder).some((above) => isInside(above, root) && hasRepository(above))) return true;
  const tracked = await gitAsker(await sandbox.forGitQueries(), signal)(folder, ["ls-files", "-z"]);
  return tracked.length === 0;
}

/** By each outermost folder that may be rebuildable: the removals in it. `removals` has children first. */
async function candidatesAmong(removals: RemoveProposal[], worktree: string): Promise<Map<string, RemoveProposal[]>> {
  const outermost = new Map<string, string | undefined>();
  const candidateAround = (folder: string): string | undefined => {
    if (folder === worktree || !isInside(folder, worktree)) return undefined;
    if (!outermost.has(folder))
      outermost.set(folder, candidateAround(dirname(folder)) ?? (isRebuildable(folder, true) ? folder : undefined));
    return outermost.get(folder);
  };
  const candidates = new Map<string, RemoveProposal[]>();
  await inSlices(removals, (removal) => {
    const folder = outermost.get(removal.path) ?? candidateAround(dirname(removal.path));
    if (!folder) return;
    const inside = candidates.get(folder) ?? [];
    inside.push(removal);
    candidates.set(folder, inside);
  });
  return candidates;
}

/** The proposals of one removal, with those marked that need no copy. Any other change is returned as it is. */
export async function withoutNeedlessCopies(proposals: Proposal[], removing: Removing): Promise<Proposal[]> {
  const isRemoval = (each: Proposal): each is RemoveProposal => each.kind === "remove" && !each.expect;
  if (!proposals.every(isRemoval)) return proposals;
  const last = new Set<string>();
  for (const [folder, inside] of await candidatesAmong(proposals, removing.project.worktree)) {
    if (isSmall(inside) || !(await canBeRebuilt(folder, removing).catch(ignoring(`asking git about ${folder}`))))
      continue;
    for (const removal of inside) {
      removal.rebuildable = removal === inside.at(-1) ? "top" : "below";
      last.add(removal.path);
    }
    for (const above of ancestorsOf(folder)) last.add(above);
  }
  if (last.size === 0) return proposals;
  // What cannot be put back goes last, when the rest can no longer fail.
  return [...proposals.filter(({ path }) => !last.has(path)), ...proposals.filter(({ path }) => last.has(path))];
}

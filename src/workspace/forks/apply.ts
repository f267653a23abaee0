// Brings a fork's changes into the project, as one change set.

import { basename, resolve } from "node:path";
import { CodeModeError, hasCode, invalid, toFailure } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import { isInside, relativeTo, shownPath } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { mapInSlices } from "../../core/queues.js";
import { some } from "../../core/text.js";
import type { PutProposal } from "../change-set/proposals.js";
import { isLockfile } from "../lockfiles.js";
import { putsFolder } from "../propose.js";
import type { Envelope } from "../transaction.js";
import type { Workspace } from "../workspace.js";
import { gitWorkOf, keepGitWork } from "./commits.js";
import type { OpenFork } from "./forks.js";
import { onHost, unmirrored } from "./tree.js";
import type { ForkServices } from "./workspace.js";

export interface ForkApplying extends ForkServices, Envelope {
  /** The project's. */
  workspace: Workspace;
}

export interface AppliedFork {
  files: string[];
  left: string[];
  /** How many changed files are left in the fork. */
  unnamed: number;
  /** Whether the fork has nothing more to give. */
  isWhole: boolean;
}

function locateNamed({ tree }: OpenFork, given: string, project: Project): string {
  const path = unmirrored(tree, resolve(project.directory, given));
  if (!isInside(path, project.worktree)) throw invalid(`${given} is outside the project.`);
  if (relativeTo(project.worktree, path).split("/").includes(".git"))
    throw invalid(`${given} is git's own, and is never applied.`, "A fork's commits are kept under a ref.");
  if (lstatOrNothing(onHost(tree, path)) || lstatOrNothing(path)) return path;
  throw new CodeModeError("ENOENT", `${given} is neither in the fork nor in the project.`, "paths takes no patterns.");
}

async function put(proposals: PutProposal[], { workspace, transaction, signal }: ForkApplying): Promise<void> {
  try {
    await workspace.apply({ kind: "put", proposals }, { transaction, signal });
  } catch (error) {
    if (!hasCode(error, "ESTALE")) throw error;
    const message = "a file changed, in the project or in the fork, while it was applied. This call changed nothing.";
    throw new CodeModeError("CONFLICT", message, "The fork is kept. Apply it again.");
  }
}

/** False if there is git work that only the fork has. */
async function bringGitWork(fork: OpenFork, left: string[], applying: ForkApplying): Promise<boolean> {
  const { note, signal } = applying;
  try {
    for (const work of await gitWorkOf(fork, applying, signal, left)) {
      const refs = await keepGitWork(fork, work, applying, signal);
      const hasStash = [...work.tips.keys()].some((ref) => ref.startsWith("refs/stash/"));
      const advice = hasStash ? " `git stash apply REF` brings a stash back." : "";
      note(`The fork's commits are kept as ${some(refs)}. The project's branch and index are as they were.${advice}`);
    }
    return true;
  } catch (error) {
    note(`The fork ${fork.id} is kept, because its commits could not be brought over: ${toFailure(error).message}`);
    return false;
  }
}

export async function applyFork(
  fork: OpenFork,
  given: string[] | undefined,
  applying: ForkApplying,
): Promise<AppliedFork> {
  const { project, writer, signal, note } = applying;
  const shown = (paths: string[]): Promise<string[]> => mapInSlices(paths, (path) => shownPath(project, path));
  const paths = given && (await mapInSlices(given, (path) => locateNamed(fork, path, project), signal));
  const { proposals, merged, unnamed, left } = await writer.planApply({ tree: fork.tree, paths }, { signal });
  await put(proposals, applying);
  const files = await shown(proposals.filter((proposal) => !putsFolder(proposal)).map(({ path }) => path));
  files.sort();
  if (merged.length > 0) note(`The fork was merged with the project's later changes to ${some(await shown(merged))}.`);
  const lockfiles = files.filter((path) => isLockfile(basename(path)));
  if (lockfiles.length > 0)
    note(`${some(lockfiles)} changed, and what the fork installed stays behind. Install in the project.`);
  // Also with `paths`, since the files that are applied may be ones that the fork has stashed.
  const isGitWorkKept = await bringGitWork(fork, left, applying);
  return { files, left: await shown(left), unnamed, isWhole: unnamed === 0 && isGitWorkKept };
}

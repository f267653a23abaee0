// Brings a fork's changes into the project, as one change set.

import { basename, dirname, resolve } from "node:path";
import { CodeModeError, hasCode, invalid, toFailure } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import type { Target } from "../../core/paths.js";
import { isInside, relativeTo, shownPath } from "../../core/paths.js";
import { inSlices, mapInSlices } from "../../core/queues.js";
import { count, some } from "../../core/text.js";
import type { PutProposal } from "../../workspace/change-set/proposals.js";
import { keepCommits, newCommits } from "../../workspace/forks/commits.js";
import type { OpenFork } from "../../workspace/forks/forks.js";
import { onHost, unmirrored } from "../../workspace/forks/tree.js";
import type { Call } from "../handler.js";
import { settingOf } from "./scope.js";

export interface Applied {
  files: string[];
  left: string[];
  /** Whether the fork has nothing more to give. */
  isWhole: boolean;
}

const lockfile = /^(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb|go\.sum|.+\.lock)$/;
const isFolder = ({ before, after }: PutProposal): boolean => before.kind === "folder" || after.kind === "folder";

function locateNamed({ tree }: OpenFork, given: string, { project }: Call): string {
  const path = unmirrored(tree, resolve(project.directory, given));
  if (!isInside(path, project.worktree)) throw invalid(`${given} is outside the project.`);
  if (relativeTo(project.worktree, path).split("/").includes(".git"))
    throw invalid(`${given} is git's own, and is never applied.`, "A fork's commits are kept under a ref.");
  if (lstatOrNothing(onHost(tree, path)) || lstatOrNothing(path)) return path;
  throw new CodeModeError("ENOENT", `${given} is neither in the fork nor in the project.`, "paths takes no patterns.");
}

/** Rules are written for files, so a folder is judged by its own name only if nothing in it changes. */
async function targetsOf(proposals: PutProposal[], { project, signal }: Call): Promise<Target[]> {
  const parents = new Set<string>();
  await inSlices(proposals, ({ path }) => parents.add(dirname(path)), signal);
  const judged = proposals.filter((proposal) => !isFolder(proposal) || !parents.has(proposal.path));
  const toTarget = ({ path }: PutProposal): Target => ({
    given: path,
    real: path,
    zone: "project",
    root: project.worktree,
  });
  return mapInSlices(judged, toTarget, signal);
}

async function make(proposals: PutProposal[], call: Call): Promise<void> {
  try {
    await call.recorder.apply({ proposals, targets: await targetsOf(proposals, call) }, call);
  } catch (error) {
    if (!hasCode(error, "ESTALE")) throw error;
    const message = "a file changed, in the project or in the fork, while it was applied. Nothing was changed.";
    throw new CodeModeError("CONFLICT", message, "The fork is kept. Apply it again.");
  }
}

/** False if there are commits that only the fork has. */
async function bringCommits(fork: OpenFork, call: Call): Promise<boolean> {
  const { note, signal } = call;
  try {
    const commits = await newCommits(fork, settingOf(call), signal);
    const refs = commits && (await keepCommits(fork, commits, settingOf(call), signal));
    if (refs) note(`The fork's commits are kept as ${some(refs)}. The project's branch and index are as they were.`);
    return true;
  } catch (error) {
    note(`The fork ${fork.id} is kept, because its commits could not be brought over: ${toFailure(error).message}`);
    return false;
  }
}

export async function applyFork(fork: OpenFork, given: string[] | undefined, call: Call): Promise<Applied> {
  const { project, forks, signal, note } = call;
  const shown = (paths: string[]): Promise<string[]> => mapInSlices(paths, (path) => shownPath(project, path));
  const paths = given && (await mapInSlices(given, (path) => locateNamed(fork, path, call), signal));
  const { proposals: items, ...value } = await forks.writer.planApply({ tree: fork.tree, paths }, { signal });
  if (items.length > 0) await make(items, call);
  const files = (await shown(items.filter((item) => !isFolder(item)).map(({ path }) => path))).sort();
  if (value.merged.length > 0)
    note(`The fork was merged with the project's later changes to ${some(await shown(value.merged))}.`);
  const lockfiles = files.filter((path) => lockfile.test(basename(path)));
  if (lockfiles.length > 0)
    note(`${some(lockfiles)} changed, and what the fork installed stays behind. Install in the project.`);
  if (value.unnamed > 0) note(`The fork ${fork.id} is kept, with ${count(value.unnamed, "more changed file")}.`);
  const isWhole = value.unnamed === 0 && (await bringCommits(fork, call));
  return { files, left: await shown(value.left), isWhole };
}

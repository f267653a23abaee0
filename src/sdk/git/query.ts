// What the git calls that only read have in common.
import { resolve } from "node:path";
import pLimit from "p-limit";
import type { SimpleGit } from "simple-git";
import { CodeModeError } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import { hasRepository, type Project } from "../../core/project.js";
import { ignoring } from "../../core/trace.js";
import type { Call } from "../handler.js";

const inTurn = pLimit(8);

export type Querying = Pick<Call, "project" | "sandbox" | "access" | "signal" | "note">;

export function requireRepo({ worktree }: Project): void {
  if (hasRepository(worktree)) return;
  throw new CodeModeError("COMMAND_FAILED", "the project is not a git repository.", "Check with git.isRepo() first.");
}

export async function query<T>(
  { project, sandbox, signal }: Querying,
  work: (git: SimpleGit) => Promise<T>,
): Promise<T> {
  requireRepo(project);
  const { withGit } = await import("./simple-git.js");
  return inTurn(async () => withGit(await sandbox.forGitQueries(), project.directory, signal, work));
}

/** Whether `target` is a revision or a range, and not a path. Throws if it is neither. */
export async function isRevision({ directory }: Project, git: SimpleGit, target: string): Promise<boolean> {
  if (await git.revparse(["--revs-only", target, "--"]).catch(ignoring("resolving a revision"))) return true;
  if (lstatOrNothing(resolve(directory, target))) return false;
  const listing = git.raw(["ls-files", "--with-tree=HEAD", "--", target]);
  if (await listing.catch(ignoring("looking for a path in HEAD"))) return false;
  throw new CodeModeError(
    "COMMAND_FAILED",
    `${target} is neither a revision nor a path.`,
    "Check the name with git.log() or git.status().",
  );
}

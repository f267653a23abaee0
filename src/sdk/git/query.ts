// The two ways to run git: a query, which only reads, and a command.
import { relative, resolve } from "node:path";
import pLimit from "p-limit";
import type { SimpleGit } from "simple-git";
import { CodeModeError } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import { hasRepository } from "../../core/project.js";
import { clip } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import { commandLine } from "../../policy/shell-words.js";
import { gitProgram } from "../../sandbox/git-query.js";
import { withScratchLayer } from "../../sandbox/scratch-layer.js";
import type { Call } from "../handler.js";
import { type Leaving, placeCommand } from "../shell/leave.js";

const failedFilter = /\bfilter\b.* failed|initialization for subprocess/;
const inTurn = pLimit(8);

export type Querying = Leaving & Pick<Call, "note">;

type Placed = Pick<Call, "project" | "workspace">;

/** Where the host finds the call's own worktree, which may be a fork's. */
const rootOf = ({ project, workspace }: Placed): string => workspace.layout.locate(project.worktree, "read", true).real;
export const isRepo = (call: Placed): boolean => hasRepository(rootOf(call));

function requireRepo(call: Placed): void {
  if (isRepo(call)) return;
  throw new CodeModeError("COMMAND_FAILED", "the project is not a git repository.", "Check with git.isRepo() first.");
}

/** Filters and hooks are the project's own programs, so these run as the run's other commands do. */
export async function runGit(args: string[], call: Leaving): Promise<void> {
  const { commands, signal } = call;
  requireRepo(call);
  const label = commandLine(["git", ...args]);
  const place = await placeCommand({ command: label }, call);
  const { exitCode, data } = await commands.run([gitProgram(), ...args], place, { label, maxBuffer: 4_000, signal });
  if (exitCode === 0) return;
  const message = `git exited with code ${exitCode}.\n${clip(Buffer.from(data).toString().trim(), 2_000)}`;
  throw new CodeModeError(
    "COMMAND_FAILED",
    message,
    "Mend what git's output shows. git.status() tells what is staged.",
  );
}

export async function query<T>(call: Querying, work: (git: SimpleGit) => Promise<T>, fetches = 3): Promise<T> {
  const { project, workspace, sandbox, signal } = call;
  requireRepo(call);
  const { withGit, MissingObjects } = await import("./simple-git.js");
  try {
    return await inTurn(async () => {
      const launch = workspace.layout.forHelper({ ...(await sandbox.forGitQueries()), cwd: project.directory });
      const { confinement } = launch;
      let complaints = "";
      const answer = withGit(launch, signal, work, (text) => {
        complaints = (complaints + text).slice(-10_000);
      });
      // Unless a filter is marked as required, git goes on without it, and gives a wrong answer.
      await Promise.allSettled([answer]);
      if (!confinement || !failedFilter.test(complaints)) return answer;
      return withScratchLayer(project, confinement, (layered) =>
        withGit({ ...launch, confinement: layered }, signal, work),
      );
    });
  } catch (error) {
    if (!(error instanceof MissingObjects) || fetches === 0) throw error;
    // A query has no network and writes nothing, so a partial clone's fetch is a command, and is asked about as one.
    await call.access.command(commandLine(["git", ...error.args]));
    await runGit(error.args, call);
    return query(call, work, fetches - 1);
  }
}

/** Whether `target` is a revision or a range, and not a path. Throws if it is neither. */
export async function isRevision(call: Placed, git: SimpleGit, target: string): Promise<boolean> {
  if (await git.revparse(["--revs-only", target, "--"]).catch(ignoring("resolving a revision"))) return true;
  const { directory, worktree } = call.project;
  if (lstatOrNothing(resolve(rootOf(call), relative(worktree, directory), target))) return false;
  const listing = git.raw(["ls-files", "--with-tree=HEAD", "--", target]);
  if (await listing.catch(ignoring("looking for a path in HEAD"))) return false;
  throw new CodeModeError(
    "COMMAND_FAILED",
    `${target} is neither a revision nor a path.`,
    "Check the name with git.log() or git.status().",
  );
}

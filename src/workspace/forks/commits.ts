// The commits that were made in a fork. Copying `.git` back would erase the project's own, so they come as a bundle.

import { mkdtemp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import type { Project } from "../../core/project.js";
import { hasRepository } from "../../core/project.js";
import { oneLine } from "../../core/text.js";
import { gitProgram } from "../../sandbox/git-query.js";
import { runProgram } from "../../sandbox/launcher.js";
import type { AskGit } from "../files/ask-git.js";
import { gitAsker } from "../files/ask-git.js";
import type { OpenFork } from "./forks.js";
import type { ForkSetting } from "./layout.js";
import { forkLayout } from "./layout.js";
import { onHost } from "./tree.js";

export interface NewCommits {
  /** HEAD and the branches that have commits which the project lacks. */
  tips: string[];
  /** The project's commits on which those build. */
  bases: string[];
}

const mostCommits = 2_000;
const linesOf = (output: Buffer): string[] => output.toString().split("\n").filter(Boolean);
const hasRepositories = ({ tree }: OpenFork, { worktree }: Project): boolean =>
  hasRepository(worktree) && hasRepository(onHost(tree, worktree));

async function gitInFork(
  fork: OpenFork,
  setting: ForkSetting,
  signal: AbortSignal,
): Promise<(args: string[], input?: string) => Promise<Buffer>> {
  const query = await setting.sandbox.forGitQueries();
  const { cwd, ...launch } = forkLayout(fork, setting).forHelper({ ...query, cwd: setting.project.worktree });
  return (args, input) => gitAsker(launch, signal)(cwd, args, input);
}

async function lackedBy(git: AskGit, { worktree }: Project, ids: string[]): Promise<Set<string>> {
  const answers = linesOf(await git(worktree, ["cat-file", "--batch-check"], `${ids.join("\n")}\n`));
  return new Set(ids.filter((_, index) => answers[index]?.endsWith(" missing")));
}

export async function newCommits(
  fork: OpenFork,
  setting: ForkSetting,
  signal: AbortSignal,
): Promise<NewCommits | undefined> {
  const { project, sandbox } = setting;
  if (!hasRepositories(fork, project)) return undefined;
  const inFork = await gitInFork(fork, setting, signal);
  const inProject = gitAsker(await sandbox.forGitQueries(), signal);
  const walk = ["rev-list", "--ignore-missing", `--max-count=${mostCommits}`, "--parents", "HEAD", "--branches"];
  const commits = linesOf(await inFork(walk)).map((line) => line.split(" ") as [string, ...string[]]);
  if (commits.length === 0) return undefined;
  const refs = linesOf(await inFork(["show-ref", "--head", "--heads"])).map((line) => line.split(" "));
  const lacked = await lackedBy(inProject, project, [...new Set([...commits.flat(), ...refs.map(([id = ""]) => id)])]);
  const head = refs.find(([, name]) => name === "HEAD")?.[0];
  const tips = refs.filter(([id = "", name]) => lacked.has(id) && (name === "HEAD" || id !== head));
  if (tips.length === 0) return undefined;
  const parents = commits.flatMap(([id, ...others]) => (lacked.has(id) ? others : []));
  return { tips: tips.map(([, name = ""]) => name), bases: parents.filter((id) => !lacked.has(id)) };
}

/** Resolves to the refs under which the project now has them. */
export async function keepCommits(
  fork: OpenFork,
  { tips, bases }: NewCommits,
  setting: ForkSetting,
  signal: AbortSignal,
): Promise<string[]> {
  const { project, sandbox, access } = setting;
  if (!access.writableFolders().includes(project.worktree))
    throw new CodeModeError("DENIED", "the rules deny edit, so the repository is read-only");
  const inFork = await gitInFork(fork, setting, signal);
  const revisions = [...tips, ...bases.map((id) => `^${id}`)];
  const bundle = await inFork(["bundle", "create", "--quiet", "-", "--stdin"], `${revisions.join("\n")}\n`);
  // No command has had this folder, so none can have put a link in it.
  const exchange = await mkdtemp(join(fork.tree.folder, "commits-"));
  const file = join(exchange, "bundle");
  await writeFile(file, bundle);
  const refOf = (tip: string): string =>
    `refs/forks/${fork.id}${tip.replace(/^HEAD$/, "").replace("refs/heads/", "-")}`;
  const quiet = ["core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false"].flatMap((each) => ["-c", each]);
  const fetch = ["fetch", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", file];
  const setup = await sandbox.forCommands(exchange, [project.worktree]);
  const { exitCode, stderr } = await runProgram(
    [gitProgram(), ...quiet, ...fetch, ...tips.map((tip) => `+${tip}:${refOf(tip)}`)],
    { ...setup, cwd: project.worktree, maxBytes: 1_000_000, signal },
  );
  if (exitCode !== 0) throw new CodeModeError("COMMAND_FAILED", oneLine(stderr, 200));
  return tips.map(refOf);
}

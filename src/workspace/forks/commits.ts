// The git work that was done in a fork. Copying `.git` back would erase the project's own, so it comes as a pack, and
// gets refs of its own.

import { mkdtemp } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { relativeTo, shownPath } from "../../core/paths.js";
import { hasRepository } from "../../core/project.js";
import { oneLine } from "../../core/text.js";
import { gitProgram } from "../../sandbox/git-query.js";
import { runProgram } from "../../sandbox/launcher.js";
import type { AskGit } from "../files/ask-git.js";
import { asInput, gitAsker } from "../files/ask-git.js";
import type { OpenFork } from "./forks.js";
import type { ForkSetting } from "./layout.js";
import { forkLayout } from "./layout.js";
import { onHost } from "./tree.js";

/** By ref. A stash is "refs/stash/" and the start of its id. */
type Tips = Map<string, string>;

/** What one of the fork's repositories has, and the project lacks. */
export interface GitWork {
  /** The repository that has it. */
  from: string;
  /** The one that is to keep it: the same, or the project's main one if only the fork has that. */
  to: string;
  tips: Tips;
  /** The project's commits on which those build. */
  bases: string[];
}

const mostCommits = 2_000;
/** A name here is work by itself, even for an old commit. */
const labels = /^refs\/(tags|notes)\//;
const linesOf = (output: Buffer): string[] => output.toString().split("\n").filter(Boolean);

async function gitInFork(fork: OpenFork, setting: ForkSetting, signal: AbortSignal): Promise<AskGit> {
  const query = await setting.sandbox.forGitQueries();
  return (folder, ...rest) => {
    const { cwd, ...launch } = forkLayout(fork, setting).forHelper({ ...query, cwd: folder });
    return gitAsker(launch, signal)(cwd, ...rest);
  };
}

async function lackedBy(git: AskGit, root: string, ids: string[]): Promise<Set<string>> {
  const answers = linesOf(await git(root, ["cat-file", "--batch-check"], asInput(ids)));
  return new Set(ids.filter((_, index) => answers[index]?.endsWith(" missing")));
}

async function refsOf(git: AskGit, root: string): Promise<Tips> {
  const lines = linesOf(await git(root, ["show-ref", "--head"], undefined, 1));
  return new Map(lines.map((line) => line.split(" ").reverse() as [string, string]));
}

/** HEAD, the other branches, the tags and notes, and every stash. */
async function tipsOf(git: AskGit, root: string): Promise<Tips> {
  const refs = await refsOf(git, root);
  const tips: Tips = new Map();
  for (const [ref, id] of refs) {
    const isOtherBranch = ref.startsWith("refs/heads/") && id !== refs.get("HEAD");
    if (ref === "HEAD" || isOtherBranch || labels.test(ref)) tips.set(ref, id);
  }
  const stashes = refs.has("refs/stash") ? linesOf(await git(root, ["rev-list", "-g", "refs/stash", "--"])) : [];
  for (const id of stashes) tips.set(`refs/stash/${id.slice(0, 8)}`, id);
  return tips;
}

async function workIn(from: string, to: string, inFork: AskGit, inProject: AskGit): Promise<GitWork | undefined> {
  const tips = await tipsOf(inFork, from);
  if (tips.size === 0) return undefined;
  if (from !== to) {
    // A clone that nothing was done in can be made again.
    const unpushed = await inFork(from, ["rev-list", "-1", "--all", "--not", "--remotes", "--tags", "--"]);
    if (unpushed.length === 0) return undefined;
  }
  const lacked = await lackedBy(inProject, to, [...tips.values()]);
  const hasLabels = [...tips.keys()].some((ref) => labels.test(ref));
  const projectRefs = hasLabels && from === to ? await refsOf(inProject, to) : undefined;
  for (const [ref, id] of tips) {
    const isNewLabel = labels.test(ref) && projectRefs?.get(ref) !== id;
    if (!lacked.has(id) && !isNewLabel) tips.delete(ref);
  }
  if (tips.size === 0) return undefined;

  const walk = ["rev-list", `--max-count=${mostCommits}`, "--stdin"];
  const commits = linesOf(await inFork(from, walk, asInput([...tips.values()])));
  const lackedCommits = await lackedBy(inProject, to, commits);
  return { from, to, tips, bases: commits.filter((id) => !lackedCommits.has(id)) };
}

/** `left` is what stays behind at `apply`, which has the `.git` of each repository that the fork has made. */
export async function gitWorkOf(
  fork: OpenFork,
  setting: ForkSetting,
  signal: AbortSignal,
  left: string[] = [],
): Promise<GitWork[]> {
  const made = left.filter((path) => basename(path) === ".git").map((path) => dirname(path));
  const roots = [...fork.repositories, ...made].filter((root) => hasRepository(onHost(fork.tree, root)));
  if (roots.length === 0) return [];
  const inFork = await gitInFork(fork, setting, signal);
  const inProject = gitAsker(await setting.sandbox.forGitQueries(), signal);
  const all: GitWork[] = [];
  for (const from of roots) {
    const to = [from, setting.project.worktree].find(hasRepository);
    const work = to && (await workIn(from, to, inFork, inProject));
    if (work) all.push(work);
  }
  return all;
}

/** Such as `refs/forks/ID`, `refs/forks/ID-side`, `refs/forks/ID.tags/v1` and `refs/forks/ID.stash/1a2b3c4d`. */
function keptRef({ id }: OpenFork, { from, to }: GitWork, ref: string): string {
  const folder = from === to ? "" : `_${relativeTo(to, from).replace(/[^\w-]/g, "_")}`;
  const name = ref === "HEAD" ? "" : ref.replace(/^refs\/heads\//, "-").replace(/^refs\//, ".");
  return `refs/forks/${id}${folder}${name}`;
}

/** Resolves to the refs under which the project now has it, in words. */
export async function keepGitWork(
  fork: OpenFork,
  work: GitWork,
  setting: ForkSetting,
  signal: AbortSignal,
): Promise<string[]> {
  const { project, sandbox, access } = setting;
  const { from, to, tips, bases } = work;
  if (!access.writableFolders().includes(project.worktree))
    throw new CodeModeError("DENIED", "the rules deny edit, so the repository is read-only");
  const inFork = await gitInFork(fork, setting, signal);
  const revisions = [...tips.values(), ...bases.map((id) => `^${id}`)];
  const pack = await inFork(from, ["pack-objects", "--quiet", "--revs", "--stdout"], asInput(revisions));

  // No command has had this folder, so none can have put a link in it.
  const setup = await sandbox.forCommands(await mkdtemp(join(fork.tree.folder, "commits-")), [project.worktree]);
  const inProject = async (args: string[], input: string | Uint8Array): Promise<void> => {
    const argv = [gitProgram(), "-c", "core.hooksPath=/dev/null", ...args];
    const { exitCode, stderr } = await runProgram(argv, { ...setup, cwd: to, input, maxBytes: 1_000_000, signal });
    if (exitCode !== 0) throw new CodeModeError("COMMAND_FAILED", oneLine(stderr, 200));
  };
  await inProject(["index-pack", "--stdin"], pack);
  // A ref to a commit that lacks its parents, as from a shallow clone, would break the repository.
  await inProject(["rev-list", "--objects", "--quiet", "--stdin", "--not", "--all"], asInput([...tips.values()]));
  const updates = Array.from(tips, ([ref, id]) => `update ${keptRef(fork, work, ref)} ${id}`);
  await inProject(["update-ref", "--stdin"], asInput(updates));

  const where = to === project.worktree ? "" : ` in ${shownPath(project, to)}`;
  return Array.from(tips.keys(), (ref) => keptRef(fork, work, ref) + where);
}

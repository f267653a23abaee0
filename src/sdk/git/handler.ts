import { join, resolve } from "node:path";
import pLimit from "p-limit";
import type { LogOptions, LogResult, SimpleGit } from "simple-git";
import { CodeModeError, invalid } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import { isInside, relativeTo } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { hasRepository } from "../../core/project.js";
import { clip, some } from "../../core/text.js";
import { ignoring } from "../../core/trace.js";
import { allowsAll } from "../../policy/rules.js";
import { commandLine } from "../../policy/shell-words.js";
import { gitProgram } from "../../sandbox/git-query.js";
import type { Call } from "../handler.js";
import { serve } from "../handler.js";
import type { InputOf } from "../operation.js";
import type { GitCommit } from "./contract.js";
import { addArguments, gitOperations } from "./contract.js";
import { parseStatus, statusArguments } from "./status.js";

const plainDiff = [
  "--no-ext-diff",
  "--no-textconv",
  "--no-color",
  "--no-relative",
  "--src-prefix=a/",
  "--dst-prefix=b/",
  "--submodule=short",
];
const inTurn = pLimit(8);

type Querying = Pick<Call, "project" | "sandbox" | "access" | "signal" | "note" | "workspace" | "commands">;

function requireRepo({ worktree }: Project): void {
  if (hasRepository(worktree)) return;
  throw new CodeModeError("COMMAND_FAILED", "the project is not a git repository.", "Check with git.isRepo() first.");
}

async function query<T>(call: Querying, work: (git: SimpleGit) => Promise<T>, fetches = 3): Promise<T> {
  const { project, sandbox, signal } = call;
  requireRepo(project);
  const { withGit, MissingObjects } = await import("./simple-git.js");
  try {
    return await inTurn(async () => withGit(await sandbox.forGitQueries(), project.directory, signal, work));
  } catch (error) {
    if (!(error instanceof MissingObjects) || fetches === 0) throw error;
    // A query has no network and writes nothing, so a partial clone's fetch is a command, and is asked about as one.
    await call.access.command(commandLine(["git", ...error.args]));
    await change(error.args, call);
    return query(call, work, fetches - 1);
  }
}

/** A blob or a tree has no path for the read rules to judge. */
async function requireCommits(call: Querying, git: SimpleGit, target: string): Promise<void> {
  if (allowsAll(call.access.gate.policy("read"))) return;
  for (const name of (await git.revparse(["--revs-only", target])).match(/[0-9a-f]{40,}/g) ?? []) {
    if ((await git.catFile(["-t", `${name}^{}`])).trim() === "commit") continue;
    throw new CodeModeError(
      "DENIED",
      `${target} is not a commit, so the read rules cannot be applied to it.`,
      "Give a commit and a path.",
    );
  }
}

/** The output of a diff or a show, less the files that may not be read. */
async function readablePatch(call: Querying, git: SimpleGit, args: string[], paths: string[]): Promise<string> {
  const { project } = call;
  const patch = (more: string[]): Promise<string> => git.raw([...args, ...plainDiff, "--", ...paths, ...more]);
  if (allowsAll(call.access.gate.policy("read"))) return patch([]);
  const listing = await git.raw([
    ...args,
    "--no-relative",
    "--format=",
    "--name-only",
    "--no-renames",
    "-z",
    "--",
    ...paths,
  ]);
  const names = listing
    .split("\0")
    .filter(Boolean)
    .flatMap((name) => [...new Set([name, name.trimStart()])]);
  const asksForAll = call.access.gate.policy("read")[0].action === "ask" && names.length > 0;
  if (asksForAll) await call.access.simple("read", call.access.patternOf(join(project.worktree, "*")));
  const hidden = names.filter((name) => !call.access.mayRead(join(project.worktree, name), asksForAll));
  if (hidden.length > 0) call.note(`The diff leaves out what the read rules do not allow outright: ${some(hidden)}.`);
  return patch(hidden.map((name) => `:(top,literal,exclude)${name}`));
}

async function diff({ target, options = {} }: InputOf<typeof gitOperations.diff>, call: Querying): Promise<string> {
  const { staged } = options;
  const paths = [options.paths ?? []].flat();
  const { directory, worktree } = call.project;
  const isPath = (given: string): boolean => lstatOrNothing(resolve(directory, given)) !== undefined;
  return query(call, async (git) => {
    const resolving = target === undefined ? undefined : git.revparse(["--revs-only", target, "--"]);
    const isRevision = target !== undefined && Boolean(await resolving?.catch(ignoring("resolving a revision")));
    const named = target === undefined || isRevision ? paths : [target, ...paths];
    // Given two paths and one outside the repository, git compares the files themselves.
    const outside = named.find((path) => !isInside(resolve(directory, path), worktree));
    if (outside) throw invalid(`${outside} is outside the repository.`);
    if (isRevision) await requireCommits(call, git, target);
    else if (
      target &&
      !isPath(target) &&
      !(await git.raw(["ls-files", "--with-tree=HEAD", "--", target]).catch(ignoring("looking for a path in HEAD")))
    ) {
      throw new CodeModeError(
        "COMMAND_FAILED",
        `${target} is neither a revision nor a path.`,
        "Check the name with git.log() or git.status().",
      );
    }
    return readablePatch(call, git, ["diff", ...(staged ? ["--staged"] : []), ...(isRevision ? [target] : [])], named);
  });
}

async function show(request: InputOf<typeof gitOperations.show>, call: Querying): Promise<string> {
  const { directory, worktree } = call.project;
  const [, name = "", inTree] = /^((?:[^:{]|\{[^}]*\})*)(?::(.+))?$/s.exec(request.revision) ?? [];
  const given = request.path ?? inTree;
  if (given === undefined) {
    return query(call, async (git) => {
      await requireCommits(call, git, request.revision);
      return readablePatch(call, git, ["show", request.revision], []);
    });
  }
  if (request.path !== undefined && inTree !== undefined) throw invalid("the path is given twice.");
  const real = resolve(request.path !== undefined || /^\.\.?\//.test(given) ? directory : worktree, given);
  if (!isInside(real, worktree)) throw invalid(`${given} is outside the repository.`);
  await call.access.read([{ given, real, zone: "project", root: worktree }]);
  const object = `${name ? `${name}^{commit}` : ":0"}:${relativeTo(worktree, real)}`;
  return query(call, (git) => git.show(["--no-textconv", object, "--"]));
}

const commitFormat = { hash: "%H", author: "%an", date: "%aI", message: "%s" };
/** Its declarations leave out that `log` takes arguments and options together. */
type Log = (args: string[], options: LogOptions<GitCommit>) => Promise<LogResult<GitCommit>>;

async function log(
  { maxCount, options: { path, range } = {} }: InputOf<typeof gitOperations.log>,
  call: Querying,
): Promise<GitCommit[]> {
  // Before the first commit HEAD names nothing, which is then no error.
  const args = [
    "-n",
    String(maxCount),
    ...(range ? [range] : ["--ignore-missing", "HEAD"]),
    "--",
    ...(path ? [path] : []),
  ];
  const { all } = await query(call, (git) =>
    (git.log as unknown as Log)(args, { format: commitFormat, splitter: "\x01" }),
  );
  return [...all];
}

/** Filters and hooks are the project's own programs, so these run as the run's other commands do. */
async function change(
  args: string[],
  { project, workspace, commands, signal }: Pick<Call, "project" | "workspace" | "commands" | "signal">,
): Promise<void> {
  requireRepo(project);
  const label = commandLine(["git", ...args]);
  const place = workspace.layout.commandPlace(undefined, label);
  const { exitCode, data } = await commands.run([gitProgram(), ...args], place, { label, maxBuffer: 4_000, signal });
  if (exitCode === 0) return;
  const message = `git exited with code ${exitCode}.\n${clip(Buffer.from(data).toString().trim(), 2_000)}`;
  throw new CodeModeError(
    "COMMAND_FAILED",
    message,
    "Mend what git's output shows. git.status() tells what is staged.",
  );
}

export const gitHandlers = serve(gitOperations, {
  diff,
  show,
  log,
  isRepo: async (_, { project }) => hasRepository(project.worktree),
  async status(_, call) {
    const isRepo = hasRepository(call.project.worktree);
    return parseStatus(call.project, isRepo ? await query(call, (git) => git.raw(statusArguments)) : undefined);
  },
  async branch(_, call) {
    if (!hasRepository(call.project.worktree)) return null;
    return (await query(call, (git) => git.raw(["branch", "--show-current"]))).trim() || null;
  },
  add: ({ paths }, call) => change(addArguments([paths].flat()), call),
  async commit({ message }, call) {
    await change(["commit", "-m", message], call);
    return { hash: await query(call, (git) => git.revparse("HEAD")) };
  },
});

import { join, resolve } from "node:path";
import type { SimpleGit } from "simple-git";
import { CodeModeError, invalid } from "../../core/errors.js";
import { isInside, relativeTo, type Target } from "../../core/paths.js";
import { some } from "../../core/text.js";
import { serve } from "../handler.js";
import type { InputOf } from "../operation.js";
import { addArguments, blameArguments, gitOperations } from "./contract.js";
import { log } from "./log.js";
import { isRepo, isRevision, type Querying, query, runGit } from "./query.js";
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

/** A plain --stat cuts long names short. */
const wholeNames = ["--stat=4096", "--stat-graph-width=20"];

/** A blob or a tree has no path for the read rules to judge. */
async function requireCommits(call: Querying, git: SimpleGit, target: string): Promise<void> {
  if (call.access.readsAll) return;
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
async function readablePatch(
  call: Querying,
  git: SimpleGit,
  args: string[],
  paths: string[],
  form: string[] = [],
): Promise<string> {
  const { project } = call;
  const patch = (more: string[]): Promise<string> => git.raw([...args, ...plainDiff, ...form, "--", ...paths, ...more]);
  if (call.access.readsAll) return patch([]);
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
  await call.access.reviewReads(names.map((name) => join(project.worktree, name)));
  const hidden = names.filter((name) => !call.access.mayRead(join(project.worktree, name), asksForAll));
  if (hidden.length > 0) call.note(`The diff leaves out what the read rules do not allow outright: ${some(hidden)}.`);
  return patch(hidden.map((name) => `:(top,literal,exclude)${name}`));
}

async function diff({ target, options = {} }: InputOf<typeof gitOperations.diff>, call: Querying): Promise<string> {
  const { staged, stat } = options;
  const paths = [options.paths ?? []].flat();
  const { directory, worktree } = call.project;
  return query(call, async (git) => {
    // Given two paths and one outside the repository, git compares the files themselves.
    const outside = [target ?? [], paths].flat().find((path) => !isInside(resolve(directory, path), worktree));
    if (outside) throw invalid(`${outside} is outside the repository.`);
    const revision = target !== undefined && (await isRevision(call, git, target)) ? target : undefined;
    if (revision) await requireCommits(call, git, revision);
    const args = ["diff", ...(staged ? ["--staged"] : []), ...(revision ? [revision] : [])];
    return readablePatch(call, git, args, target && !revision ? [target, ...paths] : paths, stat ? wholeNames : []);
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

async function blame(
  { path, options }: InputOf<typeof gitOperations.blame>,
  call: Querying,
  file: Target,
): Promise<{ data: Uint8Array }> {
  const real = call.workspace.layout.innerPath(file.real);
  const { startLine = 1, endLine = Infinity } = options ?? {};
  if (startLine > endLine) throw invalid("startLine is after endLine.");
  if (!isInside(real, call.project.worktree)) throw invalid(`${path} is outside the repository.`);
  const args = ["blame", "--porcelain", "--no-textconv", ...blameArguments(real, options)];
  return { data: Buffer.from(await query(call, (git) => git.raw(args))) };
}

export const gitHandlers = serve(gitOperations, {
  diff,
  show,
  log,
  blame: (request, call, [file]) => blame(request, call, file),
  isRepo: async (_, call) => isRepo(call),
  async status(_, call) {
    return parseStatus(call.project, isRepo(call) ? await query(call, (git) => git.raw(statusArguments)) : undefined);
  },
  async branch(_, call) {
    if (!isRepo(call)) return null;
    return (await query(call, (git) => git.raw(["branch", "--show-current"]))).trim() || null;
  },
  add: ({ paths }, call) => runGit(addArguments([paths].flat()), call),
  async commit({ message }, call) {
    await runGit(["commit", "-m", message], call);
    return { hash: await query(call, (git) => git.revparse("HEAD")) };
  },
});

import { join, resolve } from "node:path";
import pLimit from "p-limit";
import type { SimpleGit } from "simple-git";
import * as z from "zod/mini";
import { CodeModeError, invalid } from "../../core/errors.js";
import { lstatOrNothing } from "../../core/files.js";
import { isInside, relativeTo } from "../../core/paths.js";
import { hasRepository } from "../../core/project.js";
import { clip, some } from "../../core/text.js";
import { flag, natural, revision, word } from "../../core/validate.js";
import { allowsAll } from "../../policy/rules.js";
import { commandLine } from "../../policy/shell-words.js";
import { gitProgram } from "../../sandbox/git-query.js";
import type { Operation, Request } from "../../sdk/host.js";
import type { GitCommit } from "../../sdk/types/git.js";
import type { Handlers } from "../handler.js";
import type { Scope } from "../scope.js";
import { parseStatus, statusArguments } from "./git-status.js";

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

const isRepo = ({ site }: Scope): boolean => hasRepository(site.project.worktree);

function requireRepo(scope: Scope): void {
  if (!isRepo(scope))
    throw new CodeModeError("COMMAND_FAILED", "the project is not a git repository.", "Check with git.isRepo() first.");
}

async function query<T>(scope: Scope, work: (git: SimpleGit) => Promise<T>): Promise<T> {
  requireRepo(scope);
  const { withGit } = await import("./git-client.js");
  return inTurn(() => withGit(scope, work));
}

/** Asks for the command line that a call stands for. */
const allow = (scope: Scope, ...args: (string | undefined | false)[]): Promise<void> | undefined =>
  scope.access.command(commandLine(["git", ...args.filter((arg) => typeof arg === "string")]));
const afterDashes = (paths: string[]): string[] => (paths.length > 0 ? ["--", ...paths] : []);

/** A blob or a tree has no path for the read rules to judge. */
async function requireCommits(scope: Scope, git: SimpleGit, target: string): Promise<void> {
  if (allowsAll(scope.gate.policy("read"))) return;
  for (const name of (await git.raw(["rev-parse", "--revs-only", target])).match(/[0-9a-f]{40,}/g) ?? []) {
    if ((await git.raw(["cat-file", "-t", `${name}^{}`])).trim() === "commit") continue;
    throw new CodeModeError(
      "DENIED",
      `${target} is not a commit, so the read rules cannot be applied to it.`,
      "Give a commit and a path.",
    );
  }
}

/** The output of a diff or a show, less the files that may not be read. */
async function readablePatch(scope: Scope, git: SimpleGit, args: string[], paths: string[]): Promise<string> {
  const { project } = scope.site;
  const patch = (more: string[]): Promise<string> => git.raw([...args, ...plainDiff, "--", ...paths, ...more]);
  if (allowsAll(scope.gate.policy("read"))) return patch([]);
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
  const asksForAll = scope.gate.policy("read")[0].action === "ask" && names.length > 0;
  if (asksForAll) await scope.access.simple("read", scope.access.patternOf(join(project.worktree, "*")));
  const hidden = names.filter((name) => !scope.access.mayRead(join(project.worktree, name), asksForAll));
  if (hidden.length > 0) scope.note(`The diff leaves out what the read rules do not allow outright: ${some(hidden)}.`);
  return patch(hidden.map((name) => `:(top,literal,exclude)${name}`));
}

async function diff(scope: Scope, { target, staged, paths = [] }: Request<"git.diff">): Promise<string> {
  await allow(scope, "diff", staged && "--staged", target, ...afterDashes(paths));
  const { directory, worktree } = scope.site.project;
  const isPath = (given: string): boolean => lstatOrNothing(resolve(directory, given)) !== undefined;
  return query(scope, async (git) => {
    const isRevision =
      target !== undefined && (await git.raw(["rev-parse", "--revs-only", target, "--"]).catch(() => "")).trim() !== "";
    const named = target === undefined || isRevision ? paths : [target, ...paths];
    // Given two paths and one outside the repository, git compares the files themselves.
    const outside = named.find((path) => !isInside(resolve(directory, path), worktree));
    if (outside) throw invalid(`${outside} is outside the repository.`);
    if (isRevision) await requireCommits(scope, git, target);
    else if (
      target &&
      !isPath(target) &&
      !(await git.raw(["ls-files", "--with-tree=HEAD", "--", target]).catch(() => ""))
    ) {
      throw new CodeModeError(
        "COMMAND_FAILED",
        `${target} is neither a revision nor a path.`,
        "Check the name with git.log() or git.status().",
      );
    }
    return readablePatch(scope, git, ["diff", ...(staged ? ["--staged"] : []), ...(isRevision ? [target] : [])], named);
  });
}

async function show(scope: Scope, request: Request<"git.show">): Promise<string> {
  const { directory, worktree } = scope.site.project;
  const [, name = "", inTree] = /^((?:[^:{]|\{[^}]*\})*)(?::(.+))?$/s.exec(request.revision) ?? [];
  const given = request.path ?? inTree;
  await allow(scope, "show", request.path === undefined ? request.revision : `${request.revision}:${request.path}`);
  if (given === undefined) {
    return query(scope, async (git) => {
      await requireCommits(scope, git, request.revision);
      return readablePatch(scope, git, ["show", request.revision], []);
    });
  }
  if (request.path !== undefined && inTree !== undefined) throw invalid("the path is given twice.");
  const real = resolve(request.path !== undefined || /^\.\.?\//.test(given) ? directory : worktree, given);
  if (!isInside(real, worktree)) throw invalid(`${given} is outside the repository.`);
  await scope.access.read([{ real, zone: "project", root: worktree }]);
  const object = `${name ? `${name}^{commit}` : ":0"}:${relativeTo(worktree, real)}`;
  return query(scope, (git) => git.raw(["show", "--no-textconv", object, "--"]));
}

async function log(scope: Scope, { maxCount, path, range }: Request<"git.log">): Promise<GitCommit[]> {
  const args = ["log", "-n", String(maxCount), ...(range ? [range] : [])];
  await allow(scope, ...args, ...afterDashes(path ? [path] : []));
  // Before the first commit HEAD names nothing, which is then no error.
  const start = range ? [] : ["--ignore-missing", "HEAD"];
  const output = await query(scope, (git) =>
    git.raw([...args, ...start, "-z", "--format=%H%n%an%n%aI%n%s", "--", ...(path ? [path] : [])]),
  );
  return output
    .split("\0")
    .filter(Boolean)
    .map((commit) => {
      const [hash = "", author = "", date = "", message = ""] = commit.split("\n");
      return { hash, author, date, message };
    });
}

/** Filters and hooks are the project's own programs, so these run as the run's other commands do. */
async function change(scope: Scope, args: string[]): Promise<void> {
  await allow(scope, ...args);
  requireRepo(scope);
  const { exitCode, data } = await scope.commands.run([gitProgram(), ...args], {
    label: commandLine(["git", ...args]),
    maxBuffer: 4_000,
  });
  if (exitCode === 0) return;
  const message = `git exited with code ${exitCode}.\n${clip(Buffer.from(data).toString().trim(), 2_000)}`;
  throw new CodeModeError(
    "COMMAND_FAILED",
    message,
    "Mend what git's output shows. git.status() tells what is staged.",
  );
}

const none = z.object({});
const paths = z.array(word);

export const gitHandlers: Handlers<Extract<Operation, `git.${string}`>> = {
  "git.isRepo": {
    schema: none,
    run: async (scope) => (await allow(scope, "rev-parse", "--is-inside-work-tree")) ?? isRepo(scope),
  },
  "git.status": {
    schema: none,
    async run(scope) {
      await allow(scope, "status");
      return parseStatus(
        scope.site.project,
        isRepo(scope) ? await query(scope, (git) => git.raw(statusArguments)) : undefined,
      );
    },
  },
  "git.branch": {
    schema: none,
    async run(scope) {
      await allow(scope, "branch", "--show-current");
      return (isRepo(scope) && (await query(scope, (git) => git.raw(["branch", "--show-current"]))).trim()) || null;
    },
  },
  "git.diff": {
    schema: z.object({ target: z.optional(revision), staged: z.optional(flag), paths: z.optional(paths) }),
    run: diff,
  },
  "git.show": { schema: z.object({ revision, path: z.optional(word) }), run: show },
  "git.log": { schema: z.object({ maxCount: natural, path: z.optional(word), range: z.optional(revision) }), run: log },
  "git.add": {
    schema: z.object({ paths }),
    async run(scope, request) {
      const dashes = request.paths.some((path) => path.startsWith("-")) ? ["--"] : [];
      await change(scope, ["add", ...dashes, ...request.paths]);
    },
  },
  "git.commit": {
    schema: z.object({ message: word }),
    async run(scope, { message }) {
      await change(scope, ["commit", "-m", message]);
      return { hash: (await query(scope, (git) => git.raw(["rev-parse", "HEAD"]))).trim() };
    },
  },
};

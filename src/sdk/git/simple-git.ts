import { GitError, type SimpleGit, simpleGit } from "simple-git";
import { CodeModeError } from "../../core/errors.js";
import { inMiB, limits } from "../../core/limits.js";
import { clip } from "../../core/text.js";
import { commandLine } from "../../policy/shell-words.js";
import type { GitQuery } from "../../sandbox/git-query.js";
import { launchLine } from "../../sandbox/launcher.js";
import { distFile } from "../../sandbox/runtime.js";

/** A query needed objects that a partial clone has yet to fetch. The same `args` fetch them, where git can write. */
export class MissingObjects extends CodeModeError {
  constructor(readonly args: string[]) {
    const message = "this partial clone lacks objects that git could not fetch from its remote.";
    super("COMMAND_FAILED", message, "Run the same git command in bash() to see why.");
  }
}

/** Windows has no sh to start the query's command line, so simple-git is given its parts. */
export function gitWithoutShell({ argv, env, cwd }: GitQuery & { cwd: string }, abort: AbortSignal): SimpleGit {
  const variables = { ...env, GIT_OPTIONAL_LOCKS: "0" };
  return simpleGit({
    baseDir: cwd,
    abort,
    binary: argv[0],
    config: argv.filter((_, index) => argv[index - 1] === "-c"),
    // The settings and the path are ours or the user's, never a script's. A path may have any sign, as in "Program Files (x86)".
    allowConfig: ["*"],
    allowEnvironment: Object.keys(variables),
    unsafe: { allowUnsafeCustomBinary: true },
  }).env(variables);
}

/** Runs queries with simple-git. They end with `signal`, and what they print is bounded. `onStderr` hears git's complaints. */
export async function withGit<T>(
  query: GitQuery & { cwd: string },
  signal: AbortSignal,
  work: (git: SimpleGit) => Promise<T>,
  onStderr?: (text: string) => void,
): Promise<T> {
  const { argv, env, confinement, unseenObjects, cwd } = query;
  if (unseenObjects) {
    const message = `the repository borrows objects from ${unseenObjects}, which is outside the sandbox.`;
    throw new CodeModeError("COMMAND_FAILED", message, "The user can add it to the option sandbox.allowRead.");
  }
  const launch = { confinement, cwd };
  signal.throwIfAborted();
  const stopping = new AbortController();
  const stop = (): void => stopping.abort();
  let bytes = 0;
  const assignments = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const line = launchLine(
    ["/usr/bin/env", "-i", ...assignments, argv[0] as string, "-C", launch.cwd, ...argv.slice(1)],
    launch,
  );
  const git =
    process.platform === "win32"
      ? gitWithoutShell(query, stopping.signal)
      : simpleGit({ baseDir: distFile("."), binary: ["/bin/sh", "launch.sh"], abort: stopping.signal }).env({
          CODE_MODE_LAUNCH: commandLine(line),
        });
  git.outputHandler((_, stdout, stderr) => {
    stderr.on("data", (chunk: Buffer) => onStderr?.(chunk.toString()));
    for (const stream of [stdout, stderr]) {
      stream.on("data", (chunk: Buffer) => {
        bytes += chunk.length;
        if (bytes > limits.commandBuffer) stop();
      });
    }
  });
  signal.addEventListener("abort", stop);
  try {
    return await work(git);
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof CodeModeError) throw error;
    if (stopping.signal.aborted)
      throw new CodeModeError("LIMIT", `git printed more than ${inMiB(limits.commandBuffer)}.`, "Name fewer paths.");
    if (confinement && error instanceof GitError && error.task && /promisor remote/.test(error.message))
      throw new MissingObjects(error.task.commands);
    throw new CodeModeError(
      "COMMAND_FAILED",
      clip((error as Error).message.trim(), 1_000),
      "Check the revision and the path.",
    );
  } finally {
    signal.removeEventListener("abort", stop);
  }
}

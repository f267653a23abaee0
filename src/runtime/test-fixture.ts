// The files that a test project starts with.

import { cp, mkdir, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { CodeModeError, errorAbout, invalid } from "../core/errors.js";
import { eventualPath, lstatOrNothing, realOrNothing } from "../core/files.js";
import { isInside } from "../core/paths.js";
import { gitProgram } from "../sandbox/git-query.js";
import { runProgram } from "../sandbox/launcher.js";

export interface Fixture {
  /** Contents by relative path, written over the copy of `from`. */
  files?: Record<string, string | Uint8Array>;
  /** A folder to copy. */
  from?: string | URL;
  /** Makes it a repository on the branch main, with everything committed. */
  git?: boolean;
}

async function copyFolder(from: string | URL, directory: string): Promise<void> {
  const named = resolve(from instanceof URL ? fileURLToPath(from) : from);
  const source = realOrNothing(named);
  if (!source) throw new CodeModeError("ENOENT", `from: the folder ${named} does not exist.`);
  if (!lstatOrNothing(source)?.isDirectory()) throw invalid(`from: ${named} is a file, not a folder.`);
  // In a linked worktree or a submodule, .git leads to the real repository, which a test would then commit to.
  const filter = (path: string): boolean => path !== join(source, ".git") || !!lstatOrNothing(path)?.isDirectory();
  await cp(source, directory, { recursive: true, verbatimSymlinks: true, filter });
}

async function putFile(directory: string, name: string, content: string | Uint8Array): Promise<void> {
  const path = resolve(directory, name);
  if (!isInside(eventualPath(dirname(path)), directory)) throw invalid("it is not inside the project.");
  await mkdir(dirname(path), { recursive: true });
  // A copied link may lead to a file of the original's.
  if (lstatOrNothing(path)?.isSymbolicLink()) await rm(path);
  await writeFile(path, content);
}

/** In the repository's own config, so that a test's commits work whatever the machine's says. */
const gitSettings = { "user.name": "Test", "user.email": "test@example.com", "commit.gpgSign": "false" };

async function commitAll(directory: string): Promise<void> {
  const steps = [
    ["init", "--initial-branch=main"],
    ...Object.entries(gitSettings).map((setting) => ["config", ...setting]),
    ["add", "--all"],
    ["commit", "--allow-empty", "--no-verify", "--message=Initial commit"],
  ];
  // With no HOME, the user's own ignore rules and hooks stay out of it.
  const env = { PATH: process.env.PATH ?? "", GIT_CONFIG_NOSYSTEM: "1" };
  for (const step of steps) {
    const { exitCode, stderr } = await runProgram([gitProgram(), ...step], { cwd: directory, env, maxBytes: 2 ** 26 });
    if (exitCode !== 0) throw new CodeModeError("COMMAND_FAILED", `git ${step[0]} failed: ${stderr.trim()}`);
  }
}

export async function fillProject(directory: string, { files = {}, from, git }: Fixture): Promise<void> {
  if (from !== undefined) await copyFolder(from, directory);
  for (const [name, content] of Object.entries(files)) {
    await putFile(directory, name, content).catch((error) => {
      throw errorAbout(`files[${JSON.stringify(name)}]`, error);
    });
  }
  if (git) await commitAll(directory);
}

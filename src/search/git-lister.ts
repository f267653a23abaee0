// `git ls-files` for a search, confined as any git that only reads.
import { resolve } from "node:path";
import pLimit from "p-limit";
import { CodeModeError } from "../core/errors.js";
import { realOrNothing } from "../core/files.js";
import { limits } from "../core/limits.js";
import { mapInSlices } from "../core/queues.js";
import { type ProgramOutput, runProgram } from "../sandbox/launcher.js";
import { mountAt } from "../sandbox/mounts.js";
import type { Call } from "../sdk/handler.js";

const inTurn = pLimit(8);

export class GitLister {
  constructor(private readonly call: Pick<Call, "workspace" | "sandbox" | "signal" | "note">) {}

  async #run(cwd: string, args: string[]): Promise<ProgramOutput> {
    const { argv, env, confinement } = await this.call.sandbox.forGitQueries();
    const launch = this.call.workspace.layout.forHelper({ confinement, cwd });
    const options = { ...launch, env, maxBytes: limits.fileBytes, signal: this.call.signal };
    return inTurn(() => runProgram([...argv, ...args], options));
  }

  /** What git prints for `ls-files` with these switches, under the ignore rules. */
  async list(root: string, switches: string[]): Promise<string[]> {
    const args = ["ls-files", "-z", "--exclude-standard", ...switches];
    const { exitCode, stdout, stderr } = await this.#run(root, args);
    if (exitCode !== 0) throw new CodeModeError("COMMAND_FAILED", stderr);
    return mapInSlices(stdout.toString().matchAll(/[^\0]+/g), ([entry]) => entry);
  }

  /** The untracked files that git ignores. A whole folder is one name, with a slash after it. */
  async ignored(root: string): Promise<string[]> {
    await this.#noteHiddenList(root);
    return this.list(root, ["--others", "--ignored", "--directory"]);
  }

  async #noteHiddenList(root: string): Promise<void> {
    const { sandbox, note } = this.call;
    const { confinement } = await sandbox.forGitQueries();
    if (!confinement) return;
    const setting = (await this.#run(root, ["config", "--path", "core.excludesFile"])).stdout.toString().trimEnd();
    const real = setting && realOrNothing(resolve(root, setting));
    if (!real || mountAt(confinement.profile.mounts, real)) return;
    note(`The search did not apply core.excludesFile, which the sandbox hides. Add ${setting} to sandbox.allowRead.`);
  }
}

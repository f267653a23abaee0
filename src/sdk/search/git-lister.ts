// `git ls-files` for a search, confined as any git that only reads.
import { basename, resolve } from "node:path";
import pLimit from "p-limit";
import { CodeModeError } from "../../core/errors.js";
import { realOrNothing } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { isInside } from "../../core/paths.js";
import { mapInSlices } from "../../core/queues.js";
import { type ProgramOutput, runProgram } from "../../sandbox/launcher.js";
import { type Mount, mountAt, readOnly } from "../../sandbox/mounts.js";
import type { Call } from "../handler.js";

const inTurn = pLimit(8);

export class GitLister {
  constructor(private readonly call: Pick<Call, "project" | "sandbox" | "signal" | "note">) {}

  async #run(cwd: string, args: string[], mounts: Mount[] = []): Promise<ProgramOutput> {
    const { argv, env, confinement } = await this.call.sandbox.forGitQueries();
    const widened = confinement && {
      ...confinement,
      profile: { ...confinement.profile, mounts: [...confinement.profile.mounts, ...mounts] },
    };
    const options = { confinement: widened, cwd, env, maxBytes: limits.fileBytes, signal: this.call.signal };
    return inTurn(() => runProgram([...argv, ...args], options));
  }

  /** What git prints for `ls-files` with these switches, under the ignore rules. */
  async list(root: string, switches: string[], mounts?: Mount[]): Promise<string[]> {
    const args = ["ls-files", "-z", "--exclude-standard", ...switches];
    const { exitCode, stdout, stderr } = await this.#run(root, args, mounts);
    if (exitCode !== 0) throw new CodeModeError("COMMAND_FAILED", stderr);
    return mapInSlices(stdout.toString().matchAll(/[^\0]+/g), ([entry]) => entry);
  }

  /** The untracked files that git ignores. A whole folder is one name, with a slash after it. */
  async ignored(root: string): Promise<string[]> {
    return this.list(root, ["--others", "--ignored", "--directory"], await this.#ownListMounts(root));
  }

  /** A command can set core.excludesFile, so a file that the sandbox hides is shown only if its name says what it is. */
  async #ownListMounts(root: string): Promise<Mount[]> {
    const { project, sandbox, note } = this.call;
    const { confinement } = await sandbox.forGitQueries();
    if (!confinement) return [];
    const setting = (await this.#run(root, ["config", "--path", "core.excludesFile"])).stdout.toString().trimEnd();
    const file = setting && resolve(root, setting);
    const real = file && realOrNothing(file);
    if (!real || mountAt(confinement.profile.mounts, real)) return [];
    const isList = real === file && /ignore|exclude/i.test(basename(real)) && !isInside(real, project.caches);
    if (isList) return [readOnly(real)];
    note(`The search did not apply core.excludesFile, which the sandbox hides. Add ${setting} to sandbox.allowRead.`);
    return [];
  }
}

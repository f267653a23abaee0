import * as z from "zod/mini";
import { CodeModeError } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import type { Target } from "../../core/paths.js";
import { bytes, environment, flag, milliseconds, positive, word } from "../../core/validate.js";
import { findProgram } from "../../sandbox/machine.js";
import type { CommandRequest } from "../../sdk/host.js";
import { statOf } from "../files/entry.js";
import { missing } from "../files/reads.js";
import type { Space } from "../files/space.js";
import type { Handlers } from "../handler.js";

let bash: string | undefined;
/** A command's output streams are sockets, which cannot be opened by name. Pipes can, at the price of two more processes. */
const throughPipes = 'set -o pipefail; { "$@" 2>&1 >&3 3>&- | cat >&2; } 3>&1 | cat';

export function shellArgv(command: string): string[] {
  if (process.platform === "win32")
    return [findProgram("pwsh") ?? "powershell.exe", "-NoProfile", "-NonInteractive", "-Command", command];
  bash ??= findProgram("bash") ?? "/bin/bash";
  const argv = [bash, "--norc", "-c", command];
  return /\/dev\/(std(out|err)|fd\/[12])\b/.test(command)
    ? [bash, "--norc", "-c", throughPipes, "bash", ...argv]
    : argv;
}

/** The folder that a command is to start in. */
export function locateFolder(space: Space, cwd: string): Target {
  const target = space.locate(cwd, "read", true);
  const stat = statOf(target.real);
  if (stat?.isDirectory()) return target;
  if (stat) throw new CodeModeError("ENOTDIR", `cwd ${cwd} is not a folder.`);
  throw new CodeModeError("ENOENT", `cwd ${cwd} does not exist.`, missing(target, cwd).hint);
}

export const commandSchema: z.ZodMiniType<CommandRequest> = z.object({
  command: word,
  cwd: z.optional(word),
  env: z.optional(environment),
  timeout: z.optional(milliseconds),
  untilDeadline: z.optional(flag),
  maxBuffer: z.optional(positive.check(z.maximum(limits.commandBuffer))),
  data: z.optional(bytes),
});

export const shellHandlers: Handlers<"shell.run"> = {
  "shell.run": {
    schema: commandSchema,
    async run(scope, { command, cwd: given, env, data, ...bounds }, space) {
      const cwd = given === undefined ? undefined : locateFolder(space, given);
      await scope.access.command(command, { env, cwd });
      return scope.commands.run(shellArgv(command), {
        label: command,
        cwd: cwd?.real,
        env,
        input: data,
        ...bounds,
      });
    },
  },
};

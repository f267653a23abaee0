import * as z from "zod/mini";
import { limits } from "../../core/limits.js";
import { bytes, environment, flag, milliseconds, positive, word } from "../../core/validate.js";
import { mayRun } from "../../policy/needs.js";
import type { CommandReply } from "../../sandbox/commands.js";
import { operation, returns } from "../operation.js";

/** Runs Bash (PowerShell on Windows). A failing command gives a note, and throws only with `check`. */
export interface Shell {
  (command: string, options?: ShellOptions): Promise<CommandResult>;
  /** As a template tag: each value becomes one quoted word, an array several. */
  (parts: TemplateStringsArray, ...values: unknown[]): Promise<CommandResult>;
  /** A shell with these defaults. */
  (options: ShellOptions): Shell;
  exec(command: string, options?: ShellOptions): Promise<CommandResult>;
}
export interface ShellOptions {
  cwd?: string;
  env?: Record<string, string>;
  /** Standard input, which is otherwise empty. */
  input?: string;
  /**
   * Milliseconds. The default is nearly all that the run has left; 60,000 in `createSdk`. It holds past the host's default
   * time, up to `maxTimeout`. A `timeout` that was given for the run itself still ends it.
   */
  timeout?: number;
  /** Throw when the exit code is not 0. On by default inside a transaction. */
  check?: boolean;
  /** Bytes to keep from the two ends of each stream. Default 32 MiB. */
  maxBuffer?: number;
  /** Ends this command's processes, and rejects with ABORTED. */
  signal?: AbortSignal;
  /** Of its output, such as "latin1". Default UTF-8. */
  encoding?: string;
  /**
   * Runs it outside the sandbox, with the user's home and logins: for `git push`, `ssh`, a private registry or Docker.
   * The user is asked. `/tmp` is then the real one, not `tmp`. Not in a fork or a named sandbox.
   */
  unconfined?: boolean;
}
export interface CommandResult {
  command: string;
  ok: boolean;
  stdout: string;
  stderr: string;
  /** 124 for a timeout, 128 + n for signal n. */
  exitCode: number;
  /** Another name for `exitCode`, not enumerable. */
  code: number;
  durationMs: number;
  timedOut: boolean;
  truncated: boolean;
}

export const commandOptions = {
  cwd: word,
  env: environment,
  timeout: milliseconds,
  maxBuffer: positive.check(z.maximum(limits.commandBuffer)),
};

export const shellOperations = {
  run: operation({
    name: "bash",
    input: z.extend(z.partial(z.strictObject(commandOptions)), {
      command: word,
      unconfined: z.optional(flag),
      /** As in Node, only `timeout` cuts it short, and otherwise the run's own deadline strikes first. */
      untilDeadline: z.optional(flag),
      /** Standard input. */
      data: z.optional(bytes),
    }),
    output: returns<CommandReply>(),
    needs: ({ command, cwd, env }) => [mayRun(command, { cwd, env })],
    reach: "disk",
  }),
};

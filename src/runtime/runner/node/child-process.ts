// Puts node:child_process behind the gate: a program runs as one of the run's commands.

import childProcess from "node:child_process";
import { promisify } from "node:util";
import workerThreads from "node:worker_threads";
import { CodeModeError } from "../../../core/errors.js";
import type { Context } from "../../../sdk/context.js";
import { Child } from "./child.js";
import { commandFailed, execute } from "./execute.js";
import { invocation } from "./invocation.js";
import { unsupported } from "./refusals.js";
import { runSync, withCallback } from "./steps.js";

export function gateChildProcess(context: Context): void {
  const sync =
    (isShell: boolean) =>
    (...args: unknown[]) => {
      const asked = invocation(args, isShell);
      const result = runSync(context, execute(asked, "buffer"));
      if (result.status === 0 && !result.error) return result.stdout;
      throw Object.assign(result.error ?? commandFailed(asked, result), { ...result, error: undefined });
    };

  function later(isShell: boolean): unknown {
    const start = (...args: unknown[]): Child => {
      const asked = invocation(args, isShell);
      const child = new Child(context, asked);
      withCallback(child.finished, (error, printed) => {
        // With no callback, nobody would hear that the command was never run.
        if (!asked.done && error instanceof CodeModeError) throw error;
        child.report(error, printed);
      });
      return child;
    };
    const promised = (...args: unknown[]): Promise<unknown> => {
      const child = new Child(context, invocation(args, isShell));
      withCallback(child.finished, (error, printed) => child.report(error, printed));
      // A promise of its own, so that a rejection that nobody awaits still fails the run.
      return Object.assign(child.finished.then(), { child });
    };
    return Object.assign(start, { [promisify.custom]: promised });
  }

  const refuse = (name: string) =>
    function refused(): never {
      throw unsupported(name, "Use await bash(command), or scripts.service.start({ command }) for a server.");
    };
  Object.assign(childProcess, {
    exec: later(true),
    execFile: later(false),
    execSync: sync(true),
    execFileSync: sync(false),
    spawnSync: (...args: unknown[]) => runSync(context, execute(invocation(args, false), "buffer")),
    spawn: refuse("spawn()"),
    fork: refuse("fork()"),
  });
  Object.assign(workerThreads, { Worker: refuse("Worker") });
}

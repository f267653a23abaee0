import * as z from "zod/mini";
import { CodeModeError, invalid } from "../../core/errors.js";
import { asBuffer } from "../../core/frames.js";
import { limits } from "../../core/limits.js";
import { head, oneLine, tail } from "../../core/text.js";
import { check, environment, flag, milliseconds, optionsOf, positive, text, word } from "../../core/validate.js";
import { callError } from "../calls.js";
import type { Context } from "../context.js";
import type { CommandReply } from "../host.js";
import type { CommandResult, Shell, ShellOptions } from "../types/shell.js";
import { fromTemplate } from "./quote.js";

const maxBuffer = positive.check(z.maximum(limits.commandBuffer));
const shellOptions = optionsOf({
  cwd: word,
  env: environment,
  input: text,
  timeout: milliseconds,
  check: flag,
  maxBuffer,
});

export function commandResult(
  command: string,
  { data, split, exitCode, durationMs, timedOut, truncated }: CommandReply,
): CommandResult {
  const output = asBuffer(data);
  const [stdout, stderr] = [output.toString("utf8", 0, split), output.toString("utf8", split)];
  return { command, ok: exitCode === 0, stdout, stderr, exitCode, durationMs, timedOut, truncated };
}

/** A run's result cuts an error further, and keeps this much of it in a file. */
const errorChars = 200_000;
const bothEnds = (output: string): string =>
  output.length > errorChars
    ? `${head(output, errorChars / 2)}\n... [${output.length - errorChars} characters omitted] ...\n${tail(output, errorChars / 2)}`
    : output;

/** Throws for a failed command if it is to be checked, and otherwise says so in a note. */
export function reportOutcome({ host }: Context, result: CommandResult, isChecked: boolean): CommandResult {
  const { command, ok, stdout, stderr, exitCode, timedOut, durationMs } = result;
  const name = `\`${oneLine(command, 60)}\``;
  if (result.truncated) host.note(`${name} printed more than maxBuffer, so the middle is left out.`);
  if (ok) return result;
  const what = timedOut ? `timed out after ${durationMs} ms (exit code 124)` : `exited with code ${exitCode}`;
  if (isChecked) {
    const output = [stdout, stderr].map((stream) => bothEnds(stream.trim())).filter(Boolean);
    const hint = timedOut ? "Give the run, or the command, a longer timeout." : undefined;
    throw Object.assign(new CodeModeError("COMMAND_FAILED", [`${what}.`, ...output].join("\n"), hint), result);
  }
  const last = oneLine(tail(stderr.trim(), 160), 160);
  host.note(`${name} ${what}${timedOut ? ". Raise timeout to give it longer." : last ? `: ${last}` : "."}`);
  return result;
}

export function createShell(context: Context, preset: ShellOptions = {}): Shell {
  const { host, calls } = context;

  const exec = calls.define("bash", async (command: string, given?: ShellOptions): Promise<CommandResult> => {
    check(word, command, "command");
    const own = check(shellOptions, given, "options");
    const { input, check: isChecked = calls.transaction !== undefined, ...options } = { ...preset, ...own };
    const env = options.env && { ...preset.env, ...own?.env };
    const reply = await host.call("shell.run", {
      ...options,
      env,
      command,
      data: input ? Buffer.from(input) : undefined,
    });
    return reportOutcome(context, commandResult(command, reply), isChecked);
  });

  function shell(first: unknown, ...rest: unknown[]): Shell | Promise<CommandResult> {
    if (Array.isArray(first) && "raw" in first) {
      try {
        return exec(fromTemplate(first as unknown as TemplateStringsArray, rest));
      } catch (error) {
        return Promise.reject(callError("$", undefined, error));
      }
    }
    if (typeof first !== "object" || first === null || Array.isArray(first) || first instanceof Promise) {
      return exec(first as string, rest[0] as ShellOptions);
    }
    if ("command" in first) throw invalid("bash takes the command first.", 'Write bash("ls", { cwd }).');
    const options = check(shellOptions, first, "options");
    return createShell(context, { ...preset, ...options, env: { ...preset.env, ...options?.env } });
  }
  return Object.assign(shell, { exec }) as Shell;
}

import { isUtf8 } from "node:buffer";
import { decode, encodingOf } from "../../core/encoding.js";
import { CodeModeError, invalid } from "../../core/errors.js";
import { asBuffer } from "../../core/frames.js";
import { exitNote } from "../../core/notes.js";
import { head, oneLine, tail } from "../../core/text.js";
import { abortSignal, check, flag, optionsOf, text, word } from "../../core/validate.js";
import type { CommandReply } from "../../sandbox/commands.js";
import { callError } from "../calls.js";
import type { Context } from "../context.js";
import { otherName } from "../other-name.js";
import { printedBy } from "../printers.js";
import { causeIn, nameOfFailed, quoteChars } from "./blame.js";
import type { CommandResult, Shell, ShellOptions } from "./contract.js";
import { commandOptions, shellOperations } from "./contract.js";
import { dropFrames } from "./frames.js";
import { quietIfOver } from "./noise.js";
import { commandPrinter } from "./printer.js";
import { fromTemplate } from "./template.js";

const shellOptions = optionsOf({
  ...commandOptions,
  input: text,
  check: flag,
  unconfined: flag,
  signal: abortSignal,
  encoding: word,
});

const otherNames = otherName<CommandResult>("code", "exitCode");

function streamsOf({ data, split }: CommandReply): Buffer[] {
  const output = asBuffer(data);
  return [output.subarray(0, split), output.subarray(split)];
}

export function commandResult(command: string, reply: CommandReply, encoding?: string): CommandResult {
  const { exitCode, durationMs, timedOut, truncated } = reply;
  const [stdout = "", stderr = ""] = streamsOf(reply).map((bytes) =>
    encoding ? decode(bytes, encodingOf(bytes, encoding)) : bytes.toString(),
  );
  const result = { command, ok: exitCode === 0, stdout, stderr, exitCode, durationMs, timedOut, truncated };
  return printedBy(commandPrinter, Object.defineProperties(result, otherNames) as CommandResult);
}

/** A run's result cuts an error further, and keeps this much of it in a file. */
const errorChars = 200_000;
const bothEnds = (output: string): string =>
  output.length > errorChars
    ? `${head(output, errorChars / 2)}\n... [${output.length - errorChars} characters omitted] ...\n${tail(output, errorChars / 2)}`
    : output;

/** Throws for a failed command if it is to be checked, and otherwise says so in a note. */
export function reportOutcome(
  { host, calls }: Context,
  result: CommandResult,
  isChecked: boolean,
  { isCutByRun, obstacle }: Pick<CommandReply, "isCutByRun" | "obstacle">,
): CommandResult {
  const { command, ok, stdout, stderr, exitCode, timedOut, durationMs } = result;
  if (ok && !result.truncated) return result;
  const where = calls.fork ? ` in the fork ${calls.fork.id}` : "";
  const name = `\`${oneLine(command, 60)}\`${where}`;
  if (result.truncated) host.note(`${name} printed more than maxBuffer, so the middle is left out.`);
  if (ok) return result;
  const what = timedOut ? `timed out after ${durationMs} ms` : `exited with code ${exitCode}`;
  const advice = isCutByRun
    ? "The run had no more time: raise the run's timeout, which is an argument of the tool."
    : "Raise timeout to give it longer.";
  if (isChecked) {
    const output = [stdout, stderr].map((stream) => bothEnds(quietIfOver(errorChars, stream.trim()))).filter(Boolean);
    const hint = timedOut ? advice : undefined;
    const heading = obstacle ? `${what}. ${obstacle}` : `${what}.`;
    throw Object.assign(new CodeModeError("COMMAND_FAILED", [heading, ...output].join("\n"), hint), result);
  }
  // A script that has run out of time may never get to print the output.
  const ending = dropFrames(tail(isCutByRun ? stdout + stderr : stderr, errorChars));
  const last = oneLine(isCutByRun ? tail(ending.trim(), quoteChars) : causeIn(ending.trim(), command), quoteChars);
  if (timedOut) host.note(`${name} ${what}. ${advice}${isCutByRun && last ? ` Its output ended: ${last}` : ""}`);
  else host.note(exitNote(`\`${nameOfFailed(command)}\`${where}`, exitCode, last));
  return result;
}

export function createShell(context: Context, preset: ShellOptions = {}): Shell {
  const { host, calls } = context;

  const exec = calls.define("bash", async (command: string, given?: ShellOptions): Promise<CommandResult> => {
    check(word, command, "command");
    const own = check(shellOptions, given, "options");
    const {
      input,
      signal,
      encoding,
      check: isChecked = calls.transaction !== undefined,
      ...options
    } = { ...preset, ...own };
    // An unknown name is refused before the command has any effect.
    if (encoding) encodingOf(Buffer.alloc(0), encoding);
    const env = options.env && { ...preset.env, ...own?.env };
    const reply = await host.call(
      shellOperations.run,
      { ...options, env, command, data: input ? Buffer.from(input) : undefined },
      signal,
    );
    if (!encoding && !streamsOf(reply).every(isUtf8)) {
      const advice = 'If it is text, pass its encoding, such as { encoding: "latin1" }.';
      host.note(`\`${oneLine(command, 60)}\` printed bytes that are not UTF-8, which read as \ufffd. ${advice}`);
    }
    return reportOutcome(context, commandResult(command, reply, encoding), isChecked, reply);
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

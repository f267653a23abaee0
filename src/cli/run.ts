import { randomUUID } from "node:crypto";
import { dirname, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { type Command, InvalidArgumentError, Option } from "commander";
import { invalid } from "../core/errors.js";
import { limits } from "../core/limits.js";
import { oneLine, some } from "../core/text.js";
import type { RunResult } from "../runtime/types.js";
import { toJson } from "./json.js";
import { isValueCut, printEnding, printLog } from "./raw.js";
import { configOption, dirOption, interruption, loadOptions, readText, textOf } from "./settings.js";

interface Flags {
  eval?: string;
  dir: string;
  session?: string;
  timeout?: number;
  config?: string;
  json?: boolean;
  raw?: boolean;
}

function toNumber(given: string): number {
  if (given.trim() === "" || Number.isNaN(Number(given)))
    throw new InvalidArgumentError("It must be a number of milliseconds.");
  return Number(given);
}

/** Commander drops the `--`, so only the command line itself tells which operands came after it. */
function splitOperands(operands: string[], flags: Flags): { file?: string; inputs: string[] } {
  const dashes = process.argv.indexOf("--");
  const afterDashes = dashes < 0 ? 0 : process.argv.length - dashes - 1;
  const before = operands.length - afterDashes;
  if (before > 1) throw invalid("give one file.", `Its arguments go after --, as in: run ${operands[0]} -- A B`);
  if (before <= 0 && flags.eval !== undefined) return { inputs: operands };
  return { file: operands[0], inputs: operands.slice(1) };
}

async function scriptFrom(file: string | undefined, flags: Flags): Promise<string> {
  if (file !== undefined && flags.eval !== undefined) throw invalid("give a file or -e, not both.");
  if (file === undefined && flags.eval === undefined && process.stdin.isTTY)
    throw invalid("give a file, - for standard input, or -e CODE.");
  if (flags.eval !== undefined) return flags.eval;
  return file === undefined || file === "-" ? textOf(await buffer(process.stdin), "the script") : readText(file);
}

/** A session keeps everything else for its next run, so a script would expect its services there too. */
function addNote(result: RunResult, note: string): void {
  result.notes.push(note);
  result.output += `\n[Note] ${note}`;
}

function noteServices(result: RunResult, commands: string[]): void {
  if (commands.length === 0) return;
  const names = some(
    commands.map((command) => oneLine(command, 60)),
    3,
  );
  addNote(
    result,
    `A service ends with this command, even under --session: ${names}. Start it in the run that uses it.`,
  );
}

async function run(_file: unknown, _inputs: unknown, flags: Flags, { args }: Command): Promise<void> {
  const { file, inputs } = splitOperands(args, flags);
  const options = loadOptions(flags);
  // The usual limit is for a model's sake.
  if (flags.raw) options.maxConsoleBytes ??= limits.resultBytes;
  const code = await scriptFrom(file, flags);
  const { Engine } = await import("../runtime/engine.js");
  const engine = new Engine(flags.session === undefined ? { ...options, persistState: false } : options);
  const sessionID = flags.session ?? `cli-${randomUUID()}`;
  const scriptFolder = file === undefined || file === "-" ? undefined : dirname(resolve(file));
  const report = await engine.run(
    code,
    {
      inputs,
      onLog: flags.raw ? printLog : undefined,
      sessionID,
      title: flags.session ?? "cli",
      timeout: flags.timeout,
      signal: interruption(),
    },
    { scriptFolder },
  );
  const { result, isBadCall } = report;
  if (flags.session !== undefined) noteServices(result, engine.runningServices(sessionID));
  if (engine.openForks(sessionID) > 0 && result.output.includes("fork.open("))
    addNote(result, "A fork ends with this command, so only the script that makes it can apply it.");
  if (flags.raw) printEnding(report);
  else if (isBadCall && !flags.json) console.error(result.output);
  else console.log(flags.json ? toJson(result) : result.output);
  const isComplete = result.success && !(flags.raw && isValueCut(report));
  process.exitCode = isComplete ? 0 : isBadCall ? 2 : 1;
  await engine.dispose();
}

export function register(program: Command): void {
  program
    .command("run")
    .description("run a script and print its result")
    .argument("[file]", "the script, or - for standard input")
    .argument("[inputs...]", "after --, the texts that the script has as inputs")
    .option("-e, --eval <code>", "the script itself")
    .addOption(dirOption())
    .option("--session <id>", "keep state, tmp and the job for later runs with this id")
    .option("--timeout <ms>", "the time limit", toNumber)
    .addOption(configOption())
    .option("--json", "print the whole result as JSON")
    .addOption(
      new Option(
        "--raw",
        "print logs as they come, then the whole return value; the rest goes to standard error",
      ).conflicts("json"),
    )
    .action(run);
}

import { definePrinter } from "../printers.js";
import type { CommandResult } from "./contract.js";
import { quietIfOver } from "./noise.js";

/** Under the console's default limit, and under what the host reads by meaning. */
const streamChars = 200_000;

function commandText(result: CommandResult): string {
  const { exitCode } = result;
  const [stdout, stderr] = [quietIfOver(streamChars, result.stdout), quietIfOver(streamChars, result.stderr)];
  const parts = [stdout.trimEnd(), stderr.trim() && `[stderr] ${stderr.trimEnd()}`].filter(Boolean);
  return [...parts, ...(exitCode !== 0 || parts.length === 0 ? [`[exit code ${exitCode}]`] : [])].join("\n");
}

export const commandPrinter = definePrinter<CommandResult>({
  name: "command",
  print: (results) => results.map(commandText).join("\n"),
});

#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { toFailure } from "../core/errors.js";
import { packageVersion } from "../sandbox/runtime.js";
import { commands } from "./commands.js";

const program = new Command("code-mode")
  .description("Run TypeScript scripts with files, search, shell and git: confined, and undoable.")
  .version(packageVersion())
  .exitOverride();
for (const register of commands) register(program);

// A reader such as `head` may close the pipe early.
process.stdout.on("error", () => {});
try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) {
    const { message, hint } = toFailure(error);
    console.error(`code-mode: ${message}${hint ? ` ${hint}` : ""}`);
  }
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
}

// The pyright that serves Python where the user has none. All projects share one copy in our cache.
import { existsSync, renameSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { CodeModeError, toFailure } from "../../core/errors.js";
import { KeyedQueue, untilAbort } from "../../core/queues.js";
import { oneLine } from "../../core/text.js";
import { asJson } from "../../jobs/disk.js";
import { installCommand, installSetup, newStaging, refuseOffline } from "../../jobs/scripts/install.js";
import { runNpm } from "../../jobs/scripts/npm.js";
import type { ServerCall } from "./call.js";
import { pyrightEntry, pyrightFolder, pyrightVersion, python } from "./languages.js";

const installs = new KeyedQueue();

/** The folder appears whole or not at all, so a killed install leaves nothing that looks like a server. */
async function publish(staging: string, folder: string): Promise<void> {
  try {
    renameSync(staging, folder);
  } catch {
    // Another host was quicker, or something has deleted a part of an earlier copy.
    if (existsSync(pyrightEntry(folder))) return;
    await rm(folder, { recursive: true, force: true });
    renameSync(staging, folder);
  }
}

function npmFailure(exitCode: number, output: string): CodeModeError {
  if (exitCode === 124) return new CodeModeError("LIMIT", "npm timed out.", "Give the run a longer timeout.");
  const errors = output.match(/(?<=^npm (error|ERR!) ).*/gm) ?? [output];
  return new CodeModeError("COMMAND_FAILED", `npm exited with code ${exitCode}: ${oneLine(errors.join(" "), 240)}`);
}

async function install(call: ServerCall, folder: string): Promise<void> {
  if (existsSync(pyrightEntry(folder))) return;
  const dependencies = { pyright: pyrightVersion };
  const command = installCommand(dependencies);
  const setup = await installSetup(call, command);
  refuseOffline(setup);
  await untilAbort(call.access.command(command), call.signal);
  const staging = await newStaging(dirname(folder));
  try {
    writeFileSync(join(staging, "package.json"), asJson({ private: true, dependencies }));
    const { exitCode, output } = await runNpm(call.project, staging, setup);
    if (exitCode !== 0 || !existsSync(pyrightEntry(staging))) throw npmFailure(exitCode, output);
    await publish(staging, folder);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

export async function installPyright(call: ServerCall): Promise<void> {
  const folder = pyrightFolder(call.project.caches);
  try {
    const turn = installs.inTurn(folder, () => install(call, folder));
    await untilAbort(turn, call.signal);
  } catch (error) {
    call.signal.throwIfAborted();
    const { code, message, hint } = toFailure(error);
    throw new CodeModeError(
      code,
      `Python needs the language server pyright, which could not be installed: ${message}`,
      code === "LIMIT" ? hint : `${python.remedy} Until then use code.replace or replace.`,
    );
  }
}

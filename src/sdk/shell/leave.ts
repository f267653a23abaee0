// Where a command runs: in the sandbox, or outside it with the user's leave.

import { CodeModeError } from "../../core/errors.js";
import type { Target } from "../../core/paths.js";
import { untilAbort } from "../../core/queues.js";
import type { CommandPlace } from "../../sandbox/commands.js";
import type { Call } from "../handler.js";

export interface Placing {
  command: string;
  cwd?: Target;
  env?: Record<string, string>;
  unconfined?: boolean;
}

export type Leaving = Pick<Call, "project" | "workspace" | "access" | "bwrap" | "signal">;

/** Call it once the gate has allowed the command itself. */
export async function placeCommand({ command, cwd, env, unconfined }: Placing, call: Leaving): Promise<CommandPlace> {
  const place = call.workspace.layout.commandPlace(cwd, command);
  if (!unconfined) return place;
  const { wayOut } = place;
  if (!wayOut) {
    const message = "a command cannot run unconfined in a fork or a named sandbox.";
    throw new CodeModeError("UNSUPPORTED", message, "Run it in the project.");
  }
  if (!call.bwrap) return place;
  if (wayOut.closedBecause) {
    const message = `no command may run unconfined, because ${wayOut.closedBecause}.`;
    throw new CodeModeError("DENIED", message, "Do not work around this; tell the user if it is needed.");
  }
  const folder = place.cwd === call.project.directory ? "" : ` in ${place.cwd},`;
  const reason = `It would run${folder} outside the sandbox, with the user's files and logins.`;
  await untilAbort(call.access.unconfined(command, env, reason), call.signal);
  return { ...place, key: "unconfined", setup: wayOut.setup };
}

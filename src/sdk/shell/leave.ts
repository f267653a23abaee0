// Where a command runs: in the sandbox, or outside it with the user's leave.

import { CodeModeError } from "../../core/errors.js";
import type { Target } from "../../core/paths.js";
import { untilAbort } from "../../core/queues.js";
import type { CommandPlace } from "../../sandbox/commands.js";
import type { Obstacle } from "../../sandbox/obstacles/sight.js";
import type { Call } from "../handler.js";
import { type Foreseeing, foreseeObstacle } from "./foresee.js";

export interface Placing {
  command: string;
  cwd?: Target;
  env?: Record<string, string>;
  unconfined?: boolean;
}

export type Leaving = Foreseeing & Pick<Call, "project" | "access" | "enforcer">;

function noWayOut({ wayOut }: CommandPlace, obstacle?: Obstacle): CodeModeError {
  const code = wayOut ? "DENIED" : "UNSUPPORTED";
  const where = wayOut ? `, because ${wayOut.closedBecause}` : " in a fork or a named sandbox";
  const message = `no command may run unconfined${where}.`;
  const hint = wayOut ? "Do not work around this; tell the user if it is needed." : "Run it in the project.";
  if (!obstacle) return new CodeModeError(code, message, hint);
  const { cause, remedy, alternative = "" } = obstacle;
  return new CodeModeError(
    code,
    `the command was not started. ${cause} And ${message} The user can ${remedy}.`,
    `${alternative} ${hint}`.trim(),
  );
}

/** Call it once the gate has allowed the command itself. One that would go wrong inside asks for leave by itself. */
export async function placeCommand({ command, cwd, env, unconfined }: Placing, call: Leaving): Promise<CommandPlace> {
  const place = call.workspace.layout.commandPlace(cwd, command);
  const { wayOut } = place;
  if (unconfined && !wayOut) throw noWayOut(place);
  if (!call.enforcer) return place;
  const obstacle = unconfined ? undefined : await foreseeObstacle(command, env, place, call);
  if (!unconfined && !obstacle) return place;
  if (!wayOut || wayOut.closedBecause) throw noWayOut(place, obstacle);
  const folder = place.cwd === call.project.directory ? "" : ` in ${place.cwd},`;
  const effect = `The command would run${folder} outside the sandbox, where no file or login is hidden.`;
  const reason = obstacle ? `${obstacle.cause} ${effect}` : effect;
  await untilAbort(call.access.unconfined(command, env, reason), call.signal);
  return { ...place, key: "unconfined", setup: wayOut.setup };
}

/** A service outlives the run in which leave would be given, so it has no way out. */
export async function refuseBlockedService(
  command: string,
  env: Placing["env"],
  place: CommandPlace,
  call: Foreseeing & Pick<Call, "enforcer">,
): Promise<void> {
  const obstacle = call.enforcer && (await foreseeObstacle(command, env, place, call));
  if (!obstacle) return;
  const message = `the service was not started. ${obstacle.cause}`;
  throw new CodeModeError("UNSUPPORTED", message, "Run that part with bash() first, which can ask to run unconfined.");
}

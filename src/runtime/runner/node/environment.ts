// A script's `process.env` holds a bare few variables, and stands for the user's whole environment, which commands get.
// So what a script changes in it goes with each command, where the gate judges it.

import { commandLine, quote } from "../../../policy/shell-words.js";
import type { Context } from "../../../sdk/context.js";
import type { Host } from "../../../sdk/host.js";
import type { InputOf } from "../../../sdk/operation.js";
import { shellOperations } from "../../../sdk/shell/contract.js";
import { unsupported } from "./refusals.js";

export type Variables = Record<string, unknown>;
type Request = InputOf<typeof shellOperations.run>;

const windows = process.platform === "win32";

/** `process.env` as the script found it. */
const atStart: Variables = {};

/** Call it just before the script starts. */
export function rememberEnvironment(): void {
  Object.assign(atStart, process.env);
}

/** Every runner has this variable and no script has a use for it, so only a copy of `process.env` holds it. */
export const extendsOwnEnvironment = (variables: Variables): boolean => "ELECTRON_RUN_AS_NODE" in variables;

function entriesOf(variables: Variables): [string, string][] {
  const entries: [string, string][] = [];
  // Node passes inherited properties too.
  for (const name in variables) if (variables[name] !== undefined) entries.push([name, String(variables[name])]);
  return entries;
}

/** The request, with all in which `variables` differ from what the script began with. Its own `env` wins. */
export function withChanges(request: Request, variables: Variables): Request {
  const changed = entriesOf(variables).filter(([name, value]) => value !== atStart[name]);
  const env = changed.length > 0 ? { ...Object.fromEntries(changed), ...request.env } : request.env;
  const removed = Object.keys(atStart).filter((name) => variables[name] === undefined && env?.[name] === undefined);
  const unset = removed.map((name) => (windows ? `\${env:${name}} = $null; ` : `unset ${quote(name)}; `));
  return { ...request, env, command: unset.join("") + request.command };
}

/** A command that runs `argv` with these variables and no others. */
export function withOnly(argv: string[], variables: Variables): string {
  if (windows) throw unsupported('on Windows, an "env" that leaves out process.env', "Pass { ...process.env, NAME }.");
  return commandLine(["env", "-i", ...entriesOf(variables).map((entry) => entry.join("=")), ...argv]);
}

/** A context whose commands get what the script has changed in `process.env`. */
export function passingEnvironment(context: Context): Context {
  const call: Host["call"] = (operation, input, signal) => {
    const isCommand = operation.name === shellOperations.run.name;
    const request = isCommand ? (withChanges(input as Request, process.env) as typeof input) : input;
    return context.host.call(operation, request, signal);
  };
  return { ...context, host: { ...context.host, call } };
}

// What a model is told of the tool. It is sent with every request, so each character has to earn its place.

import { defaults } from "../core/limits.js";
import { ownShell, type ShellProgram } from "../sandbox/shell.js";
import { callHelp } from "../sdk/call-help.js";
import type { CodeModeToolArgs } from "./types.js";

export const argumentHelp: Record<keyof CodeModeToolArgs, string> = {
  code: "TypeScript or JavaScript",
  inputs: "Raw texts, as inputs[i]: file bodies and shell text need no escaping here",
  description: "One line for the user",
  timeout: `Milliseconds, default ${defaults.timeout}`,
  maxMemoryDeltaMb: `Default ${defaults.maxMemoryDeltaMb}`,
  maxOutputLines: `Default ${defaults.maxOutputLines}`,
};

export interface Platform {
  system: string;
  shell: ShellProgram["name"];
}

/** Services need /proc, and named sandboxes bwrap. */
const linuxOnly = /^(scripts\.service|sandbox)\./;

const shellRemarks: Record<Platform["shell"], string> = {
  Bash: "",
  "Bash 3.2": "\nbash() and $ run Bash 3.2, with BSD tools.",
  "POSIX sh": "\nbash() and $ run POSIX sh, not Bash.",
  "PowerShell 7": "\nbash() and $ run PowerShell 7, not Bash.",
  "Windows PowerShell 5.1": "\nbash() and $ run Windows PowerShell 5.1, not Bash: it has no && or ||.",
};

function callLines({ system, shell }: Platform): string {
  const offered = callHelp.filter(([signature]) => system === "linux" || !linuxOnly.test(signature));
  return offered.map((parts) => parts.join(" ").trimEnd()).join("\n") + shellRemarks[shell];
}

const descriptionFor = (
  platform: Platform,
  advice: string,
  mentions: string[],
): string => `Run one TypeScript script in the project in place of many tool calls, and return only the answer. Unlike a shell, it renames and rewrites code by meaning, changes many files all or none, tries fixes side by side in forks, and can undo a whole run. ${advice}

Top-level await, return and import (node:*, the project's packages and files) work. You get back what it logs and returns, cut to ${defaults.maxOutputLines} lines, and the files it changed. The run and its commands end after ${defaults.timeout / 1_000} s: pass timeout for test suites. The user's permission rules apply.

Globals, no import needed. Await every call. Paths and imports start at the global \`directory\`.
${[callLines(platform), ...mentions].join("\n")}
state: an object kept between runs, Map and Set too. tmp: a scratch folder. Also path, os, crypto, fetch. help("scripts"), help("${platform.system === "linux" ? "sandbox" : "git"}") and so on give declarations.

Rename, and keep it only if the tests pass:
await fs.transaction(async () => {
  await code.rename("fetchUser", "loadUser");
  await bash("npm test");
});

Keep the fix that passes:
const trials = await Promise.all(inputs.map(diff => fork(async () => {
  await patch(diff);
  return bash("npm test");
})));
return trials.find(t => t.value.ok)?.apply() ?? trials;

A long output is cut to its failures and summary, so just return it:
return bash("npm test");`;

export function describeTool(
  toolNamespaces: string[],
  platform: Platform = { system: process.platform, shell: ownShell().name },
  advice = "For one read, edit or command, the plain tool is better.",
  mentions: string[] = [],
): string {
  const description = descriptionFor(platform, advice, mentions);
  if (toolNamespaces.length === 0) return description;
  return `${description}\n\ntools.<server>.<name>(input) calls other tools; help("some words") finds them. Servers: ${toolNamespaces.join(", ")}`;
}

/** How the description shows a call, such as "git.log(maxCount = 10, {path?, range?})". */
export function signatureOf(name: string): string | undefined {
  return callHelp.map(([signature]) => signature).find((signature) => signature.startsWith(`${name}(`));
}

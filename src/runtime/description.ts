// What a model is told of the tool. It is sent with every request, so each character has to earn its place.

import { defaults } from "../core/limits.js";
import { ownShell, type ShellProgram } from "../sandbox/shell.js";
import type { CodeModeToolArgs } from "./types.js";

export const argumentHelp: Record<keyof CodeModeToolArgs, string> = {
  code: "TypeScript or JavaScript",
  inputs: "Raw texts, as inputs[i]: file bodies and shell text need no escaping here",
  description: "One line for the user",
  timeout: `Milliseconds, default ${defaults.timeout}`,
  maxMemoryDeltaMb: `Default ${defaults.maxMemoryDeltaMb}`,
  maxOutputLines: `Default ${defaults.maxOutputLines}. Without it, code that you read is shown whole`,
};

export interface Platform {
  system: string;
  shell: ShellProgram["name"];
}

/** Services need /proc, and named sandboxes bwrap. */
const linuxOnly = ", scripts.service for a server that outlives the run, sandbox";

const shellRemarks: Record<Platform["shell"], string> = {
  Bash: "",
  "Bash 3.2": "\nbash() and $ run Bash 3.2, with BSD tools.",
  "POSIX sh": "\nbash() and $ run POSIX sh, not Bash.",
  "PowerShell 7": "\nbash() and $ run PowerShell 7, not Bash.",
  "Windows PowerShell 5.1": "\nbash() and $ run Windows PowerShell 5.1, not Bash: it has no && or ||.",
};

// Some clients cut a description at 2,048 characters, so all that everyday work needs comes before "More".
const descriptionFor = (
  { system, shell }: Platform,
  advice: string,
  mentions: string[],
): string => `Run one TypeScript script in the project, in place of many tool calls. It shows code by definition, so you read less than with cat or sed. It refactors by meaning, and a run can be undone. ${advice}

Top-level await, return and import work. The globals below need no import; await every call. You get what it returns and logs; only logs outlast an error, so log each look by itself. You also get a diff of any change that you did not spell out, so skip git diff. Pass text with backslashes or backticks in inputs.

Look:
grep(text | RegExp, {path?, glob?, ignore?, context?, multiline?, filesOnly?}) → {file, line, content}[]; context: "definition" shows each match's whole function, type or test
code.context(["parse", "User.save"], {file?}) → their source, what they use, their callers and tests
code.definition("User.save", {file?}) → {file, line, text}
code.outline(path) → {line, endLine, name}[]
read(path | paths, {startLine?, endLine?, lineNumbers?}) → text
glob(patterns) → paths
Change:
edit(path, old | RegExp, new | fn, {allowMultiple?}) or edit(path, [[old, new], …]); throws on no match, and on several without allowMultiple or /g
write(path, text, {append?})
replace(text | RegExp, new | fn, {path?, glob?, ignore?}) in every file that grep sees
code.edit(name, text | old => text, {file?}) replaces a definition; "" removes it
code.rename(name, newName, {file?, line?}) spares namesakes; code.move(from, to) mends imports
Run:
bash(command, {cwd?, env?, input?, timeout?, check?, unconfined?}) → {ok, stdout, stderr, exitCode}; throws only with check. A long output is cut to its failures, so just return it. For over ${defaults.timeout / 1_000} s, give it a timeout in ms.${shellRemarks[shell]}
fork(async () => {…}) → {value, diff(), apply()}; runs on a private copy of the project
help("git") declares a global or a call, or finds one by some words

More:
code.find("f($A, $$$REST)", {path?, glob?}) → {file, line, text, vars}[], by syntax
code.replace(pattern, "g($$$REST, $A)" | match => text, {path?, glob?}) → {files, remaining}
code.addImport(paths, statement), code.references(name), code.diagnostics(files?) → type errors. Rename, move and the last two need a language server, except in JS, TS, Python
patch(diff) unified or *** Begin Patch
exists(path), fs.list(path), fs.stat(path), fs.remove(path), fs.move(from, to), fs.copy(from, to)
fs.transaction(async () => {…}) if it throws, puts back its edits and the files that its commands name. In it a failing command throws
fs.undo(runId?) takes back a run, by default the last, with its commands' changes
git(...args) → stdout; git.status(), git.diff(), git.log(), git.show(revision, path?)
${mentions.map((line) => `${line}\n`).join("")}Searches skip node_modules, dist and untracked git-ignored files, unless you name them. Paths start at directory. Edits keep BOM and CRLF. The user's permission rules apply.
state is kept between runs, and tmp is a scratch folder. Also path, fetch, image, and in help(): scripts.install for packages${system === "linux" ? linuxOnly : ""}.

Keep the fix that passes:
const trials = await Promise.all(inputs.map(diff => fork(async () => {
  await patch(diff);
  return bash("npm test");
})));
return trials.find(t => t.value.ok)?.apply() ?? trials;`;

export function describeTool(
  toolNamespaces: string[],
  platform: Platform = { system: process.platform, shell: ownShell().name },
  advice = "For one edit or command, the plain tool is better.",
  mentions: string[] = [],
): string {
  const description = descriptionFor(platform, advice, mentions);
  if (toolNamespaces.length === 0) return description;
  return `${description}\n\ntools.<server>.<name>(input) calls other tools; help("some words") finds them. Servers: ${toolNamespaces.join(", ")}`;
}

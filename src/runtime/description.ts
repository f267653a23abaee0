// What a model is told of the tool. It is sent with every request, so each character has to earn its place.
import { defaults } from "../core/limits.js";
import type { CodeModeToolArgs } from "./types.js";

export const argumentHelp: Record<keyof CodeModeToolArgs, string> = {
  code: "TypeScript or JavaScript",
  inputs: "Raw texts, as inputs[i]: file bodies and shell text need no escaping here",
  description: "One line for the user",
  timeout: `Milliseconds, default ${defaults.timeout}`,
  maxMemoryDeltaMb: `Default ${defaults.maxMemoryDeltaMb}`,
  maxOutputLines: `Default ${defaults.maxOutputLines}`,
};

const description = `Run one TypeScript script in the project in place of many tool calls: search, read, edit, run commands, and return only the answer. Use it for loops over files, steps that depend on each other, and large output to filter. For one read, edit or command, the plain tool is better.

Top-level await, return and import (node:*, the project's packages and files) work. You get back what it logs and returns, cut to ${defaults.maxOutputLines} lines, and the files it changed. The run and its commands end after ${defaults.timeout / 1_000} s: pass timeout for test suites. The user's permission rules apply.

Globals, no import needed. Await every call. Paths and imports start at the global \`directory\`.
read(path, {startLine?, endLine?, lineNumbers?, maxBytes?, encoding?}) → string
write(path, content, {append?, overwrite?, encoding?}) makes folders, as move and copy do
edit(path, oldText | RegExp, newText, {allowMultiple?}) → {occurrences}; throws on no match, and on several without allowMultiple or /g; $1 only with a RegExp
read drops a BOM, and write and edit keep it; edit matches LF text in a CRLF file. encoding: "latin1" and the like.
exists(path) → boolean
glob(pattern | patterns, {cwd?, ignore?, gitignore?, maxResults?, directoriesOnly?}) → string[], sorted, the first ${defaults.globResults} unless maxResults: Infinity
grep(text | RegExp, {path?, glob?, ignore?, gitignore?, caseInsensitive?, context?, maxResults?}) → {file, line, content, before?, after?}[], every matching line; a string is literal; glob "*.ts" is at any depth
Both see dot files, and take [id] and (group) folders as written. Unless the pattern or path names them, they always skip node_modules, .git and dist, and by default git-ignored files.
bash(command, {cwd?, env?, input?, timeout?, check?}) → {ok, stdout, stderr, exitCode, timedOut}; times are in ms; throws on failure only with check. There is no spawn. $\`cat \${file}\` quotes each value.
fs.list(path?, recursive?) → {name, path, isFile, isDirectory}[]; fs.stat(path) → {size, isFile, isDirectory, modifiedTime}; fs.lines(path) for await; fs.readBytes(path); fs.mkdir(path); fs.remove(path); fs.move(from, to); fs.copy(from, to)
fs.transaction(async () => {…}) puts its files back if it throws; in it a failing command throws. fs.undo() takes back the last run's changes.
git.status() → {branch, isClean, staged, modified, untracked, deleted, conflicted, renamed}; git.diff(target?, {staged?, paths?}) → string; git.log(maxCount = ${defaults.gitLogCount}, {path?, range?}) → {hash, author, date, message}[]; git.show(revision, path?) → string; git.add(paths); git.commit(message) → {hash}
state: an object kept between runs, Map and Set too. tmp: a scratch folder. Also path, os, crypto, fetch, image(path | bytes).
scripts.install({name: range}), then await import(name); scripts.service.start({command}, {ready: {port | log}}) → {id, logTail} for a server that outlives the run; scripts.service.stop(id); sandbox.create(name) to experiment away from the project. help("scripts"), help("sandbox") and so on give declarations.

Rename, and keep it only if the tests pass:
const name = /\\bfetchUser\\b/g;
const files = [...new Set((await grep(name, { glob: "*.ts" })).map(m => m.file))];
await fs.transaction(async () => {
  await Promise.all(files.map(f => edit(f, name, "loadUser")));
  await bash("npm test");
});
return files.length;

Filter a long output:
const { stdout } = await bash("npm test 2>&1");
return stdout.split("\\n").filter(l => /fail/i.test(l)).join("\\n");`;

export function describeTool(toolNamespaces: string[]): string {
  if (toolNamespaces.length === 0) return description;
  return `${description}\n\ntools.<server>.<name>(input) calls other tools; help("some words") finds them. Servers: ${toolNamespaces.join(", ")}`;
}

/** How the description shows a call, such as "git.log(maxCount = 10, {path?, range?})". */
export function signatureOf(name: string): string | undefined {
  const signatures: string[] = description.match(/(?<=^|; )[\w.]+\([^()]*\)/gm) ?? [];
  return signatures.find((signature) => signature.startsWith(`${name}(`));
}

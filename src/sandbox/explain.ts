// Which setting would have let a command through, if the sandbox was in its way. A program's words are all there is to go by.

import { basename, dirname, join, resolve } from "node:path";
import { eventualPath, lstatOrNothing, realOrNothing } from "../core/files.js";
import { homeFolder } from "../core/home.js";
import { isInside } from "../core/paths.js";
import type { CommandSetup } from "./command-setup.js";
import type { Confinement } from "./launcher.js";
import { findProgram } from "./machine.js";
import { layout, mountAt, sourceOf } from "./mounts.js";
import { isHidden } from "./obstacles/sight.js";
import { refusalAmong, refusedLine } from "./path-rules/refusal.js";
import { accessAt, rulesOf } from "./path-rules/rules.js";
import { loginFiles, toolchains } from "./toolchains.js";

const wordsOf = (command: string): string[] => command.split(/[\s;&|()'"`]+/).map((word) => basename(word));

/** What to say of a command whether or not it failed. */
export function caveatsFor({ caveats = [] }: CommandSetup, command: string): string[] {
  const words = caveats.length > 0 ? wordsOf(command) : [];
  return caveats.filter(({ commands }) => commands.some((name) => words.includes(name))).map(({ note }) => note);
}

/** `remedy` is what the user can set. The way out comes first, since the script can take it at once. */
const remedies = (remedy: string, mayLeave: boolean): string =>
  mayLeave ? `Run it with bash(command, { unconfined: true }), or the user can ${remedy}.` : `The user can ${remedy}.`;

export const withheldNote = (variables: string[], mayLeave: boolean): string =>
  `Commands do not get ${variables.join(", ")}, where the login of a configured database is. Does this one need that? ${remedies("give the option databases a login of its own", mayLeave)}`;

/** The paths that a command and its output name, and the programs that a shell did not find, with where each leads. */
function namedPaths(command: string, output: string, cwd?: string): string[] {
  const text = `${output}\n${command.replace(/(?<=\s)(~|\$HOME)\//g, `${homeFolder()}/`)}`;
  const paths = text.replace(/\b(unix|file):(\/\/)?/g, " ").match(/(?<![\w.:/~-])\/[\w.@+-]+(\/[\w.@+-]+)*/g) ?? [];
  const missing = output.match(/[\w.+-]+(?=: (command )?not found|['’]: No such file)/g) ?? [];
  const programs = missing.slice(0, 10).flatMap((name) => findProgram(name) ?? []);
  const beside = cwd ? (text.match(/(?<![\w./-])\.\.(\/[\w.@+-]+)+/g) ?? []).map((path) => resolve(cwd, path)) : [];
  const named = [...programs, ...[...paths, ...beside].slice(0, 100).map((path) => path.replace(/(?<=\w)\.$/, ""))];
  return named.flatMap((path) => [path, realOrNothing(path) ?? path]);
}

/** What a line about a failed write may mean. It starts with the program's own name, and a link may lead out of the project. */
function writtenPaths(line: string, cwd: string): string[] {
  const complaint = line.replace(/^\S+: /, "");
  const relative = complaint.match(/(?<![\w./-])[\w.@+-]+(\/[\w.@+-]+)+/g) ?? [];
  return [...relative.map((path) => eventualPath(resolve(cwd, path))), ...namedPaths("", complaint)];
}

function loginNote(command: string, mayLeave: boolean): string {
  const words = wordsOf(command);
  const tools = toolchains().filter(({ commands }) => commands.some((name) => words.includes(name)));
  const files = tools.flatMap(loginFiles);
  const usual = tools[0]?.settings?.[0]?.path;
  const named = files.length > 0 ? files.join(" and ") : usual;
  const remedy = named ? `add ${named} to the option sandbox.allowRead` : "set sandbox.allowRead";
  return `The sandbox hides keys and tokens from commands. ${remedies(remedy, mayLeave)}`;
}

const refusedLogin =
  /gpg failed|publickey|host key verification|could not read Username|ENEEDAUTH|(E|_|\b)40[17]\b.*(auth|login)|(status|code|error|got|HTTP)\W+40[17]\b|E40[17]|no token found|User for \S+:/i;
const notFound =
  /no such file|not found|ENOENT|cannot (open|access|find|stat)|nonexistent|does(n't| not) exist|not (appear to be )?a git repository/i;

const outside = (path: string, mayLeave = false): string =>
  `${path} is outside the commands' sandbox. ${remedies("add it to the option sandbox.allowRead", mayLeave)}`;

const readOnlyProject = "The project is read-only for commands, because the rules deny edit.";
const offline = "Commands have no network, because the option sandbox.network is false.";

function readOnlyNote(path: string | undefined, mayLeave: boolean): string {
  const folder = path ? `the folder of ${path}` : "a folder";
  return `Commands may write only to the project and tmp. ${remedies(`add ${folder} to the option sandbox.allowWrite`, mayLeave)}`;
}

/** `text` with the user's own home folder in place of one of links. */
const withRealHome = (text: string, { env, realPlaces }: CommandSetup): string =>
  env.HOME && realPlaces?.HOME ? text.replaceAll(env.HOME, homeFolder) : text;

/** For an enforcer without mounts. */
function explainRefusal(
  { profile, fork }: Confinement,
  { worktree, cwd, mayLeave }: { worktree: string; cwd: string; mayLeave: boolean },
  output: string,
): string | undefined {
  const lines = output.match(refusedLine)?.join("\n");
  if (!lines) return undefined;
  if (!profile.network && /connect|listen|bind|socket|dial/i.test(lines)) return offline;
  const rules = rulesOf(profile, fork?.sources);
  const withoutShell = lines.replace(/^\/\S*sh: /gm, "");
  const lastNamed = lines.match(/[^\s'"‘’:]{1,4096}(?=['"’]?: permission denied)/gi) ?? [];
  const refusal = refusalAmong(rules, [...namedPaths("", withoutShell), ...lastNamed], cwd);
  if (!refusal) return undefined;
  const { kind, path } = refusal;
  // A refused write and a refused read look alike.
  if (kind === "hidden") return `${outside(path, mayLeave)} Writing to it needs sandbox.allowWrite.`;
  const settings = profile.mounts.find((mount) => mount.path !== path && sourceOf(mount) === path);
  if (settings) return `Commands cannot change ${settings.path}. ${remedies("change it", mayLeave)}`;
  if (dirname(path) === homeFolder() && !isInside(path, worktree))
    return `Commands cannot write directly in the home folder. ${remedies("do that", mayLeave)}`;
  if (kind === "split") {
    const remedy = isInside(path, worktree)
      ? remedies("make bwrap work, or start in a narrower folder", mayLeave)
      : "Use a folder below it, or $TMPDIR.";
    return `Commands may be unable to add or remove entries directly in ${path}, because it holds something that is hidden from them. ${remedy}`;
  }
  return isInside(path, worktree) && accessAt(rules, worktree) !== "write"
    ? readOnlyProject
    : readOnlyNote(path, mayLeave);
}

/** A command may succeed because a file was out of sight, as when a script cannot find a list that it works out the path of. */
export function explainComplaint(setup: CommandSetup, stderr: string): string | undefined {
  const { confinement } = setup;
  const complaints = withRealHome(stderr, setup)
    .split("\n")
    .filter((line) => notFound.test(line) || line.match(refusedLine));
  if (!confinement || complaints.length === 0) return undefined;
  const mounts = layout(confinement.profile);
  const hidden = namedPaths("", complaints.join("\n")).find((path) => isHidden(mounts, path));
  return hidden && outside(hidden);
}

/** Where a package that Node did not find really is, as one that was linked after first sight. */
function missingPackage(worktree: string, output: string): string[] {
  const name = /cannot find (?:module|package) ['"]((?:@[\w.-]+\/)?\w[\w.-]*)/i.exec(output)?.[1];
  const real = name && realOrNothing(join(worktree, "node_modules", name));
  return real ? [real] : [];
}

export function explainFailure(
  setup: CommandSetup,
  { worktree, cwd, mayLeave }: { worktree: string; cwd: string; mayLeave: boolean },
  command: string,
  printed: string,
): string | undefined {
  const { confinement, faults, env } = setup;
  const output = withRealHome(printed, setup);
  const fault = faults?.find(([words]) => words.test(output));
  if (fault) return fault[1];
  if (!confinement) return undefined;
  const failedWrite = /^.*(read-only file system|permission denied).*$/im.exec(output)?.[0];
  if (env.GIT_CONFIG_GLOBAL && failedWrite?.includes(env.GIT_CONFIG_GLOBAL))
    return `Commands cannot change git's global settings. ${remedies("change them", mayLeave)}`;
  const refusal = !confinement.enforcer.hasMounts && explainRefusal(confinement, { worktree, cwd, mayLeave }, output);
  if (refusal) return refusal;
  const mounts = layout(confinement.profile);
  if (/read-only file system|EROFS/i.test(output)) {
    if (mountAt(mounts, worktree)?.kind !== "write") return readOnlyProject;
    const line = /^.*(read-only file system|EROFS).*$/im.exec(output)?.[0] ?? "";
    const path = writtenPaths(line, cwd).findLast((each) => mountAt(mounts, each)?.kind !== "write");
    return readOnlyNote(path, mayLeave);
  }
  const named = [...missingPackage(worktree, output), ...namedPaths(command, output, cwd)];
  const hidden = named.filter((path) => isHidden(mounts, path));
  const socket = hidden.find((path) => lstatOrNothing(path)?.isSocket());
  if (socket) return outside(socket, mayLeave);
  if (
    !confinement.profile.network &&
    /could not resolve|ENOTFOUND|EAI_AGAIN|name resolution|network is unreachable|ECONNREFUSED|connect/i.test(output)
  ) {
    return offline;
  }
  if (refusedLogin.test(output)) return loginNote(command, mayLeave);
  return hidden[0] && notFound.test(output) ? outside(hidden[0], mayLeave) : undefined;
}

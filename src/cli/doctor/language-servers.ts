// Says which server a call would start. It runs nothing of the project's, which may not be trusted.
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Lookup, ServerChoice, ServerSettings } from "../../code/servers/find.js";
import { configuredServers, isInstalled, missingError, serversFor } from "../../code/servers/find.js";
import { languages, rust, type ServedLanguage, servedLanguageOf } from "../../code/servers/languages.js";
import { toFailure } from "../../core/errors.js";
import { ancestorsOf, isInside, shownPath } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { configuredLanguageServers } from "../../plugin/opencode/lsp-setting.js";
import { isRunnable } from "../../sandbox/machine.js";
import { ripgrepPath } from "../../sandbox/runtime.js";
import type { Finding } from "./finding.js";
import { runAsUser, versionOf } from "./programs.js";

const check = "language server";

const lookupIn = (project: Project): Lookup => ({
  root: project.worktree,
  has: existsSync,
  read: (path) => readFile(path),
  absolute: (given) => resolve(project.directory, given),
  shown: (path) => shownPath(project, path),
  foldersFrom: (folder) => ancestorsOf(folder).filter((each) => isInside(each, project.worktree)),
});

function warning(error: unknown): Finding & { status: "warning" } {
  const { message, hint = "" } = toFailure(error);
  return { check, status: "warning", detail: message.replace(/\.$/, ""), remedy: hint };
}

async function isUsed({ directory, worktree }: Project, { ids, rootFiles }: ServedLanguage): Promise<boolean> {
  const globs = [...Object.keys(ids).map((extension) => `*${extension}`), ...rootFiles];
  const types = globs.flatMap((glob) => ["--type-add", `served:${glob}`]);
  const search = [ripgrepPath(), "--no-config", "--files", "--quiet", ...types, "--type", "served", worktree];
  return (await runAsUser(search, directory)).exitCode === 0;
}

const toInstall = ({ install, remedy }: ServedLanguage): string =>
  install ? `Run \`${install}\`, and see that the program is on PATH.` : remedy;

/** Why the server that a call would choose cannot start, and what to do. */
async function faultOf(
  { worktree }: Project,
  { argv: [program = ""], name, origin, command, language, isAbsent }: ServerChoice,
): Promise<{ fault: string; remedy: string } | undefined> {
  if (isAbsent) {
    if (await versionOf("npm")) return undefined;
    const remedy = "Install npm and put it on PATH.";
    return { fault: `${name} is not installed, and npm, which would install it, is not on PATH`, remedy };
  }
  if (!isRunnable(program)) {
    const remedy = "Install it again, or remove it so that another is used.";
    return { fault: `${command[0]}, from ${origin}, is not executable`, remedy };
  }
  // rustup puts a program of this name on PATH even where the component is not installed.
  if (language !== rust || origin !== "PATH" || isInside(program, worktree)) return undefined;
  if ((await runAsUser([program, "--version"], tmpdir())).exitCode === 0) return undefined;
  return { fault: `${name}, from PATH, does not run`, remedy: toInstall(rust) };
}

/** A language that has no working server gets a row only if the project has such code. */
async function checkExtension(project: Project, settings: ServerSettings, extension: string): Promise<Finding[]> {
  const lookup = lookupIn(project);
  const path = join(project.directory, `file${extension}`);
  const language = servedLanguageOf(path);
  const label = language?.name ?? `${extension} files`;
  async function lacking(fault: string, remedy: string): Promise<Finding[]> {
    if (language && !(await isUsed(project, language))) return [];
    return [{ check, status: "warning", detail: `${label}: ${fault}`, remedy }];
  }

  const [first] = await serversFor(lookup, path, { ...settings, caches: project.caches });
  if (!first) {
    if (!language) return [];
    return lacking(`${language.commands[0]?.[0]} is not in the project or on PATH`, toInstall(language));
  }
  if (!isInstalled(lookup, first))
    return [{ ...warning(missingError(first)), remedy: `Install ${first.command[0]}, or correct that entry.` }];
  const found = await faultOf(project, first);
  if (found) return lacking(found.fault, found.remedy);
  const source = first.isAbsent ? "which npm installs at the first call aimed at Python" : `from ${first.origin}`;
  return [{ check, status: "ok", detail: `${label}: ${first.name}, ${source}` }];
}

export async function checkLanguageServers(project: Project): Promise<Finding[]> {
  const settings = configuredLanguageServers(project.directory);
  const known = languages.flatMap(({ ids }) => Object.keys(ids).slice(0, 1));
  const others = configuredServers(lookupIn(project), settings).flatMap(({ extensions }) =>
    extensions.filter((extension) => !servedLanguageOf(`file${extension}`)).slice(0, 1),
  );
  const extensions = [...new Set([...known, ...others])];
  const rows = extensions.map((extension) => checkExtension(project, settings, extension).catch(warning));
  return (await Promise.all(rows)).flat();
}

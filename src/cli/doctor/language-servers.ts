// Says which server a call would start. It starts none, since a server is the project's code.
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { Lookup, ServerSettings } from "../../code/servers/find.js";
import { configuredServers, isInstalled, missingError, noServerError, serversFor } from "../../code/servers/find.js";
import { languages, servedLanguageOf } from "../../code/servers/languages.js";
import { toFailure } from "../../core/errors.js";
import { ancestorsOf, isInside, shownPath } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { configuredLanguageServers } from "../../plugin/opencode/lsp-setting.js";
import type { Finding } from "./finding.js";

const check = "language server";

const lookupIn = (project: Project): Lookup => ({
  root: project.worktree,
  has: existsSync,
  read: (path) => readFile(path),
  absolute: (given) => resolve(project.directory, given),
  shown: (path) => shownPath(project, path),
  foldersFrom: (folder) => ancestorsOf(folder).filter((each) => isInside(each, project.worktree)),
});

function warning(error: unknown): Finding {
  const { message, hint = "" } = toFailure(error);
  return { check, status: "warning", detail: message.replace(/\.$/, ""), remedy: hint };
}

async function checkExtension(project: Project, settings: ServerSettings, extension: string): Promise<Finding> {
  const lookup = lookupIn(project);
  const path = join(project.directory, `file${extension}`);
  const language = servedLanguageOf(path);
  const label = language?.name ?? `${extension} files`;
  const [first] = await serversFor(lookup, path, { ...settings, caches: project.caches });
  if (first && !isInstalled(lookup, first)) return warning(missingError(first));
  if (first?.isAbsent)
    return { check, status: "ok", detail: `${label}: ${first.name}, which npm installs at the first call` };
  if (first) return { check, status: "ok", detail: `${label}: ${first.name}, from ${first.origin}` };
  const isRoot = (folder: string): boolean =>
    language?.rootFiles.some((name) => existsSync(join(folder, name))) === true;
  const isUsed = lookup.foldersFrom(project.directory).some(isRoot);
  return isUsed ? warning(noServerError(path)) : { check, status: "ok", detail: `${label}: none found` };
}

export function checkLanguageServers(project: Project): Promise<Finding[]> {
  const settings = configuredLanguageServers(project.directory);
  const known = languages.flatMap(({ ids }) => Object.keys(ids).slice(0, 1));
  const others = configuredServers(lookupIn(project), settings).flatMap(({ extensions }) =>
    extensions.filter((extension) => !servedLanguageOf(`file${extension}`)).slice(0, 1),
  );
  const extensions = [...new Set([...known, ...others])];
  return Promise.all(extensions.map((extension) => checkExtension(project, settings, extension).catch(warning)));
}

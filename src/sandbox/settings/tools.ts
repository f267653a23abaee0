// One toolchain's settings, from its files and its variables.

import { readFileSync, type Stats, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { decode, encodingOf } from "../../core/encoding.js";
import { eventualPath, namesOf, unlessUnreachable } from "../../core/files.js";
import { expandPath, homeFolder } from "../../core/home.js";
import { isInside } from "../../core/paths.js";
import type { Secret } from "../../core/secrets.js";
import { some } from "../../core/text.js";
import { attempt, traceIgnored } from "../../core/trace.js";
import { type Cache, movedCaches, type SettingsFile, type Toolchain } from "../toolchains.js";
import { type SettingsCopy, saveCopy } from "./copies.js";
import { filterSettings, LoginFilter } from "./logins.js";

/** Said whenever one of `commands` is run, because its outcome may differ with no failure to show it. */
export interface Caveat {
  commands: string[];
  note: string;
}

export interface ToolSettings {
  copies: SettingsCopy[];
  files: string[];
  caches: Cache[];
  /** What commands get in place of the user's values. Undefined is unset. */
  variables: [name: string, value: string | undefined][];
  caveats: Caveat[];
  secrets: Secret[];
}

export interface SettingsPlaces {
  /** For the copies, where runs are confined. */
  folder: string | undefined;
  /** The paths in `allowRead` and `allowWrite`. */
  allowed: string[];
  /** Where commands can write. */
  changeable: string[];
}

const statOf = (path: string): Stats | undefined => unlessUnreachable(() => statSync(path, { throwIfNoEntry: false }));

/** A folder of settings stands for the files in it. */
export function settingsFilesOf({ settings = [] }: Toolchain): SettingsFile[] {
  return settings.flatMap((file) => {
    const isFolder = file.format === "code" && statOf(file.path)?.isDirectory();
    return isFolder ? namesOf(file.path).map((name) => ({ ...file, path: join(file.path, name) })) : [file];
  });
}

const variableUse = /\$\{(?:env\.)?([\w.]+)[^}]*\}/g;

function filledIn(value: string): string {
  return value.replace(variableUse, (_, name) => (name === "user.home" ? homeFolder() : (process.env[name] ?? "")));
}

/** Adds what the kept entries name on disk. A relative path counts only where `base` says what it is relative to. */
function addNamedPaths(found: ToolSettings, tool: Toolchain, { kept }: LoginFilter, base?: string): void {
  for (const [key, given] of kept) {
    const value = filledIn(given).replaceAll("\\:", ":");
    const urls = value.match(/file:\/\/\/[^\s,|]+/g) ?? [];
    found.files.push(...urls.flatMap((url) => attempt(`reading ${key}`, () => resolve(fileURLToPath(url))) ?? []));
    const isPath = /^(\/|~\/)/.test(value) || (base !== undefined && /^[^:]+$/.test(value));
    if (isPath && tool.fileKeys?.test(key)) found.files.push(expandPath(value, base ?? "/"));
    if (isPath && tool.cacheKeys?.test(key))
      found.caches.push(...movedCaches(tool, key, expandPath(value, base ?? "/")));
  }
}

/** Resolves to the logins that were taken out of it. */
async function addFile(
  found: ToolSettings,
  tool: Toolchain,
  file: SettingsFile,
  places: SettingsPlaces,
): Promise<string[]> {
  const { path, format, defaults = "" } = file;
  const exists = statOf(path)?.isFile();
  if (!exists && !defaults) return [];
  const filter = new LoginFilter(tool, file.freeKeys);
  const read = async (): Promise<string | undefined> => {
    const data = exists ? readFileSync(path) : Buffer.alloc(0);
    return filterSettings(defaults + decode(data, encodingOf(data)), file, filter);
  };
  // A parser's message quotes the file, so it goes no further than this.
  const text = await read().catch(({ name }: Error) => traceIgnored(`reading ${path}`, name));
  found.secrets.push(...filter.secrets.map(({ name, value }) => ({ name: `${basename(path)}:${name}`, value })));
  if (!places.folder) return [];
  const real = eventualPath(path);
  // Settings that a command could have written must bring nothing into sight.
  if (!places.changeable.some((folder) => isInside(real, folder))) addNamedPaths(found, tool, filter, file.base);
  if (places.allowed.includes(path) || places.allowed.includes(real)) return [];
  const caveat = (what: string): void => {
    found.caveats.push({
      commands: tool.commands,
      note: `${what} The user can add it to the option sandbox.allowRead.`,
    });
  };
  if (text === undefined) {
    const why = format === "code" ? "it may hold a login" : "it cannot be parsed to take out its logins";
    caveat(`Commands do not get the settings in ${path}, such as a mirror, because ${why}.`);
  } else if (filter.doubtful.length > 0) {
    caveat(`Commands see ${path} without ${some(filter.doubtful)}, which may be logins.`);
  }
  const hasLogin = text === undefined || filter.logins.length + filter.doubtful.length > 0;
  found.copies.push({ path, copy: saveCopy(places.folder, text ?? ""), hasLogin });
  return filter.logins;
}

/** `env` is the user's environment. */
export async function readToolSettings(
  tool: Toolchain,
  env: [string, string][],
  places: SettingsPlaces,
): Promise<ToolSettings> {
  const found: ToolSettings = { copies: [], files: [], caches: [], variables: [], caveats: [], secrets: [] };
  const files = settingsFilesOf(tool);
  const logins = await Promise.all(files.map((file) => addFile(found, tool, file, places)));
  const filter = new LoginFilter(tool);
  const judged = env
    .filter(([name]) => tool.variables?.test(name))
    .map(([name, value]): [string, string | undefined] => [name, filter.judge(name, value)]);
  addNamedPaths(found, tool, filter);
  found.secrets.push(...filter.secrets);
  // A user who shows a tool its logins means those in its variables too.
  const isTrusted = [...files.map(({ path }) => path), ...(tool.secrets ?? [])].some((path) =>
    places.allowed.includes(path),
  );
  if (isTrusted) return found;
  const used = logins.flat().flatMap((login) => Array.from(login.matchAll(variableUse), ([, name = ""]) => name));
  const unset = used.filter((name) => !/^(USER|LOGNAME|HOME|PATH)$/.test(name));
  found.variables.push(...judged, ...unset.map((name): [string, undefined] => [name, undefined]));
  return found;
}

import { existsSync, mkdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { applyEdits, type Edit, type Node } from "jsonc-parser";
import { invalid } from "../../core/errors.js";
import { realOrNothing, replaceAtomically } from "../../core/files.js";
import { ancestorsOf } from "../../core/paths.js";
import { packageRoot } from "../../sandbox/runtime.js";
import {
  type ConfigFile,
  globalConfigFolder,
  globalConfigs,
  ourEntries,
  type PluginEntry,
  packageName,
  pluginList,
  projectConfigs,
  readConfig,
} from "./config-files.js";

/**
 * Puts `item` first in a list or an object, laid out like its neighbour.
 * jsonc-parser's own `modify` reformats the lines around, and moves a comment away from what it describes.
 */
export function prepend(text: string, parent: Node, item: string): Edit {
  const offset = parent.offset + 1;
  const first = parent.children?.[0];
  if (!first) return { offset, length: 0, content: item };
  const lineStart = /\r?\n[ \t]*$/.exec(text.slice(offset, first.offset))?.[0];
  return { offset, length: 0, content: lineStart ? `${lineStart}${item},` : `${item}, ` };
}

export function withPlugin(file: ConfigFile, spec: string, schema = "config"): string {
  const { text, root } = file;
  const list = pluginList(file);
  if (list) return applyEdits(text, [prepend(text, list, spec)]);
  if (root) return applyEdits(text, [prepend(text, root, `"plugin": [${spec}]`)]);
  return `${text}${text && "\n"}{\n  "$schema": "https://opencode.ai/${schema}.json",\n  "plugin": [${spec}]\n}\n`;
}

export function save(path: string, text: string): void {
  // A config is often a link into a folder of dotfiles, and stays one.
  const real = realOrNothing(path) ?? path;
  mkdirSync(dirname(real), { recursive: true });
  replaceAtomically(real, text, statSync(real, { throwIfNoEntry: false })?.mode ?? 0o666);
}

export function configsToInstallIn(directory?: string): { project?: string; files: ConfigFile[] } {
  const project = directory && (ancestorsOf(directory).find((folder) => existsSync(join(folder, ".git"))) ?? directory);
  const files = (project ? projectConfigs(project) : globalConfigs()).map(readConfig);
  return { project, files };
}

export interface PackageCopy {
  /** "files" is a clone, a tarball or a git URL. A registry's package of the same name may then be someone else's. */
  source: "registry" | "files" | "unknown";
  isInCache: boolean;
}

/** What an entry should say to load this copy, where `entry` is the one that the config has. */
function specFor({ source, isInCache }: PackageCopy, entry: PluginEntry | undefined): string {
  const isByName = entry !== undefined && entry.folder === undefined;
  if (isByName && (source !== "files" || isInCache)) return entry.node.value;
  if (source === "registry") return packageName;
  if (!isInCache) return pathToFileURL(packageRoot).href;
  throw invalid(
    `this copy is in a cache that may be emptied, ${packageRoot}, and did not come from a registry.`,
    "Install it with npm install --global, and then run code-mode install.",
  );
}

export function withSpec(entry: PluginEntry, spec: string): string {
  const { offset, length } = entry.node;
  return applyEdits(entry.file.text, [{ offset, length, content: JSON.stringify(spec) }]);
}

export const loads = (entry: PluginEntry, spec: string): boolean =>
  spec.startsWith("file:") ? entry.folder === packageRoot : entry.node.value === spec;

/** Makes the global config, or that of the project around `directory`, load the package. */
export function install(copy: PackageCopy, directory?: string): { spec: string; message: string } {
  const { project, files } = configsToInstallIn(directory);
  // Of the global files, OpenCode 1 reads only the last list, so a second list would switch off the user's plugins.
  const file = files.findLast((file) => ourEntries(file).length > 0) ??
    files.findLast((file) => pluginList(file)) ??
    files.at(-1) ?? { path: join(project ?? globalConfigFolder(), "opencode.json"), text: "" };

  const [entry] = ourEntries(file);
  const spec = specFor(copy, entry);
  const what = spec.startsWith("file:") ? "this copy" : spec;
  if (entry && loads(entry, spec)) return { spec, message: `${file.path} already loads ${what}.` };
  save(file.path, entry ? withSpec(entry, spec) : withPlugin(file, JSON.stringify(spec)));
  const replaced = entry ? ` in place of ${entry.node.value}` : "";
  return { spec, message: `${file.path} now loads ${what}${replaced}. Restart OpenCode.` };
}

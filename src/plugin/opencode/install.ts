import { existsSync, mkdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { applyEdits, type Edit, type Node } from "jsonc-parser";
import { realOrNothing, replaceAtomically } from "../../core/files.js";
import { ancestorsOf } from "../../core/paths.js";
import { packageRoot } from "../../sandbox/runtime.js";
import {
  type ConfigFile,
  globalConfigFolder,
  globalConfigs,
  ourEntries,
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

/** Makes the global config, or that of the project around `directory`, load this copy. Returns what it did. */
export function install(directory?: string): string {
  const { project, files } = configsToInstallIn(directory);
  const spec = JSON.stringify(pathToFileURL(packageRoot).href);
  // Of the global files, OpenCode 1 reads only the last list, so a second list would switch off the user's plugins.
  const file = files.findLast((file) => ourEntries(file).length > 0) ??
    files.findLast((file) => pluginList(file)) ??
    files.at(-1) ?? { path: join(project ?? globalConfigFolder(), "opencode.json"), text: "" };

  const [entry] = ourEntries(file);
  if (entry?.folder === packageRoot) return `${file.path} already loads this copy.`;
  if (entry) {
    const { offset, length, value } = entry.node;
    save(file.path, applyEdits(file.text, [{ offset, length, content: spec }]));
    return `${file.path} now loads this copy in place of ${value}. Restart OpenCode.`;
  }
  save(file.path, withPlugin(file, spec));
  return `${file.path} now loads this copy. Restart OpenCode.`;
}

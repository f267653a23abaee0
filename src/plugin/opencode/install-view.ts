// OpenCode 1's terminal has a list of plugins of its own, in tui.json. Version 2 finds the view by itself.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { applyEdits } from "jsonc-parser";
import { ancestorsOf } from "../../core/paths.js";
import { packageRoot } from "../../sandbox/runtime.js";
import { globalConfigFolder, ourEntries, pluginList, readConfig } from "./config-files.js";
import { save, withPlugin } from "./install.js";

const filesIn = (folder: string): string[] => [join(folder, "tui.json"), join(folder, "tui.jsonc")].filter(existsSync);
const projectFiles = (folder: string): string[] => [...filesIn(folder), ...filesIn(join(folder, ".opencode"))];

/** At its first start, version 2 copies tui.json's list into this file. */
export const version2Configs = (): string[] => [join(globalConfigFolder(), "cli.json")].filter(existsSync);

/** Every file of version 1's terminal settings that applies in `directory`. */
export function terminalConfigs(directory: string): string[] {
  const { OPENCODE_TUI_CONFIG: file, OPENCODE_CONFIG_DIR: folder } = process.env;
  return [
    ...filesIn(globalConfigFolder()),
    ...(file && existsSync(file) ? [file] : []),
    ...ancestorsOf(directory).flatMap(projectFiles),
    ...(folder ? filesIn(folder) : []),
  ];
}

/** Makes the terminal load this copy's view, everywhere or in the project around `directory`. Returns what it did. */
export function installView(directory?: string): string {
  const project = directory && (ancestorsOf(directory).find((folder) => existsSync(join(folder, ".git"))) ?? directory);
  const files = (project ? projectFiles(project) : filesIn(globalConfigFolder())).map(readConfig);
  const fresh = { path: join(project ?? globalConfigFolder(), "tui.json"), text: "" };
  const [entry] = files.flatMap(ourEntries);
  const file = entry?.file ?? files.findLast((file) => pluginList(file)) ?? files.at(-1) ?? fresh;
  if (entry?.folder === packageRoot) return `${file.path} already loads the view for OpenCode 1.`;
  const content = JSON.stringify(pathToFileURL(packageRoot).href);
  const replacement = entry && { offset: entry.node.offset, length: entry.node.length, content };
  save(file.path, replacement ? applyEdits(file.text, [replacement]) : withPlugin(file, content, "tui"));
  return `${file.path} now loads the view for OpenCode 1.`;
}

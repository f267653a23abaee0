// OpenCode 1's terminal has a list of plugins of its own, in tui.json. Version 2 finds the view by itself.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { ancestorsOf } from "../../core/paths.js";
import { globalConfigFolder, ourEntries, pluginList, readConfig } from "./config-files.js";
import { loads, save, withPlugin, withSpec } from "./install.js";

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

/** Makes the terminal load the view of `spec`, everywhere or in the project around `directory`. Returns what it did. */
export function installView(spec: string, directory?: string): string {
  const project = directory && (ancestorsOf(directory).find((folder) => existsSync(join(folder, ".git"))) ?? directory);
  const files = (project ? projectFiles(project) : filesIn(globalConfigFolder())).map(readConfig);
  const fresh = { path: join(project ?? globalConfigFolder(), "tui.json"), text: "" };
  const [entry] = files.flatMap(ourEntries);
  const file = entry?.file ?? files.findLast((file) => pluginList(file)) ?? files.at(-1) ?? fresh;
  if (entry && loads(entry, spec)) return `${file.path} already loads the view for OpenCode 1.`;
  save(file.path, entry ? withSpec(entry, spec) : withPlugin(file, JSON.stringify(spec), "tui"));
  return `${file.path} now loads the view for OpenCode 1.`;
}

import { existsSync } from "node:fs";
import { join } from "node:path";
import { allConfigs, ourEntries, type PluginEntry, readConfig } from "../../plugin/opencode/config-files.js";
import { terminalConfigs, version2Configs } from "../../plugin/opencode/install-view.js";
import { needsViewEntry } from "../install-view.js";
import type { Finding } from "./finding.js";
import { installRemedy } from "./plugin.js";
import { versionOf } from "./programs.js";

const check = "view";
const ok = (detail: string): Finding[] => [{ check, status: "ok", detail }];
const warning = (detail: string, remedy: string): Finding[] => [{ check, status: "warning", detail, remedy }];
const entriesIn = (paths: string[]): PluginEntry[] => paths.map(readConfig).flatMap(ourEntries);

/** Says nothing where the plugin itself is not listed, which is another check's finding. */
export async function checkView(directory: string): Promise<Finding[]> {
  const version = await versionOf("opencode");
  const needsEntry = needsViewEntry(version);
  let plugin: PluginEntry | undefined;
  let views: PluginEntry[];
  try {
    plugin = entriesIn(allConfigs(directory))[0];
    views = entriesIn(needsEntry ? terminalConfigs(directory) : version2Configs());
  } catch (error) {
    return warning(`it was not checked, because ${(error as Error).message}`, "Correct that file.");
  }
  if (!plugin) return [];
  if (plugin.folder && !existsSync(join(plugin.folder, "dist", "tui.js"))) {
    return warning(`${plugin.folder} has no view built`, "Update that copy, and run npm install in it.");
  }
  const other = views.find(({ folder }) => folder !== plugin.folder);
  if (other) {
    const remedy = needsEntry ? installRemedy() : "Remove that entry.";
    return warning(`${other.file.path} lists ${other.node.value}, which is not the plugin's copy`, remedy);
  }
  if (!needsEntry) return ok(`${version} finds it by itself`);
  if (views[0]) return ok(`${views[0].file.path} lists it`);
  return warning("no tui.json lists the plugin, so OpenCode 1 shows only a script's arguments", installRemedy());
}

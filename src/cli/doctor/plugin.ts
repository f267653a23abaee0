import { existsSync } from "node:fs";
import { join } from "node:path";
import { getNodeValue } from "jsonc-parser";
import {
  allConfigs,
  hasUnlistedPlugins,
  ourEntries,
  type PluginEntry,
  readConfig,
} from "../../plugin/opencode/config-files.js";
import { Exclusive } from "../../plugin/opencode/exclusive/exclusive.js";
import { optionsOf } from "../../plugin/opencode/exclusive/option.js";
import { toolName } from "../../plugin/tool.js";
import { checkOptions } from "../../runtime/options.js";
import { ownCommand } from "../this-copy.js";
import type { Finding } from "./finding.js";
import { runAsUser, versionOf } from "./programs.js";

const check = "opencode";
const problem = (detail: string, remedy: string): Finding => ({ check, status: "problem", detail, remedy });

export const installRemedy = (): string =>
  `Run ${ownCommand()} install, with --project if it is for this project alone.`;

/** Version 1 can say which tools it has. Version 2 lists its plugins before it has loaded them. */
async function hasTool(directory: string): Promise<boolean> {
  const { stdout } = await runAsUser(["opencode", "debug", "agent", "build"], directory);
  return stdout.includes(`"${toolName}": true`);
}

/** What every call of the tool would say of an entry's options. */
function mistakeIn(entry: PluginEntry, directory: string): string | undefined {
  const node = optionsOf(entry);
  const { exclusive, ...options } = (node && getNodeValue(node)) ?? {};
  // Only OpenCode knows what these stand for.
  if (/\{(env|file):/.test(JSON.stringify(options))) return undefined;
  try {
    checkOptions({ ...JSON.parse(JSON.stringify(options)), directory });
  } catch (error) {
    return (error as Error).message;
  }
  return exclusive ? new Exclusive(exclusive).mistake : undefined;
}

export async function checkPlugin(directory: string): Promise<Finding> {
  let entries: PluginEntry[];
  try {
    entries = allConfigs(directory).map(readConfig).flatMap(ourEntries);
  } catch (error) {
    return problem((error as Error).message, "Correct that file.");
  }
  const places = entries.map(({ file, node }) => `${file.path} lists ${node.value}`).join(", and ");
  const broken = entries.find(({ folder }) => folder && !existsSync(join(folder, "dist", "server.js")));
  if (broken) {
    const remedy = `Run npm install in that folder, or load this copy with: ${ownCommand()} install`;
    return problem(`${broken.file.path} lists ${broken.folder}, which is missing or not built`, remedy);
  }
  if (new Set(entries.map(({ folder }) => folder)).size > 1) {
    return problem(`more than one copy is loaded: ${places}`, "Remove all but one of these entries.");
  }
  for (const entry of entries) {
    const mistake = mistakeIn(entry, directory);
    if (mistake) return problem(`the options in ${entry.file.path} are wrong: ${mistake}`, "Correct them.");
  }

  const version = await versionOf("opencode");
  // With no plugin to wait for, OpenCode exits holding a lock that delays its next start by a minute.
  const asked = version?.startsWith("1.") && (entries.length > 0 || hasUnlistedPlugins(directory));
  if (asked && (await hasTool(directory))) return { check, status: "ok", detail: `${version} loads the plugin` };
  if (entries.length === 0) {
    const remedy = installRemedy();
    return { check, status: version ? "problem" : "warning", detail: "no config file lists the plugin", remedy };
  }
  if (asked) {
    const remedy = `See that no permission denies ${toolName}, and look for the load error in: opencode debug agent build --print-logs`;
    return problem(`${places}, but ${version} does not offer the tool`, remedy);
  }
  return {
    check,
    status: "ok",
    detail: `${places} (${version ?? "no opencode on PATH"}; only the config was checked)`,
  };
}

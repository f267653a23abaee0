// The option `exclusive` in a config file, whichever form the plugin's entry has there.

import { applyEdits, type Edit, findNodeAtLocation, getNodeValue, type Node } from "jsonc-parser";
import { ourEntries, type PluginEntry, pluginList } from "../config-files.js";
import { configsToInstallIn, prepend, save } from "../install.js";

const property = '"exclusive": true';

/** `["spec", options]` or `{ "package": "spec", "options": options }`. Undefined where the entry is a bare string. */
function holderOf({ file, node }: PluginEntry): Node | undefined {
  const { parent } = node;
  if (parent === pluginList(file) || parent === pluginList(file, "plugins")) return undefined;
  return parent?.type === "property" ? parent.parent : parent;
}

export function optionsOf(entry: PluginEntry): Node | undefined {
  const holder = holderOf(entry);
  return holder && findNodeAtLocation(holder, [holder.type === "array" ? 1 : "options"]);
}

function settingOf(entry: PluginEntry): Node | undefined {
  const options = optionsOf(entry);
  return options && findNodeAtLocation(options, ["exclusive"]);
}

export function exclusiveOf(entry: PluginEntry): unknown {
  const setting = settingOf(entry);
  return setting && getNodeValue(setting);
}

const replacing = ({ offset, length }: Node, content: string): Edit => ({ offset, length, content });

function turningOn(entry: PluginEntry): Edit {
  const { file, node } = entry;
  const [holder, options, setting] = [holderOf(entry), optionsOf(entry), settingOf(entry)];
  if (setting) return replacing(setting, "true");
  if (options?.type === "object") return prepend(file.text, options, property);
  if (options)
    throw new Error(`The plugin's options in ${file.path} are not an object. Add ${property} to them there.`);
  const spec = file.text.slice(node.offset, node.offset + node.length);
  if (holder?.type === "array") return replacing(node, `${spec}, { ${property} }`);
  if (holder) return replacing(node, `${spec}, "options": { ${property} }`);
  if (node.parent === pluginList(file)) return replacing(node, `[${spec}, { ${property} }]`);
  return replacing(node, `{ "package": ${spec}, "options": { ${property} } }`);
}

/** Call it after `install`, with the same argument. Returns what it did. */
export function turnOnExclusive(directory?: string): string {
  const entry = configsToInstallIn(directory)
    .files.map((file) => ourEntries(file)[0])
    .findLast(Boolean);
  if (!entry) throw new Error("No config loads the plugin. Run code-mode install.");
  const { path, text } = entry.file;
  const value = exclusiveOf(entry);
  if (value === true) return "exclusive is already on.";
  if (Array.isArray(value) && value.length > 0) {
    return `exclusive is already on for ${value.join(", ")}. For all agents, set it to true in ${path}.`;
  }
  save(path, applyEdits(text, [turningOn(entry)]));
  return "exclusive is now on: after a restart, agents have code_mode in place of OpenCode's file, shell and MCP tools.";
}

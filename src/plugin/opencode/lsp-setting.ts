// Language servers as OpenCode's config has them, for OpenCode 2, which does not tell a plugin, and for `doctor`.
import { getNodeValue, parse } from "jsonc-parser";
import type { ServerSettings } from "../../code/servers/find.js";
import { attempt } from "../../core/trace.js";
import { allConfigs, type ConfigFile, ourEntries, readConfig } from "./config-files.js";

type Entries = Exclude<ServerSettings["ofHost"], boolean | undefined>;

const withVariables = (_key: string, value: unknown): unknown =>
  typeof value === "string" ? value.replace(/\{env:([^}]+)\}/g, (_, name) => process.env[name] ?? "") : value;

/** A later config adds to an earlier one's entries, and `true` or `false` replaces them. */
function merged(settings: unknown[]): Entries {
  let all: Entries = {};
  for (const setting of settings) {
    if (typeof setting === "boolean") all = {};
    for (const [name, entry] of Object.entries(setting ?? {})) all[name] = { ...all[name], ...entry };
  }
  return JSON.parse(JSON.stringify(all), withVariables);
}

/** The options stand beside the string that says what to load, in a pair or in an object. */
function ownOptions(file: ConfigFile): { lsp?: ServerSettings["option"] }[] {
  return ourEntries(file).flatMap(({ node: { parent } }) => {
    if (parent?.type === "property") return (parent.parent && getNodeValue(parent.parent).options) ?? [];
    return parent?.parent?.type === "array" ? (getNodeValue(parent)[1] ?? []) : [];
  });
}

/** A config that cannot be read is left out. OpenCode reports it. */
export function configuredLanguageServers(directory: string): ServerSettings {
  const files = allConfigs(directory).flatMap((path) => attempt(`reading ${path}`, () => readConfig(path)) ?? []);
  const configs = files.map(({ root }) => root && getNodeValue(root));
  configs.push(parse(process.env.OPENCODE_CONFIG_CONTENT ?? ""));
  return { ofHost: merged(configs.map((config) => config?.lsp)), option: files.flatMap(ownOptions).at(-1)?.lsp };
}

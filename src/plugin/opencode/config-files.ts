// Where OpenCode's config is, and which of its entries load this package.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { realOrNothing } from "../../core/files.js";
import { homeFolder, xdgFolder } from "../../core/home.js";
import { ancestorsOf } from "../../core/paths.js";
import { traceIgnored } from "../../core/trace.js";

export const packageName = "opencode-code-mode";

export interface ConfigFile {
  path: string;
  text: string;
  /** Undefined where the file has nothing but comments. */
  root?: Node;
}

export interface PluginEntry {
  file: ConfigFile;
  /** The string that says what to load. */
  node: Node;
  /** The package's folder, unless the entry is a name on the registry. */
  folder?: string;
}

export const globalConfigFolder = (): string => join(xdgFolder("CONFIG"), "opencode");

const filesIn = (folder: string): string[] => [join(folder, "opencode.json"), join(folder, "opencode.jsonc")];

/** These four list the files that exist, in the order that OpenCode merges them. */
export function globalConfigs(): string[] {
  return [join(globalConfigFolder(), "config.json"), ...filesIn(globalConfigFolder())].filter(existsSync);
}

export function projectConfigs(folder: string): string[] {
  return [...filesIn(folder), ...filesIn(join(folder, ".opencode"))].filter(existsSync);
}

export function namedConfigs(): string[] {
  const { OPENCODE_CONFIG: file, OPENCODE_CONFIG_DIR: folder } = process.env;
  return [...(file ? [file] : []), ...(folder ? filesIn(folder) : [])].filter(existsSync);
}

export function allConfigs(directory: string): string[] {
  const named = namedConfigs();
  return [...new Set([...globalConfigs(), ...ancestorsOf(directory).reverse().flatMap(projectConfigs), ...named])];
}

function pluginFolders(directory: string): string[] {
  const folders = [globalConfigFolder(), ...ancestorsOf(directory).map((folder) => join(folder, ".opencode"))];
  return folders.flatMap((folder) => [join(folder, "plugin"), join(folder, "plugins")]).filter(existsSync);
}

/** Whether plugins come from somewhere other than a config file's list. */
export function hasUnlistedPlugins(directory: string): boolean {
  return /"plugins?"/.test(process.env.OPENCODE_CONFIG_CONTENT ?? "") || pluginFolders(directory).length > 0;
}

/** OpenCode fills in `{env:X}` and `{file:X}` before it parses, so one may stand unquoted where a value belongs. */
function withoutPlaceholders(text: string): string {
  const stringCommentOrPlaceholder = /"(?:[^"\\\n]|\\.)*"|\/\/.*|\/\*[\s\S]*?\*\/|(\{(?:env|file):[^}\n]+\})/g;
  return text.replace(stringCommentOrPlaceholder, (found, placeholder) =>
    placeholder ? "null".padEnd(found.length) : found,
  );
}

export function readConfig(path: string): ConfigFile {
  const text = readFileSync(path, "utf8");
  const errors: ParseError[] = [];
  // Placeholders and a byte order mark are replaced by text of the same length, so that offsets stay right.
  const root = parseTree(withoutPlaceholders(text.replace(/^\uFEFF/, " ")), errors, {
    allowTrailingComma: true,
    allowEmptyContent: true,
  });
  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split("\n").length;
    throw new Error(`${path} is not valid JSON: ${printParseErrorCode(errors[0].error)} on line ${line}.`);
  }
  if (root && root.type !== "object") throw new Error(`${path} does not hold a JSON object.`);
  const file = { path, text, root };
  if ((pluginList(file)?.type ?? "array") !== "array") throw new Error(`"plugin" in ${path} is not a list.`);
  return file;
}

/** Both versions read `plugin`. Version 2 also has `plugins`. */
export function pluginList({ root }: ConfigFile, key = "plugin"): Node | undefined {
  return root && findNodeAtLocation(root, [key]);
}

function pathOf(spec: string, file: ConfigFile): string | undefined {
  if (spec.startsWith("file://")) return fileURLToPath(spec);
  if (spec.startsWith("~/")) return join(homeFolder(), spec.slice(2));
  return spec.startsWith(".") || isAbsolute(spec) ? resolve(dirname(file.path), spec) : undefined;
}

function nameOfPackage(folder: string): unknown {
  try {
    return JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).name;
  } catch (error) {
    return traceIgnored(`reading the package in ${folder}`, error);
  }
}

/** The strings that say what to load. */
function specsOf(file: ConfigFile): Node[] {
  return ["plugin", "plugins"]
    .flatMap((key) => pluginList(file, key)?.children ?? [])
    .map((item) => findNodeAtLocation(item, [0]) ?? findNodeAtLocation(item, ["package"]) ?? item)
    .filter(({ type }) => type === "string");
}

/** Every plugin but this one, as its entry or its file names it. */
export function otherPlugins(files: ConfigFile[], directory: string): string[] {
  const ours = new Set(files.flatMap(ourEntries).map(({ node }) => node));
  const listed = files.flatMap(specsOf).filter((node) => !ours.has(node));
  const dropped = pluginFolders(directory).flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  return [...new Set([...listed.map(getNodeValue), ...dropped.filter((path) => /\.[jt]s$/.test(path))])];
}

/** The entries for any copy of this package. One that has been deleted is known by its folder's name. */
export function ourEntries(file: ConfigFile): PluginEntry[] {
  return specsOf(file).flatMap((node): PluginEntry[] => {
    const spec = (getNodeValue(node) as string).replace(/\{env:([^}]+)\}/g, (_, name) => process.env[name] ?? "");
    const path = pathOf(spec, file);
    if (!path) return spec.split("@")[0] === packageName ? [{ file, node }] : [];
    const real = realOrNothing(path);
    if (!real) return path.split(/[\\/]/).includes(packageName) ? [{ file, node, folder: path }] : [];
    const folder = real.replace(/[\\/]dist[\\/]server\.js$/, "");
    return nameOfPackage(folder) === packageName ? [{ file, node, folder }] : [];
  });
}

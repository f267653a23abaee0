// Which servers there are for a file: the `lsp` option's, OpenCode's setting's, the project's, the job's, PATH's,
// those that OpenCode downloaded, then ours.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, extname, isAbsolute, join, relative } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { namesOf, realOrNothing } from "../../core/files.js";
import { xdgFolder } from "../../core/home.js";
import { isInside, withSlashes } from "../../core/paths.js";
import { attempt } from "../../core/trace.js";
import { isRunnable, pathEntries } from "../../sandbox/machine.js";
import { distFile, runtimeProgram, runtimeSwitches } from "../../sandbox/runtime.js";
import { filesOf } from "../../sandbox/windows.js";
import type { ServedLanguage } from "./languages.js";
import {
  languages,
  pyrightEntry,
  pyrightFolder,
  pyrightVersion,
  python,
  servedLanguageOf,
  typescript,
} from "./languages.js";
import type { LanguageServerOption, LanguageServerSetting } from "./settings.js";
import type { Tree } from "./tree.js";

export interface ServerChoice extends LanguageServerOption {
  /** What messages call it. */
  name: string;
  origin:
    | "the lsp option"
    | "OpenCode's lsp setting"
    | "the project"
    | "the job"
    | "PATH"
    | "OpenCode's downloads"
    | "this package";
  /** What is started. `command` is the same as a person would type it, and is what the rules judge. */
  argv: string[];
  /** What `argv` needs in order to mean `command`. */
  switches?: Record<string, string>;
  /** Programs that the sandbox has to show. */
  programs: string[];
  /** It has to be installed before it can start. */
  isAbsent?: boolean;
  root: string;
  language?: ServedLanguage;
}

type FoundServer = Omit<ServerChoice, "root" | "language" | "extensions">;

export interface ServerSettings {
  option?: Record<string, LanguageServerOption>;
  ofHost?: LanguageServerSetting;
  /** The node_modules of the session's job, as the tree has it. */
  jobPackages?: string;
  /** The project's folder of caches. */
  caches?: string;
}

/** All that it takes to find a server, which `doctor` does with no workspace. */
export type Lookup = Pick<Tree, "root" | "has" | "read" | "absolute" | "shown" | "foldersFrom">;

const ownModules = (): NodeJS.Require => createRequire(distFile("index.js"));

/** Runs a script on the host's own runtime, since a user of OpenCode may have no Node. */
const onOwnRuntime = (script: string, flags: string[]): Pick<FoundServer, "argv" | "switches"> => ({
  argv: [...runtimeProgram(), script, ...flags],
  switches: runtimeSwitches,
});

function ownTypeScript(): FoundServer[] {
  const { platform, arch } = process;
  const manifest = attempt("looking for our TypeScript", () =>
    createRequire(ownModules().resolve("typescript/package.json")).resolve(
      `@typescript/typescript-${platform}-${arch}/package.json`,
    ),
  );
  if (!manifest) return [];
  const program = join(dirname(manifest), "lib", platform === "win32" ? "tsc.exe" : "tsc");
  const flags = ["--lsp", "--stdio"];
  const command = ["tsc", ...flags];
  return [{ name: "TypeScript", origin: "this package", command, argv: [program, ...flags], programs: [program] }];
}

/** Before version 7, TypeScript speaks a protocol of its own, which typescript-language-server translates. */
function throughTranslator(name: string, folder: string): FoundServer {
  const program = ownModules().resolve("typescript-language-server/lib/cli.mjs");
  return {
    name,
    origin: "the project",
    command: ["typescript-language-server", "--stdio"],
    ...onOwnRuntime(program, ["--stdio"]),
    programs: [program],
    initialization: { tsserver: { path: join(folder, "lib", "tsserver.js") } },
  };
}

async function typeScriptOf(tree: Lookup, folder: string): Promise<FoundServer[]> {
  const installed = tree.foldersFrom(folder).map((each) => join(each, "node_modules", "typescript"));
  const nearest = installed.find((each) => tree.has(join(each, "package.json")));
  if (!nearest) return ownTypeScript();
  const manifest = (await tree.read(join(nearest, "package.json"))).toString();
  const major = attempt("reading TypeScript's version", () => Number.parseInt(JSON.parse(manifest).version, 10));
  if (!major) throw new CodeModeError("UNSUPPORTED", `${tree.shown(nearest)} is damaged.`, "Install it again.");
  const name = `TypeScript ${major}`;
  if (major < 7) return [throughTranslator(name, nearest)];
  const flags = ["--lsp", "--stdio"];
  return [
    {
      name,
      origin: "the project",
      command: [withSlashes(relative(tree.root, join(dirname(nearest), ".bin", "tsc"))), ...flags],
      ...onOwnRuntime(join(nearest, "lib", "tsc.js"), flags),
      programs: [],
    },
  ];
}

const programFolders = ["node_modules/.bin", ".venv/bin", "venv/bin", ".venv/Scripts", "venv/Scripts"];

const filesIn = (folders: string[], name: string): string[] => folders.flatMap((each) => filesOf(join(each, name)));
const findOnPath = (name: string): string | undefined => filesIn(pathEntries(), name).find(isRunnable);

/** The file that a configured command's first word means. */
function configuredProgram(tree: Lookup, given: string): string {
  if (basename(given) === given) return findOnPath(given) ?? given;
  const path = tree.absolute(given);
  return filesOf(path).find((file) => isInstalled(tree, { argv: [file] })) ?? path;
}

function downloadedByOpenCode([name = "", ...flags]: string[]): FoundServer[] {
  const cache = join(xdgFolder("CACHE"), "opencode");
  const packages = namesOf(join(cache, "packages")).map((each) => join(cache, "packages", each));
  const bins = [...packages, join(cache, "bin")].map((each) => join(each, "node_modules", ".bin"));
  const program = filesIn([...bins, join(cache, "bin")], name).find(isRunnable);
  if (!program) return [];
  const real = realOrNothing(program) ?? program;
  const start = /\.[cm]?js$/.test(real) ? onOwnRuntime(real, flags) : { argv: [program, ...flags] };
  return [{ name, origin: "OpenCode's downloads", command: [name, ...flags], ...start, programs: [program] }];
}

function ownPyright(caches: string): FoundServer {
  const folder = pyrightFolder(caches);
  return {
    name: `pyright ${pyrightVersion}`,
    origin: "this package",
    command: ["pyright-langserver", "--stdio"],
    ...onOwnRuntime(pyrightEntry(folder), ["--stdio"]),
    programs: [folder],
    isAbsent: !existsSync(pyrightEntry(folder)),
  };
}

function installed(tree: Lookup, folder: string, language: ServedLanguage, settings: ServerSettings): FoundServer[] {
  const { commands } = language;
  const { jobPackages, caches } = settings;
  const inTree = (origin: FoundServer["origin"], folders: string[]): FoundServer[] =>
    commands.flatMap(([name = "", ...flags]): FoundServer[] => {
      const program = filesIn(folders, name).find((path) => tree.has(path));
      if (!program) return [];
      const command = [withSlashes(relative(tree.root, program)), ...flags];
      return [{ name, origin, command, argv: [program, ...flags], programs: [] }];
    });
  const ofProject = tree.foldersFrom(folder).flatMap((each) => programFolders.map((name) => join(each, name)));
  const onPath = commands.flatMap(([name = "", ...flags]): FoundServer[] => {
    const program = findOnPath(name);
    if (!program) return [];
    return [{ name, origin: "PATH", command: [name, ...flags], argv: [program, ...flags], programs: [program] }];
  });
  return [
    ...inTree("the project", ofProject),
    ...inTree("the job", jobPackages ? [join(jobPackages, ".bin")] : []),
    ...onPath,
    ...commands.flatMap(downloadedByOpenCode),
    ...(language === python && caches ? [ownPyright(caches)] : []),
  ];
}

type Configured = FoundServer & Pick<ServerChoice, "extensions">;

/** The servers that the user has named, whether or not they are there. */
export function configuredServers(tree: Lookup, { option = {}, ofHost }: ServerSettings): Configured[] {
  const from = (origin: FoundServer["origin"], entries: Exclude<LanguageServerSetting, boolean>): Configured[] =>
    Object.entries(entries).flatMap(([name, { command = [], extensions, env, initialization, disabled }]) => {
      const [given, ...flags] = command;
      if (!given || disabled) return [];
      const program = configuredProgram(tree, given);
      // A program in the project gets no mount of its own, or a link there could expose a file outside.
      const programs = isAbsolute(program) && !isInside(program, tree.root) ? [program] : [];
      const usual = Object.keys(languages.find(({ settingName }) => settingName === name)?.ids ?? {});
      const argv = [program, ...flags];
      return [{ name, origin, command, argv, programs, env, initialization, extensions: extensions ?? usual }];
    });
  return [
    ...from("the lsp option", option),
    ...from("OpenCode's lsp setting", typeof ofHost === "object" ? ofHost : {}),
  ];
}

/** The servers that could take this file, best first. */
export async function serversFor(tree: Lookup, path: string, settings: ServerSettings): Promise<ServerChoice[]> {
  const folder = dirname(path);
  const language = servedLanguageOf(path);
  const isRoot = (each: string): boolean => language?.rootFiles.some((name) => tree.has(join(each, name))) === true;
  const root = tree.foldersFrom(folder).findLast(isRoot) ?? tree.root;
  const configured = configuredServers(tree, settings).filter(({ extensions }) => extensions.includes(extname(path)));
  if (!language) return configured.map((server) => ({ ...server, root }));
  const found =
    language === typescript ? await typeScriptOf(tree, folder) : installed(tree, folder, language, settings);
  const extensions = Object.keys(language.ids);
  return [...configured, ...found].map((server) => ({ extensions, ...server, root, language }));
}

export function noServerError(path: string): CodeModeError {
  const language = servedLanguageOf(path);
  if (!language) {
    const message = `no language server is set for ${extname(path) ? `${extname(path)} files` : basename(path)}.`;
    return new CodeModeError("UNSUPPORTED", message, "The user can name one in the lsp option.");
  }
  if (language === python) {
    const hint = "Name a Python file, as in code.diagnostics(file), and pyright is installed into a cache.";
    return new CodeModeError(
      "UNSUPPORTED",
      "Python needs the language server pyright, which is not installed yet.",
      hint,
    );
  }
  const program = language.commands[0]?.[0];
  const message = `${language.name} needs the language server ${program}, which is not in the project or on PATH.`;
  return new CodeModeError(
    "UNSUPPORTED",
    message,
    `${language.remedy} Until then use code.replace, replace or fs.move.`,
  );
}

export function isInstalled(tree: Lookup, { argv: [program = ""] }: Pick<ServerChoice, "argv">): boolean {
  return isAbsolute(program) && (isInside(program, tree.root) ? tree.has(program) : isRunnable(program));
}

export function missingError({ name, origin, command }: FoundServer): CodeModeError {
  const message = `the language server ${name}, from ${origin}, needs the program ${command[0]}, which is not there.`;
  return new CodeModeError("UNSUPPORTED", message, "The user can install it, or mend that entry.");
}

// Where the files are that set the rules, or that OpenCode and the user's own git run outside the sandbox.

import { existsSync, readlinkSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "jsonc-parser";
import { eventualPath, isFolder, lstatOrNothing, namesOf, pathsIn } from "../../core/files.js";
import { expandPath, homeFolder, xdgFolder } from "../../core/home.js";
import { ancestorsOf, isInside } from "../../core/paths.js";
import { outerGitFolders, type Project } from "../../core/project.js";
import { folded } from "../../core/spelling.js";
import { attempt, ignoring } from "../../core/trace.js";
import { gitConfigPaths } from "../../sandbox/settings/git.js";
import type { SettingsEditor } from "./git-settings.js";
import { versionAt } from "./versions.js";

/**
 * - "hook": git runs it, or finds its hooks by it.
 * - "settings": git's, of which only those that run a program are guarded.
 * - "config": OpenCode's config and plugins, and our own options. People edit these while commands run.
 * - "installed": husky's install, or OpenCode itself, rewrites it unasked, so only a command that names it counts.
 */
export type GuardedKind = "hook" | "settings" | "config" | "installed";

export const hookNames: Set<string> = new Set(
  `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit
  pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive post-update
  reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate fsmonitor-watchman p4-changelist
  p4-prepare-changelist p4-post-changelist p4-pre-submit post-index-change`.split(/\s+/),
);
const configNames = ["opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc"];
/** In `.opencode` and the global folder, beside the names above. */
const moreConfigNames = ["config.json", "cli.json"];
/** An agent's or a mode's file has permission rules, and a command's runs a shell. */
const codeFolderNames = ["plugin", "tool", "agent", "mode", "command"].flatMap((name) => [name, `${name}s`]);
const mostFiles = 2_000;
const mostSettingsFiles = 100;

function filesBelow(folder: string): string[] {
  const paths = [folder];
  for (const path of paths) {
    if (paths.length > mostFiles || !isFolder(path) || basename(path) === "node_modules") continue;
    for (const name of namesOf(path)) paths.push(join(path, name));
  }
  return paths.slice(1);
}

/** The files that a config's list of plugins names. */
function listedPlugins(config: string): string[] {
  const { plugin, plugins } = parse(versionAt(config).data?.toString() ?? "") ?? {};
  const specs = [plugin, plugins].flat().map((entry) => (Array.isArray(entry) ? entry[0] : (entry?.package ?? entry)));
  return specs.flatMap((spec) => {
    if (typeof spec !== "string" || !/\.[cm]?[jt]sx?$/.test(spec)) return [];
    if (spec.startsWith("file://")) return fileURLToPath(spec);
    return /^[.~]/.test(spec) || isAbsolute(spec) ? expandPath(spec, dirname(config)) : [];
  });
}

function submoduleFolders(folder: string): string[] {
  return pathsIn(folder)
    .filter(isFolder)
    .flatMap((path) =>
      existsSync(join(path, "HEAD")) ? [path, ...submoduleFolders(join(path, "modules"))] : submoduleFolders(path),
    );
}

/** Every path here has no link in its folders. A link on the way to a guarded file is guarded itself. */
export class Locations {
  readonly gitFolders: string[];
  /** These three are by `keyOf`. */
  readonly #files = new Map<string, { path: string; kind: GuardedKind }>();
  readonly #hookFolders = new Map<string, string>();
  readonly #codeFolders = new Map<string, string>();

  private constructor(private readonly project: Project) {
    const outer = outerGitFolders(project);
    const own = outer ? [outer.own, outer.common] : [eventualPath(join(project.worktree, ".git"))];
    this.gitFolders = [...new Set([...own, ...own.flatMap((folder) => submoduleFolders(join(folder, "modules")))])];
  }

  static async find(project: Project, editor: SettingsEditor, optionsFile?: string): Promise<Locations> {
    const locations = new Locations(project);
    await locations.#addGit(editor);
    locations.#addOpenCode();
    if (optionsFile) locations.#add(optionsFile, "config");
    return locations;
  }

  /** The same for all spellings of one file. OpenCode and git find a new file under any that the disk takes. */
  keyOf(path: string): string {
    return this.project.ignoresCase ? folded(path) : path;
  }

  kindOf(path: string): GuardedKind | undefined {
    const key = this.keyOf(path);
    const known = this.#files.get(key);
    if (known) return known.kind;
    if (this.#hookFolders.has(dirname(key)) && this.#isHookName(basename(path))) return "hook";
    for (const folder of this.#codeFolders.keys()) if (isInside(key, folder)) return "config";
    return undefined;
  }

  /** Those that may be there now. */
  paths(): string[] {
    const files = Array.from(this.#files.values(), ({ path }) => path);
    const hooks = [...this.#hookFolders.values()].filter(isFolder).flatMap((folder) => this.#hooksIn(folder));
    return [...new Set([...files, ...hooks, ...[...this.#codeFolders.values()].flatMap(filesBelow)])];
  }

  #isHookName(name: string): boolean {
    return hookNames.has(this.project.ignoresCase ? folded(name).toLowerCase() : name);
  }

  #hooksIn(folder: string): string[] {
    return namesOf(folder)
      .filter((name) => this.#isHookName(name))
      .map((name) => join(folder, name));
  }

  /** Adds the path and each that it leads to, and returns the last. */
  #add(given: string, kind: GuardedKind): string {
    return this.#addIn(eventualPath(dirname(given)), basename(given), kind);
  }

  /** The same in a folder that is known to have no link in its path. */
  #addIn(folder: string, name: string, kind: GuardedKind): string {
    const path = join(folder, name);
    const isLink = lstatOrNothing(path)?.isSymbolicLink();
    const key = this.keyOf(path);
    if (isLink && this.#files.has(key)) return eventualPath(path);
    if (!this.#files.has(key)) this.#files.set(key, { path, kind });
    return isLink ? this.#add(resolve(folder, readlinkSync(path)), kind) : path;
  }

  #addHooks(given: string): void {
    const folder = this.#add(given, "hook");
    this.#hookFolders.set(this.keyOf(folder), folder);
    for (const hook of this.#hooksIn(folder)) this.#add(hook, "hook");
    if (basename(folder) !== "_") return;
    // Husky's hooks run those of the same name in the folder above.
    this.#addHooks(dirname(folder));
    for (const name of ["h", "husky.sh"]) this.#addIn(folder, name, "installed");
  }

  async #addGit(editor: SettingsEditor): Promise<void> {
    const { worktree } = this.project;
    const dotGit = join(worktree, ".git");
    if (lstatOrNothing(dotGit)?.isFile()) this.#add(dotGit, "config");
    // Its install asks nothing, so the hooks that it would switch on are guarded before it has run.
    this.#addHooks(join(worktree, ".husky", "_"));
    const settingsFiles = new Set(gitConfigPaths());
    for (const folder of this.gitFolders) {
      this.#addHooks(join(folder, "hooks"));
      this.#add(join(folder, "commondir"), "hook");
      settingsFiles.add(join(folder, "config")).add(join(folder, "config.worktree"));
    }
    for (const file of settingsFiles) {
      const { data } = versionAt(this.#add(file, "settings"));
      // Most settings name no other file, and need no git to tell that.
      if (!data || !/hookspath|include/i.test(data.toString())) continue;
      for (const [key, values] of (await editor.parse(data).catch(ignoring(`reading ${file}`))) ?? []) {
        const isInclude = /^include(if\..+)?\.path$/.test(key) && settingsFiles.size < mostSettingsFiles;
        for (const value of values) {
          if (isInclude) settingsFiles.add(expandPath(value, dirname(file)));
          if (key === "core.hookspath") this.#addHooks(expandPath(value, worktree));
        }
      }
    }
  }

  #addConfig(folder: string, name: string): void {
    const real = this.#addIn(folder, name, "config");
    if (!existsSync(real)) return;
    for (const plugin of attempt(`reading ${real}`, () => listedPlugins(real)) ?? []) this.#add(plugin, "config");
  }

  #addOpenCode(): void {
    const { directory, worktree } = this.project;
    const { OPENCODE_CONFIG, OPENCODE_TUI_CONFIG, OPENCODE_CONFIG_DIR } = process.env;
    const inProject = ancestorsOf(directory).filter((folder) => isInside(folder, worktree));
    for (const folder of inProject) for (const name of configNames) this.#addConfig(folder, name);
    for (const file of [OPENCODE_CONFIG, OPENCODE_TUI_CONFIG])
      if (file) this.#addConfig(eventualPath(dirname(resolve(file))), basename(file));

    const folders = [...inProject, homeFolder()].map((folder) => join(folder, ".opencode"));
    folders.push(join(xdgFolder("CONFIG"), "opencode"));
    if (OPENCODE_CONFIG_DIR) folders.push(resolve(OPENCODE_CONFIG_DIR));
    for (const folder of folders.map((given) => this.#add(given, "config"))) {
      for (const name of [...configNames, ...moreConfigNames]) this.#addConfig(folder, name);
      this.#addIn(folder, "package.json", "installed");
      for (const name of codeFolderNames) {
        const code = this.#addIn(folder, name, "config");
        this.#codeFolders.set(this.keyOf(code), code);
        for (const path of filesBelow(code)) if (lstatOrNothing(path)?.isSymbolicLink()) this.#add(path, "config");
      }
    }
  }
}

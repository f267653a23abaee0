// The user's settings for git and the toolchains, less their logins, as files that a sandbox may see.

import { existsSync, statSync } from "node:fs";
import { stampOf, unlessUnreachable } from "../core/files.js";
import type { Project } from "../core/project.js";
import { ignoring } from "../core/trace.js";
import type { Enforcer } from "./enforcer.js";
import type { Allowances, SettingsFiles } from "./profiles.js";
import { CopiesFolder } from "./settings/copies.js";
import { gitConfigPaths, readGitSettings } from "./settings/git.js";
import { readToolSettings, settingsFilesOf, type ToolSettings } from "./settings/tools.js";
import { type Toolchain, toolchains } from "./toolchains.js";

export { npmrcPath } from "./toolchains.js";

export interface UserSettings extends SettingsFiles, ToolSettings {}

interface Loaded {
  settings: UserSettings;
  /** The files that git's settings led to, and how they were. */
  included: string[];
  stamp: string;
}

function stampOfAll(files: string[]): string {
  return files
    .map((file) => `${file} ${stampOf(unlessUnreachable(() => statSync(file, { throwIfNoEntry: false })))}`)
    .join();
}

/** Reads the settings again only when one of their files or variables has changed. */
export class UserSettingsCache {
  #stamp = "";
  #loading: Promise<Loaded> | undefined;
  readonly #copies: CopiesFolder;

  constructor(
    private readonly project: Project,
    private readonly allowances: Allowances,
  ) {
    this.#copies = new CopiesFolder(project);
  }

  async dispose(): Promise<void> {
    await this.#loading?.catch(ignoring("reading the user's settings"));
    this.#copies.remove();
  }

  async get(enforcer: Enforcer | undefined): Promise<UserSettings> {
    const tools = toolchains();
    const env = Object.entries(process.env as Record<string, string>);
    const files = tools.flatMap(settingsFilesOf).map(({ path }) => path);
    const stamp = stampOfAll([...gitConfigPaths(), ...files]) + env.join();
    const earlier = this.#loading;
    if (earlier && stamp === this.#stamp) {
      const { settings, included, stamp: then } = await earlier;
      // The user may delete the caches, and the copies with them, between two runs.
      if (stampOfAll(included) === then && (!enforcer || existsSync(settings.folder))) return settings;
    }
    const loading = this.#loading && this.#loading !== earlier ? this.#loading : this.#load(enforcer, tools, env);
    this.#stamp = stamp;
    this.#loading = loading;
    try {
      return (await loading).settings;
    } catch (error) {
      this.#loading = undefined;
      throw error;
    }
  }

  async #load(enforcer: Enforcer | undefined, tools: Toolchain[], env: [string, string][]): Promise<Loaded> {
    const { project } = this;
    const { allowRead, allowWrite } = this.allowances;
    const folder = this.#copies.path;
    if (enforcer) this.#copies.make();
    const places = {
      folder: enforcer && folder,
      allowed: [...allowRead, ...allowWrite],
      changeable: [project.worktree, ...allowWrite],
    };
    const [git, ...found] = await Promise.all([
      readGitSettings(project, enforcer, folder),
      ...tools.map((tool) => readToolSettings(tool, env, places)),
    ]);
    const settings: UserSettings = {
      folder,
      gitconfig: git.gitconfig,
      hookFolders: git.hookFolders,
      copies: [git, ...found].flatMap(({ copies }) => copies),
      files: [git, ...found].flatMap(({ files }) => files),
      caches: found.flatMap(({ caches }) => caches),
      variables: found.flatMap(({ variables }) => variables),
      secrets: [git, ...found].flatMap(({ secrets }) => secrets),
      caveats: [...git.faults.map((note) => ({ commands: ["git"], note })), ...found.flatMap(({ caveats }) => caveats)],
    };
    return { settings, included: git.sources, stamp: stampOfAll(git.sources) };
  }
}

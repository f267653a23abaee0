import { CodeModeError } from "../core/errors.js";
import { eventualPath } from "../core/files.js";
import { expandPath } from "../core/home.js";
import type { Project } from "../core/project.js";
import { attempt } from "../core/trace.js";
import { CacheLayers, type ForkFolder } from "./cache-layers.js";
import type { CommandSetup, SecretTest } from "./command-setup.js";
import { commandSetup, withholding } from "./command-setup.js";
import type { Enforcer } from "./enforcer.js";
import type { GitQuery } from "./git-query.js";
import { gitQuery } from "./git-query.js";
import { probeEnforcer } from "./probe.js";
import type { Allowances, Surroundings } from "./profiles.js";
import { recordFirstSight, repositoryView } from "./repository.js";
import type { UserSettings } from "./user-settings.js";
import { UserSettingsCache } from "./user-settings.js";

export interface SandboxOptions {
  /** "auto", the default, uses bwrap, or else Landlock. "required" runs nothing without bwrap, or on macOS Seatbelt. */
  mode?: "auto" | "required" | "off";
  /** Whether commands, managed scripts and fetch reach the network. Default true. */
  network?: boolean;
  /** More paths for commands to see. */
  allowRead?: string[];
  /** More paths for commands to change. */
  allowWrite?: string[];
}

export interface Confining {
  /** Absent where runs are unconfined. */
  enforcer?: Enforcer;
  /** The cause and the remedy, where there is none, or none with mounts. */
  why?: string;
}

/** The user's `sandbox` option on this machine: whether one project's processes are confined, and how they start. */
export class SandboxPlan {
  readonly allowances: Allowances;
  readonly caches: CacheLayers;
  readonly #settings: UserSettingsCache;
  #confining: Promise<Confining> | undefined;

  constructor(
    private readonly project: Project,
    readonly options: SandboxOptions = {},
    private readonly isSecret: SecretTest = () => false,
  ) {
    const absolute = (paths: string[] = []): string[] => {
      const named = paths.map((path) => expandPath(path, project.directory));
      return [...new Set([...named, ...named.map(eventualPath)])];
    };
    const { network = true, allowRead, allowWrite } = options;
    this.allowances = { network, allowRead: absolute(allowRead), allowWrite: absolute(allowWrite) };
    this.#settings = new UserSettingsCache(project, this.allowances);
    this.caches = new CacheLayers(project, this.allowances);
  }

  /** Rejects where the mode is "required" and no enforcer meets it. */
  confining(): Promise<Confining> {
    this.#confining ??= this.#probe();
    return this.#confining;
  }

  async #probe(): Promise<Confining> {
    const { mode } = this.options;
    attempt("recording the repository at first sight", () => recordFirstSight(this.project));
    if (mode === "off") return { why: 'sandbox.mode is "off".' };
    const { enforcer, lack } = await probeEnforcer(mode === "required");
    if (lack && !enforcer && mode === "required")
      throw new CodeModeError("UNSUPPORTED", `sandbox.mode is "required", and ${lack.cause}.`, lack.remedy);
    return { enforcer, why: lack && `${lack.cause}. ${lack.remedy}` };
  }

  async userSettings(): Promise<UserSettings> {
    return this.#settings.get((await this.confining()).enforcer);
  }

  async #surroundings(): Promise<Surroundings & { settings: UserSettings }> {
    const { project, allowances } = this;
    const settings = await this.userSettings();
    const { enforcer } = await this.confining();
    const hasMounts = enforcer?.hasMounts === true;
    const repository = enforcer ? repositoryView(project, allowances, settings, hasMounts) : { mounts: [], unseen: [] };
    return { ...allowances, project, settings, repository, hasMounts };
  }

  /** Does ahead of time what the first command would wait for. */
  async warm(): Promise<void> {
    const { enforcer } = await this.confining();
    const settings = await this.userSettings();
    if (enforcer?.hasMounts) await this.caches.warm(enforcer, settings.caches);
  }

  /** `editable` are the folders of the project that the commands may change. */
  async forCommands(tmp: string, editable: string[], fork?: ForkFolder): Promise<CommandSetup> {
    const { enforcer } = await this.confining();
    const surroundings = await this.#surroundings();
    const caches = await this.caches.view(enforcer, surroundings.settings.caches, fork);
    const setup = commandSetup(enforcer, surroundings, tmp, editable, caches);
    return withholding(setup, this.isSecret);
  }

  async forGitQueries(): Promise<GitQuery> {
    return gitQuery((await this.confining()).enforcer, await this.#surroundings());
  }

  async dispose(): Promise<void> {
    await Promise.all([this.#settings.dispose(), this.caches.dispose()]);
  }

  refuseWithoutNetwork(): void {
    if (this.allowances.network) return;
    throw new CodeModeError("DENIED", "sandbox.network is off.", "Tell the user if the network is needed.");
  }
}

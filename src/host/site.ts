import { totalmem } from "node:os";
import { resolve } from "node:path";
import { Jobs } from "../jobs/jobs.js";
import { homeFolder } from "../sandbox/machine.js";
import { probeBwrap } from "../sandbox/probe.js";
import { CodeModeError } from "../sdk/errors.js";
import { UserSettingsCache } from "./commands/user-settings.js";
import { recover } from "./journal/recover.js";
import { SnapshotStore } from "./journal/snapshot-store.js";
import { eventualPath, openProject, type Project } from "./project.js";
import { type HostSession, purgeScratch, removeFolder } from "./session.js";
import { Toolbox } from "./tools/toolbox.js";
import type { HostOptions } from "./types.js";

/** `bwrap` is its path where runs are confined; `why` is the cause and the remedy where they are not. */
export type Confining = { bwrap: string; why?: undefined } | { bwrap?: undefined; why: string };

/** The host's side of one project: what all of its sessions and runs share. */
export class Site {
  readonly project: Project;
  readonly network: boolean;
  readonly allowRead: string[];
  readonly allowWrite: string[];
  readonly commandMemoryMb: number;
  readonly userSettings: UserSettingsCache;
  readonly snapshots: SnapshotStore;
  readonly tools: Toolbox;
  readonly jobs: Jobs;
  #confining?: Promise<Confining>;
  #purging?: Promise<void>;

  constructor(readonly options: HostOptions & { directory: string; maxCommandMemoryMb?: number }) {
    this.project = openProject(options.directory);
    const absolute = (paths: string[] = []): string[] => {
      const named = paths.map((path) => resolve(this.project.directory, path.replace(/^~(?=\/|$)/, homeFolder)));
      return [...new Set([...named, ...named.map(eventualPath)])];
    };
    this.network = options.sandbox?.network ?? true;
    this.allowRead = absolute(options.sandbox?.allowRead);
    this.allowWrite = absolute(options.sandbox?.allowWrite);
    this.commandMemoryMb = options.maxCommandMemoryMb ?? Math.floor(totalmem() / 2 ** 21);
    this.tools = new Toolbox(options, this.project.directory);
    this.jobs = new Jobs(this.project);
    this.userSettings = new UserSettingsCache(this.project);
    this.snapshots = new SnapshotStore(this.project);
  }

  /** Rejects where the mode is "required" and bwrap does not work. */
  confining(): Promise<Confining> {
    this.#confining ??= this.#probe();
    return this.#confining;
  }

  async #probe(): Promise<Confining> {
    const mode = this.options.sandbox?.mode;
    if (mode === "off") return { why: 'sandbox.mode is "off".' };
    const probe = await probeBwrap();
    if (probe.ok) return { bwrap: probe.bwrap };
    if (mode !== "required") return { why: `${probe.cause}. ${probe.remedy}` };
    throw new CodeModeError("UNSUPPORTED", `sandbox.mode is "required", and ${probe.cause}.`, probe.remedy);
  }

  /** The first call clears up after earlier processes, and returns what a user should know of that. */
  tidy(): string[] {
    if (this.#purging) return [];
    this.#purging = purgeScratch(this.project);
    return recover(this.project);
  }

  async endSession(session: HostSession): Promise<void> {
    await this.jobs.endSession(session.id);
    await removeFolder(session.tmp);
  }

  async dispose(): Promise<void> {
    this.snapshots.close();
    await Promise.all([this.tools.close(), this.jobs.dispose()]);
    await this.#purging;
  }
}

import { totalmem } from "node:os";
import { resolve } from "node:path";
import { eventualPath } from "../core/files.js";
import { homeFolder } from "../core/home.js";
import { openProject, type Project } from "../core/project.js";
import { Jobs } from "../jobs/jobs.js";
import type { Confining } from "../sandbox/plan.js";
import { SandboxPlan } from "../sandbox/plan.js";
import { recover } from "./journal/recover.js";
import { SnapshotStore } from "./journal/snapshot-store.js";
import { type HostSession, purgeScratch, removeFolder } from "./session.js";
import { Toolbox } from "./tools/toolbox.js";
import type { HostOptions } from "./types.js";

/** The host's side of one project: what all of its sessions and runs share. */
export class Site {
  readonly project: Project;
  readonly network: boolean;
  readonly allowRead: string[];
  readonly allowWrite: string[];
  readonly commandMemoryMb: number;

  readonly snapshots: SnapshotStore;
  readonly tools: Toolbox;
  readonly jobs: Jobs;
  readonly sandbox: SandboxPlan;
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
    this.sandbox = new SandboxPlan(this.project, options.sandbox);
    this.snapshots = new SnapshotStore(this.project);
  }

  confining(): Promise<Confining> {
    return this.sandbox.confining();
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

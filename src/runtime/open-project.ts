import { totalmem } from "node:os";
import { setImmediate as nextTurn } from "node:timers/promises";
import { LanguageServers } from "../code/servers/pool.js";
import type { Project } from "../core/project.js";
import { openProject, optionsFile } from "../core/project.js";
import { ignoring } from "../core/trace.js";
import { ConfiguredDatabases } from "../db/configured.js";
import type { Databases } from "../db/databases.js";
import { Readers } from "../db/readers.js";
import { Jobs } from "../jobs/jobs.js";
import { SandboxPlan } from "../sandbox/plan.js";
import { Toolbox } from "../sdk/tools/toolbox.js";
import { Forks } from "../workspace/forks/forks.js";
import { GuardedFiles } from "../workspace/guarded/guarded-files.js";
import type { Recovered } from "../workspace/journal/recover.js";
import { abandonedRunIds } from "../workspace/journal/recover.js";
import { Writer } from "../workspace/writer/client.js";
import { expireRecords } from "./expiry.js";
import { EnvFiles } from "./masks/env-files.js";
import type { SessionBasics } from "./scratch.js";
import { removeFolder } from "./scratch.js";
import type { HostOptions } from "./types.js";

/** A project as one host has it open: what all of its sessions and runs share. */
export class OpenProject {
  readonly project: Project;
  readonly sandbox: SandboxPlan;
  readonly writer: Writer;
  readonly tools: Toolbox;
  readonly databases: Databases;
  readonly envFiles: EnvFiles;
  readonly guarded: GuardedFiles;
  readonly jobs: Jobs;
  readonly forks: Forks;
  readonly languageServers: LanguageServers;
  readonly commandMemoryMb: number;
  #purging: Promise<void> | undefined;

  constructor(
    options: HostOptions & { directory: string; maxCommandMemoryMb?: number; [optionsFile]?: string },
    project?: Project,
  ) {
    this.project = project ?? openProject(options.directory);
    const configured = new ConfiguredDatabases(options.databases, this.project.directory);
    this.databases = { configured, readers: new Readers() };
    this.sandbox = new SandboxPlan(this.project, options.sandbox, (name, value) =>
      configured.isRevealedBy(name, value),
    );
    this.writer = new Writer(this.project);
    this.tools = new Toolbox(options, this.project.directory);
    this.envFiles = new EnvFiles(this.project.worktree);
    this.guarded = new GuardedFiles(this.project, () => this.sandbox.forGitQueries(), options[optionsFile]);
    this.jobs = new Jobs(this.project);
    this.forks = new Forks(this.project, this.sandbox, this.writer);
    this.languageServers = new LanguageServers(options.lsp);
    this.commandMemoryMb = options.maxCommandMemoryMb ?? Math.floor(totalmem() / 2 ** 21);
  }

  /** The first call clears up after earlier processes, and gives the runs that it has recovered. */
  async tidy(): Promise<Recovered[]> {
    if (this.#purging) return [];
    const recovering = abandonedRunIds(this.project).length > 0 ? this.writer.recover({}) : undefined;
    // A run that was cut short is mended first, however old it is.
    this.#purging = Promise.allSettled([recovering, nextTurn()])
      .then(() => expireRecords(this.project))
      .catch(ignoring("removing old records"));
    this.forks.removeAbandoned();
    return (await recovering)?.recovered ?? [];
  }

  async endSession(session: SessionBasics): Promise<void> {
    await this.languageServers.endAll({ sessionID: session.id });
    await this.jobs.endSession(session.id);
    await this.forks.endSession(session.id);
    await removeFolder(session.tmp);
  }

  async dispose(): Promise<void> {
    await this.languageServers.endAll();
    await this.forks.dispose();
    await this.databases.readers.dispose();
    await Promise.all([this.writer.dispose(), this.tools.close(), this.jobs.dispose(), this.#purging]);
    await this.sandbox.dispose();
  }
}

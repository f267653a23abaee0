import { CodeModeError } from "../core/errors.js";
import { defaults } from "../core/limits.js";
import type { Project } from "../core/project.js";
import { ignoring, traceIgnored } from "../core/trace.js";
import { Access } from "../policy/access.js";
import { type Authority, authorityOf } from "../policy/authority.js";
import { Gate } from "../policy/gate.js";
import { mentionAgent } from "../sdk/agent/mention.js";
import { providerOf, refuseWaitingSession } from "../sdk/agent/provider.js";
import { mentionsFor } from "../sdk/mentions.js";
import { serverNames } from "../sdk/tools/source.js";
import { EsbuildShare } from "./compile/esbuild.js";
import { describeTool } from "./description.js";
import { OpenProject } from "./open-project.js";
import { checkOptions, type RunSettings, runSettings } from "./options.js";
import { Pool } from "./pool.js";
import { type Report, refusalReport } from "./report/report.js";
import { Run, type RunHooks, type RunResources } from "./run.js";
import { planRunner } from "./runner-plan.js";
import { openSession } from "./scratch.js";
import { Sessions } from "./sessions.js";
import type { Options, RunOptions } from "./types.js";

export type { Report };

interface Resources extends RunResources {
  sessions: Sessions;
}

/** Runs scripts in one project. The library, the command line and each host's adapter are thin layers over it. */
export class Engine {
  #opened: Resources | undefined;
  #mentions: string[] | undefined;
  #warming = Promise.resolve();
  #disposing: Promise<void> | undefined;

  /** Bad options are reported by each run, where a model or a user will see them. */
  constructor(
    private readonly options: Options & { directory: string },
    private readonly project?: Project,
  ) {}

  get description(): string {
    this.#mentions ??= [...mentionsFor(this.options), ...mentionAgent(this.options?.agent !== undefined, this.options)];
    const namespaces = new Set([...serverNames(this.options?.mcp), ...Object.keys(this.options?.tools ?? {})]);
    return describeTool([...namespaces], undefined, undefined, this.#mentions);
  }

  #open(): Resources {
    if (this.#disposing) throw new CodeModeError("ABORTED", "this instance has been disposed.", "Create a new one.");
    if (this.#opened) return this.#opened;
    checkOptions(this.options);
    const openProject = new OpenProject(this.options, this.project);
    const sessions = new Sessions(openProject.project, this.options.persistState ?? true);
    this.#opened = {
      openProject,
      sessions,
      pool: new Pool(),
      esbuild: new EsbuildShare(),
      heapMb: runSettings(this.options, ";", {}).heapMb,
    };
    return this.#opened;
  }

  /**
   * Starts what a run of this session will need, unless it is running already. Nothing in the project changes, and
   * what goes wrong here, the run reports. `authority` decides which files the runner is shown.
   */
  warm(sessionID: string = defaults.sessionID, authority?: Authority): void {
    const warming = this.#warm(sessionID, authority).catch(ignoring("warming up"));
    this.#warming = this.#warming.then(() => warming);
  }

  async #warm(sessionID: string, authority = authorityOf(this.options, sessionID)): Promise<void> {
    const { openProject, pool, esbuild, heapMb } = this.#open();
    const { project, sandbox, writer } = openProject;
    esbuild.start();
    writer.start();
    const { enforcer } = await sandbox.confining();
    const session = openSession(project, sessionID);
    const disk = { ...project, writable: sandbox.allowances.allowWrite };
    const gate = new Gate(authority, disk, session.granted, new AbortController().signal);
    const access = new Access(gate, project, project.worktree);
    pool.prepare(sessionID, await planRunner({ ...openProject, session, access, enforcer }), heapMb);
    await Promise.all([sandbox.warm(), openProject.envFiles.refresh()]);
  }

  async run(code: string, options?: RunOptions, hooks: RunHooks = {}): Promise<Report> {
    let opened: Resources;
    let settings: RunSettings;
    try {
      opened = this.#open();
      settings = runSettings(this.options, code, options);
      refuseWaitingSession(settings.sessionID);
    } catch (error) {
      return refusalReport(error);
    }
    const { sessionID, signal } = settings;
    const run = new Run(opened, settings, {
      ...hooks,
      agents: hooks.agents ?? providerOf(this.options, sessionID),
      authority: hooks.authority ?? authorityOf(this.options, sessionID),
    });
    let abort = (): void => {};
    const report = await new Promise<Report>((resolve) => {
      abort = () => {
        run.abort();
        // One that is still waiting for its turn has nothing to clear up.
        if (!run.hasBegun) resolve(run.report());
      };
      signal?.addEventListener("abort", abort);
      if (signal?.aborted) abort();
      const turn = opened.sessions.inTurn(sessionID, async (session, ended) => {
        ended.addEventListener("abort", abort);
        if (ended.aborted) abort();
        // Otherwise the run would start a runner beside the one that is on its way.
        await this.#warming;
        return opened.pool.inTurn(() => run.execute(session)).finally(() => ended.removeEventListener("abort", abort));
      });
      turn.then(resolve, (error) => resolve(refusalReport(error)));
    });
    signal?.removeEventListener("abort", abort);
    return report;
  }

  async endSession(sessionID: string): Promise<void> {
    let opened: Resources;
    try {
      opened = this.#opened ?? this.#open();
    } catch (error) {
      // With options that never worked, no session has begun.
      traceIgnored("ending a session", error);
      return;
    }
    opened.sessions.abort(sessionID);
    await opened.sessions.inTurn(sessionID, async (session) => {
      session.state.erase();
      session.granted.length = 0;
      await Promise.all([opened.pool.endSession(sessionID), opened.openProject.endSession(session)]);
    });
  }

  /** The commands of the session's services that would end with this engine. */
  runningServices(sessionID: string): string[] {
    return this.#opened?.openProject.jobs.services.ownCommands(sessionID) ?? [];
  }

  /** How many of the session's forks would end with this engine. */
  openForks(sessionID: string): number {
    return this.#opened?.openProject.forks.of(sessionID).length ?? 0;
  }

  /** Stops the session's services, and keeps the rest of it. */
  async stopServices(sessionID: string): Promise<void> {
    await this.#opened?.openProject.jobs.services.stopOwn(sessionID);
  }

  dispose(): Promise<void> {
    this.#disposing ??= (async () => {
      await Promise.all([this.#opened?.sessions.abortAll(), this.#warming]);
      await Promise.all([
        this.#opened?.pool.dispose(),
        this.#opened?.openProject.dispose(),
        this.#opened?.esbuild.release(),
      ]);
    })();
    return this.#disposing;
  }
}

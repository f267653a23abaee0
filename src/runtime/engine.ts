import { CodeModeError } from "../core/errors.js";
import { defaults } from "../core/limits.js";
import { Scope } from "../host/scope.js";
import { openSession } from "../host/session.js";
import { Site } from "../host/site.js";
import { authorityOf } from "../policy/authority.js";
import { EsbuildShare } from "./compile/esbuild.js";
import { describeTool } from "./description.js";
import { checkOptions, type RunSettings, runSettings } from "./options.js";
import { Pool } from "./pool.js";
import { type Report, refusalReport } from "./report/report.js";
import { Run, type RunHooks, type Workshop } from "./run.js";
import { planRunner } from "./runner-plan.js";
import { Sessions } from "./sessions.js";
import type { Options, RunOptions } from "./types.js";

export type { Report };

/** Runs scripts in one project. The library, the command line and each host's adapter are thin layers over it. */
export class Engine {
  #opened: (Workshop & { sessions: Sessions }) | undefined;
  #warming: Promise<void> | undefined;
  #disposing: Promise<void> | undefined;

  /** Bad options are reported by each run, where a model or a user will see them. */
  constructor(private readonly options: Options & { directory: string }) {}

  get description(): string {
    return describeTool(Object.keys({ ...this.options?.mcp, ...this.options?.tools }));
  }

  #open(): Workshop & { sessions: Sessions } {
    if (this.#disposing) throw new CodeModeError("ABORTED", "this instance has been disposed.", "Create a new one.");
    if (this.#opened) return this.#opened;
    checkOptions(this.options);
    const site = new Site(this.options);
    const sessions = new Sessions(site.project, this.options.persistState ?? true);
    this.#opened = {
      site,
      sessions,
      pool: new Pool(),
      esbuild: new EsbuildShare(),
      heapMb: runSettings(this.options, ";", {}).heapMb,
    };
    return this.#opened;
  }

  /** Starts esbuild and a runner ahead of the first run. What goes wrong here, that run reports. */
  warm(): void {
    const start = async (): Promise<void> => {
      const { site, pool, esbuild, heapMb } = this.#open();
      const session = openSession(site.project, defaults.sessionID);
      const scope = new Scope(site, session, authorityOf(this.options, session.id), (await site.confining()).bwrap);
      pool.prepare(await planRunner(scope), heapMb);
      await esbuild.api.transform("");
    };
    this.#warming ??= start().catch(() => {});
  }

  async run(code: string, options?: RunOptions, hooks: RunHooks = {}): Promise<Report> {
    let opened: Workshop & { sessions: Sessions };
    let settings: RunSettings;
    try {
      opened = this.#open();
      settings = runSettings(this.options, code, options);
    } catch (error) {
      return refusalReport(error);
    }
    const { sessionID, signal } = settings;
    const run = new Run(opened, settings, {
      ...hooks,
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
        await this.#warming;
        return opened.pool.inTurn(() => run.execute(session)).finally(() => ended.removeEventListener("abort", abort));
      });
      turn.then(resolve, (error) => resolve(refusalReport(error)));
    });
    signal?.removeEventListener("abort", abort);
    return report;
  }

  async endSession(sessionID: string): Promise<void> {
    let opened: Workshop & { sessions: Sessions };
    try {
      opened = this.#opened ?? this.#open();
    } catch {
      // With options that never worked, no session has begun.
      return;
    }
    opened.sessions.abort(sessionID);
    await opened.sessions.inTurn(sessionID, async (session) => {
      session.state.erase();
      session.granted.length = 0;
      await Promise.all([opened.pool.endSession(sessionID), opened.site.endSession(session)]);
    });
  }

  /** Stops the session's services, and keeps the rest of it. */
  async stopServices(sessionID: string): Promise<void> {
    await this.#opened?.site.jobs.services.stopOwn(sessionID);
  }

  dispose(): Promise<void> {
    this.#disposing ??= (async () => {
      await Promise.all([this.#opened?.sessions.abortAll(), this.#warming]);
      await Promise.all([this.#opened?.pool.dispose(), this.#opened?.site.dispose(), this.#opened?.esbuild.release()]);
    })();
    return this.#disposing;
  }
}

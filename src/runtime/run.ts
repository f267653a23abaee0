// One run, from checked arguments to its report. It never rejects.
import { setImmediate as nextTurn } from "node:timers/promises";
import { newRunId } from "../host/journal/history.js";
import { Scope } from "../host/scope.js";
import { touchScratch } from "../host/session.js";
import type { Site } from "../host/site.js";
import type { Authority } from "../policy/authority.js";
import { Clock } from "./clock.js";
import type { EsbuildShare } from "./compile/esbuild.js";
import { type Compiled, transpile } from "./compile/transpile.js";
import type { RunSettings } from "./options.js";
import type { Pool } from "./pool.js";
import { type Report, report } from "./report/report.js";
import { planRunner } from "./runner-plan.js";
import type { Runner } from "./runner-process.js";
import type { Session } from "./sessions.js";
import { Supervisor } from "./supervisor.js";
import { Transcript } from "./transcript.js";
import { aborted, failed, type Verdict } from "./verdict.js";

export interface RunHooks {
  /** Decides in place of the `permission` and `ask` options. */
  authority?: Authority;
  onProgress?(text: string): void;
}

export interface Workshop {
  site: Site;
  pool: Pool;
  esbuild: EsbuildShare;
  /** The heap that a waiting worker is given. */
  heapMb: number;
}

/** A script that names one of these will likely run a command, so the commands' sandbox starts beside it. */
const startsCommands = /\b(bash|sh|exec\w*|spawnSync)\s*[(`]|\$\s*[(`]/;

export class Run {
  /** Whether anything may have been done yet. */
  hasBegun = false;
  readonly #runId = newRunId();
  readonly #startedAt = performance.now();
  readonly #transcript: Transcript;
  readonly #clock: Clock;
  readonly #concluded: Promise<Verdict>;
  #announce: (verdict: Verdict) => void = () => {};
  #verdict: Verdict | undefined;
  #isRefused = false;
  #scope: Scope | undefined;
  #compiled: Compiled | undefined;
  #runner: Runner | undefined;
  #supervisor: Supervisor | undefined;

  constructor(
    private readonly workshop: Workshop,
    private readonly settings: RunSettings,
    private readonly hooks: RunHooks & { authority: Authority },
  ) {
    this.#transcript = new Transcript(settings.maxConsoleBytes);
    this.#clock = new Clock(settings.timeout, () => this.#supervisor && this.#conclude(this.#supervisor.timedOut()));
    this.#concluded = new Promise((resolve) => {
      this.#announce = resolve;
    });
  }

  #conclude(verdict: Verdict): void {
    if (this.#verdict) return;
    this.#verdict = verdict;
    this.#clock.hold(true);
    this.#supervisor?.stop();
    // A script that ended by itself may have sent changes just before, and those still land.
    if (!this.#supervisor?.isDone) this.#scope?.abort();
    if (this.#supervisor && !this.#supervisor.isDone) void this.#runner?.end();
    this.#announce(verdict);
  }

  abort(): void {
    this.#conclude(aborted);
  }

  async #start(session: Session): Promise<void> {
    const { site, pool, esbuild } = this.workshop;
    const { settings, hooks } = this;
    const transcript = this.#transcript;
    // esbuild works in its own process while the rest is made ready.
    const compiling = transpile(esbuild, settings.code);
    compiling.catch(() => {});
    for (const note of site.tidy()) transcript.note(note);
    touchScratch(session);
    const { bwrap, why } = await site.confining();
    const scope = new Scope(site, session, hooks.authority, bwrap, {
      runId: this.#runId,
      description: settings.description,
      remainingMs: () => this.#clock.remainingMs,
      pause: (paused) => this.#clock.hold(paused),
      note: (text) => transcript.note(text),
      onRefusal: (error) => {
        this.#isRefused = !this.#verdict;
        this.#conclude(failed(error));
      },
    });
    this.#scope = scope;
    if (this.#verdict) return;
    if (why) {
      // Unconfined, a script is as strong as a shell command.
      await scope.access.simple("bash", "code_mode", { command: settings.code }, "code_mode");
      if (!session.hasHeardUnconfined) transcript.note(`This session's runs are unconfined: ${why}`);
      session.hasHeardUnconfined = true;
    }
    // Records that cannot be written fail the calls that need them, and not every run.
    await site.jobs.resume(session.id).catch(() => {});
    const plan = await planRunner(scope);
    this.#runner = await pool.acquire(session.id, plan, settings.heapMb);
    const baseline = await this.#runner.tree.memory();
    this.#compiled = await compiling;
    if (this.#verdict) return;
    if (this.#compiled.isIdle)
      transcript.note("The script only declares functions. Call one, as in: return await main().");
    const conclude = (verdict: Verdict): void => this.#conclude(verdict);
    const run = {
      runner: this.#runner,
      plan,
      code: this.#compiled.code,
      settings,
      scope,
      state: session.state,
      transcript,
      esbuild,
    };
    this.#clock.hold(false);
    this.#supervisor = new Supervisor({ ...run, baseline, conclude, onProgress: hooks.onProgress });
    if (this.#runner.cause) this.#supervisor.onDeath({ message: this.#runner.cause, isMemory: false });
    if (startsCommands.test(settings.code)) scope.commands.prepare();
  }

  /** Call it with a place in the pool. */
  async execute(session: Session): Promise<Report> {
    const { pool, heapMb } = this.workshop;
    this.hasBegun = true;
    session.title = this.settings.title ?? session.title;
    if (!this.#verdict) await this.#start(session).catch((error) => this.#conclude(failed(error)));
    const { status } = await this.#concluded;
    const scope = this.#scope;
    if (scope && !scope.pending.isIdle) await nextTurn();
    const runner = this.#runner;
    const isReusable = runner && !runner.cause && status !== "memory" && (this.#supervisor?.isDone ?? true);
    const [sealed] = await Promise.all([
      scope
        ?.finish(status)
        .catch((error) => void this.#transcript.note(`The run's changes could not be recorded: ${error.message}`)),
      runner && !isReusable && pool.discard(runner),
    ]);
    const made = await this.report(sealed);
    // Starting the next worker takes a processor, so it waits until the report is made.
    if (isReusable) pool.release(runner, heapMb);
    return made;
  }

  report(sealed?: Awaited<ReturnType<Scope["finish"]>>): Promise<Report> {
    const [runId, verdict, scope, compiled, transcript] = [
      this.#runId,
      this.#verdict ?? aborted,
      this.#scope,
      this.#compiled,
      this.#transcript,
    ];
    return report({
      runId,
      verdict,
      scope,
      compiled,
      transcript,
      sealed,
      settings: this.settings,
      isRefused: this.#isRefused,
      startedAt: this.#startedAt,
    });
  }
}

import type { LanguageServerSetting } from "../code/servers/settings.js";
import { CodeModeError, cancelledError, hasCode } from "../core/errors.js";
import { limits } from "../core/limits.js";
import { count } from "../core/text.js";
import { ignoring } from "../core/trace.js";
import type { Authority } from "../policy/authority.js";
import type { AgentProvider } from "../sdk/agent/provider.js";
import type { HostServers } from "../sdk/tools/source.js";
import { newRunId } from "../workspace/journal/history.js";
import { recoveryNotes, scriptUndoCall } from "../workspace/notes.js";
import type { RunChanges } from "../workspace/writer/messages.js";
import { Clock } from "./clock.js";
import type { EsbuildShare } from "./compile/esbuild.js";
import { type Compiled, transpile } from "./compile/transpile.js";
import { Dispatcher } from "./dispatcher.js";
import { afterScript } from "./exclusive/after-script.js";
import type { ExclusiveDuties } from "./exclusive/duties.js";
import type { OpenProject } from "./open-project.js";
import type { RunSettings } from "./options.js";
import type { Pool } from "./pool.js";
import { type Report, report } from "./report/report.js";
import type { RunControl } from "./run-services.js";
import { planRunner } from "./runner-plan.js";
import type { Runner } from "./runner-process.js";
import { touchScratch } from "./scratch.js";
import type { Session } from "./sessions.js";
import { type Activity, Supervisor } from "./supervisor.js";
import { Transcript } from "./transcript.js";
import { aborted, failed, type Verdict } from "./verdict.js";

export interface RunHooks {
  /** Decides in place of the `permission` and `ask` options. */
  authority?: Authority;
  /** Where the script is saved. A relative import that `directory` lacks is looked for there. */
  scriptFolder?: string;
  servers?: HostServers;
  lspSetting?: LanguageServerSetting;
  /** Answers `agent()` in place of the `agent` option. */
  agents?: AgentProvider;
  duties?: ExclusiveDuties;
  /** What the model has yet to hear from an earlier run. */
  notes?: string[];
  /** Where the host would cut a longer result by itself. */
  maxOutputBytes?: number;
  onProgress?(text: string): void;
  /** Called twice a second while the script runs. */
  onActivity?(activity: Activity): void;
}

export interface RunResources {
  openProject: OpenProject;
  pool: Pool;
  esbuild: EsbuildShare;
  /** The heap that a waiting worker is given. */
  heapMb: number;
}

export class Run {
  /** Whether anything may have been done yet. */
  hasBegun = false;
  readonly #runId = newRunId();
  readonly #startedAt = performance.now();
  readonly #transcript: Transcript;
  readonly #clock: Clock;
  readonly #concluded: Promise<Verdict>;
  /** Aborts on a cancel, even one that comes after the verdict, so that it stops the formatters. */
  readonly #formatting = new AbortController();
  #announce: (verdict: Verdict) => void = () => {};
  #verdict: Verdict | undefined;
  #isRefused = false;
  /** Whether changes that the script saw as made were not made after all. */
  #hasDroppedChanges = false;
  /** Aborts on a cancel or a refusal, after which nobody is asked about pending changes. */
  readonly #approving = new AbortController();
  #dispatcher: Dispatcher | undefined;
  #compiled: Compiled | undefined;
  #runner: Runner | undefined;
  #supervisor: Supervisor | undefined;

  constructor(
    private readonly resources: RunResources,
    private readonly settings: RunSettings,
    private readonly hooks: RunHooks & { authority: Authority },
  ) {
    this.#transcript = new Transcript(settings.maxConsoleBytes, settings.onLog);
    for (const note of hooks.notes ?? []) this.#transcript.note(note);
    this.#clock = new Clock(settings, (ms) => this.#supervisor && this.#conclude(this.#supervisor.timedOut(ms)));
    this.#concluded = new Promise((resolve) => {
      this.#announce = resolve;
    });
  }

  #conclude(verdict: Verdict): void {
    if (this.#verdict) return;
    this.#verdict = verdict;
    this.#clock.pause(true);
    this.#supervisor?.stop();
    // A script that ended by itself may have sent changes just before, and those still land.
    if (!this.#supervisor?.isDone) this.#dispatcher?.abort();
    if (this.#supervisor && !this.#supervisor.isDone) void this.#runner?.end();
    this.#announce(verdict);
  }

  abort(): void {
    this.#approving.abort(new CodeModeError("ABORTED", "the run was cancelled."));
    this.#conclude(aborted);
    this.#formatting.abort(cancelledError());
  }

  async #afterScript(): Promise<void> {
    const { duties } = this.hooks;
    if (!duties || !this.#dispatcher || !this.#supervisor?.isDone) return;
    const { kept, isInTransaction, services } = this.#dispatcher;
    // An open transaction is about to be rolled back, with whatever is done to its files now.
    const written = isInTransaction ? [] : [...kept.written];
    await afterScript(duties, this.#supervisor.reads, written, { ...services, signal: this.#formatting.signal });
  }

  /** The pending changes were not made. That is the run's outcome, even if its script had already come to another. */
  #failWithPending(error: CodeModeError): void {
    this.#hasDroppedChanges = true;
    const verdict = error.code === "ABORTED" ? aborted : failed(error);
    const earlier = this.#verdict?.failure;
    if (earlier && earlier.message !== verdict.failure?.message)
      this.#transcript.note(`The script had failed already: ${earlier.message}`);
    this.#conclude(verdict);
    this.#verdict = verdict;
    // What the script returned tells of changes that do not exist.
    this.#transcript.display = undefined;
    this.#transcript.result = undefined;
  }

  async #start(session: Session): Promise<void> {
    const { openProject, pool, esbuild } = this.resources;
    const { settings, hooks } = this;
    const transcript = this.#transcript;
    // esbuild works in its own process while the rest is made ready.
    const compiling = transpile(esbuild, settings.code);
    compiling.catch(ignoring("compiling a script, which its run reports"));
    const note = (text: string): void => transcript.note(text);
    const wording = { project: openProject.project, undoCall: scriptUndoCall };
    for (const run of await openProject.tidy()) recoveryNotes(wording, run).forEach(note);
    touchScratch(session);
    const { enforcer, why } = await openProject.sandbox.confining();
    const control: RunControl = {
      runId: this.#runId,
      description: settings.description,
      isWatched: hooks.onActivity !== undefined,
      remainingMs: () => this.#clock.remainingMs,
      extraTime: () => this.#clock.extraTime(),
      pause: (paused) => this.#clock.pause(paused),
      onRefusal: (error) => {
        this.#isRefused ||= !this.#approving.signal.aborted;
        this.#approving.abort(error);
        this.#conclude(failed(error));
      },
      cancelled: this.#approving.signal,
      onFailure: (error) => this.#failWithPending(error),
      status: () => (this.#verdict ?? aborted).status,
    };
    const { authority, servers } = hooks;
    const dispatcher = new Dispatcher(openProject, {
      ...wording,
      session,
      authority,
      servers,
      lspSetting: hooks.lspSetting,
      enforcer,
      agents: {
        provider: hooks.agents,
        models: settings.models,
        most: settings.maxAgents,
        onWaiting: (isWaiting) => pool.lendPlace(isWaiting),
      },
      run: control,
      note,
      warn: note,
    });
    this.#dispatcher = dispatcher;
    if (this.#verdict) return;
    const loadingMasks = dispatcher.services.masks.load();
    // A script that can reach the machine's sockets is as strong as a shell command.
    if (!enforcer?.isolates)
      await dispatcher.services.access.simple("bash", "code_mode", { command: settings.code }, "code_mode");
    if (!enforcer) {
      if (!session.hasHeardUnconfined) transcript.note(`This session's runs are unconfined: ${why}`);
      session.hasHeardUnconfined = true;
    }
    // Records that cannot be written fail the calls that need them, and not every run.
    await openProject.jobs.resume(session.id).catch(ignoring("resuming a job"));
    const plan = await planRunner({ ...dispatcher.services, mayBePending: dispatcher.mayBePending });
    this.#runner = await pool.acquire(session.id, plan, settings.heapMb);
    await this.#runner.memory.startRun();
    this.#compiled = await compiling;
    await loadingMasks;
    if (this.#verdict) return;
    if (this.#compiled.isIdle)
      transcript.note("The script only declares functions. Call one, as in: return await main().");
    const conclude = (verdict: Verdict): void => this.#conclude(verdict);
    const run = {
      runner: this.#runner,
      plan,
      code: this.#compiled.code,
      settings,
      dispatcher,
      state: session.state,
      transcript,
      esbuild,
      scriptFolder: hooks.scriptFolder,
      onActivity: hooks.onActivity,
      tellsReads: hooks.duties !== undefined,
    };
    this.#clock.pause(false);
    this.#supervisor = new Supervisor({
      ...run,
      conclude,
      pause: control.pause,
      onProgress: hooks.onProgress,
    });
    if (this.#runner.cause) this.#supervisor.onDeath({ message: this.#runner.cause, isMemory: false });
  }

  /** Call it with a place in the pool. */
  async execute(session: Session): Promise<Report> {
    const { pool, heapMb } = this.resources;
    this.hasBegun = true;
    session.title = this.settings.title ?? session.title;
    if (!this.#verdict) await this.#start(session).catch((error) => this.#conclude(failed(error)));
    const { status, failure } = await this.#concluded;
    if (hasCode(failure, "EMFILE", "ENFILE")) await pool.endIdle();
    const runner = this.#runner;
    const isReusable = runner && !runner.cause && status !== "memory" && (this.#supervisor?.isDone ?? true);
    const explain = (error: Error): undefined => {
      this.#transcript.note(`The run's changes could not be recorded: ${error.message}`);
    };
    const [changes] = await Promise.all([
      this.#dispatcher?.finish(() => this.#afterScript()).catch(explain),
      runner && !isReusable && pool.discard(runner),
    ]);
    if (!this.#hasDroppedChanges) this.#supervisor?.saveState();
    const agents = this.#dispatcher?.services.agents.started;
    if (agents) this.#transcript.note(`It started ${count(agents, "sub-agent")}.`);
    const made = await this.report(changes);
    if (isReusable) pool.release(runner, heapMb);
    return made;
  }

  report(changed?: RunChanges): Promise<Report> {
    const { settings } = this;
    const { callLines, ...configured } = settings.givenLimits;
    // Where this is the only tool that reads, no option keeps a file from being shown whole.
    const { lines, chars } = this.hooks.duties ? ({} as typeof configured) : configured;
    const { maxOutputBytes = limits.outputBytes } = this.hooks;
    return report({
      runId: this.#runId,
      verdict: this.#verdict ?? aborted,
      services: this.#dispatcher?.services,
      computed: this.#dispatcher?.kept.computed,
      esbuild: this.resources.esbuild,
      writer: this.resources.openProject.writer,
      compiled: this.#compiled,
      transcript: this.#transcript,
      changes: changed?.changes,
      git: changed?.git,
      readingLimits: { lines: callLines ?? lines, chars },
      settings: { ...settings, maxOutputBytes, maxOutputChars: Math.min(settings.maxOutputChars, maxOutputBytes) },
      isRefused: this.#isRefused,
      startedAt: this.#startedAt,
    });
  }
}

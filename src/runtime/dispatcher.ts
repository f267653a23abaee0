// The one way in to every effect: it checks a call's input, finds its workspace, asks the gate, and runs its handler.

import { CodeModeError, cancelledError, invalid, toFailure } from "../core/errors.js";
import type { Target } from "../core/paths.js";
import { Pending, settlesWithin, untilAbort } from "../core/queues.js";
import { ignoring, trace } from "../core/trace.js";
import { check } from "../core/validate.js";
import { Access } from "../policy/access.js";
import type { Authority } from "../policy/authority.js";
import type { PromptListener } from "../policy/gate.js";
import { Gate } from "../policy/gate.js";
import { Commands, type CommandsOwner } from "../sandbox/commands.js";
import { SubAgents, type SubAgentsSetup } from "../sdk/agent/sub-agents.js";
import { wakeServer } from "../sdk/code/servers/handler.js";
import { forkIdOf } from "../sdk/fork/names.js";
import { serveInFork } from "../sdk/fork/scope.js";
import { ShownLines } from "../sdk/fs/shown-lines.js";
import type { Answer, Call, Served } from "../sdk/handler.js";
import { sdkHandlers } from "../sdk/handlers.js";
import type { CallEnvelope } from "../sdk/host.js";
import { openSandbox } from "../sdk/sandbox/handler.js";
import type { HostServers } from "../sdk/tools/source.js";
import type { Change } from "../workspace/journal/history.js";
import type { Approval } from "../workspace/pending/holding-recorder.js";
import { HoldingRecorder } from "../workspace/pending/holding-recorder.js";
import { type ProjectView, projectLayout } from "../workspace/project-layout.js";
import type { Envelope, RecorderSetup } from "../workspace/recorder.js";
import { Recorder } from "../workspace/recorder.js";
import { Workspace } from "../workspace/workspace.js";
import { askingInTurn, mayAskAboutEdits } from "./approval.js";
import { grant } from "./grant.js";
import type { OpenProject } from "./open-project.js";
import type { SessionBasics } from "./scratch.js";

/** What only a run has. Without it, as in `createSdk`, each change is an undo step of its own. */
export interface RunControl extends PromptListener, Omit<Approval, "access"> {
  description?: string;
  isWatched?: boolean;
  remainingMs(): number;
}

export interface DispatcherSetup extends Pick<RecorderSetup, "note" | "warn" | "undoCall">, Pick<Call, "lspSetting"> {
  session: SessionBasics;
  authority: Authority;
  servers?: HostServers;
  agents?: SubAgentsSetup;
  /** Its path, where the calls are confined. */
  bwrap: string | undefined;
  run?: RunControl;
  onObstacle?: CommandsOwner["onObstacle"];
  onRedirect?: ProjectView["onRedirect"];
}

/** How long the end of a run waits for changes that were on their way, and for an effect that ignores the abort. */
const settleMs = 2_000;

const byName = (all: Served[]): Map<string, Served> => new Map(all.map((served) => [served.operation.name, served]));
const sdkOperations = byName(sdkHandlers);

/** Serves the calls of one run, or of one `createSdk`. */
export class Dispatcher {
  /** What each handler is given, beside its envelope. */
  readonly services: Omit<Call, keyof Envelope>;
  readonly #ending = new AbortController();
  readonly #asking = new AbortController();
  readonly #open = new Set<AbortController>();
  readonly #pending = new Pending();
  readonly #changing = new Pending();
  #extra = new Map<string, Served>();

  constructor(
    { project, sandbox, writer, jobs, forks, tools, languageServers, databases, commandMemoryMb }: OpenProject,
    {
      session,
      authority: given,
      servers,
      lspSetting,
      bwrap,
      run,
      note,
      warn,
      undoCall,
      onObstacle,
      onRedirect,
      agents,
    }: DispatcherSetup,
  ) {
    const { signal } = this.#ending;
    const authority = askingInTurn(given);
    const gate = new Gate(authority, session.granted, this.#asking.signal, run);
    const access = new Access(gate, project, authority.patternRoot ?? project.worktree);
    const commands = new Commands({
      signal,
      memoryMb: commandMemoryMb,
      remainingMs: run?.remainingMs,
      isWatched: run?.isWatched,
      note,
      onObstacle,
    });
    const recording: RecorderSetup = {
      project,
      writer,
      access,
      run,
      signal,
      note,
      warn,
      undoCall,
      sessionID: session.id,
      gitQuery: () => sandbox.forGitQueries(),
      isCommandRunning: async () => !(await commands.areDone()),
    };
    let holding: HoldingRecorder | undefined;
    if (run && mayAskAboutEdits(authority)) {
      const lasting = new Gate(authority, session.granted, run.cancelled, run);
      holding = new HoldingRecorder(recording, { ...run, access: new Access(lasting, project, access.patternRoot) });
    }
    const recorder = holding ?? new Recorder(recording);
    const layout = projectLayout({
      project,
      sandbox,
      access,
      recorder,
      tmp: session.tmp,
      isConfined: bwrap !== undefined,
      files: holding?.tree,
      onRedirect,
    });
    const workspace = new Workspace(layout, { project, writer, recorder, note, held: holding?.tree });
    const isRun = run !== undefined;
    this.services = {
      project,
      workspace,
      session,
      access,
      recorder,
      holding,
      commands,
      sandbox,
      bwrap,
      jobs,
      forks,
      tools: servers ? tools.withServers(servers) : tools,
      languageServers,
      lspSetting,
      remainingMs: run?.remainingMs,
      databases,
      images: [],
      agents: new SubAgents(agents),
      shownLines: new ShownLines(),
      isRun,
      note,
    };
  }

  /** Whether there are open calls, and each of them is waiting for a sub-agent. */
  get waitsOnlyForAgents(): boolean {
    return this.#open.size > 0 && this.#open.size === this.services.agents.waiting;
  }

  /** Adds operations that serve the runtime and not the SDK. */
  alsoServe(served: Served[]): void {
    this.#extra = byName(served);
  }

  /** `name` and `input` may be anything. */
  async perform(name: string, input: unknown, envelope: CallEnvelope): Promise<Answer<unknown>> {
    this.#ending.signal.throwIfAborted();
    const served = sdkOperations.get(name) ?? this.#extra.get(name);
    if (!served) throw invalid("the host has no such operation.");
    const controller = new AbortController();
    const cancel = (): void => controller.abort(cancelledError());
    if (envelope.signal?.aborted) cancel();
    envelope.signal?.addEventListener("abort", cancel);
    const counts = served.operation.changes ? [this.#pending, this.#changing] : [this.#pending];
    for (const count of counts) count.add();
    this.#open.add(controller);
    const started = performance.now();
    let outcome = "ok";
    try {
      const serve = (): Promise<Answer<unknown>> =>
        this.#serve(served, input, { ...envelope, signal: controller.signal });
      const { holding } = this.services;
      const seesHeld = served.operation.seesHeld && envelope.workspace === undefined;
      return await (holding && !seesHeld ? holding.onDisk(serve, controller.signal) : serve());
    } catch (error) {
      outcome = toFailure(error).code;
      throw error;
    } finally {
      const { workspace, transaction } = envelope;
      trace("operation", { name, workspace, transaction, outcome, ms: Math.round(performance.now() - started) });
      envelope.signal?.removeEventListener("abort", cancel);
      this.#open.delete(controller);
      for (const count of counts) count.done();
    }
  }

  async #serve(served: Served, given: unknown, envelope: CallEnvelope & Envelope): Promise<Answer<unknown>> {
    const { operation } = served;
    const input = check(operation.input, given, "options");
    const forkId = forkIdOf(envelope.workspace);
    if (forkId === undefined) return this.#serveWith(this.services, served, input, envelope);
    return serveInFork(forkId, operation, { ...this.services, signal: envelope.signal }, (services) =>
      this.#serveWith(services, served, input, { ...envelope, workspace: undefined }),
    );
  }

  async #serveWith(
    services: Dispatcher["services"],
    { operation, plan }: Served,
    input: unknown,
    { workspace: sandboxName, transaction, signal }: CallEnvelope & Envelope,
  ): Promise<Answer<unknown>> {
    if (sandboxName !== undefined && !operation.isPortable)
      throw new CodeModeError("UNSUPPORTED", "it acts only on the project.", "Call it outside the sandbox.");
    const workspace = sandboxName === undefined ? services.workspace : await openSandbox(sandboxName, services);
    const allowed = async (): Promise<() => Promise<Answer<unknown>>> => {
      const planned = await plan(input, { ...services, workspace, transaction, signal });
      const { layout } = planned.workspace ?? workspace;
      const targets: (Target | undefined)[] = [];
      for (const need of planned.needs) targets.push(await grant(need, layout, services.access));
      return () => planned.run(targets);
    };
    // Nothing has been done up to here, so a cancel need not wait for a server or a person.
    const run = await untilAbort(allowed(), signal);
    signal.throwIfAborted();
    return run();
  }

  /** Starts the commands' sandbox and the writer ahead of the first command. */
  prepareForCommands(): void {
    const { commands, workspace, recorder } = this.services;
    commands.prepare(workspace.layout.commandPlace(undefined, ""));
    recorder.prepare();
  }

  /** Gets a language server ready ahead of the first call. What goes wrong, that call reports. */
  prepareForServerCalls(): void {
    wakeServer({ ...this.services, signal: this.#ending.signal }).catch(ignoring("waking a language server"));
  }

  /** Cancels every call, and lets no more begin. */
  abort(): void {
    const reason = new CodeModeError(
      "ABORTED",
      this.services.isRun ? "the run has ended." : "this SDK has been disposed.",
    );
    for (const controller of [this.#ending, this.#asking, ...this.#open]) controller.abort(reason);
  }

  /** Ends every command, takes back an open transaction, and tells what has changed. `lastWork` may still start one. */
  async finish(status: string, lastWork?: () => Promise<void>): Promise<Change[]> {
    const { commands, recorder } = this.services;
    // A script that ended by itself may have sent changes just before. Those still land, but nobody is asked about them.
    this.#asking.abort(new CodeModeError("ABORTED", "the run has ended."));
    if (!this.#changing.isIdle) await settlesWithin(this.#changing.drained(), settleMs);
    await lastWork?.();
    this.abort();
    // With no process left to change anything, the sandbox can come down while the files are compared.
    const isQuiet = this.#pending.isIdle && (await commands.areDone());
    const ending = commands.end();
    if (!isQuiet) await ending;
    if (!this.#pending.isIdle) await settlesWithin(this.#pending.drained(), settleMs);
    return recorder.finish(status).finally(() => ending);
  }
}

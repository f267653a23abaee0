// The one way in to every effect: it checks a call's input, finds its workspace, asks the gate, and runs its handler.

import { CodeModeError, cancelledError, invalid, toFailure } from "../core/errors.js";
import type { Target } from "../core/paths.js";
import { InFlight, settlesWithin, untilAbort } from "../core/queues.js";
import { ignoring, trace } from "../core/trace.js";
import { check } from "../core/validate.js";
import { fetchOperations } from "../sdk/fetch/contract.js";
import { forkIdOf } from "../sdk/fork/names.js";
import type { Answer, Call, Served } from "../sdk/handler.js";
import { sdkHandlers } from "../sdk/handlers.js";
import type { CallEnvelope } from "../sdk/host.js";
import { openSandbox } from "../sdk/sandbox/handler.js";
import { unsupportedInFork } from "../workspace/forks/workspace.js";
import type { RunChanges } from "../workspace/writer/messages.js";
import { grant } from "./grant.js";
import type { KeptChanges } from "./kept-changes.js";
import { refuseMasks } from "./masks/refuse.js";
import type { OpenProject } from "./open-project.js";
import { runtimeOperations } from "./operations.js";
import type { OpenServices, Services, ServicesSetup } from "./run-services.js";
import { openServices } from "./run-services.js";

/** How long the end of a run waits for changes that were on their way, and for an effect that ignores the abort. */
const settleMs = 2_000;
const importHint = 'Import it before the fork. To run the fork\'s own code, use a command, such as bash("node …").';

const byName = (all: Served[]): Map<string, Served> => new Map(all.map((served) => [served.operation.name, served]));
const sdkOperations = byName(sdkHandlers);

/** Has the gate grant what the operation needs, and then runs it. */
async function serve({ operation, plan }: Served, input: unknown, call: Call): Promise<Answer<unknown>> {
  const allowed = async (): Promise<() => Promise<Answer<unknown>>> => {
    const planned = await plan(input, call);
    await refuseMasks(operation, input, planned.needs, call);
    const { layout } = planned.workspace ?? call.workspace;
    const targets: (Target | undefined)[] = [];
    for (const need of planned.needs) targets.push(await grant(need, layout, call.access));
    return () => planned.run(targets);
  };
  // Nothing has been done up to here, so a cancel need not wait for a server or a person.
  const run = await untilAbort(allowed(), call.signal);
  call.signal.throwIfAborted();
  return run();
}

async function serveInSandbox(name: string, served: Served, input: unknown, call: Call): Promise<Answer<unknown>> {
  const { reach } = served.operation;
  if (reach !== "files" && reach !== "disk")
    throw new CodeModeError("UNSUPPORTED", "it acts only on the project.", "Call it outside the sandbox.");
  return serve(served, input, { ...call, workspace: await openSandbox(name, call) });
}

/** Serves the calls of one run, or of one `createSdk`. */
export class Dispatcher {
  readonly #opened: OpenServices;
  readonly #ending = new AbortController();
  readonly #asking = new AbortController();
  readonly #open = new Set<AbortController>();
  readonly #calls = new InFlight();
  /** Those of the calls that change files. */
  readonly #changing = new InFlight();
  #extra = new Map<string, Served>();

  constructor(
    project: OpenProject,
    private readonly setup: ServicesSetup,
  ) {
    this.#opened = openServices(project, setup, { ending: this.#ending.signal, asking: this.#asking.signal });
  }

  get services(): Services {
    return this.#opened.services;
  }

  get kept(): KeptChanges {
    return this.#opened.kept;
  }

  get isInTransaction(): boolean {
    return this.#opened.recorder.transaction !== undefined;
  }

  /** Whether a change may wait for approval, so that the disk does not have it yet. */
  get mayBePending(): boolean {
    return this.#opened.pending !== undefined;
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
    const counts = served.operation.changes ? [this.#calls, this.#changing] : [this.#calls];
    for (const count of counts) count.add();
    this.#open.add(controller);
    const started = performance.now();
    let outcome = "ok";
    try {
      return await this.#route(served, input, envelope, controller.signal);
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

  /** Serves the call in the workspace that its envelope names. */
  #route(served: Served, given: unknown, envelope: CallEnvelope, signal: AbortSignal): Promise<Answer<unknown>> {
    const { services, recorder } = this.#opened;
    const input = check(served.operation.input, given, "options");
    const transaction = envelope.transaction === undefined ? undefined : recorder.transactionOf(envelope.transaction);
    const call: Call = { ...services, transaction, signal };
    const name = envelope.workspace;
    if (name === undefined && served.operation.reach === "files") return serve(served, input, call);
    // A fork and a named sandbox see the project's disk too.
    return services.workspace.withDisk(async () => {
      if (name === undefined) return serve(served, input, call);
      const forkId = forkIdOf(name);
      if (forkId === undefined) return serveInSandbox(name, served, input, call);
      return this.#serveInFork(forkId, served, input, call);
    }, signal);
  }

  #serveInFork(id: string, served: Served, input: unknown, call: Call): Promise<Answer<unknown>> {
    const { operation } = served;
    const { reach = "project" } = operation;
    if (reach === "project")
      throw unsupportedInFork(operation === runtimeOperations.loadModule ? importHint : undefined);
    const { hasNetwork, tmp, ...own } = this.#opened.forks.enter(id);
    if (operation === fetchOperations.fetch && !hasNetwork) {
      const hint = "A command in it, such as curl, reaches its loopback.";
      throw new CodeModeError("DENIED", "this fork has no network.", hint);
    }
    // A rollback takes back nothing in a fork.
    const inFork: Call = { ...call, ...own, session: { ...call.session, tmp }, transaction: undefined };
    // Any other call may start a program, which can look anywhere.
    const namesItsPaths = reach === "files" || operation === fetchOperations.fetch;
    const plan: Served["plan"] = async (...args) => {
      if (!namesItsPaths) await own.workspace.holdStart();
      const planned = await served.plan(...args);
      if (namesItsPaths) await own.workspace.holdStart(planned.needs);
      return planned;
    };
    const fromStart = (): Promise<Answer<unknown>> => serve({ operation, plan }, input, inFork);
    return reach === "files" ? fromStart() : inFork.workspace.withDisk(fromStart, call.signal);
  }

  /** Cancels every call, and lets no more begin. */
  abort(): void {
    const reason = new CodeModeError("ABORTED", this.setup.run ? "the run has ended." : "this SDK has been disposed.");
    for (const controller of [this.#ending, this.#asking, ...this.#open]) controller.abort(reason);
  }

  /** Ends every command, takes back an open transaction, and tells what has changed. `lastWork` may still start one. */
  async finish(lastWork?: () => Promise<void>): Promise<RunChanges> {
    const { services, recorder, commandGuard, pending } = this.#opened;
    const { commands } = services;
    // A script that ended by itself may have sent changes just before. Those still land, but nobody is asked about them.
    this.#asking.abort(new CodeModeError("ABORTED", "the run has ended."));
    if (!this.#changing.isIdle) await settlesWithin(this.#changing.drained(), settleMs);
    await lastWork?.();
    this.abort();
    // With no process left to change anything, the sandbox can come down while the files are compared.
    const isQuiet = this.#calls.isIdle && (await commands.areDone());
    const ending = commands.end();
    if (!isQuiet) await ending;
    if (!this.#calls.isIdle) await settlesWithin(this.#calls.drained(), settleMs);
    try {
      await commandGuard.afterCommand().catch(ignoring("checking the guarded files"));
      await pending?.close();
      return await recorder.finish(this.setup.run?.status() ?? "ok");
    } finally {
      await ending;
    }
  }
}

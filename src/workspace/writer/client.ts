// The host's end of the writer, the one process that changes the project's files and keeps their journals.

import { randomUUID } from "node:crypto";
import { dirname, resolve } from "node:path";
import { CodeModeError } from "../../core/errors.js";
import { limits } from "../../core/limits.js";
import { identify } from "../../core/liveness.js";
import { shownPath } from "../../core/paths.js";
import type { Project } from "../../core/project.js";
import { settlesWithin } from "../../core/queues.js";
import type { ArgumentsOf, Received, ResultOf } from "../../core/requests/messages.js";
import { Requester } from "../../core/requests/requester.js";
import { count, oneLine } from "../../core/text.js";
import { isTracing, traceIgnored, traceVariable } from "../../core/trace.js";
import { Capture } from "../../sandbox/capture.js";
import { startProcess } from "../../sandbox/launcher.js";
import type { ProcessTree } from "../../sandbox/process-tree.js";
import { distFile, runtimeCommand, runtimeSwitches } from "../../sandbox/runtime.js";
import type { Repair } from "../journal/recover.js";
import type { OneChange, WriterMethods, WriterSetup } from "./messages.js";
import { setupVariable } from "./messages.js";

export interface WriterOptions {
  /** The call is still answered, once the writer has stopped at a point where every file is whole. */
  signal?: AbortSignal;
  /** The run's earlier writer was killed in the middle of a file, which this one has repaired. */
  onRepair?(repair: Repair): void;
}

type WriterMethod<Name extends keyof WriterMethods> = (
  args: ArgumentsOf<WriterMethods[Name]>,
  options?: WriterOptions,
) => Promise<Received<ResultOf<WriterMethods[Name]>>>;

type Changing = "apply" | "applyPending";
type ChangingMethod<Name extends Changing> = (
  args: Omit<ArgumentsOf<WriterMethods[Name]>, "changeId">,
  options?: WriterOptions,
) => Promise<{ firstFolder?: string }>;

class WriterExit extends CodeModeError {}

/** The writer was killed in the middle of a change, and some of that could not be taken back. */
export class PartlyMadeError extends CodeModeError {}

const endingMs = 2_000;

function writerEnvironment(project: Project): Record<string, string> {
  const kept = Object.entries(process.env).filter(([name]) =>
    /^(PATH|HOME|SystemRoot|XDG_\w+|RUSTUP_HOME)$/.test(name),
  );
  const traceFile = process.env[traceVariable];
  return {
    ...(Object.fromEntries(kept) as Record<string, string>),
    ...(traceFile && { [traceVariable]: resolve(traceFile) }),
    ...runtimeSwitches,
    [setupVariable]: JSON.stringify({ project, host: identify(process.pid) } satisfies WriterSetup),
  };
}

class WriterProcess {
  readonly tree: ProcessTree;
  readonly requester: Requester<WriterMethods, Repair>;
  /** The calls that keep the host alive until they are answered. */
  openCalls = 0;
  readonly #stderr = new Capture(1_000);

  constructor(project: Project) {
    const command = runtimeCommand("writer.cjs", isTracing() ? ["--enable-source-maps"] : []);
    const launch = { cwd: dirname(distFile("writer.cjs")), env: writerEnvironment(project) };
    this.tree = startProcess(command, launch, ["pipe", "pipe", "pipe"]);
    this.requester = new Requester(this.tree.child, {
      limits: { head: Infinity, body: Infinity },
      onViolation: (error) => {
        traceIgnored("reading the writer's reply", error);
        void this.end();
      },
    });
    this.tree.child.stderr?.on("data", (chunk: Buffer) => this.#stderr.push(chunk));
    void this.tree.exited.then((code) => this.requester.close(this.tree.startError ?? this.#exitError(code)));
  }

  #exitError(code: number): CodeModeError {
    const words = oneLine(this.#stderr.bytes().toString(), 300);
    const message = `the process that writes files exited with code ${code}${words ? `: ${words}` : "."}`;
    return new WriterExit("EFAILED", message, "Check the file, and try again.");
  }

  /** It leaves by itself when its input closes, but never in the middle of a file. */
  async end(): Promise<void> {
    this.tree.keepHostAlive(true);
    this.tree.child.stdin?.end();
    if (!(await settlesWithin(this.tree.exited, endingMs))) await this.tree.end();
  }
}

/**
 * The writer is started when it is first needed, and again after it has been idle or has died.
 * `WriterMethods` says what each of its methods does.
 */
export class Writer {
  readonly walk = this.#method("walk");
  readonly preview = this.#method("preview");
  readonly apply = this.#allOrNone("apply");
  readonly addPending = this.#method("addPending");
  readonly previewPending = this.#method("previewPending");
  readonly applyPending = this.#allOrNone("applyPending");
  readonly planUndo = this.#method("planUndo");
  readonly previewUndo = this.#method("previewUndo");
  readonly undo = this.#method("undo");
  readonly begin = this.#method("begin");
  readonly commit = this.#method("commit");
  readonly rollBack = this.#method("rollBack");
  readonly keepMoved = this.#method("keepMoved");
  readonly logCommand = this.#method("logCommand");
  readonly recordCommands = this.#method("recordCommands");
  readonly watch = this.#method("watch");
  readonly keepRepositories = this.#method("keepRepositories");
  readonly watchGit = this.#method("watchGit");
  readonly recordGit = this.#method("recordGit");
  readonly finish = this.#method("finish");
  readonly history = this.#method("history");
  readonly finalChanges = this.#method("finalChanges");
  readonly diffs = this.#method("diffs");
  readonly recover = this.#method("recover");
  readonly beginFork = this.#method("beginFork");
  readonly copyFork = this.#method("copyFork");
  readonly holdFork = this.#method("holdFork");
  readonly holdForkGit = this.#method("holdForkGit");
  readonly forkChanges = this.#method("forkChanges");
  readonly forkDiffs = this.#method("forkDiffs");
  readonly planApply = this.#method("planApply");
  readonly removeFork = this.#method("removeFork");

  #process: WriterProcess | undefined;
  #retainers = 0;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(private readonly project: Project) {}

  start(): WriterProcess {
    if (!this.#process?.tree.running) {
      this.#process = new WriterProcess(this.project);
      this.#becomeIdle(this.#process);
    }
    return this.#process;
  }

  /** Keeps an idle writer from being ended while it has a run's snapshot. Each `true` needs its `false`. */
  retain(isRetained: boolean): void {
    this.#retainers += isRetained ? 1 : -1;
  }

  #becomeIdle(writer: WriterProcess): void {
    writer.tree.keepHostAlive(false);
    clearTimeout(this.#idleTimer);
    this.#idleTimer = setTimeout(() => {
      if (this.#retainers === 0 && writer.openCalls === 0) void this.dispose();
    }, limits.writerIdleMs).unref();
  }

  #method<Name extends keyof WriterMethods>(name: Name): WriterMethod<Name> {
    return async (args, { signal, onRepair } = {}) => {
      signal?.throwIfAborted();
      const writer = this.start();
      if (writer.openCalls === 0) writer.tree.keepHostAlive(true);
      writer.openCalls++;
      try {
        return await writer.requester.request(name, args, { signal, onProgress: onRepair });
      } finally {
        writer.openCalls--;
        if (writer.openCalls === 0 && writer === this.#process) this.#becomeIdle(writer);
      }
    };
  }

  /** If the writer is killed, the next one takes back what it had made of the change, or finds that it is whole. */
  #allOrNone<Name extends Changing>(name: Name): ChangingMethod<Name> {
    return async (args, options = {}) => {
      const change = { ...args, changeId: randomUUID() } as ArgumentsOf<WriterMethods[Name]> & OneChange;
      try {
        return (await this.#method(name)(change, options)) ?? {};
      } catch (error) {
        if (!(error instanceof WriterExit) || !this.#process) throw error;
        const { run, hadCommands, isTransactional, changeId } = change;
        const asked = { run, hadCommands, isTransactional, changeId };
        const { isMade, left } = await this.#method("endingOf")(asked, { onRepair: options.onRepair });
        if (isMade) return {};
        const [example] = left?.first ?? [];
        if (!left || !example) {
          const message = `${error.message} What it had journalled of this change has been taken back.`;
          throw new CodeModeError("EFAILED", message, "Try again.");
        }
        const kept = `${count(left.total, "path")}, such as ${shownPath(this.project, example)}`;
        throw new PartlyMadeError(
          "EFAILED",
          `${error.message} The change has been taken back but for ${kept}.`,
          error.hint,
        );
      }
    };
  }

  async dispose(): Promise<void> {
    const writer = this.#process;
    this.#process = undefined;
    clearTimeout(this.#idleTimer);
    await writer?.end();
  }
}

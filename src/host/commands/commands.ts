import pLimit from "p-limit";
import { CodeModeError, systemError } from "../../core/errors.js";
import { defaults, limits } from "../../core/limits.js";
import { clip, count, oneLine, some } from "../../core/text.js";
import type { CommandSetup } from "../../sandbox/command-setup.js";
import { explainFailure } from "../../sandbox/explain.js";
import { Spawner, type SpawnOutcome } from "../../sandbox/spawner/client.js";
import type { CommandReply } from "../../sdk/host.js";
import type { Scope } from "../scope.js";
import type { CommandRecord } from "../types.js";

export interface CommandOptions {
  /** The command as the run's result lists it. */
  label: string;
  /** A path in the sandbox. Default: the project's `directory`. */
  cwd?: string;
  env?: Record<string, string>;
  timeout?: number;
  /** Leave the script no time to use the output. */
  untilDeadline?: boolean;
  maxBuffer?: number;
  input?: Uint8Array;
  /** Another sandbox than the run's own. Commands with the same key share one, which ends with the run. */
  sandbox?: { key: string; setup(): Promise<CommandSetup> };
}

interface Started {
  spawner: Spawner;
  setup: CommandSetup;
}

const maxAtOnce = 128;
const sampleMs = 100;
const longestTimer = 2 ** 31 - 1;

/** A scope's commands. They share one sandbox, and every process in it ends with the scope. */
export class Commands {
  readonly records: CommandRecord[] = [];
  readonly #started = new Map<string, Promise<Started>>();
  readonly #spawners = new Set<Spawner>();
  readonly #inTurn = pLimit(maxAtOnce);
  #running = 0;
  #sampler: NodeJS.Timeout | undefined;

  constructor(private readonly scope: Scope) {}

  /** Starts the sandbox ahead of the first command. */
  prepare(): void {
    this.#start().catch(() => {});
  }

  async #start(
    sandbox = {
      key: "",
      setup: () => this.scope.site.sandbox.forCommands(this.scope.session.tmp, this.scope.access.writableFolders()),
    },
  ): Promise<Started> {
    const earlier = this.#started.get(sandbox.key);
    const known = earlier && (await earlier.catch(() => undefined));
    if (known && this.#spawners.has(known.spawner) && known.spawner.tree.running) return known;
    if (this.#started.get(sandbox.key) !== earlier) return this.#start(sandbox);
    const starting = sandbox.setup().then((setup) => {
      this.scope.signal.throwIfAborted();
      const spawner = new Spawner(setup, 2 * limits.commandBuffer + 1_000);
      this.#spawners.add(spawner);
      this.#sampler ??= setInterval(() => void this.#checkMemory(), sampleMs).unref();
      return { spawner, setup };
    });
    this.#started.set(sandbox.key, starting);
    return starting;
  }

  async #checkMemory(): Promise<void> {
    const spawners = [...this.#spawners];
    const usages = await Promise.all(spawners.map(({ tree }) => tree.memory(1)));
    const { commandMemoryMb } = this.scope.site;
    if (usages.reduce((sum, memory) => sum + memory, 0) <= commandMemoryMb * 2 ** 20) return;
    this.scope.note(
      `The commands were killed: together they used more than ${commandMemoryMb} MB of memory (the option maxCommandMemoryMb).`,
    );
    await Promise.all(spawners.map((spawner) => this.#end(spawner)));
  }

  async #end(spawner: Spawner): Promise<string[]> {
    const left = await spawner.end();
    this.#spawners.delete(spawner);
    return left;
  }

  /** The time that a command may take: what was asked for, but never so much that the script could not use the output. */
  timeoutFor(asked?: number): number {
    const left = this.scope.run?.remainingMs();
    if (left === undefined) return Math.min(asked ?? defaults.timeout, longestTimer);
    return Math.max(1, Math.min(asked ?? Infinity, left - Math.min(1_000, Math.max(50, left / 10))));
  }

  /** Runs a program that has passed the gate. */
  run(argv: string[], options: CommandOptions): Promise<CommandReply> {
    return this.#inTurn(async () => {
      const { label, cwd = this.scope.site.project.directory, env, maxBuffer = defaults.commandBuffer } = options;
      const [{ spawner, setup }] = await Promise.all([
        this.#start(options.sandbox),
        options.sandbox || this.scope.recorder.beforeCommand(),
      ]);
      this.scope.signal.throwIfAborted();
      const timeout = options.untilDeadline
        ? Math.min(options.timeout ?? Infinity, longestTimer)
        : this.timeoutFor(options.timeout);
      const started = performance.now();
      this.#running++;
      const outcome = await spawner.run({ argv, cwd, env, timeout, maxBuffer }, options.input);
      this.#running--;
      const { exitCode, output, split, timedOut, truncated, startError } = outcome;
      if (startError) throw this.#startFailure(startError, argv, cwd);
      const durationMs = Math.round(performance.now() - started);
      if (this.records.length < limits.recordedCommands)
        this.records.push({ command: clip(label, 10_000), exitCode, durationMs });
      if (exitCode !== 0 && !options.sandbox) this.#explain(setup, label, outcome);
      return { exitCode, durationMs, timedOut, truncated, split, data: output };
    });
  }

  #startFailure(code: string, [program]: string[], cwd: string): CodeModeError {
    if (code === "E2BIG") return systemError(code, "Pass long text in { input }, or in a file.");
    const hint = "Check cwd. A folder outside the project must be in the option sandbox.allowRead.";
    return new CodeModeError(code as `E${string}`, `${program} could not start in ${cwd} (${code}).`, hint);
  }

  #explain({ confinement }: CommandSetup, label: string, { output, split }: SpawnOutcome): void {
    const ends =
      output.toString("utf8", Math.max(0, split - 2_000), split) +
      output.toString("utf8", Math.max(split, output.length - 4_000));
    const why = confinement && explainFailure(confinement.profile, this.scope.site.project.worktree, label, ends);
    if (why) this.scope.note(why);
  }

  /** Ends one sandbox's processes, as before its folder is removed. Resolves to the command lines of those it ended. */
  async endSandbox(key: string): Promise<string[]> {
    const starting = this.#started.get(key);
    const started = await starting?.catch(() => undefined);
    if (this.#started.get(key) === starting) this.#started.delete(key);
    return started ? this.#end(started.spawner) : [];
  }

  /** Whether no command, and nothing that one started, is running. */
  async areDone(): Promise<boolean> {
    const members = await Promise.all([...this.#spawners].map(({ tree }) => tree.members()));
    return this.#running === 0 && members.every((pids) => pids.length <= 1);
  }

  async end(): Promise<void> {
    if (this.#started.size === 0 && !this.#sampler) return;
    await Promise.allSettled(this.#started.values());
    clearInterval(this.#sampler);
    const wasRunning = this.#running > 0;
    const left = (await Promise.all([...this.#spawners].map((spawner) => this.#end(spawner)))).flat();
    if (left.length === 0) return;
    const what = `${count(left.length, wasRunning ? "process" : "background process", wasRunning ? "processes" : "background processes")}`;
    const advice = wasRunning ? "" : " scripts.service.start() keeps one running.";
    this.scope.note(
      `Ended ${what} with the run: ${some(
        left.map((line) => oneLine(line, 60)),
        3,
      )}.${advice}`,
    );
  }
}

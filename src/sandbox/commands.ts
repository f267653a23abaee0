import pLimit from "p-limit";
import { CodeModeError, systemError } from "../core/errors.js";
import { defaults, limits } from "../core/limits.js";
import { untilAbort } from "../core/queues.js";
import { clip, count, oneLine, some } from "../core/text.js";
import { ignoring } from "../core/trace.js";
import type { CommandSetup } from "./command-setup.js";
import { caveatsFor, explainComplaint, explainFailure, withheldNote } from "./explain.js";
import { hasProc, listingMs } from "./processes.js";
import { type Spawned, Spawner } from "./spawner/client.js";
import type { SpawnOutcome } from "./spawner/messages.js";

export interface CommandRecord {
  command: string;
  exitCode: number;
  durationMs: number;
}

/** What only the person who watches is shown of a finished command. */
export interface WatchedCommand {
  /** Its end, and the start too if the command failed. */
  output: string;
  /** The key of the place where it ran. */
  place: string;
  /** How the sandbox was in its way. */
  obstacle?: string;
}

export interface RunningCommand {
  command: string;
  /** The end of its output so far, where the owner `isWatched`. */
  tail: string;
}

/** Where a command runs. Commands with the same key share one sandbox, which ends with the run. */
export interface CommandPlace {
  key: string;
  setup(): Promise<CommandSetup>;
  /** A path in the sandbox. */
  cwd: string;
  /** Awaited before each command. */
  before?(signal: AbortSignal, command: string): Promise<void>;
  /** Hears that a command starts now, and returns what to call once it has ended. */
  onStart?(command: string, cwd: string): (hasLeftProcesses: boolean) => void;
  /** Awaited after each command, before anyone gets its output. */
  after?(): Promise<void>;
  /** Runs each command, and may throw in place of its reply. */
  around?(command: string, run: () => Promise<CommandReply>): Promise<CommandReply>;
  /** The project, if a failure that the sandbox caused is to be explained. */
  worktree?: string;
  /** Only the project has one: how a command starts there with no sandbox, and the setting that forbids that, if any. */
  wayOut?: { setup(): Promise<CommandSetup>; closedBecause?: string };
}

export interface CommandOptions {
  /** The command as the run's result lists it. */
  label: string;
  env?: Record<string, string>;
  timeout?: number;
  /** Leave the script no time to use the output. */
  untilDeadline?: boolean;
  maxBuffer?: number;
  input?: Uint8Array;
  signal: AbortSignal;
}

export interface CommandReply {
  exitCode: number;
  durationMs: number;
  timedOut: boolean;
  /** It was stopped by the run's deadline, and not by a timeout of its own. */
  isCutByRun: boolean;
  truncated: boolean;
  /** Standard output, then standard error from byte `split`. */
  data: Uint8Array;
  split: number;
  /** How the sandbox was in its way, where no note can say so. */
  obstacle?: string;
}

/** Time past the run's default, for a command whose own timeout asks for it. */
export interface ExtraTime {
  remainingMs: number;
  end(): void;
}

/** Whose commands they are: a run's, or those of `createSdk`, which has no deadline. */
export interface CommandsOwner {
  /** Aborts when it ends. */
  signal: AbortSignal;
  memoryMb: number;
  remainingMs?(): number;
  extraTime?(): ExtraTime | undefined;
  /** Someone is shown the commands' output as it comes. */
  isWatched?: boolean;
  note(text: string): void;
  /** For an owner that has no notes: hears why the sandbox failed a command, and words that for the error. */
  onObstacle?(explanation: string): string;
}

interface Started {
  spawner: Spawner;
  setup: CommandSetup;
}

const maxAtOnce = 128;
/** Both streams of one command, and room for the rest of the reply. */
const maxReplyBytes = 2 * limits.commandBuffer + 1_000;
const sampleMs = hasProc ? 100 : listingMs;
/** Short, since their memory may go on growing. */
const overMemoryGraceMs = 100;
const longestTimer = 2 ** 31 - 1;

const watched = { commands: 200, passedBytes: 4_000, failedBytes: 64_000 };

function excerptOf({ output, split, exitCode }: SpawnOutcome): string {
  const most = exitCode === 0 ? watched.passedBytes : watched.failedBytes;
  const cut = (stream: Buffer): string => {
    if (stream.length <= most) return stream.toString();
    const start = exitCode === 0 ? "" : `${stream.subarray(0, most / 2)}…\n`;
    return `${start}…${stream.subarray(-most / 2)}`;
  };
  return [output.subarray(0, split), output.subarray(split)].map(cut).join("\n");
}

/** One owner's commands. Every process that they start ends with it. */
export class Commands {
  readonly records: CommandRecord[] = [];
  /** By the index in `records`, where the owner `isWatched`. */
  readonly watched = new Map<number, WatchedCommand>();
  /** Whether `end` found processes that were still running after their commands. */
  hasEndedStrays = false;
  readonly #started = new Map<string, Promise<Started>>();
  readonly #spawners = new Set<Spawner>();
  readonly #inTurn = pLimit(maxAtOnce);
  readonly #running = new Map<Spawned, string>();
  #sampler: NodeJS.Timeout | undefined;

  constructor(private readonly owner: CommandsOwner) {}

  /** The oldest first. */
  get running(): RunningCommand[] {
    return Array.from(this.#running, ([spawned, command]) => ({ command, tail: spawned.tail() }));
  }

  async #start(sandbox: CommandPlace): Promise<Started> {
    const earlier = this.#started.get(sandbox.key);
    const known = earlier && (await earlier.catch(ignoring("starting a sandbox")));
    if (known?.spawner.takesCommands) return known;
    if (this.#started.get(sandbox.key) !== earlier) return this.#start(sandbox);
    const starting = sandbox.setup().then((setup) => {
      this.owner.signal.throwIfAborted();
      const spawner = new Spawner(setup, maxReplyBytes);
      this.#spawners.add(spawner);
      this.#sampler ??= setInterval(() => void this.#checkMemory(), sampleMs).unref();
      return { spawner, setup };
    });
    this.#started.set(sandbox.key, starting);
    return starting;
  }

  /** What the commands of this place see and get. It starts their sandbox. */
  async setupOf(place: CommandPlace): Promise<CommandSetup> {
    return (await this.#start(place)).setup;
  }

  async #checkMemory(): Promise<void> {
    const spawners = [...this.#spawners].filter(({ takesCommands }) => takesCommands);
    const usages = await Promise.all(spawners.map(({ tree }) => tree.memory(1)));
    const { memoryMb } = this.owner;
    if (usages.reduce((sum, memory) => sum + memory, 0) <= memoryMb * 2 ** 20) return;
    this.owner.note(
      `The commands were killed: together they used more than ${memoryMb} MB of memory (the option maxCommandMemoryMb).`,
    );
    await Promise.all(spawners.map((spawner) => this.#end(spawner, overMemoryGraceMs)));
  }

  async #end(spawner: Spawner, graceMs?: number): Promise<string[]> {
    const left = await spawner.end(graceMs);
    this.#spawners.delete(spawner);
    return left;
  }

  /** The time that a command may take: what was asked for, but never so much that the script could not use the output. */
  timeoutFor(asked?: number, left: number | undefined = this.owner.remainingMs?.()): number {
    if (left === undefined) return Math.min(asked ?? defaults.timeout, longestTimer);
    return Math.max(1, Math.min(asked ?? Infinity, left - Math.min(1_000, Math.max(50, left / 10))));
  }

  record(command: string, exitCode: number, durationMs: number): void {
    if (this.records.length < limits.recordedCommands)
      this.records.push({ command: clip(command, 10_000), exitCode, durationMs });
  }

  /** Runs a program that has passed the gate. */
  run(argv: string[], place: CommandPlace, options: CommandOptions): Promise<CommandReply> {
    const { signal } = options;
    let begin = (): void => {};
    const turn = new Promise<void>((resolve) => {
      begin = resolve;
    });
    const reply = this.#inTurn(() => {
      begin();
      const run = (): Promise<CommandReply> => this.#run(argv, place, options);
      return place.around ? place.around(options.label, run) : run();
    });
    // One that is cancelled while it waits for its turn has no process to wait for.
    return Promise.all([untilAbort(turn, signal), reply]).then(([, value]) => value);
  }

  async #run(argv: string[], place: CommandPlace, options: CommandOptions): Promise<CommandReply> {
    const { label, env, input, signal, untilDeadline, maxBuffer = defaults.commandBuffer } = options;
    const { cwd } = place;
    signal.throwIfAborted();
    const [{ spawner, setup }] = await Promise.all([this.#start(place), place.before?.(signal, label)]);
    signal.throwIfAborted();
    const asked = options.timeout ?? Infinity;
    const needsMore = options.timeout !== undefined && this.timeoutFor(asked) < asked;
    const extra = needsMore ? this.owner.extraTime?.() : undefined;
    const left = extra?.remainingMs ?? this.owner.remainingMs?.();
    const allowed = untilDeadline ? Math.min(asked, longestTimer) : this.timeoutFor(options.timeout, left);
    const isBoundByRun = !untilDeadline && this.owner.remainingMs !== undefined && allowed < asked;
    // The run's time goes on while the sandbox starts, and a command's own does not.
    const limit = isBoundByRun ? { deadline: Date.now() + allowed } : { timeout: allowed };
    // One that ignores SIGTERM must still leave the script time to use its output.
    const spareMs = untilDeadline ? Infinity : (left ?? Infinity) - allowed;
    const graceMs = Math.min(limits.stopGraceMs, spareMs / 2);
    const started = performance.now();
    const onEnd = place.onStart?.(label, cwd);
    const running = spawner.run({ argv, cwd, env, maxBuffer, graceMs, tails: this.owner.isWatched, ...limit }, input);
    this.#running.set(running, label);
    // At the run's end the whole sandbox goes, and names what was still running in it.
    const cancel = (): void => {
      if (!this.owner.signal.aborted) running.cancel();
    };
    signal.addEventListener("abort", cancel);
    const outcome = await running.outcome.finally(extra?.end);
    signal.removeEventListener("abort", cancel);
    this.#running.delete(running);
    onEnd?.(outcome.hasLeftProcesses === true);
    const { exitCode, output, split, timedOut, truncated, startError } = outcome;
    if (startError) throw this.#startFailure(startError, argv, cwd);
    const durationMs = Math.round(performance.now() - started);
    const isShown = this.owner.isWatched && this.records.length < watched.commands;
    const shown: WatchedCommand | undefined = isShown ? { output: excerptOf(outcome), place: place.key } : undefined;
    if (shown) this.watched.set(this.records.length, shown);
    this.record(label, exitCode, durationMs);
    await place.after?.();
    signal.throwIfAborted();
    for (const caveat of caveatsFor(setup, label)) this.owner.note(caveat);
    const why = this.#explain(setup, place, label, outcome);
    if (shown) shown.obstacle = why;
    const obstacle = why && this.owner.onObstacle?.(why);
    const isCutByRun = timedOut && isBoundByRun;
    return { exitCode, durationMs, timedOut, isCutByRun, truncated, split, data: output, obstacle };
  }

  #startFailure(code: string, [program]: string[], cwd: string): CodeModeError {
    if (code === "EMFILE" || code === "ENFILE") return systemError(code);
    if (code === "E2BIG") return systemError(code, "Pass long text in { input }, or in a file.");
    const hint = "Check cwd. A folder outside the project must be in the option sandbox.allowRead.";
    return new CodeModeError(code as `E${string}`, `${program} could not start in ${cwd} (${code}).`, hint);
  }

  #explain(
    setup: CommandSetup,
    { worktree, cwd, wayOut }: CommandPlace,
    label: string,
    { output, split, exitCode }: SpawnOutcome,
  ): string | undefined {
    if (!worktree) return undefined;
    const mayLeave = wayOut !== undefined && !wayOut.closedBecause;
    const stderr = output.toString("utf8", Math.max(split, output.length - 4_000));
    const why =
      exitCode === 0
        ? explainComplaint(setup, stderr)
        : explainFailure(
            setup,
            { worktree, cwd, mayLeave },
            label,
            output.toString("utf8", Math.max(0, split - 2_000), split) + stderr,
          );
    if (why) this.owner.note(why);
    if (exitCode !== 0 && setup.withheld?.length) this.owner.note(withheldNote(setup.withheld, mayLeave));
    return why;
  }

  /** Ends one sandbox's processes, as before its folder is removed. Resolves to the command lines of those it ended. */
  async endSandbox(key: string): Promise<string[]> {
    const starting = this.#started.get(key);
    const started = await starting?.catch(ignoring("starting a sandbox"));
    if (this.#started.get(key) === starting) this.#started.delete(key);
    return started ? this.#end(started.spawner) : [];
  }

  /** What commands have started, and is running, in one sandbox. */
  async pidsIn(key: string): Promise<number[]> {
    const started = await this.#started.get(key)?.catch(ignoring("starting a sandbox"));
    return (await started?.spawner.tree.members())?.slice(1) ?? [];
  }

  /** Whether `pidsIn` would give any. */
  async hasProcessesIn(key: string): Promise<boolean> {
    const started = await this.#started.get(key)?.catch(ignoring("starting a sandbox"));
    return (await started?.spawner.hasProcesses()) === true;
  }

  /** Whether no command, and nothing that one started, is running. */
  async areDone(): Promise<boolean> {
    const busy = await Promise.all([...this.#spawners].map((spawner) => spawner.hasProcesses()));
    return this.#running.size === 0 && !busy.includes(true);
  }

  async end(): Promise<void> {
    if (this.#started.size === 0 && !this.#sampler) return;
    await Promise.allSettled(this.#started.values());
    clearInterval(this.#sampler);
    const wasRunning = this.#running.size > 0;
    const left = (await Promise.all([...this.#spawners].map((spawner) => this.#end(spawner)))).flat();
    if (left.length === 0) return;
    this.hasEndedStrays = !wasRunning;
    const what = `${count(left.length, wasRunning ? "process" : "background process", wasRunning ? "processes" : "background processes")}`;
    const advice = wasRunning ? "" : " scripts.service.start() keeps one running.";
    this.owner.note(
      `Ended ${what} with the run: ${some(
        left.map((line) => oneLine(line, 60)),
        3,
      )}.${advice}`,
    );
  }
}

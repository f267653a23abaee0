import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod/mini";
import { limits } from "../../core/limits.js";
import { Requester } from "../../core/requests/requester.js";
import { ignoring, traceIgnored } from "../../core/trace.js";
import { Capture } from "../capture.js";
import type { LaunchOptions } from "../launcher.js";
import { startProcess, traceProcess } from "../launcher.js";
import type { ProcessTree } from "../process-tree.js";
import { commandLineOf, hasProc, signalProcess } from "../processes.js";
import { withSpawner } from "../profiles.js";
import { runtimeCommand, runtimeSwitches } from "../runtime.js";
import { terminate } from "../terminate.js";
import type { SpawnerMethods, SpawnOutcome, SpawnProgress, SpawnRequest } from "./messages.js";
import { tailBytes } from "./tails.js";

// A command can tamper with the spawner beside it, so its replies are checked like any other input.
const bytes = z.custom<Buffer>(Buffer.isBuffer);
const progressSchema = z.object({ tail: bytes });
const outcomeSchema = z.object({
  hasLeftProcesses: z.optional(z.boolean()),
  exitCode: z.int(),
  output: bytes,
  split: z.int().check(z.minimum(0)),
  timedOut: z.boolean(),
  truncated: z.boolean(),
  startError: z.optional(z.string().check(z.regex(/^E[A-Z0-9_]{1,40}$/))),
});

/** Node starts a command by forking itself, which costs less the less memory it has touched. */
const smallProcess = ["--max-semi-space-size=1", "--no-opt", "--v8-pool-size=1"];

const killedCode = 137;

export interface Spawned {
  outcome: Promise<SpawnOutcome>;
  /** Ends the command's processes, and `outcome` then comes as usual. */
  cancel(): void;
  /** The end of its output so far, if the request asked for `tails`. */
  tail(): string;
}

/** One sandbox, or one unconfined process tree, that runs any number of commands and ends as a whole. */
export class Spawner {
  readonly tree: ProcessTree;
  readonly #requester: Requester<SpawnerMethods, SpawnProgress>;
  readonly #stderr = new Capture(2_000);
  readonly #isConfined: boolean;
  #openCommands = 0;
  #hasLeftProcesses = false;
  #ending: Promise<string[]> | undefined;

  /** `options.env` is the commands' environment; `maxReplyBytes` bounds what one command can send back. */
  constructor({ confinement, env }: Omit<LaunchOptions, "cwd">, maxReplyBytes: number) {
    this.#isConfined = confinement !== undefined;
    this.tree = startProcess(
      runtimeCommand("spawner.cjs", smallProcess),
      {
        confinement: confinement && { ...confinement, profile: withSpawner(confinement.profile) },
        cwd: "/",
        env: { ...runtimeSwitches, PATH: env.PATH ?? "", ...(env.SystemRoot && { SystemRoot: env.SystemRoot }) },
      },
      ["pipe", "pipe", "pipe"],
    );
    this.#requester = new Requester(this.tree.child, {
      limits: { head: 1_000, body: maxReplyBytes },
      onViolation: (error) => void this.#abandon(error),
    });
    this.tree.child.stderr?.on("data", (chunk: Buffer) => this.#stderr.push(chunk));
    this.#requester.request("setUp", { baseEnv: env }).catch(ignoring("setting a spawner up"));
    void this.tree.exited.then((code) => this.#requester.close(new Error(`it exited with code ${code}`)));
    this.tree.keepHostAlive(false);
  }

  /** Ends a spawner that has sent what it should not. */
  async #abandon(error: unknown): Promise<void> {
    traceIgnored("reading a spawner's reply", error);
    await this.#kill();
  }

  async #kill(): Promise<void> {
    // Each command leads a group of its own. Only a spawner that has failed is still there to be listed.
    if (!hasProc) for (const pid of (await this.tree.pids()).slice(1)) signalProcess(pid, "SIGKILL");
    await this.tree.end();
  }

  /** Whether a command, or something that one started, is running. Without /proc: whether it may be. */
  async hasProcesses(): Promise<boolean> {
    if (hasProc) return (await this.tree.members()).length > 1;
    return this.#openCommands > 0 || this.#hasLeftProcesses;
  }

  #killed(): SpawnOutcome {
    const startError = this.tree.startError?.code;
    return {
      exitCode: killedCode,
      split: 0,
      timedOut: false,
      truncated: false,
      output: this.#stderr.bytes(),
      startError,
    };
  }

  run(request: SpawnRequest, input?: Uint8Array): Spawned {
    traceProcess(request.argv, request.cwd, this.#isConfined);
    const cancel = new AbortController();
    let tail = "";
    const onProgress = (progress: unknown): void => {
      tail = progressSchema.parse(progress).tail.toString("utf8", 0, tailBytes);
    };
    const reply = this.#requester.request("run", { ...request, input }, { signal: cancel.signal, onProgress });
    return { outcome: this.#outcomeOf(reply), cancel: () => cancel.abort(), tail: () => tail };
  }

  /** Keeps the host alive until the reply comes. A command whose spawner fails counts as killed. */
  async #outcomeOf(reply: Promise<unknown>): Promise<SpawnOutcome> {
    if (this.#openCommands === 0) this.tree.keepHostAlive(true);
    this.#openCommands++;
    try {
      const outcome = outcomeSchema.parse(await reply);
      if (outcome.hasLeftProcesses) this.#hasLeftProcesses = true;
      // One that we are ending has not succeeded, even if it took SIGTERM well.
      return this.#ending ? { ...outcome, exitCode: killedCode } : outcome;
    } catch (error) {
      if (this.tree.running) await this.#abandon(error);
      return this.#killed();
    } finally {
      this.#openCommands--;
      if (this.#openCommands === 0 && !this.#ending) this.tree.keepHostAlive(false);
    }
  }

  get takesCommands(): boolean {
    return this.tree.running && !this.#ending;
  }

  /** Ends every process, and resolves to the command lines of those that were still running. */
  end(graceMs: number = limits.stopGraceMs): Promise<string[]> {
    this.#ending ??= this.#end(graceMs);
    return this.#ending;
  }

  async #end(graceMs: number): Promise<string[]> {
    this.tree.keepHostAlive(true);
    const commands = async (): Promise<number[]> => (await this.tree.members()).slice(1);
    const left = hasProc ? (await commands()).map(commandLineOf).filter(Boolean) : [];
    if (left.length > 0) await terminate(commands, graceMs);
    if (!this.tree.confined) {
      // Only the spawner knows its commands' process groups, so it gets a moment to end them.
      this.tree.child.stdin?.end();
      await Promise.race([this.tree.exited, sleep(limits.stopGraceMs + 500, undefined, { ref: false })]);
    }
    await this.#kill();
    return left;
  }
}

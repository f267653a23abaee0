import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod/mini";
import { encodeFrame, FrameReader, frameParts } from "../../core/frames.js";
import { traceIgnored } from "../../core/trace.js";
import { Capture } from "../capture.js";
import type { LaunchOptions } from "../launcher.js";
import { startProcess, traceProcess } from "../launcher.js";
import type { ProcessTree } from "../process-tree.js";
import { commandLineOf } from "../processes.js";
import { withSpawner } from "../profiles.js";
import { runtimeCommand, runtimeSwitches } from "../runtime.js";
import type { SpawnCancel, SpawnerSetup, SpawnReply, SpawnRequest } from "./messages.js";
import { tailBytes } from "./tails.js";

// A command can tamper with the spawner beside it, so its replies are checked like any other input.
const replySchema = z.object({
  id: z.int(),
  exitCode: z.int(),
  split: z.int().check(z.minimum(0)),
  timedOut: z.boolean(),
  truncated: z.boolean(),
  startError: z.optional(z.string().check(z.regex(/^E[A-Z0-9_]{1,40}$/))),
});
const frameSchema = z.union([replySchema, z.object({ tailOf: z.int() })]);

/** Node starts a command by forking itself, which costs less the less memory it has touched. */
const smallProcess = ["--max-semi-space-size=1", "--no-opt", "--v8-pool-size=1"];

export type SpawnOutcome = Omit<SpawnReply, "id"> & { output: Buffer };

export interface Spawned {
  outcome: Promise<SpawnOutcome>;
  /** Kills the command's processes, and `outcome` then comes as usual. */
  cancel(): void;
  /** The end of its output so far, if the request asked for `tails`. */
  tail(): string;
}

/** One sandbox, or one unconfined process tree, that runs any number of commands and ends as a whole. */
export class Spawner {
  readonly tree: ProcessTree;
  readonly #waiting = new Map<number, (outcome: SpawnOutcome) => void>();
  readonly #tails = new Map<number, string>();
  readonly #stderr = new Capture(2_000);
  #nextId = 0;

  /** `options.env` is the commands' environment; `maxReplyBytes` bounds what one command can send back. */
  constructor({ confinement, env }: Omit<LaunchOptions, "cwd">, maxReplyBytes: number) {
    this.tree = startProcess(
      runtimeCommand("spawner.cjs", smallProcess),
      {
        confinement: confinement && { ...confinement, profile: withSpawner(confinement.profile) },
        cwd: "/",
        env: { ...runtimeSwitches, PATH: env.PATH ?? "", ...(env.SystemRoot && { SystemRoot: env.SystemRoot }) },
      },
      ["pipe", "pipe", "pipe"],
    );
    const reader = new FrameReader({ head: 1_000, body: maxReplyBytes }, (head, output) => {
      const frame = frameSchema.parse(head);
      if ("tailOf" in frame) {
        if (this.#waiting.has(frame.tailOf)) this.#tails.set(frame.tailOf, output.toString("utf8", 0, tailBytes));
        return;
      }
      const { id, ...outcome } = frame;
      this.#tails.delete(id);
      this.#waiting.get(id)?.({ ...outcome, output });
      this.#waiting.delete(id);
    });
    const { stdin, stdout, stderr } = this.tree.child;
    stdout?.on("data", (chunk: Buffer) => {
      try {
        reader.push(chunk);
      } catch (error) {
        traceIgnored("reading a spawner's reply", error);
        stdout.destroy();
        void this.tree.end();
      }
    });
    stderr?.on("data", (chunk: Buffer) => this.#stderr.push(chunk));
    stdin?.write(encodeFrame({ baseEnv: env } satisfies SpawnerSetup));
    void this.tree.exited.then(() => {
      for (const resolve of this.#waiting.values()) resolve(this.#killed());
      this.#waiting.clear();
    });
    this.tree.hold(false);
  }

  #killed(): SpawnOutcome {
    const startError = this.tree.startError?.code;
    return { exitCode: 137, split: 0, timedOut: false, truncated: false, output: this.#stderr.bytes(), startError };
  }

  run(request: Omit<SpawnRequest, "id">, input?: Uint8Array): Spawned {
    const id = this.#nextId++;
    traceProcess(request.argv, request.cwd, this.tree.confined);
    const cancel = (): void => {
      this.tree.child.stdin?.write(encodeFrame({ cancel: id } satisfies SpawnCancel));
    };
    return { outcome: this.#outcomeOf({ id, ...request }, input), cancel, tail: () => this.#tails.get(id) ?? "" };
  }

  async #outcomeOf(request: SpawnRequest, input?: Uint8Array): Promise<SpawnOutcome> {
    if (!this.tree.running) return this.#killed();
    if (this.#waiting.size === 0) this.tree.hold(true);
    const outcome = await new Promise<SpawnOutcome>((resolve) => {
      this.#waiting.set(request.id, resolve);
      for (const part of frameParts(request, input)) this.tree.child.stdin?.write(part);
    });
    if (this.#waiting.size === 0 && !this.#ended) this.tree.hold(false);
    return outcome;
  }

  #ended = false;

  /** Ends every process, and resolves to the command lines of those that were still running. */
  async end(): Promise<string[]> {
    this.#ended = true;
    this.tree.hold(true);
    const left = (await this.tree.members()).slice(1).map(commandLineOf).filter(Boolean);
    if (!this.tree.confined) {
      // Only the spawner knows its commands' process groups, so it gets a moment to end them.
      this.tree.child.stdin?.end();
      await Promise.race([this.tree.exited, sleep(500, undefined, { ref: false })]);
    }
    await this.tree.end();
    return left;
  }
}

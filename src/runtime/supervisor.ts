// A script on its runner, from the first message to the verdict.

import pLimit from "p-limit";
import { limits } from "../core/limits.js";
import { untilAbort } from "../core/queues.js";
import { clip, tail } from "../core/text.js";
import type { RunningCommand } from "../sandbox/commands.js";
import type { Served } from "../sdk/handler.js";
import { serve } from "../sdk/handler.js";
import { CallServer } from "./call-server.js";
import type { EsbuildShare } from "./compile/esbuild.js";
import type { Dispatcher } from "./dispatcher.js";
import type { Reads } from "./exclusive/read-tally.js";
import { unpackReads } from "./exclusive/reads.js";
import { runtimeOperations } from "./operations.js";
import type { RunSettings } from "./options.js";
import { type FromRunner, idleBeatMs } from "./protocol.js";
import type { RunnerPlan } from "./runner-plan.js";
import type { Runner, RunnerListener } from "./runner-process.js";
import type { StateStore } from "./state-store.js";
import type { Transcript } from "./transcript.js";
import { crashed, finished, outOfMemory, timedOut, type Verdict } from "./verdict.js";

/** What a script is doing at this moment. */
export interface Activity {
  /** The oldest call first. */
  waitingOn: string[];
  commands: RunningCommand[];
  /** The end of what it has logged. */
  logged: string;
}

export interface Supervised {
  runner: Runner;
  plan: RunnerPlan;
  /** Transpiled. */
  code: string;
  settings: RunSettings;
  dispatcher: Dispatcher;
  state: StateStore;
  transcript: Transcript;
  esbuild: EsbuildShare;
  scriptFolder?: string;
  tellsReads: boolean;
  /** The first call decides. */
  conclude(verdict: Verdict): void;
  /** Stops the run's clock, and starts it again. */
  pause(paused: boolean): void;
  onProgress?(text: string): void;
  onActivity?(activity: Activity): void;
}

/** Close to the budget, a fast allocator would overshoot it within one ordinary sample. */
const closeSampleMs = 4;
const silentMs = 10 * idleBeatMs;
const progressMs = 500;
/** More than any host shows of a script's latest logs. */
const progressLogs = { entries: 12, chars: 4_000 };

export class Supervisor implements RunnerListener {
  /** Whether the script came to its own end, which leaves the runner fit for another. */
  isDone = false;
  /** What it has read, if the run asked and it is done. */
  reads: Reads | undefined;
  readonly #calls: CallServer;
  readonly #bundling = pLimit(4);
  #idleAt = -Infinity;
  #isPaused = false;
  #sampler: NodeJS.Timeout | undefined;
  #state: Buffer | undefined;
  #reportedAt = performance.now();

  constructor(private readonly run: Supervised) {
    const { runner, plan, code, settings, conclude, dispatcher } = run;
    dispatcher.alsoServe(this.#runtimeHandlers());
    this.#calls = new CallServer(runner, dispatcher, () => conclude(outOfMemory(settings)));
    this.#sampler = setTimeout(() => void this.#sample(), Math.min(limits.memorySampleMs, settings.memoryMb / 16));
    runner.listener = this;
    const { inputs, maxConsoleBytes } = settings;
    runner.send({ type: "run", code, view: plan.view, inputs, maxConsoleBytes, tellsReads: run.tellsReads });
  }

  #runtimeHandlers(): Served[] {
    const { state, esbuild, plan, code } = this.run;
    return serve(runtimeOperations, {
      async applyPending() {},
      async loadState(_, { note }) {
        return () => ({ data: state.load(note) });
      },
      async checkState({ sources }) {
        const { whyNotKept } = await import("./compile/closure.js");
        return whyNotKept(code, sources);
      },
      loadModule: (request, call) => {
        const loading = this.#bundling(async () => {
          const { loadModule } = await import("./compile/bundle.js");
          call.signal.throwIfAborted();
          return loadModule(esbuild, call, plan.packages, request, this.run.scriptFolder);
        });
        return untilAbort(loading, call.signal);
      },
    });
  }

  onMessage(message: FromRunner, body: Buffer, headBytes: number): void {
    const { transcript, settings, conclude } = this.run;
    if (message.type === "call") this.#calls.take(message, body, headBytes);
    else if (message.type === "cancel") this.#calls.cancel(message.id);
    else if (message.type === "idle") this.#idleAt = performance.now();
    else if (message.type === "log") transcript.log(body, message.pieces);
    else if (message.type === "note") transcript.note(body.toString("utf8", 0, 4 * limits.noteChars), "script");
    else if (message.type === "reads") this.reads = this.run.tellsReads ? unpackReads(body) : undefined;
    else if (body.length > (message.type === "state" ? limits.stateBytes : limits.resultBytes))
      throw new Error("a message is too large");
    else if (message.type === "state") this.#state = body;
    else if (message.type === "result") transcript.result = body;
    else if (message.type === "display") transcript.show(body.toString(), message.pieces);
    else if (message.type === "done") {
      this.isDone = true;
      conclude(finished(message.failure, settings));
    }
  }

  onDeath({ message, isMemory }: { message: string; isMemory: boolean }): void {
    this.run.conclude(isMemory ? outOfMemory(this.run.settings, !process.versions.bun) : crashed(message));
  }

  async #sample(): Promise<void> {
    const { runner, settings, conclude, onProgress, onActivity } = this.run;
    const used = (await runner.memory.used()) / 2 ** 20;
    if (!this.#sampler) return;
    const at = performance.now();
    if (used > settings.memoryMb) return conclude(outOfMemory(settings));
    this.#sampler = setTimeout(
      () => void this.#sample(),
      settings.memoryMb - used < 128 && used > 8 ? closeSampleMs : limits.memorySampleMs,
    );
    this.#pauseForAgents();
    if (!(onProgress || onActivity) || at - this.#reportedAt < progressMs) return;
    this.#reportedAt = at;
    await this.#reportProgress();
  }

  async #reportProgress(): Promise<void> {
    const { onProgress, onActivity, transcript, dispatcher } = this.run;
    const { masks, commands } = dispatcher.services;
    const { running } = commands;
    const { logs } = transcript;
    const latest = logs.slice(-progressLogs.entries).map((entry) => tail(entry, progressLogs.chars));
    const [waitingOn, labels, tails, [logged = "", lastEntry = ""]] = await Promise.all([
      masks.apply(this.#calls.waitingOn),
      masks.apply(running.map(({ command }) => command)),
      masks.applyToExcerpts(running.map((command) => command.tail)),
      masks.applyToExcerpts([latest.join("\n"), clip(logs.at(-1) ?? "running", progressLogs.chars)]),
    ]);
    if (!this.#sampler) return;
    onProgress?.((waitingOn[0] ?? lastEntry).slice(0, 200).toWellFormed());
    const shown = labels.map((command, index) => ({ command, tail: tails[index] ?? "" }));
    onActivity?.({ waitingOn, commands: shown, logged });
  }

  /** The clock stops while only sub-agents work: the script is not computing, and waits for nothing else. */
  #pauseForAgents(): void {
    const isPaused = this.run.dispatcher.waitsOnlyForAgents && performance.now() - this.#idleAt < silentMs;
    if (isPaused !== this.#isPaused) this.run.pause(isPaused);
    this.#isPaused = isPaused;
  }

  /** The verdict when the deadline has passed, with what the script was doing. */
  timedOut(afterMs: number): Verdict {
    const { settings } = this.run;
    const isSilent = performance.now() - this.#idleAt > Math.min(silentMs, settings.timeout * 0.7);
    return timedOut({ ...settings, timeout: afterMs }, this.#calls.waitingOn, isSilent && !this.#calls.isBlocked);
  }

  /** Only a script that came to its own end has any. */
  saveState(): void {
    const { state, transcript } = this.run;
    if (this.isDone && this.#state) state.save(this.#state, (note) => transcript.note(note));
  }

  stop(): void {
    clearTimeout(this.#sampler);
    this.#sampler = undefined;
    this.#calls.close();
    this.run.runner.listener = undefined;
  }
}

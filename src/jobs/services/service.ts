import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { recordOf } from "../../core/liveness.js";
import { traceIgnored } from "../../core/trace.js";
import type { LaunchOptions } from "../../sandbox/launcher.js";
import { Spawner } from "../../sandbox/spawner/client.js";
import { terminate } from "../../sandbox/terminate.js";
import type { Job } from "../job.js";
import { jobLimits } from "../limits.js";
import { ServiceLog } from "./log.js";
import { logPathOf, type ServiceRecord, saveService } from "./record.js";

export interface Launch {
  sessionID: string;
  /** As people are shown it. */
  command: string;
  argv: string[];
  cwd: string;
  /** Overrides the environment of `setup`. */
  env?: Record<string, string>;
  setup: Omit<LaunchOptions, "cwd">;
}

/** How long a service that has filled its log waits, so that `yes` does not take the host's time. */
const floodPauseMs = 250;

/** A service that this process started. It has a spawner of its own, which ends it when the host dies. */
export class Service {
  readonly record: ServiceRecord;
  readonly log: ServiceLog;
  /** Resolves once every process has gone and the record says so. */
  readonly ended: Promise<void>;
  readonly #spawner: Spawner;
  #hasExited = false;
  #stopping: Promise<void> | undefined;

  constructor(
    readonly job: Job,
    { sessionID, command, argv, cwd, env, setup }: Launch,
    awaitedText?: string,
  ) {
    const id = `service-${randomBytes(6).toString("hex")}`;
    this.log = new ServiceLog(logPathOf(job, id), awaitedText);
    this.#spawner = new Spawner(setup, 1_000);
    const { tree } = this.#spawner;
    const root = recordOf(tree.child.pid ?? 0);
    const startedAt = new Date().toISOString();
    this.record = { id, sessionID, command, startedAt, exitCode: null, root, confined: tree.confined };
    const output = tree.child.stderr;
    output?.on("data", (chunk: Buffer) => {
      if (!this.log.push(chunk) || this.#hasExited) return;
      this.#save();
      output.pause();
      setTimeout(() => output.resume(), floodPauseMs).unref();
    });
    this.ended = this.#spawner
      .run({ argv, cwd, env, maxBuffer: 0, streams: true })
      .outcome.then(({ exitCode, startError }) => {
        if (startError) this.log.push(Buffer.from(`${argv[0]} could not start in ${cwd} (${startError}).\n`));
        return this.#finish(exitCode);
      });
    tree.keepHostAlive(false);
  }

  async #finish(exitCode: number): Promise<void> {
    this.#hasExited = true;
    this.#spawner.tree.child.stderr?.resume();
    // A launcher such as npm goes at the first TERM, while the server under it is still shutting down.
    await this.#stopping;
    const left = await this.#spawner.end();
    if (left.length > 0 && !this.#stopping) {
      const note = `\n[The service has exited, so what it left in the background was ended: ${left[0]?.slice(0, 200)}]\n`;
      this.log.push(Buffer.from(note));
    }
    this.log.close();
    this.record.exitCode = exitCode;
    this.#save();
  }

  #save(): void {
    if (this.log.shift > 0) this.record.logShift = this.log.shift;
    try {
      if (existsSync(this.job.records)) saveService(this.job, this.record);
    } catch (error) {
      // This process still knows the exit code, and others see that it has ended.
      traceIgnored("saving a service's record", error);
    }
  }

  async stop(graceMs: number = jobLimits.stopGraceMs): Promise<void> {
    if (this.#hasExited) return this.ended;
    const { tree } = this.#spawner;
    tree.keepHostAlive(true);
    this.#stopping ??= terminate(async () => (await tree.members()).slice(1), graceMs);
    await this.#stopping;
    // The spawner has a moment to tell the exit code.
    await Promise.race([this.ended, sleep(1_000, undefined, { ref: false })]);
    await tree.end();
    await this.ended;
  }

  /** Whether the program has been started, or has failed to. Before that there is nothing to send TERM to. */
  async isUnderWay(): Promise<boolean> {
    return this.#hasExited || (await this.#spawner.tree.pids()).length > 1;
  }
}

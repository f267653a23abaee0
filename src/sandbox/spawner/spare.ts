// A sandbox that is started ahead of the run that will use it. Nothing has run in it, and it serves one run.

import { readFileSync, type Stats } from "node:fs";
import { statsThroughLink } from "../../core/files.js";
import { limits } from "../../core/limits.js";
import { ignoring } from "../../core/trace.js";
import type { LaunchOptions } from "../launcher.js";
import { hostPathsOf } from "../mounts.js";
import { Spawner } from "./client.js";

type Setup = Omit<LaunchOptions, "cwd">;

/** Time for the run that has just ended to be reported, and for its runner's next worker to start. */
const delayMs = 100;

/** Tells an inode from an earlier one with its number. A folder in use changes all the time, so its birth is better. */
const ageOf = (stat: Stats): number => (stat.isDirectory() && stat.birthtimeMs) || stat.ctimeMs;

/** A mount stays with the file or folder that it was made from, and goes with the one that it was made on. */
function identityAt(path: string): string {
  return statsThroughLink(path)
    .map((stat) => [stat.dev, stat.ino, ageOf(stat)])
    .join();
}

/** The same only if a sandbox that was started now would be the same. */
function keyOf({ confinement, env }: Setup): string {
  if (!confinement) return JSON.stringify(env);
  const hostMounts = readFileSync("/proc/self/mountinfo", "utf8");
  return JSON.stringify([confinement, env, hostMounts, hostPathsOf(confinement.profile).map(identityAt)]);
}

export const startSpawner = (setup: Setup): Spawner => new Spawner(setup, 2 * limits.commandBuffer + 1_000);

export class SpareSpawner {
  #spare: { spawner: Spawner; key: string } | undefined;
  #timer: NodeJS.Timeout | undefined;
  /** Counts what makes a start that is on its way pointless. */
  #turn = 0;
  #isDisposed = false;
  #unfinished: Promise<void> = Promise.resolve();

  /** The spare if it fits, or else a new one. */
  take(setup: Setup): Spawner {
    const spare = this.#spare;
    const fits = spare?.spawner.tree.running && spare.key === keyOf(setup);
    if (fits) this.#spare = undefined;
    void this.end();
    return fits ? spare.spawner : startSpawner(setup);
  }

  async start(setup: () => Promise<Setup>): Promise<void> {
    void this.end();
    const turn = this.#turn;
    const making = setup();
    this.#awaitAtEnd(making);
    const made = await making;
    if (turn !== this.#turn || this.#isDisposed) return;
    this.#spare = { key: keyOf(made), spawner: startSpawner(made) };
    this.#timer = setTimeout(() => void this.end(), limits.spareSandboxMs).unref();
  }

  startSoon(setup: () => Promise<Setup>): void {
    if (this.#isDisposed) return;
    void this.end();
    this.#timer = setTimeout(() => this.start(setup).catch(ignoring("starting a spare sandbox")), delayMs).unref();
  }

  async end(): Promise<void> {
    this.#turn++;
    clearTimeout(this.#timer);
    if (this.#spare) this.#awaitAtEnd(this.#spare.spawner.end());
    this.#spare = undefined;
    await this.#unfinished;
  }

  #awaitAtEnd(work: Promise<unknown>): void {
    this.#unfinished = Promise.allSettled([this.#unfinished, work]).then(() => {});
  }

  dispose(): Promise<void> {
    this.#isDisposed = true;
    return this.end();
  }
}

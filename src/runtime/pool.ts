import pLimit from "p-limit";
import { CodeModeError } from "../core/errors.js";
import { limits } from "../core/limits.js";
import type { RunnerPlan } from "./runner-plan.js";
import { Runner } from "./runner-process.js";

/** The runners of one project: a bounded number at work, and one kept ready when all is quiet. */
export class Pool {
  readonly #slots = pLimit(limits.busyRunners);
  readonly #all = new Set<Runner>();
  /** Oldest first. */
  #idle: Runner[] = [];
  #timer: NodeJS.Timeout | undefined;

  /** Runs `work` once there is room for one more runner. */
  inTurn<T>(work: () => Promise<T>): Promise<T> {
    return this.#slots(work);
  }

  /** A run that waits for sub-agents lends its place, since their scripts may need one before it can end. */
  lendPlace(isLent: boolean): void {
    this.#slots.concurrency += isLent ? 1 : -1;
  }

  #start(plan: RunnerPlan, heapMb: number): Runner {
    const runner = new Runner(plan, heapMb);
    this.#all.add(runner);
    void runner.tree.exited.then(() => runner.tree.end()).then(() => this.#forget(runner));
    return runner;
  }

  #forget(runner: Runner): void {
    this.#all.delete(runner);
    this.#idle = this.#idle.filter((other) => other !== runner);
  }

  async discard(runner: Runner): Promise<void> {
    this.#idle = this.#idle.filter((other) => other !== runner);
    await runner.end();
    this.#forget(runner);
  }

  /** Starts a runner ahead of the session's next run, unless it has one. Whichever session comes first gets it. */
  prepare(sessionID: string, plan: RunnerPlan, heapMb: number): void {
    const serves = (runner: Runner): boolean =>
      runner.sessionID === undefined ? runner.key === plan.key : runner.sessionID === sessionID;
    if (this.#all.size >= limits.runners || [...this.#all].some(serves)) return;
    this.#rest(this.#start(plan, heapMb));
  }

  /** A runner whose worker is ready. Call it inside `inTurn`. */
  async acquire(sessionID: string, plan: RunnerPlan, heapMb: number): Promise<Runner> {
    const fitting = this.#idle.filter(({ key }) => key === plan.key);
    const kept =
      fitting.find((runner) => runner.sessionID === sessionID) ??
      fitting.find((runner) => runner.sessionID === undefined);
    if (kept) {
      this.#idle = this.#idle.filter((other) => other !== kept);
      kept.claim(sessionID);
      if ((await kept.ready) && kept.heapMb !== heapMb) kept.reset(heapMb);
      if ((await kept.ready) && !kept.cause && kept.tree.running) return kept;
      await this.discard(kept);
    }
    while (this.#all.size >= limits.runners) {
      const surplus = this.#idle[0] ?? [...this.#all].find(({ cause }) => cause);
      if (!surplus) break;
      await this.discard(surplus);
    }
    const runner = this.#start(plan, heapMb);
    runner.claim(sessionID);
    if (await runner.ready) return runner;
    await this.discard(runner);
    if (runner.tree.startError) throw runner.tree.startError;
    throw new CodeModeError(
      "EFAILED",
      `the runner could not start: ${runner.cause}.`,
      "Tell the user to run code-mode doctor.",
    );
  }

  /** Keeps a runner whose script has finished for the session's next run. */
  release(runner: Runner, heapMb: number): void {
    runner.release(heapMb);
    this.#rest(runner);
  }

  #rest(runner: Runner): void {
    runner.tree.keepHostAlive(false);
    this.#idle.push(runner);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      void this.#endIdle(this.#idle.slice(0, -1));
      this.#timer = setTimeout(
        () => void this.#endIdle(this.#idle),
        limits.runnerIdleMs - limits.extraRunnerIdleMs,
      ).unref();
    }, limits.extraRunnerIdleMs).unref();
  }

  async #endIdle(runners: Runner[]): Promise<void> {
    await Promise.all(runners.map((runner) => this.discard(runner)));
  }

  /** Each runner holds four descriptors, so when those have run out the idle ones give theirs back. */
  endIdle(): Promise<void> {
    return this.#endIdle(this.#idle);
  }

  endSession(sessionID: string): Promise<void> {
    return this.#endIdle(this.#idle.filter((runner) => runner.sessionID === sessionID));
  }

  dispose(): Promise<void> {
    clearTimeout(this.#timer);
    return this.#endIdle([...this.#all]);
  }
}

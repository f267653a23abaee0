import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";

/** A count of unfinished work. */
export class InFlight {
  #count = 0;
  #waiters: (() => void)[] = [];

  get isIdle(): boolean {
    return this.#count === 0;
  }

  add(): void {
    this.#count++;
  }

  done(): void {
    if (--this.#count === 0) for (const wake of this.#waiters.splice(0)) wake();
  }

  /** Resolves once the work is done and has not led to more. */
  async drained(): Promise<void> {
    do {
      if (this.#count > 0) await new Promise<void>((resolve) => this.#waiters.push(resolve));
      await nextTurn();
    } while (this.#count > 0);
  }
}

/** Work under one key takes turns, in the order in which it came. */
export class KeyedQueue {
  readonly #last = new Map<string, Promise<unknown>>();

  isBusy(key: string): boolean {
    return this.#last.has(key);
  }

  inTurn<T>(key: string, work: () => Promise<T>): Promise<T> {
    const turn = (this.#last.get(key) ?? Promise.resolve()).then(work, work);
    const leave = (): void => {
      if (this.#last.get(key) === turn) this.#last.delete(key);
    };
    this.#last.set(key, turn);
    turn.then(leave, leave);
    return turn;
  }

  /** Resolves once all the work that has come so far is done. */
  async drained(): Promise<void> {
    await Promise.allSettled(this.#last.values());
  }
}

/** Rejects as soon as `signal` aborts, for work that others share or that may not listen to it. */
export function untilAbort<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(signal.reason);
    if (signal.aborted) giveUp();
    signal.addEventListener("abort", giveUp);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
  });
}

/** Whether `work` settled within `ms`. */
export function settlesWithin(work: Promise<unknown>, ms: number): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms, false);
    const settle = (): void => {
      clearTimeout(timer);
      resolve(true);
    };
    work.then(settle, settle);
  });
}

const sliceMs = 8;
let sliceStart: number | undefined;

/** Whether loops have had the thread for long enough in this turn of the event loop. They share one allowance. */
export function isSliceOver(): boolean {
  if (sliceStart !== undefined) return performance.now() - sliceStart > sliceMs;
  sliceStart = performance.now();
  setImmediate(() => {
    sliceStart = undefined;
  });
  return false;
}

export async function yieldIfDue(): Promise<void> {
  if (isSliceOver()) await nextTurn();
}

/** Visits every item, and lets the thread's other work run in between. `signal` stops it there. */
export async function inSlices<T>(items: Iterable<T>, visit: (item: T) => void, signal?: AbortSignal): Promise<void> {
  for (const item of items) {
    visit(item);
    if (!isSliceOver()) continue;
    await nextTurn();
    signal?.throwIfAborted();
  }
}

export async function mapInSlices<T, U>(items: Iterable<T>, map: (item: T) => U, signal?: AbortSignal): Promise<U[]> {
  const mapped: U[] = [];
  await inSlices(items, (item) => mapped.push(map(item)), signal);
  return mapped;
}

const pollMs = 25;

/** Polls `isDone`, and resolves to whether it came true within `ms`. */
export async function until(
  isDone: () => boolean | Promise<boolean>,
  ms: number,
  signal?: AbortSignal,
): Promise<boolean> {
  const deadline = performance.now() + ms;
  // What is waited for mostly comes at once, so the first looks follow each other closely.
  for (let pause = 1; !(await isDone()); pause = Math.min(2 * pause, pollMs)) {
    signal?.throwIfAborted();
    if (performance.now() >= deadline) return false;
    await sleep(pause);
  }
  return true;
}

import type { ExtraTime } from "../sandbox/commands.js";
import type { RunSettings } from "./options.js";

class Countdown {
  #left: number;
  #since: number | undefined;
  #timer: NodeJS.Timeout | undefined;
  #pauses = 1;

  constructor(
    timeout: number,
    private readonly onExpiry: () => void,
  ) {
    this.#left = timeout;
  }

  get remainingMs(): number {
    return this.#left - (this.#since === undefined ? 0 : performance.now() - this.#since);
  }

  /** Each `pause(true)` needs its `pause(false)`. A new one is paused once. */
  pause(isPaused: boolean): void {
    this.#pauses += isPaused ? 1 : -1;
    this.#left = this.remainingMs;
    clearTimeout(this.#timer);
    this.#since = this.#pauses > 0 ? undefined : performance.now();
    if (this.#pauses === 0) this.#timer = setTimeout(this.onExpiry, Math.max(0, this.#left));
  }
}

/** A run's deadline. It does not run before the script starts, or while a person is being asked. */
export class Clock {
  readonly #usual: Countdown;
  /** Runs on while a command outlasts the default time. A run with a timeout of its own has none. */
  readonly #longest: Countdown | undefined;

  constructor(
    { timeout, maxTimeout, hasOwnTimeout }: Pick<RunSettings, "timeout" | "maxTimeout" | "hasOwnTimeout">,
    onExpiry: (afterMs: number) => void,
  ) {
    this.#usual = new Countdown(timeout, () => onExpiry(timeout));
    this.#longest = hasOwnTimeout ? undefined : new Countdown(maxTimeout, () => onExpiry(maxTimeout));
  }

  get remainingMs(): number {
    return Math.min(this.#usual.remainingMs, this.#longest?.remainingMs ?? Infinity);
  }

  /** Each `pause(true)` needs its `pause(false)`. A new clock is paused once. */
  pause(isPaused: boolean): void {
    this.#usual.pause(isPaused);
    this.#longest?.pause(isPaused);
  }

  /** Stops the default time until `end`, so that the script still has what was left of it afterwards. */
  extraTime(): ExtraTime | undefined {
    if (!this.#longest) return undefined;
    this.#usual.pause(true);
    return { remainingMs: this.#longest.remainingMs, end: () => this.#usual.pause(false) };
  }
}

/** A run's deadline. It does not run before the script starts, or while a person is being asked. */
export class Clock {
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

  /** Each `pause(true)` needs its `pause(false)`. A new clock is paused once. */
  pause(isPaused: boolean): void {
    this.#pauses += isPaused ? 1 : -1;
    this.#left = this.remainingMs;
    clearTimeout(this.#timer);
    this.#since = this.#pauses > 0 ? undefined : performance.now();
    if (this.#pauses === 0) this.#timer = setTimeout(this.onExpiry, Math.max(0, this.#left));
  }
}

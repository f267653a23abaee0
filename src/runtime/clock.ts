/** A run's deadline. It does not run before the script starts, or while a person is being asked. */
export class Clock {
  #left: number;
  #since: number | undefined;
  #timer: NodeJS.Timeout | undefined;
  #holds = 1;

  constructor(
    timeout: number,
    private readonly onExpiry: () => void,
  ) {
    this.#left = timeout;
  }

  get remainingMs(): number {
    return this.#left - (this.#since === undefined ? 0 : performance.now() - this.#since);
  }

  /** Each `hold(true)` needs its `hold(false)`. A new clock is held once. */
  hold(held: boolean): void {
    this.#holds += held ? 1 : -1;
    this.#left = this.remainingMs;
    clearTimeout(this.#timer);
    this.#since = this.#holds > 0 ? undefined : performance.now();
    if (this.#holds === 0) this.#timer = setTimeout(this.onExpiry, Math.max(0, this.#left));
  }
}

const never = new Int32Array(new SharedArrayBuffer(4));

/** Holds the whole thread, so that none of its timers or callbacks runs meanwhile. */
export function sleepSync(ms: number): void {
  Atomics.wait(never, 0, 0, ms);
}

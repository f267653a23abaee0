// Ways to test a timeout without betting on how fast the machine is. Plain JavaScript, so that programs can use it too.

/** Longer than any other timer of the host, and than any test. */
const timeout = 1_700_000;
const isDeadline = (ms) => ms > timeout - 300_000 && ms <= timeout;

/**
 * Calls `start({ timeout })` to begin a run in this process, and makes its time run out as soon as `event()` resolves.
 * Resolves to the run's result.
 */
export async function timeOutAfter(event, start) {
  const realSetTimeout = globalThis.setTimeout;
  let expire;
  globalThis.setTimeout = (callback, ms, ...args) => {
    if (isDeadline(ms)) expire = () => callback(...args);
    return realSetTimeout(callback, ms, ...args);
  };
  try {
    const running = start({ timeout });
    await event();
    if (!expire) throw new Error("The run has set no timer for its deadline.");
    expire();
    return await running;
  } finally {
    globalThis.setTimeout = realSetTimeout;
  }
}

/**
 * For a timeout that has to pass in real time, as one in another process does. Calls `attempt(timeout)`, doubling the
 * timeout for as long as `wasEnough` says that it struck too early. Resolves to the last outcome.
 */
export async function withEnoughTime(shortest, attempt, wasEnough) {
  for (let timeout = shortest; ; timeout *= 2) {
    const outcome = await attempt(timeout);
    if (timeout >= 8_000 || wasEnough(outcome)) return outcome;
  }
}

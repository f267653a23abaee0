// CODE_MODE_DEBUG=FILE appends a line of JSON for each event. No line holds a file's content or an environment.
import { appendFileSync } from "node:fs";

export const traceVariable = "CODE_MODE_DEBUG";

let hasWarned = false;

export const isTracing = (): boolean => Boolean(process.env[traceVariable]);

export function trace(event: "operation" | "permission" | "process" | "ignored", details: object): void {
  const file = process.env[traceVariable];
  if (!file) return;
  const line = JSON.stringify({ time: new Date().toISOString(), pid: process.pid, event, ...details });
  try {
    appendFileSync(file, `${line}\n`, { mode: 0o600 });
  } catch (error) {
    if (!hasWarned) process.emitWarning(`${traceVariable} cannot be written: ${(error as Error).message}`);
    hasWarned = true;
  }
}

/** Records an error that the work can go on without. `during` says what was being done. */
export function traceIgnored(during: string, error: unknown): undefined {
  trace("ignored", { during, error: String((error as Error | undefined)?.stack ?? error) });
}

/** The same, as a promise's `catch`. */
export const ignoring =
  (during: string) =>
  (error: unknown): undefined =>
    traceIgnored(during, error);

/** What `work` gives, or undefined if it throws. */
export function attempt<T>(during: string, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    return traceIgnored(during, error);
  }
}

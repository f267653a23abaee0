import { CodeModeError } from "../../../core/errors.js";

export const unsupported = (what: string, hint = "Leave it out."): CodeModeError =>
  new CodeModeError("UNSUPPORTED", `${what} is not available in a script.`, hint);

/** Throws for the first of the named options that is switched on. Each comes with what to do in its place. */
export function refuseOptions(options: object, hints: Record<string, string>): void {
  for (const [name, hint] of Object.entries(hints)) {
    const value = (options as Record<string, unknown>)[name];
    if (value !== undefined && value !== null && value !== false) throw unsupported(`the option "${name}"`, hint);
  }
}

/** What Node gives for an aborted `signal`. */
export function abortError({ reason }: AbortSignal): Error {
  const error = new Error("The operation was aborted", { cause: reason });
  return Object.assign(error, { name: "AbortError", code: "ABORT_ERR" });
}

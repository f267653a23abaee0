// Whether one of the project's commands may run outside the sandbox at all, whoever agrees to it.

import type { SandboxOptions } from "./plan.js";

/** Undefined where it may. Outside, nothing could hold a command to what these settings promise. */
export function whyStayInside({ mode, network }: SandboxOptions, isReadOnly: boolean): string | undefined {
  if (mode === "required") return 'sandbox.mode is "required"';
  if (network === false) return "sandbox.network is false";
  return isReadOnly ? "the rules deny edit" : undefined;
}

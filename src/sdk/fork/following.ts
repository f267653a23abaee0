import type { Calls } from "../calls.js";
import type { View } from "../host.js";

/** Makes `target`'s own paths those of the fork that their reader is in. */
export function followForks<T extends object>(target: T, view: View, calls: Calls): T {
  for (const name of ["directory", "worktree", "tmp"] as const) {
    const set = (value: unknown): unknown => Object.defineProperty(target, name, { value, writable: true });
    Object.defineProperty(target, name, { get: () => (calls.fork?.view ?? view)[name], set, configurable: true });
  }
  return target;
}

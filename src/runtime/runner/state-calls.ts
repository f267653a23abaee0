import { runtimeOperations } from "../operations.js";
import { callSync } from "./channel.js";

export const loadState = (): string => new TextDecoder().decode(callSync(runtimeOperations.loadState, {}).data);

/** For each function's source: why it cannot be kept, or null. */
export const checkFunctions = (sources: string[]): (string | null)[] =>
  callSync(runtimeOperations.checkState, { sources });

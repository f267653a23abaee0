// The SDK's calls that give a Promise. The build reads them from the `Sdk` type, with scripts/async-calls.mjs.
import { readFileSync } from "node:fs";
import { distFile } from "../../sandbox/runtime.js";

export interface AsyncCall {
  /** Once it is awaited. */
  gives: "boolean" | "array" | "command" | "other";
  /** False where options alone make it give a function, as in `bash({ cwd })`. */
  isAlways: boolean;
}

let calls: Map<string, AsyncCall> | undefined;

/** `path` is a callee as a script writes it, such as ["git", "log"]. */
export function asyncCallAt(path: string[]): AsyncCall | undefined {
  calls ??= new Map(Object.entries(JSON.parse(readFileSync(distFile("async-calls.json"), "utf8"))));
  const names = path[0] === "sdk" ? path.slice(1) : path;
  // Any name is a member of `tools`, except those that every object has.
  if (names.some((name) => name in Object.prototype)) return undefined;
  return calls.get(names.join(".")) ?? calls.get(names.map((name, index) => (index ? "*" : name)).join("."));
}

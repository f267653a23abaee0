import { deepStrictEqual } from "node:assert";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

export async function timed(work) {
  const start = performance.now();
  const value = await work();
  return { ms: performance.now() - start, value };
}

/** Loads the package that is built in `folder`. Gives a function that opens a project, confined, under the default rules. */
export async function loadPackage(folder) {
  const { createCodeMode } = await import(pathToFileURL(join(folder, "dist/index.js")).href);
  return (directory, options) => createCodeMode({ directory, sandbox: { mode: "required" }, ...options });
}

/** A figure counts only if the run gave the right answer. */
export function expectResult(run, expected) {
  deepStrictEqual([run.status, run.result], ["ok", expected], `expected ${expected}, got: ${run.output}`);
}

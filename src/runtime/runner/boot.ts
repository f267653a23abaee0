// A worker's first file. It evaluates the worker's bundle from text, since Bun would transpile a file for every thread.
import { dirname } from "node:path";
import { runInThisContext } from "node:vm";
import { workerData } from "node:worker_threads";
import type { WorkerData } from "./main.js";

export interface Booted extends WorkerData {
  /** Code that was evaluated from text has no `import()` of its own. */
  importModule(url: string): Promise<Record<string, unknown>>;
}

const booted = workerData as Booted;
booted.importModule = (url) => import(url);
const { bundle, ownFile } = booted;
const { source, ...options } = bundle;
runInThisContext(source, options)(require, dirname(ownFile));

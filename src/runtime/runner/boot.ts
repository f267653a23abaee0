// A worker's first file. It evaluates the worker's bundle from text, because Bun would transpile a file for every thread.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { compileFunction } from "node:vm";
import { workerData } from "node:worker_threads";
import type { WorkerData } from "./main.js";

export interface Booted extends WorkerData {
  /** Code that was evaluated from text has no `import()` of its own. */
  importModule(url: string): Promise<Record<string, unknown>>;
}

const booted = workerData as Booted;
booted.importModule = (url) => import(url);
const filename = join(booted.bundles, "worker.cjs");
compileFunction(readFileSync(filename, "utf8"), ["require"], { filename })(require);

// A worker's first file. It evaluates the others from text, since Bun would transpile each file for every thread.
import { dirname, join } from "node:path";
import { workerData } from "node:worker_threads";
import { loadBundle } from "../../core/load-bundle.js";
import type { WorkerData } from "./main.js";

export interface Booted extends WorkerData {
  /** Code that was evaluated from text has no `import()` of its own. */
  importModule(url: string): Promise<Record<string, unknown>>;
}

const booted = workerData as Booted;
booted.importModule = (url) => import(url);
loadBundle(join(dirname(booted.ownFile), "worker", "main.cjs"));

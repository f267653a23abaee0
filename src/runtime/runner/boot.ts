// A worker's first file. It evaluates the worker's bundle from text, since Bun would transpile a file for every thread.
import { dirname } from "node:path";
import { runInThisContext } from "node:vm";
import { workerData } from "node:worker_threads";
import type { WorkerData } from "./main.js";

const { bundle, ownFile } = workerData as WorkerData;
const { source, ...options } = bundle;
runInThisContext(source, options)(require, dirname(ownFile));

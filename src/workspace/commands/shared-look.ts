// Shares the look at many files with a second thread. Nothing waits for it: what it has not vouched for is looked at here.

import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import { attempt, ignoring } from "../../core/trace.js";
import { distFile } from "../../sandbox/runtime.js";

export interface SharedLook {
  /** With NUL between them. */
  paths: string;
  /** The inode, size and ctime of each. */
  stamps: Float64Array;
  /** 1 for each that the second thread has found with its stamp, since this look began. */
  unchanged: Uint8Array;
  /** How many the first thread has taken on. */
  reached: Int32Array;
}

type Files = ReadonlyMap<string, { ino: number; size?: number; ctimeMs?: number }>;
type Table = Pick<SharedLook, "paths" | "stamps">;

/** With fewer, the thread would save less than its start costs. */
const fewestFiles = 3_000;
const tables = new WeakMap<Files, Table>();
let thread: Worker | undefined;

function startThread(): Worker {
  const worker = new Worker(distFile("second-look.cjs"), { execArgv: [] });
  worker.on("error", ignoring("looking at files in a second thread"));
  worker.unref();
  return worker;
}

function tableOf(files: Files): Table {
  const stamps = new Float64Array(new SharedArrayBuffer(3 * files.size * Float64Array.BYTES_PER_ELEMENT));
  let at = 0;
  for (const { ino, size, ctimeMs } of files.values()) {
    stamps[at++] = ino;
    stamps[at++] = size ?? Number.NaN;
    stamps[at++] = ctimeMs ?? Number.NaN;
  }
  return { paths: Array.from(files.keys()).join("\0"), stamps };
}

/** Undefined where the thread would not help. `files` must never change. */
export function prepareLook(files: Files): Table | undefined {
  if (files.size < fewestFiles || availableParallelism() < 2) return undefined;
  thread ??= attempt("starting a second thread", startThread);
  const table = tables.get(files) ?? tableOf(files);
  tables.set(files, table);
  return table;
}

export function shareLook(files: Files): SharedLook | undefined {
  const table = prepareLook(files);
  if (!table) return undefined;
  const unchanged = new Uint8Array(new SharedArrayBuffer(files.size));
  const reached = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  const look = { ...table, unchanged, reached };
  thread?.postMessage(look);
  return look;
}

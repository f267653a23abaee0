// A thread of the writer's that looks at files from the end of a list, while the writer does so from its start.

import { lstatSync } from "node:fs";
import { parentPort } from "node:worker_threads";
import type { SharedLook } from "./shared-look.js";

function hasStamp(path: string, stamps: Float64Array, at: number): boolean {
  try {
    const { ino, size, ctimeMs } = lstatSync(path);
    return ino === stamps[at] && size === stamps[at + 1] && ctimeMs === stamps[at + 2];
  } catch {
    // The writer looks at it again.
    return false;
  }
}

parentPort?.on("message", ({ paths, stamps, unchanged, reached }: SharedLook) => {
  let end = paths.length;
  for (let index = unchanged.length - 1; index >= Atomics.load(reached, 0); index--) {
    const start = paths.lastIndexOf("\0", end - 1) + 1;
    if (hasStamp(paths.slice(start, end), stamps, 3 * index)) Atomics.store(unchanged, index, 1);
    end = start - 1;
  }
});

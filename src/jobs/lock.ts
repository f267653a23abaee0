import { randomUUID } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { failure } from "./errors.js";
import { limits } from "./limits.js";
import { isLive, processSchema, recordOf } from "./liveness.js";
import { readRecords, writeRecord } from "./records.js";

/**
 * Runs the synchronous `work` while no other process does. Each contender announces itself and goes on only if it sees
 * no live rival. Unlike one shared lock file, that leaves nothing to take over from a process that has died.
 */
export async function exclusively<T>(folder: string, work: () => T): Promise<T> {
  const own = join(folder, `${randomUUID()}.json`);
  for (const deadline = Date.now() + limits.lockWaitMs; ; await sleep(Math.random() * limits.pollMs)) {
    writeRecord(own, recordOf(process.pid));
    try {
      const others = readRecords(folder, processSchema).filter(({ file }) => file !== own);
      const rivals = others.filter(isLive);
      for (const other of others) if (!rivals.includes(other)) rmSync(other.file, { force: true });
      if (rivals.length === 0) return work();
      if (Date.now() > deadline)
        throw failure("EBUSY", `process ${rivals[0]?.pid} keeps the project's jobs locked.`, "Try again later.");
    } finally {
      rmSync(own, { force: true });
    }
  }
}

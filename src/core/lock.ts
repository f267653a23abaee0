// A lock between processes. Each contender announces itself with an empty file, and goes on only if it sees no live
// rival. Unlike one shared lock file, that leaves nothing to take over from a process that has died.

import { closeSync, openSync, readdirSync, rmSync, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "./errors.js";
import { makePrivateFolder } from "./files.js";
import type { RecordedProcess } from "./liveness.js";
import { isLive, recordOf } from "./liveness.js";
import { attempt } from "./trace.js";

const retryMs = 6;

let self: RecordedProcess | undefined;
let claims = 0;

function claimName(): string {
  self ??= recordOf(process.pid);
  return [self.pid, self.started, Buffer.from(self.boot).toString("hex"), ++claims].join("-");
}

function claimant(name: string): RecordedProcess {
  const [pid, started = "", boot = ""] = name.split("-");
  return { pid: Number(pid), started, boot: Buffer.from(boot, "hex").toString() };
}

function announce(claim: string): void {
  try {
    closeSync(openSync(claim, "w", 0o600));
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
    makePrivateFolder(dirname(claim));
    closeSync(openSync(claim, "w", 0o600));
  }
}

function hasLiveRival(folder: string, own: string): boolean {
  for (const name of readdirSync(folder)) {
    if (name === own) continue;
    if (isLive(claimant(name))) return true;
    rmSync(join(folder, name), { force: true });
  }
  return false;
}

/** Waits for the lock that `folder` stands for, until `signal` aborts. Resolves to the function that releases it. */
export async function acquireLock(folder: string, signal?: AbortSignal): Promise<() => void> {
  const name = claimName();
  const claim = join(folder, name);
  const release = (): void => attempt("releasing a lock", () => unlinkSync(claim));
  for (;;) {
    announce(claim);
    if (!hasLiveRival(folder, name)) return release;
    release();
    await sleep(Math.random() * retryMs);
    signal?.throwIfAborted();
  }
}

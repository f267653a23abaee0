// A lock between processes. Each contender announces itself with an empty file, and goes on only if it sees no live
// rival. Unlike one shared lock file, that leaves nothing to take over from a process that has died.

import { closeSync, openSync, rmSync, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hasCode } from "./errors.js";
import { makePrivateFolder, namesOf } from "./files.js";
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

/** Whether a live process has announced itself in `folder`, other than by the claim `own`. */
export function hasPresence(folder: string, own?: string): boolean {
  for (const name of namesOf(folder)) {
    if (name === own) continue;
    if (isLive(claimant(name))) return true;
    rmSync(join(folder, name), { force: true });
  }
  return false;
}

/** Lets other processes see this one in `folder`, until it calls the result or dies. */
export function announcePresence(folder: string): () => void {
  const claim = join(folder, claimName());
  announce(claim);
  return () => withdraw(claim);
}

function withdraw(claim: string): void {
  attempt("withdrawing a claim", () => unlinkSync(claim));
}

/** Takes the lock that `folder` stands for if it is free, and gives the function that releases it. */
export function tryLock(folder: string): (() => void) | undefined {
  const name = claimName();
  const claim = join(folder, name);
  announce(claim);
  if (!hasPresence(folder, name)) return () => withdraw(claim);
  withdraw(claim);
  return undefined;
}

/** Waits for that lock, until `signal` aborts. */
export async function acquireLock(folder: string, signal?: AbortSignal): Promise<() => void> {
  for (;;) {
    const release = tryLock(folder);
    if (release) return release;
    await sleep(Math.random() * retryMs);
    signal?.throwIfAborted();
  }
}

// Whether a process that a record names is still that process.
import { readFileSync, readlinkSync } from "node:fs";
import * as z from "zod/mini";
import { identify, isRunning } from "../sandbox/processes.js";

export const processSchema = z.object({ pid: z.int(), started: z.string(), boot: z.string() });
export type RecordedProcess = z.infer<typeof processSchema>;

let boot: string | undefined;

/** An id and a start time mean something only until the next boot, and only in one container. */
function thisBoot(): string {
  try {
    boot ??= `${readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()} ${readlinkSync("/proc/self/ns/pid")}`;
  } catch {
    boot = "";
  }
  return boot;
}

export const recordOf = (pid: number): RecordedProcess => ({ ...identify(pid), boot: thisBoot() });

export const isLive = (recorded: RecordedProcess): boolean => recorded.boot === thisBoot() && isRunning(recorded);

// Whether a process that a record names is still that process.
import { readFileSync, readlinkSync } from "node:fs";
import { hasCode } from "./errors.js";
import { unlessUnreachable } from "./files.js";
import { traceIgnored } from "./trace.js";

const linux = process.platform === "linux";

/** A file below /proc. Empty once its process has gone, which it may at any moment. */
export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch (error) {
    if (!hasCode(error, "ENOENT", "ESRCH", "EACCES")) traceIgnored(`reading /proc/${path}`, error);
    return "";
  }
}

function statFields(pid: number): string[] {
  const stat = readProc(`${pid}/stat`);
  return stat ? stat.slice(stat.lastIndexOf(")") + 2).split(" ") : [];
}

export function isAlive(pid: number): boolean {
  if (linux) return !["Z", "X", undefined].includes(statFields(pid)[0]);
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return hasCode(error, "EPERM");
  }
}

export const parentOf = (pid: number): number => Number(statFields(pid)[1]);

/** Outside Linux it cannot be told, and the process is taken to lead its own. */
export const processGroupOf = (pid: number): number => (linux ? Number(statFields(pid)[2]) : pid);

/** On Linux the start time tells a process from a later one with the same id. */
export interface ProcessIdentity {
  pid: number;
  started: string;
}

export const identify = (pid: number): ProcessIdentity => ({ pid, started: (linux && statFields(pid)[19]) || "" });

export function isRunning({ pid, started }: ProcessIdentity): boolean {
  return pid > 0 && isAlive(pid) && identify(pid).started === started;
}

export interface RecordedProcess extends ProcessIdentity {
  /** An id and a start time mean something only until the next boot, and only in one container. */
  boot: string;
}

let boot: string | undefined;

function thisBoot(): string {
  if (boot !== undefined) return boot;
  const namespace = linux && unlessUnreachable(() => readlinkSync("/proc/self/ns/pid"));
  boot = namespace ? `${readProc("sys/kernel/random/boot_id").trim()} ${namespace}` : "";
  return boot;
}

export const recordOf = (pid: number): RecordedProcess => ({ ...identify(pid), boot: thisBoot() });
export const isLive = (recorded: RecordedProcess): boolean => recorded.boot === thisBoot() && isRunning(recorded);

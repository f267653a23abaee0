// Finding and signalling processes. Ids come from the kernel, never from a sandbox.

import { spawnSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { hasCode } from "../core/errors.js";
import { namesOf } from "../core/files.js";
import { isAlive, parentOf, processGroupOf, readProc } from "../core/liveness.js";
import { attempt, traceIgnored } from "../core/trace.js";
import { systemProgram } from "./windows.js";

/** Set to a random value in an unconfined tree's environment, so that a process that left its group is still found. */
export const treeMarker = "CODE_MODE_TREE";

/** Without /proc, a listing of processes starts programs of its own and can take seconds. No run may wait on one. */
export const hasProc: boolean = process.platform === "linux";
/** The pause between such listings. */
export const listingMs = 2_000;
const listsChildren = hasProc && existsSync(`/proc/self/task/${process.pid}/children`);

export function childrenOf(pid: number): number[] {
  if (!hasProc) return [];
  if (!listsChildren) return allProcesses().filter((other) => parentOf(other) === pid);
  const tasks = attempt("listing a process's threads", () => namesOf(`/proc/${pid}/task`)) ?? [];
  return tasks.flatMap((task) => readProc(`${pid}/task/${task}/children`).split(" ").filter(Boolean).map(Number));
}

/** The process and its descendants, parents first. */
export function familyOf(root: number): number[] {
  const family = [root];
  for (const pid of family) family.push(...childrenOf(pid));
  return family;
}

/** From /proc. */
export function residentBytes(pids: number[]): number {
  const kilobytesOf = (pid: number): number => Number(/^VmRSS:\s*(\d+)/m.exec(readProc(`${pid}/status`))?.[1] ?? 0);
  return pids.reduce((sum, pid) => sum + kilobytesOf(pid) * 1024, 0);
}

const allProcesses = (): number[] =>
  (attempt("listing processes", () => readdirSync("/proc")) ?? []).map(Number).filter((pid) => pid > 1);

export function markedWith(value: string): number[] {
  if (!hasProc) return [];
  return allProcesses().filter((pid) => readProc(`${pid}/environ`).includes(`${treeMarker}=${value}\0`));
}

/** In a container nobody may collect the processes that have ended, and those still answer a signal. */
export function isGroupAlive(group: number): boolean {
  if (!signalGroup(group, 0)) return false;
  return !hasProc || allProcesses().some((pid) => processGroupOf(pid) === group && isAlive(pid));
}

/** Empty once the process has gone. While one is starting a program it has no command line, and its name must do. */
export function commandLineOf(pid: number): string {
  return readProc(`${pid}/cmdline`).replaceAll("\0", " ").trim() || readProc(`${pid}/comm`).trim();
}

/** False if there was nothing to signal. */
function send(target: number, name: NodeJS.Signals | 0): boolean {
  if (!Number.isInteger(target) || Math.abs(target) <= 1) return false;
  try {
    return process.kill(target, name);
  } catch (error) {
    if (!hasCode(error, "ESRCH")) traceIgnored(`sending ${name} to ${target}`, error);
    return false;
  }
}

export function signalProcess(pid: number, name: NodeJS.Signals): boolean {
  return pid > 1 && send(pid, name);
}

/** Signals the group that `leader` was started to lead; on Windows, ends its tree. */
export function signalGroup(leader: number, name: NodeJS.Signals | 0): boolean {
  if (leader <= 1) return false;
  if (process.platform !== "win32") return send(-leader, name);
  const taskkill = systemProgram("taskkill.exe");
  return name !== 0 && spawnSync(taskkill, ["/pid", String(leader), "/t", "/f"], { windowsHide: true }).status === 0;
}

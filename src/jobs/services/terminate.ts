import { setTimeout as sleep } from "node:timers/promises";
import { identify, isLive, isRunning } from "../../core/liveness.js";
import { childrenOf, signalProcess } from "../../sandbox/processes.js";
import { jobLimits } from "../limits.js";
import type { ServiceRecord } from "./record.js";

/** Polls `isDone`, and resolves to whether it came true within `ms`. */
export async function until(
  isDone: () => boolean | Promise<boolean>,
  ms: number,
  signal?: AbortSignal,
): Promise<boolean> {
  const deadline = performance.now() + ms;
  while (!(await isDone())) {
    signal?.throwIfAborted();
    if (performance.now() >= deadline) return false;
    await sleep(jobLimits.pollMs);
  }
  return true;
}

/** TERM to every process of a service, then KILL to those that are left after `graceMs`. */
export async function terminate(members: () => number[] | Promise<number[]>, graceMs: number): Promise<void> {
  const asked = (await members()).map(identify);
  for (const { pid } of asked) signalProcess(pid, "SIGTERM");
  await until(async () => !asked.some(isRunning) && (await members()).length === 0, graceMs);
  const left = [...(await members()), ...asked.filter(isRunning).map(({ pid }) => pid)];
  for (const pid of left) signalProcess(pid, "SIGKILL");
}

/** Stops a service that another host started. Processes are found afresh, and only below a root that is still the recorded one. */
export async function terminateRecorded({ root, confined }: ServiceRecord): Promise<void> {
  const tree = (): number[] => {
    const found = isLive(root) ? [root.pid] : [];
    for (const pid of found) found.push(...childrenOf(pid));
    return found;
  };
  // bwrap's two processes and the spawner stay, so that the service's host learns the exit code.
  await terminate(() => tree().slice(confined ? 3 : 1), jobLimits.stopGraceMs);
  if (await until(() => !isLive(root), 1_000)) return;
  for (const pid of tree()) signalProcess(pid, "SIGKILL");
  await until(() => !isLive(root), 1_000);
}

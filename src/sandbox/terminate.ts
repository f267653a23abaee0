// Ending processes so that they can clean up first, as git does when it removes its locks.

import { identify, isRunning, processGroupOf } from "../core/liveness.js";
import { until } from "../core/queues.js";
import { isGroupAlive, signalGroup, signalProcess } from "./processes.js";

/**
 * Sends SIGTERM to the `members` and to the process `groups`, then SIGKILL to what is left of them after `graceMs`.
 * It resolves as soon as all have gone.
 */
export async function terminate(
  members: () => number[] | Promise<number[]>,
  graceMs: number,
  groups: number[] = [],
): Promise<void> {
  const asked = (await members()).map(identify);
  // Some programs take a second SIGTERM as an order to skip their clean-up.
  const outsideGroups = asked.filter(({ pid }) => !groups.includes(processGroupOf(pid)));
  for (const group of groups) signalGroup(group, "SIGTERM");
  for (const { pid } of outsideGroups) signalProcess(pid, "SIGTERM");

  const remaining = async (): Promise<number[]> => [
    ...(await members()),
    ...asked.filter(isRunning).map(({ pid }) => pid),
  ];
  const remainingGroups = (): number[] => groups.filter(isGroupAlive);
  if (await until(async () => (await remaining()).length === 0 && remainingGroups().length === 0, graceMs)) return;

  const left = await remaining();
  for (const group of remainingGroups()) signalGroup(group, "SIGKILL");
  for (const pid of left) signalProcess(pid, "SIGKILL");
}

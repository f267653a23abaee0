import { isLive } from "../../core/liveness.js";
import { until } from "../../core/queues.js";
import { familyOf, signalProcess } from "../../sandbox/processes.js";
import { terminate } from "../../sandbox/terminate.js";
import { jobLimits } from "../limits.js";
import type { ServiceRecord } from "./record.js";

/** Stops a service that another host started. Processes are found afresh, and only below a root that is still the recorded one. */
export async function terminateRecorded({ root, confined }: ServiceRecord): Promise<void> {
  const tree = (): number[] => (isLive(root) ? familyOf(root.pid) : []);
  // bwrap's two processes and the spawner stay, so that the service's host learns the exit code.
  await terminate(() => tree().slice(confined ? 3 : 1), jobLimits.stopGraceMs);
  if (await until(() => !isLive(root), 1_000)) return;
  for (const pid of tree()) signalProcess(pid, "SIGKILL");
  await until(() => !isLive(root), 1_000);
}

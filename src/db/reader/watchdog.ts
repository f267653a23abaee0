// SQLite holds the reader's thread until a query is done, so only a second thread can notice that the host has died.
import { Worker } from "node:worker_threads";
import { isAlive } from "../../core/liveness.js";

const lookMs = 250;
let isWatching = false;

/** Starts this bundle again as a thread, which calls `watchHost`. */
export function endWithHost(hostPid: number): void {
  if (!isWatching) new Worker(process.argv[1] as string, { workerData: hostPid });
  isWatching = true;
}

export function watchHost(hostPid: number): void {
  setInterval(() => {
    if (!isAlive(hostPid)) process.kill(process.pid, "SIGKILL");
  }, lookMs);
}

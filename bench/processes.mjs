// What processes use, as Linux's /proc tells it.
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/** Linux counts processor time in hundredths of a second. */
const msPerTick = 10;

/** Empty if the process has ended meanwhile. */
function readProc(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

function statusOf(pid) {
  // The fields that follow the program's name, which may itself have spaces. proc(5) lists them.
  const fields = readProc(pid, "stat").split(") ").at(-1).split(" ");
  const [state, parent] = fields;
  const [userTicks, systemTicks] = fields.slice(11, 13).map(Number);
  return { pid, state, parent: Number(parent), processorMs: (userTicks + systemTicks) * msPerTick };
}

/** A process, followed by its live descendants. */
function treeOf(root) {
  const pids = readdirSync("/proc").map(Number).filter(Boolean);
  const live = pids.map(statusOf).filter(({ state }) => state !== "Z");
  const tree = live.filter(({ pid }) => pid === root);
  for (const { pid } of tree) tree.push(...live.filter(({ parent }) => parent === pid));
  return tree;
}

export const descendants = () => treeOf(process.pid).slice(1);

/** The most memory that a process has had resident, in megabytes. */
export function peakMb(pid) {
  const kilobytes = /VmHWM:\s*(\d+)/.exec(readProc(pid, "status"))?.[1] ?? 0;
  return Number(kilobytes) / 1024;
}

/** The processor time that a process and its descendants use in the next `durationMs`. */
export async function processorMsDuring(root, durationMs) {
  const end = performance.now() + durationMs;
  const atStart = new Map(treeOf(root).map(({ pid, processorMs }) => [pid, processorMs]));
  // A process takes its count with it when it ends, so the counts are read again and again.
  const used = new Map();
  while (performance.now() < end) {
    await sleep(20);
    for (const { pid, processorMs } of treeOf(root)) used.set(pid, processorMs - (atStart.get(pid) ?? 0));
  }
  return [...used.values()].reduce((total, ms) => total + ms, 0);
}

import { deepStrictEqual } from "node:assert";
import { readdirSync, readFileSync } from "node:fs";
import { createCodeMode } from "../dist/index.js";

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export async function timed(work) {
  const start = performance.now();
  const value = await work();
  return { ms: performance.now() - start, value };
}

/** Confined, with the journal and the gate on, under the default rules. */
export const confined = (directory, options) =>
  createCodeMode({ directory, sandbox: { mode: "required" }, ...options });

/** A figure counts only if the run gave the right answer. */
export function expectResult(run, expected) {
  deepStrictEqual([run.status, run.result], ["ok", expected], `expected ${expected}, got: ${run.output}`);
}

function read(path) {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/** This process's live descendants, with their resident megabytes. */
export function descendants() {
  const all = readdirSync("/proc")
    .filter(Number)
    .map((pid) => {
      const [status, parent] = read(`/proc/${pid}/stat`).split(") ").at(-1).split(" ");
      return { pid: Number(pid), parent: status === "Z" ? 0 : Number(parent) };
    });
  const found = [{ pid: process.pid }];
  for (const { pid } of found) found.push(...all.filter(({ parent }) => parent === pid));
  return found.slice(1).map(({ pid }) => ({ pid, command: read(`/proc/${pid}/cmdline`).split("\0") }));
}

export const runners = () =>
  descendants().filter(
    ({ command }) => !command[0].endsWith("bwrap") && command.some((word) => word.endsWith("runner.cjs")),
  );

/** A line of /proc/<pid>/status, such as VmRSS, in megabytes. */
export const memoryOf = (pid, field) =>
  Number(new RegExp(`${field}:\\s*(\\d+)`).exec(read(`/proc/${pid}/status`))?.[1] ?? 0) / 1024;

// The first-try corpus. Its tasks are model-written, and so are the scripts in scripts/round-N/<id>.txt, each by
// a model that had seen only what brief.mjs prints and could not try it first.
import { existsSync, readdirSync, readFileSync } from "node:fs";

const here = new URL(".", import.meta.url);

export const rounds = readdirSync(here).flatMap((name) => /^round-(\d+)$/.exec(name)?.[1] ?? []);

export async function tasksOf(round) {
  const folder = new URL(`round-${round}/`, here);
  const modules = await Promise.all(readdirSync(folder).map((name) => import(new URL(name, folder).href)));
  return modules.flatMap((module) => module.default);
}

/** The script written for a task, or undefined. */
export function scriptOf(round, task) {
  const file = new URL(`scripts/round-${round}/${task.id}.txt`, here);
  return existsSync(file) ? readFileSync(file, "utf8") : undefined;
}

// The first-try corpus. Its tasks are model-written, and so are the scripts in scripts/<subject>/<id>.txt, each by
// a model that had seen only what brief.mjs prints and could not try it first.
import { existsSync, readFileSync } from "node:fs";
import { loadCorpus } from "./load.mjs";

const here = new URL(".", import.meta.url);

export const { tasks, rounds, taskWithId, tasksOf } = await loadCorpus(here);

/** The script written for a task, or undefined. */
export function scriptOf(task) {
  const file = new URL(`scripts/${task.subject}/${task.id}.txt`, here);
  return existsSync(file) ? readFileSync(file, "utf8") : undefined;
}

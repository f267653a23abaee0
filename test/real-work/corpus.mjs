// Vaguely worded tasks on real packages, and the calls by which a model worked through each. Both are model-written.
//
// A task has an `id`, a `tree` and a `prompt`, and some of these:
//   setup(project)    changes the tree, before it is committed unless `setup` does that
//   touches           the files that may change; without it, none may
//   shows             texts that the calls' outputs must hold, for a question
//   verify(project)   throws if the outcome is wrong
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { loadCorpus } from "../first-try/load.mjs";
import { trees } from "./trees.mjs";

const here = new URL(".", import.meta.url);

export const { tasks, rounds, tasksOf } = await loadCorpus(here);

export const callsFile = (task) => new URL(`calls/${task.subject}/${task.id}.json`, here);

/** Each has the tool's arguments, and the `status` that the call has today. A commit's hash is respelled as HEAD~n. */
export function callsOf(task) {
  const file = callsFile(task);
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : [];
}

/** Lays the task out, and gives the commit that it starts from. */
export function plant(project, task) {
  trees[task.tree].plant(project);
  task.setup?.(project);
  if (!project.has(".git")) project.commit();
  return project.git("rev-parse", "HEAD");
}

/** Throws unless the task is done. `output` is all that its calls printed. */
export function judge(project, task, start, output) {
  const changed = [
    project.git("diff", "--name-only", "--no-renames", start),
    project.git("ls-files", "-o", "--exclude-standard"),
  ];
  const names = changed.join("\n").split("\n");
  const strays = names.filter((name) => name && !name.startsWith(".agents/") && !task.touches?.test(name));
  assert.deepEqual(strays, [], "files changed that should not have");
  for (const text of task.shows ?? []) assert.ok(output.includes(text), `no call showed ${text}`);
  task.verify?.(project);
}

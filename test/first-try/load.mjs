// Reads a corpus: its tasks, from tasks/<subject>.mjs, and rounds.json. A round is the set of tasks that one model was
// given at one time, and rounds.json lists each round's ids.
import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";

export async function loadCorpus(folder) {
  const tasks = [];
  for (const name of readdirSync(new URL("tasks/", folder))) {
    const module = await import(new URL(`tasks/${name}`, folder).href);
    const subject = basename(name, ".mjs");
    tasks.push(...module.default.map((task) => ({ ...task, subject })));
  }
  const idsByRound = JSON.parse(readFileSync(new URL("rounds.json", folder), "utf8"));

  function taskWithId(id) {
    const task = tasks.find((each) => each.id === id);
    if (!task) throw new Error(`There is no task ${id}.`);
    return task;
  }
  function tasksOf(round) {
    if (!idsByRound[round]) throw new Error(`There is no round ${round} in rounds.json.`);
    return idsByRound[round].map(taskWithId);
  }
  return { tasks, rounds: Object.keys(idsByRound), taskWithId, tasksOf };
}

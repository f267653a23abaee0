// known-misses.json lists, as { "id": "…", "why": "…", "says": "…" }, the scripts that were wrong the first time.
// "says" is a part of the run's output, which tells that miss from any other.
import { expect, test } from "vitest";
import { attempt } from "./attempt.mjs";
import { rounds, scriptOf, tasks, tasksOf } from "./corpus.mjs";
import knownMisses from "./known-misses.json";

const idsOf = (list) => list.map(({ id }) => id);
const written = tasks.filter((task) => scriptOf(task) !== undefined);

test("each task has an id of its own, and is in one round of 30", () => {
  expect(new Set(idsOf(tasks)).size).toBe(tasks.length);
  for (const round of rounds) expect(tasksOf(round)).toHaveLength(30);
  expect(idsOf(rounds.flatMap(tasksOf)).sort()).toEqual(idsOf(tasks).sort());
});

test("each known miss has a script", () => {
  for (const { id } of knownMisses) expect(idsOf(written)).toContain(id);
});

for (const task of written) {
  const miss = knownMisses.find(({ id }) => id === task.id);
  test(`${task.subject}: ${task.id} ${miss ? `still misses: ${miss.why}` : "is right"}`, async () => {
    const { complaint, output } = await attempt(task, scriptOf(task), process.env.TEST_ROOT);
    if (miss) expect([complaint, output]).toEqual([expect.any(String), expect.stringContaining(miss.says)]);
    else expect(complaint, output).toBeUndefined();
  });
}

// known-misses.json lists, as { "round": 1, "id": "…", "why": "…", "says": "…" }, the scripts that were wrong the first
// time. "says" is a part of the run's output, which tells that miss from any other.
import { describe, expect, test } from "vitest";
import { attempt } from "./attempt.mjs";
import { rounds, scriptOf, tasksOf } from "./corpus.mjs";
import knownMisses from "./known-misses.json";

const corpus = await Promise.all(rounds.map(async (round) => ({ round, tasks: await tasksOf(round) })));

describe.each(corpus)("round $round", ({ round, tasks }) => {
  const misses = knownMisses.filter((miss) => String(miss.round) === round);
  const written = tasks.filter((task) => scriptOf(round, task) !== undefined);

  test("has 30 tasks of its own, and a script for each known miss", () => {
    const others = corpus.flatMap((other) => (other.round === round ? [] : other.tasks.map(({ id }) => id)));
    expect(new Set(tasks.map(({ id }) => id).filter((id) => !others.includes(id))).size).toBe(30);
    for (const { id } of misses) expect(written.map((task) => task.id)).toContain(id);
  });

  for (const task of written) {
    const miss = misses.find(({ id }) => id === task.id);
    test(miss ? `${task.id} still misses: ${miss.why}` : `${task.id} is right`, async () => {
      const { complaint, output } = await attempt(task, scriptOf(round, task), process.env.TEST_ROOT);
      if (miss) expect([complaint, output]).toEqual([expect.any(String), expect.stringContaining(miss.says)]);
      else expect(complaint, output).toBeUndefined();
    });
  }
});

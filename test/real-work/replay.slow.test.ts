import { describe, expect, test } from "vitest";
import { Project } from "../first-try/project.mjs";
import { open } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder } from "../support/project.js";
import { startRegistry } from "../support/registry.js";
import { callsOf, judge, plant, tasks } from "./corpus.mjs";
import { trees } from "./trees.mjs";

const subjects = [...new Set(tasks.map(({ subject }) => subject))];

describe.for(subjects)("%s", { timeout: 300_000 }, (subject) => {
  test.for(tasks.filter((task) => task.subject === subject))("the recorded calls do $id", async (task, context) => {
    needs(context, ...trees[task.tree].needs);
    // The calls were recorded where no pyright could be had, and go on without it.
    if (subject === "python") await startRegistry([]);
    const project = new Project(folder());
    const start = plant(project, task);
    const { run } = open(project.root);
    const outputs = [];
    for (const { code, status, ...options } of callsOf(task)) {
      const result = await run(code, options);
      expect(result.status, `${code}\n${result.output}`).toBe(status);
      outputs.push(result.output);
    }
    judge(project, task, start, outputs.join("\n"));
  });
});

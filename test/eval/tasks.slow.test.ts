// The evaluation's tasks, without a model: each check fails what is planted, and passes the reference solution.
import { expect, test } from "vitest";
import { tasks } from "../../eval/tasks/index.mjs";
import { Project } from "../first-try/project.mjs";
import { needs } from "../support/machine.js";
import { folder } from "../support/project.js";

test.for(tasks.map(({ id }) => id))("%s fails until it is solved", { timeout: 180_000 }, async (id, context) => {
  const task = tasks.find((each) => each.id === id);
  needs(context, ...task.needs);
  const project = new Project(folder());
  await task.plant(project);
  expect(project.git("status", "--porcelain")).toBe("");
  await expect(task.check(project, "")).rejects.toThrow();
  await task.solve(project);
  await task.check(project, "");
});

// The tasks from real work, without OpenCode: their checks pass the solutions, and fail the likely mistakes.
import { execaSync } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { tasks } from "../../eval/tasks/index.mjs";
import { suiteTime } from "../../eval/tasks/tools.mjs";
import { prepare } from "../first-try/check.mjs";
import { open } from "../support/fixtures.js";
import { folder } from "../support/project.js";

const slow = { timeout: 180_000 };
const realWork = tasks.filter((task) => task.realWork).map(({ id }) => id);

async function solved(id, way) {
  const task = tasks.find((each) => each.id === id);
  const { project, complaint, remove } = await prepare(task, folder());
  onTestFinished(remove);
  const shell = (command) => execaSync("bash", ["-c", command], { cwd: project.root, reject: false }).stdout;
  const turns = task[way](project.root);
  let turn = turns.next();
  while (!turn.done) {
    const [{ input }] = turn.value;
    const output = input.command ? shell(input.command) : (await open(project.root).run(input.code, suiteTime)).output;
    turn = turns.next([output]);
  }
  expect(await complaint(turn.value)).toBeUndefined();
  return { answer: turn.value, complaint, shell };
}

test.for(realWork)("the script solves %s", slow, async (id) => {
  await solved(id, "codeMode");
});

test.for([
  ["rename-namesakes", "a namesake renamed", "perl -pi -e 's/stack.add/stack.store/'", "src/v4/core/memoizer.ts"],
  ["change-signature", "a call missed", "git checkout -q", "src/v4/core/json-schema-generator.ts"],
  ["move-with-imports", "an import missed", "git checkout -q", "src/v4/core/index.ts"],
  ["best-of-three", "a losing fix left", "perl -pi -e 's/Math.sign.a - b./a - b/'", "internal/identifiers.js"],
])("bash solves %s, and %s is wrong", slow, async ([id, , command, file]) => {
  const { answer, complaint, shell } = await solved(id, "bash");
  shell(`${command} ${file}`);
  expect(await complaint(answer)).toContain(`1 wrong files:\n${file} differs`);
});

test("bash solves suite-digest, and a failure left out is wrong", slow, async () => {
  const { answer, complaint } = await solved("suite-digest", "bash");
  const [[title], ...others] = Object.entries(answer.failed);
  expect(await complaint({ ...answer, failed: Object.fromEntries(others) })).toContain(title);
});

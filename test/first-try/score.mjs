// node test/first-try/score.mjs N: runs each script of round N once. Exits with 1 after a miss.
import { attempt } from "./attempt.mjs";
import { roundArgument, useScratchHome } from "./command-line.mjs";
import { scriptOf, tasksOf } from "./corpus.mjs";

const round = roundArgument();
useScratchHome();
const tasks = tasksOf(round);
const indented = (text) => text.replace(/^/gm, "    ");

let passed = 0;
for (const task of tasks) {
  const code = scriptOf(task);
  const { complaint, output } = code === undefined ? { complaint: "there is no script" } : await attempt(task, code);
  console.log(`${complaint ? "FAIL" : "pass"} ${task.id}`);
  if (!complaint) passed++;
  else console.log(`  check:\n${indented(complaint)}${output ? `\n  output:\n${indented(output)}` : ""}`);
}
console.log(`\nRound ${round}: ${passed} of ${tasks.length} right.`);
process.exitCode = passed === tasks.length ? 0 : 1;

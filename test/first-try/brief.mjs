// node test/first-try/brief.mjs N: all that the model that writes round N's scripts may see.
import { createCodeMode } from "../../dist/index.js";
import { promptOf } from "./check.mjs";
import { roundArgument, useScratchHome } from "./command-line.mjs";
import { tasksOf } from "./corpus.mjs";

const tasks = tasksOf(roundArgument());
const codeMode = createCodeMode({ directory: useScratchHome() });
console.log(`# The tool\n\n${codeMode.description}\n\n# The tasks`);
for (const task of tasks) console.log(`\n## ${task.id}\n\n${promptOf(task)}`);
await codeMode.dispose();

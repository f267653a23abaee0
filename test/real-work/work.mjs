// Lets a model work through a round, and records its calls. The projects stay in FOLDER between calls.
// ROUND is a key of rounds.json. For a new one, add its tasks to tasks/ and their ids there.
//
//   node test/real-work/work.mjs ROUND FOLDER brief                        all that the model may see
//   node test/real-work/work.mjs ROUND FOLDER call ID [--timeout MS] [--max-output-lines N] [--input FILE]… < script
//   node test/real-work/work.mjs ROUND FOLDER score
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { createCodeMode } from "../../dist/index.js";
import { Project } from "../first-try/project.mjs";
import { callsFile, callsOf, judge, plant, tasksOf } from "./corpus.mjs";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    timeout: { type: "string" },
    "max-output-lines": { type: "string" },
    input: { type: "string", multiple: true },
  },
});
const [round, given, verb, id] = positionals;
const folder = resolve(given);
const tasks = tasksOf(round);
const numberOf = (text) => (text === undefined ? undefined : Number(text));

for (const name of Object.keys(process.env)) if (/^(XDG_|GIT_)/.test(name)) delete process.env[name];
process.env.HOME = join(folder, "home");
mkdirSync(process.env.HOME, { recursive: true });

async function brief() {
  const codeMode = createCodeMode({ directory: process.env.HOME });
  console.log(`# The tool\n\n${codeMode.description}\n\n# The tasks`);
  for (const task of tasks) console.log(`\n## ${task.id}\n\n${task.prompt.replace(/\n +/g, " ")}`);
  await codeMode.dispose();
}

async function call() {
  const task = tasks.find((each) => each.id === id);
  if (!task) throw new Error(`There is no task ${id}.`);
  const project = new Project(join(folder, id));
  if (!existsSync(project.root)) writeFileSync(`${project.root}.start`, plant(project, task));
  const code = readFileSync(0, "utf8");
  const options = {
    inputs: values.input?.map((file) => readFileSync(file, "utf8")),
    timeout: numberOf(values.timeout),
    maxOutputLines: numberOf(values["max-output-lines"]),
  };
  const codeMode = createCodeMode({ directory: project.root });
  const { status, output } = await codeMode.run(code, options);
  await codeMode.dispose();
  console.log(output);
  appendFileSync(`${project.root}.log`, `${output}\n`);
  mkdirSync(new URL(".", callsFile(task)), { recursive: true });
  const calls = [...callsOf(task), { code, ...options, status }];
  writeFileSync(callsFile(task), `${JSON.stringify(calls, null, 2)}\n`);
}

function score() {
  for (const task of tasks) {
    const project = new Project(join(folder, task.id));
    const statuses = callsOf(task).map(({ status }) => status);
    try {
      judge(project, task, readFileSync(`${project.root}.start`, "utf8"), readFileSync(`${project.root}.log`, "utf8"));
      console.log(`done  ${task.id}: ${statuses.join(" ")}`);
    } catch (error) {
      console.log(`WRONG ${task.id}: ${statuses.join(" ")}\n${error.message.replace(/^/gm, "    ")}`);
    }
  }
}

await { brief, call, score }[verb]();

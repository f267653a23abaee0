// The evaluation's command line. The brief and the report go to standard output, and all else to standard error.
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Option, program } from "commander";
import { packageRoot, programs } from "../test/support/machine.ts";
import { figuresFile, measure } from "./measure.mjs";
import { Relay } from "./relay.mjs";
import { between, report } from "./report.mjs";
import { ways } from "./ways.mjs";

/** Where .ci/run installs gopls, and the Go that goes with it. */
const languageServers = "/opt/language-servers/bin";

async function chosenTasks({ from, set, task: ids }) {
  const { tasks } = await import(from ? pathToFileURL(from).href : "./tasks/index.mjs");
  const chosen = (ids ?? tasks.map(({ id }) => id)).map((id) => {
    const task = tasks.find((each) => each.id === id);
    if (!task) throw new Error(`There is no task ${id}. The tasks are ${tasks.map((each) => each.id).join(", ")}.`);
    return task;
  });
  return chosen.filter((task) => !set || task.set === set);
}

async function run(options) {
  const { way, model } = options;
  const version = Number(options.opencode);
  const out = resolve(options.out);
  const packageFolder = resolve(options.package ?? packageRoot);
  const silenceMs = Number(options.silence) * 60_000;
  if (!(silenceMs > 0 && silenceMs < 2 ** 31)) throw new Error("--silence takes a number of minutes.");
  if (model && version !== 1) throw new Error("-m runs in OpenCode 1 only.");
  if (!existsSync(programs[`opencode${version}`])) throw new Error("Run npm run test:hosts first.");
  if (`${out}/`.startsWith(packageRoot)) throw new Error("--out must be outside the repository.");
  if (ways[way].options && !existsSync(join(packageFolder, "dist/index.js"))) {
    throw new Error(`Run npm run build in ${packageFolder} first.`);
  }
  const tasks = await chosenTasks(options);
  if (!tasks.length) throw new Error("No task was chosen.");
  const earlier = tasks.map((task) => figuresFile(out, task, way)).find((file) => existsSync(file));
  if (earlier) throw new Error(`${earlier} is from an earlier run. Give another --out.`);
  mkdirSync(out, { recursive: true });
  if (existsSync(languageServers)) process.env.PATH = [languageServers, process.env.PATH].join(delimiter);

  const stopper = new AbortController();
  const { signal } = stopper;
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stopper.abort(new Error(`Stopped by ${name}.`)));
  const onSilence = () => stopper.abort(new Error(`No word from the model for ${options.silence} minutes.`));
  const relay = model ? undefined : new Relay();
  try {
    if (relay) console.log(await relay.start({ silenceMs, onSilence }));
    await measure(tasks, { way, model, relay, version, packageFolder, out, signal });
    signal.throwIfAborted();
    await relay?.finish(signal);
  } finally {
    relay?.close();
  }
}

function figuresIn(path) {
  if (!statSync(path).isDirectory()) return JSON.parse(readFileSync(path, "utf8"));
  const names = readdirSync(path).filter((name) => name.endsWith(".json"));
  return names.sort().map((name) => figuresIn(join(path, name)));
}

function printReport(paths, { set, write, marker }) {
  const text = report(paths.flatMap(figuresIn).filter((figures) => !set || figures.set === set));
  console.log(text);
  if (write) writeFileSync(write, between(readFileSync(write, "utf8"), marker, text));
}

const setOption = () => new Option("--set <name>", "only the tasks of this set").choices(["tuning", "held-out"]);

program.name("npm run eval --");
program
  .command("run")
  .description("Runs tasks in one way. Without -m it starts a relay, and prints the brief for the model that answers.")
  .addOption(new Option("--way <way>", "how OpenCode is set up").choices(Object.keys(ways)).makeOptionMandatory())
  .requiredOption("--out <folder>", "where figures and transcripts go, outside the repository")
  .addOption(setOption())
  .option("--task <id...>", "only these tasks, in this order")
  .option("--from <module>", "take the tasks from this module, in place of eval/tasks/index.mjs")
  .option("--package <folder>", "load the copy of the package that is built there")
  .addOption(new Option("--opencode <version>", "which OpenCode").choices(["1", "2"]).default("1"))
  .option("-m, --model <provider/model>", "use this model, with your OpenCode config and credentials")
  .addOption(new Option("--silence <minutes>", "when the relay gives up on its model").default("30").conflicts("model"))
  .action(run);
program
  .command("report")
  .description("Joins the figures of several runs into one table.")
  .argument("<paths...>", "folders that runs have written, or single .json files")
  .addOption(setOption())
  .option("--write <page>", "also put it between the page's markers")
  .option("--marker <name>", "the markers are <!-- name --> and <!-- /name -->", "eval")
  .action(printReport);

await program.parseAsync().catch((error) => program.error(error.message));

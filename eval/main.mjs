import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { dirname, join } from "node:path";
import { Command, Option } from "commander";
import { packageRoot, programs } from "../test/support/machine.ts";
import { chart } from "./chart.mjs";
import { measure } from "./measure.mjs";
import { report, withReport } from "./report.mjs";
import { tasks } from "./tasks/index.mjs";
import { versions } from "./versions.mjs";
import { ways } from "./ways.mjs";

const program = new Command("npm run eval --")
  .description(
    "Runs each task in OpenCode with the native tools, with bash and with code_mode, beside the file tools and without.",
  )
  .addOption(new Option("--opencode <version>", "which OpenCode").choices(Object.keys(versions)).default("1"))
  .option("-m, --model <provider/model>", "use a live model, with your OpenCode config and credentials")
  .addOption(new Option("--task <id...>", "run only these tasks").choices(tasks.map(({ id }) => id)))
  .option(
    "--out <file>",
    "where the figures go (default: eval/results.json or results-2.json, for a whole scripted run)",
  )
  .addOption(new Option("--write", "refresh the tables and the chart in docs/").conflicts(["model", "task"]));
const options = program.parse().opts();
const version = Number(options.opencode);
const { suffix } = versions[version];
const opencode = programs[`opencode${version}`];
if (options.model && version !== 1) program.error("A live model runs in OpenCode 1 only.");
if (!existsSync(opencode)) program.error("OpenCode is not installed: run npm run test:hosts");

const runs = [];
for (const task of tasks.filter(({ id }) => options.task?.includes(id) ?? true)) {
  for (const way of ways) {
    const run = await measure(task, way, { model: options.model, version });
    console.error(`${task.id}, ${way.title}: ${run.complaint ?? "right"}`);
    runs.push(run);
  }
}

const results = {
  model: options.model ?? "scripted",
  opencode: JSON.parse(readFileSync(join(dirname(opencode), "../package.json"), "utf8")).version,
  machine: `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB, ${process.platform} ${process.arch}`,
  runs,
};
console.log(report(results));

// The committed figures are those of a whole scripted run, and no other kind replaces them.
const out =
  options.out ?? (options.model || options.task ? undefined : join(packageRoot, `eval/results${suffix}.json`));
if (out) writeFileSync(out, `${JSON.stringify(results, null, 2)}\n`);

if (runs.some((run) => !run.right))
  program.error(`Some runs were wrong${options.write ? "; docs/ is unchanged" : ""}.`);
if (options.write) {
  const page = join(packageRoot, "docs/maintainers/METHODS.md");
  writeFileSync(page, withReport(readFileSync(page, "utf8"), results, suffix));
  writeFileSync(join(packageRoot, `docs/maintainers/eval${suffix}.svg`), chart(results));
}

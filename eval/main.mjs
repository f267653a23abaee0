import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { dirname, join } from "node:path";
import { Command, Option } from "commander";
import { packageRoot, programs } from "../test/support/machine.ts";
import { chart } from "./chart.mjs";
import { measure } from "./measure.mjs";
import { report, withReport } from "./report.mjs";
import { tasks } from "./tasks/index.mjs";
import { ways } from "./ways.mjs";

const program = new Command("npm run eval --")
  .description("Runs each task in OpenCode with the native tools, with one bash call and with code_mode.")
  .option("-m, --model <provider/model>", "use a live model, with your OpenCode config and credentials")
  .addOption(new Option("--task <id...>", "run only these tasks").choices(tasks.map(({ id }) => id)))
  .option("--out <file>", "where the figures go (default: eval/results.json, for a whole scripted run)")
  .addOption(new Option("--write", "refresh the tables and the chart in docs/").conflicts(["model", "task"]));
const options = program.parse().opts();
if (!existsSync(programs.opencode1)) program.error("OpenCode is not installed: run npm run test:hosts");

const runs = [];
for (const task of tasks.filter(({ id }) => options.task?.includes(id) ?? true)) {
  for (const way of ways) {
    const run = await measure(task, way, options.model);
    console.error(`${task.id}, ${way.title}: ${run.complaint ?? "right"}`);
    runs.push(run);
  }
}

const results = {
  model: options.model ?? "scripted",
  opencode: JSON.parse(readFileSync(join(dirname(programs.opencode1), "../package.json"), "utf8")).version,
  machine: `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB, ${process.platform} ${process.arch}`,
  runs,
};
console.log(report(results));

// The committed figures are those of a whole scripted run, and no other kind replaces them.
const out = options.out ?? (options.model || options.task ? undefined : join(packageRoot, "eval/results.json"));
if (out) writeFileSync(out, `${JSON.stringify(results, null, 2)}\n`);

if (runs.some((run) => !run.right))
  program.error(`Some runs were wrong${options.write ? "; docs/ is unchanged" : ""}.`);
if (options.write) {
  const page = join(packageRoot, "docs/PERFORMANCE.md");
  writeFileSync(page, withReport(readFileSync(page, "utf8"), results));
  writeFileSync(join(packageRoot, "docs/eval.svg"), chart(results));
}

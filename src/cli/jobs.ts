import { Argument, type Command } from "commander";
import { toFailure } from "../core/errors.js";
import { jobsFolder, openProject, type Project } from "../core/project.js";
import { count, oneLine } from "../core/text.js";
import { removeDiscarded, removeJob } from "../jobs/clean.js";
import { namesIn } from "../jobs/disk.js";
import { knownJobs, ownersOf } from "../jobs/job.js";
import { servicesOf } from "../jobs/services/record.js";
import { isRecordedRunning, Services } from "../jobs/services/services.js";
import { sizeOf } from "../jobs/trees.js";
import { print } from "./print.js";
import { dirOption } from "./settings.js";

/** In the largest of the units that it fills. */
function inUnits(value: number, units: [size: number, name: string][]): string {
  const [size, name] = units.findLast(([unit]) => value >= unit) ?? units[0] ?? [1, ""];
  return `${Math.max(0, Math.floor(value / size))} ${name}`;
}
const age = (ms: number): string =>
  inUnits(ms / 1_000, [
    [1, "s"],
    [60, "min"],
    [3_600, "h"],
    [86_400, "d"],
  ]);
const size = (bytes: number): string =>
  inUnits(bytes, [
    [1, "B"],
    [2 ** 10, "KiB"],
    [2 ** 20, "MiB"],
  ]);

async function list(project: Project): Promise<void> {
  for (const job of knownJobs(project)) {
    const running = servicesOf(job).filter(isRecordedRunning);
    const facts = [
      `${age(Date.now() - Date.parse(job.createdAt))} old`,
      size(await sizeOf(job.folder)),
      `${count(running.length, "service")} running`,
    ];
    print([job.name, ...facts, ...(ownersOf(job).length > 0 ? ["in use"] : [])].join("  "));
    for (const { id, command } of running) print(`  ${id}  ${oneLine(command, 160)}`);
  }
}

async function clean(project: Project): Promise<void> {
  for (const job of knownJobs(project)) {
    try {
      const isRemoved = await removeJob(project, job, () => ownersOf(job).length === 0, new Services());
      print(`${job.name}  ${isRemoved ? "removed" : "kept: it is in use"}`);
    } catch (error) {
      print(`${job.name}  could not be removed: ${toFailure(error).message}`);
      process.exitCode = 1;
    }
  }
  await removeDiscarded(project);
}

async function jobs(action: "clean" | undefined, flags: { dir: string }): Promise<void> {
  const project = openProject(flags.dir);
  const known = knownJobs(project).map(({ name }) => name);
  if (known.length === 0) print("This project has no jobs.");
  await (action ? clean(project) : list(project));
  for (const name of namesIn(jobsFolder(project))) {
    if (!name.startsWith(".") && !known.includes(name))
      print(`${oneLine(name, 160)}  not in your records, so left alone`);
  }
}

export function register(program: Command): void {
  program
    .command("jobs")
    .description("list the project's jobs with their age, size and running services")
    .addArgument(new Argument("[clean]", "remove those that are not in use").choices(["clean"]))
    .addOption(dirOption())
    .action(jobs);
}

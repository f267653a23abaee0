// Runs tasks in one way, each on a fresh copy of its package, and leaves their figures and transcripts in a folder.
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Project } from "../test/first-try/project.mjs";
import { runLive } from "./live.mjs";
import { Log } from "./log.mjs";
import { runRelayed } from "./relayed.mjs";
import { ways } from "./ways.mjs";

export const figuresFile = (out, task, way) => join(out, `${task.id}.${way}.json`);

/** The model sees the plugin's path, which must not lead to the checks. A copy also outlasts a new build. */
function copyPackage(from, to) {
  for (const name of ["package.json", "dist", "skills"]) {
    fs.cpSync(join(from, name), join(to, name), { recursive: true });
  }
  fs.symlinkSync(fs.realpathSync(join(from, "node_modules")), join(to, "node_modules"));
  return to;
}

/** The files that differ from a commit, and the new ones. Empty if nothing has changed. */
function changesSince(project, commit) {
  const diff = project.git("--no-optional-locks", "diff", "--stat", commit);
  const added = project.git("ls-files", "--others", "--exclude-standard", "--exclude=/.agents/");
  return [diff, added].filter(Boolean).join("\n");
}

/** Why the task is not solved, if it is not. */
async function complaintOf(task, project, { events, exitCode, stderr }) {
  const error = events.find(({ type }) => type === "error")?.error;
  if (error) return `OpenCode reported: ${error.data?.message ?? error.message ?? error.name}`;
  if (exitCode !== 0) return `OpenCode ended with ${exitCode ?? "a signal"}: ${stderr}`;
  try {
    await task.check(project, events.findLast(({ type }) => type === "text")?.part.text ?? "");
  } catch (failure) {
    return failure.message ?? String(failure);
  }
}

async function measureTask(task, folder, settings) {
  const { way, model, version, out, signal } = settings;
  const home = join(folder, "home");
  const project = new Project(join(folder, "project"));
  for (const path of [join(home, "tmp"), project.root]) fs.mkdirSync(path, { recursive: true });
  await task.plant(project);
  const start = project.git("rev-parse", "HEAD");
  const changes = () => changesSince(project, start);

  const transcript = join(out, `${task.id}.${way}.txt`);
  fs.writeFileSync(transcript, "");
  const log = new Log((text) => fs.appendFileSync(transcript, text));
  log.note("User", task.prompt);
  if (signal.aborted) return;
  const runIn = model ? runLive : runRelayed;
  const { options } = ways[way];
  const run = await runIn({ ...settings, prompt: task.prompt, directory: project.root, home, options, log, changes });
  // A task that was cut short has no figures, and can be run again.
  if (signal.aborted) return;

  log.note("Changed files", changes());
  const complaint = await complaintOf(task, project, run);
  project.close();
  log.note("Check", complaint ?? "solved");
  const figures = {
    task: task.id,
    set: task.set,
    way,
    model: model ?? "relay",
    opencode: version,
    solved: complaint === undefined,
    complaint,
    ...log.figures(),
    ...run.cost,
  };
  fs.writeFileSync(figuresFile(out, task, way), `${JSON.stringify(figures, null, 2)}\n`);
  console.error(`${task.id}, ${way}: ${complaint ?? "solved"}`);
}

/** `settings` has a `model` or a `relay`, and `way`, `version`, `packageFolder`, `out` and `signal`. */
export async function measure(tasks, settings) {
  const scratch = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "work-")));
  try {
    const plugin =
      ways[settings.way].options && copyPackage(settings.packageFolder, join(scratch, "opencode-code-mode"));
    // Every task has the same paths, so that the model need not read the system prompt and the tools again.
    const folder = join(scratch, "user");
    for (const task of tasks) {
      if (settings.signal.aborted) return;
      await measureTask(task, folder, { ...settings, plugin });
      fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    }
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}

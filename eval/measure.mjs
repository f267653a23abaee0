import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { prepare, promptOf } from "../test/first-try/check.mjs";
import { answerIn, failureIn, summarise } from "./events.mjs";
import { runLive } from "./live.mjs";
import { outsideWrites } from "./outside.mjs";
import { runScripted } from "./scripted.mjs";
import { versions } from "./versions.mjs";

const closing = "Your final message must be the value to return, as JSON, and nothing else.";

/** Runs one task in one way, on a fresh copy of its tree, and checks the files and the final message. */
export async function measure(task, way, { model, version = 1 } = {}) {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "eval-")));
  const home = join(scratch, "home");
  mkdirSync(join(home, "tmp"), { recursive: true });
  try {
    const { project, complaint, remove } = await prepare(task, scratch);
    const directory = project.root;
    const message = `${promptOf(task)} ${closing}`;
    const settings = { directory, home, message, way, version, args: versions[version].args(directory) };
    const run = model ? await runLive(model, settings) : await runScripted(task[way.solution], settings);
    const summary = summarise(run.events);
    const fault = failureIn(run) ?? (await complaint(answerIn(summary.finalMessage)));
    remove();
    return {
      task: task.id,
      realWork: task.realWork,
      way: way.id,
      right: fault === undefined,
      complaint: fault,
      ...summary,
      // The scripted model counts no tokens, and a live one's requests do not pass through here.
      tokens: model ? summary.tokens : undefined,
      bytes: run.bytes,
      outsideWrites: outsideWrites(run.events, directory, scratch),
    };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

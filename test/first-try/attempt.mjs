import { createCodeMode } from "../../dist/index.js";
import { prepare } from "./check.mjs";

/** Runs `code` once on a fresh copy of the task, after the task's `earlier` call of the same session, if any. */
export async function attempt(task, code, parent) {
  const { project, complaint, remove } = await prepare(task, parent);
  const codeMode = createCodeMode({ directory: project.root });
  try {
    if (task.earlier) {
      const earlier = await codeMode.run(task.earlier);
      if (!earlier.success) throw new Error(`The set-up of ${task.id} failed: ${earlier.output}`);
    }
    const run = await codeMode.run(code);
    const later = async (source) => (await codeMode.run(source)).result;
    const fault = run.success ? await complaint(run.result, { later }) : `the run ended with "${run.status}"`;
    return { complaint: fault, output: run.output };
  } finally {
    await codeMode.endSession("default");
    await codeMode.dispose();
    remove();
  }
}

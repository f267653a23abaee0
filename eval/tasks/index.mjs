// The tasks of the evaluation. Each is { id, set, kind, language, needs, prompt, plant, check, solve }.
// The three functions take a Project of test/first-try/project.mjs. The model sees only the prompt and what is planted.
import heldOut from "./held-out.mjs";
import tuning from "./tuning.mjs";

export const tasks = [
  ...tuning.map((task) => ({ ...task, set: "tuning" })),
  ...heldOut.map((task) => ({ ...task, set: "held-out" })),
];

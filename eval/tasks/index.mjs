// Each task is one of test/first-try/check.mjs's kind, with a model-written solution for each of the ways.
import changes from "./changes.mjs";
import questions from "./questions.mjs";

export const tasks = [...changes, ...questions];

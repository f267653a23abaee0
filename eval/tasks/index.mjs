// Each task is one of test/first-try/check.mjs's kind, with a model-written solution for each of the ways.
import changes from "./changes.mjs";
import questions from "./questions.mjs";
import refactors from "./refactors.mjs";
import suites from "./suites.mjs";

/** The tasks from real work, which have a goal for turns. */
const realWork = [...refactors, ...suites].map((task) => ({ ...task, realWork: true }));

export const tasks = [...changes, ...questions, ...realWork];

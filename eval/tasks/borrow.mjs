import { tasksOf } from "../../test/first-try/corpus.mjs";

const corpus = [...(await tasksOf(1)), ...(await tasksOf(2))];

/** The tree, prompt and check of a task of the first-try corpus. */
export const borrow = (id) => corpus.find((task) => task.id === id);

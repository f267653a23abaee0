import { taskWithId } from "../../test/first-try/corpus.mjs";

/** The tree, prompt and check of a task of the first-try corpus. */
export const borrow = taskWithId;

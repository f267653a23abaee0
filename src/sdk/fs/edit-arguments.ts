// The forms in which `edit` and `replace` are called, as one.
import * as z from "zod/mini";
import { concerning, invalid } from "../../core/errors.js";
import { callback, check, flag, optionsOf, text, textOrRegExp, word } from "../../core/validate.js";
import { type Where, whereShape } from "../search/contract.js";
import type { Replacer } from "./contract.js";

export interface Replacement {
  oldText: string | RegExp;
  newText: string | Replacer;
  allowMultiple?: boolean;
  /** Which of a list it is. */
  label?: string;
}

export interface Editing {
  change: Replacement[] | ((text: string) => unknown);
  allowMultiple?: boolean;
  encoding?: string;
}

const textOrFunction = z.union([text, callback], "a string or a function");
const editObject = z.strictObject({ oldText: textOrRegExp, newText: textOrFunction, allowMultiple: z.optional(flag) });
const editOptions = optionsOf({ allowMultiple: flag, encoding: word });
const rewriteOptions = optionsOf({ encoding: word });
const replaceOptions = optionsOf(whereShape);

const replacementOf = (oldText: unknown, newText: unknown, name = "oldText"): Replacement => ({
  oldText: check(textOrRegExp, oldText, name),
  newText: check(textOrFunction, newText, "newText") as Replacement["newText"],
});

function listedEdit(edit: unknown): Replacement {
  if (Array.isArray(edit) && edit.length === 2) return replacementOf(edit[0], edit[1]);
  if (typeof edit === "object" && !Array.isArray(edit) && !(edit instanceof RegExp))
    return check(editObject, edit, "options") as Replacement;
  throw invalid(
    "it must be [oldText, newText] or { oldText, newText, allowMultiple? }.",
    'Give a list of them, as in [["a", "b"], ["c", "d"]].',
  );
}

function listOf(edits: unknown[]): Replacement[] {
  return Array.from(edits, (edit, index) => {
    const label = `edit ${index + 1} of ${edits.length}`;
    return { ...concerning(label, () => listedEdit(edit)), label };
  });
}

/** What follows the path. */
export function editArguments([first, second, third]: unknown[]): Editing {
  if (Array.isArray(first)) return { change: listOf(first), ...check(editOptions, second, "options") };
  if (typeof first === "function")
    return { change: first as Editing["change"], ...check(rewriteOptions, second, "options") };
  return { change: [replacementOf(first, second)], ...check(editOptions, third, "options") };
}

export function replaceArguments([first, second, third]: unknown[]): { edits: Replacement[]; where: Where } {
  if (Array.isArray(first)) {
    const edits = listOf(first);
    if (edits.some(({ allowMultiple }) => allowMultiple === false))
      throw invalid("it replaces every match, so allowMultiple cannot be false.", "Use edit() for exactly one match.");
    return { edits, where: check(replaceOptions, second, "options") ?? {} };
  }
  if (typeof third === "string" || typeof third === "function")
    throw invalid("the files come last, as options.", "Call replace(old, new, { path }), or edit(path, old, new).");
  return { edits: [replacementOf(first, second, "query")], where: check(replaceOptions, third, "options") ?? {} };
}

/** Whether the script's author cannot tell from the call alone what it will do. */
export const isByPattern = (change: Editing["change"]): boolean =>
  typeof change === "function" ||
  change.some(({ oldText, newText }) => typeof oldText !== "string" || typeof newText !== "string");

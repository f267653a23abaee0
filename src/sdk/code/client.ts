import * as z from "zod/mini";
import { outline } from "../../code/outline.js";
import { find } from "../../code/patterns/find.js";
import { type Pattern, patternOf } from "../../code/patterns/holes.js";
import { planReplacement } from "../../code/patterns/replace.js";
import type { Rewriter } from "../../code/patterns/rewrite.js";
import { templateOf } from "../../code/patterns/template.js";
import { check, optionsOf, textOrFunction, word } from "../../core/validate.js";
import type { Context } from "../context.js";
import { editedFile } from "../fs/batch.js";
import { changeFiles, untilFresh } from "../fs/editing.js";
import { printedBy } from "../printers.js";
import { whereShape } from "../search/contract.js";
import { byPlace } from "../search/grep.js";
import { codebaseOf } from "./codebase.js";
import { codeContext } from "./context.js";
import type { Code, CodeWhere, Refactored } from "./contract.js";
import { createEditingCalls } from "./editing.js";
import { findingPrinter, outlinePrinter } from "./printers.js";
import { withRemaining } from "./remaining.js";
import { createServerCalls } from "./servers/client.js";

const codeWhere = optionsOf({ ...whereShape, lang: word });

async function replace(context: Context, pattern: Pattern, to: Rewriter, where: CodeWhere): Promise<Refactored> {
  const { edits, occurrences, left, notes } = await planReplacement(codebaseOf(context, where), pattern, to);
  const files = edits.map(({ before, after }) => editedFile(before.file, before.bytes, after.bytes));
  await changeFiles(context, files, true);
  for (const note of notes) context.host.note(note);
  const changed = { files: files.map(({ path }) => path).sort(), occurrences };
  return withRemaining(context, "code.replace", changed, "the pattern's words", left.toSorted(byPlace));
}

export function createCode(context: Context): Code {
  const { calls } = context;
  return {
    ...createServerCalls(context),
    ...createEditingCalls(context),

    outline: calls.define("code.outline", async (given) => {
      const path = check(z.optional(word), given, "path");
      const declarations = await outline(codebaseOf(context, { path }));
      return declarations.map((each) => printedBy(outlinePrinter, each));
    }),

    context: calls.define("code.context", (names, options) => codeContext(context, names, options)),

    find: calls.define("code.find", async (given, options) => {
      const pattern = patternOf(given);
      const where = check(codeWhere, options, "options") ?? {};
      const matches = await find(codebaseOf(context, where), pattern);
      return matches.sort(byPlace).map((each) => printedBy(findingPrinter, each));
    }),

    replace: calls.define("code.replace", async (given, to, options) => {
      const pattern = patternOf(given);
      const replacement = check(textOrFunction, to, "to");
      const where = check(codeWhere, options, "options") ?? {};
      const rewriter = typeof replacement === "string" ? templateOf(replacement, pattern) : (replacement as Rewriter);
      return untilFresh(() => replace(context, pattern, rewriter, where));
    }),
  };
}

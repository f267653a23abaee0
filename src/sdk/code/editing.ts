// The script's side of the calls that read or change a definition or an import.
import { relative, resolve } from "node:path";
import pLimit from "p-limit";
import { importLanguageOf, planImport } from "../../code/editing/add-import.js";
import { findDefinition } from "../../code/editing/definition.js";
import { type NewText, type Planned, planEdit } from "../../code/editing/edit.js";
import { readSource } from "../../code/files.js";
import { soughtBy } from "../../code/resolve.js";
import type { Source } from "../../code/source.js";
import { withSlashes } from "../../core/paths.js";
import { check, textOrFunction, word, words } from "../../core/validate.js";
import type { Context } from "../context.js";
import { editedFile } from "../fs/batch.js";
import type { Changed } from "../fs/contract.js";
import { changeFiles, untilFresh } from "../fs/editing.js";
import { printedBy } from "../printers.js";
import { codebaseOf } from "./codebase.js";
import type { Code } from "./contract.js";
import { wholeDefinitionPrinter } from "./printers.js";

async function apply(context: Context, { edits, notes }: Planned, isComputed: boolean): Promise<Changed> {
  const files = edits.map(({ before, after }) => editedFile(before.file, before.bytes, after.bytes));
  await changeFiles(context, files, isComputed);
  for (const note of notes) context.host.note(note);
  return { files: files.map(({ path }) => path).sort(), occurrences: files.length };
}

async function addImport(context: Context, paths: string[], statement: string): Promise<Planned> {
  const { directory } = context.host.view;
  const codebase = codebaseOf(context, {});
  const sources: Source[] = [];
  for (const file of new Set(paths.map((path) => withSlashes(relative(directory, resolve(directory, path))))))
    sources.push(await readSource(codebase, { file, language: importLanguageOf(file) }));
  return planImport(codebase, sources, statement);
}

export function createEditingCalls(context: Context): Pick<Code, "definition" | "edit" | "addImport"> {
  const { calls } = context;
  // The changes take turns, so that several in one Promise.all need not start again for each other's sake.
  const inTurn = pLimit(1);
  const change = (plan: () => Promise<Planned>, isComputed = false): Promise<Changed> =>
    inTurn(() => untilFresh(async () => apply(context, await plan(), isComputed)));
  return {
    definition: calls.define("code.definition", async (name, options) => {
      const sought = soughtBy(name, options);
      const codebase = codebaseOf(context, { path: sought.which.file });
      const { declaration, parsed, whole } = await findDefinition(codebase, sought);
      const text = parsed.source.slice(whole).toWellFormed();
      calls.readTexts?.add({ text, name: `${declaration.file}:${declaration.line}-${declaration.endLine}` });
      return printedBy(wholeDefinitionPrinter, { ...declaration, text });
    }),

    edit: calls.define("code.edit", async (name, given, options) => {
      const sought = soughtBy(name, options);
      const to = check(textOrFunction, given, "to") as NewText;
      return change(
        () => planEdit(codebaseOf(context, { path: sought.which.file }), sought, to),
        typeof to === "function",
      );
    }),

    addImport: calls.define("code.addImport", async (givenPaths, givenStatement) => {
      const paths = [check(words, givenPaths, "paths")].flat();
      const statement = check(word, givenStatement, "statement");
      return change(() => addImport(context, paths, statement));
    }),
  };
}

// grep's `context: "definition"`.

import type { CodeFile } from "../../code/files.js";
import { languageOf } from "../../code/languages.js";
import { blocksIn } from "../../code/reading/blocks.js";
import { groupBy } from "../../core/groups.js";
import { codebaseOf } from "../code/codebase.js";
import { definitionMatchPrinter } from "../code/print-reading.js";
import { wholeDefinitionPrinter } from "../code/printers.js";
import type { Context } from "../context.js";
import { printedBy } from "../printers.js";
import type { DefinitionMatch } from "./contract.js";

/** The lines on each side that stand in for a definition. In code, what lies outside one is mostly an import or an export. */
export const linesAround = { code: 1, other: 3 };

/** Gives each match the definition around it. The matches come with `linesAround.other` lines on each side. */
export async function withDefinitions(context: Context, matches: DefinitionMatch[]): Promise<DefinitionMatch[]> {
  const byFile = groupBy(matches, ({ file }) => file);
  const files: CodeFile[] = [];
  for (const file of byFile.keys()) {
    const language = languageOf(file);
    if (language) files.push({ file, language });
  }
  for await (const blocks of blocksIn(codebaseOf(context, {}), files)) {
    for (const match of byFile.get(blocks.source.file) ?? []) {
      const block = blocks.toRead(match.line);
      if (block) {
        match.definition = printedBy(wholeDefinitionPrinter, blocks.definitionOf(block));
        delete match.before;
        delete match.after;
      } else {
        match.before = match.before?.slice(-linesAround.code);
        match.after = match.after?.slice(0, linesAround.code);
      }
    }
  }
  return matches.map((match) => printedBy(definitionMatchPrinter, match));
}

import { outlineLines } from "../../code/outline.js";
import { count } from "../../core/text.js";
import { definePrinter } from "../printers.js";
import type { Declaration, Diagnostic, Match } from "./contract.js";

/** Fields go first, and then the other members, so that every class is still there. */
function shorterOutlines(all: Declaration[]): string[] {
  const without = (noun: string, isLeftOut: (each: Declaration) => boolean): string[] => {
    const kept = all.filter((each) => !isLeftOut(each));
    if (kept.length === all.length || kept.length === 0) return [];
    return [`${outlineLines(kept)}\n... [${count(all.length - kept.length, noun)} omitted] ...`];
  };
  return [
    ...without("field", ({ kind }) => kind === "field"),
    ...without("member", ({ kind }) => kind === "field" || kind === "method"),
  ];
}

export const outlinePrinter = definePrinter<Declaration>({
  name: "outline",
  print: outlineLines,
  isReading: true,
  brief: shorterOutlines,
});

export const wholeDefinitionPrinter = definePrinter<Declaration & { text: string }>({
  name: "code.definition",
  print: (all) => all.map(({ file, line, endLine, text }) => `${file}:${line}-${endLine}\n${text}`).join("\n"),
  isReading: true,
});

/** `code.find` and `code.diagnostics` can have several on one line, so each gets a row of its own. */
export const findingPrinter = definePrinter<Match | Diagnostic>({
  name: "finding",
  print: (all) =>
    all.map((each) => `${each.file}:${each.line}: ${"text" in each ? each.text : each.message}`).join("\n"),
});

// A comment in the middle of a node keeps ast-grep from matching it, so such files are tried again without theirs.

import { batchesOf } from "../batches.js";
import type { Parser } from "../codebase.js";
import { kinds } from "../declaration-rules.js";
import type { Language } from "../languages.js";
import { type Parsable, type Rules, scan } from "../scan.js";
import type { Scanned } from "../scan-output.js";

export const mayHoldComment = (text: string): boolean => /\/[/*]|#/.test(text);

export const commentRules = (language: Language): Rules => [
  ["comment", kinds(language === "rust" || language === "java" ? "line_comment block_comment" : "comment")],
];

function blanked<S extends Parsable>({ source, found }: Scanned<S>): S {
  let text = "";
  for (const { start, end } of found)
    text += source.text.slice(text.length, start) + source.text.slice(start, end).replace(/[^\n]/g, " ");
  return { ...source, text: text + source.text.slice(text.length) };
}

/** Yields the sources in batches, with spaces in place of their comments, so that no offset moves. */
export async function* withoutComments<S extends Parsable>(parser: Parser, sources: S[]): AsyncGenerator<S[]> {
  for await (const batch of scan(parser, batchesOf(sources), commentRules)) yield batch.map(blanked);
}

import type { Found } from "../../search/lines.js";
import { definePrinter } from "../printers.js";

/** As grep prints them. A line that is the context of several matches comes once. */
function matchLines(matches: Found[]): string {
  const lines = new Map<string, string>();
  for (const { file, line, content, before = [], after = [] } of matches) {
    const matched = content.split("\n");
    for (const [index, text] of [...before, ...matched, ...after].entries()) {
      const number = line - before.length + index;
      // The text is in the key, since a list may join the searches before and after an edit.
      const key = `${file}:${number}: ${text}`;
      if (number >= line && number < line + matched.length) lines.set(key, key);
      else if (!lines.has(key)) lines.set(key, `${file}-${number}- ${text}`);
    }
  }
  return [...lines.values()].join("\n");
}

export const matchPrinter = definePrinter({ name: "match", print: matchLines });

// What a change left behind. A note shows the first lines, unless the script prints them.
import { inspect } from "node:util";
import { firstLines, type Line } from "../../code/remaining.js";
import { defaults } from "../../core/limits.js";
import { quotingNote } from "../../core/notes.js";
import { clip, count } from "../../core/text.js";
import type { Context } from "../context.js";
import { printedBy } from "../printers.js";
import { otherNames } from "../search/grep.js";
import { matchPrinter } from "../search/printer.js";
import type { Hit, Refactored } from "./contract.js";

export const lineKey = ({ file, line }: Pick<Line, "file" | "line">): string => `${line} ${file}`;

export function hitOf({ file, line, content }: Line): Hit {
  const hit = { file, line, content: clip(content, defaults.grepLineLength).toWellFormed() };
  return printedBy(matchPrinter, Object.defineProperties(hit, otherNames) as Hit);
}

const printedAs = (text: string): object => ({ [inspect.custom]: () => text });

/** How a whole result prints. The run's changes name the files, and a script that wants a whole list prints that list. */
function inBrief(this: Refactored): object {
  const { files, remaining } = this;
  return {
    ...this,
    files: printedAs(`[${count(files.length, "file")}]`),
    remaining: printedAs(`[${firstLines(remaining)}]`),
  };
}

/**
 * The result of `call`, such as "code.rename". `left` are the lines with `old`, a name or a path, that may need a look,
 * most likely first. `unrelated` counts those that are known to mean something else.
 */
export function withRemaining(
  { host }: Context,
  call: string,
  { unrelated, ...changed }: Omit<Refactored, "remaining">,
  old: string,
  left: Line[],
): Refactored {
  const distinct = new Map(left.map((each) => [lineKey(each), each]));
  const remaining = [...distinct.values()].map(hitOf);
  if (remaining.length > 0) {
    const summary = `${call} left ${count(remaining.length, "line")} with ${clip(old, 40)}, in remaining`;
    host.note(quotingNote(summary, firstLines(remaining)));
  }
  const result: Refactored = { ...changed, remaining };
  if (unrelated) result.unrelated = unrelated;
  return Object.defineProperty(result, inspect.custom, { value: inBrief });
}

// Python's rules of indentation. The grammar accepts any indentation, so they are checked here.
import { outerFirst, type Span } from "../source.js";

/** The text with `fill` in place of every character of the spans, so that no offset moves. */
function masked(text: string, spans: Span[], fill: string): string {
  let result = "";
  for (const { start, end } of spans.toSorted(outerFirst)) {
    if (start < result.length) continue;
    result += text.slice(result.length, start) + fill.repeat(end - start);
  }
  return result + text.slice(result.length);
}

/** Yields each statement's line with its offset. One that goes on within brackets or after a backslash is one line. */
function* logicalLines(code: string): Generator<{ start: number; line: string }> {
  let depth = 0;
  let start = 0;
  for (const { 0: token, index } of `${code}\n`.matchAll(/\\\n|[()[\]{}\n]/g)) {
    if ("([{".includes(token)) depth++;
    if (")]}".includes(token)) depth--;
    if (token !== "\n" || depth > 0) continue;
    const line = code.slice(start, index).trimEnd();
    if (line !== "") yield { start, line };
    start = index + 1;
  }
}

/** Finds the lines that Python would refuse for their indentation. */
export function misindented(text: string, strings: Span[], comments: Span[]): number[] {
  const faults: number[] = [];
  const levels = [""];
  let opensBlock = false;
  for (const { start, line } of logicalLines(masked(masked(text, strings, "x"), comments, " "))) {
    const indent = /^[ \t]*/.exec(line)?.[0] ?? "";
    const outer = levels.at(-1) as string;
    const isDeeper = indent.length > outer.length && indent.startsWith(outer);
    if (opensBlock && isDeeper) levels.push(indent);
    else if (opensBlock || !levels.includes(indent)) faults.push(start);
    else levels.length = levels.indexOf(indent) + 1;
    opensBlock = line.endsWith(":");
  }
  return faults;
}

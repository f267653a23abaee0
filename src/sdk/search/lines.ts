import { clip, head, tail } from "../../core/text.js";
import type { GrepMatch } from "./contract.js";

export interface LineQuery {
  /** Where the match starts in the line, or -1. */
  find(line: string): number;
  context: number;
  maxLineLength: number;
}

function clipAround(line: string, at: number, max: number): string {
  if (line.length <= max) return line;
  const start = Math.min(at - Math.floor(max / 3), line.length - max + 1);
  return start <= 0 ? clip(line, max) : head(`…${clip(tail(line, line.length - start), max - 1)}`, max);
}

/** Turns one file's candidate lines, as ripgrep prints them, into matches. */
export function lineCollector(
  query: LineQuery,
  file: string,
  found: GrepMatch[],
  onBinary: () => void,
): (printed: string) => void {
  const { context, maxLineLength } = query;
  const recent: string[] = [];
  let last = 0;
  return (printed) => {
    let line = 0;
    let at = 0;
    for (let digit = printed.charCodeAt(0) - 48; digit >= 0 && digit <= 9; digit = printed.charCodeAt(++at) - 48) {
      line = line * 10 + digit;
    }
    if (at === 0) return onBinary();
    const content = printed.slice(at + 1, printed.endsWith("\r") ? -1 : undefined);
    const index = printed[at] === ":" ? query.find(content) : -1;
    if (context === 0) {
      if (index >= 0) found.push({ file, line, content: clipAround(content, index, maxLineLength) });
      return;
    }
    const clipped = clip(content, maxLineLength);
    for (
      let back = found.length - 1;
      found[back]?.file === file && line - (found[back]?.line ?? 0) <= context;
      back--
    ) {
      found[back]?.after?.push(clipped);
    }
    if (line !== last + 1) recent.length = 0;
    if (index >= 0) {
      found.push({ file, line, content: clipAround(content, index, maxLineLength), before: [...recent], after: [] });
    }
    if (recent.push(clipped) > context) recent.shift();
    last = line;
  };
}

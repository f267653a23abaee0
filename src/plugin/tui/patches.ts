// A file's diff, in the forms that the terminal's own diff element can draw.

import { parsePatch } from "diff";
import { asOnePatch } from "../opencode/one-patch.js";

export interface DrawnPatch {
  text: string;
  /** Changed lines that it leaves out. */
  omitted: number;
}

/** Also mends a diff that was cut short, which the element would refuse. */
export const wholePatch = (diff: string): DrawnPatch => ({ text: asOnePatch(diff, ["file"]), omitted: 0 });

/** The first `rows` changed lines, without the lines around them. Each is a hunk, and so keeps its number. */
export function briefPatch(diff: string, rows: number): DrawnPatch {
  const changed: string[] = [];
  for (const { oldStart, newStart, lines } of parsePatch(wholePatch(diff).text)[0]?.hunks ?? []) {
    let [from, to] = [oldStart, newStart];
    for (const line of lines) {
      if (line.startsWith("-")) changed.push(`@@ -${from++},1 +${to},0 @@\n${line}\n`);
      if (line.startsWith("+")) changed.push(`@@ -${from},0 +${to++},1 @@\n${line}\n`);
      if (line.startsWith(" ")) [from, to] = [from + 1, to + 1];
    }
  }
  // What is left is a remark, such as that the file is binary.
  if (changed.length === 0) return wholePatch(diff);
  return {
    text: `--- file\n+++ file\n${changed.slice(0, rows).join("")}`,
    omitted: Math.max(0, changed.length - rows),
  };
}

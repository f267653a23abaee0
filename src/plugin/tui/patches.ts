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

/** Lines that were replaced together. Each is a hunk of its own, and so keeps its number. */
interface Replacement {
  removed: string[];
  added: string[];
}

function replacementsIn(diff: string): Replacement[] {
  const all: Replacement[] = [];
  for (const { oldStart, newStart, lines } of parsePatch(wholePatch(diff).text)[0]?.hunks ?? []) {
    let [from, to] = [oldStart, newStart];
    all.push({ removed: [], added: [] });
    for (const line of lines) {
      if (line.startsWith("-")) all.at(-1)?.removed.push(`@@ -${from++},1 +${to},0 @@\n${line}\n`);
      if (line.startsWith("+")) all.at(-1)?.added.push(`@@ -${from},0 +${to++},1 @@\n${line}\n`);
      if (!line.startsWith(" ")) continue;
      [from, to] = [from + 1, to + 1];
      all.push({ removed: [], added: [] });
    }
  }
  return all;
}

/** The first `rows` changed lines, without the lines around them. It never shows one side of a replacement alone. */
export function briefPatch(diff: string, rows: number): DrawnPatch {
  const replacements = replacementsIn(diff);
  const total = replacements.reduce((sum, { removed, added }) => sum + removed.length + added.length, 0);
  // What is left is a remark, such as that the file is binary.
  if (total === 0) return wholePatch(diff);
  const shown: string[] = [];
  for (const { removed, added } of replacements) {
    const room = rows - shown.length;
    if (room < 2 && removed.length > 0 && added.length > 0) break;
    const addedRows = Math.min(added.length, Math.max(Math.floor(room / 2), room - removed.length));
    shown.push(...removed.slice(0, room - addedRows), ...added.slice(0, addedRows));
  }
  return { text: `--- file\n+++ file\n${shown.join("")}`, omitted: total - shown.length };
}

// Adds up several runs' changes to a file. It reads only their recorded diffs, which are masked and obey the read rules.

import { parsePatch, type StructuredPatchHunk, structuredPatch } from "diff";
import { attempt } from "../../core/trace.js";
import type { ChangedFile } from "./record.js";

export interface NetFile extends ChangedFile {
  /** How many changes it lists one after another, because they could not be added up. */
  parts?: number;
}

/** A line has no text until a diff has shown it. */
interface Line {
  text?: string;
}

/** Bounds the work on the terminal's thread. */
const most = { lines: 200_000, editLength: 2_000 };

/** The lines of a hunk, each with its own ending. */
function withEndings({ lines }: StructuredPatchHunk): string[] {
  return lines.flatMap((line, index) => {
    if (line.startsWith("\\")) return [];
    return lines[index + 1]?.startsWith("\\") ? line : `${line}\n`;
  });
}

/** The file before the first diff and after the last, as far as they show it. Undefined if one does not fit the others. */
function replay(diffs: string[]): { before: Line[]; after: Line[] } | undefined {
  const before: Line[] = [];
  const after: Line[] = [];
  for (const diff of diffs) {
    const hunks = parsePatch(diff)[0]?.hunks ?? [];
    if (hunks.length === 0 || !diff.startsWith("--- ") || !diff.endsWith("\n")) return undefined;
    // From the last, so that the earlier ones keep their numbers.
    for (const hunk of hunks.toReversed()) {
      let at = hunk.oldStart - 1;
      if (at > most.lines) return undefined;
      while (after.length < at + hunk.oldLines) {
        const unseen = {};
        before.push(unseen);
        after.push(unseen);
      }
      for (const signed of withEndings(hunk)) {
        const text = signed.slice(1);
        if (signed.startsWith("+")) {
          after.splice(at++, 0, { text });
          continue;
        }
        const line = after[at] as Line;
        line.text ??= text;
        if (line.text !== text) return undefined;
        if (signed.startsWith("-")) after.splice(at, 1);
        else at++;
      }
    }
  }
  return { before, after };
}

/** The stretches between unseen lines. Both versions have the same unseen lines, and so as many stretches. */
function stretchesOf(lines: Line[]): { offset: number; text: string }[] {
  let stretch = { offset: 0, text: "" };
  const stretches = [stretch];
  for (const [index, { text }] of lines.entries()) {
    if (text !== undefined) stretch.text += text;
    else {
      stretch = { offset: index + 1, text: "" };
      stretches.push(stretch);
    }
  }
  return stretches;
}

function netDiff(diffs: string[]): Pick<ChangedFile, "diff" | "added" | "removed"> | undefined {
  const versions = replay(diffs);
  if (!versions) return undefined;
  const newer = stretchesOf(versions.after);
  const net = { diff: "--- file\n+++ file\n", added: 0, removed: 0 };
  for (const [index, old] of stretchesOf(versions.before).entries()) {
    const fresh = newer[index] ?? old;
    if (old.text === fresh.text) continue;
    const options = { context: 3, maxEditLength: most.editLength };
    const patch = structuredPatch("", "", old.text, fresh.text, "", "", options);
    if (!patch) return undefined;
    for (const { oldStart, oldLines, newStart, newLines, lines } of patch.hunks) {
      net.diff += `@@ -${old.offset + oldStart},${oldLines} +${fresh.offset + newStart},${newLines} @@\n`;
      net.diff += `${lines.join("\n")}\n`;
      net.added += lines.filter((line) => line.startsWith("+")).length;
      net.removed += lines.filter((line) => line.startsWith("-")).length;
    }
  }
  return net;
}

/** `changes` are of one path, the oldest first. Undefined if they come to nothing. */
function netFile(changes: ChangedFile[]): NetFile | undefined {
  const [first, last] = [changes[0], changes.at(-1)] as [ChangedFile, ChangedFile];
  if (first === last) return first;
  if (first.kind === "created" && last.kind === "deleted") return undefined;
  const laterKind = last.kind === "deleted" ? "deleted" : "modified";
  const file: ChangedFile = { ...last, kind: first.kind === "created" ? "created" : laterKind };
  const diffs = changes.flatMap(({ diff }) => diff ?? []);
  const net = diffs.length === changes.length ? attempt("adding up diffs", () => netDiff(diffs)) : undefined;
  if (net) return net.added + net.removed > 0 || file.kind !== "modified" ? { ...file, ...net } : undefined;
  const sum = (key: "added" | "removed"): number => changes.reduce((total, change) => total + change[key], 0);
  const diff = diffs.length === changes.length ? diffs.join("\n") : undefined;
  return { ...file, added: sum("added"), removed: sum("removed"), diff, parts: changes.length };
}

/** `changes` are the oldest first. */
export function netFiles(changes: ChangedFile[]): NetFile[] {
  const byPath = new Map<string, ChangedFile[]>();
  for (const change of changes) byPath.set(change.path, [...(byPath.get(change.path) ?? []), change]);
  return [...byPath.values()].flatMap((ofPath) => netFile(ofPath) ?? []);
}

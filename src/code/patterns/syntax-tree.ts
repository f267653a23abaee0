// A pattern's syntax tree.

import type { Parser } from "../codebase.js";
import { isScript, type Language } from "../languages.js";
import { offsetsByByte, type Span } from "../source.js";
import { hole } from "./holes.js";

export interface Node extends Span {
  kind: string;
  /** Its role in its parent. */
  field?: string;
  /** The grammar wanted it, and it is not there. */
  isMissing: boolean;
  parent?: Node;
  children: Node[];
}

const printedNode = /^( *)(?:(\w+): )?(MISSING )?(.+) \((\d+),(\d+)\)-\((\d+),(\d+)\)$/gm;

/** Every node, parents first. */
export async function treeOf(parser: Parser, language: Language, text: string): Promise<Node[]> {
  // Where a name cannot start with $, ast-grep writes µ for it when it matches, but not when it prints a tree.
  const hasDollarNames = isScript(language) || language === "java";
  const pattern = hasDollarNames ? text : text.replace(hole, (all) => all.replaceAll("$", "µ"));
  const printed = await parser.printTree(language, pattern);
  const lines = pattern.split("\n");
  const offsetOf = (row: number, byte: number): number =>
    lines.slice(0, row).reduce((sum, line) => sum + line.length + 1, 0) + offsetsByByte(lines[row] ?? "")(byte);
  const path: Node[] = [];
  return Array.from(printed.matchAll(printedNode), ([, indent = "", field, missing, kind = "", ...place]) => {
    const [row = 0, byte = 0, endRow = 0, endByte = 0] = place.map(Number);
    path.length = indent.length / 2;
    const parent = path.at(-1);
    const span = { start: offsetOf(row, byte), end: offsetOf(endRow, endByte) };
    const node: Node = { kind, field, isMissing: missing !== undefined, ...span, parent, children: [] };
    parent?.children.push(node);
    path.push(node);
    return node;
  });
}

export const childAt = (node: Node, field: string): Node | undefined =>
  node.children.find((child) => child.field === field);

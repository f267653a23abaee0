// Builds ast-grep's rule from a pattern's readings.
import { literalSource } from "../../core/text.js";
import { isScript, type Language } from "../languages.js";
import type { Rule } from "../scan.js";
import { isHole, withoutHoles, wordsOf } from "./holes.js";
import type { Reading } from "./readings.js";
import { childAt, type Node } from "./syntax-tree.js";
import { variantsOf } from "./variants.js";

/** Captures a node that is of the pattern's kind and has its words, but does not fit it. */
export const nearHole = "CM_NEAR";

const scriptFunctions = ["function_declaration", "generator_function_declaration", "function_expression"];

/** The pattern's `node`, in all its variants. Undefined if ast-grep cannot be pointed at it. */
function asWritten(reading: Reading, node: Node): Rule | undefined {
  // ast-grep takes the first node of a kind, so earlier ones, such as a Go method's receiver, are removed.
  const earlier = reading.nodes.slice(0, reading.nodes.indexOf(node)).filter(({ kind }) => kind === node.kind);
  if (earlier.some(({ parent }) => parent !== node.parent)) return undefined;
  const removals = earlier.map(({ start, end }) => ({ start, end, text: "" }));
  return { any: variantsOf(reading, node, removals).map((context) => ({ pattern: { context, selector: node.kind } })) };
}

function isDeclaration(node: Node): boolean {
  const inner = node.kind === "export_statement" && childAt(node, "declaration");
  if (inner) return isDeclaration(inner);
  const isNamed = childAt(node, "name") ?? childAt(node, "declarator");
  return isNamed !== undefined && childAt(node, "body") !== undefined;
}

function rulesForPart(reading: Reading, part: Node): (Rule | undefined)[] {
  const text = reading.text.slice(part.start, part.end);
  const has = (rule: Rule | undefined): Rule | undefined => rule && { has: { ...rule, field: part.field } };
  if (text === "" || text === ";") return [];
  if (part.kind === "modifiers")
    return [has({ kind: part.kind, all: part.children.flatMap((each) => rulesForPart(reading, each)) })];
  // A body that is one hole is taken whole.
  if (isHole(text)) return [part.field ? has({ pattern: text.replace("$$$", "$") }) : undefined];
  if (part.children.length === 0) return [has({ regex: `^${literalSource(text)}$` })];
  return [has(isDeclaration(part) ? byParts(reading, part) : asWritten(reading, part))];
}

/** A declaration that has each part that the pattern names, whatever modifiers, types and clauses it has besides. */
function byParts(reading: Reading, node: Node): Rule | undefined {
  const parts = node.children.flatMap((part) => rulesForPart(reading, part));
  if (parts.includes(undefined)) return undefined;
  const kinds = node.kind === "function_declaration" && isScript(reading.language) ? scriptFunctions : [node.kind];
  return { all: [{ any: kinds.map((kind) => ({ kind })) }, ...parts] };
}

/** The rule for near misses. They share the pattern's first part that has a word, such as a callee or a keyword. */
function nearRule({ text, root }: Reading): Rule[] {
  const words = wordsOf(text.slice(root.start, root.end)).map((word) => ({ regex: `\\b${word}\\b` }));
  const near = (...rules: Rule[]): Rule[] => [
    { all: [{ kind: root.kind }, ...words, ...rules, { pattern: `$${nearHole}` }] },
  ];
  if (root.kind.endsWith("comment")) return near();
  const anchor = root.children.map(({ start, end }) => text.slice(start, end)).find((part) => wordsOf(part).length > 0);
  if (anchor === undefined) return [];
  const last = wordsOf(anchor).at(-1) as string;
  const ending = withoutHoles(anchor).endsWith(last) ? "$" : "\\b";
  return near({ has: { regex: `\\b${last}${ending}` } });
}

/** The text of a macro, which the grammar does not parse. */
const macroText: Partial<Record<Language, string>> = { c: "preproc_arg", cpp: "preproc_arg", rust: "token_tree" };

/** A macro that has the pattern's words is a near miss too. */
function macroRule(readings: Reading[]): Rule[] {
  const kind = readings[0] && macroText[readings[0].language];
  return kind ? [{ kind, pattern: `$${nearHole}` }] : [];
}

export function ruleOf(readings: Reading[], words: string[]): Rule {
  const fitting = readings.flatMap((reading) => {
    const { root } = reading;
    const loose = isDeclaration(root) ? byParts(reading, root) : undefined;
    return [asWritten(reading, root), loose].filter((rule) => rule !== undefined);
  });
  const near = [...readings.flatMap(nearRule), ...macroRule(readings)];
  // The words come first, so that most nodes are ruled out before any variant is tried.
  return { all: [...words.map((regex) => ({ regex })), { any: [...fitting, ...near] }] };
}

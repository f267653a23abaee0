// Parses a pattern. Many are fragments, which parse only with other code around them.
import type { Parser } from "../codebase.js";
import { isScript, type Language } from "../languages.js";
import { contains } from "../source.js";
import { isHole } from "./holes.js";
import { childAt, type Node, treeOf } from "./syntax-tree.js";

/** One way in which a pattern parses. */
export interface Reading {
  language: Language;
  /** The pattern in its surroundings. */
  text: string;
  nodes: Node[];
  root: Node;
}

/** Holes that complete a pattern such as `.push($A)` or `class $A`. What they take is no part of the match. */
export const beforeHole = "CM_BEFORE";
export const afterHole = "CM_AFTER";
/** Starts the name of a hole that stands where only a string parses, as in `from $M`. What it takes includes the quotes. */
export const quotedHole = "CM_QUOTED_";

const script = ["§", "x = {§}", "class X {§}", "x = (§)", "try {} §", "switch (x) {§}", "if (x) {} §"];
const typed = [...script, "interface X {§}", "let x: §", "class X {§ m() {}}"];
const inC = ["void f() {§;}", "§", "void f() {switch (x) {§}}", "struct X {§;};", "§\n"];
const inClass = [
  ...["class X {void f() {§;}}", "class X {§}", "§", "§;", "class X {§;}"],
  ...["class X {void f() {var x = §;}}", "class X {void f() {try {} §}}"],
];

/** The code to put around a pattern, in the order in which it is tried. The pattern takes the place of §. */
const surroundings: Record<Language, string[]> = {
  typescript: typed,
  tsx: [...typed, "<x §/>"],
  javascript: [...script, "<x §/>"],
  python: ["§", "f(§)", "{§}", "try: pass\n§", "if x: pass\n§", "§\ndef f(): pass"],
  go: ["func f() {\n§\n}", "§\n", "var x = T{§}", "type X struct {\n§\n}", "func f() {switch x {\n§\n}}"],
  rust: ["fn f() {§;}", "fn f() {match x {§}}", "fn f() {X {§}}", "struct X {§}", "§\nfn f() {}", "type X = §;"],
  java: [...inClass, "§ class X {}", "class X {void f() {switch (x) {§}}}"],
  c: inC,
  cpp: [...inC, "class X {§};", "void f() {try {} §}"],
  csharp: [...inClass, "§ class X {}", "class X {void f() {switch (x) {§}}}"],
  ruby: ["§", "f(§)", "begin\n§\nend", "case x\n§\nend"],
  php: ["§;", "class X {§}", "[§];", "try {} §", "switch (1) {§}"],
};

/** A pattern with this start is first tried in the surroundings that have this text, or `catch` would parse as a name. */
const tellingStarts: [start: RegExp, around: string][] = [
  [/^(catch|finally)\b/, "try {}"],
  [/^(rescue|ensure)\b/, "begin"],
  [/^[\w-]+=["'{]/, "<x "],
];

function surroundingsFor(language: Language, pattern: string): string[] {
  const telling = tellingStarts.find(([start]) => start.test(pattern))?.[1];
  const likeliest = surroundings[language].filter((around) => telling && around.includes(telling));
  return [...new Set([...likeliest, ...surroundings[language]])];
}

/** If a pattern parses as one of these kinds, its next reading is kept too: `timeout: $V` is seldom a label. */
const doubtful: Partial<Record<Language, RegExp>> = {
  python: /^assignment$/,
  go: /^func_literal$/,
  cpp: /^function_definition$/,
  csharp: /^local_function_statement$/,
  php: /^function_definition$/,
};
const alwaysDoubtful = /^(labeled_statement|function_signature|jsx_attribute)$/;

/** An export is of the kind of what it declares. */
const kindOf = ({ root }: Reading): string =>
  (root.kind === "export_statement" && childAt(root, "declaration")?.kind) || root.kind;

/** The pattern with holes added for what a fragment leaves out, such as a body. Likeliest first. */
function completions(language: Language, pattern: string): string[] {
  if (/^(\??\.|->)[\w$]/.test(pattern)) return [`$${beforeHole}${pattern}`];
  const [, head, module] = /^((?:import|export)\b.*\bfrom\s+)\$(\w+);?$/s.exec(pattern) ?? [];
  if (module && isScript(language)) return [`${head}"$${quotedHole}${module}"`];
  if (language === "python")
    return pattern.endsWith(":") ? [`${pattern} $${afterHole}`] : [pattern, `${pattern}: $${afterHole}`];
  if (language === "ruby") return [pattern, `${pattern}\n$$$${afterHole}\nend`];
  return /[;}]$/.test(pattern) ? [pattern] : [pattern, `${pattern.replace(/\s*\{$/, "")} { $$$${afterHole} }`];
}

/** Whether it is the bare token in a node such as C's `NULL`. ast-grep cannot be pointed at those. */
function isKeyword({ kind, start, end, parent }: Node, pattern: string): boolean {
  const fillsParent = parent?.start === start && parent.end === end;
  return kind === pattern && fillsParent && parent.parent !== undefined && !parent.kind.endsWith("statement");
}

/** Parses the pattern in one of its surroundings. "several" means that it parses, but not as one node. */
async function readIn(
  parser: Parser,
  language: Language,
  pattern: string,
  around: string,
): Promise<Reading | "several" | undefined> {
  const [before = "", after = ""] = around.split("§");
  const text = before + pattern + after;
  const nodes = await treeOf(parser, language, text);
  const isInHole = (node?: Node): boolean =>
    node !== undefined && (isHole(text.slice(node.start, node.end)) || isInHole(node.parent));
  const isFaulty = (node: Node): boolean => (node.kind === "ERROR" || node.isMissing) && !isInHole(node);
  if (nodes.some((node) => isFaulty(node) && node.kind !== ";")) return undefined;
  const span = { start: before.length, end: before.length + pattern.length };
  const spanning = nodes.filter((node) => node.parent && node.start === span.start && contains(node, span));
  // A statement may take the semicolon or the line break that follows it.
  const root = spanning.findLast(
    (node) => node.end <= span.end + Number(/^[;\n]/.test(after)) && !isKeyword(node, pattern),
  );
  if (!root) return nodes.some(isFaulty) ? undefined : "several";
  // ast-grep is told only the kind, and takes the first node of it.
  const isFirst = nodes.find(({ kind }) => kind === root.kind) === root;
  return isFirst ? { language, text, nodes, root } : undefined;
}

export interface Readings {
  readings: Reading[];
  /** Whether the pattern is several statements, and so may have no reading. */
  isSeveral: boolean;
}

export async function readingsOf(parser: Parser, language: Language, pattern: string): Promise<Readings> {
  const readings: Reading[] = [];
  let isSeveral = false;
  const [first] = surroundings[language];
  for (const completed of completions(language, pattern)) {
    for (const around of surroundingsFor(language, pattern)) {
      const reading = await readIn(parser, language, completed, around);
      isSeveral ||= reading === "several" && around === first && completed === pattern;
      if (reading === undefined || reading === "several") continue;
      const kind = kindOf(reading);
      if (!readings.some((each) => kindOf(each) === kind)) readings.push(reading);
      if (!alwaysDoubtful.test(kind) && !doubtful[language]?.test(kind)) return { readings, isSeveral };
      // The next completion gives it a body, which makes it a function.
      if (kind === "function_signature") break;
    }
    if (readings.some((each) => kindOf(each) !== "function_signature")) break;
  }
  return { readings, isSeveral };
}

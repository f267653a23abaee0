// Other ways to write the same pattern: with the other quotes, with types, with nothing in a list's hole.
import { isScript } from "../languages.js";
import { contains, type Span } from "../source.js";
import { isHole } from "./holes.js";
import type { Reading } from "./readings.js";
import { childAt, type Node } from "./syntax-tree.js";

export interface Edit extends Span {
  text: string;
}
/** Edits that are made together. */
type Change = Edit[];
/** Each of its changes rules out the others. */
type Choice = Change[];
type Chooser = (node: Node, reading: Reading) => Choice[];

/** The variants with the fewest changes are kept. What the others would have found is reported as a near miss. */
const mostVariants = 96;
const longestSpelledList = 8;

const insert = (at: number, text: string): Edit => ({ start: at, end: at, text });
const put = ({ start, end }: Span, text: string): Edit => ({ start, end, text });
const maybe = (...edits: Edit[]): Choice => [edits];
const textOf = ({ text }: Reading, { start, end }: Span): string => text.slice(start, end);
const isTyped = ({ language }: Reading): boolean => language === "typescript" || language === "tsx";

const otherQuotes: Chooser = (node, reading) => {
  const hasTwoKinds = isScript(reading.language) || ["python", "ruby", "php"].includes(reading.language);
  const [, quote, content] = /^(["'])([^"'`\\]*)\1$/.exec(textOf(reading, node)) ?? [];
  if (!hasTwoKinds || !quote || !/^(encapsed_)?string$/.test(node.kind)) return [];
  // In PHP the two are different kinds of node.
  if (reading.language === "php" && node === reading.root) return [];
  const other = quote === '"' ? "'" : '"';
  return [maybe(put(node, other + content + other))];
};

/** For a hole that `spelledOut` made, the name of the list that it is a part of. */
export const listOfPart = (name: string): string | undefined => /^CM_PART\d+_(\w+)$/.exec(name)?.[1];

/** In `$$$A, $B`, ast-grep gives $B the first node and not the last. So $$$A is spelled out, at each length. */
function spelledOut(node: Node, list: string): Choice {
  const parts = Array.from({ length: longestSpelledList }, (_, index) => `$CM_PART${index}_${list.slice(3)}`);
  return parts.map((_, index) => [put(node, parts.slice(0, index + 1).join(", "))]);
}

/** ast-grep wants the comma beside a list's hole, and a value after `return`, even when the hole is empty. */
const lists: Chooser = ({ kind, children }, reading) =>
  children.flatMap((child, index) => {
    const text = textOf(reading, child);
    if (!text.startsWith("$$$") || !isHole(text)) return [];
    const [before, after, next] = [children[index - 1], children[index + 1], children[index + 2]];
    if (kind === "return_statement") return [maybe(put(child, ""))];
    const lengths = after?.kind === "," && next && isHole(textOf(reading, next)) ? spelledOut(child, text) : [];
    const removing = (start: number, end: number): Choice => [[put({ start, end }, "")], ...lengths];
    if (before?.kind === ",") return [removing(before.start, child.end)];
    if (after?.kind === ",") return [removing(child.start, after.end)];
    return [];
  });

const calls: Chooser = (node, reading) => {
  const { language } = reading;
  const callee = childAt(node, "function") ?? childAt(node, "constructor");
  const list = childAt(node, "arguments");
  if (!callee || !list || textOf(reading, list)[0] !== "(" || textOf(reading, callee).endsWith(">")) return [];
  const additions: string[] = [];
  if (isScript(language) && node.kind === "call_expression" && callee.kind !== "import" && callee.kind !== "super")
    additions.push("?.");
  if (isTyped(reading) || language === "csharp" || language === "cpp") additions.push("<$$$>");
  if (language === "rust") additions.push("::<$$$>");
  const isPlain = callee.end === list.start;
  return isPlain ? [additions.map((text) => [insert(list.start, text)])] : [];
};

const optionalMembers: Chooser = (node, { language }) => {
  const dot = node.children.find(({ kind }) => kind === ".");
  const isRead = node.field !== "left" && node.field !== "constructor";
  return isScript(language) && node.kind === "member_expression" && dot && isRead ? [maybe(put(dot, "?."))] : [];
};

const annotations: Chooser = (node, reading) => {
  const { language } = reading;
  const [name, parameters] = [childAt(node, "name") ?? childAt(node, "pattern"), childAt(node, "parameters")];
  if (language === "rust" && node.kind === "let_declaration" && name && !childAt(node, "type"))
    return [maybe(insert(name.end, ": $_"))];
  if (!isTyped(reading)) return [];
  if (node.kind === "variable_declarator" && name && !childAt(node, "type")) return [maybe(insert(name.end, ": $_"))];
  const caught = node.kind === "catch_clause" && !childAt(node, "type") && childAt(node, "parameter");
  if (caught) return [maybe(insert(caught.end, ": $_"))];
  if (!parameters || !childAt(node, "body")) return [];
  const choices: Choice[] = [];
  if (!childAt(node, "return_type")) choices.push(maybe(insert(parameters.end, ": $_")));
  if (!childAt(node, "type_parameters")) choices.push(maybe(insert(parameters.start, "<$$$,>")));
  return choices;
};

/** `x => …` and `(x) => …`. */
const arrowParameters: Chooser = (node, reading) => {
  if (node.kind !== "arrow_function") return [];
  const bare = childAt(node, "parameter");
  if (bare) return [maybe(put(bare, `(${textOf(reading, bare)})`))];
  const list = childAt(node, "parameters");
  const only = list && /^\(\s*([\w$]+)\s*\)$/.exec(textOf(reading, list))?.[1];
  return list && only && !childAt(node, "return_type") ? [maybe(put(list, only))] : [];
};

/** One statement after `if` or a loop, with braces and without. */
const braces: Chooser = (node, reading) => {
  const { language } = reading;
  const isBody = node.field === "consequence" || node.field === "body";
  const mayBeBare = isScript(language) || ["java", "c", "cpp", "csharp", "php"].includes(language);
  if (!mayBeBare || !isBody || !/^(if|for|for_in|foreach|while)_statement$/.test(node.parent?.kind ?? "")) return [];
  const [open, only, close] = node.children;
  if (isHole(textOf(reading, node).replace(/;$/, ""))) return [];
  if (open?.kind !== "{") return [maybe(insert(node.start, "{ "), insert(node.end, " }"))];
  if (!only || close?.kind !== "}" || isHole(textOf(reading, only).replace(/;$/, ""))) return [];
  return [maybe(put(open, ""), put(close, "\n"))];
};

const choosers = [otherQuotes, lists, calls, optionalMembers, annotations, arrowParameters, braces];

/** Removes optional semicolons, so that the pattern fits code with them and code without. */
function semicolonsOf(nodes: Node[], { language }: Reading): Edit[] {
  if (!isScript(language)) return [];
  const ends = nodes.filter(({ kind, parent }) => kind === ";" && /_(statement|declaration)$/.test(parent?.kind ?? ""));
  const isNeeded = ({ parent }: Node): boolean =>
    [parent?.kind, parent?.parent?.kind].includes("for_statement") || parent?.kind === "empty_statement";
  return ends.filter((node) => !isNeeded(node)).map((node) => put(node, "\n"));
}

const overlaps = (a: Edit, b: Edit): boolean => a.start < b.end && b.start < a.end;

function edited(text: string, edits: Edit[]): string {
  let result = "";
  let at = 0;
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    result += text.slice(at, edit.start) + edit.text;
    at = edit.end;
  }
  return result + text.slice(at);
}

/** The reading's whole text, once for each way to write `part`. The edits in `always` are made in each. */
export function variantsOf(reading: Reading, part: Node, always: Edit[] = []): string[] {
  const nodes = reading.nodes.filter((node) => contains(part, node));
  const choices = nodes.flatMap((node) => choosers.flatMap((chooser) => chooser(node, reading)));
  const all = [{ edits: [...always, ...semicolonsOf(nodes, reading)], next: 0 }];
  // The list grows as it is walked: each variant is extended by one change from each later choice.
  for (const { edits, next } of all) {
    for (const [index, choice] of choices.entries()) {
      if (index < next) continue;
      for (const change of choice) {
        const isFree = !change.some((edit) => edits.some((made) => overlaps(edit, made)));
        if (isFree && all.length < mostVariants) all.push({ edits: [...edits, ...change], next: index + 1 });
      }
    }
  }
  return all.map(({ edits }) => edited(reading.text, edits));
}

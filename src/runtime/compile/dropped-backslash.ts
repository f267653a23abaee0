// A literal in which JavaScript drops a backslash, as in "\d+", on its way into a file or a command.
import type * as t from "@babel/types";
import { isCall, isMember, keyOf, namesIn, pathOf, range } from "../../code/babel-tree.js";
import { sdkCallNamed } from "./missing-await.js";
import { isFunction, type ScriptTree, type Text } from "./script-tree.js";

/** A letter that begins no escape, or a RegExp's sign. */
const losesBackslash = /[ac-eg-mo-qswyzA-Z.*+?^$()[\]{}|/-]/;
/**
 * A template needs `\${`, which is also spelled `$\{` and `\$\{…\}`. By the same habit a shell's `\$HOME`, `\$?` and
 * `\$(…)` are escaped, and there too a bare `$` is meant.
 */
const templateEscapes = /\\?\$\\?\{[^\\}]*\\\}|\\?\$\\\{|\\\$[\w{(?@#!]|\\(.)/gs;
const stringEscapes = /\\(.)/gs;

const takesText = /^(write|edit|replace|patch|bash|sh|\$|exec|(write|append)File(Sync)?)$/;
/** Strings have a `replace` too, and RegExps an `exec`. */
const takesTextOnAnyObject = /^(write|edit|patch|bash|sh|\$)$/;
const holdsItsParts =
  /^(TemplateLiteral|(Array|Object|Logical|Conditional|Await)Expression|ObjectProperty|SpreadElement)$/;
const keepsItsObject = /^(join|trim(Start|End)?|concat|repeat|replace(All)?|slice|map|flatMap|flat|filter)$/;
const keepsItsArguments = /^(join|concat|replace(All)?|map|flatMap|entries|values|stringify|from|RegExp)$/;

/** The first one in a text, with its place in the source. */
function firstDropped(text: Text): { sign: string; offset: number } | undefined {
  const isTemplate = text.type === "TemplateElement";
  const raw = isTemplate ? text.value.raw : String(text.extra?.raw);
  const { start, end } = range(text);
  // Babel gives a template's CRLF as LF.
  const written = raw.length < end - start ? raw.replaceAll("\n", "\r\n") : raw;
  for (const { 1: sign, index } of written.matchAll(isTemplate ? templateEscapes : stringEscapes)) {
    if (sign && losesBackslash.test(sign)) return { sign, offset: start + index };
  }
  return undefined;
}

/** The callee's name, if it writes its text to a file or runs it. */
function writerNamed(tree: ScriptTree, callee: t.Node): string | undefined {
  // As in `bash({ cwd })("…")`.
  if (isCall(callee)) return writerNamed(tree, callee.callee);
  const path = pathOf(callee);
  const name = path.at(-1) ?? "";
  if (!takesText.test(name) || path[0] === "process") return undefined;
  // A fork and a named sandbox have these calls too.
  const isBorrowed = path.length > 1 && (path.at(-2) === "fs" || takesTextOnAnyObject.test(name));
  return sdkCallNamed(tree, callee) || (isBorrowed && !tree.definesKey(name)) ? path.join(".") : undefined;
}

const readsOf = (tree: ScriptTree, pattern: t.Node | undefined): t.Node[] =>
  namesIn(pattern).flatMap((name) => tree.readsOf(name));

/** Where an argument's text goes: into a parameter of the script's own function, into a list, or into the result. */
function carriersOfArgument(tree: ScriptTree, call: t.CallExpression | t.NewExpression, argument: t.Node): t.Node[] {
  const { callee } = call;
  const fn = callee.type === "Identifier" ? tree.meaningOf(callee) : undefined;
  const position = call.arguments.findLastIndex((each) => range(each).start <= range(argument).start);
  if (fn && isFunction(fn)) return readsOf(tree, fn.params[position]);
  const name = (callee.type === "Identifier" ? callee.name : keyOf(callee)) ?? "";
  if (name === "push" && isMember(callee)) return readsOf(tree, callee.object);
  return keepsItsArguments.test(name) ? [call] : [];
}

/** The expressions whose values hold this node's text, one step on. */
function carriersOf(tree: ScriptTree, node: t.Node): t.Node[] {
  const { parent, key } = tree.placeOf(node);
  if (key === "arguments") return carriersOfArgument(tree, parent as t.CallExpression, node);
  if (key === "callee") return [parent];
  if (isMember(parent)) {
    const isMethod = tree.placeOf(parent).key === "callee";
    return key === "object" && (!isMethod || keepsItsObject.test(keyOf(parent) ?? "")) ? [parent] : [];
  }
  switch (parent.type) {
    case "VariableDeclarator":
      return readsOf(tree, parent.id);
    case "AssignmentExpression":
      return readsOf(tree, parent.left);
    case "ForOfStatement":
      return readsOf(tree, parent.left.type === "VariableDeclaration" ? parent.left.declarations[0]?.id : parent.left);
    case "BinaryExpression":
      return parent.operator === "+" ? [parent] : [];
    case "ArrowFunctionExpression":
      return [parent];
    case "ReturnStatement": {
      const fn = tree.enclosing(parent, isFunction);
      if (fn?.type === "FunctionDeclaration") return readsOf(tree, fn.id ?? undefined);
      return fn ? [fn] : [];
    }
    default:
      return key !== "test" && holdsItsParts.test(parent.type) ? [parent] : [];
  }
}

/** The call that writes or runs this text, if there is one. */
function writerOf(tree: ScriptTree, text: Text): string | undefined {
  // A tag gets the backslashes of its own template.
  if (text.type === "TemplateElement" && tree.placeOf(tree.placeOf(text).parent).key === "quasi") return undefined;
  const carriers = new Set<t.Node>([text]);
  for (const node of carriers) {
    const { parent, key } = tree.placeOf(node);
    let writer: string | undefined;
    if (isCall(parent) && key === "arguments") writer = writerNamed(tree, parent.callee);
    if (parent.type === "TaggedTemplateExpression") writer = writerNamed(tree, parent.tag);
    if (writer && !tree.isUnreachable(parent)) return writer;
    for (const next of carriersOf(tree, node)) carriers.add(next);
  }
  return undefined;
}

export function droppedBackslash(
  tree: ScriptTree,
  text: Text,
): { message: string; hint: string; offset: number } | undefined {
  const dropped = firstDropped(text);
  const writer = dropped && writerOf(tree, text);
  if (!writer) return undefined;
  const { sign, offset } = dropped;
  return {
    message: `JavaScript drops the backslash of \\${sign} in this literal, so ${writer}() would get a bare ${sign}.`,
    hint: `Pass the text in inputs, where nothing needs escaping, and use inputs[0]. Or double each backslash that is meant, as in \\\\${sign}.`,
    offset,
  };
}

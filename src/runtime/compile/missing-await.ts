// A call of the SDK whose Promise is used as if it were the value.
import type * as t from "@babel/types";
import { isCall, isMember, keyOf, pathOf } from "../../code/babel-tree.js";
import { type AsyncCall, asyncCallAt } from "./async-calls.js";
import type { ScriptTree } from "./script-tree.js";

export interface SdkCall extends AsyncCall {
  path: string[];
}

/** The call of the SDK that this name stands for, if it is sure to. */
export function sdkCallNamed(tree: ScriptTree, callee: t.Node): SdkCall | undefined {
  const path = pathOf(callee);
  const call = tree.isGlobal(path) ? asyncCallAt(path) : undefined;
  return call && { ...call, path };
}

/** The call of the SDK that this expression makes. */
export function sdkCallAt(tree: ScriptTree, node: t.Node): SdkCall | undefined {
  if (node.type === "TaggedTemplateExpression") return sdkCallNamed(tree, node.tag);
  if (!isCall(node)) return undefined;
  const call = sdkCallNamed(tree, node.callee);
  return !call?.isAlways && node.arguments[0]?.type === "ObjectExpression" ? undefined : call;
}

const alwaysTrue = "is always true";
const readsItsArgument =
  /^(JSON\.(parse|stringify)|Object\.(keys|values|entries)|Array\.from|String|Number|Boolean|parseInt|parseFloat)$/;
const isPlainLiteral = ({ type }: t.Node): boolean => /^(String|Numeric|Boolean|Template)Literal$/.test(type);

function lackOf(tree: ScriptTree, { path, isAlways }: SdkCall, key: string | undefined): string | undefined {
  if (key === undefined || key in Promise.prototype || tree.assignsKey(key)) return undefined;
  // `bash(options)` gives a shell, which has members of its own.
  if (!isAlways && (key in Function.prototype || asyncCallAt([...path, key]))) return undefined;
  return `has no ${/^\d/.test(key) ? `[${key}]` : key}`;
}

/** Why a Promise cannot be what is meant in this node's place. It completes "a Promise, which …". */
function misuseAt(tree: ScriptTree, call: SdkCall, node: t.Node): string | undefined {
  const { parent, key } = tree.placeOf(node);
  if (key === "test" && parent.type !== "SwitchCase") return alwaysTrue;
  if (isMember(parent)) {
    const outer = tree.placeOf(parent);
    // `$`…`.quiet?.()` asks whether there is such a method.
    const isProbe = outer.key === "callee" && "optional" in outer.parent && outer.parent.optional;
    return key === "object" && !isProbe ? lackOf(tree, call, keyOf(parent)) : undefined;
  }
  switch (parent.type) {
    case "UnaryExpression":
      return parent.operator === "!" ? alwaysTrue : undefined;
    case "LogicalExpression":
      if (key === "left" && call.gives === "boolean" && parent.operator !== "??") return alwaysTrue;
      // `await (read(f) || "")` works, so the rest depends on where the whole goes.
      return misuseAt(tree, call, parent);
    case "BinaryExpression": {
      const other = key === "left" ? parent.right : parent.left;
      const isIdentity = /^([!=]==?|in|instanceof)$/.test(parent.operator) && !isPlainLiteral(other);
      return isIdentity || parent.operator === "in" ? undefined : "is not the value";
    }
    case "TemplateLiteral":
      return tree.placeOf(parent).key === "quasi" ? undefined : "reads as [object Promise]";
    case "ForOfStatement":
    case "ForInStatement":
    case "SpreadElement":
      return "has no items";
    case "CallExpression": {
      const path = pathOf(parent.callee);
      const isRead = key === "arguments" && parent.arguments[0] === node && readsItsArgument.test(path.join("."));
      return isRead && tree.isGlobal(path) ? "is not the value" : undefined;
    }
    case "VariableDeclarator":
      return misuseByPattern(tree, call, parent.id);
    case "AssignmentExpression":
      return parent.operator === "+=" ? "is not the value" : misuseByPattern(tree, call, parent.left);
    default:
      return undefined;
  }
}

function misuseByPattern(tree: ScriptTree, call: SdkCall, pattern: t.Node): string | undefined {
  if (pattern.type === "ArrayPattern") return "has no items";
  if (pattern.type !== "ObjectPattern") return undefined;
  return pattern.properties.map((property) => lackOf(tree, call, keyOf(property))).find(Boolean);
}

/** A variable may well hold a Promise on purpose, and then something awaits it or passes it on. */
function misuseOfVariable(tree: ScriptTree, call: SdkCall, variable: t.Identifier): string | undefined {
  const uses = tree.usesOf(variable);
  const isAwaited = uses.some((use) => {
    const { parent } = tree.placeOf(use);
    return parent.type === "AwaitExpression" || (isMember(parent) && keyOf(parent) === "then");
  });
  if (isAwaited) return undefined;
  const misuses = uses.map((use) => misuseAt(tree, call, use));
  return misuses.every(Boolean) ? misuses[0] : misuses.find((misuse) => misuse && misuse !== alwaysTrue);
}

export function missingAwait(tree: ScriptTree, node: t.Node): { message: string; hint: string } | undefined {
  const call = sdkCallAt(tree, node);
  if (!call) return undefined;
  const { parent } = tree.placeOf(node);
  const variable = parent.type === "VariableDeclarator" && parent.id.type === "Identifier" ? parent.id : undefined;
  const misuse = variable ? misuseOfVariable(tree, call, variable) : misuseAt(tree, call, node);
  if (!misuse) return undefined;
  const name = call.path.join(".");
  const awaited = `await ${name}${node.type === "TaggedTemplateExpression" ? "`…`" : "(…)"}`;
  const fields = call.gives === "command" ? " It gives { stdout, stderr, exitCode }." : "";
  return {
    message: `an await is missing: ${name}() gives a Promise, which ${misuse}.`,
    hint: `Write ${isMember(parent) ? `(${awaited})` : awaited}, at the top level or in an async function.${fields}`,
  };
}

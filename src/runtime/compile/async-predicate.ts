// A function that gives a Promise, passed to an array's method that cannot wait for it.
import type * as t from "@babel/types";
import { isCall, isCast, isMember, keyOf, pathOf } from "../../code/babel-tree.js";
import { sdkCallAt, sdkCallNamed } from "./missing-await.js";
import type { ScriptTree } from "./script-tree.js";

const predicateMethods = /^(filter|some|every|find(Last)?(Index)?)$/;
const sortMethods = /^(sort|toSorted)$/;
const keepsArray = /^(map|flatMap|flat|filter|slice|concat|sort|toSorted|reverse|toReversed)$/;
const makesArray = /^(Object\.(keys|values|entries)|Array\.(from|of))$/;
const plainModules = /^(node:)?(fs|fs\/promises|path|os|url|util|assert|crypto)$/;
/** Bounds the walk through variables, which may name each other. */
const mostSteps = 50;

function isArray(tree: ScriptTree, node: t.Node | undefined, steps = mostSteps): boolean {
  if (!node || steps === 0) return false;
  if (isCast(node)) return isArray(tree, node.expression, steps - 1);
  if (node.type === "Identifier") return isArray(tree, tree.meaningOf(node), steps - 1);
  if (node.type === "AwaitExpression") return sdkCallAt(tree, node.argument)?.gives === "array";
  if (!isCall(node) || !isMember(node.callee)) return node.type === "ArrayExpression";
  const method = keyOf(node.callee) ?? "";
  if (method === "split" || makesArray.test(pathOf(node.callee).join("."))) return true;
  return keepsArray.test(method) && isArray(tree, node.callee.object, steps - 1);
}

/** Node's streams do wait for a predicate, and so may a package's objects or the script's own. */
const hasOnlyArrays = (tree: ScriptTree, method: string): boolean =>
  !tree.definesKey(method) &&
  tree.modules.every((name) => plainModules.test(name)) &&
  !tree.mentions(/stream|stdin|BuiltinModule/i);

function answersWithPromise(tree: ScriptTree, given: t.Node): boolean {
  if (sdkCallNamed(tree, given)?.isAlways) return true;
  const fn = given.type === "Identifier" ? tree.meaningOf(given) : given;
  if (fn?.type !== "ArrowFunctionExpression" && fn?.type !== "FunctionExpression" && fn?.type !== "FunctionDeclaration")
    return false;
  // One that returns nothing is there for its effects.
  return fn.async ? tree.returnsValue(fn) : sdkCallAt(tree, fn.body) !== undefined;
}

export function asyncPredicate(tree: ScriptTree, node: t.Node): { message: string; hint: string } | undefined {
  if (!isCall(node) || !isMember(node.callee)) return undefined;
  const method = keyOf(node.callee) ?? "";
  const [given] = node.arguments;
  const isSort = sortMethods.test(method);
  const isAsked = predicateMethods.test(method) && !tree.isDiscarded(node);
  if (!given || !(isSort || isAsked)) return undefined;
  if (tree.assignsKey(method) || !answersWithPromise(tree, given)) return undefined;
  if (!isArray(tree, node.callee.object) && !hasOnlyArrays(tree, method)) return undefined;
  return {
    message: `${method}() does not await its function, and takes each Promise for ${isSort ? "a tie" : "true"}.`,
    hint: isSort
      ? "Await the values first, with await Promise.all(items.map(async …)), and sort by those."
      : `Await the answers first: const ok = await Promise.all(items.map(async …)); items.${method}((_, i) => ok[i]).`,
  };
}

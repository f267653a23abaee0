// Walking Babel's tree.
import type * as t from "@babel/types";

const typeKeys = /^(typeAnnotation|typeParameters|typeArguments|superTypeParameters|returnType|implements|loc|extra)$/;
const typeStatements =
  /^(TSInterfaceDeclaration|TSTypeAliasDeclaration|TSDeclareFunction|EmptyStatement|ImportDeclaration)$/;

export const range = (node: t.Node): { start: number; end: number } => ({ start: node.start ?? 0, end: node.end ?? 0 });

export const isOnlyTypes = (node: t.Node): boolean =>
  typeStatements.test(node.type) || ("declare" in node && node.declare === true);

/** Visits each node that has a part in the running script. `key` is the parent's field that holds it. */
export function visitValues(root: t.Node, visit: (node: t.Node, parent: t.Node, key: string) => void): void {
  const stack: [node: t.Node, parent: t.Node, key: string][] = [[root, root, ""]];
  for (let next = stack.pop(); next; next = stack.pop()) {
    const [node] = next;
    if (isOnlyTypes(node)) continue;
    visit(...next);
    for (const [key, value] of Object.entries(node)) {
      if (typeof value !== "object" || value === null || typeKeys.test(key)) continue;
      for (const child of Array.isArray(value) ? value : [value]) if (child?.type) stack.push([child, node, key]);
    }
  }
}

export const isMember = (node: t.Node): node is t.MemberExpression | t.OptionalMemberExpression =>
  node.type === "MemberExpression" || node.type === "OptionalMemberExpression";

export const isCall = (node: t.Node): node is t.CallExpression | t.OptionalCallExpression =>
  node.type === "CallExpression" || node.type === "OptionalCallExpression";

/** `x as T`, `x!` and the like, whose value is that of `x`. */
export const isCast = (node: t.Node): node is t.TSAsExpression =>
  /^TS(AsExpression|SatisfiesExpression|NonNullExpression|TypeAssertion)$/.test(node.type);

/** The name of a member or a property, unless only running the script can tell. */
export function keyOf(node: t.Node): string | undefined {
  const key = isMember(node) ? node.property : "key" in node ? node.key : undefined;
  if (key?.type === "StringLiteral" || key?.type === "NumericLiteral") return String(key.value);
  return key?.type === "Identifier" && !("computed" in node && node.computed) ? key.name : undefined;
}

/** ["git", "log"] for `git.log`, and nothing for an expression that is more than names and dots. */
export function pathOf(node: t.Node): string[] {
  const path: string[] = [];
  let part = node;
  for (; isMember(part); part = part.object) {
    const key = keyOf(part);
    if (key === undefined) return [];
    path.push(key);
  }
  return part.type === "Identifier" ? [part.name, ...path.reverse()] : [];
}

/** The names that a parameter or the left of a declaration binds. */
export function namesIn(pattern: t.Node | null | undefined): string[] {
  if (pattern?.type === "Identifier") return [pattern.name];
  if (pattern?.type === "ObjectPattern") return pattern.properties.flatMap(namesIn);
  if (pattern?.type === "ArrayPattern") return pattern.elements.flatMap(namesIn);
  if (pattern?.type === "ObjectProperty") return namesIn(pattern.value);
  if (pattern?.type === "AssignmentPattern") return namesIn(pattern.left);
  if (pattern?.type === "RestElement") return namesIn(pattern.argument);
  return pattern?.type === "TSParameterProperty" ? namesIn(pattern.parameter) : [];
}

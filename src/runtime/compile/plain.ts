// Most scripts are plain JavaScript, which every runtime takes as it is. They are spared the round trip to esbuild.
import type * as t from "@babel/types";

/** Imports are here because Babel lets TypeScript declare their names again, and only esbuild says where. */
const transpiledNodes = /^(TS|Decorator|ImportDeclaration|Export)/;
/** TypeScript that makes no node of its own. */
const modifiers = ["abstract", "accessibility", "declare", "definite", "override", "readonly"];

function isTranspiled(node: t.Node): boolean {
  if (transpiledNodes.test(node.type) || modifiers.some((key) => Reflect.get(node, key))) return true;
  if (node.type === "VariableDeclaration") return node.kind.endsWith("using");
  if (node.type === "Identifier" && node.name === "this") return true;
  return Reflect.get(node, "optional") === true && !node.type.startsWith("Optional");
}

export function isPlainJavaScript(program: t.Program): boolean {
  const nodes: t.Node[] = [program];
  for (const node of nodes) {
    if (isTranspiled(node)) return false;
    for (const child of Object.values(node).flat()) if (child?.type) nodes.push(child);
  }
  return true;
}

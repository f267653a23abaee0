// TypeScript takes a name such as `Option` or `open` for the browser's, which hides that its import is missing.
import type * as t from "@babel/types";
import type * as lsp from "vscode-languageserver-protocol";
import { yieldIfDue } from "../../core/queues.js";
import { namesIn, visitValues } from "../babel-tree.js";
import { parseScript } from "../moves/script-literals.js";
import type { Inquiry } from "./inquiry.js";

interface Names {
  /** Those that the file declares or imports, in any scope. */
  declared: Set<string>;
  /** A use of each of the others that this runtime does not have either. */
  free: Map<string, lsp.Position>;
}

function namesOf(program: t.Program): Names {
  const declared = new Set<string>();
  const free = new Map<string, lsp.Position>();
  for (const node of program.body)
    if (node.type === "ImportDeclaration") for (const { local } of node.specifiers) declared.add(local.name);
  visitValues(program, (node, parent, key) => {
    if (/^(id|params?)$/.test(key)) for (const name of namesIn(node)) declared.add(name);
    const isLabel = /^(key|property|label|exported)$/.test(key) && !("computed" in parent && parent.computed);
    if (node.type !== "Identifier" || isLabel || !node.loc || node.name in globalThis) return;
    free.set(node.name, { line: node.loc.start.line - 1, character: node.loc.start.column });
  });
  for (const name of declared) free.delete(name);
  return { declared, free };
}

/** In code that is not for a browser, finds the uses of a browser's name that another of these files declares. */
export async function mistakenForBrowsers(
  inquiry: Inquiry,
  texts: Map<string, string>,
): Promise<[path: string, error: lsp.Diagnostic][]> {
  const files = new Map<string, Names>();
  for (const [path, text] of texts) {
    const parsed = parseScript(path, text);
    if (parsed) files.set(path, namesOf(parsed.program));
    await yieldIfDue();
  }
  if ([...files.values()].some(({ free }) => free.has("window") || free.has("document"))) return [];
  const ownNames = new Set([...files.values()].flatMap(({ declared }) => [...declared]));
  const found: [string, lsp.Diagnostic][] = [];
  for (const [path, { free }] of files)
    for (const [name, position] of free) {
      if (!ownNames.has(name) || new RegExp(`\\btypeof\\s+${name}\\b`).test(texts.get(path) ?? "")) continue;
      const definitions = await inquiry.definitions({ path, position });
      if (definitions.length === 0 || !definitions.every((each) => each.path.endsWith("lib.dom.d.ts"))) continue;
      const message = `Cannot find name '${name}', except as a browser's global.`;
      found.push([path, { range: { start: position, end: position }, message, code: 2304 }]);
    }
  return found;
}

import type { Codebase } from "./codebase.js";
import { declarationsIn } from "./declarations.js";
import { codeFiles } from "./files.js";
import type { Declaration } from "./types.js";

export async function outline(codebase: Codebase): Promise<Declaration[]> {
  const files = await codeFiles(codebase);
  const all: Declaration[] = [];
  for await (const { declaration } of declarationsIn(codebase, files)) all.push(declaration);
  if (all.length > 0) return all;
  const reason = files.length === 0 ? "no code" : "no declaration outside a function";
  codebase.note(`code.outline found ${reason} in ${codebase.scope.path ?? "the project"}.`);
  return all;
}

/** Each file's name, and under it a line for each declaration, indented below its owner. */
export function outlineLines(declarations: Declaration[]): string {
  const lines: string[] = [];
  let around: Declaration[] = [];
  for (const each of declarations) {
    const { file, line, endLine, name, signature } = each;
    if (around.at(-1)?.file !== file) lines.push(file);
    around = around.filter(
      (outer) => outer.file === file && name.startsWith(`${outer.name}.`) && line <= outer.endLine,
    );
    around.push(each);
    lines.push(`${"  ".repeat(around.length)}${line}${endLine > line ? `-${endLine}` : ""} ${signature}`);
  }
  return lines.join("\n");
}

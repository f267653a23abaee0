import * as z from "zod/mini";
import { check, word } from "../core/validate.js";
import type { Declaration } from "../sdk/code/contract.js";
import type { Context } from "../sdk/context.js";
import { declarationsIn } from "./declarations.js";
import { codeFiles } from "./files.js";

export async function outline(context: Context, given?: string): Promise<Declaration[]> {
  const path = check(z.optional(word), given, "path");
  const files = await codeFiles(context, { path });
  const all: Declaration[] = [];
  for await (const { declaration } of declarationsIn(context, files)) all.push(declaration);
  if (all.length > 0) return all;
  const reason = files.length === 0 ? "no code" : "no declaration outside a function";
  context.host.note(`code.outline found ${reason} in ${path ?? "the project"}.`);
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

// Lets Node 20 import the tests' OpenCode harness, whose .ts files name each other with .js.
import { readFile } from "node:fs/promises";
import { transform } from "esbuild";

export function resolve(specifier, context, next) {
  const isSibling = context.parentURL?.endsWith(".ts") && specifier.startsWith("./");
  return next(isSibling ? specifier.replace(/\.js$/, ".ts") : specifier, context);
}

export async function load(url, context, next) {
  if (!url.endsWith(".ts")) return next(url, context);
  const { code } = await transform(await readFile(new URL(url), "utf8"), { loader: "ts" });
  return { format: "module", source: code, shortCircuit: true };
}

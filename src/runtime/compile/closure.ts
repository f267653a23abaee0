import { parse } from "@babel/parser";
import { analyze } from "eslint-scope";

/** For each source of a function in the transpiled `code`: why it would not work in a later run, or null. */
export function whyNotKept(code: string, sources: string[]): (string | null)[] {
  const { program } = parse(code, { ranges: true, plugins: [["estree", { classFeatures: true }]] });
  const { scopes } = analyze(program as never, { ecmaVersion: 2024, sourceType: "script", fallback: "iteration" });
  const rangeOf = (node: { range?: [number, number] }): [number, number] => node.range ?? [0, 0];
  return sources.map((source) => {
    const found = scopes.filter(
      ({ type, block }) => (type === "function" || type === "class") && code.slice(...rangeOf(block)) === source,
    );
    if (found.length === 0) return "only a function that the script itself wrote out, and not a method, can be kept";
    const outer = found.flatMap(({ through, block }) =>
      through
        .filter(({ resolved }) => resolved && !resolved.defs.some(({ node }) => node === block))
        .map(({ identifier }) => identifier.name),
    );
    return outer.length > 0
      ? `it uses ${[...new Set(outer)].join(", ")}, which a later run will not have. Keep those in state too`
      : null;
  });
}

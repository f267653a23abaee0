import { readdirSync } from "node:fs";
import { join } from "node:path";
import { originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import { expect, test } from "vitest";
import { packageRoot } from "../support/machine.js";
import { text } from "../support/project.js";

const dist = join(packageRoot, "dist");
const bundles = readdirSync(dist).filter((name) => /\.c?js$/.test(name));
const mapOf = (name) => JSON.parse(text(dist, `${name}.map`));

test("a position in a bundle leads to its line of the source", () => {
  const words = "its transaction has already failed.";
  const bundle = "worker.cjs";
  const lines = text(dist, bundle).split("\n");
  const index = lines.findIndex((line) => line.includes(words));
  const position = { line: index + 1, column: lines[index].indexOf(words) };
  const { source, line } = originalPositionFor(new TraceMap(mapOf(bundle)), position);
  expect(text(dist, source).split("\n")[line - 1]).toContain(words);
  for (const name of bundles) expect(text(dist, name), name).toContain(`sourceMappingURL=${name}.map`);
});

test("what is loaded on demand is a dependency, and no bundle has a copy of it", () => {
  const { dependencies } = JSON.parse(text(packageRoot, "package.json"));
  const sources = bundles.flatMap((name) => mapOf(name).sources);
  const isBundled = (name) => sources.some((source) => source.includes(`node_modules/${name}/`));
  const lazy = ["simple-git", "eslint-scope", "@modelcontextprotocol/client", "@modelcontextprotocol/server"];
  expect(Object.keys(dependencies)).toEqual(expect.arrayContaining(lazy));
  expect([...lazy, "@babel/parser"].filter(isBundled)).toEqual(["@babel/parser"]);
});

import { readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { parse } from "@babel/parser";
import glob from "fast-glob";
import { expect, test } from "vitest";
import { packageRoot } from "./support/machine.js";

const src = join(packageRoot, "src");
/** Each folder may import those after it, except that the last three know only what is listed. */
const order = ["cli", "plugin", "runtime", "host", "sdk", "jobs", "policy", "sandbox", "core"];
const only = {
  "runtime/runner": ["runtime/runner", "runtime/protocol.js", "sdk", "policy", "core"],
};

function importsOf(file) {
  const found = [];
  JSON.stringify(
    parse(readFileSync(join(src, file), "utf8"), {
      sourceType: "module",
      plugins: ["typescript"],
      createImportExpressions: true,
    }).program,
    (key, node) => {
      if (key === "source" && node?.value?.startsWith("."))
        found.push(relative(src, join(src, dirname(file), node.value)));
      return node;
    },
  );
  return found;
}

test("imports go one way", () => {
  const edges = glob.sync("*/**/*.ts", { cwd: src }).flatMap((file) => importsOf(file).map((target) => [file, target]));
  const wrong = edges.filter(([file, target]) => {
    const allowed =
      Object.entries(only).find(([folder]) => file.startsWith(`${folder}/`))?.[1] ??
      order.slice(order.indexOf(file.split("/")[0]));
    return !allowed.some((place) => `${target}/`.startsWith(`${place}/`));
  });
  expect(edges.length).toBeGreaterThan(100);
  expect(wrong).toEqual([]);
});

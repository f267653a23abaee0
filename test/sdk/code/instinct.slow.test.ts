import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { parse } from "@babel/parser";
import { traverseFast } from "@babel/types";
import glob from "fast-glob";
import { expect, test } from "vitest";
import { open } from "../../support/fixtures.js";
import { needs, packageRoot } from "../../support/machine.js";
import { folder, text } from "../../support/project.js";
import { go, python, scripts } from "./instinct.js";

const printed = (...[program, ...args]) => execFileSync(program, args, { encoding: "utf8" }).trim();

/** `linesMeant` gives the first line of each place in one file. */
async function expectAllFound(pattern, from, files, linesMeant) {
  const root = folder();
  const names = glob.sync(files, { cwd: from });
  for (const name of names) cpSync(join(from, name), join(root, name), { dereference: true });
  const meant = names.flatMap((name) =>
    linesMeant(text(root, name), join(root, name)).map((line) => `${name}:${line}`),
  );
  const script = "return (await code.find(inputs[0])).map(({ file, line }) => file + ':' + line)";
  const found = await open(root).value(script, { inputs: [pattern] });
  expect(meant.length).toBeGreaterThan(0);
  expect(found.sort()).toEqual(meant.sort());
}

test.for(scripts)("$pattern finds all that it means in $folder", ({ pattern, folder, means }) =>
  expectAllFound(pattern, join(packageRoot, "node_modules", folder), "**/*.{js,ts}", (source) => {
    const lines = [];
    traverseFast(parse(source, { sourceType: "module", plugins: ["typescript"] }), (node) => {
      if (means(node)) lines.push(node.loc.start.line);
    });
    return lines;
  }),
);

test.for(python)("$pattern finds all that it means in Python's $folder", ({ pattern, folder, means }, context) => {
  needs(context, "python3");
  const library = printed("python3", "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))");
  const program = `import sys\nfrom ast import *\nprint([n.lineno for n in walk(parse(open(sys.argv[1], 'rb').read())) if ${means}])`;
  return expectAllFound(pattern, join(library, folder), "**/*.py", (_, path) =>
    JSON.parse(printed("python3", "-c", program, path)),
  );
});

test.for(go)("$pattern finds all that it means in Go's $folder", ({ pattern, folder, means }, context) => {
  needs(context, "go");
  return expectAllFound(pattern, join(printed("go", "env", "GOROOT"), "src", folder), "*.go", (source) =>
    Array.from(source.matchAll(means), ({ index }) => source.slice(0, index).split("\n").length),
  );
});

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
import * as blind from "./blind-patterns.js";
import * as fitted from "./fitted-patterns.js";

const { marked } = fitted;
const scripts = [...fitted.scripts, ...blind.scripts];
const python = [...fitted.python, ...blind.python];
const go = [...fitted.go, ...blind.go];

const printed = (...[program, ...args]) => execFileSync(program, args, { encoding: "utf8" }).trim();

/** "all", "says" where the model is told of a miss, "more" where it gets all and others too, or else the places that are wrong. */
async function outcomeOf(pattern, root, meant) {
  const script = "return (await code.find(inputs[0])).map(({ file, line }) => file + ':' + line)";
  const { result: found = [], error, notes } = await open(root).run(script, { inputs: [pattern] });
  expect(meant.length).toBeGreaterThan(0);
  if (found.toSorted().join() === meant.toSorted().join()) return "all";
  const missed = meant.filter((place) => !found.includes(place));
  const extra = found.filter((place) => !meant.includes(place));
  if (missed.length === 0) return "more";
  const said = notes.join("\n");
  const isNamed = missed.every((place) => said.includes(`${place}:`)) || /passed over.* and \d+ more/.test(said);
  const isTold = error?.code === "INVALID_ARGUMENT" || said.includes("found no match") || isNamed;
  return isTold && missed.length > 0 && extra.length === 0 ? "says" : { missed, extra, error, notes };
}

/** `linesMeant` gives the first line of each place in one file. */
async function expectOutcome({ pattern, outcome = "all" }, from, files, linesMeant) {
  const root = folder();
  const names = glob.sync(files, { cwd: from });
  for (const name of names) cpSync(join(from, name), join(root, name), { dereference: true });
  const meant = names.flatMap((name) =>
    linesMeant(text(root, name), join(root, name)).map((line) => `${name}:${line}`),
  );
  expect(await outcomeOf(pattern, root, meant)).toEqual(outcome);
}

test.for(scripts)("$pattern finds what it means, or says so, in $folder", ({ pattern, outcome, folder, means }) =>
  expectOutcome({ pattern, outcome }, join(packageRoot, "node_modules", folder), "**/*.{js,ts}", (source) => {
    const lines = [];
    traverseFast(parse(source, { sourceType: "module", plugins: ["typescript"] }), (node) => {
      if (means(node)) lines.push(node.loc.start.line);
    });
    return lines;
  }),
);

test.for(python)(
  "$pattern finds what it means, or says so, in Python's $folder",
  ({ pattern, outcome, folder, means }, context) => {
    needs(context, "python3");
    const library = printed("python3", "-c", "import sysconfig; print(sysconfig.get_path('stdlib'))");
    const program = `import sys\nfrom ast import *\nprint([n.lineno for n in walk(parse(open(sys.argv[1], 'rb').read())) if ${means}])`;
    return expectOutcome({ pattern, outcome }, join(library, folder), "**/*.py", (_, path) =>
      JSON.parse(printed("python3", "-c", program, path)),
    );
  },
);

test.for(go)(
  "$pattern finds what it means, or says so, in Go's $folder",
  ({ pattern, outcome, folder, means }, context) => {
    needs(context, "go");
    return expectOutcome({ pattern, outcome }, join(printed("go", "env", "GOROOT"), "src", folder), "*.go", (source) =>
      Array.from(source.matchAll(means), ({ index }) => source.slice(0, index).split("\n").length),
    );
  },
);

test.for(marked)(
  "$pattern finds what it means, or says so, in $file",
  async ({ pattern, outcome = "all", file, code }) => {
    const meant = code.split("\n").flatMap((line, index) => (line.endsWith("<<") ? [`${file}:${index + 1}`] : []));
    expect(await outcomeOf(pattern, folder({ [file]: code.replaceAll(/ *<<$/gm, "") }), meant)).toEqual(outcome);
  },
);

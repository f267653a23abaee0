// A file that only uses a name is not parsed for its declaration. A comment with the name turns that shortcut off, and so
// gives the answer to compare with.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import glob from "fast-glob";
import { expect, test } from "vitest";
import { seeded } from "../../first-try/lists.mjs";
import { openSdk } from "../../support/fixtures.js";
import { needs, packageRoot } from "../../support/machine.js";
import { text } from "../../support/project.js";

const printed = (...[program, ...args]) => execFileSync(program, args, { encoding: "utf8" }).trim();

const packages = [
  { name: "zod", files: "**/*.ts", root: () => join(packageRoot, "node_modules/zod/src/v3") },
  { name: "execa", files: "**/*.js", root: () => join(packageRoot, "node_modules/execa/lib") },
  {
    name: "Python's email",
    program: "python3",
    files: "**/*.py",
    root: () => printed("python3", "-c", "import email; print(email.__path__[0])"),
  },
];

async function definitionsIn(files, names) {
  const { code } = openSdk(Object.fromEntries(files));
  return Promise.all(names.map((name) => code.definition(name).catch(({ message }) => message)));
}

test.for(packages)("$name gives the same definitions as when every file is parsed", async (given, context) => {
  if (given.program) needs(context, given.program);
  const root = given.root();
  const paths = glob.sync(given.files, { cwd: root }).sort();
  const files = paths.map((path) => [path, text(root, path)]);
  const called = [...new Set(files.flatMap(([, source]) => source.match(/\b[a-zA-Z_]{4,}(?=[(<])/g) ?? []))];
  const { pick } = seeded(13);
  const names = Array.from({ length: 30 }, () => pick(called));
  const comment = given.files.endsWith(".py") ? "#" : "//";
  const endingFor = (source) => `\n${comment} ${names.filter((name) => source.includes(name)).join(" ")}\n`;
  const commented = files.map(([path, source]) => [path, source + endingFor(source)]);
  const expected = await definitionsIn(commented, names);
  expect(expected.filter(({ file }) => file).length).toBeGreaterThan(5);
  expect(await definitionsIn(files, names)).toEqual(expected);
});

test.for([
  ["b.ts", 'import { other } from "./c"\nfunction save() {}'],
  ["b.ts", 'import "./c"\nconst save = () => save()'],
  ["b.ts", "class B { a = 1; save<T>() {} }"],
  ["b.ts", "interface B {\n  // The end.\n  save(): void\n}"],
  ["b.js", "exports.save = function () { return save() }"],
  ["b.js", "use({ save() {} })"],
  ["b.py", "from c import (other)\ndef save(): return save()"],
  ["b.py", "from c import other; save = other.save()"],
])("a namesake is seen among uses in %s: %j", async ([file, code]) => {
  const { code: calls } = openSdk({ "a.js": "function save() {}\n", [file]: `${code}\n` });
  await expect(calls.definition("save")).rejects.toMatchObject({ code: "AMBIGUOUS_MATCH" });
});

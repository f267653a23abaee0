import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { open, openSdk } from "../../support/fixtures.js";
import { folder, put, repository, text, tree } from "../../support/project.js";
import { samples } from "./samples.js";

/** A function that writes a file, edits `name` in it, and gives the file's new text. */
function editing() {
  const root = folder();
  const { code } = openSdk(root);
  return async (file, before, name, to) => {
    put(root, { [file]: before });
    expect(await code.edit(name, to, { file })).toEqual({ files: [file], occurrences: 1 });
    return text(root, file);
  };
}

test("a definition's text starts with its doc comment and decorators, and its line stays", async () => {
  // Each file is given as what stands above the definition, the definition, and what follows.
  const cases = {
    "a.ts": ["// Helpers\n", "/** Adds. */\n// biome-ignore lint: no\nexport function it() {}", "\n", 4],
    "b.ts": ["class A {\n  x = 1; // of x\n  ", "/** Saves. */\n  @a({\n    // why\n  })\n  @b\n  it() {}", "\n}\n", 8],
    "c.js": ["// Copyright A\n// All rights reserved\n", "function it() {}", "\n", 3],
    "d.js": ["// A header\n\n", "// One\n// Two\nconst it = 1;", "\n", 5],
    "e.ts": ["// @ts-nocheck\n", "const it = 1;", "\n", 2],
    "a.py": ["#!/usr/bin/env python\n", '# Cached\n@cache\ndef it():\n    """Doc."""', "\n", 3],
    "a.rs": ["//! The crate\n", "/// Adds.\n#[inline]\npub fn it() {}", "\n", 4],
    "b.rs": ["/// Far\n\n", "fn it() {}", "\n", 3],
    "a.go": ["package a\n\n", "// it is a type.\ntype it int", "\n", 4],
    "A.java": ["class A {\n  ", "/** Doc. */\n  @Override\n  void it() {}", "\n}\n", 3],
  };
  const { code } = openSdk(Object.fromEntries(Object.entries(cases).map(([file, [a, b, c]]) => [file, a + b + c])));
  for (const [file, [, text, , line]] of Object.entries(cases))
    expect.soft(await code.definition("it", { file }), file).toMatchObject({ text, line });
});

test("a method's new text is indented for its place, however the script indented it", async () => {
  const edit = editing();
  const script = (method) => `class A {\n  ${method}\n\n  other() {}\n}\n`;
  const method = "save() {\n    return `a\n b`;\n  }";
  for (const given of [
    method,
    `  ${method}`,
    "save() {\n  return `a\n b`;\n}",
    "\n\tsave() {\n\t\treturn `a\n b`;\n\t}\n",
  ])
    expect.soft(await edit("a.js", script("save() {}"), "A.save", given)).toBe(script(method));

  const python = (method) => `class A:\n    ${method}\n\n    def other(self): ...\n`;
  const flush = 'def save(a,\n         b):\n    """Saves.\n\n    Twice."""\n    return f(\n        a,\n    )';
  const inPlace = flush.replace(/\n(?!\n)/g, "\n    ");
  for (const old of ["def save(self):\n        pass", "def save(self): ..."])
    for (const given of [flush, inPlace, `    ${inPlace}\n`])
      expect.soft(await edit("a.py", python(old), "save", given)).toBe(python(inPlace));
  expect(await edit("a.py", python("def save(s):\n        pass"), "save", (old) => `${old}\n\n    def b(s): ...`)).toBe(
    python("def save(s):\n        pass\n\n    def b(s): ..."),
  );
  expect(await edit("a.py", "class A:\n\tdef f(s):\n\t\tpass\n", "f", "@a\ndef f(s):\n    if s:\n        g()")).toBe(
    "class A:\n\t@a\n\tdef f(s):\n\t\tif s:\n\t\t\tg()\n",
  );
  expect(await edit("a.ts", "class A {\n  n = 1;\n}\n", "n", "n = 2;")).toBe("class A {\n  n = 2;\n}\n");
});

test("a removal takes the comment, the separator and the blank lines along", async () => {
  const edit = editing();
  for (const [file, before, after] of [
    ["a.js", "a();\n\n/** Doc. */\nfunction it() {}\n\nb();\n", "a();\n\nb();\n"],
    ["a.js", "// Doc\nfunction it() {}\n\nb();\n", "b();\n"],
    ["a.js", "a();\n\nfunction it() {}\n", "a();\n"],
    ["a.js", "function it() {}\n", ""],
    ["a.js", "a();\n\nconst it = 1; // why\nb();\n", "a();\n\nb();\n"],
    ["a.ts", "class A {\n  @a it = 1;\n\n  b() {}\n}\n", "class A {\n  b() {}\n}\n"],
    ["a.ts", "class A {\n  b() {}\n\n  @a\n  it() {}\n}\n", "class A {\n  b() {}\n}\n"],
    ["a.ts", "enum E { a, it, b }\n", "enum E { a, b }\n"],
    ["a.ts", "/** Doc. */\nfunction it(a: 1): 1;\nfunction it(a) {}\nb();\n", "b();\n"],
    ["a.py", "class A:\n    a = 1\n\n    def it(s): ...\n\n\nb = 1\n", "class A:\n    a = 1\n\n\nb = 1\n"],
    ["a.py", "class A:  # why\n    def it(s): ...\n\n\nb = 1\n", "class A:  # why\n    pass\n\n\nb = 1\n"],
    ["a.py", "def f():\n    it = 1\n    return 2\n", "def f():\n    return 2\n"],
  ])
    expect.soft(await edit(file, before, "it", "")).toBe(after);
});

test("a definition is edited in each of the twelve languages", { tags: ["slow"] }, async () => {
  const edit = editing();
  for (const [file, name] of Object.entries({
    ...{ "a.ts": "limit", "a.tsx": "App", "a.js": "ids", "a.py": "label", "a.go": "New", "a.rs": "works" },
    ...{ "A.java": "toString", "a.c": "reset", "a.cpp": "pick", "A.cs": "Name", "a.rb": "find", "a.php": "helper" },
  })) {
    const before = samples[file].text;
    expect
      .soft(await edit(file, before, name, (old) => old.replace(name, "fresh")))
      .toBe(before.replace(name, "fresh"));
    expect.soft(await edit(file, before, name, "")).not.toContain(name);
  }
});

test("files as people save them keep their encoding and their line ends", async () => {
  const root = folder();
  const { code } = openSdk(root);
  const before = "# é\nclass A:\n    def f(s):\n        pass\n\n\ndef g():\n    pass\n";
  const after = "import os\n\n\n# é\nclass A:\n    def f(s):\n        return 1\n";
  for (const saved of [
    (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`),
    (text) => Buffer.from(text.replaceAll("    ", "\t").trimEnd()),
    (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
    (text) => Buffer.from(text, "latin1"),
  ]) {
    put(root, { "a.py": saved(before) });
    await code.edit("f", "def f(s):\r\n    return 1\r\n", { file: "a.py" });
    await code.edit("g", "", { file: "a.py" });
    await code.addImport("a.py", "import os");
    expect.soft(readFileSync(join(root, "a.py"), "latin1")).toBe(saved(after).toString("latin1"));
  }
});

test("bad input gets one clear message, and changes nothing", async () => {
  const root = folder({
    "a.ts": "const one = 1, two = 2;\nfunction twin() {}\nclass A {\n  save() {}\n}\nfunction last() {}\n",
    "b.py": "def twin():\n    pass\n\n\ndef load():\n    pass\n",
  });
  const before = tree(root);
  const { code } = openSdk(root);
  for (const [name, to, message] of [
    ["absent", "", "nothing named absent"],
    ["twin", "", "2 declarations have that name"],
    ["last", "function last() { return 1;", "would not parse, at a.ts:6"],
    ["last", "function last() { f(1; }", "would not parse, at a.ts:6"],
    ["save", "function save() {}", "would not parse, at a.ts:4"],
    ["load", "def load():\nreturn 1", "would not parse, at b.py:"],
    ["load", "def load():\n    a = 1\n      b = 2", "would not parse, at b.py:7: b = 2"],
    ["one", "", "would no longer declare two"],
    ["last", () => {}, "did not return a string"],
    ["last", async (old) => old, "returned a Promise"],
    ["last", undefined, "a string or a function"],
  ])
    await expect.soft(code.edit(name, to), `${name} ${to}`).rejects.toThrow(message);
  expect(await code.edit("last", (old) => old)).toEqual({ files: [], occurrences: 0 });
  expect(tree(root)).toEqual(before);
});

test("an import goes where the file keeps them", async () => {
  const script = 'import { b } from "b";';
  const cases = {
    "a.ts": [
      'import a from "a"; // why\n\nf();\nimport "z";\n',
      `import a from "a"; // why\n${script}\n\nf();\nimport "z";\n`,
    ],
    "b.js": ['#!/bin/node\n"use strict";\nf();\n', `#!/bin/node\n"use strict";\n\n${script}\n\nf();\n`],
    "c.tsx": ["// Header\n\n/** Doc. */\nconst f = 1;\n", `// Header\n\n${script}\n\n/** Doc. */\nconst f = 1;\n`],
    "d.ts": ['/// <reference types="x" />\nconst f = 1;', `/// <reference types="x" />\n\n${script}\n\nconst f = 1;`],
    "e.js": ["", `${script}\n`],
    "f.js": ['import a from "a"', `import a from "a"\n${script}`],
    "a.py": [
      '#!/bin/python\n"""Doc."""\n\n# Why\ndef f(): ...\n',
      '#!/bin/python\n"""Doc."""\n\nimport b\n\n\n# Why\ndef f(): ...\n',
    ],
    "b.py": [
      "from a import (\n    x,\n)\n\nif x:\n    import b\n",
      "from a import (\n    x,\n)\nimport b\n\nif x:\n    import b\n",
    ],
    "c.py": ["def f(): ...\nimport z\n", "import b\n\n\ndef f(): ...\nimport z\n"],
  };
  const files = Object.keys(cases);
  const root = folder(Object.fromEntries(files.map((file) => [file, cases[file][0]])));
  const { code } = openSdk(root);
  const python = files.filter((file) => file.endsWith(".py"));
  const scripts = files.filter((file) => !python.includes(file));
  expect(await code.addImport([...scripts, "./a.ts"], script)).toEqual({ files: scripts, occurrences: 6 });
  await code.addImport(python, "import b");
  for (const file of files) expect.soft(text(root, file)).toBe(cases[file][1]);
  await code.addImport("b.py", "from __future__ import annotations");
  expect(text(root, "b.py")).toBe(`from __future__ import annotations\n${cases["b.py"][1]}`);
});

test("only the names that a file lacks are imported, and a bad import changes no file", async () => {
  const files = {
    "a.ts": "import x, {\n  a, // why\n  b as c,\n} from './m';\nimport * as fs from 'fs';\nfunction own() {}\n",
    "b.cjs": 'const { a } = require("m");\n',
    "c.py": "import os, sys\nfrom . import (a,\n    b as c)\n",
    "d.go": "package d\n",
    "e.ts": "",
  };
  const root = folder(files);
  const before = tree(root);
  const { code } = openSdk(root);
  for (const [file, statement] of [
    ["a.ts", 'import { b as c, type a } from "./m"'],
    ["a.ts", 'import x from "./m"; import * as fs from "fs"'],
    ["b.cjs", "const {a} = require('m')"],
    ["c.py", "\n    import sys\n    from . import b as c\n"],
  ])
    expect.soft(await code.addImport(file, statement)).toEqual({ files: [], occurrences: 0 });
  for (const [paths, statement, message] of [
    [["e.ts", "a.ts"], 'import { a } from "other";', "the name a is taken, at a.ts:1"],
    ["a.ts", 'import { own } from "other";', "the name own is taken, at a.ts:6"],
    ["a.ts", 'import { z from "z";', "is not an import"],
    ["a.ts", 'import z from "z"; z();', "is not an import"],
    [["e.ts", "c.py"], 'import z from "z";', "is not an import that c.py can have"],
    ["b.cjs", 'import z from "z";', "is CommonJS"],
    ["d.go", 'import "fmt"', "is not JavaScript, TypeScript or Python"],
    [["e.ts", "gone.ts"], 'import z from "z";', "gone.ts"],
  ])
    await expect.soft(code.addImport(paths, statement), statement).rejects.toThrow(message);
  expect(tree(root)).toEqual(before);

  await code.addImport("a.ts", 'import x, { a, d } from "./m";');
  await code.addImport("b.cjs", 'const { a, d: e } = require("m");');
  await code.addImport("c.py", "from . import a, d");
  expect(text(root, "a.ts")).toContain("'fs';\nimport { d } from \"./m\";\nfunction");
  expect(text(root, "b.cjs")).toBe(`${files["b.cjs"]}const { d: e } = require("m");\n`);
  expect(text(root, "c.py")).toBe(`${files["c.py"]}from . import d\n`);
});

test("edits by name share a prompt with pending changes, and work in transactions, forks and undo", async () => {
  const root = repository({ "a.js": "/** Doc. */\nfunction f() {}\nfunction g() {}\n" });
  const before = tree(root);
  const asked = [];
  const { run, value } = open(root, {
    permission: { edit: "ask" },
    ask: async ({ patterns }) => asked.push(patterns) > 0,
  });
  const both = `Promise.all([code.edit("f", "const f = 1;"), code.edit("g", ""), code.addImport("a.js", 'import "x";')])`;
  const after = 'import "x";\n\nconst f = 1;\n';

  const { notes } = await run(
    `await write("b.js", "let h = 1;\\n"); await code.edit("h", "let h = 2;"); await ${both}`,
  );
  expect([text(root, "a.js"), text(root, "b.js"), asked.length]).toEqual([after, "let h = 2;\n", 1]);
  expect(notes).toContain("code.edit also replaced the comment or decorators above f, and the new text has none.");
  await value("await fs.undo()");
  expect(tree(root)).toEqual(before);

  const failed = await run(`await fs.transaction(async () => { await ${both}; throw new Error("no"); })`);
  expect(failed.error.message).toContain("no");
  expect(await value(`(await fork(async () => { await ${both}; return read("a.js"); })).value`)).toBe(after);
  expect(tree(root)).toEqual(before);
  expect(await value('help("code")')).toMatch(/edit\(name.*addImport\(paths/s);
});

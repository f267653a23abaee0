import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { open } from "../../../support/fixtures.js";
import { needs } from "../../../support/machine.js";
import { text, tree } from "../../../support/project.js";
import { places, projectWith, typescript5 } from "./projects.js";

const compilerOptions = { strict: true, module: "preserve", moduleResolution: "bundler", types: [] };
const tsconfig = JSON.stringify({ compilerOptions, include: ["src"] });

/** Each row is a line before the move, and the line after it if that differs. */
const before = (rows) => rows.map(([line]) => `${line}\n`).join("");
const after = (rows) => rows.map((row) => `${row.at(-1)}\n`).join("");

describe.for(["no TypeScript", "TypeScript 5"])("with %s", (version) => {
  test("a move mends assets, mocks, URLs and references, in the file and to it", async (context) => {
    needs(context, typescript5);
    const card = [
      ['/// <reference path="env.d.ts" />', '/// <reference path="../env.d.ts" />'],
      ['import "./card.css";', 'import "../card.css";'],
      ['import logo from "./logo.svg?url";', 'import logo from "../logo.svg?url";'],
      ['import { rate } from "./rates";', 'import { rate } from "../rates";'],
      ['vi.mock("./rates");', 'vi.mock("../rates");'],
      ["jest.requireActual('./rates.js');", "jest.requireActual('../rates.js');"],
      ['require.resolve("./rates");', 'require.resolve("../rates");'],
      ['new URL("logo.svg", import.meta.url);', 'new URL("../logo.svg", import.meta.url);'],
      ['new URL("../dist/", import.meta.url);', 'new URL("../../dist/", import.meta.url);'],
      [`import(\`./locales/\${rate}.js\`);`, `import(\`../locales/\${rate}.js\`);`],
      ['new URL("..", import.meta.url);', 'new URL("../../", import.meta.url);'],
      ['new URL("https://example.com/card", import.meta.url);'],
      ['export const card = [logo, "./no-such-file", "../", "."];'],
    ];
    const mocks = [
      ['vi.mock("./card");', 'vi.mock("./ui/tile");'],
      ['vi.mock("./card.js");', 'vi.mock("./ui/tile.js");'],
      ['new URL("./card.ts", import.meta.url);', 'new URL("./ui/tile.ts", import.meta.url);'],
      ['export const page = import("./card");', 'export const page = import("./ui/tile");'],
    ];
    const root = projectWith(version, {
      "tsconfig.json": tsconfig,
      "package.json": '{ "exports": { "./src/card.ts": "./src/card.ts" }, "main": "src/card.ts" }',
      "README.md": "[The card](src/card.ts#L1)\n",
      "src/env.d.ts":
        'declare module "*.css";\ndeclare module "*?url";\ndeclare const vi: any, jest: any, require: any;\n',
      "src/card.css": "a { background: url(./logo.svg); }\n",
      "src/logo.svg": "<svg/>",
      "src/rates.ts": "export const rate = 1;\n",
      "src/card.ts": before(card),
      "src/card.test.ts": before(mocks),
    });
    const { value } = open(root, { timeout: 110_000 });
    const { remaining } = await value('code.move("src/card.ts", "src/ui/tile.ts")');
    expect(text(root, "src/ui/tile.ts")).toBe(after(card));
    expect(text(root, "src/card.test.ts")).toBe(after(mocks));
    expect(text(root, "README.md")).toBe("[The card](src/ui/tile.ts#L1)\n");
    expect(text(root, "package.json")).toBe(
      '{ "exports": { "./src/card.ts": "./src/ui/tile.ts" }, "main": "src/ui/tile.ts" }',
    );
    // The export's public name stays.
    expect(places(remaining)).toEqual(["package.json:1"]);

    await value('code.move("src/card.css", "src/ui/tile.css")');
    expect(text(root, "src/ui/tile.ts")).toContain('import "./tile.css";');
    expect(text(root, "src/ui/tile.css")).toContain("url(../logo.svg)");
  });

  test("a move that would add an error changes nothing, and an old error does not stop one", async (context) => {
    needs(context, typescript5);
    const root = projectWith(version, {
      "tsconfig.json": JSON.stringify({ compilerOptions: { ...compilerOptions, jsx: "preserve" }, include: ["src"] }),
      "src/cast.ts": 'import { one } from "./one";\nexport const cast = <number>one;\n',
      "src/one.ts": "export const one = 1;\nexport const wrong: string = one;\n",
      "src/app.ts": '\ufeffimport { cast } from "./cast";\r\ncast;\r\n',
    });
    const { run, value } = open(root, { timeout: 110_000 });
    const untouched = tree(root, "src/");
    const { error, changes, output } = await run('code.move("src/cast.ts", "src/new/folder/cast.tsx")');
    expect(error?.message, output).toMatch(/would cause an error at src\/new\/folder\/cast\.tsx:\d/);
    expect([tree(root, "src/"), changes]).toEqual([untouched, []]);
    expect(output).not.toContain("[Changes]");
    await value('code.move("src/one.ts", "src/new/one.ts")');
    expect(text(root, "src/cast.ts")).toContain('"./new/one"');
  });
});

test("a program runs as before, whether its paths start at its own folder or at the working folder", async () => {
  const main = [
    ['const { readFileSync: read } = require("node:fs"), path = require("node:path");'],
    ['const label = "./data/a.txt";'],
    ['const texts = [read("./data/a.txt"), read("data/a.txt"), read(label), label,'],
    ['read(path.join(__dirname, "data", "a.txt")),', 'read(path.join(__dirname, "..", "..", "data", "a.txt")),'],
    ['read(__dirname + "/data/a.txt"),', 'read(__dirname + "/../../data/a.txt"),'],
    [`read(\`\${__dirname}/data/a.txt\`),`, `read(\`\${__dirname}/../../data/a.txt\`),`],
    ['read(require.resolve("./lib/load")).length > 0,', 'read(require.resolve("../../lib/load")).length > 0,'],
    ['require("./lib/" + "load")];', 'require("../../lib/" + "load")];'],
    ["console.log(texts.join());"],
    ["exports.folder = __dirname;"],
  ];
  const load = [
    ['const fs = require("fs"), { join } = require("path");'],
    ["const here = __dirname;"],
    ['module.exports = [fs.readFileSync("./data/a.txt"), fs.readFileSync(join(here, "data/a.txt")),'],
    ['fs.readFileSync(join(here, "../data/a.txt"))];', 'fs.readFileSync(join(here, "../../data/a.txt"))];'],
  ];
  const { root, value } = open({
    "main.js": before(main),
    "lib/load.js": before(load),
    "lib/data/a.txt": "inner",
    "data/a.txt": "outer",
  });
  const printed = (file) => execFileSync(process.execPath, [file], { cwd: root, encoding: "utf8" });
  const expected = printed("main.js");

  const { remaining } = await value('code.move("main.js", "tools/bin/main.js")');
  expect(text(root, "tools/bin/main.js")).toBe(after(main));
  expect(remaining.map(({ line }) => line).sort((a, b) => a - b)).toEqual([2, 3, 10]);
  await value('code.move("lib", "src/core")');
  expect(text(root, "src/core/load.js")).toBe(after(load));
  expect(printed("tools/bin/main.js")).toBe(expected);
});

test("what remains of a move is the paths that lead to the old place, and prose comes last", async () => {
  const { root, run } = open({
    "tsconfig.json": tsconfig,
    "README.md": 'See src/utils/html.ts.\nimport { raw } from "site/utils/html";\nServe text/html from index.html.\n',
    "jsr.json": '{ "exports": {\n"./html": "./src/utils/html.ts"\n} }\n',
    "package.json": '{ "scripts": { "try": "tsx src/utils/html.ts" },\n"main": "./dist/utils/html.js" }\n',
    "src/utils/html.ts": "export const raw = 1;\n",
    "src/helper/html.ts": 'export { raw } from "../utils/html";\n',
    "src/helper/page.ts": `import "./html";\n${'console.log("<html></html>", "text/html");\n'.repeat(298)}`,
  });
  const { result, output } = await run('code.move("src/utils/html.ts", "src/lib/utils/html.ts")');
  expect(places(result.remaining)).toEqual(["package.json:1", "package.json:2", "README.md:1", "README.md:2"]);
  expect(text(root, "jsr.json")).toContain('"./html": "./src/lib/utils/html.ts"');
  expect(output.length).toBeLessThan(700);
});

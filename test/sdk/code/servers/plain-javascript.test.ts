import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { open } from "../../../support/fixtures.js";
import { needs } from "../../../support/machine.js";
import { text } from "../../../support/project.js";
import { places, projectWith, typescript5 } from "./projects.js";

const lines = (...rows) => `${rows.join("\n")}\n`;

test.for(["no TypeScript", "TypeScript 5"])(
  "with %s, unchecked JavaScript has its unresolved names and imports reported, and no more",
  async (version, context) => {
    if (version === "TypeScript 5") needs(context, typescript5);
    const root = projectWith(version, {
      "lib.mjs": "export const one = 1;\nexport class Option {}\n",
      "old.cjs": "exports.one = 1;\n",
      "whole.cjs": "const one = 1;\nmodule.exports = { one };\n",
      "look.css": "",
      "mixed.cjs": "module.exports = class {};\nmodule.exports.extra = 1;\n",
      "fine.cjs": 'const { extra } = require("./mixed.cjs");\n',
      "fine.test.mjs": lines(
        'import fs from "node:fs";',
        'import path from "path";',
        'import "./look.css";',
        "/* global injected */",
        "/** @param {Unknown} a @returns {import('./absent').T} */",
        "export const f = (a) => [a, fs, path, injected, process.argv, Buffer, typeof define === 'function' && define];",
        "let n = 1; n = 'text'; n.nothing; f(1, 2, 3); describe('x', () => expect(n));",
      ),
      "broken.mjs": lines(
        "#!/usr/bin/env node",
        'import { two } from "./lib.mjs";',
        'import gone from "./gone.mjs";',
        'import * as lib from "./lib.mjs";',
        "export const a = helper(two, gone);",
        "export const b = { short };",
        "lib.three();",
        "export { absent };",
        "path.join('a');",
        "new Option();",
        "context.run();",
        "__dirname;",
      ),
      "broken.cjs": lines(
        'const { two } = require("./old.cjs");',
        'const { three } = require("./whole.cjs");',
        'const gone = require("./gone.cjs");',
        "exports.a = helper(two, three, gone, __dirname);",
      ),
    });
    const found = await open(root, { timeout: 110_000 }).value("code.diagnostics()");
    expect(places(found), JSON.stringify(found)).toEqual([
      ...[1, 2, 3, 4].map((line) => `broken.cjs:${line}`),
      ...[2, 3, 5, 6, 7, 8, 9, 10, 11, 12].map((line) => `broken.mjs:${line}`),
    ]);
    expect(found[3]).toMatchObject({ column: 13, code: 2304 });
  },
);

test("a move mends paths that start at a constant, and lists first those that it cannot resolve", async () => {
  const main = lines(
    'import { readFileSync as read } from "node:fs";',
    'import path from "node:path";',
    'import { fileURLToPath } from "node:url";',
    "const here = path.dirname(fileURLToPath(import.meta.url));",
    'const ROOT = path.resolve(here, ".."), UP = path.dirname(here), BASE = new URL("..", import.meta.url);',
    'const DIR = path.join(ROOT, "assets");',
    "const paths = [path.join(ROOT, 'assets/a.txt'), path.join(UP, 'assets', 'a.txt'), ROOT + '/assets/a.txt',",
    `  \`\${fileURLToPath(BASE)}assets/a.txt\`, new URL("assets/a.txt", BASE), path.join(DIR, "a.txt")];`,
    'console.log(paths.map((each) => read(each, "utf8")).join(""));',
  );
  const other = lines(
    'const { join } = require("path"), ROOT = join(__dirname, "..");',
    'exports.a = (ROOT) => join(ROOT, "assets", "a.txt");',
    `exports.b = (base) => \`\${base}/assets\`;`,
    'exports.c = (app) => app.static("assets");',
    'exports.d = (kind) => kind === "assets";',
  );
  const { root, value } = open({
    "README.md": "See assets/a.txt.\n",
    "ci.yml": "run: cat assets/a.txt\n",
    "assets/a.txt": "a",
    "lib/main.mjs": main,
    "lib/other.cjs": other,
  });
  const output = (file) => execFileSync(process.execPath, [file], { cwd: root, encoding: "utf8" });
  const { remaining } = await value('code.move("assets", "static")');
  expect(text(root, "lib/main.mjs")).toBe(main.replaceAll("assets", "static"));
  expect(text(root, "lib/other.cjs")).toBe(other);
  expect(places(remaining)).toEqual([...[2, 3, 4].map((line) => `lib/other.cjs:${line}`), "ci.yml:1", "README.md:1"]);
  await value('await code.move("static/a.txt", "texts/b.txt"); await code.move("lib/main.mjs", "bin/deep/main.mjs")');
  expect(output("bin/deep/main.mjs")).toBe("aaaaaa\n");
});

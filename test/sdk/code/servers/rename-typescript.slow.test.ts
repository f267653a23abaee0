import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { open } from "../../../support/fixtures.js";
import { needs, packageRoot } from "../../../support/machine.js";
import { text, tree } from "../../../support/project.js";
import { fakeLsp, places, projectWith, typescript5 } from "./projects.js";

const timeout = 240_000;
const compilerOptions = { strict: true, module: "nodenext", lib: ["es2022"], types: [], skipLibCheck: true };
const tsconfig = (more) => JSON.stringify({ compilerOptions: { ...compilerOptions, ...more }, include: ["src"] });

const library = {
  "package.json": '{ "type": "module" }',
  "tsconfig.json": tsconfig(),
  "src/jobs.ts": `export interface Job { run(): number }
export interface Task { run(): number }
export class Both implements Job, Task { run() { return 1; } }
export class Other implements Task { run() { return 2; } idle() {} }
export class Kid extends Other { run() { return 3; } pause() {} }
export class Stranger { run() { return 4; } toJSON() { return 1; } }
export class Names extends Array<string> { join() { return ""; } }
export class Duck { quack() {} swim() {} dive() {} }
export class Goose { quack() {} }
export const noise = (bird: any) => [bird.quack(), bird.swim()];
`,
  "src/diver.ts": "export const send = (diver: { dive(): void }) => diver;\n",
  "src/pond.ts": 'import { send } from "./diver.js";\nimport { Duck } from "./jobs.js";\nsend(new Duck());\n',
  "src/raw.ts": "export const raw = 1;\nexport class Req { raw = 2; }\nexport function total() {}\n",
  "src/use.ts": `import { raw, Req } from "./raw.js";\nconst req = new Req();\nraw; // raw\n${"req.raw;\n".repeat(120)}`,
  "src/star.ts": "export interface Tax { rate: number }\n",
  "src/index.ts": 'export { total } from "./raw.js";\nexport * from "./star.js";\n',
  "src/app.ts": 'import { type Tax, total } from "./index.js";\ntotal();\nexport const tax: Tax = { rate: 1 };\n',
  "src/raw.test.ts": `import * as all from "./raw.js";
declare const vi: any;
vi.mock("./raw.js", () => ({ total: vi.fn() }));
vi.spyOn(all, "total");
`,
};

const workspace = {
  ".gitignore": "dist\nnode_modules\n",
  "package.json": '{ "workspaces": ["packages/*"] }',
  "packages/lib/package.json": '{ "name": "lib", "type": "module", "exports": "./dist/index.js" }',
  "packages/lib/tsconfig.json": tsconfig({ declaration: true, outDir: "dist", rootDir: "src" }),
  "packages/lib/src/index.ts": 'export { total } from "./sum.js";\nexport * from "./cart.js";\n',
  "packages/lib/src/sum.ts": "export function total() { return 1; }\n",
  "packages/lib/src/cart.ts": "export class Cart { empty() {} }\n",
  "packages/app/package.json": '{ "name": "app", "type": "module" }',
  "packages/app/tsconfig.json": tsconfig({ noEmit: true, noImplicitOverride: true }),
  "packages/app/src/main.ts": `import { Cart, total } from "lib";
class Big extends Cart { override empty() {} }
new Big().empty();
total();
`,
};

const typings = `export class Help { width: number; term(): string; title(): string; usage(): string; wrap(): void }
export interface Options { pad(): void }
export function create(): Help;
`;
const plain = {
  "package.json":
    '{ "name": "plain", "main": "index.js", "exports": { "types": "./typings/index.d.ts", "default": "./index.js" } }',
  "typings/index.d.ts": typings,
  "lib/help.js": `class Help {
  constructor() { this.width = 1; }
  term() { return "term"; }
  title() { return "t"; }
  usage() { return this.title() + this.width; }
  wrap() {}
  pad() {}
}
exports.Help = Help;
`,
  "lib/mark.js": 'function mark() { return "!"; }\nmodule.exports = { mark };\n',
  "lib/tool.js": "function tool() {}\nexports.tool = tool;\n",
  "index.js": `const { Help } = require("./lib/help.js");
exports.Help = Help;
exports.shared = new Help();
exports.create = (overrides) => Object.assign(new Help(), overrides);
`,
  "main.mjs": `import { create, Help, shared } from "./index.js";
import lib from "./lib/help.js"; import { mark } from "./lib/mark.js";
create({ term: () => "mine", usage: "data" });
create({ "wrap"() {} });
const own = { title: () => "own" };
const merged = Object.assign(new Help(), { title: () => "merged" });
console.log(own.title(), merged.usage(), new lib.Help().usage(), shared.usage(), mark());
`,
  "late.js": 'const load = (name) => require(name);\nload("./lib/tool.js").tool();\n',
};

describe.for(["no TypeScript", "TypeScript 5"])("with %s", (version) => {
  test("a rename takes the whole family or nothing, counts namesakes, and can keep exports", {
    timeout,
  }, async (context) => {
    needs(context, typescript5);
    const { root, run, value } = open(projectWith(version, library), { timeout });
    for (const [call, reason] of [
      ['"Kid.pause", "idle"', /idle is taken/],
      ['"Names.join", "glue"', /not the project's own code|library/],
      ['"Stranger.toJSON", "plain"', /calls toJSON by that name/],
      ['"Duck.quack", "speak"', /jobs.ts:10, the type of bird is not known/],
      ['"Duck.dive", "plunge"', /at src\/pond.ts:3, it would cause an error/],
    ])
      expect((await run(`code.rename(${call})`)).error?.message, call).toMatch(reason);
    for (const [name, before] of Object.entries(library)) expect(text(root, name)).toBe(before);

    expect(await value('code.rename("Job.run", "start")')).toMatchObject({
      occurrences: 5,
      remaining: [],
      unrelated: 1,
    });
    expect(await value('code.rename("Kid.start", "begin")')).toMatchObject({ occurrences: 5, remaining: [] });
    await value('code.rename("Duck.swim", "paddle")');
    expect(text(root, "src/jobs.ts")).toContain("bird.paddle()");

    const raw = await value('code.rename("raw", "plain", { file: "src/raw.ts", line: 1 })');
    expect(places(raw.remaining).filter((place) => place.startsWith("src/use.ts"))).toEqual(["src/use.ts:3"]);
    expect(raw.unrelated).toBeGreaterThan(120);

    const { notes } = await run('await code.rename("total", "sum"); await code.rename("Tax", "Levy")');
    expect(notes).toEqual(["total", "Tax"].map((name) => expect.stringMatching(`src/index.ts.*keeps ${name}`)));
    expect(text(root, "src/raw.test.ts")).toBe(library["src/raw.test.ts"].replaceAll("total", "sum"));
    await value("fs.undo()");
    for (const names of ['"total", "sum"', '"Tax", "Levy"'])
      expect(places((await value(`code.rename(${names}, { keepExports: true })`)).remaining).join()).not.toContain(
        "index.ts",
      );
    expect(text(root, "src/index.ts")).toBe(
      'export { sum as total } from "./raw.js";\nexport * from "./star.js";\nexport type { Levy as Tax } from "./star.js";\n',
    );
    expect(text(root, "src/app.ts")).toBe(library["src/app.ts"]);
    expect(await value("code.diagnostics()")).toEqual([]);
  });

  test("in JavaScript, untyped keys, CommonJS exports and typings follow a rename, or it is refused", {
    timeout,
  }, async (context) => {
    needs(context, typescript5);
    const { root, run, value } = open(projectWith(version, plain), { timeout });
    for (const [call, reason] of [
      ['"Help.term", "label", { file: "lib/help.js" }', /main.mjs:3, an object has the key term/],
      ['"Help.term", "label", { file: "typings/index.d.ts" }', /main.mjs:3, an object has the key term/],
      ['"Help.wrap", "fold", { file: "lib/help.js" }', /main.mjs:4, an object has the key wrap/],
      ['"Help.pad", "fill"', /index.d.ts:2, the typings have a pad/],
      ['"Options.pad", "fill"', /help.js:7, this pad may or may not/],
      ['"overrides", "more"', /Parameters and imports cannot be chosen/],
    ])
      expect((await run(`code.rename(${call})`)).error?.message, call).toMatch(reason);

    await value('code.rename("Help.title", "heading", { file: "lib/help.js" })');
    await value('code.rename("Help.usage", "synopsis", { file: "typings/index.d.ts" })');
    await value('code.rename("Help.width", "columns", { file: "typings/index.d.ts" })');
    await value('code.rename("create", "make", { file: "typings/index.d.ts" })');
    await value('code.rename("Help", "Guide", { file: "lib/help.js" })');
    expect(text(root, "typings/index.d.ts")).toContain("class Guide");
    await value('code.rename("Guide", "Manual", { file: "typings/index.d.ts" })');
    await value('code.rename("mark", "sign")');
    const kept = await value('code.rename("Manual", "Book", { file: "lib/help.js", keepExports: true })');
    expect(kept.remaining).toEqual([]);
    expect(text(root, "index.js")).toContain("exports.Manual = Book;");
    expect(text(root, "lib/help.js")).toContain("this.columns = 1");
    expect(text(root, "typings/index.d.ts")).toBe(
      typings
        .replaceAll("Help", "Manual")
        .replace("title", "heading")
        .replace("usage", "synopsis")
        .replace("width", "columns")
        .replace("create", "make"),
    );
    expect(text(root, "main.mjs")).toContain('const own = { title: () => "own" }');
    expect(execFileSync(process.execPath, ["main.mjs"], { cwd: root, encoding: "utf8" })).toBe("own merged1 t1 t1 !\n");

    const { notes } = await run('code.rename("tool", "helper", { line: 1 })');
    expect(notes.join()).toContain("kept tool as the exported name at lib/tool.js:2");
    execFileSync(process.execPath, ["late.js"], { cwd: root });
  });

  test("the packages that import a build follow a rename, and the build is left to be rebuilt", {
    timeout,
  }, async (context) => {
    needs(context, typescript5);
    const root = projectWith(version, workspace);
    mkdirSync(join(root, "node_modules"), { recursive: true });
    symlinkSync("../packages/lib", join(root, "node_modules/lib"));
    const build = (name) =>
      execFileSync(join(packageRoot, "node_modules/.bin/tsc"), ["-p", `packages/${name}`], { cwd: root });
    build("lib");
    const built = tree(root, "packages/lib/dist/");
    const { run, value } = open(root, { timeout });

    expect((await run('code.rename("total", "sum")')).notes.join()).toContain("Rebuild packages/lib");
    await value('code.rename("Cart.empty", "clear")');
    const main = workspace["packages/app/src/main.ts"].replaceAll("total", "sum").replaceAll("empty", "clear");
    expect(text(root, "packages/app/src/main.ts")).toBe(main);
    expect(tree(root, "packages/lib/dist/")).toEqual(built);
    expect((await run('code.rename("sum", "add")')).error.message).toContain('imported from "lib"');
    build("lib");

    await value('code.rename("Big.clear", "reset")');
    expect(text(root, "packages/lib/src/cart.ts")).toContain("reset()");
    await value('code.rename("Cart", "Basket", { keepExports: true })');
    expect(text(root, "packages/app/src/main.ts")).toBe(main.replaceAll("clear", "reset"));
    build("lib");
    build("app");
  });
});

test("two successive edits of one file are made in order", async () => {
  const { root, value } = open({ "a.rb": "def save; save\nend\n" }, { lsp: fakeLsp("steps") });
  expect(await value('code.rename("save", "persist")')).toMatchObject({ occurrences: 2 });
  expect(text(root, "a.rb")).toBe("def persist; persist\nend\n");
});

import { chmodSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { open } from "../../../support/fixtures.js";
import { needs } from "../../../support/machine.js";
import { put, text, tree } from "../../../support/project.js";
import { places, projectWith, shop, typescript5 } from "./projects.js";

const sources = (root) => ({ ...tree(root, "src/"), ...tree(root, "test/") });
const loader = `{ file: "src/users/load.ts" }`;

describe.for(["TypeScript 7", "TypeScript 5"])("with the project's %s", (version) => {
  function openProject(context, files) {
    needs(context, typescript5);
    return open(projectWith(version, files), { timeout: 110_000 });
  }

  test("a rename follows re-exports into the tests, spares namesakes, shows what is left, and is one undo", async (context) => {
    const { root, run, value } = openProject(context, { ...shop, "CHANGELOG.md": "Added loadUser.\n" });
    const before = sources(root);
    expect(places(await value(`code.references("loadUser", ${loader})`))).toEqual([
      ...["src/app.ts:1", "src/app.ts:2", "src/index.ts:1", "src/index.ts:2", "src/users/index.ts:1"],
      ...["test/load.test.ts:2", "test/load.test.ts:3", "test/load.test.ts:4"],
    ]);
    const { notes } = await run(`code.references("loadUser", ${loader})`);
    expect(notes).toEqual([expect.stringContaining("left out 4 other lines with that word: src/app.ts:3")]);
    const renamed = await run(`await code.rename("loadUser", "fetchUser", ${loader}); return 1;`);
    expect(renamed.output).toContain("code.rename left 3 lines with loadUser, in remaining: src/app.ts:2");
    for (const file of ["src/users/load.ts", "src/users/index.ts", "src/index.ts", "test/load.test.ts"])
      expect(text(root, file)).toBe(shop[file].replaceAll("loadUser", "fetchUser"));
    expect(text(root, "src/app.ts")).toBe(
      'import { fetchUser } from "./index.js";\nexport const api = { loadUser: fetchUser };\napi.loadUser();\n',
    );
    expect(text(root, "src/cache.ts")).toBe(shop["src/cache.ts"]);
    expect(await value("code.diagnostics()")).toEqual([]);
    await value("fs.undo()");
    expect(sources(root)).toEqual(before);
    expect(await value(`code.rename("Cache.loadUser", "Cache.lookUp")`)).toMatchObject({
      files: ["src/cache.ts"],
      occurrences: 1,
    });
  });

  test("a call on an untyped value is shown before the prose, strings and comments that have its name", async (context) => {
    const { run } = openProject(context, {
      "README.md": "Call version.compare().\n".repeat(9),
      "src/a.ts": `${'console.log("Version.compare"); // or this.compare\n'.repeat(9)}export class Version { compare() {} }\n`,
      "src/z.ts": "export const newest = (version: any) => version.compare();\n",
    });
    const { notes } = await run('code.references("Version.compare")');
    expect(notes).toEqual([expect.stringContaining("that word: src/z.ts:1")]);
    // It may as well be a Buffer's.
    const { error } = await run('code.rename("Version.compare", "compareTo")');
    expect(error.message).toContain("at src/z.ts:1, the type of version is not known");
  });

  test("a rename sees what was edited between runs, and not what a run only planned", async (context) => {
    const { root, run, value } = openProject(context, shop);
    await value(`code.rename("loadUser", "fetchUser", ${loader})`);
    put(root, { "src/app.ts": `// moved down\n${text(root, "src/app.ts")}fetchUser();\n` });
    await value('fs.transaction(async () => { await write("src/app.ts", ""); throw 0 }).catch(() => {})');
    await value(`await edit("src/index.ts", /^/, "\\n\\n"); await code.rename("fetchUser", "getUser", ${loader})`);
    expect(text(root, "src/app.ts")).toMatch(/^\/\/ moved down\nimport { getUser }.*\ngetUser\(\);\n$/s);
    await value("fs.undo()");
    expect((await run(`code.rename("fetchUser", "readUser", ${loader})`)).result.remaining).toEqual([]);
    expect(await value("code.diagnostics()")).toEqual([]);
  });

  test("what a rename leaves is found in a file of any size", async (context) => {
    const { value } = openProject(context, { ...shop, "notes.txt": `${"filler\n".repeat(200_000)}see loadUser\n` });
    const { remaining } = await value(`code.rename("loadUser", "fetchUser", ${loader})`);
    expect(places(remaining)).toEqual(expect.arrayContaining(["notes.txt:200001", "src/app.ts:2"]));
  });

  test("a name that is taken, shadowed or reserved is refused, and one that is only used elsewhere is not", async (context) => {
    const { root, run, value } = openProject(context, {
      ...shop,
      "src/names.ts": [
        'import { loadUser } from "./users/load.js";',
        "export const twice = () => 2;",
        "export function inner(shadow: () => number) { return loadUser() + shadow(); }",
        'export const global = parseInt("1");',
        "class Base { open() {} }",
        "export class Door extends Base { unlock() {} }",
      ].join("\n"),
    });
    const before = sources(root);
    for (const taken of ["base", "twice", "shadow", "parseInt"]) {
      const { error } = await run(`await code.rename("loadUser", "${taken}", ${loader})`);
      expect(error, taken).toMatchObject({
        code: "INVALID_ARGUMENT",
        message: expect.stringMatching(`${taken} is taken: .*src/.*:\\d`),
      });
    }
    expect((await run(`await code.rename("loadUser", "class", ${loader})`)).error.message).toContain("is reserved");
    expect((await run(`await code.rename("Door.unlock", "open")`)).error.message).toContain("open is taken");
    expect(sources(root)).toEqual(before);
    await value(`code.rename("loadUser", "unlock", ${loader})`);
    expect(text(root, "src/names.ts")).toContain("return unlock() + shadow()");
  });

  test("a file and a folder move with their imports mended both ways, and undo puts them back", async (context) => {
    const { root, run, value } = openProject(context, {
      ...shop,
      "src/users/notes.txt": "kept",
      "README.md": "See src/users/load.ts\n",
    });
    chmodSync(join(root, "src/users/load.ts"), 0o755);
    const before = sources(root);
    const moved = await value(`code.move("src/users/load.ts", "src/data/deep/load.ts")`);
    expect(moved).toMatchObject({
      files: ["src/data/deep/load.ts", "src/users/index.ts", "test/load.test.ts"],
      occurrences: 3,
    });
    expect(places(moved.remaining)).toEqual(["README.md:1"]);
    expect(text(root, "src/data/deep/load.ts")).toContain('from "../../base.js"');
    expect(statSync(join(root, "src/data/deep/load.ts")).mode & 0o777).toBe(0o755);
    expect(await value("code.diagnostics()")).toEqual([]);
    await value("fs.undo()");
    expect(sources(root)).toEqual(before);

    await value(`code.move("src/users", "src/lib/people")`);
    expect(existsSync(join(root, "src/users"))).toBe(false);
    expect(text(root, "src/lib/people/index.ts")).toBe(shop["src/users/index.ts"]);
    expect(text(root, "test/load.test.ts")).toContain('"../src/lib/people/load.js"');
    expect(await value("code.diagnostics()")).toEqual([]);
    await value("fs.undo()");
    expect(sources(root)).toEqual(before);

    const failed = await run(
      `await fs.transaction(async () => { await code.move("src/users", "src/x/y"); throw new Error("no"); })`,
    );
    expect(failed.error.message).toContain("no");
    expect(sources(root)).toEqual(before);
  });

  test("the server hears of what a script, a command and a person change, add and delete", async (context) => {
    const { root, run, value } = openProject(context, { ...shop, "loose.ts": "export const wrong: string = 1;" });
    const errors = async (first) => places(await value(`${first}; return code.diagnostics("src/users/load.ts")`));
    expect(await errors("")).toEqual([]);
    expect(await errors(`await bash("sed -i s/base/root/ src/base.ts")`)).toEqual(["src/users/load.ts:1"]);
    expect(await errors(`await edit("src/users/load.ts", "{ base }", "{ root as base }")`)).toEqual([]);
    expect(await errors(`await bash("mv src/base.ts src/gone.txt")`)).toEqual(["src/users/load.ts:1"]);
    put(root, { "src/base.ts": "export const root = 1;" });
    expect(await errors("")).toEqual([]);
    put(root, { "src/users/load.ts": "export function loadUser(unused?: string) {}" });
    expect(await errors("")).toEqual([]);
    await value(`edit("tsconfig.json", '"strict"', '"noUnusedParameters"')`);
    const whole = await run("code.diagnostics()");
    expect(whole.result).toEqual([
      {
        file: "src/users/load.ts",
        line: 1,
        column: 26,
        severity: "error",
        message: expect.stringContaining("unused"),
        code: 6133,
      },
    ]);
    expect(whole.notes).toEqual([
      "code.diagnostics did not check 1 file (in no tsconfig.json; name one to check it): loose.ts.",
    ]);
    expect(places(await value(`code.diagnostics(["loose.ts"])`))).toEqual(["loose.ts:1"]);
  });

  test("an error in tsconfig.json is reported, and a clean result says how many files it checked", async (context) => {
    const config = '{\n  "compilerOptions": { "target": "Bogus", "types": ["absent"] }\n}';
    const { run, value } = openProject(context, {
      "tsconfig.json": config,
      "a.ts": "export {};",
      "b.ts": "export {};",
    });
    expect(await value("code.diagnostics()")).toMatchObject([
      { file: "tsconfig.json", line: 1, code: 2688 },
      { file: "tsconfig.json", line: 2, column: 34, code: 6046, message: expect.stringContaining("--target") },
    ]);
    const { result, notes } = await run('await write("tsconfig.json", "{}"); return code.diagnostics()');
    expect([result, notes]).toEqual([[], ["code.diagnostics checked 2 files and found no error."]]);
  });

  test("a component is renamed in its tags, and moved", async (context) => {
    const { root, value } = openProject(context, {
      "tsconfig.json": '{ "compilerOptions": { "jsx": "preserve", "strict": false } }',
      "card.tsx": "export const Card = () => <p>Card</p>;\n",
      "page.tsx": 'import { Card } from "./card";\nexport const page = <Card></Card>;\n',
    });
    expect(places(await value('code.references("Card")'))).toEqual(["page.tsx:1", "page.tsx:2"]);
    await value('await code.rename("Card", "Tile"); await code.move("card.tsx", "ui/tile.tsx")');
    expect(text(root, "ui/tile.tsx")).toBe("export const Tile = () => <p>Card</p>;\n");
    expect(text(root, "page.tsx")).toBe('import { Tile } from "./ui/tile";\nexport const page = <Tile></Tile>;\n');
    expect(await value("code.diagnostics()")).toEqual([]);
  });

  test("a rename changes only the name, in files as people save them", async (context) => {
    const using = (comment) => `import { total } from "./sum.js"; /* ${comment} */ total();\ntotal();`;
    const files = {
      "src/sum.ts": Buffer.from("\ufeff/* 😀 */ export function total() {}\r\n"),
      "src/crlf [1] é.ts": Buffer.from(using("😀 \u2028").replace("\n", "\r\n")),
      "src/latin1.ts": Buffer.from(using("café"), "latin1"),
      "src/utf16.ts": Buffer.from(`\ufeff${using("é")}`, "utf16le"),
    };
    const { root, value } = openProject(context, { "tsconfig.json": shop["tsconfig.json"], ...files });
    expect(await value(`code.rename("total", "grandTotal")`)).toMatchObject({ occurrences: 10, remaining: [] });
    for (const [name, before] of Object.entries(files)) {
      const encoding = name.includes("16") ? "utf16le" : "latin1";
      expect(readFileSync(join(root, name), encoding)).toBe(
        before.toString(encoding).replaceAll("total", "grandTotal"),
      );
    }
  });
});

describe.for(["no TypeScript", "TypeScript 5"])("a plain JavaScript project with %s", (version) => {
  test("is renamed and moved through require and import alike", async (context) => {
    needs(context, typescript5);
    const files = {
      "lib/users.js": "function loadUser() {}\nfunction other() {}\nmodule.exports = { other, loadUser };\n",
      "lib/app.js": 'const { loadUser } = require("./users");\nloadUser();\n',
      "test/users.js": 'const users = require("../lib/users");\nusers.loadUser();\n',
      "web/view.mjs": "export const show = () => {};\n",
      "web/page.mjs": 'import { show } from "./view.mjs";\nshow();\n',
    };
    const { root, value } = open(projectWith(version, files), { timeout: 110_000 });
    expect(places(await value(`code.references("loadUser", { file: "lib/users.js" })`))).toEqual([
      ...["lib/app.js:1", "lib/app.js:2", "lib/users.js:3", "test/users.js:2"],
    ]);
    const both = await value(`Promise.all([code.rename("loadUser", "fetchUser"), code.rename("show", "render")])`);
    expect(both.map(({ remaining }) => remaining)).toEqual([[], []]);
    for (const [name, before] of Object.entries(files))
      expect(text(root, name)).toBe(before.replaceAll("loadUser", "fetchUser").replaceAll("show", "render"));
    await value(`code.move("lib/users.js", "lib/data/people.js")`);
    expect(text(root, "lib/app.js")).toContain('require("./data/people")');
    expect(text(root, "test/users.js")).toContain('require("../lib/data/people")');
  });
});

test("what a rename leaves far along a line is shown, though the new name comes before it", async () => {
  const line = `export const save = 1; /* ${"x ".repeat(2_000)}save */\n`;
  const { value } = open({ "a.ts": line, "notes.md": "store, stored and saved\n" });
  const { remaining } = await value('code.rename("save", "store")');
  expect(remaining).toEqual([{ file: "a.ts", line: 1, content: expect.stringContaining("x save */") }]);
});

// On a disk that ignores case and Unicode's forms, a rule binds every spelling and undo gives a file its old name back.
import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { openProject } from "../../src/core/project.js";
import { spelled } from "../../src/core/spelling.js";
import { policyFor, ruleFor, spellingToAsk } from "../../src/policy/rules.js";
import { namedBy } from "../../src/policy/shell-names.js";
import { open } from "../support/fixtures.js";
import { mountDisk } from "../support/platforms/disk.js";
import { folder, git, put, repository, text, tree } from "../support/project.js";

let disk: { root: string; unmount(): Promise<void> } | undefined;
let whyNot: string | undefined;
beforeAll(async () => {
  if (existsSync(join(process.env.TEST_ROOT, "HOME"))) return;
  disk = await mountDisk().catch((error) => {
    if (process.env.CI === "true" && process.platform === "linux" && process.geteuid() === 0) throw error;
    whyNot = `no disk that ignores case can be mounted here: ${error.message}`;
  });
  // Forks lie among the caches.
  if (disk) Object.assign(process.env, { TEST_ROOT: disk.root, XDG_CACHE_HOME: join(disk.root, "caches") });
});
beforeEach(({ skip }) => skip(whyNot !== undefined, whyNot));
afterAll(() => disk?.unmount());

const [composed, decomposed] = ["caf\u00e9", "cafe\u0301"];
const files = {
  "button.ts": "export const a = 1;\n",
  "src/app.ts": "one\n",
  "src/deep/b.ts": "two\n",
  [composed]: "3",
};
const names = (root) => Object.keys(tree(root)).sort();
const codesOf = (calls) =>
  `const codes = []; for (const call of [${calls.map((call) => `() => ${call}`)}])
     codes.push(await call().then(() => "done", (error) => error.code)); return codes`;

const gitRename =
  "diff --git a/button.ts b/Button.ts\nsimilarity index 100%\nrename from button.ts\nrename to Button.ts\n";
const renames = [
  [
    "through another name",
    'await fs.move("button.ts", "x"); await fs.move("x", "Button.ts")',
    "button.ts",
    "Button.ts",
  ],
  ["by fs.move", 'await fs.move("button.ts", "Button.ts")', "button.ts", "Button.ts"],
  ["of a folder", 'await fs.move("src", "Src")', "src", "Src"],
  ["of its form", `await fs.move("${composed}", "${decomposed}")`, composed, decomposed],
  ["by patch", `await patch(${JSON.stringify(gitRename)})`, "button.ts", "Button.ts"],
  ["by git mv", "await $`git mv button.ts Button.ts`", "button.ts", "Button.ts"],
  ["by commands", "await $`mv button.ts x && mv x Button.ts`", "button.ts", "Button.ts"],
];
const renamedIn = (entries, from, to) =>
  Object.fromEntries(Object.entries(entries).map(([name, entry]) => [name.replace(new RegExp(`^${from}`), to), entry]));

test("a path is spelled as stored, as far as it exists", () => {
  const root = folder({ ...files, "123/Straße": "", яблоко: "" });
  const given = ["SRC/DEEP/B.TS", "SRC/New/x", decomposed.toUpperCase(), "123/STRASSE", "ЯБЛОКО"];
  const stored = ["src/deep/b.ts", "src/New/x", composed, "123/Straße", "яблоко"];
  expect(given.map((name) => spelled(join(root, name)))).toEqual(stored.map((name) => join(root, name)));
});

test("such a disk is also noticed where it is mounted inside a project that heeds case", ({ skip }) => {
  skip(!disk, "the folders above the test's own ignore case too");
  const root = folder(files);
  expect(openProject(dirname(disk.root)).ignoresCase).toBe(false);
  expect(spelled(join(root, "SRC/APP.TS"))).toBe(join(root, "src/app.ts"));
});

describe("a rename that changes only the spelling", () => {
  test.for(renames)("%s is made, undone, rolled back and applied from a fork", async ([, rename, from, to]) => {
    const { value, root } = open(repository(files));
    const before = tree(root);
    const after = renamedIn(before, from, to);

    await value(rename);
    expect(tree(root)).toEqual(after);
    expect((await value("await fs.undo()")).skipped).toEqual([]);
    expect(tree(root)).toEqual(before);
    expect(git(root, "status", "--porcelain")).toBe("");

    await value(`await fs.transaction(async () => { ${rename}; throw 1 }).catch(() => {})`);
    expect(tree(root)).toEqual(before);

    await value(`await (await fork(async () => { ${rename} })).apply()`);
    expect(tree(root)).toEqual(after);
    await value("await fs.undo()");
    expect(tree(root)).toEqual(before);
  });

  test("of a folder by a command, or of one that is moved by name, is undone", async () => {
    const { value, root } = open(repository({ ...files, "large/file": Buffer.alloc(17 * 2 ** 20) }));
    const before = names(root);
    await value('await fs.move("large", "Large"); await $`mv src x && mv x Src`');
    expect(names(root)).toEqual(expect.arrayContaining(["Large/file", "Src/deep/b.ts"]));
    expect((await value("await fs.undo()")).skipped).toEqual([]);
    expect(names(root)).toEqual(before);
  });

  test.for(['await fs.move("src", "Src")', "await $`mv src x && mv x Src`"])(
    "is undone around a later file: %s",
    async (rename) => {
      const { run, value, root } = open(repository(files));
      const before = tree(root);
      await value(`${rename}; await write("Src/app.ts", "changed"); await write("Src/made.ts", "")`);
      put(root, { "Src/deep/later.ts": "theirs" });
      const after = tree(root);
      const undo = await run("await fs.undo()");
      expect(undo.result.skipped, undo.output).toEqual([]);
      expect(tree(root)).toEqual({ ...before, "src/deep/later.ts": after["Src/deep/later.ts"] });
      await value(`await fs.undo("${undo.runId}")`);
      expect(tree(root)).toEqual(after);
    },
  );

  test("waits for one approval like any other change", async () => {
    const asked = [];
    const ask = async ({ permission }) => asked.push(permission) > 0;
    const { value, root } = open(files, { permission: { edit: "ask" }, ask });
    const seen = await value(`
      await fs.move("button.ts", "x"); await fs.move("x", "Button.ts");
      await fs.remove("src/app.ts"); await fs.move("src", "Src");
      await write("New.ts", "1"); await write("NEW.ts", "2");
      return [await read("new.ts"), await read("src/deep/B.ts")]`);
    expect([seen, asked]).toEqual([["2", "two\n"], ["edit"]]);
    expect(names(root)).toEqual(["Button.ts", "New.ts", "Src", "Src/deep", "Src/deep/b.ts", composed]);
  });

  test("by code.move mends the imports, and is undone", { tags: ["slow"] }, async () => {
    const { value, root } = open({
      "tsconfig.json": "{}",
      "button.ts": "export const a = 1;\n",
      "app.ts": 'import { a } from "./button";\nconsole.log(a);\n',
    });
    const before = tree(root);
    await value('await code.move("button.ts", "Button.ts")');
    expect(names(root)).toEqual(["Button.ts", "app.ts", "tsconfig.json"]);
    expect(text(root, "app.ts")).toContain('"./Button"');
    await value("await fs.undo()");
    expect(tree(root)).toEqual(before);
  });
});

test("new names that the disk decomposes, as HFS+ does, are undone and rolled back", async ({ skip }) => {
  skip(!disk, "the tests' own disk keeps each name as it is given");
  const decomposing = await mountDisk({ decomposes: true });
  onTestFinished(decomposing.unmount);
  const root = join(decomposing.root, "project");
  put(root, { a: "a", "large/file": Buffer.alloc(9 * 2 ** 20) });
  const { value } = open(root);
  const before = names(root);
  const make = `await write("${composed}/${composed}", "1"); await write("${composed}/${composed}", "2");
    await fs.move("a", "${composed}.txt"); await fs.move("large", "${composed}s")`;
  await value(make);
  expect(names(root)).toContain(`${decomposed}/${decomposed}`);
  expect([(await value("await fs.undo()")).skipped, names(root)]).toEqual([[], before]);
  await value(`await fs.transaction(async () => { ${make}; throw 1 }).catch(() => {})`);
  expect([names(root), text(root, "a")]).toEqual([before, "a"]);
});

test("undo writes over no file that has taken a name in another spelling", async () => {
  const { run, value, root } = open({ small: "old" });
  symlinkSync("small", join(root, "link"));
  await value('await fs.remove("small"); await fs.remove("link")');
  put(root, { SMALL: "the user's", LINK: "the user's" });
  const before = tree(root);
  const { result, output } = await run("await fs.undo()");
  expect(result.skipped).toEqual(["link", "small"]);
  expect(output).toMatch(/LINK, which is there.*SMALL, which is there/s);
  expect(tree(root)).toEqual(before);
});

test("all spellings of a file are one file to edits, patches and the journal", async () => {
  const { run, value, root } = open(repository(files));
  const before = tree(root);
  const update = (name, from, to) => `*** Update File: ${name}\n@@\n-${from}\n+${to}\n`;
  const twice = `*** Begin Patch\n${update("src/app.ts", "2", "3")}${update("src/App.ts", "3", "4")}*** End Patch`;
  const { output } = await run(`
    await write("SRC/APP.ts", "1\\n"); await edit("Src/app.TS", "1", "2"); await patch(${JSON.stringify(twice)});
    await write("SRC/new.ts", "")`);
  expect(output).not.toMatch(/SRC|Src|APP/);
  expect([text(root, "src/app.ts"), readdirSync(join(root, "src")).sort()]).toEqual([
    "4\n",
    ["app.ts", "deep", "new.ts"],
  ]);
  await value("await fs.undo()");
  expect(tree(root)).toEqual(before);
});

describe("rules", () => {
  const permission = {
    read: { "*.env": "deny", [`${composed}/*`]: "deny" },
    edit: { "src/*": "deny", "vendor/*": "deny", "*.lock": "deny" },
  };
  const secrets = { ".env": "needle", "other/PROD.ENV": "needle", [`${decomposed}/key`]: "needle", open: "needle" };

  test("bind every spelling, of files that exist or not, in the project and in a fork", async () => {
    const { value, root } = open(repository({ ...secrets, "src/a": "" }), { permission });
    const before = tree(root);
    const reads = [
      ".ENV",
      "other/PROD.ENV",
      "other/prod.env",
      `${decomposed}/key`,
      join(root.replace("project", "PROJECT"), ".Env"),
    ];
    const calls = [
      ...reads.map((name) => `read(${JSON.stringify(name)})`),
      'require("fs").promises.readFile(".ENV")',
      'fs.copy(".ENV", "copy")',
    ];
    const writes = ["SRC/x", "SRC/A", "Vendor/x", "YARN.LOCK"].map((name) => `write("${name}", "x")`);
    const all = [...calls, ...writes, 'fs.move("open", "Src/open")'];
    expect(await value(codesOf(all))).toEqual(all.map(() => "DENIED"));
    expect(await value(`(await fork(async () => { ${codesOf(calls)} })).value`)).toEqual(calls.map(() => "DENIED"));
    expect(await value('(await grep("needle")).map((hit) => hit.file)')).toEqual(["open"]);
    expect(await value('await grep("needle", { path: ".ENV" }).catch(() => [])')).toEqual([]);
    expect(tree(root)).toEqual(before);
  });

  test("allow a folder under any spelling of it", async () => {
    const { value, root } = open({ "docs/a": "" }, { permission: { edit: { "*": "deny", "docs/*": "allow" } } });
    expect(await value(codesOf(['write("DOCS/b", "")', 'write("b", "")']))).toEqual(["done", "DENIED"]);
    expect(names(root)).toEqual(["docs", "docs/a", "docs/b"]);
  });

  test("that ask are put to OpenCode in a spelling that it asks about too", () => {
    const rules = Object.entries({ "*": "allow", "*.env": "ask", "**/secrets/*": "ask" });
    const policy = policyFor(
      rules.map(([pattern, action]) => ({ permission: "read", pattern, action })),
      "read",
    );
    const asked = ["app/PROD.ENV", "Secrets/Key", "README"].map((path) => spellingToAsk(policy, path));
    expect(asked).toEqual(["app/PROD.env", "./secrets/Key", "README"]);
    expect(ruleFor(policy, "app/PROD.ENV").action).toBe("allow");
  });
});

test("a guarded file is guarded under any spelling, from the SDK and from commands", async () => {
  const { run, value, root } = open(repository({ a: "" }));
  mkdirSync(join(root, ".git/hooks"), { recursive: true });
  const calls = ["OpenCode.json", ".OpenCode/Plugin/x.ts", ".GIT/Hooks/PRE-COMMIT"].map(
    (name) => `write("${name}", "{}")`,
  );
  expect(await value(codesOf(calls))).toEqual(["DENIED", "DENIED", "DENIED"]);
  await run('await bash("echo {} > OPENCODE.json; echo true > .git/hooks/Pre-Commit")');
  expect([names(root), existsSync(join(root, ".git/hooks/pre-commit"))]).toEqual([["a"], false]);
});

test("the secrets of .ENV are masked", async () => {
  const { run } = open({ ".ENV": "API_TOKEN=made-up-7f3a9c1e5b2d8f40\n" });
  const { output } = await run('(await bash("cat .env")).stdout');
  expect(output).toContain("API_TOKEN=");
  expect(output).not.toContain("7f3a9c1e5b2d8f40");
});

test("a command names a file under any spelling, also one that has gone", () => {
  const cwd = folder(files);
  const isNamed = namedBy({ text: "rm GONE.ts BUTTON.ts SRC/*.ts", cwd });
  const all = ["gone.ts", "button.ts", "src/app.ts", "other.ts"];
  expect(all.filter((name) => isNamed(join(cwd, name)))).toEqual(all.slice(0, 3));
});

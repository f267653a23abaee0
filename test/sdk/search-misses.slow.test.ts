import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { open, setEnv } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, git, put, repository } from "../support/project.js";

const restricted = { read: { "*secret*": "deny" }, bash: { "*": "deny", code_mode: "allow" } };
const files = 'grep("hit", { filesOnly: true })';

/** A repository that tracks all of these, whatever its ignore rules say. */
function tracking(all) {
  const root = repository(all);
  git(root, "add", "-f", ".");
  return root;
}

describe.for([
  ["under the default rules", {}],
  ["where reading is restricted", restricted],
])("%s", ([, permission]) => {
  test("a tracked file is searched whatever the ignore rules say", async () => {
    const tracked = ["a.ts", "out/[x] {y}é!.ts", "out/deep/b.ts", "src/c.log"];
    const root = tracking({
      ".gitignore": "out/\n*.log\n",
      ...Object.fromEntries(tracked.map((name) => [name, "hit"])),
    });
    put(root, { "out/[z] y.ts": "hit", "src/d.log": "hit" });
    const { run, value } = open(root, { permission });
    expect(await run(files)).toMatchObject({ result: tracked, notes: [] });
    expect(await value('glob("**/*.{ts,log}")')).toEqual(tracked);
    expect(await value('glob("**/", {})')).toEqual(["out", "out/deep", "src"]);
    expect(await value('grep("hit", { path: "out/deep" })')).toHaveLength(1);
    expect(await value('grep("hit", { ignore: ["out", "*.log"], filesOnly: true })')).toEqual(["a.ts"]);
  });

  test("an ignored folder that the path names is searched, though git tracks a file in it", async () => {
    const root = tracking({
      ".gitignore": "out/\nlogs/*\n!.gitkeep\n*.tmp\n",
      "out/a": "",
      "logs/.gitkeep": "",
      "src/a": "",
    });
    put(root, { "out/b": "hit", "logs/b": "hit", "src/b.tmp": "hit" });
    const found = await open(root, { permission }).value(
      'grep("hit", { path: ["out", "logs", "src"], filesOnly: true })',
    );
    expect(found).toEqual(["logs/b", "out/b"]);
  });

  test("the answer follows the index and the ignore files", async () => {
    const root = tracking({ ".gitignore": "*.log\n", "a.ts": "hit", "src/b.ts": "hit", "lib/c.ts": "hit" });
    put(root, { "d.log": "hit" });
    const { value } = open(root, { permission });
    const all = ["a.ts", "lib/c.ts", "src/b.ts"];
    expect(await value(files)).toEqual(all);
    put(root, { "src/.gitignore": "b.ts" });
    expect(await value(files)).toEqual(all);
    put(root, { ".gitignore": "*.log\nlib\n" });
    expect(await value(files)).toEqual(all);
    git(root, "add", "-f", "d.log");
    expect(await value(files)).toContain("d.log");
  });

  test("text with a NUL byte is searched, and a binary file is named", async () => {
    const late = `hit\n${"filler\n".repeat(30_000)}\0\nhit\n`;
    const image = Buffer.from("\x89PNG\0\0\0\rhit", "latin1");
    const { run, value, root } = open(tracking({ a: "hit", early: "x\0y\nhit\n", late, "z.png": image }), {
      permission,
    });
    const { result, notes } = await run('grep("hit")');
    expect(result.map(({ file, line }) => `${file}:${line}`)).toEqual(["a:1", "early:2", "late:1", "late:30003"]);
    expect(notes).toEqual([expect.stringContaining("binary files that may match: z.png.")]);
    expect(await value('grep("hit\\n", { filesOnly: true })')).toEqual(["a", "early", "late"]);
    expect(await value('grep("hit", { context: 1 })')).toMatchObject(result);
    put(root, { later: late.slice(4) });
    for (const args of ['"hit\\n", { glob: "later" }', '"hit", { glob: "later", context: 2 }'])
      expect(await value(`grep(${args})`), args).toMatchObject([{ line: 30_002 }]);
    expect(await value('grep("hit", { path: "z.png" })')).toHaveLength(1);
  });

  test("a match in a tracked dist is named", async () => {
    const root = tracking({ "a.ts": "hit other", "src/dist/normal.ts": "hit" });
    put(root, { "dist/built.js": "hit" });
    const { run } = open(root, { permission });
    const named = { result: ["a.ts"], notes: [expect.stringContaining("skips: src/dist/normal.ts.")] };
    for (const code of [files, 'glob("**/*.ts")']) expect(await run(code)).toMatchObject(named);
    for (const code of ['grep("other")', 'grep("hit", { ignore: "dist" })', 'grep("hit", { path: [".", "src/dist"] })'])
      expect((await run(code)).notes, code).toEqual([]);
  });

  test("a link that hides a match is named, and no other", async () => {
    const root = tracking({ ".gitignore": "ignored-link", "src/a.ts": "hit other", "shared/b.ts": "hit" });
    const { run } = open(root, { permission });
    const notes = async (code) => (await run(code)).notes.join();
    expect(await notes(files)).toBe("");
    symlinkSync("../shared", join(root, "src/shared"));
    symlinkSync(folder({ c: "hit" }), join(root, "ignored-link"));
    expect(await notes(files)).toBe("");
    expect(await notes('grep("other", { path: "src" })')).toBe("");
    expect(await notes('grep("hit", { path: "src" })')).toContain("lead to matches: src/shared.");
    symlinkSync(folder({ c: "hit" }), join(root, "outside"));
    expect(await notes(files)).toContain("lead to matches: outside.");
    mkdirSync(join(root, "new"));
    symlinkSync("../shared/b.ts", join(root, "new/b.ts"));
    expect(await notes('grep("hit", { path: "new" })')).toContain("lead to matches: new/b.ts.");
  });

  test("an ignored folder that a pattern names is listed whether or not another matches", async () => {
    const root = repository({
      ".gitignore": "/a/generated\n/build\n*.tmp.ts",
      "a/generated/x.ts": "",
      "build/generated/z.ts": "",
    });
    const { value } = open(root, { permission });
    expect(await value('glob("**/generated/*.ts")')).toEqual(["a/generated/x.ts"]);
    put(root, { "b/generated/y.ts": "", "b/generated/y.tmp.ts": "" });
    expect(await value('glob("**/generated/*.ts")')).toEqual(["a/generated/x.ts", "b/generated/y.ts"]);
  });

  test.for([
    ["a class", { ".gitignore": "run[[:digit:]].log\r\nout[[:digit:]]/\r\n" }],
    ["braces", { ".gitignore": "*.{ts,js}\nrun1.log\nout1" }],
    ["the repository's own list", { ".git/mine": "run1.log\nout1/\n" }, ".git/mine"],
    ["its own list elsewhere", {}, "elsewhere"],
  ])("ignore rules with %s apply as in git", async ([, rules, list]) => {
    const root = tracking({ "a.ts": "hit" });
    put(root, { ...rules, "run1.log": "hit", "runx.log": "hit", "out1/b": "hit", "c.js": "hit" });
    const file = list === "elsewhere" ? join(folder({ "my-ignore": "run1.log\nout1" }), "my-ignore") : list;
    if (file) git(root, "config", "core.excludesFile", file);
    expect(await open(root, { permission }).run(files)).toMatchObject({
      result: ["a.ts", "c.js", "runx.log"],
      notes: [],
    });
  });
});

test("git's global ignore list is followed as it appears, changes and moves between runs", async () => {
  const root = repository();
  const home = folder();
  setEnv({ HOME: home, XDG_CONFIG_HOME: join(home, ".config"), GIT_CONFIG_GLOBAL: join(home, ".gitconfig") });
  put(root, { a: "hit", b: "hit", c: "hit" });
  const { value } = open(root);
  expect(await value(files)).toEqual(["a", "b", "c"]);
  put(home, { ".config/git/ignore": "a" });
  expect(await value(files)).toEqual(["b", "c"]);
  put(home, { ".config/git/ignore": "b" });
  expect(await value(files)).toEqual(["a", "c"]);
  put(home, { ".gitconfig": "[core]\nexcludesFile = ~/mine\n", mine: "c" });
  expect(await value(files)).toEqual(["a", "b"]);
});

test("the read rules bind tracked files that are ignored, skipped, binary or behind a link", async () => {
  const root = tracking({
    ...{ ".gitignore": "*.log", "src/a.log": "hit", "src/secret.log": "hit" },
    ...{ "src/secret.bin": "\0hit", "src/dist/secret.js": "hit", "secret.txt": "hit" },
  });
  symlinkSync("../secret.txt", join(root, "src/link"));
  const { run } = open(root, { permission: restricted });
  const hit = await run('grep("hit", { path: "src", filesOnly: true })');
  const miss = await run('grep(/hit(?!)|other/, { path: "src", filesOnly: true })');
  const none = await run('grep("absent", { path: "src", filesOnly: true })');
  expect(hit.result).toEqual(["src/a.log"]);
  expect(hit.notes.join()).toContain("do not allow outright: src/dist/secret.js, src/secret.bin, src/secret.log");
  // What the notes name must not tell what the files hold.
  for (const other of [miss, none]) expect(other.notes.toSorted()).toEqual(hit.notes.toSorted());
});

test("a search asks once, however many looks it takes", async () => {
  const asked = [];
  const ask = async ({ permission }) => asked.push(permission) > 0;
  const root = tracking({ ".gitignore": "*.log", "a.log": "hit", b: "\0hit", "dist/c": "hit" });
  const permission = { grep: "ask", read: "ask", bash: { "*": "deny", code_mode: "allow" } };
  expect(await open(root, { permission, ask }).value(files)).toEqual(["a.log", "b"]);
  expect(asked).toEqual(["grep", "read"]);
});

test("a submodule's and a linked worktree's tracked files count, and so do thousands", async () => {
  const many = Array.from({ length: 1_500 }, (_, n) => [`out/file-${n}.js`, "hit"]);
  const inner = tracking({ ".gitignore": "out", ...Object.fromEntries(many) });
  git(inner, "commit", "-qm", "all");
  const root = repository();
  git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", inner, "module");
  const linked = join(folder(), "linked");
  git(inner, "worktree", "add", "-q", linked);
  for (const directory of [root, linked]) expect(await open(directory).value('(await grep("hit")).length')).toBe(1_500);
});

test("outside git, a match that is only behind a link is named", async () => {
  const root = folder({ a: "" });
  symlinkSync(folder({ b: "hit" }), join(root, "link"));
  expect((await open(root).run(files)).notes.join()).toContain("lead to matches: link.");
});

test("a list of ignore rules that the sandbox hides, and a git that fails, are named", async (context) => {
  needs(context, "bwrap");
  const root = tracking({ a: "hit" });
  const { run } = open(root);
  await run(`await git("config", "core.excludesFile", "${join(folder({ private: "b" }), "private")}")`);
  expect((await run(files)).notes.join()).toContain("sandbox.allowRead");
  git(root, "config", "--unset", "core.excludesFile");
  put(root, { ".git/index": "damaged" });
  expect(await run(files)).toMatchObject({ result: ["a"], notes: [expect.stringContaining("may miss tracked files")] });
});

test("~ is the home folder, as in read", async () => {
  put(process.env.HOME, { "data/a.txt": "hit" });
  const { value } = open({}, { permission: { external_directory: "allow" } });
  const found = await value(
    '[await grep("hit", { path: "~/data", filesOnly: true }), await glob("~/data/*"), await glob("*", { cwd: "~/data" })]',
  );
  expect(found).toEqual(Array(3).fill([join(process.env.HOME, "data/a.txt")]));
});

test("a pattern that would match across lines gets a note that names multiline", async () => {
  const { run } = open({ a: 'warn(\n  "Deprecated",\n);\nwarn("Deprecated too")\n' });
  const isNoted = async (args) => (await run(`grep(${args})`)).notes.join().includes("multiline: true");
  for (const args of ["/warn\\([\\s\\S]*?Deprecat/", "/warn.*Dep/s", '/warn\\(\\s*"Deprecated"/'])
    expect(await isNoted(args), args).toBe(true);
  for (const args of ["/warn\\s+absent/", "/warn.*Dep/", "/warn[^]*Dep/, { multiline: false }"])
    expect(await isNoted(args), args).toBe(false);
});

test("a listing of folders leaves out the one that it starts from, unless it names only that", async () => {
  const { value } = open({ "src/a/b": "" });
  expect(
    await value('Promise.all(["src/**/*", "src/**", "src"].map((p) => glob(p, { directoriesOnly: true })))'),
  ).toEqual([["src/a"], ["src/a"], ["src"]]);
});

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { open } from "../support/fixtures.js";
import { put, repository } from "../support/project.js";

const files = {
  ".gitignore": "out/\n*.log\ngenerated/*\nnode_modules\n",
  ".github/workflows/ci.yml": "needle",
  "src/a.ts": "needle\n--flag",
  "src/deep/b.tsx": "Needle",
  "src/trace.log": "needle only-in-log",
  "app/[id]/(group)/page.ts": "needle",
  "app/i/group/other.ts": "",
  "out/c.js": "needle only-in-out",
  "generated/d.js": "needle",
  "pkg/one/out/e.js": "needle",
  "pkg/one/dist/f.js": "needle",
  "node_modules/x/dist/index.js": "needle",
  ".agents/jobs/j/g.ts": "needle",
};
const restricted = { read: { "secret*": "deny" }, bash: { "*": "deny", code_mode: "allow" } };

describe.for([
  ["under the default rules", {}, []],
  ["where reading is restricted", restricted, ["slow"]],
])("%s", ([, permission, tags]) => {
  const project = (more) => open(repository({ ...files, ...more }), { permission });

  test("glob finds what its pattern means", { tags }, async () => {
    const { value } = project();
    const cases = {
      '"**/*.{ts,tsx}"': ["app/[id]/(group)/page.ts", "app/i/group/other.ts", "src/a.ts", "src/deep/b.tsx"],
      '".github/**/*.yml"': [".github/workflows/ci.yml"],
      '"app/[id]/(group)/*"': ["app/[id]/(group)/page.ts"],
      '"**/[id]/**"': ["app/[id]/(group)/page.ts", "app/i/group/other.ts"],
      '"src/[ab].ts"': ["src/a.ts"],
      '"*"': [".gitignore"],
      '["./src/**", "src/*", "!**/*.tsx"]': ["src/a.ts"],
      '"**/*.ts*", { cwd: "src", ignore: ["deep"] }': ["src/a.ts"],
      'directory + "/src/*.ts"': ["src/a.ts"],
      '"missing/**"': [],
      '"node_modules/x/**"': ["node_modules/x/dist/index.js"],
      '"{out,generated}/*"': ["generated/d.js", "out/c.js"],
      '"pkg/*/out/*.js"': ["pkg/one/out/e.js"],
      '"**/dist/*"': ["pkg/one/dist/f.js"],
      '"src/trace.log"': ["src/trace.log"],
      '"src/*.log"': [],
      '"**/*.log", { gitignore: false }': ["src/trace.log"],
      '".agents/jobs/**"': [".agents/jobs/j/g.ts"],
    };
    for (const [args, expected] of Object.entries(cases)) expect(await value(`glob(${args})`), args).toEqual(expected);
  });

  test("glob lists folders, empty ones too", async () => {
    const { value, root } = project();
    mkdirSync(join(root, "src/empty/inner"), { recursive: true });
    expect(await value('glob("src/*", { directoriesOnly: true })')).toEqual(["src/deep", "src/empty"]);
    expect(await value('glob("{out,src,x}*", { directoriesOnly: true })')).toEqual(["src"]);
  });

  test("grep sees the files that glob sees, and ignored places that it names", { tags: ["slow"] }, async () => {
    const { value } = project();
    const where = (args) => value(`(await grep(${args})).map((m) => m.file)`);
    expect(await where('"needle"')).toEqual([".github/workflows/ci.yml", "app/[id]/(group)/page.ts", "src/a.ts"]);
    expect(await where('"needle", { path: "src", caseInsensitive: true }')).toEqual(["src/a.ts", "src/deep/b.tsx"]);
    expect(await where('/needle/i, { glob: "*.tsx" }')).toEqual(["src/deep/b.tsx"]);
    expect(await where('/needle/i, { path: "src", glob: "src/*" }')).toEqual(["src/a.ts"]);
    expect(await where('/needle/i, { glob: ["*.ts", "*.tsx"], ignore: ["app", "*.tsx"] }')).toEqual(["src/a.ts"]);
    for (const file of ["node_modules/x/dist/index.js", "out/c.js", "generated/d.js"]) {
      expect(await where(`"needle", { path: "${file.split("/")[0]}" }`)).toEqual([file]);
      expect(await where(`"needle", { path: "${file}" }`)).toEqual([file]);
    }
    expect(await where('"needle", { path: "app/[id]" }')).toEqual(["app/[id]/(group)/page.ts"]);
    expect(await where('"--flag"')).toEqual(["src/a.ts"]);
  });

  test("an empty result says why, where there is a reason", { tags: ["slow"] }, async () => {
    const { run } = project({ "export.csv": "a\0\0,only-in-binary" });
    expect((await run('grep("only-in-binary")')).notes.join()).toContain("export.csv");
    expect((await run('grep("only-in-out")')).notes.join()).toContain("ignored files, such as out/c.js");
    expect((await run('glob("**/*.log")')).notes.join()).toContain("src/trace.log");
    expect((await run('grep("a|b")')).notes.join()).toContain("RegExp");
    expect((await run('grep("nowhere", { glob: "*.ts" })')).notes).toEqual([]);
    expect((await run('grep("needle", { glob: "*.js,*.ts" })')).notes.join()).toContain("no file fits");
    expect((await run('grep("x", { path: "scr" })')).error).toMatchObject({
      code: "ENOENT",
      hint: "Did you mean src?",
    });
  });

  test("context, long lines and lines that are not UTF-8", async () => {
    const { value } = project({
      c: "1\n2 hit\n3 hit\n4\n5\n6\n7 hit",
      long: `${"x".repeat(45_000)}hit${"y".repeat(45_000)}\n`,
      latin: Buffer.from("caf\xe9 hit\n", "latin1"),
    });
    expect(await value('grep("hit", { path: "c", context: 1 })')).toEqual([
      { file: "c", line: 2, content: "2 hit", before: ["1"], after: ["3 hit"] },
      { file: "c", line: 3, content: "3 hit", before: ["2 hit"], after: ["4"] },
      { file: "c", line: 7, content: "7 hit", before: ["6"], after: [] },
    ]);
    const [latin, long] = await value('grep(/[x ]hit/, { glob: "l*", maxLineLength: 100 })');
    expect(latin.content).toBe("caf\ufffd hit");
    expect(long.content).toMatch(/^…x+hity+…$/);
    expect(long.content.length).toBeLessThanOrEqual(100);
  });

  test("grep agrees with a plain JavaScript scan", { tags: ["slow"] }, async () => {
    const letter = fc.constantFrom(
      "a",
      "b",
      "A",
      "foo",
      " ",
      "\t",
      "1",
      "é",
      "É",
      "K",
      "\u212a",
      "\u{1f600}",
      ".",
      "-",
      "\u00a0",
      "_",
    );
    const lines = fc.sample(
      fc.array(letter, { maxLength: 7 }).map((parts) => parts.join("")),
      { seed: 5, numRuns: 300 },
    );
    const atom = fc.constantFrom(
      "a",
      "b",
      "foo",
      "k",
      "é",
      "\u{1f600}",
      ".",
      "\\.",
      "\\w",
      "\\W",
      "\\d",
      "\\D",
      "\\s",
      "\\S",
      "[a-c]",
      "[^a]",
      "[^\\s]",
      "[^\\W]",
      "[é\\d]",
      "[\\s\\S]",
      "(a|b )",
      "(.)\\1",
      "\\p{L}",
      "[^é]",
    );
    const term = fc.oneof(
      fc.tuple(atom, fc.constantFrom("", "", "+", "*", "?", "{2}", "{0,2}")).map((parts) => parts.join("")),
      fc.constantFrom("^", "$", "\\b", "\\B", "(?<=a)", "(?!b)"),
    );
    const patterns = fc.sample(
      fc.tuple(
        fc.array(term, { minLength: 1, maxLength: 4 }).map((terms) => terms.join("")),
        fc.constantFrom("", "g", "i", "u", "iu", "m", "s"),
      ),
      { seed: 6, numRuns: 120 },
    );
    const { value } = open({ lf: `${lines.join("\n")}\n`, crlf: `${lines.join("\r\n")}\r\n` }, { permission });
    const found = await value(
      `Promise.all(${JSON.stringify(patterns)}.map(async (p) => (await grep(new RegExp(...p))).map((m) => m.line)))`,
    );
    for (const [index, pattern] of patterns.entries()) {
      const expected = lines.flatMap((line, at) => (line.search(new RegExp(...pattern)) >= 0 ? at + 1 : []));
      expect(found[index], pattern.join(" /")).toEqual([...expected, ...expected]);
    }
  });
});

test("of 1,500 files, grep gives all and glob the first 1,000 with a note", async () => {
  const names = Array.from({ length: 1500 }, (_, n) => `f${n}.txt`);
  const { run } = open(Object.fromEntries(names.map((name) => [name, "x"])));
  const { result, notes } = await run(
    'const g = await glob("*"); const m = await grep("x", { maxResults: 2 }); return [g, g.truncated, (await grep("x")).length, (await glob("*", { maxResults: Infinity })).truncated, m.length, m.truncated]',
  );
  expect(result).toEqual([names.sort().slice(0, 1000), true, 1500, false, 2, true]);
  expect(notes).toHaveLength(2);
});

test("paths start at the directory, which may be below the repository's root", async () => {
  const root = repository({ ".gitignore": "*.log", "top.txt": "x", "sub/a.txt": "x", "sub/b.log": "x" });
  const { value } = open(join(root, "sub"));
  expect(await value('[await glob("**"), await glob("../**/*.txt"), worktree]')).toEqual([
    ["a.txt"],
    ["../top.txt", "a.txt"],
    root,
  ]);
});

test("a pattern that is only a folder's name says what to write", async () => {
  expect((await open({ "src/a": "" }).run('glob("src")')).notes.join()).toContain("src/**");
});

test("the user's global ignore list applies", async () => {
  put(process.env.HOME, { ".config/git/ignore": "*.swp\n" });
  expect(await open(repository({ a: "", "a.swp": "" })).value('glob("*")')).toEqual(["a"]);
});

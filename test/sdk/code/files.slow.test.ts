// Which files the calls of `code` see, and what they say of the rest.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { open, openSdk, runCli, setEnv } from "../../support/fixtures.js";
import { needs } from "../../support/machine.js";
import { folder, put, repository, text, tree } from "../../support/project.js";

const filesOf = (found) => found.map(({ file }) => file);

test("they are the files of code that grep sees", async () => {
  const names = [".hidden/a.js", "[id] é.ts", "b.tsx", "dist/c.js", "ignored/d.js", "node_modules/e/e.js"];
  const files = Object.fromEntries(names.map((name) => [name, "save(1)\n"]));
  const { code, grep } = openSdk(repository({ ...files, ".gitignore": "ignored\nnode_modules\n" }));
  for (const where of [{}, { gitignore: false }, { path: "ignored" }, { glob: "*.js" }, { ignore: ["b.*"] }]) {
    expect(filesOf(await code.find("save($A)", where))).toEqual([
      ...(await grep("save", { ...where, filesOnly: true })),
    ]);
  }
});

test('lang "ts" takes .tsx too, and names the JavaScript that it leaves out', async () => {
  const { run } = open({
    "a.ts": "save(1)",
    "b.tsx": "save(1)",
    "c.js": "save(1)",
    "d.py": "save(1)",
    tool: "save(1)",
  });
  const { result, notes } = await run('code.find("save($A)", { lang: "ts" })');
  expect([filesOf(result), notes]).toEqual([["a.ts", "b.tsx"], [expect.stringContaining("left out c.js.")]]);
  expect(filesOf((await run('code.find("save($A)", { lang: "python", path: "tool" })')).result)).toEqual(["tool"]);
});

test("another language is refused where it is named, and noted where it is passed over", async () => {
  const { run } = open({ "a.js": "save(1)", "app/b.kt": "save(1)", "notes.md": "save(1)" });
  for (const call of [
    'outline("app/b.kt")',
    'outline("app")',
    'outline("notes.md")',
    'find("save($A)", { lang: "kotlin" })',
  ]) {
    const message = expect.stringContaining("languages that code can parse: typescript");
    expect((await run(`code.${call}`)).error, call).toMatchObject({ code: "UNSUPPORTED", message });
  }
  expect((await run('code.outline("absent.ts")')).error.code).toBe("ENOENT");
  expect((await run('code.find("save($A)")')).notes).toEqual([expect.stringContaining("the language of app/b.kt.")]);
});

test("a file is rewritten as it was saved: CRLF, a BOM, Latin-1, UTF-16, no last line break", async () => {
  const saved = (code) => ({
    "crlf.js": Buffer.from(`${code}\n`.replaceAll("\n", "\r\n")),
    "bom.js": Buffer.from(`\ufeff"😀"; ${code}`),
    "latin1.js": Buffer.from(code, "latin1"),
    "utf16.js": Buffer.from(`\ufeff${code}`, "utf16le"),
  });
  const root = folder(saved('// café\nf("é",\n  1);'));
  await openSdk(root).code.replace("f($$$A)", "before();\ng($$$A)");
  for (const [name, bytes] of Object.entries(saved('// café\nbefore();\ng("é",\n  1);')))
    expect(readFileSync(join(root, name)), name).toEqual(bytes);
});

test("a file that is broken, too large or not to be decoded is named", async () => {
  const { result, notes } = await open({
    "broken.js": "save(1);\nsave(2 ]] {{\n",
    "huge.js": `save(1);${"\n".repeat(3_100_000)}`,
    "odd.js": Buffer.concat([Buffer.from("\ufeffsave(1)", "utf16le"), Buffer.of(0)]),
  }).run('code.find("save($A)")');
  expect(result[0]).toMatchObject({ file: "broken.js", line: 1 });
  expect(notes.join("\n")).toMatch(
    /huge\.js \(over 2 MiB\), odd\.js \(the file is not valid utf16le\).*part of broken\.js:2/s,
  );
});

test("no answer holds anything of a file that may not be read", async () => {
  const files = { "open.js": "function key() {}\nsave(1);\n", "secret/a.js": "function key() {}\nsave('hunter2');\n" };
  const { run, root } = open(files, { permission: { read: { "*": "allow", "secret/*": "deny" } } });
  const { result, output } = await run(`return [await code.outline(), [await code.definition("key")],
    await code.find("save($A)"), (await code.replace("save($A)", "keep($A)")).files]`);
  expect(result).toMatchObject([[{ file: "open.js" }], [{ file: "open.js" }], [{ file: "open.js" }], ["open.js"]]);
  expect(output).toContain("left out what the read rules do not allow outright: secret/a.js");
  expect(output).not.toContain("hunter2");
  expect(text(root, "secret/a.js")).toBe(files["secret/a.js"]);
  expect((await run('code.outline("secret/a.js")')).error.code).toBe("DENIED");
});

test.for(["required", "off"])("no sgconfig.yml is loaded, with the sandbox %s", async (mode, context) => {
  needs(context, "bwrap");
  const config = { "sgconfig.yml": "not: [valid", ".ignore": "*.js\n" };
  const cache = folder(config);
  setEnv({ XDG_CACHE_HOME: cache });
  const files = { "a.js": "save(1)", "b.js": "save(2)", "c.js": "save(3)\r\n", "d.js": "save(4)\r\n" };
  const { value, root } = open(files, { sandbox: { mode } });
  put(root, config);
  expect(filesOf(await value('code.find("save($A)")'))).toEqual(Object.keys(files));
});

test("ast-grep is confined, needs no bash permission, and leaves no copy behind", async (context) => {
  needs(context, "bwrap");
  const cache = folder();
  const root = folder({ "a.js": "save(1)\r\n", "b.js": "save(2)\r\n" });
  const trace = join(folder(), "trace");
  const env = { ...process.env, CODE_MODE_DEBUG: trace, XDG_CACHE_HOME: cache };
  const { stdout } = runCli(["run", "-e", '(await code.find("save($A)")).length'], { cwd: root, env });
  expect(stdout).toContain("2");
  const started = readFileSync(trace, "utf8")
    .split("\n")
    .filter((line) => line.includes("/ast-grep"));
  // Once for the pattern, and once for the files.
  expect(started.map((line) => JSON.parse(line).confined)).toEqual([true, true]);
  expect(Object.keys(tree(cache)).filter((name) => name.endsWith(".js"))).toEqual([]);
  expect(await open(root, { permission: { bash: "deny" } }).value('code.find("save($A)")')).toHaveLength(2);
});

test("a file's name is never taken for an option or a glob", async () => {
  const { value } = open({ "a.js": "save(1)", "-b [é].js": "save(2)" });
  expect(await value('(await code.find("save($A)")).map((m) => m.vars.A)')).toEqual(["2", "1"]);
});

test("a script and the SDK find the same in a mix of encodings and line ends", async () => {
  const code = '"é😀";\nfunction keep() {\n  save("ü", 1);\n}\n';
  const files = {
    "a.js": code,
    "bom.js": `\ufeff${code}`,
    "crlf.js": code.replaceAll("\n", "\r\n"),
    "empty.js": "",
    "hidden.js": code.replace("  save", "  // ast-grep-ignore\n  save"),
    "large.js": code + "0;\n".repeat(30_000),
    "latin1.js": Buffer.from(code.replace("😀", ""), "latin1"),
    "m.mjs": code,
    "utf16.js": Buffer.from(`\ufeff${code}`, "utf16le"),
    "y.ts": code,
    "z.js": code,
  };
  const { value, root } = open(files);
  const [found, outline] = await value('return [await code.find("save($$$A)"), await code.outline()]');
  expect(filesOf(found)).toEqual(Object.keys(files).filter((name) => files[name].length > 0));
  expect(found).toEqual(await openSdk(root).code.find("save($$$A)"));
  expect(outline).toEqual(await openSdk(root).code.outline());
});

test("files that change while they are parsed give whole matches", async () => {
  const names = Array.from({ length: 40 }, (_, index) => `f${index}.js`);
  const { value, root } = open(Object.fromEntries(names.map((name) => [name, "save(1);\n"])));
  let round = 0;
  const shifting = setInterval(() => {
    writeFileSync(join(root, "next"), `${" ".repeat(round)}save(1);\n`);
    renameSync(join(root, "next"), join(root, names[round++ % names.length]));
  }, 1);
  const found = await value('code.find("save($A)")').finally(() => clearInterval(shifting));
  expect([...new Set(found.map((match) => match.text))]).toEqual(["save(1)"]);
});

test("a script finds what it has just written, also in a transaction and a fork", async () => {
  const { value } = open({ "a.js": "save(1)", "b.js": "save(2)" });
  const script = `const change = async (n) => {
      await fs.write("b.js", \`save(2); save(\${n})\`);
      return (await code.find("save($A)")).map((match) => match.vars.A).join();
    };
    return [(await fork(() => change(3))).value, await fs.transaction(() => change(4)), await change(5)]`;
  expect(await value(script)).toEqual(["1,2,3", "1,2,4", "1,2,5"]);
});

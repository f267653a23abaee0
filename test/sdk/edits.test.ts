// Several edits in one call, functions as the new text, `replace`, and the lines that a result shows of them.
import { chmodSync, linkSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { encodeFrame } from "../../src/core/frames.js";
import { blocksBetween } from "../../src/core/lines.js";
import { packBatch, unpackBatch } from "../../src/sdk/fs/batch.js";
import { replaceIn, rewrite } from "../../src/sdk/fs/replace.js";
import { open, openSdk } from "../support/fixtures.js";
import { numbered } from "../support/interleave.js";
import { text, tree } from "../support/project.js";

const utf16 = (content) => Buffer.from(`\ufeff${content}`, "utf16le");
const shownRows = ({ output }) => output.split("[Changes]")[1].split("\n").slice(1);

describe("edit", () => {
  test("takes a list, each on the result of the last, and keeps the file's form", async () => {
    const sdk = openSdk({ f: utf16("a\r\nb\r\nb\r\n") });
    const edits = [["a\n", "c\nd\n"], { oldText: "b", newText: "é", allowMultiple: true }, [/d/, (d) => d + d]];
    expect(await sdk.edit("f", edits)).toEqual({ filePath: "f", occurrences: 4 });
    expect(readFileSync(join(sdk.directory, "f"))).toEqual(utf16("c\r\ndd\r\né\r\né\r\n"));
  });

  test.for([
    [["second lime", ""], "NO_MATCH", /edit 2 of 2: .*\n2: second line/],
    [["line", ""], "AMBIGUOUS_MATCH", /edit 2 of 2: .*lines 1 and 2/],
    ["second", "INVALID_ARGUMENT", /edit 2 of 2: it must be \[oldText, newText\]/],
    [{ oldString: "a", newText: "b" }, "INVALID_ARGUMENT", /unknown option "oldString"/],
    [["second", () => {}], "INVALID_ARGUMENT", /returned undefined/],
    [["second", async () => ""], "INVALID_ARGUMENT", /returned a Promise/],
  ])("changes nothing if one of a list fails: %j", async ([second, code, message]) => {
    const sdk = openSdk({ f: "first line\nsecond line\n" });
    const failure = { code, message: expect.stringMatching(message) };
    await expect(sdk.edit("f", [["first", "1st"], second])).rejects.toMatchObject(failure);
    expect(text(sdk.directory, "f")).toBe("first line\nsecond line\n");
  });

  test.for([/(a)(x)?/g, /(?<name>b)/g, "a"])("gives a function what String.replaceAll does, for %s", (old) => {
    const replacer = (...all) => `$&${JSON.stringify(all)}`;
    expect(replaceIn("ab ab", old, replacer, true).text).toBe("ab ab".replaceAll(old, replacer));
  });

  test.for([
    ["a\r\nb\r\n", (all) => `${all}c\n`, "a\r\nb\r\nc\r\n"],
    ["a\r\nb\nc\r\nd\ne", (all) => all.replace("a\n", "").replace("e", "e\nf"), "b\nc\r\nd\ne\nf"],
    ["b\r\na", (all) => all.split("\n").sort().join("\n"), "a\r\nb"],
    ["a\nb\n", (all) => all.replaceAll("\n", "\r\n"), "a\r\nb\r\n"],
    ["", () => "a", "a"],
  ])("by a function of the whole of %j keeps its line ends", ([before, change, after]) => {
    expect(rewrite(before, change).text).toBe(after);
  });

  test("by a function says when nothing changed, and shows where a function threw", async () => {
    const { run } = open({ f: "a\r\n" });
    expect((await run('await edit("f", (all) => all.replaceAll("\\r", ""))')).notes.join()).toMatch(/unchanged.*LF/);
    expect((await run('await edit("f", /a/, (a) => a.b.c)')).output).toMatch(/edit\("f"\): .*undefined/);
  });

  test.for([
    ["x\nprice:\u00a05\n", "price: 5", "Line 2 has a no-break space (U+00A0): write it as \\u00A0"],
    ["pri\u200bce\n", "price", "Line 1 has a zero-width space (U+200B)"],
    ["price: 5\n", "price:\u00a05", "The old text has a no-break space"],
    ["\u00a0\n\tprice\n", "  price", "Only whitespace differs"],
  ])("names the character that looks like another in %j", ([content, old, hint]) => {
    const failure = expect.objectContaining({ hint: expect.stringContaining(hint) });
    expect(() => replaceIn(content, old, "", false)).toThrow(failure);
  });
});

describe("replace", () => {
  test("changes every match in the files that grep sees, each in its own form, as one undo step", async () => {
    const { value, root } = open({
      ".gitignore": "ignored.ts\n",
      "ignored.ts": "f(\n1)",
      "node_modules/m.ts": "f(\n1)",
      "a.ts": "f(\n1) f(\n2)\n",
      "b/é.ts": utf16("f(\r\n3)\r\n"),
      "b/latin.ts": Buffer.from("é f(\n4)", "latin1"),
      "c.md": "f(\n5)",
    });
    const before = tree(root);
    expect(await value('replace(/f\\(\\n(\\d)/, "g(\\n$1,\\n0", { include: "*.ts" })')).toEqual({
      files: ["a.ts", "b/latin.ts", "b/é.ts"],
      occurrences: 4,
    });
    expect(tree(root)).toEqual({
      ...before,
      "a.ts": expect.stringContaining("g(\n1,\n0) g(\n2,\n0)\n"),
      "b/é.ts": expect.stringContaining(utf16("g(\r\n3,\r\n0)\r\n").toString("latin1")),
      "b/latin.ts": expect.stringContaining("é g(\n4,\n0)"),
    });
    await value("await fs.undo()");
    expect(tree(root)).toEqual(before);
  });

  test.for([
    ['"$&", "$1"', "a $& b", "a $1 b"],
    ['/\\r\\n/, "\\n"', "a\r\nb\r\n", "a\nb\n"],
    ['/\\n(?!$)/, ","', "a\n\n", "a,\n"],
    ['/b(?!\\n)/, "c"', "b\nb", "b\nc"],
    ['[["a", "b"], [/b/, (b) => b + b]]', "a", "bb"],
  ])("(%s) makes %j into %j", async ([call, before, after]) => {
    const { value, root } = open({ f: before });
    await value(`await replace(${call})`);
    expect(text(root, "f")).toBe(after);
  });

  test("notes what found no match, and matches that it skipped", async () => {
    const { run } = open({ f: "a\nb\n", "dist/g": "built" });
    const { notes, result } = await run('return replace([["a", "A"], [/^b/, "B"], ["built", ""]])');
    expect(result).toEqual({ files: ["f"], occurrences: 1 });
    expect(notes).toEqual([
      expect.stringContaining("dist/g"),
      expect.stringMatching(/no match for \/\^b\/ \(edit 2 of 3\). Add the m flag/),
      expect.stringContaining('no match for "built"'),
    ]);
  });

  test("leaves a binary file alone and says so, but changes text that has a NUL", async () => {
    const { run } = open({ image: Buffer.from("\x89PNG\0x", "latin1"), source: "x\0" });
    const { notes, result } = await run('return replace("x", "yy", { path: ["image", "source"] })');
    expect(result).toEqual({ files: ["source"], occurrences: 1 });
    expect(notes).toEqual([expect.stringContaining("skipped binary files that match: image")]);
  });

  test("changes nothing if one file is denied or cannot hold the text", async () => {
    const files = { a: "x", "b.lock": "x", c: Buffer.from("é x", "latin1") };
    const sdk = openSdk(files, { permission: { edit: { "*": "allow", "*.lock": "deny" } } });
    const before = tree(sdk.directory);
    await expect(sdk.replace("x", "y")).rejects.toMatchObject({ code: "DENIED" });
    await expect(sdk.replace("x", "ü", { ignore: ["*.lock"] })).rejects.toThrow("c: the file is not UTF-8");
    await expect(sdk.replace("a", "x", "y")).rejects.toThrow("the files come last");
    expect(tree(sdk.directory)).toEqual(before);
    expect((await sdk.replace("x", "y", { path: ["a", "c"] })).files).toEqual(["a", "c"]);
  });

  test.skipIf(process.getuid() === 0)("names a read-only file, and changes none", async () => {
    const sdk = openSdk({ a: "x", b: "x" });
    chmodSync(join(sdk.directory, "b"), 0o444);
    await expect(sdk.replace("x", "y")).rejects.toThrow(/b: .*EACCES/);
    expect(text(sdk.directory, "a")).toBe("x");
  });

  test("asks once for all files, and starts again if one was saved meanwhile", async () => {
    const asked = [];
    const ask = async (request) => {
      if (asked.push(request) === 1) writeFileSync(join(sdk.directory, "b"), "x saved\n");
      return true;
    };
    const sdk = openSdk({ a: "x\n", b: "x\n" }, { permission: { edit: "ask" }, ask });
    await sdk.replace("x", "xy");
    expect(asked.map(({ patterns }) => patterns.join())).toEqual(["a,b", "a,b"]);
    expect(asked[1].metadata.diff).toMatch(/\+xy\n.*\+xy saved\n/s);
    expect(await sdk.read(["a", "b"])).toEqual(["xy\n", "xy saved\n"]);
  });

  test("changes a file with two names once, and takes its turn among other calls", async () => {
    const sdk = openSdk({ a: "x" });
    linkSync(join(sdk.directory, "a"), join(sdk.directory, "b"));
    const [, , seen] = await Promise.all([sdk.write("c", "x"), sdk.replace("x", "xy"), sdk.read(["a", "b", "c"])]);
    expect(seen).toEqual(["xy", "xy", "xy"]);
  });

  test("takes thousands of files, with more bytes than a call's JSON may have", { tags: ["slow"] }, async () => {
    const { run, root } = open(numbered("d/f", 3000, (n) => `old(${n});\n${"-".repeat(3000)}\n`));
    const done = await run('return (await replace(/old/, "fresh")).files.length', { timeout: 150_000 });
    expect(done.result).toBe(3000);
    expect(text(root, "d/f2999")).toMatch(/^fresh\(2999\)/);
    expect(shownRows(done)).toEqual(["old → fresh in 3000 places"]);
  });

  test("its batch is refused by the host if it is cut short or removes a file unread", () => {
    const batch = packBatch([{ path: "a", data: Buffer.from("text") }]);
    expect([...unpackBatch(batch)]).toEqual([{ path: "a", slice: [batch.length - 4, batch.length] }]);
    for (const bad of [batch.subarray(0, -1), batch.subarray(0, 3), encodeFrame({ path: "a", isRemoved: true })])
      expect(() => [...unpackBatch(bad)]).toThrow("malformed");
  });
});

describe("[Changes]", () => {
  const usual = numbered("src/f", 40, (n) => `const user${n} = await fetchUser(${n});\n`);

  test.for([
    'await replace(/fetchUser/, "loadUser")',
    'await Promise.all((await glob("src/*")).map((f) => edit(f, /fetchUser/g, "loadUser")))',
  ])("counts a substitution, and shows the odd places, after %s", async (code) => {
    const odd = 'prefetchUsers(1);\nok();\nlog("no fetchUser here");\napi.fetchUser = 1;\n';
    expect(shownRows(await open({ ...usual, "src/z": odd }).run(code))).toEqual([
      "fetchUser → loadUser in 42 places; the unusual ones:",
      '  src/z:3: log("no loadUser here");',
      "  src/z:4: api.loadUser = 1;",
      "@@ src/z:1",
      "-prefetchUsers(1);",
      "+preloadUsers(1);",
    ]);
  });

  test("shows the final bytes, in order, after two patterns and a formatter", async () => {
    const { run } = open({ f: "a(1)\nsame\nb(2)\n" });
    const done = await run(`await edit("f", /b/, "c"); await edit("f", /^a/, "x"); await edit("f", /x/, "y");
      await write("new", "one\\ntwo(3)\\n"); await edit("new", /3/, "2"); await bash("sed -i 's/(2)/( 2 )/' f new")`);
    expect(shownRows(done).join("|")).toBe("@@ f:1|-a(1)|+y(1)|@@ 3|-b(2)|+c( 2 )|@@ new:2|-two(3)|+two( 2 )");
  });

  test("shows the changed part of a long line, and tells of line ends", async () => {
    const { run } = open({ f: "a\r\n", g: `${"x ".repeat(900)}here ${"y ".repeat(900)}` });
    const rows = shownRows(await run('await edit("g", (all) => all.replace("here", "there"))'));
    expect(rows[2]).toMatch(/^\+….{20,50}there.{50,130}…$/);
    expect(shownRows(await run(`await bash("echo a > f")`))).toEqual(["Only line ends changed in f."]);
  });

  test("counts the lines of a sorted file, and says that its diff is cut", async () => {
    const { run } = open({ f: Array.from({ length: 1000 }, (_, n) => `line${1999 - n}\n`).join("") });
    const code = 'await write("f", (await read("f")).trim().split("\\n").sort().join("\\n") + "\\n"); return "a\\nb"';
    const done = await run(code, { maxOutputLines: 30 });
    expect(done.output).toMatch(/^\[Return Value\]\na\nb\n\[Changes\] M f \+999 -999 /);
    expect(shownRows(done).length).toBeLessThanOrEqual(11);
    expect(shownRows(done).at(-1)).toBe("This diff is cut: more changed in f.");
  });

  test("counts three moves among eleven files", async () => {
    const { output } = await open(numbered("f", 11, (n) => `text ${n}\n`)).run(`for (let n = 0; n < 11; n++)
      await (n < 3 ? fs.move("f" + n, "g" + n) : edit("f" + n, "text", "word"))`);
    expect(output).toMatch(/^\[Changes\] 11 files \(8 modified, 3 moved\) \+8 -8: .*\)$/);
  });

  test("shows nothing that the script spelled out, rolled back or printed", async () => {
    const { run } = open({ f: "a b c\n", old: "A B C\n" });
    const undone = 'await fs.transaction(async () => { await edit("f", /c/, "C"); throw 1; }).catch(() => {});';
    const literal =
      'await edit("f", [["a", "A"]]); await write("f", "d\\n", { append: true }); await write("f", "A B c\\n")';
    expect(shownRows(await run(undone + literal))).toEqual([]);
    expect(shownRows(await run('await fs.transaction(() => edit("f", /c/, "C"))'))).toEqual([
      "@@ f:1",
      "-A B c",
      "+A B C",
    ]);
    expect(shownRows(await run('await edit("f", /C/, "D"); return bash("diff -u old f; true")'))).toEqual([]);
  });

  test("shows no withheld file, no part of a secret, and no ignored output", async () => {
    const secret = "made-up-9f8e7d6c5b4a-value";
    const files = { ".env": `API_TOKEN=${secret}\n`, ".gitignore": "log\n", log: "made-up\n", kept: "made-up\n" };
    const { run } = open(
      { ...files, f: `${secret}\n`.repeat(3) },
      { permission: { read: { "*": "allow", ".env": "deny", kept: "deny" } } },
    );
    const done = await run(`await bash("sed -i 's/9f8e.*//; s/^made-up$/x/' f log; echo x >> kept; true")`);
    expect(shownRows(done).join("\n")).toContain("API_TOKEN");
    expect(shownRows(done).join("\n")).not.toMatch(/9f8e|kept|log/);
  });

  test("names the files that no longer parse, and no others", async () => {
    const edits = {
      "a.ts": ["let a = 1;\nlet b = 2;\n", "= 2", "= = 2"],
      "b.py": ["x = 1\nif x:\n    y = 2\n", "    y", "y"],
      "c.go": ["package c\n\nfunc f() { g(1) }\n", "g(1)", "g(1"],
      "d.json": ['{\n"a": 1,\n"b": 2\n}\n', "1,", "1"],
      "broken.js": ["let = = 1;\n", "1", "(2"],
      "macro.c": ["int a;\n", "int a;", "EXPORT(x) int API a ATTR(1) = FIRST(int, struct b);"],
      "types.d.ts": ["export type A = 1;\n", "type A = 1", "const a: 1"],
      "view.js": ["f(1);\n", "1", "<a>:)</a>"],
      "tsconfig.json": ["{}\n", "{}", "{ /* none */ }"],
    };
    const { run } = open(Object.fromEntries(Object.entries(edits).map(([file, [before]]) => [file, before])));
    const { notes } = await run(
      `for (const [file, [, from, to]] of Object.entries(${JSON.stringify(edits)})) await edit(file, from, to)`,
    );
    expect(notes).toEqual(['No longer parses: a.ts:2 (Unexpected "="), d.json:3, b.py:3, c.go:3.']);
  });

  test("its line diff accounts for every line, however many differ", () => {
    const lines = fc.array(fc.nat(600).map(String), { maxLength: 500, size: "max" });
    const property = fc.property(lines, lines, (old, fresh) => {
      const made = [...old];
      for (const { start, end, newStart, newEnd } of blocksBetween(old, fresh).reverse())
        made.splice(start, end - start, ...fresh.slice(newStart, newEnd));
      expect(made).toEqual(fresh);
    });
    fc.assert(property, { seed: 1, numRuns: 20 });
  });
});

test("read takes offset and limit, and a list of paths", async () => {
  const sdk = openSdk({ f: "1\n2\n3\n4\n", g: "g" });
  const ranges = [{ offset: 2, limit: 2 }, { offset: 0, limit: 1 }, { limit: 2 }, { offset: 4 }];
  expect(await Promise.all(ranges.map((range) => sdk.read("f", range)))).toEqual(["2\n3", "1", "1\n2", "4"]);
  expect(await sdk.read(["g", "f"], { limit: 1 })).toEqual(["g", "1"]);
  await expect(sdk.read(["f", "lost"])).rejects.toThrow(/lost: .*ENOENT/);
  await expect(sdk.read("f", { limit: 1, endLine: 2 })).rejects.toThrow("not both");
});

test("write refuses append with overwrite: false", async () => {
  const sdk = openSdk();
  await expect(sdk.write("f", "a", { append: true, overwrite: false })).rejects.toThrow("append adds to a file");
  await sdk.write("f", "b", { append: true, overwrite: true });
  expect(await sdk.read("f")).toBe("b");
});

test("help shows every overload", async () => {
  const { help } = openSdk();
  for (const topic of ["edit", "fs.edit"]) expect((await help(topic)).match(/^edit\(/gm)).toHaveLength(3);
  expect(await help("replace")).toMatch(/replace\(query.*replace\(edits.*interface Where/s);
});

// Files as people keep them. The SDK reads in the worker or through the host, and both must agree.
import { execFileSync } from "node:child_process";
import { chmodSync, linkSync, lstatSync, readFileSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { editable } from "../../src/core/encoding.js";
import { replaceIn } from "../../src/sdk/fs/replace.js";
import { open, openSdk } from "../support/fixtures.js";
import { cli } from "../support/machine.js";
import { folder, text, tree } from "../support/project.js";

const bytes = (root, name) => readFileSync(join(root, name));
const latin1 = (content) => Buffer.from(content, "latin1");
const saved = {
  "UTF-8": (content) => Buffer.from(content),
  "UTF-8 with a BOM": (content) => Buffer.from(`\ufeff${content}`),
  "UTF-16LE": (content) => Buffer.from(`\ufeff${content}`, "utf16le"),
  "UTF-16BE": (content) => Buffer.from(`\ufeff${content}`, "utf16le").swap16(),
};

describe.for(Object.keys(saved))("a file in %s", (encoding) => {
  test.for(["\n", "\r\n"])("with %j reads, searches and edits, and keeps its form", async (ending) => {
    const name = "données 漢/é b.json";
    const form = (content) => saved[encoding](content.replaceAll("\n", ending));
    const { value, root } = open({ [name]: form('{\n"café": 1,\n"b": 2\n}\n') });
    const code = `
      const [f] = await glob("**/*.json");
      const lines = []; for await (const line of fs.lines(f)) lines.push(line);
      const seen = [JSON.parse(await read(f)), await read(f, { startLine: 2, endLine: 2 }), lines, await grep(/é": 1,$/)];
      await edit(f, '1,\\n"b"', '1,\\n"ü": 0,\\n"b"');
      await write(f, (await read(f)).replace("2", "3"));
      await write(f, "é", { append: true });
      return seen;`;
    expect(await value(code)).toEqual([
      { café: 1, b: 2 },
      '"café": 1,',
      ["{", '"café": 1,', '"b": 2', "}"],
      [{ file: name, line: 2, content: '"café": 1,' }],
    ]);
    expect(bytes(root, name)).toEqual(form('{\n"café": 1,\n"ü": 0,\n"b": 3\n}\né'));
  });
});

describe("edit", () => {
  test.for([
    ["a\r\nb\nc\r\nd\n", "a\nb\nc", "a\nB\nc", "a\r\nB\nc\r\nd\n"],
    ["a\r\nb\nc\r\n", "b", "b\nnew", "a\r\nb\nnew\nc\r\n"],
    ["a\r\nb\nc\r\n", "a\nb\n", "a\nb\nnew\n", "a\r\nb\nnew\nc\r\n"],
    ["a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
    ["a\r\nb\r\n", "a\r\nb", "a\r\nb\nc", "a\r\nb\r\nc\r\n"],
    ["a\r\nb\r\n", /\r\n/g, "\n", "a\nb\n"],
    ["a \r\nb\t\r\n", /[ \t]+$/gm, "", "a\r\nb\r\n"],
    ["a\r\nb\r\nc\r\n", /^b\n/m, "", "a\r\nc\r\n"],
    ["price", "price", "$& $$ $1", "$& $$ $1"],
    ["ab ab", /(a)(?<second>b)/g, "$<second>$1$$", "ba$ ba$"],
  ])("of %j, from %j to %j, gives %j", ([before, old, fresh, after]) => {
    expect(replaceIn(before, old, fresh, false).text).toBe(after);
  });

  test("changes no byte outside its match", () => {
    const noise = fc
      .array(
        fc.oneof(
          fc.constantFrom("\r\n", "\n", "\r", "é", "\u{1f600}", "x").map(Buffer.from),
          fc.uint8Array({ maxLength: 3, min: 0x80, max: 0xfd }),
        ),
      )
      .map(Buffer.concat);
    const property = fc.property(
      noise,
      noise,
      fc.stringMatching(/^[ -~]*$/),
      fc.boolean(),
      (before, after, fresh, asPattern) => {
        const file = editable(Buffer.concat([before, Buffer.from("OLD"), after]));
        const edited = replaceIn(
          file.text,
          asPattern ? /O.D/ : "OLD",
          asPattern ? fresh.replaceAll("$", "$$$$") : fresh,
          false,
        );
        expect(file.toBytes(edited.text)).toEqual(Buffer.concat([before, Buffer.from(fresh), after]));
      },
    );
    fc.assert(property, { seed: 4, numRuns: 2000 });
  });

  test("in a Latin-1 file keeps its bytes, and a lossy write is refused", async () => {
    const sdk = openSdk({ f: latin1("café = 1\n") });
    await sdk.edit("f", "1", "2");
    await expect(sdk.write("f", (await sdk.read("f")).replace("2", "3"))).rejects.toThrow("encoding");
    await expect(sdk.edit("f", "2", "è")).rejects.toThrow("encoding");
    await expect(sdk.write("f", "漢", { encoding: "latin1" })).rejects.toThrow("cannot hold");
    expect(bytes(sdk.directory, "f")).toEqual(latin1("café = 2\n"));
    const encoding = "latin1";
    await sdk.write("f", (await sdk.read("f", { encoding })).replace("2", "3"), { encoding });
    await sdk.edit("f", "é", "è", { encoding });
    expect(bytes(sdk.directory, "f")).toEqual(latin1("cafè = 3\n"));
  });

  test("lands all of 20 at once, even through two names of the file", async () => {
    const { value, root } = open({ f: Array.from({ length: 20 }, (_, n) => `<${n}>`).join("\n") });
    symlinkSync("f", join(root, "link"));
    await value(
      'await Promise.all(Array.from({ length: 20 }, (_, n) => edit(n % 2 ? "f" : "link", `<${n}>`, "done")))',
    );
    expect(text(root, "f")).toBe(Array(20).fill("done").join("\n"));
  });

  test("keeps links, modes and owners", async () => {
    const sdk = openSdk({ target: "a", hard: "a", tool: "a" });
    const at = (name) => join(sdk.directory, name);
    symlinkSync("target", at("link"));
    linkSync(at("hard"), at("twin"));
    if (process.getuid() === 0) execFileSync("chown", ["1234:5678", at("tool")]);
    chmodSync(at("tool"), 0o751);
    const { uid, gid, mode } = statSync(at("tool"));
    for (const name of ["link", "hard", "tool"]) await sdk.edit(name, "a", "b");
    expect(lstatSync(at("link")).isSymbolicLink()).toBe(true);
    expect(["target", "twin", "tool"].map((name) => text(sdk.directory, name))).toEqual(["b", "b", "b"]);
    expect(statSync(at("tool"))).toMatchObject({ uid, gid, mode });
  });

  test("is never fuzzy, and shows the nearest lines or each match", async () => {
    const sdk = openSdk({ f: "start\n\tif (x) {\n\t\trun();\n\t}\nrun();\n" });
    await expect(sdk.edit("f", "  if (x) {\n    run();", "")).rejects.toMatchObject({
      code: "NO_MATCH",
      message: expect.stringContaining("2: \tif (x) {\n3: \t\trun();"),
    });
    await expect(sdk.edit("f", "run", "go")).rejects.toMatchObject({
      code: "AMBIGUOUS_MATCH",
      message: expect.stringContaining("lines 3 and 5"),
    });
    expect(await sdk.edit("./f", "run", "go", { allowMultiple: true })).toEqual({ filePath: "f", occurrences: 2 });
  });
});

describe("read", () => {
  test("gives ranges, line numbers and a cut at maxBytes", async () => {
    const { run, value } = open({ f: "one\ntwo\n\nfôur\n" });
    const options = [
      { startLine: 2, endLine: 3 },
      { startLine: 4 },
      { endLine: 1 },
      { endLine: 2, lineNumbers: true },
      { maxBytes: 11 },
      { maxBytes: 15 },
      { startLine: 9 },
    ];
    expect(await value(`Promise.all(${JSON.stringify(options)}.map((o) => read("f", o)))`)).toEqual([
      "two\n",
      "fôur",
      "one",
      "1: one\n2: two",
      "one\ntwo\n\nf... [output truncated by maxBytes]",
      "one\ntwo\n\nfôur\n",
      "",
    ]);
    expect((await run('read("f", { maxBytes: 5, startLine: 2, endLine: 4 })')).notes.join()).toContain("maxBytes");
  });

  test("answers for part of a 2 GB log, and refuses the whole quickly", async () => {
    const { run, value, root } = open(
      { log: Array.from({ length: 30 }, (_, n) => `line ${n + 1}\n`).join("") },
      { maxMemoryDeltaMb: 100 },
    );
    truncateSync(join(root, "log"), 2 ** 31);
    expect((await value('read("log", { startLine: 10, endLine: 20 })')).split("\n")).toHaveLength(11);
    expect((await run('read("log")')).error).toMatchObject({
      code: "LIMIT",
      hint: expect.stringContaining("fs.lines"),
    });
  });

  test("streams lines across chunks", async () => {
    const { value } = open({ f: "é23456\r\n".repeat(400_000) });
    expect(
      await value(
        'let n = 0; for await (const line of fs.lines("f")) n += line === "é23456" ? 1 : NaN; return [n, await read("f", { startLine: 400000 })]',
      ),
    ).toEqual([400_000, "é23456"]);
  });

  test("says which kind of thing it was given in place of a file", async () => {
    const { run, root } = open({ "dir/a": "" }, { permission: { external_directory: "allow" } });
    execFileSync("mkfifo", [join(root, "pipe")]);
    for (const [path, kind] of [
      ["pipe", "FIFO"],
      ["/dev/zero", "device"],
      ["dir", "folder"],
    ]) {
      expect((await run(`read("${path}")`)).error.message).toContain(kind);
    }
  });

  test("works 10,000 times at once with 1,024 descriptors", { tags: ["slow"] }, () => {
    const root = folder({ f: "x" });
    const code =
      'await write(tmp + "/f", "x"); const all = (f) => Promise.all(Array.from({ length: 10000 }, () => read(f))); return [...(await all("f")), ...(await all(tmp + "/f"))].join("").length';
    const output = execFileSync(
      "bash",
      ["-c", 'ulimit -n 1024; exec "$@"', "-", process.execPath, cli, "run", "-e", code],
      { cwd: root, encoding: "utf8" },
    );
    expect(output).toContain("[Return Value] 20000");
  });
});

test("bytes are written and read as they are", async () => {
  expect(await open().value('await write("b", Uint8Array.of(0, 255)); return fs.readBytes("b")')).toEqual(
    Uint8Array.of(0, 255),
  );
});

test("write makes folders, appends in order, and can refuse to overwrite", async () => {
  const sdk = openSdk();
  await Promise.all([
    sdk.write("a/b/c", "0"),
    ...["1", "2", "3"].map((digit) => sdk.write("a/b/c", digit, { append: true })),
  ]);
  await expect(sdk.write("a/b/c", "", { overwrite: false })).rejects.toMatchObject({ code: "EEXIST" });
  expect(await sdk.read("a/b/c")).toBe("0123");
});

test("list, stat, exists, mkdir, copy, move and remove do what they say", async () => {
  const { fs, directory } = openSdk({ "b/x": "12", a: "", "node_modules/m/i.js": "" });
  await fs.mkdir("e/f");
  await fs.copy("b", "c/d");
  await fs.move("a", "c/a");
  expect([
    await fs.remove("b"),
    await fs.remove("b"),
    await fs.exists("b"),
    await fs.exists("c/a/x"),
    await fs.exists("c"),
  ]).toEqual([true, false, false, false, true]);
  expect((await fs.list(".", true)).map(({ path }) => path)).toEqual(["c", "c/a", "c/d", "c/d/x", "e", "e/f"]);
  expect(await fs.list("c")).toEqual([
    { name: "a", path: "c/a", isFile: true, isDirectory: false },
    { name: "d", path: "c/d", isFile: false, isDirectory: true },
  ]);
  expect(await fs.stat("c/d/x")).toMatchObject({ size: 2, isFile: true, modifiedTime: expect.any(Date) });
  const before = tree(directory);
  await expect(fs.move("c", "c/d/inner")).rejects.toThrow("itself");
  await expect(fs.copy("c", "c/d/inner")).rejects.toThrow("itself");
  for (const change of [fs.move("c/a", "new/"), fs.copy("c/a", "new/"), fs.write("new/", "")].map((call) =>
    call.catch(({ code }) => code),
  )) {
    expect(await change).toBe("EISDIR");
  }
  await expect(fs.move("c/a", "e")).rejects.toMatchObject({ code: "EISDIR" });
  expect(tree(directory)).toEqual(before);
});

test("remove refuses the project's root and what is above it, and never follows a link", async () => {
  const outer = folder({ "project/keep/a": "1" });
  const { fs } = openSdk(join(outer, "project"), {
    permission: { external_directory: "allow" },
    sandbox: { allowWrite: [outer] },
  });
  for (const path of [".", "..", "keep/.."])
    await expect(fs.remove(path)).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  symlinkSync("keep", join(outer, "project/link"));
  await fs.remove("link/");
  expect(Object.keys(tree(outer))).toEqual(["project", "project/keep", "project/keep/a"]);
});

test("a recursive listing stops at 10,000 entries and says so", async () => {
  const run = await open().run(
    'await bash("mkdir $TMPDIR/d; cd $TMPDIR/d; seq 10050 | xargs touch"); const all = await fs.list(tmp + "/d", true); return [all.length, all.truncated]',
  );
  expect(run.result).toEqual([10_000, true]);
  expect(run.notes.join()).toContain("10000");
});

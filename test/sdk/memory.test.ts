import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fromMarkdown, stemFor, toMarkdown } from "../../src/sdk/memory/format.js";
import { open, openSdk } from "../support/fixtures.js";
import { folder, repository, text, tree } from "../support/project.js";

const titles = (memories) => memories.map(({ title }) => title);

test("what one session learns, a later one recalls, from any folder of the project", async () => {
  const root = repository({ "src/a.js": "" });
  const learned = await open(root).run('memory.learn("Run the tests", "Use `npm run test:quick`.")');
  const path = ".agents/memories/run-the-tests.md";
  expect(learned).toMatchObject({ result: path, changes: [{ path }] });
  expect(text(root, path)).toBe("<!-- memory format 1 -->\n# Run the tests\n\nUse `npm run test:quick`.\n");
  expect(await open(join(root, "src")).value('memory.recall("testing")')).toEqual([
    { title: "Run the tests", text: "Use `npm run test:quick`.", path: `../${path}` },
  ]);
});

test("the same title replaces a memory, and a title that only looks alike does not", async () => {
  const { memory, directory } = openSdk();
  const learned = [
    ["C++", "old"],
    ["C#", "sharp"],
    [" c++ ", "new"],
    ["../../日本語", "kept inside"],
  ];
  await Promise.all(learned.map(([title, body]) => memory.learn(title, body)));
  expect((await memory.recall()).map((found) => found.text).sort()).toEqual(["kept inside", "new", "sharp"]);
  expect(readdirSync(join(directory, ".agents/memories")).sort()).toEqual(["c-2.md", "c.md", "日本語.md"]);
});

test("two sessions that learn at once lose nothing", async () => {
  const root = folder();
  const sessions = [openSdk(root), openSdk(root)];
  await Promise.all(sessions.map(({ memory }, index) => memory.learn(["C++", "C#"][index], "text")));
  expect(titles(await sessions[0].memory.recall()).sort()).toEqual(["C#", "C++"]);
});

test("recall puts a word in the title first, then a rare word, and leaves out what does not match", async () => {
  const { memory } = openSdk({
    ".agents/memories/a.md": "# Style\n\nTabs in the build files.",
    ".agents/memories/b.md": "# Releases\n\nWe deploy after the build.",
    ".agents/memories/c.md": "# Deploying\n\nAsk first.",
    ".agents/memories/d.md": "# Lunch\n\nAt noon.",
  });
  expect(titles(await memory.recall("deploy build"))).toEqual(["Deploying", "Releases", "Style"]);
  expect(await memory.recall("zebra")).toEqual([]);
});

test("files that people wrote are memories too, however they were saved", async () => {
  const { memory } = openSdk({
    ".agents/memories/windows notes.md": "\ufeff# Ports\r\n\r\nUse 8080.\r\nNot 80.\r\n",
    ".agents/memories/plain.md": "No heading",
    ".agents/memories/picture.png": "",
  });
  expect(await memory.recall()).toMatchObject([
    { title: "plain", text: "No heading" },
    { title: "Ports", text: "Use 8080.\nNot 80." },
  ]);
  expect(await memory.learn("Ports", "Use 9090.")).toBe(".agents/memories/windows notes.md");
  expect(await memory.recall("ports")).toMatchObject([{ title: "Ports", text: "Use 9090." }]);
});

test("any title and text come back as they were, under a plain name", () => {
  const line = fc.string({ unit: "grapheme", minLength: 1, maxLength: 80 });
  const title = line.map((given) => given.trim()).filter(Boolean);
  const body = fc.array(fc.oneof(line, fc.constantFrom("", "# Heading"))).map((lines) => lines.join("\n"));
  const property = fc.property(title, body, (title, text) => {
    expect(fromMarkdown(toMarkdown(title, text), "a.md")).toEqual({ title, text });
    expect(stemFor(title)).toMatch(/^[^./\\\s:]{1,100}$/);
  });
  fc.assert(property, { seed: 16 });
});

test("learning is an edit: the rules, undo and a failed transaction apply", async () => {
  const root = folder();
  const denied = openSdk(root, { permission: { edit: "deny" } });
  await expect(denied.memory.learn("a", "b")).rejects.toThrow('edit ".agents/memories/a.md" is denied');
  const { memory, fs } = openSdk(root);
  await memory.learn("a", "b");
  await fs.undo();
  const failing = fs.transaction(() => memory.learn("a", "b").then(() => Promise.reject(new Error("no"))));
  await expect(failing).rejects.toThrow("no");
  expect(tree(root)).toEqual({});
});

test("a memory that the read rules deny is left out, with a note", async () => {
  const files = { ".agents/memories/open.md": "shown", ".agents/memories/secret.md": "hush" };
  const run = await open(files, { permission: { read: { "*secret*": "deny" } } }).run("memory.recall()");
  expect(titles(run.result)).toEqual(["open"]);
  expect(run.notes).toEqual([expect.stringMatching(/secret.md was left out: read .* is denied/)]);
});

test("nothing but learning makes the folder, and bad input makes nothing", async () => {
  const { memory, directory } = openSdk();
  expect(await memory.recall("anything")).toEqual([]);
  await expect(memory.learn("two\nlines", "text")).rejects.toThrow("title must be one line of text");
  await expect(memory.learn(" ", "text")).rejects.toThrow("title must be one line of text");
  await expect(memory.learn("only a title")).rejects.toThrow("text must be a string");
  expect(open(directory).description).toContain("memory.learn");
  expect(existsSync(join(directory, ".agents"))).toBe(false);
});

test("the description says how many there were at start, and never what they hold", async () => {
  const line = ({ description }) => /^memory\..*/m.exec(description)[0];
  expect(line(open())).not.toContain("recall");
  const codeMode = open({ ".agents/memories/zebra.md": "# Zebra\n\nStripes", ".agents/memories/b.md": "" });
  expect(line(codeMode)).toContain("memory.recall(words?) searches them (2 at start)");
  expect(line(codeMode).length).toBeLessThanOrEqual(120);
  expect(codeMode.description).not.toMatch(/zebra|stripes/i);
});

test("recall finds a word of a language that is written without spaces", async () => {
  const { value } = open();
  await value('memory.learn("手順", "テストを実行する")');
  expect(await value('memory.recall("テスト")')).toMatchObject([{ title: "手順" }]);
});

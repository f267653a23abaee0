import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { open } from "../support/fixtures.js";

const throughHost = { read: { "secret*": "deny" }, bash: { "*": "deny", code_mode: "allow" } };
const call = 'first\nwarn(\n  "Deprecated",\n);\nlast';

describe.for([
  ["in the worker", {}, []],
  ["through the host", throughHost, ["slow"]],
])("%s", ([, permission, tags]) => {
  test("a match may span lines, however the file is saved", { tags }, async () => {
    const files = {
      bom: `\ufeff${call}\n`,
      crlf: `${call.replaceAll("\n", "\r\n")}\r\n`,
      open: call,
      utf16: Buffer.from(`\ufeff${call}\n`, "utf16le"),
    };
    const { value } = open(files, { permission });
    const inEach = (match) => Object.keys(files).map((file) => ({ file, ...match }));
    const span = { line: 2, endLine: 3, content: 'warn(\n  "Deprecated",' };
    expect(await value("grep(/warn\\([\\s\\S]*?Deprecat/, { multiline: true })")).toEqual(inEach(span));
    expect(await value('grep("warn(\\n  \\"Dep", { context: 1 })')).toEqual(
      inEach({ ...span, before: ["first"], after: [");"] }),
    );
    expect(await value("grep(/^last\\n/)")).toEqual(inEach({ line: 5, endLine: 5, content: "last" }));
    expect(await value("grep(/first\\r\\nwarn/, { filesOnly: true })")).toEqual(["crlf"]);
    expect(await value('grep(/^first[^\\n]*/, { path: "bom" })')).toEqual([{ file: "bom", line: 1, content: "first" }]);
  });

  test("grep takes several paths and include, and can give only the files", { tags }, async () => {
    const { value } = open({ "a/x.ts": "hit\nhit", "a/y.md": "hit", "b/z.ts": "hit", "c/w.ts": "hit" }, { permission });
    expect(await value('grep("hit", { path: ["b", "a", "a/x.ts"], include: "*.ts", filesOnly: true })')).toEqual([
      "a/x.ts",
      "b/z.ts",
    ]);
    expect(await value('(await grep("hit", { path: ["a", "a/x.ts"] })).length')).toBe(3);
    expect(await value('grep("hit", { path: [] })')).toEqual([]);
  });
});

test("a match has path and text as other names, and stays plain data", async () => {
  const { value } = open({ a: "hit" });
  expect(await value('grep("hit").then(([m]) => [m.path, m.text, Object.keys(m), (m.text = "own", m)])')).toEqual([
    "a",
    "hit",
    ["file", "line", "content"],
    { file: "a", line: 1, content: "hit", text: "own" },
  ]);
});

test("a search across lines agrees with JavaScript on the whole text", { tags: ["slow"] }, async () => {
  const letter = fc.constantFrom("a", "b", "A", " ", "é", "1", "\n", "\n");
  const texts = fc.sample(fc.array(letter, { maxLength: 9 }), { seed: 7, numRuns: 40 }).map((t) => `${t.join("")}\n`);
  const atom = fc.constantFrom(
    "a",
    "b",
    "é",
    "\\n",
    ".",
    "\\s",
    "\\S",
    "\\W",
    "\\D",
    "[^a]",
    "[^]",
    "[a\\n]",
    "(\\s)\\1",
  );
  const repeated = fc.tuple(atom, fc.constantFrom("", "", "+", "*?", "?", "{2}")).map((parts) => parts.join(""));
  const source = fc.array(fc.oneof(repeated, repeated, fc.constantFrom("^", "$")), { minLength: 1, maxLength: 4 });
  const patterns = fc
    .sample(fc.tuple(source, fc.constantFrom("m", "ms", "mi")), { seed: 8, numRuns: 80 })
    .map(([terms, flags]) => [terms.join(""), flags]);
  const saved = texts.map((text, n) => [`f${n + 10}`, n % 2 ? text : text.replaceAll("\n", "\r\n")]);
  const found = await open(Object.fromEntries(saved)).value(
    `Promise.all(${JSON.stringify(patterns)}.map((p) => grep(new RegExp(...p), { multiline: true, filesOnly: true })))`,
  );
  for (const [index, pattern] of patterns.entries()) {
    const fits = (text) => (new RegExp(...pattern).exec(text)?.index ?? Infinity) < text.length;
    expect(found[index], pattern.join(" /")).toEqual(texts.flatMap((text, n) => (fits(text) ? `f${n + 10}` : [])));
  }
});

test("a glob whose first folder has a wildcard finds what the same search finds without it", async () => {
  const names = [
    "app-a/x.ts",
    "app-a/lib/x.ts",
    "app-b/x.ts",
    "app-ignored/x.ts",
    "lib/app-a/x.ts",
    "lib/x.ts",
    "app-c.ts",
  ];
  const files = Object.fromEntries(names.map((name) => [name, "needle\n"]));
  const { value } = open({ ...files, ".gitignore": "app-ignored/\n" });
  const filesFor = (glob) => value(`grep("needle", { glob: ${JSON.stringify(glob)}, filesOnly: true })`);
  expect(await filesFor("app-*/*.ts")).toEqual(["app-a/x.ts", "app-b/x.ts"]);
  expect(await filesFor("app-?/**")).toEqual(["app-a/lib/x.ts", "app-a/x.ts", "app-b/x.ts"]);
  expect(await filesFor(["app-?/*.ts", "l*/*.ts"])).toEqual(["app-a/x.ts", "app-b/x.ts", "lib/x.ts"]);
  expect(await filesFor(["app-?/*.ts", "**/app-a/*.ts"])).toEqual(["app-a/x.ts", "app-b/x.ts", "lib/app-a/x.ts"]);
  expect(await filesFor("*/app-*/x.ts")).toEqual(["lib/app-a/x.ts"]);
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { mergeFile } from "../../src/workspace/change-set/merge.js";

const version = (content, mode = 0o644) => {
  const data = Buffer.from(content, "latin1");
  return { entry: { kind: "file", mode, size: data.length }, data };
};
const merged = (...sides) => mergeFile(sides.map((side) => version(side)))?.data.toString("latin1");
const utf16 = (text) => Buffer.from(`\ufeff${text}`, "utf16le").toString("latin1");
const bom = "\xef\xbb\xbf";

test.each([
  ["adjacent lines", "a\nB\n", "a\nb\n", "A\nb\n", "A\nB\n"],
  ["a line added after a changed one", "a\nnew\n", "a\n", "A\n", "A\nnew\n"],
  ["a line added before a changed one", "new\na\n", "a\n", "A\n", "new\nA\n"],
  ["a line added after a removed one", "a\nb\nnew\n", "a\nb\n", "a\n", "a\nnew\n"],
  ["a change that both made", "A\nb\nC\n", "a\nb\nc\n", "A\nb\nc\n", "A\nb\nC\n"],
  ["CRLF", "a\r\nb\r\n", "a\r\n", "A\r\n", "A\r\nb\r\n"],
  ["an LF line added to CRLF", "a\r\nb\n", "a\r\n", "A\r\n", "A\r\nb\n"],
  ["a conversion to CRLF", "a\r\nb\r\n", "a\nb\n", "A\nb\n", "A\r\nb\r\n"],
  ["a BOM, and a new first line", `${bom}new\na\n`, `${bom}a\n`, `${bom}A\n`, `${bom}new\nA\n`],
  ["a BOM that an editor added", `${bom}a\n`, "a\n", "A\n", `${bom}A\n`],
  ["Latin-1", "a\n\xe0\n", "a\n", "caf\xe9\n", "caf\xe9\n\xe0\n"],
  ["Latin-1 on one side", "a\nb\n", "a\n", "caf\xe9\n", "caf\xe9\nb\n"],
  ["UTF-16", utf16("a\r\n\u010a\r\n"), utf16("a\r\n"), utf16("A\r\n"), utf16("A\r\n\u010a\r\n")],
  ["no final newline", "a\nb", "a", "A", "A\nb"],
  ["a final newline that an editor added", "a\r\nb\r\n", "a\r\nb", "a\r\nB", "a\r\nB\r\n"],
  ["a file that was empty", "a\nb\n", "a\n", "", "b\n"],
  ["one line changed in two ways", "x\n", "a\n", "A\n", undefined],
  ["a changed line that is removed", "a\nx\n", "a\nb\n", "a\n", undefined],
  ["two insertions in one place", "a\nx\n", "a\n", "a\ny\n", undefined],
  ["an insertion among changed lines", "a\nx\nb\n", "a\nb\n", "A\nB\n", undefined],
  ["an insertion that is there already", "x\nA\n", "a\n", "x\na\n", undefined],
  ["a binary file", "a\n\0\nB\n", "a\n\0\nb\n", "A\n\0\nb\n", undefined],
])("%s", (_, present, base, wanted, result) => {
  expect(merged(present, base, wanted)).toBe(result);
});

test("a mode merges beside the bytes, also of a binary file", () => {
  const result = mergeFile([version("\0a", 0o755), version("\0a"), version("\0b")]);
  expect([result.entry.mode, result.data.toString()]).toEqual([0o755, "\0b"]);
});

test("a change to thousands of lines merges", () => {
  const lines = (word) => Array.from({ length: 10_000 }, (_, n) => `${word} ${n}\n}\n`).join("");
  expect(merged(`${lines("a")}new\n`, lines("a"), lines("b")) === `${lines("b")}new\n`).toBe(true);
});

test("changes to different lines give what making both gives", () => {
  const line = fc.record({ side: fc.nat(2), becomes: fc.nat(2) });
  const property = fc.property(fc.array(line), fc.constantFrom("\n", "\r\n"), (lines, end) => {
    const changedBy = (...sides) =>
      lines
        .flatMap(({ side, becomes }, at) => (sides.includes(side) ? [`x${at}`, `y${at}`].slice(0, becomes) : `${at}`))
        .map((text) => text + end)
        .join("");
    expect(merged(changedBy(1), changedBy(), changedBy(2))).toBe(changedBy(1, 2));
  });
  fc.assert(property, { seed: 4, numRuns: 500 });
});

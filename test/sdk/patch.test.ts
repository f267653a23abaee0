// Patches as git, diff and models write them.
import { chmodSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createTwoFilesPatch } from "diff";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { applyHunks } from "../../src/sdk/fs/patch/hunks.js";
import { parseDiff } from "../../src/sdk/fs/patch/parse.js";
import { open, openSdk } from "../support/fixtures.js";
import { git, put, repository, text, tree } from "../support/project.js";

const names = "--- a/f\n+++ b/f\n";
const update = "*** Begin Patch\n*** Update File: f\n";
const patched = (content, diff) => applyHunks(content, parseDiff(diff)[0]);

describe("a hunk", () => {
  test.for([
    ["wrong numbers and counts", "a\nb\nc\n", `${names}@@ -40,9 +40,1 @@\n a\n-b\n+B\n c\n`, "a\nB\nc\n"],
    ["no numbers", "a\nb\n", `${names}@@ ... @@\n-a\n+A\n@@\n-b\n+B`, "A\nB\n"],
    ["no header", "a\n", `${names}-a\n+A\n`, "A\n"],
    ["context that lost its space", "a\n\nb\n", `${names}@@\n a\n\n-b\n+B\n\n\n`, "a\n\nB\n"],
    ["prose and a fence", "a\n", `Here:\n\`\`\`diff\n${names}@@\n-a\n+A\n\`\`\`\nDone.`, "A\n"],
    ["indentation", "a\n", "\n    --- f\n    +++ f\n    @@\n    -a\n    +A\n  ", "A\n"],
    ["CRLF in the file", "a\r\nb\nc\r\n", `${names}@@\n a\n+n\n b\n-c\n+C\n`, "a\r\nn\r\nb\nC\r\n"],
    ["CRLF in the patch", "a\nb\n", `${names}@@\n a\n-b\n+B\n`.replaceAll("\n", "\r\n"), "a\nB\n"],
    ["no last line break", "a\nb", `${names}@@\n-b\n+B\n+c\n`, "a\nB\nc"],
    ["a line number to choose by", "x\nx\nx\n", `${names}@@ -2 +2 @@\n-x\n+y\n`, "x\ny\nx\n"],
    ["shifted numbers", "a\nx\nx\n", `${names}@@ -11 +11 @@\n-a\n+A\n@@ -13 +13 @@\n-x\n+y\n`, "A\nx\ny\n"],
    ["its order to choose by", "x\nx\n", `${names}@@\n-x\n+1\n@@\n-x\n+2\n`, "1\n2\n"],
    ["others out of order", "a\nb\nc\n", `${names}@@\n b\n-c\n+C\n@@\n-a\n+A\n b\n`, "A\nb\nC\n"],
    ["lines like names", "-- a\nb\n", `${names}@@\n--- a\n+++ c\n b\n`, "++ c\nb\n"],
    [
      "anchors",
      "A\n f\n x\nB\n f\n x\n x\n",
      `${update}@@ B\n@@ f\n- x\n+ y\n*** End Patch`,
      "A\n f\n x\nB\n f\n y\n x\n",
    ],
    ["an anchor like its own line", "x\na\nx\n", `${update}@@ x\n-x\n+y\n*** End Patch`, "x\na\ny\n"],
    ["its first line as the anchor", "a\nx\nb\nx\n", `${update}@@ b\n b\n-x\n+y\n*** End Patch`, "a\nx\nb\ny\n"],
    ["git's stale text after @@", "a\n", `${names}@@ -1 +1 @@ gone()\n-a\n+A\n`, "A\n"],
    ["End of File", "x\nx\n", `${update}@@\n-x\n+y\n*** End of File\n*** End Patch`, "x\ny\n"],
    ["only new lines", "a\n", `${update}@@\n+b\n*** End Patch`, "a\nb\n"],
  ])("with %s is applied", ([, before, diff, after]) => {
    expect(patched(before, diff)).toBe(after);
  });

  test.for([
    [`${names}@@ -9 +9 @@\n-x\n+y\n`, "hunk 1 of 1: it fits 2 places, on lines 1, 2"],
    [`${names}@@\n-  end\n+y\n`, "3: \tend"],
    [`${names}@@ -9 +9 @@ x\n-x\n+y\n`, "it fits 2 places"],
    [`${names}@@\n+y\n`, "nothing in it tells where"],
    [`${update}@@ end\n-x\n+y\n*** End Patch`, 'not after "end"'],
    [`${update}@@\n-\tend\n+y\n`, 'no "*** End Patch"'],
    [`${update}@@\n-\tend\n+y\n*** End Patch\n${update}@@\n+z`, 'no "*** End Patch"'],
    [`${names}@@\n-\tend\n+1\n@@\n-\tend\n+2\n`, "hunk 2 of 2 changes line 3"],
    [`${names}@@\n-x\nx\n+y\n`, "line 5 of the patch has no sign"],
    [`${names}@@\n x\n`, "no change"],
    ["@@\n-x\n+y\n", "belongs to no file"],
    ["", "empty"],
    ["diff --git a/f b/f\nindex 1..2 100644\nBinary files a/f and b/f differ\n", "a binary file, f"],
    ["diff --git a/l b/l\nnew file mode 120000\n", "a link"],
  ])("is never guessed at: %j", ([diff, message]) => {
    expect(() => patched("x\nx\n\tend\n", diff)).toThrow(message);
  });

  test.for([
    ["@@ gone\n-b\n+B", 'no line has "gone"'],
    ["@@ gone\n@@ a\n-b\n+B", 'no line has "gone"'],
    ["@@ b\n@@ a\n-b\n+B", 'no line after "b" has "a"'],
    ["@@ gone\n+c\n*** End of File", 'no line has "gone"'],
  ])("whose @@ line is nowhere does not match: %j", ([hunk, message]) => {
    expect(() => patched("a\nb\n", `${update}${hunk}\n*** End Patch`)).toThrow(
      expect.objectContaining({ code: "NO_MATCH", message: expect.stringContaining(message) }),
    );
  });

  test("of a true diff gives the new text exactly, with any context", () => {
    const content = fc.array(fc.constantFrom("a\n", "b\n", "\n", "-- c\n", "d", "@@\n")).map((all) => all.join(""));
    const property = fc.property(content, content, fc.nat(3), (before, after, context) => {
      fc.pre(before !== after);
      expect(patched(before, createTwoFilesPatch("f", "f", before, after, "", "", { context }))).toBe(after);
    });
    fc.assert(property, { seed: 2, numRuns: 500 });
  });
});

describe("patch", () => {
  const long = Array.from({ length: 30 }, (_, n) => `line ${n}\n`).join("");

  test.for([
    ["diff", "--cached", "-C"],
    ["-c", "diff.mnemonicPrefix=true", "diff", "--cached", "--no-renames", "-U0"],
    ["diff", "--cached", "--no-prefix"],
    ["format-patch", "--stdout", "-1"],
  ])("makes what git %s %s %s describes, and undo takes it back", { tags: ["slow"] }, async (command) => {
    const files = { "é b.txt": "a\n", crlf: "a\r\nb\r\n", ends: "a\r\n", bom: "\ufeffa\n", gone: "x", tool: "t\n" };
    const root = repository({ ...files, old: long, image: Buffer.of(0, 255) });
    const before = tree(root);
    put(root, { "é b.txt": "b", crlf: "a\r\nB\r\n", ends: "a\n", bom: "\ufeffb\n", "d/new": "n\r\n", empty: "" });
    put(root, { moved: `${long}more\n` });
    if (!command.includes("--no-renames")) renameSync(join(root, "image"), join(root, "d/image"));
    for (const name of ["gone", "old"]) rmSync(join(root, name));
    for (const name of ["tool", "d/new"]) chmodSync(join(root, name), 0o755);
    const after = tree(root);
    git(root, "add", "-A");
    git(root, "commit", "-qm", "second\n\n- a point");
    const mail = command[0] === "format-patch" && git(root, ...command);
    git(root, "reset", "-q", "--soft", "HEAD~");
    const diff = mail || git(root, ...command);
    git(root, "reset", "-q", "--hard");
    const { value } = open(root);
    await value("await patch(inputs[0])", { inputs: [diff] });
    expect(tree(root)).toEqual(after);
    await value("await fs.undo()");
    expect(tree(root)).toEqual(before);
  });

  const envelope = `*** Begin Patch
*** Add File: d/new
+n

+m
*** Delete File: gone
*** Update File: a
*** Move to: d/b
@@
-é
+è
*** End Patch`;
  const utf16 = (content) => Buffer.from(`\ufeff${content}`, "utf16le");

  test("adds, deletes and moves under one prompt, and keeps a moved file's form and mode", async () => {
    const asked = [];
    const ask = async ({ patterns }) => asked.push(patterns.toSorted()) > 0;
    const sdk = openSdk({ a: utf16("é\r\n"), gone: "x" }, { permission: { edit: "ask" }, ask });
    chmodSync(join(sdk.directory, "a"), 0o700);
    const files = ["a", "d/b", "d/new", "gone"];
    expect(await sdk.patch(envelope)).toEqual({ files, occurrences: 2 });
    expect(asked).toEqual([files]);
    expect(tree(sdk.directory)).toEqual({
      d: expect.any(String),
      "d/b": `100700 ${utf16("è\r\n").toString("latin1")}`,
      "d/new": expect.stringMatching(/ n\n\nm\n$/),
    });
  });

  test.for([
    [{ a: "é!\n", gone: "" }, "NO_MATCH", /^patch\(\): a: hunk 1 of 1: .*\n1: é!/],
    [{ a: "é\n" }, "ENOENT", /gone: no such file/],
    [{ a: "é\n", gone: "", "d/new": "mine" }, "EEXIST", /d\/new: it already exists/],
    [{ a: "é\n", gone: "", "d/b": "mine" }, "EEXIST", /d\/b already exists/],
    [{ a: "é\n", "gone/f": "" }, "EISDIR", /gone: it is a folder/],
  ])("changes nothing in %j, and names the file", async ([files, code, message]) => {
    const sdk = openSdk(files);
    const before = tree(sdk.directory);
    await expect(sdk.patch(envelope)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
    expect(tree(sdk.directory)).toEqual(before);
  });

  test("does not delete lines that it has not seen, even those saved during its prompt", async () => {
    const ask = async () => {
      writeFileSync(join(sdk.directory, "f"), "a\nsaved\n");
      return true;
    };
    const sdk = openSdk({ f: "a\n" }, { permission: { edit: "ask" }, ask });
    await expect(sdk.patch("--- a/f\n+++ /dev/null\n@@\n-a\n")).rejects.toThrow("does not show");
    expect(text(sdk.directory, "f")).toBe("a\nsaved\n");
    await sdk.patch("--- a/f\n+++ /dev/null\n@@\n-a\n-saved\n");
    expect(tree(sdk.directory)).toEqual({});
  });

  test("obeys the read rules for a rename, and refuses two changes through a link", async () => {
    const sdk = openSdk({ secret: "s\n", f: "a\n" }, { permission: { read: { "*": "allow", secret: "deny" } } });
    symlinkSync("f", join(sdk.directory, "link"));
    const move = (name) => sdk.patch(`*** Update File: ${name}\n*** Move to: moved`);
    await expect(move("secret")).rejects.toMatchObject({ code: "DENIED" });
    await expect(move("link")).rejects.toThrow("it is a link");
    await expect(sdk.patch(`${names}-a\n+1\n--- a/link\n+++ b/link\n-a\n+2\n`)).rejects.toThrow(
      "link: it is changed in two",
    );
    expect((await move("f")).files).toEqual(["f", "moved"]);
  });

  test("takes git's paths in a subfolder, and diff's two names for one file", async () => {
    const root = repository({ "sub/f": "1\n", top: "1\n" });
    const sdk = openSdk(join(root, "sub"));
    const step = (name, n) => `diff --git a/${name} b/${name}\n--- a/${name}\n+++ b/${name}\n@@\n-${n}\n+${n + 1}\n`;
    expect((await sdk.patch(step("sub/f", 1) + step("top", 1))).files).toEqual(["../top", "f"]);
    await sdk.patch(step("f", 2));
    await sdk.patch("--- f.orig\t2024-01-01\n+++ f\t2024-01-01\n@@\n-3\n+4\n");
    expect([text(root, "sub/f"), text(root, "top")]).toEqual(["4\n", "2\n"]);
  });
});

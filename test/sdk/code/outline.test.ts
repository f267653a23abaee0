import { expect, test } from "vitest";
import { open, openSdk } from "../../support/fixtures.js";
import { samples } from "./samples.js";

const files = Object.fromEntries(Object.entries(samples).map(([file, { text }]) => [file, text]));

test("an outline has every declaration, in each of the twelve languages", async () => {
  const all = await openSdk(files).code.outline();
  for (const [file, { declared }] of Object.entries(samples)) {
    const listed = all.filter((each) => each.file === file);
    const words = listed.map(({ kind, name, exported }) => `${exported ? "*" : ""}${kind} ${name}`);
    expect.soft(words.join(", "), file).toBe(declared);
  }
});

test("an outline prints as short indented lines", async () => {
  const { output } = await open(files).run(`return code.outline("a.py")`);
  expect(output).toContain(`a.py
  1 LIMIT = 1
  2-8 class User(Base)
    3 name: str = ""
    4-7 def label(self) -> str
    8 async def save(self): ...
  9-11 def _hidden(a, b)`);
});

test("a definition is found by its own name or its owner's, in each language", { tags: ["slow"] }, async () => {
  const { code } = openSdk(files);
  for (const [file, name, start] of [
    ["a.ts", "pick", "export function pick(a: unknown) { return a; }"],
    ["a.tsx", "Button", "export const Button ="],
    ["a.js", "Queue.pop", "Queue.prototype.pop ="],
    ["a.py", "User.label", "@property\n    def label"],
    ["a.go", "User.Save", "func (u *User) Save()"],
    ["a.go", "Saver", "type Saver interface"],
    ["a.rs", "User::new", "pub fn new()"],
    ["a.rs", "User", "pub struct User<T>"],
    ["A.java", "User", "public class User {"],
    ["a.c", "label", "char *label(struct user *u) {"],
    ["a.cpp", "User::save", "void User::save() {}"],
    ["A.cs", "User.Save", "public async Task Save()"],
    ["a.rb", "save!", "def save!(force = false)\n    end"],
    ["a.php", "User::save", "public function save(): void {"],
  ]) {
    expect.soft((await code.definition(name, { file })).text.slice(0, start.length)).toBe(start);
  }
});

test("a name that several have is refused with their places, and file or line chooses", async () => {
  const { code } = openSdk({
    "a.js": "class A {\n  save() {}\n}\nclass B {\n  save() {\n    const draft = 1;\n  }\n}\n",
    "b.js": "function save() {}\n",
    "c.js": 'const { save } = require("./b.js");\n',
  });
  await expect(code.definition("save")).rejects.toMatchObject({
    code: "AMBIGUOUS_MATCH",
    message: expect.stringContaining("method A.save at a.js:2, method B.save at a.js:5, function save at b.js:1."),
  });
  expect(await code.definition("save", { file: "b.js" })).toMatchObject({ name: "save", text: "function save() {}" });
  expect(await code.definition("save", { line: 6 })).toMatchObject({ name: "B.save", line: 5, endLine: 7 });
  expect(await code.definition("draft")).toMatchObject({ name: "B.save.draft", kind: "variable", exported: false });
  await expect(code.definition("C.save")).rejects.toMatchObject({
    code: "NO_MATCH",
    hint: expect.stringContaining("There is method A.save at a.js:2"),
  });
  await expect(code.definition("absent")).rejects.toMatchObject({
    code: "NO_MATCH",
    hint: expect.stringContaining("No file of code has that word"),
  });
});

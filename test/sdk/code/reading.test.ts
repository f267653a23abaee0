// What a model reads before a change: grep by definition, and code.context.
import { expect, test } from "vitest";
import { open, openSdk } from "../../support/fixtures.js";

const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");
const shop = {
  "tax.js": "export function taxOn(sum) {\n  return sum / 10;\n}\n",
  "other.js": "function taxOn() {}\nfunction total() {}\ntotal();\n",
  "cart.js": `import { taxOn } from "./tax.js";

export class Cart {
  sum = 0;

  /** With the levy. */
  total() {
    const tax = taxOn(this.sum);
    return this.sum + tax;
  }
}
`,
  "pay.js": "// Not total().\nexport function pay(cart) {\n  return cart.total();\n}\n",
  "cart.test.js": `describe("Cart", () => {
  it("starts empty", () => {
    expect(new Cart().total()).toBe(0);
  });
  it("exists", () => {});
});
`,
  "README.md": "# Shop\n\nIt adds a levy.\n",
};
const total = `[cart.js:6-10 Cart.total]
  /** With the levy. */
  total() {
    const tax = taxOn(this.sum);
    return this.sum + tax;
  }`;
const cartTest = `[cart.test.js:2-4]
  it("starts empty", () => {
    expect(new Cart().total()).toBe(0);
  });`;

test("grep prints each block once as raw text, and a few lines where there is none", async () => {
  const { run } = open(shop);
  const { output, result } = await run(`return grep(/levy|this.sum|import|toBe/, { context: "definition" })`);
  expect(output).toBe(`[Return Value]
[README.md:1-3]
# Shop

It adds a levy.
[cart.js:1-2]
import { taxOn } from "./tax.js";

${total}
${cartTest}`);
  expect(result.map(({ definition }) => definition?.kind)).toEqual([
    undefined,
    undefined,
    "method",
    "method",
    "method",
    "test",
  ]);
});

test("a match is given its block in each language", async () => {
  const cases = {
    "a.ts": ["interface A {\n  needle: 1;\n}\n", "A"],
    "b.tsx": ["function A() {\n  const inner = () => needle;\n}\n", "A"],
    "c.js": ['test.each([1])("adds %s", () => {\n  needle;\n});\n', "adds %s"],
    "a.py": ["class A:\n    @cache\n    def b(self):\n        needle = 1\n", "A.b"],
    "a.go": ["package a\n\n// B has a needle.\nfunc (a A) B() {}\n", "A.B"],
    "a.rs": ["impl A {\n    fn b() {\n        needle();\n    }\n}\n", "A.b"],
    "A.java": ["class A {\n  void b() {\n    needle();\n  }\n}\n", "A.b"],
    "a.c": ["int a(void) {\n  int needle;\n}\n", "a"],
    "a.cpp": ["void A::b() {\n  needle();\n}\n", "A.b"],
    "a.cs": ["class A {\n  void B() {\n    needle();\n  }\n}\n", "A.B"],
    "a.rb": ['describe A do\n  it "adds" do\n    needle\n  end\nend\n', "adds"],
    "a.php": ["<?php\nfunction a() {\n  needle();\n}\n", "a"],
  };
  const { grep } = openSdk(Object.fromEntries(Object.entries(cases).map(([file, [text]]) => [file, text])));
  const found = await grep("needle", { context: "definition" });
  expect(Object.fromEntries(found.map(({ file, definition }) => [file, definition?.name]))).toEqual(
    Object.fromEntries(Object.entries(cases).map(([file, [, name]]) => [file, name])),
  );
});

test("a long block prints as its signature and the lines near the match, with its gaps marked", async () => {
  const { run } = open({ "a.js": `function long() {\n${lines(300, (index) => `  step${index + 2}();`)}}\n` });
  const { output, result } = await run(`return grep("step100(", { context: "definition" })`);
  const near = lines(9, (index) => `  step${index + 96}();`);
  expect(output).toContain("[a.js:1-302 long, in part]\nfunction long() {\n");
  expect(output).toContain(`-95]\n${near}[… 105-302]`);
  expect(result[0].definition.text.split("\n")).toHaveLength(302);
});

test("code.context prints the definition, what it uses, its callers and its tests, without namesakes", async () => {
  const { output, result } = await open(shop).run(`return code.context("Cart.total")`);
  expect(output).toBe(`[Return Value]
${total}
[Cart.total uses]
tax.js:1-3 export function taxOn(sum)
cart.js:4 sum = 0
[lines that name Cart.total]
pay.js:3 in pay: return cart.total();
[1 test names Cart.total]
${cartTest}`);
  expect(result[0].callers.map(({ within }) => within)).toEqual(["starts empty", "pay"]);
});

test("a block prints once in a result, and again when it has changed or in the next run", async () => {
  const { run } = open(shop);
  const look = `console.log(await grep("const tax", { context: "definition" }));`;
  const { output } = await run(`${look} return code.context("Cart.total")`);
  expect(output).toContain(`${total}\n[Return Value]\n[cart.js:6-10 Cart.total, as above]\n`);
  const changed = await run(`${look} await edit("cart.js", "+ tax", "- tax"); ${look}`);
  expect(changed.output).toContain(`${total}\n${total.replace("+ tax", "- tax")}`);
});

test("code.context finds Python's and Go's tests", async () => {
  const { code } = openSdk({
    "a.py": "def add(): pass\n",
    "test_a.py": "from a import add\nclass T:\n    def helper(self): add()\n    def test_it(self): add()\n",
    "a.go": "package a\nfunc Sum() {}\n",
    "a_test.go": "package a\nfunc TestIt(t *testing.T) { Sum() }\n",
  });
  const found = await code.context(["add", "Sum"]);
  expect(found.map(({ tests }) => tests.map(({ name }) => name))).toEqual([["T.test_it"], ["TestIt"]]);
});

test("a bad name fails alone, and is a note among good ones", async () => {
  const { run } = open(shop);
  expect((await run(`return code.context("taxOn")`)).output).toContain("2 declarations have that name");
  const { output, result } = await run(`return code.context(["absent", "taxOn", "pay"])`);
  expect(result.map(({ definition }) => definition.name)).toEqual(["pay"]);
  expect(output).toContain("left out absent: nothing named absent is declared");
  expect(output).toContain("left out taxOn: 2 declarations have that name");
});

test("code.context keeps to a result's budget, and says what it left out", async () => {
  const { run } = open({
    "a.js": `export function big() {\n${lines(3000, (index) => `  step(${index}, "of many steps");`)}}\n`,
    "b.js": lines(100, (index) => `function user${index}() { big(); }`),
  });
  const { output, result } = await run(`return code.context("big")`);
  expect(output).not.toContain("truncated");
  expect(output).toMatch(/\[a\.js:1-3002 big, in part\][\s\S]*\[… \d+-3002\]/);
  expect(output).toContain("[… 70 more left out, in b.js]");
  expect(result[0].callers).toHaveLength(100);
});

test("both see a fork's files, and no file that may not be read", async () => {
  const files = { ...shop, "secret.js": "function hidden() { pay(); }\n" };
  const { value } = open(files, { permission: { read: { "*": "allow", "secret.js": "deny" } } });
  const seen = await value(`
    const look = async () => [
      (await grep("pay(", { context: "definition" })).map((match) => match.definition.name),
      (await code.context("pay"))[0].callers.map((caller) => caller.within),
    ];
    const forked = await fork(async () => {
      await write("new.js", "function added() { pay(); }");
      return look();
    });
    return [await look(), forked.value];`);
  expect(seen).toEqual([
    [["pay"], []],
    [["added", "pay"], ["added"]],
  ]);
});

test("both see an edit that waits for approval", async () => {
  const { value } = open(shop, { ask: () => true, permission: { edit: "ask" } });
  const texts = await value(`
    await edit("pay.js", "cart.total()", "cart.sum");
    const [match] = await grep("cart.sum", { context: "definition" });
    return [match.definition.text, (await code.context("pay"))[0].definition.text];`);
  expect(texts).toEqual(Array(2).fill(shop["pay.js"].replace("cart.total()", "cart.sum").trimEnd()));
});

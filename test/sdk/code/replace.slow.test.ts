import { expect, test } from "vitest";
import { open, openSdk } from "../../support/fixtures.js";
import { folder, text, tree } from "../../support/project.js";

async function rewritten(file, before, pattern, to) {
  const root = folder({ [file]: before });
  const { remaining, occurrences } = await openSdk(root).code.replace(pattern, to);
  return { after: text(root, file), left: remaining.map(({ line }) => line), occurrences };
}

test("a match that would lose a second variable or its async is left, and the result says so", async () => {
  const { run, root } = open({ "a.js": "var a = 1;\nvar w = 1, z = 2;\nasync function f() {}\nfunction g() {}\n" });
  const { output } = await run(`await code.replace("var $A = $B", "let $A = $B");
    await code.replace("function $N($$$A) { $$$B }", "const $N = ($$$A) => {$$$B}"); return 1`);
  expect(text(root, "a.js")).toBe("let a = 1;\nvar w = 1, z = 2;\nasync function f() {}\nconst g = () => {}\n");
  expect(output).toMatch(/would have lost "z = 2".*in remaining: a\.js:2: var w.*lost "async".*a\.js:3: async/s);
  expect(output).toMatch(/\[Changes\].*let a = 1;/s);
});

test("an optional call that is left is quoted as it is written", async () => {
  const { notes } = await open({ "a.js": "request?.(a, 1);\n" }).run('code.replace("request($A, $B)", "send($A, $B)")');
  expect(notes[0]).toContain('would have lost "?."');
});

test("a function may keep what the pattern does not capture, and is held to it", async () => {
  const before = "useState<string>(a);\n";
  const keeping = ({ text }) => text.replace("useState", "useSignal");
  expect(await rewritten("a.ts", before, "useState($I)", keeping)).toMatchObject({ after: "useSignal<string>(a);\n" });
  const dropping = ({ vars }) => `useSignal(${vars.I})`;
  expect(await rewritten("a.ts", before, "useState($I)", dropping)).toEqual({
    after: before,
    left: [1],
    occurrences: 0,
  });
});

test.for([
  ["send($$$B)", /has \$\$\$B, which the pattern does not capture/],
  ["send($$$)", /has \$\$\$, which/],
  ["send($1)", /has \$1, which/],
  ["send($args)", /has \$args, which/],
  ["send($$$ARGS", /brackets do not balance/],
  ["send($$$ARGS) = = 1", /would not parse, so this call changed nothing\. a\.js:1/],
  [async () => "a", /returned a Promise/],
  [() => 1, /a value of type number/],
  [5, /to must be a string or a function/],
])("the replacement %s is refused, and nothing changes", async ([to, message]) => {
  const root = folder({ "a.js": "log(1, 2);\n" });
  const before = tree(root);
  await expect(openSdk(root).code.replace("log($$$ARGS)", to)).rejects.toMatchObject({
    code: "INVALID_ARGUMENT",
    message: expect.stringMatching(message),
  });
  expect(tree(root)).toEqual(before);
});

test("an empty list takes its comma along, and a last comma is not doubled", async () => {
  const before = "log();\nlog(a);\nlog(\n  a,\n  b,\n);\n";
  expect(await rewritten("a.js", before, "log($$$A)", "log($$$A, ctx)")).toEqual({
    after: "log(ctx);\nlog(a, ctx);\nlog(\n  a,\n  b,\n  ctx,\n);\n",
    left: [],
    occurrences: 3,
  });
  expect((await rewritten("a.js", "log();", "log($$$)", "log(ctx, $$$)")).after).toBe("log(ctx);");
});

test("a match inside another is rewritten too, by text and by a function", async () => {
  const outcome = { after: "g(1 + g(g(2)));", left: [], occurrences: 3 };
  expect(await rewritten("a.js", "f(1 + f(f(2)));", "f($A)", "g($A)")).toEqual(outcome);
  expect(await rewritten("a.js", "f(1 + f(f(2)));", "f($A)", ({ vars }) => `g(${vars.A})`)).toEqual(outcome);
});

test("remaining has what a function left, comments, namesakes and misses, by their new lines", async () => {
  const before = "log(1);\nlog(2);\n// log it\nx.log(3);\nlog(4, 5);\nlogger(6);\n";
  const to = ({ vars }) => (vars.A === "1" ? "log(\n1)" : undefined);
  expect((await rewritten("a.js", before, "log($A)", to)).left).toEqual([3, 4, 5, 6]);
});

test.for(
  [
    [
      "a.py",
      "def f(a):\n    x = 1\n    return x\n",
      "def $F($$$A): $$$B",
      "def $F($$$A, b): $$$B",
      "def f(a, b):\n    x = 1\n    return x\n",
    ],
    [
      "a.py",
      'def f():\n    run(a,\n        """x\n    y""")\n',
      "run($$$A)",
      "with lock:\n    run($$$A)",
      'def f():\n    with lock:\n        run(a,\n            """x\n    y""")\n',
    ],
    ["a.py", "class A(B):\n    x = 1\n", "class $N(B):", "class $N(B, C):", "class A(B, C):\n    x = 1\n"],
    ["a.py", "if a:\n    print(1)\nprint(2)\nb\n", "print($A)", "", "if a:\n    pass\nb\n"],
    ["a.js", "a();\n  debug(1);\nif (b)\n  debug(2);\nc();\n", "debug($$$)", "", "a();\nif (b)\n  ;\nc();\n"],
    ["a.js", "list\n  .push(1)\n  .push(2);\n", ".push($A)", ".add($A)", "list\n  .add(1)\n  .add(2);\n"],
    [
      "a.js",
      "function f() {\n  a(); // why\n}\n",
      "function f() { $$$B }",
      "function g() { $$$B }",
      "function g() {\n  a(); // why\n}\n",
    ],
    ["a.js", "f(a, // why\n);\nf(b // why\n);\n", "f($$$A)", "g($$$A, c)", "f(a, // why\n);\ng(b // why\n, c);\n"],
    ["a.js", "f(1, 2, 3);\n", "f($$$A, $LAST)", "f($LAST, $$$A)", "f(3, 1, 2);\n"],
    ["a.js", "a && a.b();\na && c.b();\n", "$A && $A.$M()", "$A?.$M()", "a?.b();\na && c.b();\n"],
    ["a.js", "function load() {}\n", "function $NAME() {}", "function $NAMESync() {}", "function loadSync() {}\n"],
    ["a.ts", "import a from 'b';\n", "import $A from $M", "const $A = require($M)", "const a = require('b');\n"],
    ["a.ts", "f?.(1);\nf(2);\n", "f($A)", "g($A)", "f?.(1);\ng(2);\n"],
    ["a.tsx", "x = <Old a={1} b />;\n", "<Old $$$P />", "<New $$$P />", "x = <New a={1} b />;\n"],
    [
      "a.go",
      "package a\nfunc f() {\n\tb, _ := ioutil.ReadAll(r)\n}\n",
      "ioutil.ReadAll($R)",
      "io.ReadAll($R)",
      "package a\nfunc f() {\n\tb, _ := io.ReadAll(r)\n}\n",
    ],
    ["a.rs", "fn f() { let a = b.unwrap(); }\n", "$X.unwrap()", "$X?", "fn f() { let a = b?; }\n"],
    [
      "A.java",
      "class A { void f() { eq(a, 1); } }\n",
      "eq($A, $B)",
      "that($A).is($B)",
      "class A { void f() { that(a).is(1); } }\n",
    ],
    ["a.c", "void f() { free(p); }\n", "free($P);", "release(&$P);", "void f() { release(&p); }\n"],
    [
      "a.cpp",
      "void f() { v.push_back(T(1)); }\n",
      "$V.push_back(T($$$A))",
      "$V.emplace_back($$$A)",
      "void f() { v.emplace_back(1); }\n",
    ],
    [
      "A.cs",
      "class A { bool F() { return a.Count() > 0; } }\n",
      "$A.Count() > 0",
      "$A.Any()",
      "class A { bool F() { return a.Any(); } }\n",
    ],
    ["a.rb", "a.update_attributes(b: 1)\n", "$A.update_attributes($$$B)", "$A.update($$$B)", "a.update(b: 1)\n"],
    ["a.php", "<?php\n$a = array(1, $b);\n", "array($$$A)", "[$$$A]", "<?php\n$a = [1, $b];\n"],
  ].map(([file, before, pattern, to, after]) => ({ file, before, pattern, to, after })),
)("$pattern becomes $to in $file, and the code around it stays sound", async ({ file, before, pattern, to, after }) =>
  expect((await rewritten(file, before, pattern, to)).after).toBe(after),
);

test("a rewrite is one change: a denied file stops all of it, and undo takes all of it back", async () => {
  const files = { "a.js": "f(1);\n", "locked/b.js": "f(2);\n" };
  const script = 'await code.replace("f($A)", "g($A)")';
  const denied = open(files, { permission: { edit: { "*": "allow", "locked/*": "deny" } } });
  const before = tree(denied.root);
  expect((await denied.run(script)).error).toMatchObject({
    code: "DENIED",
    message: expect.stringContaining("locked/"),
  });
  expect(tree(denied.root)).toEqual(before);

  const { value, root } = open(files);
  expect(await value(script)).toEqual({ files: ["a.js", "locked/b.js"], occurrences: 2, remaining: [] });
  await value("await fs.undo()");
  expect(tree(root)).toEqual(before);
});

test("no match is a note", async () => {
  const { result, notes } = await open({ "a.js": "g(1)" }).run('code.replace("absent($A)", "h($A)")');
  expect(result).toEqual({ files: [], occurrences: 0, remaining: [] });
  expect(notes).toEqual([expect.stringContaining("code.replace found no match")]);
});

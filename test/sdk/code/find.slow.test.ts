import { expect, test } from "vitest";
import { open, openSdk } from "../../support/fixtures.js";

/** Each line of `code` that ends in "<<" starts a match, and no other does. */
async function expectMarked({ file, pattern, code }) {
  const meant = code.split("\n").flatMap((line, index) => (line.endsWith("<<") ? [index + 1] : []));
  const found = await openSdk({ [file]: code.replaceAll(/ *<<$/gm, "") }).code.find(pattern);
  expect(found.map(({ line }) => line)).toEqual(meant);
}
const cases = (rows) => rows.map(([file, pattern, code]) => ({ file, pattern, code }));

test.for(
  cases([
    ["a.go", "fmt.Println($$$A)", "package a\nfunc f() {\nfmt.Println(1, 2) <<\nfmt.Println() <<\nfmt.Print(1)\n}"],
    ["a.c", "free($P)", "void f() {\nfree(p); <<\nif (q) free(q->r); <<\nunfree(p);\n}"],
    [
      "a.ts",
      "save($$$) { $$$ }",
      "class A {\nsave(a) { b } <<\n}\nclass B {\nprivate async save<T>(): Promise<T> {} <<\n}\nsave(1)",
    ],
    [
      "a.ts",
      "catch ($E) { }",
      "try {}\ncatch (e) {} <<\ntry {}\ncatch (e: unknown) {} <<\ntry {}\ncatch (e) { log(e) }",
    ],
    ["a.js", "timeout: $V", "f({\ntimeout: 5, <<\nretries: timeout })"],
    ["a.py", "except: $$$B", "try:\n  a\nexcept: <<\n  b\n  c\ntry:\n  a\nexcept E:\n  b"],
    [
      "a.ts",
      "function $N($$$A) { $$$B }",
      "function a() {} <<\nexport async function b<T>(x: T): Promise<T> { return x } <<\nfunction* c() {} <<\nconst d = () => {}",
    ],
    ["a.py", "def $F($$$A): $$$B", "def a(): pass <<\n@cached\nasync def b[T](x: int) -> int: <<\n  y = 1\n  return y"],
    ["a.js", 'require("fs")', "require('fs') <<\nrequire(\"fs\") <<\nrequire('fs/promises')"],
    ["a.ts", "f($$$A)", "f(1) <<\nf?.() <<\nf<T, U>(1) <<\nx.f()"],
    ["a.tsx", "useState($I)", "useState(0) <<\nuseState<string>('') <<\nuseState()"],
    [
      "a.py",
      "get($$$A, verify=False, $$$B)",
      "get(u, v, verify=False) <<\nget(verify=False) <<\nget(u, verify=False, a=1) <<\nget(u, verify=True)",
    ],
  ]),
)("$pattern finds what ast-grep alone would miss in $file", expectMarked);

test.for(
  cases([
    ["a.ts", "f($$$A, $LAST)", "f(1) <<\nf(1, 2) <<\nf(1, 2, 3) <<\nf()"],
    ["a.ts", "if ($C) { return $V; }", "if (a) { // why <<\nreturn 1 }\nif (b) return 2; <<\nif (c) { f(); return 3 }"],
    ["a.ts", "export function $N($$$A)", "export function a(): void {} <<\nfunction b() {}"],
    ["a.ts", "a.b($X)", "a?.b(1) <<\n// ast-grep-ignore\na.b(2) <<\n'a.b(3)'"],
    ["a.ts", "import { $$$A } from $M", "import { a } from 'b' <<\nimport { c, d } from \"e\"; <<\nimport f from 'g'"],
    ["a.js", "$L.map(($X) => $Y)", "a.map(x => 1) <<\na.map((x) => 1) <<\na.map((x, i) => 1)"],
    ["a.tsx", "<Button $$$P />", "x = <Button a={1} b /> <<\ny = <Other />"],
    ["a.jsx", "onClick={$F}", "x = <a onClick={go} /> <<\ny = <a onBlur={go} />"],
    ["a.py", "verify=False", "get(u, verify=False) <<\nverify = False <<\nverify = True"],
    ["a.py", "@app.route($$$A)", "@app.route('/') <<\ndef f(): pass"],
    ["a.py", "from os import $$$N", "from os import a, b <<\nfrom sys import a"],
    [
      "a.go",
      "func $F($$$A) error { $$$B }",
      "package a\nfunc a(x int) error { return nil } <<\nfunc b() int { return 1 }",
    ],
    ["a.go", "type $T struct { $$$F }", "package a\ntype A struct { x int } <<\ntype B int"],
    ["a.rs", "$X.unwrap()", "fn f() {\na.b().unwrap(); <<\na.unwrap_or(1);\n}"],
    ["a.rs", "fn $F($$$A) { $$$B }", "fn a() {} <<\npub(crate) async fn b<T>(x: T) -> T where T: Copy { x } <<"],
    ["a.rs", "println!($$$A)", 'fn f() {\nprintln!("{}", a); <<\nprint!("a");\n}'],
    ["a.rs", "Err($E) => $B", "fn f() { match a {\nErr(e) => 1, <<\nOk(v) => 2,\n} }"],
    [
      "A.java",
      "System.out.println($A)",
      "class A { void f() {\nSystem.out.println(1); <<\nSystem.err.println(1);\n} }",
    ],
    [
      "A.java",
      "public void $M($$$A) { $$$B }",
      "class A {\npublic void a() {} <<\n@Override public final void b(int x) throws E { f(); } <<\nvoid c() {}\n}",
    ],
    ["A.java", "catch ($T $E) { $$$B }", "class A { void f() { try {}\ncatch (IOException e) { g(); } <<\n} }"],
    [
      "a.c",
      "int $F($$$A) { $$$B }",
      "int a(void) { return 1; } <<\nstatic int b(int x, int y) { f(); } <<\nvoid c() {}",
    ],
    ["a.c", "#include <stdio.h>", "#include <stdio.h> <<\n#include <stdlib.h>\n"],
    ["a.cpp", "std::move($A)", "void f() {\ng(std::move(a)); <<\nmove(a);\n}"],
    ["a.hpp", "delete $P", "void f() {\ndelete p; <<\nremove(p);\n}"],
    ["A.cs", "Console.WriteLine($$$A)", "class A { void F() {\nConsole.WriteLine(1, 2); <<\nConsole.Write(1);\n} }"],
    ["A.cs", "async Task $M($$$A) { $$$B }", "class A {\npublic async Task F(int a) { G(); } <<\nTask H() { }\n}"],
    ["a.rb", "puts $A", "puts 'a' <<\nputs('b') <<\nprint 'c'"],
    ["a.rb", "def $M($$$A)\n  $$$B\nend", "def a(x) <<\n  1\n  2\nend"],
    ["a.rb", "rescue => $E", "begin\n  a\nrescue => e <<\n  b\nend"],
    ["a.php", "$this->save($A)", "<?php\n$this->save($a); <<\n$that->save($a);"],
    ["a.php", "$_GET[$K]", "<?php\n$_GET['a']; <<\n$_GETS['a'];\n$other['a'];"],
    [
      "a.php",
      "function $F($$$A) { $$$B }",
      "<?php\nfunction a($x): int { return 1; } <<\nclass A {\npublic function b() {} <<\n}",
    ],
  ]),
)("$pattern finds what it means in $file", expectMarked);

test("a match has its lines, its text, and each capture as text and as nodes", async () => {
  const { code } = openSdk({ "a.ts": "é;\nsend(to,\n  f(1, 2), /* why */ 3,\n);\nsend(me)" });
  expect(await code.find("send($TO, $$$REST)")).toEqual([
    {
      file: "a.ts",
      line: 2,
      endLine: 4,
      text: "send(to,\n  f(1, 2), /* why */ 3,\n)",
      vars: { TO: "to", REST: "f(1, 2), /* why */ 3" },
      lists: { REST: ["f(1, 2)", "3"] },
    },
    { file: "a.ts", line: 5, endLine: 5, text: "send(me)", vars: { TO: "me", REST: "" }, lists: { REST: [] } },
  ]);
});

test("when nothing matches, a note says why", async () => {
  const { run } = open({ "a.ts": "save(1, 2);\nload(a);\nuser.store(1);\n// later: more\n" });
  const notesOn = async (pattern, options = {}) => {
    const { result, notes } = await run(`code.find(inputs[0], ${JSON.stringify(options)})`, { inputs: [pattern] });
    expect(result).toEqual([]);
    return notes.join("\n");
  };
  expect(await notesOn("save($args)")).toContain("in capitals: $ARGS, not $args");
  expect(await notesOn("save|load")).toContain("not a RegExp");
  expect(await notesOn("sa$REST(1, 2)")).toContain("a whole name");
  expect(await notesOn("// later")).toContain("another shape: a.ts:4: // later: more");
  expect(await notesOn("absent($A)")).toContain("none of 1 file has absent");
  expect(await notesOn("save($A)", { glob: "*.py" })).toContain("no file of code fits");
  expect(await notesOn("save($A)")).toMatch(/read as call expression.*exactly one node.*\n.*a\.ts:1: save\(1, 2\);/);
  expect(await notesOn("store($A)")).toContain("another shape: a.ts:3: user.store(1);");
});

test("a bare name says where it stands in another role", async () => {
  const { result, notes } = await open({ "a.ts": "save();\nuser.save();\n" }).run('(await code.find("save")).length');
  expect([result, notes]).toEqual([1, [expect.stringContaining("a.ts:2: user.save();")]]);
});

test.for([
  ["save(...)", "INVALID_ARGUMENT", /does not parse as typescript/, /write \$\$\$, not three dots/],
  ["(save|load)\\(.*\\)", "INVALID_ARGUMENT", /does not parse/, /not a RegExp/],
  ["save($A", "INVALID_ARGUMENT", /does not parse/, /one whole expression/],
  ["absent($A", "INVALID_ARGUMENT", /does not parse/, /one whole expression/],
  ["save($A); load($B);", "INVALID_ARGUMENT", /several statements/, /Match one of them/],
  ["$A", "INVALID_ARGUMENT", /holds no code/, /around the holes/],
  [/save/, "INVALID_ARGUMENT", /not a RegExp/, /use grep/],
])("the pattern %s is refused, with what to do", async ([pattern, code, message, hint]) => {
  await expect(openSdk({ "a.ts": "save(1); load(2);" }).code.find(pattern)).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
    hint: expect.stringMatching(hint),
  });
});

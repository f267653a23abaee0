// A rewrite keeps the tree that was meant, adds no more than that takes, and else leaves the place.
import { expect, test } from "vitest";
import { open, openSdk } from "../../support/fixtures.js";
import { folder, text } from "../../support/project.js";

/** Each line is `before ⟶ after`, or one text that stays. ⏎ is a line break within either. */
function sides(lines) {
  const pairs = lines.map((line) => line.replaceAll("⏎", "\n").split(" ⟶ "));
  return [pairs.map((pair) => `${pair[0]}\n`).join(""), pairs.map((pair) => `${pair.at(-1)}\n`).join("")];
}

async function expectRewritten(pattern, to, files) {
  const both = Object.entries(files).map(([file, lines]) => [file, ...sides(lines)]);
  const root = folder(Object.fromEntries(both.map(([file, before]) => [file, before])));
  await openSdk(root).code.replace(pattern, to);
  for (const [file, , after] of both) expect.soft(text(root, file), file).toBe(after);
}

test("a hole and a result get parentheses where they need them, in all twelve languages", async () => {
  const cases = (name, end) => [
    `${name} = twice(1 + 2)${end} ⟶ ${name} = (1 + 2) * 2${end}`,
    `${name} = 8 / twice(g(1))${end} ⟶ ${name} = 8 / (g(1) * 2)${end}`,
    `${name} = 1 + twice(3 * 4)${end} ⟶ ${name} = 1 + 3 * 4 * 2${end}`,
    `${name} = 8 / twice(twice(1 - 2))${end} ⟶ ${name} = 8 / ((1 - 2) * 2 * 2)${end}`,
  ];
  const plain = cases("x", ";");
  const inClass = ["class A { void f() {", ...plain, "} }"];
  await expectRewritten("twice($X)", "$X * 2", {
    ...Object.fromEntries(["a.js", "a.ts", "a.tsx"].map((file) => [file, plain])),
    ...Object.fromEntries(["a.c", "a.cpp"].map((file) => [file, ["void f() {", ...plain, "}"]])),
    "A.java": inClass,
    "A.cs": inClass,
    "a.py": cases("x", ""),
    "a.rb": cases("x", ""),
    "a.go": ["package a", "func f() {", ...cases("x", ""), "}"],
    "a.rs": ["fn f() {", ...plain, "}"],
    "a.php": ["<?php", ...cases("$x", ";")],
  });
});

// Each row has a pattern, its replacement, a file and that file's lines.
test.for([
  [
    "box($A)",
    "{ value: $A }",
    "a.js",
    "f = n => box(n); ⟶ f = n => ({ value: n });",
    "f = n => box(n).value; ⟶ f = n => ({ value: n }).value;",
    "box(1).value; ⟶ ({ value: 1 }).value;",
    "g(box(1), é, box('😀')); ⟶ g({ value: 1 }, é, { value: '😀' });",
  ],
  [
    "pow($A, $B)",
    "$A ** $B",
    "a.ts",
    "x = pow(-a, -b); ⟶ x = (-a) ** -b;",
    "x = -pow(a, b); ⟶ x = -(a ** b);",
    "x = pow(pow(a, b), pow(c, d)); ⟶ x = (a ** b) ** c ** d;",
    "x = pow(a, b)!; ⟶ x = (a ** b)!;",
  ],
  [
    "or($A, $B)",
    "$A ?? $B",
    "a.js",
    "x = or(a || b, c); ⟶ x = (a || b) ?? c;",
    "x = or(a, () => 1); ⟶ x = a ?? (() => 1);",
    "class A extends or(a, b) {} ⟶ class A extends (a ?? b) {}",
    "x = c && or(a, b); ⟶ x = c && (a ?? b);",
    "x = or(a ? b : c, d) ? 1 : 2; ⟶ x = (a ? b : c) ?? d ? 1 : 2;",
  ],
  [
    "make($C)",
    "new $C()",
    "a.js",
    "make(a.B); ⟶ new a.B();",
    "make(a().B); ⟶ new (a().B)();",
    "make(a?.B); ⟶ new (a?.B)();",
  ],
  [
    "inc($A)",
    "$A + 1",
    "a.js",
    "x = 2 * inc(a + b); ⟶ x = 2 * (a + b + 1);",
    "x = 2 + inc(a | b); ⟶ x = 2 + ((a | b) + 1);",
  ],
  ["neg($A)", "-$A", "a.c", "int x = neg(-a), y = neg(a[1]); ⟶ int x = -(-a), y = -a[1];"],
  [
    "str($A)",
    "$A.toString()",
    "a.js",
    "x = str(1) ⟶ x = (1).toString()",
    "str(a + b) ⟶ ;(a + b).toString()",
    "str([a]) ⟶ ;[a].toString()",
    "x = 1;",
    "str(function () {}) ⟶ (function () {}.toString())",
  ],
  ["show($A)", 'log("$A", $A /* $A */)', "a.js", 'show(a + b); ⟶ log("a + b", a + b /* a + b */);'],
  ["return $A", "return wrap($A)", "a.py", "def f(): return a, b ⟶ def f(): return wrap((a, b))"],
  ["pair($A, $B)", "$A, $B", "a.py", "x = pair(a, b) ⟶ x = a, b", "f(pair(a, b)) ⟶ f((a, b))"],
  ["NULL", "(void *) 0", "a.c", "int *p = NULL; ⟶ int *p = (void *) 0;"],
  ["byte($A)", "$A as u8", "a.rs", "fn f() { byte(a + 1).min(2); } ⟶ fn f() { ((a + 1) as u8).min(2); }"],
  ["f($A)", "g($A) // why", "a.js", "f(1); h();", "x = f(2) + 1;", "x = f(3) ⟶ x = g(3) // why"],
  ["Trace($A)", "", "A.cs", "class A { void F() { G(Trace(1));", "  Trace(2);⏎} } ⟶ } }"],
  ["f($A)", "// why\ng($A)", "a.js", "function h() { return f(1); } ⟶ function h() { return (// why⏎g(1)); }"],
  ["ctx", "ctx, log", "a.go", "package a", "func f() { g(ctx, 1) } ⟶ func f() { g(ctx, log, 1) }"],
  ["timeout: $V", "timeout: $V, retries: 3", "a.js", "f({ timeout: 1 }); ⟶ f({ timeout: 1, retries: 3 });"],
  [
    "[$E for $X in $Y]",
    "$E for $X in $Y",
    "a.py",
    "sum([x for x in y]) ⟶ sum(x for x in y)",
    "sum([x for x in y], 1) ⟶ sum((x for x in y), 1)",
  ],
  [
    "pick($C, $A)",
    "$A if $C else 0",
    "a.py",
    "x = pick(c, lambda: 1) ⟶ x = (lambda: 1) if c else 0",
    "x = pick(a if b else c, 1) ⟶ x = 1 if (a if b else c) else 0",
    "x = [i for i in pick(c, a)] ⟶ x = [i for i in (a if c else 0)]",
    "x = pick(c or d, a +⏎  b) ⟶ x = (a +⏎  b) if c or d else 0",
  ],
  [
    "let $N: Array<$T>",
    "let $N: $T[]",
    "a.ts",
    "let a: Array<A | B>; ⟶ let a: (A | B)[];",
    "let b: Array<Set<A>>; ⟶ let b: Set<A>[];",
  ],
  [
    "check($A)",
    "assert!($A == 1)",
    "a.rs",
    "fn f() { check(a | b); check(a.len()); } ⟶ fn f() { assert!((a | b) == 1); assert!(a.len() == 1); }",
  ],
  [
    "trace($A);",
    "",
    "a.js",
    "if (loud) trace(1);⏎next(); ⟶ if (loud) {}⏎next();",
    "if (a) b(); else trace(1);⏎while (c()) trace(2); ⟶ if (a) b(); else {}⏎while (c()) {}",
    "l: trace(1);⏎next(); ⟶ l: {}⏎next();",
    "if (a) {⏎  trace(1);⏎} ⟶ if (a) {⏎}",
    "x = y⏎trace(1);⏎[1].map(f) ⟶ x = y⏎;⏎[1].map(f)",
    "x = y;⏎trace(1);⏎[1].map(f) ⟶ x = y;⏎[1].map(f)",
  ],
  [
    "trace($A)",
    "",
    "a.py",
    "if a:⏎    trace(1)⏎    trace(2)⏎b ⟶ if a:⏎    pass⏎b",
    "if a:⏎    trace(1)⏎    b ⟶ if a:⏎    b",
    "if a: trace(1) ⟶ if a: pass",
    "def f():⏎    # why⏎    trace(1)  # how ⟶ def f():⏎    # why⏎    pass  # how",
  ],
  [
    "save($A)",
    "check($A); store($A)",
    "A.java",
    "class A { void f() {",
    "if (a) save(1); else save(2); ⟶ if (a) { check(1); store(1); } else { check(2); store(2); }",
    "save(3); ⟶ check(3); store(3);",
    "} }",
  ],
  [
    "save($A)",
    "check($A)\nstore($A)",
    "a.py",
    "if a: save(1) ⟶ if a:⏎    check(1)⏎    store(1)",
    "if a:⏎    save(1) ⟶ if a:⏎    check(1)⏎    store(1)",
    "if a: save(1); b()",
  ],
  [
    "log($A);",
    "if (debug) log($A);",
    "a.c",
    "void f() {",
    "if (a) log(1); else b(); ⟶ if (a) { if (debug) log(1); } else b();",
    "if (a) log(1); ⟶ if (a) if (debug) log(1);",
    "}",
  ],
  ["free($P);", "release($P)", "a.c", "void f() { free(p); g(); } ⟶ void f() { release(p); g(); }"],
  [
    "a($X);",
    "b($X)",
    "a.js",
    "a(1);⏎(c || d)(); ⟶ b(1);⏎(c || d)();",
    "a(1); c(); ⟶ b(1); c();",
    "a(1);⏎c(); ⟶ b(1)⏎c();",
  ],
  ["if ($C) { $$$B }", "while ($C) $$$B", "a.js", "if (a) { b(); c(); } ⟶ while (a) { b(); c(); }"],
  [
    "$A.forEach($X => $B)",
    "for (const $X of $A) $B",
    "a.js",
    "if (a) list.forEach(x => f(x)); else g(); ⟶ if (a) for (const x of list) f(x); else g();",
    "list.forEach(x => { f(x); }); ⟶ for (const x of list) { f(x); };",
  ],
  [
    "request($URL, $N)",
    "request($URL, { retries: $N })",
    "a.js",
    "  x = request(⏎    url,⏎    3,⏎  ); ⟶   x = request(⏎    url,⏎    { retries: 3 },⏎  );",
    "request(⏎\tf(a,⏎\t\tb),⏎\t3⏎); ⟶ request(⏎\tf(a,⏎\t\tb),⏎\t{ retries: 3 }⏎);",
    "request(url, 3); ⟶ request(url, { retries: 3 });",
  ],
  ["f($A, $B)", "g($B, $A)", "a.py", "f(⏎    a,⏎    b,⏎) ⟶ g(⏎    b,⏎    a,⏎)"],
])("%s to %j keeps the tree in %s", ([pattern, to, file, ...lines]) => expectRewritten(pattern, to, { [file]: lines }));

test("a function's result stays in its place, also inside another match, and it is called once for each", async () => {
  const given = [];
  const to = ({ vars }) => given.push(vars.A) && `${vars.A} + 1`;
  await expectRewritten("inc($A)", to, {
    "a.js": ["x = inc(2 * inc(a)) * inc(b); ⟶ x = (2 * (a + 1) + 1) * (b + 1);"],
  });
  expect(given).toEqual(["a", "b", "2 * (a + 1)"]);
});

test("a place that nothing mends is left, and listed with its reason", async () => {
  const { run, root } = open({
    "a.js": "log(1);\nconst x = log(2);\nok && log(3);\n",
    "b.py": "x = twice(*a)\ny = twice(k=1)\nz = twice(b)\n",
    "c.js": "drop(1);\nreturn drop(2);\n",
  });
  const { result, notes } = await run(`return [
    await code.replace("log($A)", "mark(); note($A)"),
    await code.replace("twice($A)", "g($A * 2)"),
    await code.replace("drop($A)", ""),
  ].map(({ occurrences, remaining }) => [occurrences, remaining.map(({ line }) => line)])`);
  expect(text(root, "a.js")).toBe("mark(); note(1);\nconst x = log(2);\nok && log(3);\n");
  expect(text(root, "b.py")).toBe("x = twice(*a)\ny = twice(k=1)\nz = g(b * 2)\n");
  expect(text(root, "c.js")).toBe("return drop(2);\n");
  expect(result).toEqual([
    [1, [2, 3]],
    [1, [1, 2]],
    [1, [1]],
  ]);
  expect(notes.join("\n")).toMatch(/a\.js:2.*a\.js:3: the replacement is not one expression/);
  expect(notes.join("\n")).toMatch(/b\.py:1.*b\.py:2: what a hole holds cannot stand/);
  expect(notes.join("\n")).toMatch(/c\.js:1: the code around it uses what would be removed/);
});

test("a macro and a notebook that have the pattern's words are named", async () => {
  const { run } = open({
    "a.c": "#define LEN(s) ((s)->length)\nint f(S *s) { return s->length; }\n",
    "a.rs": 'fn f() { println!("{}", a.unwrap()); }\n',
    "a.py": "load(1)\n",
    "b.ipynb": JSON.stringify({ cells: [{ cell_type: "code", source: ["load(2)\n"] }] }, null, 1),
  });
  const notesOf = async (script) => (await run(script)).notes.join("\n");
  expect(await notesOf('code.find("$A->length")')).toContain("a.c:1: #define LEN");
  expect(await notesOf('code.replace("$A->length", "$A->size")')).toContain("a.c:1: #define LEN");
  expect(await notesOf('code.find("$A.unwrap()")')).toContain("a.rs:1");
  expect(await notesOf('code.find("load($A)", { lang: "python" })')).toContain("b.ipynb");
  expect(await notesOf('code.replace("load($A)", "read($A)")')).toContain("b.ipynb");
});

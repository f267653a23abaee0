// What a script that looks at several things at once gets to read.
import { expect, test } from "vitest";
import { open } from "../support/fixtures.js";
import { repository } from "../support/project.js";

const files = { "a.txt": "one\n\ttwo\n", "b.txt": "one\n", "lib/c.txt": "three\n", "lib/d.txt": "four\n" };
const outputOf = async (code) => (await open(repository(files)).run(code)).output.replace(/ \(run \w+\)/, "");

test.for([
  [
    'return [await grep("one"), await read("a.txt"), { n: 1 }]',
    '[Return Value]\n[0]\na.txt:1: one\nb.txt:1: one\n[a.txt]\none\n\ttwo\n[2] {"n":1}',
  ],
  ['return { found: await grep("two"), none: await grep("six") }', "[Return Value]\n[found] a.txt:2: \ttwo\n[none] []"],
  ['return ["one\\n", "two\\n"]', '[Return Value] ["one\\n","two\\n"]'],
  ["return grep(/one\\n\\ttwo/, { multiline: true })", "[Return Value]\na.txt:1: one\na.txt:2: \ttwo"],
  ['console.log(await grep("one"), await grep("three"))', "a.txt:1: one\nb.txt:1: one\nlib/c.txt:1: three"],
])("%s", async ([code, expected]) => {
  expect(await outputOf(code)).toBe(expected);
});

test("a moved file is one change, with no lines", async () => {
  const codeMode = open(repository(files));
  const { output, changes } = await codeMode.run('await fs.move("lib", "src"); await edit("src/d.txt", "four", "4")');
  expect(output).toMatch(/\[Changes\] D lib\/d.txt -1, R lib\/c.txt → src\/c.txt, A src\/d.txt \+1 \(run/);
  expect(changes).toContainEqual({ path: "src/c.txt", kind: "created", by: "sdk", added: 1, removed: 0 });
});

test("a file that was moved and then edited a little is one change too", async () => {
  const { run } = open(repository({ "lib/a.js": "import './b.js';\none();\ntwo();\nthree();\n" }));
  const { output } = await run('await fs.move("lib/a.js", "lib/in/a.js"); await edit("lib/in/a.js", "./b", "../b")');
  expect(output).toContain("[Changes] R lib/a.js → lib/in/a.js +1 -1 (run");
});

test("code's matches print as lines, and only those that change are counted", async () => {
  const { run, value } = open(repository({ "a.js": "f(1); f(2);\n" }));
  expect((await run('code.find("f($A)")')).output).toBe("[Return Value]\na.js:1: f(1)\na.js:1: f(2)");
  const replaced = await value('code.replace("f($A)", (match) => (match.vars.A === "1" ? "g(1)" : match.text))');
  expect(replaced.occurrences).toBe(1);
});

test("a failed command's note quotes the cause, unless the result shows it anyway", async () => {
  const command = "bash(`node -e \"require('absent')\"`)";
  expect(await outputOf(`(await ${command}).ok`)).toMatch(/exited with code 1: Error: Cannot find module 'absent'$/);
  expect(await outputOf(`await ${command}`)).toMatch(/Cannot find module 'absent'.*\[exit code 1\]$/s);
});

test("a note tells an exit code only if the result does not show it", async () => {
  expect(await outputOf('await bash("exit 3")')).toBe("[Return Value] [exit code 3]");
  expect(await outputOf('await bash("false"); await bash("exit 1")')).toContain("[Note] `false` exited with code 1.");
});

test("a note does not blame the first command of a line for the last one's failure", async () => {
  const line = `echo '[warn] a.ts; ${"b.ts ".repeat(20)}' >&2; node -e 'let a; process.exit(2)'`;
  expect(await outputOf(`(await bash(${JSON.stringify(line)})).ok`)).toBe(
    "[Return Value] false\n[Note] `…; node -e 'let a; process.exit(2)'` exited with code 2.",
  );
});

test("a note on a replace does not speak of the search that it makes", async () => {
  const { notes } = await open({ "a.js": "one\n" }).run('await replace("a|b", "c")');
  expect(notes).toEqual(['replace found no match for "a|b". For a regular expression, pass a RegExp.']);
});

test("a rename has no note on the searches that it makes", { tags: ["slow"] }, async () => {
  const { run } = open({ "lib.ts": "export function one() {}\n", "dist/lib.js": "one();\n", "tsconfig.json": "{}" });
  const { success, notes } = await run('await code.rename("one", "two"); await code.diagnostics("lib.ts")');
  expect([success, notes]).toEqual([true, []]);
});

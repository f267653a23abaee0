// What a run does for an agent that has no file tools. test/plugin/exclusive.slow.test.ts has it in the real OpenCodes.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Engine } from "../../dist/engine.js";
import { open, uniqueSleep } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, repository, text } from "../support/project.js";

const formatter = (name, command, more) => ({ name, command, environment: {}, extensions: [".txt"], ...more });
const upper = formatter("upper", ["sed", "-i", String.raw`s/.*/\U&/`, "$FILE"]);

function openExclusive(root, { formatters = [], stopsAtFirst = false, ...options } = {}) {
  const engine = new Engine({ directory: root, ...options });
  onTestFinished(() => engine.dispose());
  const duties = { formatters, stopsAtFirst, pointedOut: new Set() };
  return async (code, more) => (await engine.run(code, more, { duties })).result;
}

const numbered = (count) => Array.from({ length: count }, (_, index) => `line ${index}`);

test("a file that was read is shown whole, and other output is cut as ever", async () => {
  const lines = numbered(1_900);
  const root = folder({ "a.txt": lines.join("\n"), "dos é.txt": `\uFEFF${lines.join("\r\n")}\r\n`, "one.txt": "1" });
  const run = openExclusive(root);
  const whole = lines.join("\n");
  expect((await run(`return read("a.txt")`)).output).toBe(`[Return Value]\n${whole}`);
  expect((await run(`console.log(await read("dos é.txt"))`)).output.replaceAll("\r", "")).toBe(whole);
  expect((await run(`return read("a.txt")`, { maxOutputLines: 20 })).output).toContain("[truncated");
  expect((await run(`await read("one.txt"); return bash("seq 1000")`)).output).toContain("[truncated");
});

test("a nested AGENTS.md is named once, when a file below it is read or written", { tags: ["slow"] }, async () => {
  const folders = ["", "a/", "a/deep/", "b/", "c/", "d/", "denied/", "unvisited/"];
  const files = folders.flatMap((name) => [`${name}AGENTS.md`, `${name}x.txt`]).map((name) => [name, "x"]);
  const run = openExclusive(folder(Object.fromEntries(files)), { permission: { read: { "denied/*.md": "deny" } } });
  const named = async (code) => (await run(code)).notes.map((note) => note.split(" has instructions")[0]);
  expect(await named(`await read("x.txt"); await grep("x", { path: "a" })`)).toEqual([]);
  expect(await named(`await read(["a/deep/x.txt", "denied/x.txt"])`)).toEqual(["a/AGENTS.md", "a/deep/AGENTS.md"]);
  expect(await named(`await read("a/x.txt")`)).toEqual([]);
  expect(await named(`await write("b/new.txt", ""); throw 1`)).toEqual(["b/AGENTS.md"]);
  expect(await named(`for await (const _ of fs.lines("c/x.txt")); require("fs").readFileSync("d/x.txt")`)).toEqual([
    "c/AGENTS.md",
    "d/AGENTS.md",
  ]);
});

test.for([repository, folder])("formatting is undone with the run (%#)", { tags: ["slow"] }, async (project) => {
  const root = project({ ".gitignore": "ignored.txt\n", "a.txt": "one\n", "ignored.txt": "one\n", "b.md": "one\n" });
  const run = openExclusive(root, { formatters: [upper], permission: { bash: "deny" } });
  const odd = "it's $& $(x) é.txt";
  const { notes, changes } = await run(
    `for (const file of ["a.txt", "ignored.txt", "b.md"]) await edit(file, "one", "two"); write(inputs[0], "new")`,
    { inputs: [odd] },
  );
  const contents = () => ["a.txt", "ignored.txt", "b.md"].map((name) => text(root, name));
  expect([...contents(), text(root, odd)]).toEqual(["TWO\n", "TWO\n", "two\n", "NEW"]);
  expect(notes).toEqual([`The user's formatter then changed a.txt, ignored.txt, ${odd}.`]);
  expect(changes.map(({ by }) => by)).not.toContain("command");
  expect((await run("return fs.undo()")).result.skipped).toEqual([]);
  expect(contents()).toEqual(["one\n", "one\n", "one\n"]);
  expect(existsSync(join(root, odd))).toBe(false);
});

test("only what the script's own calls wrote, and kept, is formatted", { tags: ["slow"] }, async () => {
  const root = repository({ "back.txt": "one", "kept.txt": "one", "moved.txt": "one" });
  const { commands } = await openExclusive(root, { formatters: [upper] })(`
    await fs.transaction(async () => { await write("back.txt", "two"); throw 1 }).catch(() => {});
    await fs.transaction(() => write("kept.txt", "two"));
    await write("gone.txt", "x"); await fs.remove("gone.txt");
    await fs.move("moved.txt", "there.txt");
    await write(tmp + "/scratch.txt", "x");
    await bash("printf made > made.txt");
    throw new Error("what has been written stands");`);
  const contents = ["back.txt", "kept.txt", "there.txt", "made.txt"].map((name) => text(root, name));
  expect(contents).toEqual(["one", "TWO", "one", "made"]);
  expect(commands).toHaveLength(2);
});

test("what a fork applied is formatted, but for a lockfile, and what stays in a fork is not", async () => {
  const root = repository({ "a.txt": "one", "b.txt": "one" });
  const formatters = [{ ...upper, extensions: [".txt", ".lock"] }];
  const { commands } = await openExclusive(root, { formatters })(`
    await fork(() => write("b.txt", "two"));
    const trial = await fork(async () => { await write("a.txt", "two"); await write("yarn.lock", "two") });
    await trial.apply()`);
  expect(["a.txt", "b.txt", "yarn.lock"].map((name) => text(root, name))).toEqual(["TWO", "one", "two"]);
  expect(commands).toHaveLength(1);
});

test("a formatter that fails is a note, and the next is tried", { tags: ["slow"] }, async () => {
  const append = formatter("append", ["sh", "-c", 'printf "$MARK" >> "$0"', "$FILE"], { environment: { MARK: "!" } });
  const failing = formatter("failing", ["sh", "-c", "echo bad syntax >&2; exit 2"]);
  const formatters = [failing, formatter("absent", ["no-such-formatter"]), upper, append];
  for (const [stopsAtFirst, content] of [
    [true, "X"],
    [false, "X!"],
  ]) {
    const root = repository();
    const { status, output } = await openExclusive(root, { formatters, stopsAtFirst })(`await write("a.txt", "x")`);
    expect([status, text(root, "a.txt")]).toEqual(["ok", content]);
    expect(output).toContain("The formatter failing failed on a.txt: exit code 2. bad syntax");
    expect(output).toMatch(/The formatter absent failed on a.txt: .*no-such-formatter/);
  }
});

test("a formatter can change the project and nothing beside it", { tags: ["slow"] }, async (context) => {
  needs(context, "bwrap");
  const [root, outside] = [repository(), join(process.env.HOME, "stray")];
  const formatters = [formatter("stray", ["sh", "-c", 'printf done > "$0"; touch "$1"', "$FILE", outside])];
  await openExclusive(root, { formatters })(`await write("a.txt", "x")`);
  expect([text(root, "a.txt"), existsSync(outside)]).toEqual(["done", false]);
});

test("a cancel ends a formatter, and the changes are reported", { tags: ["slow"] }, async () => {
  const { command, running } = uniqueSleep();
  const cancel = new AbortController();
  const run = openExclusive(repository(), { formatters: [formatter("slow", command.split(" "))] });
  const ending = run(`await write("a.txt", "x")`, { signal: cancel.signal });
  await expect.poll(running, { timeout: 20_000 }).toBe(1);
  cancel.abort();
  const { output } = await ending;
  expect(output).toMatch(/The formatter slow failed on a.txt: .*cancel.*\n\[Changes\] A a.txt/);
  expect(running()).toBe(0);
});

test("the library refuses the plugin's option", async () => {
  const { error } = await open({}, { exclusive: true }).run("1");
  expect(error.message).toContain("exclusive is an option of the OpenCode plugin only");
});

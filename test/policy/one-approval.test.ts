import { chmodSync, existsSync, linkSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { withEnoughTime } from "../support/deadline.mjs";
import { checkpoint, open, openSdk, serve } from "../support/fixtures.js";
import { packageRoot } from "../support/machine.js";
import { withoutPlatformNote } from "../support/platforms/notes.js";
import { folder, git, put, repository, text, tree } from "../support/project.js";

const slow = { tags: ["slow"] };
const numbered = (length) => Object.fromEntries(Array.from({ length }, (_, n) => [`f${n}.txt`, "one\n"]));
const editAll = (length) => `for (let n = 0; n < ${length}; n++) await edit("f" + n + ".txt", "one", "two");`;

/** A code mode whose `edit` asks. `answer` is given each request and the project. */
function asking(files, answer = () => true, permission = { edit: "ask" }) {
  const asked = [];
  const ask = async (request) => asked.push(request) && answer(request, opened.root);
  const opened = open(files, { ask, permission });
  return { ...opened, asked, patterns: () => asked.map(({ patterns }) => patterns) };
}

/** The folders of stand-ins, of every project. */
function heldFolders() {
  const all = join(process.env.HOME, ".local/state/opencode-code-mode");
  const folders = readdirSync(all).map((project) => join(all, project, "held"));
  return folders.filter(existsSync).flatMap((held) => readdirSync(held));
}

test("30 edits in turn and then a command give one prompt, with every file's diff, before any is written", async () => {
  const whenAsked = [];
  const { value, asked, root } = asking(numbered(30), (_, root) => whenAsked.push(tree(root)) > 0);
  const before = tree(root);
  expect(await value(`${editAll(30)} return (await bash("cat *.txt")).stdout`)).toBe("two\n".repeat(30));
  expect(whenAsked).toEqual([before]);
  expect(asked).toMatchObject([{ patterns: Object.keys(numbered(30)), metadata: { title: "30 files" } }]);
  expect(asked[0].metadata.diff).toMatch(/^--- f0.txt\n/);
  expect(asked[0].metadata.diff.match(/-one\n\+two\n/g)).toHaveLength(30);
  expect(heldFolders()).toEqual([]);
  await value("await fs.undo()");
  expect(tree(root)).toEqual(before);
});

describe("a refusal", () => {
  test.for([
    ["at the run's end", `return "all done"`],
    ["before a command, whose error the script catches", `await bash("touch ran").catch(() => {}); return "all done"`],
    ["after a throw", `throw new Error("oops")`],
  ])("%s leaves no change and none of the run's state, and the result says so", slow, async ([, ending]) => {
    const { run, value, root, asked } = asking(numbered(3), () => false);
    const before = tree(root);
    await value("state.n = 1");
    const refused = await run(`state.n = 2; ${editAll(3)} ${ending}`);
    expect(refused).toMatchObject({ status: "denied", changes: [], result: undefined, commands: [] });
    expect(refused.output).toContain(
      "None of the pending changes (3 files) was made, and state is as before this run.",
    );
    expect(refused.output).not.toContain("[Return Value]");
    expect(refused.notes.includes("The script had failed already: oops")).toBe(ending.includes("oops"));
    expect([tree(root), await value("state.n"), asked.length, heldFolders()]).toEqual([before, 1, 1, []]);
  });

  test("of another permission drops what is held, with no prompt for it", slow, async () => {
    const { run, root, asked } = asking({ ".env": "A=1" }, () => false);
    const refused = await run(`await write("a", ""); await read(".env")`);
    expect(refused.output).toMatch(/refused read ".env".*None of the pending changes \(1 file\)/s);
    expect([asked.length, existsSync(join(root, "a"))]).toEqual([1, false]);
  });
});

test("a yes keeps the run's state", async () => {
  const { value } = asking({});
  await value(`state.n = 2; await write("a", "")`);
  expect(await value("state.n")).toBe(2);
});

describe("a cancel", () => {
  test("while the script runs asks nothing and leaves nothing", slow, async () => {
    const codeMode = asking({});
    const { mark, reached } = await checkpoint(codeMode);
    const cancel = new AbortController();
    const running = codeMode.run(`await write("a", ""); ${mark} await new Promise(() => {})`, {
      signal: cancel.signal,
    });
    await reached();
    cancel.abort();
    expect(await running).toMatchObject({ status: "aborted", notes: [expect.stringContaining("None of the pending")] });
    expect([codeMode.asked, tree(codeMode.root), heldFolders()]).toEqual([[], {}, []]);
  });

  test("during the last prompt is the run's outcome, and its state goes too", slow, async () => {
    const cancel = new AbortController();
    const { run, value, root } = asking({}, () => cancel.abort() ?? new Promise(() => {}));
    expect((await run(`state.n = 1; await write("a", "")`, { signal: cancel.signal })).status).toBe("aborted");
    expect([tree(root), await value("state.n")]).toEqual([{}, undefined]);
  });
});

test("after a throw or a timeout the person is still asked, and may take longer than the run could", slow, async () => {
  for (const [ending, status] of [
    [`throw new Error("oops")`, "error"],
    ["for (;;);", "timeout"],
  ]) {
    const attempt = async (timeout) => {
      const { run, root } = asking({}, () => delay(timeout + 200, true));
      return { ...(await run(`await write("a", "1"); ${ending}`, { timeout })), root };
    };
    const run = await withEnoughTime(500, attempt, (run) => run.status === status && run.changes.length > 0);
    expect([run.status, run.changes.length, text(run.root, "a")]).toEqual([status, 1, "1"]);
  }
});

test("a prompt that is open when the script throws stays the only one", slow, async () => {
  const { run, asked, root } = asking({}, () => delay(300, true));
  const code = `await write("a", "1"); void bash("true"); await new Promise((done) => setTimeout(done, 50)); throw 1`;
  expect([(await run(code)).status, asked.length, text(root, "a")]).toEqual(["error", 1, "1"]);
});

test("whatever sees only the disk waits for the answer, and what sees held changes does not", slow, async () => {
  const { value, asked, root } = asking(repository({ "a.json": "0" }));
  const url = await serve((_, response) => response.end(text(root, "a.json")));
  const seesDisk = [
    `(await bash("cat a.json")).stdout`,
    `require("child_process").execSync("cat a.json", { encoding: "utf8" })`,
    `(await fetch("${url}")).text()`,
    `(await import("./a.json")).default`,
    `require("./a.json")`,
    `(await git.diff()).match(/^\\+(\\d+)/m)[1]`,
    `nodeFs.readFileSync(nodeFs.openSync("a.json", "r"), "utf8")`,
    `(await nodeFs.promises.open("a.json")).readFile("utf8")`,
    `(await nodeFs.openAsBlob("a.json")).text()`,
  ];
  const seesHeld = [
    `read("a.json")`,
    `(await fs.lines("a.json").next()).value`,
    `(await grep(/\\d/))[0].content`,
    `nodeFs.readFileSync("a.json", "utf8")`,
    `(await nodeFs.createReadStream("a.json", "utf8").toArray())[0]`,
    `(console.log(state.x), await fs.copy("a.json", tmp + "/a"), await read(tmp + "/a"))`,
  ];
  for (const [index, look] of [...seesDisk, ...seesHeld].entries()) {
    asked.length = 0;
    const seen = await value(`
      const nodeFs = require("fs");
      await write("a.json", "${index + 1}");
      const seen = await ${look};
      await write("b", "${index}");
      return String(seen)`);
    expect.soft([seen, asked.length], look).toEqual([String(index + 1), seesDisk.includes(look) ? 2 : 1]);
  }
});

test("a change is not held while a command that may be waiting for it runs", slow, async () => {
  const { value } = asking({});
  const code = `
    const waiting = bash("for n in $(seq 200); do [ -f go ] && echo seen && break; sleep 0.05; done");
    await write("go", "");
    return (await waiting).stdout`;
  expect(await value(code)).toBe("seen\n");
});

describe("a transaction", () => {
  const failing = (body) => `await fs.transaction(async () => { ${body}; throw 1 }).catch(() => {});`;

  test("that is rolled back while held needs no prompt", async () => {
    const { run, asked, root } = asking({ a: "1" });
    const rolledBack = await run(`${failing(`await write("a", "2"); await write("d/b", "")`)} return read("a")`);
    expect(withoutPlatformNote(rolledBack)).toMatchObject({
      result: "1",
      changes: [],
      notes: ["The transaction was rolled back (2 paths)."],
    });
    expect([asked, Object.keys(tree(root))]).toEqual([[], ["a"]]);
  });

  test("that is open at a timeout is not asked about, and what came before it is", slow, async () => {
    const code = `await write("a", ""); await fs.transaction(async () => { await write("b", ""); for (;;); })`;
    const attempt = async (timeout) => {
      const { run, patterns, root } = asking({});
      return { ...(await run(code, { timeout })), patterns: patterns(), files: Object.keys(tree(root)) };
    };
    const run = await withEnoughTime(500, attempt, ({ notes }) => notes.length > 0);
    expect(run).toMatchObject({ status: "timeout", patterns: [["a"]], files: ["a"] });
  });

  test("with a command shows what its rollback would leave, and rolls back to that", slow, async () => {
    const { value, asked, root } = asking({ a: "1\n" });
    await value(`await write("a", "2\\n"); ${failing(`await write("a", "3\\n"); await bash("grep 3 a")`)}`);
    expect(asked).toHaveLength(1);
    expect(asked[0].metadata.diff).toMatch(/-1\n\+2\n.*-2\n\+3\n/s);
    expect(text(root, "a")).toBe("2\n");
  });

  test("is not left half made by a refusal of its second half", slow, async () => {
    const { run, root } = asking({}, ({ patterns }) => patterns[0] === "a");
    const code = `await fs.transaction(async () => { await write("a", ""); await bash("true"); await write("b", "") })`;
    expect([(await run(code)).status, tree(root)]).toEqual(["denied", {}]);
  });

  test("takes back nothing that was changed beside it", slow, async () => {
    const { value, root, patterns } = asking({});
    await value(`
      let begun, done;
      const hasBegun = new Promise((resolve) => (begun = resolve));
      const isDone = new Promise((resolve) => (done = resolve));
      const beside = hasBegun.then(() => write("beside", "")).then(done);
      ${failing(`await write("in", ""); begun(); await isDone`)}`);
    expect([patterns(), Object.keys(tree(root))]).toEqual([[["beside"]], ["beside"]]);
  });
});

test('after "always" nothing is held or asked', slow, async () => {
  const { value, patterns, root } = asking({}, () => "always");
  await value(`await write("a", ""); await write("b", ""); await bash("true"); await write("c", "")`);
  const running = value(`await write("d", ""); while (!(await exists("go")));`);
  await expect.poll(() => existsSync(join(root, "d"))).toBe(true);
  put(root, { go: "" });
  await running;
  expect(patterns()).toEqual([["a", "b"]]);
});

describe("with allowed, asked and denied paths", () => {
  const permission = { edit: { "*": "ask", "docs/*": "allow", "*.lock": "deny" } };
  const code = `
    await write("docs/first", "");
    await write("asked", "");
    const denied = await write("a.lock", "").catch((error) => error.code);
    await write("docs/later", "new");
    return [denied, await exists("a.lock")]`;

  test("a denial is thrown at its call, and the prompt asks only for what needs it but shows all", async () => {
    const { value, asked, root } = asking({}, () => true, permission);
    expect(await value(code)).toEqual(["DENIED", false]);
    expect(asked).toMatchObject([{ patterns: ["asked"], metadata: { diff: expect.stringContaining("+new") } }]);
    expect(Object.keys(tree(root))).toEqual(["asked", "docs", "docs/first", "docs/later"]);
  });

  test("a refusal leaves the project as it was at the first change that asked", slow, async () => {
    const { run, root } = asking({}, () => false, permission);
    expect((await run(code)).changes).toMatchObject([{ path: "docs/first" }]);
    expect(Object.keys(tree(root))).toEqual(["docs", "docs/first"]);
  });

  test("a rule for a link's name asks too, and so does a folder that a removed file leaves", slow, async () => {
    const { value, patterns, root } = asking({ real: "" }, () => true, { edit: { alias: "ask", "*.md": "ask" } });
    symlinkSync("real", join(root, "alias"));
    await value(`await write("alias", "new")`);
    await value(`await write("d/a.md", ""); await fs.remove("d/a.md")`);
    expect(patterns()).toEqual([["alias"], ["d/a.md"]]);
  });
});

test("changes that come to nothing are not asked about", slow, async () => {
  const { value, asked } = asking({ a: "1" });
  await value(`await write("a", "2"); await write("b", ""); await fs.remove("b"); await write("a", "1")`);
  expect(asked).toEqual([]);
});

test.for([
  ["a file that is edited", { "f1.txt": "saved" }],
  ["a file that is removed", { "old/x": "saved" }],
  ["a new file in a folder that is removed", { "old/y": "saved" }],
  ["a file that the run also makes", { new: "saved" }],
])("a person's save of %s is kept, and then none of the changes is made", slow, async ([, saved]) => {
  const files = { ...numbered(3), "old/x": "" };
  const { run, value, root } = asking(files, (_, root) => put(root, saved) ?? true);
  const ended = await run(`state.n = 1; ${editAll(3)} await fs.remove("old"); await write("new", "")`);
  expect(ended).toMatchObject({ status: "error", changes: [], error: { code: "ESTALE" } });
  expect(ended.error.message).toContain(`changed ${Object.keys(saved)[0]} while`);
  expect([tree(root), await value("state.n")]).toEqual([tree(folder({ ...files, ...saved })), undefined]);
});

test("a person's save of another file is no obstacle", slow, async () => {
  const { value, root } = asking({ "d/a": "" }, (_, root) => put(root, { "d/b": "saved", "e/b": "saved" }) ?? true);
  await value(`await write("d/a", "1"); await write("e/a", "1")`);
  expect(tree(root)).toEqual(tree(folder({ "d/a": "1", "d/b": "saved", "e/a": "1", "e/b": "saved" })));
});

test("a move is shown and made as a rename, also of a file that is then edited", slow, async () => {
  const { value, asked, root } = asking({ "d/a": "one\n", "d/b": "same\n" });
  const inodes = (...names) => names.map((name) => statSync(join(root, name)).ino);
  const before = inodes("d", "d/a", "d/b");
  await value(`await fs.move("d", "e"); await edit("e/a", "one", "two")`);
  expect(asked[0].metadata).toMatchObject({
    title: "2 files",
    diff: expect.stringMatching(/rename to e\/a\n.*\+two/s),
  });
  expect(asked[0].metadata.diff).not.toContain("same");
  expect([inodes("e", "e/a", "e/b"), text(root, "e/a")]).toEqual([before, "two\n"]);
});

describe("a search", () => {
  test("of held files obeys the ignore rules and the read rules", slow, async () => {
    const root = repository({ ".gitignore": "*.log\n", "sub/.gitignore": "out/\n", "kept.log": "old" });
    git(root, "add", "-f", "kept.log");
    put(root, { ".git/info/exclude": "mine\n" });
    const { value, asked } = asking(root, () => true, { edit: "ask", read: { secret: "deny" } });
    const names = ["a.log", "kept.log", "mine", "secret", "sub/out/a", "sub/a", "new/a", "new/b"];
    const found = await value(`
      for (const name of ${JSON.stringify(names)}) await write(name, "needle");
      await write("new/.gitignore", "b");
      const found = [await grep("needle", { filesOnly: true }), await glob("new/*")];
      await write("last", "");
      return found`);
    expect(found).toEqual([
      ["kept.log", "new/a", "sub/a"],
      ["new/.gitignore", "new/a"],
    ]);
    expect(asked).toHaveLength(1);
  });

  test("after a change to the ignore rules goes by the new ones", slow, async () => {
    const { value } = asking(repository({ ".gitignore": "a\n", a: "" }));
    expect(await value(`await write("b", ""); await write(".gitignore", "b"); return glob("?")`)).toEqual(["a"]);
  });
});

describe("what cannot be held", () => {
  test("is asked about early: more than 128 MiB", slow, async () => {
    const { value, patterns } = asking({});
    await value(`for (const name of "abc") await write(name, Buffer.alloc(50 * 2 ** 20, name))`);
    expect(patterns()).toEqual([["a", "b"], ["c"]]);
  });

  test("is asked about by itself: more than 5,000 paths, or a file with two names", slow, async () => {
    const many = Object.fromEntries(Object.keys(numbered(5_001)).map((name) => [`many/${name}`, ""]));
    const { value, patterns, root } = asking({ ...many, one: "1" });
    linkSync(join(root, "one"), join(root, "two"));
    const code = `await write("a", ""); await fs.remove("many"); await write("one", "2"); return read("two")`;
    expect(await value(code)).toBe("2");
    expect(patterns().map(({ length }) => length)).toEqual([1, 5_001, 1]);
  });
});

test("a write that the system would refuse fails at its call", slow, async (context) => {
  if (process.getuid() === 0) context.skip("root may write anything");
  const { value, root } = asking({ "closed/a": "" });
  chmodSync(join(root, "closed"), 0o555);
  expect(await value(`await write("a", ""); return write("closed/b", "").catch((e) => e.code)`)).toBe("EACCES");
  chmodSync(join(root, "closed"), 0o755);
});

test("a host that is killed while it holds changes leaves neither them nor their stand-ins", slow, async () => {
  const root = folder();
  const program = `
    import { createCodeMode } from ${JSON.stringify(join(packageRoot, "dist/index.js"))};
    const ask = () => new Promise(() => console.log("asked"));
    setTimeout(() => process.exit(), 30_000);
    await createCodeMode({ directory: ".", ask, permission: { edit: "ask" } }).run('await write("a", "")');`;
  const host = execa(process.execPath, ["--input-type=module", "-e", program], { cwd: root, reject: false });
  await new Promise((resolve) => host.stdout.once("data", resolve));
  expect(heldFolders()).toHaveLength(1);
  host.kill("SIGKILL");
  await expect.poll(heldFolders).toEqual([]);
  expect(tree(root)).toEqual({});
});

test("createSdk asks for each change as it comes", async () => {
  const asked = [];
  const sdk = openSdk({}, { ask: async ({ patterns }) => asked.push(patterns) > 0, permission: { edit: "ask" } });
  await sdk.write("a", "1");
  expect(text(sdk.directory, "a")).toBe("1");
  await sdk.write("b", "");
  expect(asked).toEqual([["a"], ["b"]]);
});

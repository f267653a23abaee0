// Making a change loses nothing: writers take turns, a file stays the same file, and a change is whole or absent.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { open, runCli } from "../support/fixtures.js";
import { numbered, putLatin1Name, startHost, waitUntil } from "../support/interleave.js";
import { needs } from "../support/machine.js";
import { folder, put, text, tree } from "../support/project.js";

describe("writers take turns:", () => {
  test("two processes that each edit their own 150 lines of one file lose none", async () => {
    const lines = (word) => Array.from({ length: 300 }, (_, n) => `${word} ${n};`);
    const root = folder({ shared: lines("old").join("\n") });
    const script = (own) => `
      await write("ready${own}", "");
      for (let n = 0; n < 30000 && !(await exists("ready${1 - own}")); n++) await new Promise((go) => setTimeout(go, 1));
      for (let n = ${own}; n < 300; n += 2) await edit("shared", "old " + n + ";", "new " + n + ";");`;
    const exitCodes = await Promise.all([0, 1].map((own) => startHost(["run", "-e", script(own)], root).ended));
    expect(exitCodes).toEqual([0, 0]);
    expect(text(root, "shared").split("\n")).toEqual(lines("new"));
  });

  test.for([
    ['write("b", "1"), write("b", "2"), fs.copy("a", "b")', "from a"],
    ['write("b", "1"), write("b", "2"), fs.move("a", "b")', "from a"],
    ['write("a", "1"), write("a", "2"), fs.copy("a", "b")', "2"],
    ['fs.copy("a", "b"), write("b", "1"), write("b", "2")', "2"],
  ])("Promise.all([%s]) takes effect in that order", async ([calls, last]) => {
    const { value, root } = open({ a: "from a" });
    await value(`await Promise.all([${calls}])`);
    expect(text(root, "b")).toBe(last);
  });
});

describe("a change is whole or absent:", () => {
  test.for(['fs.copy("from", "to")', 'fs.move("from", "to")', 'fs.remove("from")'])(
    "%s is refused first while the folder holds a name that is not UTF-8",
    async (call) => {
      const { run, value, root } = open({ "from/a": "1", "from/deep/b": "2", "from/z": "3" });
      const before = tree(root);
      const odd = putLatin1Name(join(root, "from/deep"));
      expect(await run(`await ${call}`)).toMatchObject({ error: { code: "EILSEQ" }, changes: [] });
      expect(fs.readFileSync(odd, "utf8")).toBe("only copy");
      fs.rmSync(odd);
      expect(tree(root)).toEqual(before);

      put(root, { "from/deep/café": "UTF-8" });
      await value(`await ${call}`);
      expect(fs.existsSync(join(root, "from"))).toBe(call.includes("copy"));
      expect(fs.existsSync(join(root, "to/deep/café"))).toBe(!call.includes("remove"));
    },
  );

  const around = { "from/a": "new", "from/b": "new", "from/m/deep/x": "new", "from/z": "new", "to/a": "old" };

  test("a copy that meets a folder where a file is to go changes nothing", async () => {
    const { run, value, root } = open({ ...around, "to/m/deep/x/inner": "old" });
    const before = tree(root);
    expect(await run('await fs.copy("from", "to")')).toMatchObject({ status: "error", changes: [] });
    expect(tree(root)).toEqual(before);

    await value('await fs.remove("to/m/deep/x"); await fs.copy("from", "to")');
    expect(tree(join(root, "to"))).toEqual(tree(join(root, "from")));
  });

  test.for([
    ['fs.copy("from", "to")', "from/m/deep/x", 0o000],
    ['fs.remove("to")', "to/m/deep", 0o555],
  ])("%s changes nothing when the mode of %s forbids it", ([call, name, mode], context) => {
    needs(context, "bwrap");
    const root = folder({ ...around, "to/m/deep/kept": "old", "to/z": "old" });
    const locked = join(root, name);
    // Modes do not bind root, so the host runs as someone else.
    const within = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "1000", "--cap-drop", "ALL"];
    const attempt = () => JSON.parse(runCli(["run", "--json", "-e", `await ${call}`], { within, cwd: root }).stdout);
    fs.chmodSync(locked, 0o755);
    const before = tree(root);
    fs.chmodSync(locked, mode);
    const refused = attempt();
    fs.chmodSync(locked, 0o755);
    expect(refused).toMatchObject({ error: { code: "EACCES" }, changes: [] });
    expect(tree(root)).toEqual(before);
    expect(attempt().status).toBe("ok");
  });
});

describe("a file stays the same file:", () => {
  const changes = [
    ['await edit("a", "old", "longer")', "longer"],
    ['await write("a", "x")', "x"],
    ["await fs.undo()", "longer"],
  ];

  test("an open descriptor reads each edit, write and undo", async () => {
    const { value, root } = open({ a: "old" });
    const descriptor = fs.openSync(join(root, "a"));
    onTestFinished(() => fs.closeSync(descriptor));
    for (const [code, content] of changes) {
      await value(code);
      const buffer = Buffer.alloc(100);
      expect(buffer.toString("utf8", 0, fs.readSync(descriptor, buffer, 0, 100, 0))).toBe(content);
    }
  });

  test("a watcher hears of each", async () => {
    const { value, root } = open({ a: "old" });
    const marks = folder();
    const heard = [];
    for (const path of [join(root, "a"), marks]) {
      const watcher = fs.watch(path, (_, name) => heard.push(name));
      onTestFinished(() => watcher.close());
    }
    for (const [step, [code]] of changes.entries()) {
      await value(code);
      // Events arrive in order, so once the mark's has come, the change's have too.
      put(marks, { [`mark${step}`]: "" });
      await waitUntil("the mark is heard", () => heard.includes(`mark${step}`));
      expect(heard.splice(0), code).toContain("a");
    }
  });

  test("an extended attribute outlasts each", async (context) => {
    needs(context, "setfattr", "getfattr");
    const { value, root } = open({ a: "old" });
    execFileSync("setfattr", ["-n", "user.label", "-v", "kept", "a"], { cwd: root });
    for (const [code] of changes) {
      await value(code);
      expect(execFileSync("getfattr", ["-d", "a"], { cwd: root, encoding: "utf8" })).toContain('user.label="kept"');
    }
  });
});

test("a running program is replaced, goes on running, and comes back with undo", async () => {
  const { value, root } = open();
  fs.copyFileSync("/bin/sh", join(root, "sh"));
  const before = tree(root);
  const program = spawn(join(root, "sh"), ["-c", "read line; exit 7"]);
  onTestFinished(() => program.kill());
  await once(program, "spawn");
  await value('await write("sh", Buffer.from("new"))');
  expect(tree(root)).toEqual({ sh: `${before.sh.split(" ", 1)} new` });
  program.stdin.end();
  expect(await once(program, "exit")).toEqual([7, null]);
  await value("fs.undo()");
  expect(tree(root)).toEqual(before);
});

test("a replace that is cancelled while it writes leaves no file changed", { tags: ["slow"] }, async () => {
  const { run, root } = open(Object.fromEntries(Array.from({ length: 4000 }, (_, n) => [`f${n}`, "old"])));
  const before = tree(root);
  const controller = new AbortController();
  const running = run('await replace("old", "new")', { signal: controller.signal });
  await waitUntil("the first file is written", () => text(root, "f0") === "new");
  controller.abort();
  expect(await running).toMatchObject({ status: "aborted", changes: [] });
  expect(tree(root)).toEqual(before);
});

test("a folder's copy that is cancelled stops between two files, says how far it got, and can be undone", async () => {
  const { run, value, root } = open(numbered("from/f", 1500, () => "whole"));
  const controller = new AbortController();
  const running = run('await fs.copy("from", "to")', { signal: controller.signal });
  await waitUntil("the copy has begun", () => fs.existsSync(join(root, "to")));
  controller.abort();
  const { status, notes } = await running;
  expect([status, notes.join()]).toEqual(["aborted", expect.stringMatching(/stopped after \d+ of 1501 paths/)]);
  expect(fs.readdirSync(join(root, "to")).filter((name) => text(root, `to/${name}`) !== "whole")).toEqual([]);
  await value("fs.undo()");
  expect(fs.readdirSync(root)).toEqual(["from"]);
});

import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, linkSync, readdirSync, readFileSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openProject } from "../../src/core/project.js";
import { countLines } from "../../src/workspace/change-set/diff.js";
import { timeOutAfter } from "../support/deadline.mjs";
import { checkpoint, open, openSdk, runCli } from "../support/fixtures.js";
import { folder, git, put, repository, text, tree } from "../support/project.js";

const many = (count, content) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`src/f${n}.js`, content]));

describe("the summary", () => {
  test("gives each file's net change, and the commands", async () => {
    const run = await open({ a: "1\n2\n3\n", gone: "x\n", same: "s" }).run(`
      await edit("a", "2", "two\\n2b"); await edit("a", "1\\n", ""); await write("d/new", "1\\n2"); await fs.remove("gone");
      await write("same", "other"); await write("same", "s"); await write("brief", ""); await fs.remove("brief"); await write(tmp + "/t", ""); await bash("exit 1");`);
    expect(run.changes).toEqual([
      { path: "a", kind: "modified", by: "sdk", added: 2, removed: 2 },
      { path: "d/new", kind: "created", by: "sdk", added: 2, removed: 0 },
      { path: "gone", kind: "deleted", by: "sdk", added: 0, removed: 1 },
    ]);
    expect(run.commands).toEqual([{ command: "exit 1", exitCode: 1, durationMs: expect.any(Number) }]);
  });

  test("stays short for 1,000 files, and is there after a timeout", async () => {
    const codeMode = open();
    const { mark, reached } = await checkpoint(codeMode);
    const code = `await Promise.all(Array.from({ length: 1000 }, (_, n) => write("f" + n, "x"))); ${mark} await new Promise(() => {})`;
    const run = await timeOutAfter(reached, (options) => codeMode.run(code, options));
    expect([run.status, run.changes.length]).toEqual(["timeout", 1000]);
    expect(run.output.split("\n").at(-1)).toMatch(/^\[Changes\] 1000 files .{1,200}$/);
  });

  test("counts lines as git does", () => {
    const content = fc
      .array(fc.constantFrom("a\n", "b\n", "c\n", "ab\n", "\n", "a"), { maxLength: 12 })
      .map((lines) => lines.join(""));
    const version = (data) => ({ entry: { kind: "file" }, data: Buffer.from(data) });
    for (const [a, b] of fc.sample(fc.tuple(content, content), { seed: 8, numRuns: 150 })) {
      const numstat = execFileSync("sh", ["-c", "git diff --no-index --minimal --numstat a b; true"], {
        cwd: folder({ a, b }),
        encoding: "utf8",
      });
      const [added = 0, removed = 0] = numstat.split("\t", 2).filter(Boolean).map(Number);
      expect(countLines(version(a), version(b)), JSON.stringify([a, b])).toEqual({ added, removed });
    }
  });
});

describe("undo", () => {
  test("restores the tree exactly after any sequence of operations, and so does a failed transaction", {
    tags: ["slow"],
    timeout: 180_000,
  }, async () => {
    const path = fc
      .constantFrom("a", "run.sh", "d", "d/b", "d/e", "d/e/c", "link", "dlink/b", "n", "n/m", "empty", "/tmp/t")
      .map((name) => (name.startsWith("/") ? 'tmp + "/t"' : JSON.stringify(name)));
    const operation = fc.tuple(
      fc.constantFrom(
        "write(1, 3)",
        "write(1, 3, { append: true })",
        "edit(1, /^/, 3)",
        "fs.remove(1)",
        "fs.move(1, 2)",
        "fs.move(1, 2)",
        "fs.copy(1, 2)",
        "fs.mkdir(1)",
        'require("fs").promises.chmod(1, 0o750)',
      ),
      path,
      path,
      fc.string().map(JSON.stringify),
    );
    const { value, root } = open({ a: "one\r\n", "run.sh": "#!/bin/sh", "d/b": Buffer.of(0, 255), "d/e/c": "" });
    chmodSync(join(root, "run.sh"), 0o755);
    chmodSync(join(root, "d/e"), 0o700);
    symlinkSync("a", join(root, "link"));
    symlinkSync("d", join(root, "dlink"));
    execFileSync("mkdir", [join(root, "empty")]);
    const before = tree(root);
    let changed = 0;
    const property = fc.asyncProperty(
      fc.array(operation, { minLength: 1, maxLength: 12 }),
      fc.boolean(),
      async (operations, inTransaction) => {
        const steps = operations
          .map(([call, ...args]) => `await ${call.replace(/\b[123]\b/g, (n) => args[n - 1])}.catch(() => {});`)
          .join("\n");
        await value(inTransaction ? `await fs.transaction(async () => { ${steps} throw 0 }).catch(() => {})` : steps);
        if (JSON.stringify(tree(root)) !== JSON.stringify(before) && !inTransaction) {
          changed++;
          expect((await value("fs.undo()")).skipped).toEqual([]);
        }
        expect(tree(root)).toEqual(before);
      },
    );
    await fc.assert(property, { seed: 9, numRuns: 80, endOnFailure: true });
    expect(changed).toBeGreaterThan(20);
  });

  test.for([
    'await write("one", "x"); await write("two", "y")',
    'await fs.move("one", "other")',
    'await fs.move("one", "moved"); await write("moved", "x")',
    'await fs.copy("other", "one")',
    'await fs.move("other", "one"); await write("two", "x", { append: true })',
  ])("and rollback keep the names of a hard-linked file right after %s", async (code) => {
    for (const isRolledBack of [false, true]) {
      const { value, root } = open({ one: "linked", other: "other" });
      linkSync(join(root, "one"), join(root, "two"));
      const before = tree(root);
      await value(isRolledBack ? `await fs.transaction(async () => { ${code}; throw 0 }).catch(() => {})` : code);
      if (!isRolledBack) expect((await value("fs.undo()")).skipped).toEqual([]);
      expect(tree(root)).toEqual(before);
    }
  });

  test("skips a file that has changed since, and says so", async () => {
    const { run, root } = open({ a: "1", b: "1" });
    await run('await write("a", "2"); await write("b", "2"); await write("d/c", "2")');
    put(root, { b: "mine", "d/mine": "" });
    const undone = await run("fs.undo()");
    expect(undone.result).toEqual({ restored: ["a", "d/c"], skipped: ["b"] });
    expect(undone.notes.join()).toContain("skipped 1 file");
    expect([text(root, "a"), text(root, "b"), readdirSync(join(root, "d"))]).toEqual(["1", "mine", ["mine"]]);
  });

  test("goes back a run at a time within its session, and can itself be undone", async () => {
    const { run, value, root } = open({ a: "0" });
    for (const content of "12") await value(`write("a", "${content}")`);
    await value('write("b", "")', { sessionID: "other" });
    await value("fs.undo()");
    const { runId } = await run("fs.undo()");
    expect(text(root, "a")).toBe("0");
    expect(await value("fs.undo()")).toEqual({ restored: [], skipped: [] });
    expect((await run("fs.undo()")).notes).toEqual([expect.stringContaining("give its id from fs.history()")]);
    await value(`fs.undo("${runId}")`);
    expect([text(root, "a"), text(root, "b")]).toEqual(["1", ""]);
    expect((await run('fs.undo("../x")')).error.code).toBe("INVALID_ARGUMENT");
  });

  test("goes both ways over edits that build on each other, also from another process", async () => {
    const old = `first\n${"é filler\n".repeat(2000)}middle\nlast`;
    const { run, value, root } = open({ a: old, twin: old });
    const steps = `await edit("a", "middle", "centre"); await edit("a", "first\\n", ""); await edit("a", "last", "last\\n");
      await edit("twin", "middle", "centre"); await edit("twin", "centre", "middle"); await edit("twin", "last", "");`;
    await value(`await fs.transaction(async () => { ${steps} throw 0 }).catch(() => {})`);
    expect([text(root, "a"), text(root, "twin")]).toEqual([old, old]);
    const { runId } = await run(steps);
    const edited = [`${old.slice(6).replace("middle", "centre")}\n`, old.slice(0, -4)];
    expect([text(root, "a"), text(root, "twin")]).toEqual(edited);
    const undone = await run("fs.undo()");
    expect([text(root, "a"), text(root, "twin")]).toEqual([old, old]);
    runCli(["undo", undone.runId], { cwd: root });
    expect([text(root, "a"), text(root, "twin")]).toEqual(edited);
    runCli(["undo", runId], { cwd: root });
    expect([text(root, "a"), text(root, "twin")]).toEqual([old, old]);
  });

  test("in createSdk takes back one change or one transaction", async () => {
    const { fs, directory } = openSdk();
    await fs.write("a", "1");
    await fs.transaction(() => Promise.all([fs.write("a", "2"), fs.write("b", "2")]));
    await fs.write("c", "3");
    expect([await fs.undo(), await fs.undo()].map(({ restored }) => restored)).toEqual([["c"], ["a", "b"]]);
    expect([readdirSync(directory), text(directory, "a")]).toEqual([["a"], "1"]);
  });

  test("keeps the latest 200 runs", async () => {
    const { fs, directory } = openSdk();
    for (let n = 0; n < 205; n++) await fs.write("a", String(n));
    expect(readdirSync(join(openProject(directory).records, "runs"))).toHaveLength(400);
  });
});

describe("a transaction", () => {
  test.for([
    ["error", 'await bash("echo more >> a; exit 1")', {}],
    ["timeout", "for (const end = Date.now() + 20000; Date.now() < end; );", {}],
    [
      "memory",
      "const all = []; for (let i = 0; i < 200; i++) all.push(Buffer.alloc(5e6, 1)); await new Promise(() => {})",
      { maxMemoryDeltaMb: 64 },
    ],
    ["aborted", "await new Promise(() => {})", {}],
  ])("is taken back when the run ends as %s, and earlier changes stay", async ([status, ending, options]) => {
    const { run, value, root } = open(repository({ a: "0", b: "0" }));
    const { mark, reached } = await checkpoint({ value });
    const controller = new AbortController();
    const code = `await write("a", "1"); await fs.transaction(async () => { await write("a", "2"); await fs.move("b", "d/c"); await write("new", ""); ${mark} ${ending} })`;
    const start = (deadline) => run(code, { ...options, ...deadline, signal: controller.signal });
    const running = status === "timeout" ? timeOutAfter(reached, start) : start();
    if (status === "aborted") await reached().then(() => controller.abort());
    expect(await running).toMatchObject({ status, changes: [{ path: "a" }] });
    expect([Object.keys(tree(root)), text(root, "a")]).toEqual([["a", "b"], "1"]);
  });

  test("owns the calls in its context: a nested one joins, one that overlaps is refused, a late one cannot land", async () => {
    const { value, root } = open();
    const result = await value(`
      const signal = () => { let give; return Object.assign(new Promise((resolve) => { give = resolve }), { give }) };
      const [isOpen, mayFail, hasFailed] = [signal(), signal(), signal()];
      let late;
      const failing = fs.transaction(async () => {
        await fs.transaction(() => write("nested", ""));
        require("fs").writeFileSync("sync", "");
        late = hasFailed.then(() => write("late", "")).catch((e) => e.code);
        isOpen.give();
        await mayFail;
        throw new Error("no");
      }).catch((e) => e.message);
      await isOpen;
      await write("beside", "");
      const overlapping = await fs.transaction(async () => {}).catch((e) => e.code);
      mayFail.give();
      const failure = await failing;
      hasFailed.give();
      return [overlapping, failure, await late, await fs.transaction(async () => 5)];`);
    expect(result).toEqual(["INVALID_ARGUMENT", "no", "ABORTED", 5]);
    expect(Object.keys(tree(root))).toEqual(["beside"]);
  });

  test("is taken back when a call in it fails with nobody awaiting it", async () => {
    const run = await open({ a: "old", b: "" }).run(
      'await fs.transaction(async () => { ["a", "b"].forEach(async (f) => { await edit(f, "old", "new") }) })',
    );
    expect(run).toMatchObject({ error: { code: "NO_MATCH" }, changes: [] });
  });

  test("shows both ends of a failed command's output", async () => {
    const { output } = await open().run('fs.transaction(() => bash("seq 100000 102000; exit 1"))');
    expect(output).toMatch(/\n100000\n.*truncated.*\n102000\n/s);
  });

  test("refuses a change that is too large to record, which elsewhere is made with a note", async () => {
    const { run, root } = open({ big: "" });
    truncateSync(join(root, "big"), 65 * 2 ** 20);
    expect((await run('fs.transaction(() => fs.remove("big"))')).error.code).toBe("LIMIT");
    expect((await run('await fs.remove("big")')).notes.join()).toContain("cannot be undone");
    expect((await run("fs.undo()")).result).toEqual({ restored: [], skipped: ["big"] });
    expect(readdirSync(root)).toEqual([]);
  });
});

describe("what commands change", () => {
  test("is shown and undone with the script's own edits, down to the user's uncommitted work", async () => {
    const root = repository({
      ...many(60, "let  a = 1\n"),
      ".gitattributes": "* text=auto\n*.js filter=up\n",
      ".gitignore": "out\n",
      "crlf.js": "let  b\r\n",
      "gone.txt": "x",
    });
    git(root, "config", "filter.up.clean", "tr a-z A-Z");
    put(root, { "src/f0.js": "let  a = 1 // mine\n", "src/f59.js": "let  mine\r\n", "untracked.js": "let  u\n" });
    const before = tree(root);
    const copy = folder();
    cpSync(join(root, ".git"), copy, { recursive: true });
    const run = await open(root).run(`
      for (let n = 0; n < 50; n++) await edit("src/f" + n + ".js", "a = 1", "a = 2");
      await bash("sed -i 's/  / /' src/*.js *.js; rm gone.txt; mkdir -p new/deep; echo 1 > new/deep/lock; echo 1 > out; chmod +x crlf.js");
      await edit("untracked.js", "u", "v");
      throw new Error("late failure")`);
    expect(run.changes.filter(({ by }) => by === "sdk")).toHaveLength(51);
    expect(run.changes.filter(({ by }) => by === "command").map(({ path }) => path)).toEqual([
      "crlf.js",
      "gone.txt",
      "new/deep/lock",
      ...Array.from({ length: 10 }, (_, n) => `src/f5${n}.js`),
    ]);
    expect(tree(join(root, ".git"))).toEqual(tree(copy));

    const { stdout } = runCli(["history", "--diff", "--dir", root]);
    expect(stdout.match(/^\+\+\+ /gm)).toHaveLength(64);
    for (const part of [run.runId, "-let  a = 1 // mine\n+let a = 2 // mine", "-let  u\n+let v"])
      expect(stdout).toContain(part);
    expect(runCli(["undo", "--dir", root]).status).toBe(0);
    const { out, ...after } = tree(root);
    expect([after, out]).toEqual([before, expect.any(String)]);
  });

  test("includes a folder that was moved, whose files keep their old times", async () => {
    const { run, root } = open(repository({ "old/a": "1", "old/deep/b": "2" }));
    const before = tree(root);
    const { changes } = await run('await bash("mv old new")');
    expect(changes.map(({ kind, path }) => `${kind} ${path}`)).toEqual([
      "created new/a",
      "created new/deep/b",
      "deleted old/a",
      "deleted old/deep/b",
    ]);
    await run("fs.undo()");
    expect(tree(root)).toEqual(before);
  });

  test("leaves alone a file that only began or ceased to be ignored, and looks into submodules", async () => {
    const root = repository({ ".gitignore": "was\n" });
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", repository({ inner: "1" }), "module");
    put(root, { was: "1", will: "1" });
    const { changes } = await open(root).run('await bash("echo will > .gitignore; echo 2 > module/inner")');
    expect(changes.map(({ path }) => path)).toEqual([".gitignore", "module/inner"]);
  });

  test("is found in each run, even with the same size and time as before", async () => {
    const { run, root } = open(repository({ a: "0" }));
    for (const digit of "123")
      expect(
        (await run(`await bash("cp -p a $TMPDIR/a; printf ${digit} > a; touch -r $TMPDIR/a a")`)).changes,
      ).toHaveLength(1);
    await run("fs.undo()");
    expect(readFileSync(join(root, "a"), "utf8")).toBe("2");
  });
});

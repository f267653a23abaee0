// Undo restores the tree exactly, and destroys nobody's work.
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync, existsSync, linkSync, readdirSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { encodeFrame } from "../../src/core/frames.js";
import { openProject } from "../../src/core/project.js";
import { filesIn, recordsOf } from "../jobs/records.js";
import { open, openSdk, runCli } from "../support/fixtures.js";
import { numbered, waitUntil } from "../support/interleave.js";
import { library, needs } from "../support/machine.js";
import { folder, put, text, tree } from "../support/project.js";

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

  describe.for([
    ["in a script", (host) => host.value("fs.undo()")],
    ["on the command line", (host) => runCli(["undo", "--dir", host.root])],
  ])("%s", ([, undo]) => {
    async function afterTwoRuns() {
      const host = open({ first: "old", second: "old" });
      await host.value('await write("first", "new")');
      await host.value('await write("second", "new")');
      return { host, contents: () => [text(host.root, "first"), text(host.root, "second")] };
    }

    test("restores nothing when a run's files have all changed since, and then goes further back", async () => {
      const { host, contents } = await afterTwoRuns();
      put(host.root, { second: "mine" });
      await undo(host);
      expect(contents()).toEqual(["new", "mine"]);
      await undo(host);
      expect(contents()).toEqual(["old", "mine"]);
    });

    test("gets past several runs on one file that another tool took back at once", async () => {
      const host = open({ first: "old", second: "old" });
      await host.value('await write("first", "new")');
      await host.value('await write("second", "two"); await write("made", "two")');
      await host.value('await write("second", "three"); await write("made", "three")');
      put(host.root, { second: "old" });
      rmSync(join(host.root, "made"));
      await undo(host);
      expect(text(host.root, "first")).toBe("old");
    });

    test("gets past a run that another tool took back", async () => {
      const { host, contents } = await afterTwoRuns();
      put(host.root, { second: "old" });
      await undo(host);
      expect(contents()).toEqual(["old", "old"]);
    });
  });

  test("takes back the run during which the state disk filled, and not the one before", (context) => {
    needs(context, "bwrap");
    const [root, state] = [folder({ earlier: "old", recorded: "old", late: "old" }), folder()];
    const program = `
    import { rmSync, writeFileSync } from "node:fs";
    const { createCodeMode } = await import(${JSON.stringify(library)});
    const ballast = process.env.XDG_STATE_HOME + "/ballast";
    // The person is asked in the middle of the run, which is when the disk fills.
    async function ask() {
      try {
        writeFileSync(ballast, Buffer.alloc(8e6));
      } catch (error) {
        console.log(error.code);
      }
      return true;
    }
    const codeMode = createCodeMode({ directory: ".", ask, permission: { edit: { "*": "allow", late: "ask" } } });
    await codeMode.run('await write("earlier", "new")');
    await codeMode.run('await write("recorded", "new"); await write("late", crypto.randomBytes(100000))');
    rmSync(ballast);
    console.log((await codeMode.run("fs.undo()")).output);
    await codeMode.dispose();`;
    const smallDisk = ["--dev-bind", "/", "/", "--unshare-user", "--size", "4000000", "--tmpfs", state];
    const { stdout, stderr } = spawnSync(
      "bwrap",
      [...smallDisk, process.execPath, "--input-type=module", "-e", program],
      {
        cwd: root,
        env: { ...process.env, XDG_STATE_HOME: state },
        encoding: "utf8",
        timeout: 50_000,
      },
    );
    expect(stdout, stderr).toMatch(/^ENOSPC\n/);
    expect([text(root, "earlier"), text(root, "recorded")], stdout).toEqual(["new", "old"]);
  });

  test("that was cancelled part of the way is finished by the next", async () => {
    const { run, value, root } = open({ ...numbered("d/f", 1000, () => "old"), earlier: "old" });
    await value('await write("earlier", "new")');
    const before = tree(root);
    await value('await fs.remove("d")');
    const controller = new AbortController();
    const undoing = run("fs.undo()", { signal: controller.signal });
    await waitUntil("the undo has begun", () => existsSync(join(root, "d")));
    controller.abort();
    expect((await undoing).status).toBe("aborted");
    await value("fs.undo()");
    expect(tree(root)).toEqual(before);
  });

  test("needs the edit permission for each file", async () => {
    const { value, root } = open({ a: "old", locked: "old" });
    const { runId } = await open(root).run('await write("a", "new"); await write("locked", "new")');
    const strict = open(root, { permission: { edit: { "*": "allow", locked: "deny" } } });
    expect((await strict.run(`fs.undo("${runId}")`)).error.code).toBe("DENIED");
    expect([text(root, "a"), text(root, "locked")]).toEqual(["new", "new"]);
    expect((await value(`fs.undo("${runId}")`)).restored).toEqual(["a", "locked"]);
  });
});

describe("the journals", () => {
  test("go after 30 days, when the next run is recorded", async () => {
    const { fs, directory } = openSdk();
    for (const [name, days] of [
      ["old", 31],
      ["recent", 29],
    ]) {
      await fs.write(name, "");
      const [{ runId }] = await fs.history();
      const then = new Date(Date.now() - days * 24 * 3_600_000);
      utimesSync(recordsOf(directory, "runs", `${runId}.journal`), then, then);
    }
    await fs.write("new", "");
    expect((await fs.history()).flatMap(({ files }) => files)).toEqual(["new", "recent"]);
  });

  test("can be read only by the user", async () => {
    const { fs, directory } = openSdk();
    await fs.write("a", "");
    const runs = recordsOf(directory, "runs");
    expect([runs, ...filesIn(runs)].map((path) => statSync(path).mode & 0o077)).toEqual([0, 0, 0]);
  });

  test("of a newer format are left alone, finished or not", async () => {
    const { fs, directory } = openSdk();
    await fs.write("a", "");
    const runs = recordsOf(directory, "runs");
    const newer = {
      "finished.json": JSON.stringify({ format: 4 }),
      "finished.journal": encodeFrame({ header: { format: 4 } }),
      "unfinished.journal": encodeFrame({ header: { format: 4, owner: { pid: 0, started: "" } } }),
    };
    put(runs, newer);
    const before = tree(runs);
    expect(await fs.history()).toMatchObject([{ files: ["a"] }]);
    await expect(fs.undo("finished")).rejects.toMatchObject({ code: "UNSUPPORTED" });
    expect(tree(runs)).toEqual(before);
  });
});

// Taking a change back, by undo or by rollback, destroys nobody's work.
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { open, runCli } from "../support/fixtures.js";
import {
  bytesWritten,
  commandWaits,
  commitAged,
  followOffers,
  numbered,
  offeredIds,
  runUntilWaiting,
  scriptWaits,
  startHost,
} from "../support/interleave.js";
import { library, needs } from "../support/machine.js";
import { folder, git, put, repository, text, tree } from "../support/project.js";

const notesNaming = (run, name) => run.notes.filter((note) => note.includes(name));
const failing = (body) => `await fs.transaction(async () => { ${body}; throw new Error("no good") })`;

describe("undo", () => {
  test.for(['bash("mv data assets")', 'fs.move("data", "assets")'])(
    "moves a 70 MB untracked file back after %s",
    async (move) => {
      const { value, root } = open(repository({ a: "1" }));
      const bytes = Buffer.alloc(70e6, "the only copy");
      put(root, { "data/big.bin": bytes });
      await value(`await ${move}`);
      expect((await value("fs.undo()")).skipped).toEqual([]);
      expect(readdirSync(root)).toEqual([".git", "a", "data"]);
      expect(readFileSync(join(root, "data/big.bin")).equals(bytes)).toBe(true);
    },
  );

  test("moves back, or leaves and names, a file that came from an ignored name", async () => {
    const { run, value, root } = open(repository({ ".gitignore": "*.local\n" }));
    put(root, { "cfg.local": "the only copy" });
    await value('await bash("mv cfg.local cfg.json; echo new > made.txt")');
    const undone = await run("fs.undo()");
    const left = readdirSync(root).filter((name) => !name.startsWith("."));
    expect(left.map((name) => text(root, name))).toEqual(["the only copy"]);
    if (left[0] !== "cfg.local") {
      expect(undone.result.skipped).toEqual(["cfg.json"]);
      expect(notesNaming(undone, "cfg.json")).not.toEqual([]);
    }
  });

  test.for([
    ["a file that became a folder", { notes: "mine" }, "mv notes n; mkdir notes; mv n notes/index.md"],
    ["a folder that became a file", { "notes/index.md": "mine" }, "mv notes/index.md n; rmdir notes; mv n notes"],
  ])("brings back %s", async ([, files, command]) => {
    const { value, root } = open(repository(files));
    const before = tree(root);
    await value(`await bash("${command}", { check: true })`);
    expect((await value("fs.undo()")).skipped).toEqual([]);
    expect(tree(root)).toEqual(before);
  });

  test("keeps what it overwrites and deletes, and its note brings that back", async () => {
    const host = open(repository({ a: "old" }));
    const waiting = await runUntilWaiting(host, `await bash("${commandWaits}")`);
    put(host.root, { a: "a person's save", b: "a person's new file" });
    await waiting.finish();
    const saved = tree(host.root);
    const undone = await host.run("fs.undo()");
    expect(undone.result.restored).toEqual(["a", "b"]);
    expect(await followOffers(host, undone.notes, () => tree(host.root))).toEqual([saved]);
  });

  test.for([
    ["session", "has ended"],
    ["session", "is still going"],
    ["host", "has ended"],
    ["host", "is still going"],
  ])("leaves alone what another %s wrote during a command, in a run that %s", async ([other, state]) => {
    const host = open(repository({ mine: "old\n", theirs: "old\n" }));
    const first = await runUntilWaiting(host, `await bash("echo new > mine; ${commandWaits}")`);
    const second = await runUntilWaiting(
      other === "host" ? open(host.root) : host,
      `await edit("theirs", "old", "new"); await write("added", "new"); ${scriptWaits}`,
      { sessionID: "other" },
    );
    if (state === "has ended") await second.finish();
    const { changes } = await first.finish();
    if (state === "is still going") await second.finish();
    expect(changes.map(({ path }) => path)).toEqual(["mine"]);
    expect(await host.value("fs.undo()")).toEqual({ restored: ["mine"], skipped: [] });
    expect(["mine", "theirs", "added"].map((name) => text(host.root, name))).toEqual(["old\n", "new\n", "new"]);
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

    test("gets past a run that another tool took back", async () => {
      const { host, contents } = await afterTwoRuns();
      put(host.root, { second: "old" });
      await undo(host);
      await undo(host);
      expect(contents()).toEqual(["old", "old"]);
    });
  });

  test("that is killed part of the way, and typed again, restores all 200 files", {
    timeout: 180_000,
    tags: ["slow"],
  }, async () => {
    const files = numbered("f", 200, (n) => `old ${n}\n`.repeat(10_000));
    // A kill can come too late, and then shows nothing.
    for (let attempt = 0; attempt < 8; attempt++) {
      const { value, root } = open({ ...files, earlier: "old" });
      await value('await write("earlier", "new")');
      await value('for (let n = 0; n < 200; n++) await write("f" + n, "new")');
      await startHost(["undo"], root).killWhen(() => statSync(join(root, "f150")).size !== 3);
      const unrestored = () => Object.keys(files).filter((name) => text(root, name) !== files[name]).length;
      if (unrestored() === 0) continue;
      expect(unrestored()).toBeLessThan(200);
      expect(runCli(["undo"], { cwd: root }).status).toBe(0);
      expect([unrestored(), text(root, "earlier")]).toEqual([0, "new"]);
      return;
    }
    expect.unreachable("no kill came in the middle of the undo");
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

  test("restores a 4-byte file beside 1 GiB of tracked assets, which are not copied", {
    tags: ["slow"],
    timeout: 180_000,
  }, async () => {
    const assets = numbered("assets/", 32, () => "");
    const { value, run, root } = open({ ...assets, version: "1.0\n" });
    for (const name of Object.keys(assets)) truncateSync(join(root, name), 32 * 2 ** 20);
    commitAged(root, [...Object.keys(assets), "version"]);
    const written = bytesWritten();
    await value('await bash("echo 2.0 > version")');
    const undone = await run("fs.undo()");
    expect(undone.result, undone.output).toEqual({ restored: ["version"], skipped: [] });
    expect(text(root, "version")).toBe("1.0\n");
    expect(bytesWritten() - written).toBeLessThan(16 * 2 ** 20);
  });

  test.for([
    ["outside git", () => folder({ "child/a": "old\n" })],
    ["in an ignored child repository", ignoredChild],
  ])("takes back what a command changed %s", async ([, makeProject]) => {
    const { run, value, root } = open(makeProject());
    const before = tree(root);
    const { changes } = await run('await bash("echo new > child/a; echo new > child/b")');
    expect(changes).toMatchObject([
      { path: "child/a", kind: "modified", by: "command" },
      { path: "child/b", kind: "created", by: "command" },
    ]);
    await value("fs.undo()");
    expect(tree(root)).toEqual(before);
  });

  test("says when the run had moved HEAD, and only then", async () => {
    const { run, value, root } = open(repository({ a: "main\n" }));
    git(root, "checkout", "-q", "-b", "other");
    put(root, { a: "other\n" });
    git(root, "commit", "-qam", "second");
    await value('await bash("echo edited > a")');
    expect(notesNaming(await run("fs.undo()"), "HEAD")).toEqual([]);
    await value('await bash("git checkout -q main", { check: true })');
    expect(notesNaming(await run("fs.undo()"), "HEAD")).not.toEqual([]);
  });
});

function ignoredChild() {
  const root = repository({ ".gitignore": "child/\n" });
  put(root, { "child/a": "old\n" });
  commitAged(join(root, "child"), ["a"]);
  return root;
}

describe("a failed transaction", () => {
  const files = { "shared.txt": "one\ntwo\nthree\n", "ours.txt": "old\n" };
  const edits = 'await edit("shared.txt", "one", "ONE"); await edit("ours.txt", "old", "new");';
  const editLineTwo = {
    "another session": (host) => host.value('await edit("shared.txt", "two", "TWO")', { sessionID: "other" }),
    "another host": (host) => runCli(["run", "--dir", host.root, "-e", 'await edit("shared.txt", "two", "TWO")']),
    "a person": (host) => put(host.root, { "shared.txt": text(host.root, "shared.txt").replace("two", "TWO") }),
  };
  const contents = ({ root }) => [text(root, "shared.txt"), text(root, "ours.txt")];

  test.for([
    ["another session", "script"],
    ["another host", "script"],
    ["a person", "script"],
    ["another session", "command"],
    ["another host", "command"],
  ])("leaves and names a file that %s changed while its %s waited", async ([other, waiter]) => {
    const host = open(repository(files));
    const wait = waiter === "script" ? scriptWaits : `await bash("${commandWaits}")`;
    const waiting = await runUntilWaiting(host, failing(edits + wait));
    await editLineTwo[other](host);
    const run = await waiting.finish();
    expect(contents(host)).toEqual(["ONE\nTWO\nthree\n", "old\n"]);
    expect(notesNaming(run, "shared.txt")).not.toEqual([]);
  });

  test.for(["another session", "a person"])(
    "takes back only the later of two edits when %s made one between them",
    async (other) => {
      const host = open(repository(files));
      const body = `${edits} ${scriptWaits} await edit("shared.txt", "three", "THREE")`;
      const waiting = await runUntilWaiting(host, failing(body));
      await editLineTwo[other](host);
      const run = await waiting.finish();
      expect(contents(host)).toEqual(["ONE\nTWO\nthree\n", "old\n"]);
      expect(notesNaming(run, "shared.txt")).not.toEqual([]);
    },
  );

  test("keeps what a person saved during its command, and a note brings it back", async () => {
    const host = open(repository(files));
    const waiting = await runUntilWaiting(host, failing(`${edits} await bash("${commandWaits}")`));
    put(host.root, { "shared.txt": "a person's save" });
    const run = await waiting.finish();
    expect(contents(host)).toEqual(Object.values(files));
    const brought = await followOffers(host, notesNaming(run, "shared.txt"), () => text(host.root, "shared.txt"));
    expect(brought).toContain("a person's save");
  });

  test("names the files that only its commands changed, and the undo that takes them back", async () => {
    const host = open(repository(files));
    const run = await host.run(failing('await edit("ours.txt", "old", "new"); await bash("sed -i s/o/0/ shared.txt")'));
    expect(contents(host)).toEqual(["0ne\ntw0\nthree\n", "old\n"]);
    expect(offeredIds(notesNaming(run, "shared.txt"))).toEqual([run.runId]);
    await host.value(`fs.undo("${run.runId}")`);
    expect(contents(host)).toEqual(Object.values(files));
  });

  test("that nobody disturbed puts everything back, and offers no undo", async () => {
    const host = open(repository(files));
    const run = await host.run(failing(`${edits} await write("added.txt", ""); await bash("true")`));
    expect(contents(host)).toEqual(Object.values(files));
    expect([existsSync(join(host.root, "added.txt")), run.changes, offeredIds(run.notes)]).toEqual([false, [], []]);
  });
});

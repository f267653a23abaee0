import { existsSync, readdirSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { timeOutAfter } from "../support/deadline.mjs";
import { checkpoint, open, openSdk, runCli } from "../support/fixtures.js";
import { commandWaits, followOffers, offeredIds, runUntilWaiting, scriptWaits } from "../support/interleave.js";
import { git, put, repository, text, tree } from "../support/project.js";

const notesNaming = (run, name) => run.notes.filter((note) => note.includes(name));

const failing = (body) => `await fs.transaction(async () => { ${body}; throw new Error("no good") })`;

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

  test("refuses a change that is too large to keep", async () => {
    const { run, root } = open({ big: "" });
    truncateSync(join(root, "big"), 5 * 2 ** 30);
    expect((await run('fs.transaction(() => fs.remove("big"))')).error.code).toBe("LIMIT");
    expect(readdirSync(root)).toEqual(["big"]);
  });
});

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
  ])("leaves and names the line that %s changed while its %s waited", async ([other, waiter]) => {
    const host = open(repository(files));
    const wait = waiter === "script" ? scriptWaits : `await bash("${commandWaits}")`;
    const waiting = await runUntilWaiting(host, failing(edits + wait));
    await editLineTwo[other](host);
    const run = await waiting.finish();
    expect(contents(host)).toEqual(["one\nTWO\nthree\n", "old\n"]);
    expect(notesNaming(run, "shared.txt")).not.toEqual([]);
  });

  test.for(["another session", "a person"])(
    "takes back both of two edits, and not the one that %s made between them",
    async (other) => {
      const host = open(repository(files));
      const body = `${edits} ${scriptWaits} await edit("shared.txt", "three", "THREE")`;
      const waiting = await runUntilWaiting(host, failing(body));
      await editLineTwo[other](host);
      const run = await waiting.finish();
      expect(contents(host)).toEqual(["one\nTWO\nthree\n", "old\n"]);
      expect(notesNaming(run, "shared.txt")).not.toEqual([]);
    },
  );

  test("takes back only the later of two edits when a person changed the first one's line between them", async () => {
    const host = open(repository(files));
    const waiting = await runUntilWaiting(
      host,
      failing(`${edits} ${scriptWaits} await edit("shared.txt", "three", "3")`),
    );
    put(host.root, { "shared.txt": "ONE!\ntwo\nthree\n" });
    const run = await waiting.finish();
    expect(contents(host)).toEqual(["ONE!\ntwo\nthree\n", "old\n"]);
    expect(notesNaming(run, "shared.txt")).toEqual([expect.stringContaining("only what came after")]);
  });

  test("keeps what a person saved during its command, and a note brings it back", async () => {
    const host = open(repository(files));
    const waiting = await runUntilWaiting(host, failing(`${edits} await bash("${commandWaits}")`));
    put(host.root, { "shared.txt": "a person's save" });
    const run = await waiting.finish();
    expect(contents(host)).toEqual(Object.values(files));
    const brought = await followOffers(host, notesNaming(run, "shared.txt"), () => text(host.root, "shared.txt"));
    expect(brought).toContain("a person's save");
  });

  test("names the files that its commands changed without naming them, and the undo that takes them back", async () => {
    const host = open(repository(files));
    const run = await host.run(
      failing('await edit("ours.txt", "old", "new"); await bash("ls | grep shared | xargs sed -i s/o/0/")'),
    );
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

  test("leaves what it did in tmp, unstages what it staged, and removes a file that it moved in from tmp", async () => {
    const host = open(repository(files));
    const body = `await write(tmp + "/kept", "1"); await write(tmp + "/moved", "2"); await fs.move(tmp + "/moved", "in.txt");
      await edit("ours.txt", "old", "new"); await bash("git add ours.txt")`;
    await host.run(failing(body));
    expect([contents(host), existsSync(join(host.root, "in.txt"))]).toEqual([Object.values(files), false]);
    expect([await host.value('read(tmp + "/kept")'), git(host.root, "show", ":ours.txt")]).toEqual(["1", "old\n"]);
  });
});

test("createSdk, which has no notes, warns when a rollback meets someone else's change", async () => {
  const { fs, directory } = openSdk({ a: "old" });
  const warned = new Promise((resolve) => process.once("warning", resolve));
  const failing = fs.transaction(async () => {
    await fs.write("a", "ours");
    put(directory, { a: "theirs" });
    throw new Error("no");
  });
  await expect(failing).rejects.toThrow(/^no$/);
  expect(await warned).toMatchObject({
    name: "CodeModeWarning",
    message: expect.stringMatching(/rollback left.*: a\.$/),
  });
  expect(text(directory, "a")).toBe("theirs");
});

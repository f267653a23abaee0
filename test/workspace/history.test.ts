// Runs can be listed and told apart, so that an undo can be aimed.
import { describe, expect, test } from "vitest";
import { open, openSdk, runCli } from "../support/fixtures.js";
import { offeredIds } from "../support/interleave.js";
import { put, repository, text } from "../support/project.js";

/** A project in which one run changed `a`, and then another session's changed `b` and `c`. */
async function afterTwoRuns() {
  const host = open({ a: "old\n", b: "old\n", c: "old\n" });
  const first = await host.run('await write("a", "new\\n")', { description: "Renew a" });
  const second = await host.run('await write("b", "new\\n"); await write("c", "new\\n")', { sessionID: "other" });
  return {
    ...host,
    first: first.runId,
    second: second.runId,
    cli: (...args) => runCli([...args, "--dir", host.root]),
    contents: () => ["a", "b", "c"].map((name) => text(host.root, name).trim()),
    undone: async () => Object.fromEntries((await host.value("fs.history()")).map((run) => [run.runId, run.undone])),
  };
}

function sharedPrefix(one, other) {
  const firstDifference = [...one].findIndex((character, index) => character !== other[index]);
  return one.slice(0, firstDifference);
}

const uniquePrefix = (id, other) => id.slice(0, sharedPrefix(id, other).length + 1);
const headingOf = (stdout, id) => stdout.split("\n").find((line) => line.trim().startsWith(id));

test("[Changes] ends with the run's id, however many files changed", async () => {
  const { run } = open({ a: "old\n" });
  const one = await run('await edit("a", "old", "new")');
  expect(one.output.split("\n").at(-1)).toBe(`[Changes] M a +1 -1 (run ${one.runId})`);
  const many = await run('for (let n = 0; n < 30; n++) await write("f" + n, "")');
  expect(many.output).toMatch(new RegExp(`\\[Changes\\] 30 files .* \\(run ${many.runId}\\)$`));
  const none = await run('await read("a")');
  expect(none.output).not.toContain(none.runId);
});

describe("fs.history()", () => {
  test("lists the runs of every session that changed files, newest first", async () => {
    const { value, first, second } = await afterTwoRuns();
    await value('await read("a")');
    const runs = await value("fs.history()");
    const time = expect.stringMatching(/^\d{4}-\d\d-\d\dT/);
    expect(runs).toEqual([
      { runId: second, sessionID: "other", time, files: ["b", "c"], undone: false },
      { runId: first, sessionID: "default", description: "Renew a", time, files: ["a"], undone: false },
    ]);
  });

  test("is empty in a new project, and works in createSdk", async () => {
    const { fs } = openSdk();
    expect(await fs.history()).toEqual([]);
    await fs.write("a", "");
    expect(await fs.history()).toMatchObject([{ files: ["a"], undone: false }]);
  });

  test("lists an undo as a run, and follows an undo of that undo", async () => {
    const { run, undone, first, second } = await afterTwoRuns();
    const undo = await run("fs.undo()");
    expect(await undone()).toEqual({ [first]: true, [second]: false, [undo.runId]: false });
    const redo = await run(`fs.undo("${undo.runId}")`);
    expect(await undone()).toEqual({ [first]: false, [second]: false, [undo.runId]: true, [redo.runId]: false });
  });

  test("calls a run undone once all its files hold their old content again", async () => {
    const { root, undone, second } = await afterTwoRuns();
    put(root, { b: "old\n" });
    expect((await undone())[second]).toBe(false);
    put(root, { c: "old\n" });
    expect((await undone())[second]).toBe(true);
  });

  test("still calls a run undone when its file has changed again since the undo", async () => {
    const { root, value, undone, first } = await afterTwoRuns();
    await value("fs.undo()");
    put(root, { a: "mine\n" });
    expect((await undone())[first]).toBe(true);
  });
});

describe("code-mode history", () => {
  test("heads each run with its id, its description and whether it stands", async () => {
    const { cli, first, second } = await afterTwoRuns();
    expect(headingOf(cli("history").stdout, first)).toMatch(/(?=.*Renew a)(?=.*\bstands\b)/);
    cli("undo", first);
    const { stdout } = cli("history");
    expect(headingOf(stdout, first)).toMatch(/(?=.*Renew a)(?=.*\bundone\b)/);
    expect(headingOf(stdout, first)).not.toContain("stands");
    expect(headingOf(stdout, second)).toMatch(/\bstands\b/);
  });
});

describe("a prefix of an id", () => {
  test("selects a run to show or to undo on the command line", async () => {
    const { cli, contents, first, second } = await afterTwoRuns();
    const { stdout } = cli("history", uniquePrefix(first, second));
    expect(stdout).toContain(first);
    expect(stdout).not.toContain(second);
    expect(cli("undo", uniquePrefix(first, second)).status).toBe(0);
    expect(contents()).toEqual(["old", "new", "new"]);
  });

  test("selects a run to undo in a script", async () => {
    const { value, contents, first, second } = await afterTwoRuns();
    expect(await value(`fs.undo("${second.slice(0, -1)}")`)).toEqual({ restored: ["b", "c"], skipped: [] });
    await value(`fs.undo("${first.slice(0, -1)}")`);
    expect(contents()).toEqual(["old", "old", "old"]);
  });

  test("that fits two runs is refused with both ids, and undoes neither", async () => {
    const { run, cli, contents, first, second } = await afterTwoRuns();
    const prefix = sharedPrefix(first, second);
    const refused = await run(`fs.undo("${prefix}")`);
    expect(refused.error.code).toBe("INVALID_ARGUMENT");
    const typed = [cli("undo", prefix), cli("history", prefix)];
    for (const { status } of typed) expect(status).not.toBe(0);
    for (const said of [refused.output, ...typed.map(({ stderr }) => stderr)]) {
      expect(said).toContain(first);
      expect(said).toContain(second);
    }
    expect(contents()).toEqual(["new", "new", "new"]);
  });

  test("that fits none is refused", async () => {
    const { run, contents } = await afterTwoRuns();
    expect((await run('fs.undo("zzzzzz")')).error.code).toBe("INVALID_ARGUMENT");
    expect(contents()).toEqual(["new", "new", "new"]);
  });
});

describe("an undo says how to take it back", () => {
  test("in a note, which also names what it left", async () => {
    const { run, value, root, contents, second } = await afterTwoRuns();
    put(root, { c: "mine\n" });
    const undo = await run(`fs.undo("${second}")`);
    expect(undo.result).toEqual({ restored: ["b"], skipped: ["c"] });
    expect(undo.notes.join("\n")).toMatch(/\bc\b/);
    expect(offeredIds(undo.notes)).toHaveLength(1);
    await value(`fs.undo("${offeredIds(undo.notes)[0]}")`);
    expect(contents()).toEqual(["new", "new", "mine"]);
  });

  test("on the command line", async () => {
    const { cli, contents } = await afterTwoRuns();
    const offered = offeredIds(cli("undo").stdout);
    expect(contents()).toEqual(["new", "old", "old"]);
    expect(offered).toHaveLength(1);
    cli("undo", offered[0]);
    expect(contents()).toEqual(["new", "new", "new"]);
  });
});

test("a run that was undone in part stands again once its skipped file is as it left it", async () => {
  const { run, value, root } = open(repository({ "index.js": "one" }));
  const first = await run('await edit("index.js", "one", "two"); await write("a.txt", "")', { sessionID: "a" });
  await value('await edit("index.js", "two", "three")', { sessionID: "b" });
  const isUndone = () => value(`(await fs.history()).find((run) => run.runId === "${first.runId}").undone`);
  await value("await fs.undo()", { sessionID: "a" });
  expect(await isUndone()).toBe(true);
  await value("await fs.undo()", { sessionID: "b" });
  expect(await isUndone()).toBe(false);
  await value(`await fs.undo("${first.runId}")`);
  expect([await isUndone(), text(root, "index.js")]).toEqual([true, "one"]);
});

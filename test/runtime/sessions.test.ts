import { existsSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { openProject } from "../../src/core/project.js";
import { Sessions } from "../../src/runtime/sessions.js";
import { timeOutAfter } from "../support/deadline.mjs";
import { checkpoint, open, uniqueSleep } from "../support/fixtures.js";
import { folder, tree } from "../support/project.js";

describe("state", () => {
  test("belongs to one session, and is erased with its scratch folder when that ends", async () => {
    const { value, endSession } = open();
    const tmp = await value('state.n = 1; await write(tmp + "/a", ""); return tmp', { sessionID: "a" });
    expect(await value("state.n", { sessionID: "b" })).toBeUndefined();
    expect(await value("state.n", { sessionID: "a" })).toBe(1);
    await endSession("a");
    expect(existsSync(tmp)).toBe(false);
    expect(await value("state.n", { sessionID: "a" })).toBeUndefined();
  });

  test("is kept by a run that throws, and not by one that is killed", async () => {
    const { run, value } = open();
    await run('state.n = 1; throw new Error("x")');
    const { mark, reached } = await checkpoint({ value });
    const killed = await timeOutAfter(reached, (options) =>
      run(`state.n = 2; ${mark} await new Promise(() => {})`, options),
    );
    expect(killed.status).toBe("timeout");
    expect(await value("state.n")).toBe(1);
  });

  test("keeps cycles, shared values and functions that use only globals", async () => {
    const { value } = open({ a: "text" });
    await value(`
      const shared = [Buffer.from("hi")]; state.one = { shared }; state.two = { shared }; state.self = state;
      state.load = async (name: string) => (await read(name)) + (await import("node:path")).sep;
      function fact(n) { return n ? n * fact(n - 1) : 1 }
      state.fact = fact;`);
    const check =
      'return [state.one.shared === state.two.shared, String(state.one.shared[0]), state.self === state, await state.load("a"), state.fact(4)]';
    expect(await value(check)).toEqual([true, "hi", true, "text/", 24]);
    expect(await value(check)).toEqual([true, "hi", true, "text/", 24]);
  });

  test("names what it cannot keep, and keeps the rest", async () => {
    const { run, value } = open();
    const { notes } = await run(`
      import { join } from "node:path";
      const path = 1; class Point {}
      Object.assign(state, { good: 1, closure: () => path, alias: () => join("a"), point: new Point(), nested: { f() {} }, promise: exists("a"), native: parseInt, huge: "x".repeat(70e6) }); 0`);
    expect(notes.map((note) => /^state\.(\w+) was not kept/.exec(note)?.[1]).sort()).toEqual([
      "alias",
      "closure",
      "huge",
      "native",
      "nested",
      "point",
      "promise",
    ]);
    expect(await value("state")).toEqual({ good: 1 });
  });

  test("round-trips any data", { tags: ["slow"] }, async () => {
    const { value } = open();
    const anything = fc.anything({
      withBigInt: true,
      withDate: true,
      withMap: true,
      withSet: true,
      withTypedArray: true,
      withSparseArray: true,
      stringUnit: "binary",
    });
    const values = fc.sample(anything, { seed: 2, numRuns: 400 }).map((sample) => fc.stringify(sample));
    const list = `[${values}, /a/gi, "\\ud800", -0, JSON.parse('{"__proto__": 1}')]`;
    await value(`${list}.forEach((item, index) => { state["k" + index] = item })`);
    const shown = "(item) => require('util').inspect(item, { depth: null, maxArrayLength: null })";
    expect(
      await value(
        `const show = ${shown}; return ${list}.map(show).filter((item, index) => item !== show(state["k" + index]))`,
      ),
    ).toEqual([]);
  });
});

test("one session's runs take turns, and sessions run side by side", async () => {
  const { value, root } = open();
  const step = "const n = state.n ?? 0; await new Promise((r) => setTimeout(r, 30)); return state.n = n + 1";
  expect(await Promise.all([value(step), value(step), value(step)])).toEqual([1, 2, 3]);
  const meet =
    'await write(inputs[0], ""); while (!(await exists(inputs[1]))) await new Promise((r) => setTimeout(r, 10))';
  await Promise.all([
    value(meet, { sessionID: "a", inputs: ["a", "b"] }),
    value(meet, { sessionID: "b", inputs: ["b", "a"] }),
  ]);
  expect(Object.keys(tree(root))).toEqual(["a", "b"]);
});

test("a run that is aborted while it waits for its turn never starts", async () => {
  const { run, root } = open();
  const [first, second] = [new AbortController(), new AbortController()];
  const running = run("await new Promise(() => {})", { signal: first.signal });
  const waiting = run('await write("a", "")', { signal: second.signal });
  second.abort();
  expect((await waiting).output).toContain("[Execution Aborted]");
  first.abort();
  await running;
  await run("1");
  expect(tree(root)).toEqual({});
});

test.for(["endSession", "dispose"])("%s aborts a run and ends its processes", async (method) => {
  const codeMode = open();
  const sleep = uniqueSleep();
  const running = codeMode.run(`await bash("${sleep.command}")`);
  await expect.poll(sleep.running, { timeout: 20_000 }).toBe(1);
  await codeMode[method]("default");
  expect(sleep.running()).toBe(0);
  expect((await running).status).toBe("aborted");
});

test("at most 100 idle sessions stay in memory, and the least recently used goes first", async () => {
  const sessions = new Sessions(openProject(folder()), false);
  const get = (id) => sessions.inTurn(id, async (session) => session);
  const first = [await get("0"), await get("1")];
  for (let id = 2; id < 100; id++) await get(String(id));
  expect(await get("0")).toBe(first[0]);
  await get("100");
  expect(await get("0")).toBe(first[0]);
  expect(await get("1")).not.toBe(first[1]);
});

test("a run with nothing to keep leaves no trace in the project", async () => {
  const { value, root } = open({ a: "1" });
  const before = tree(root);
  await value('state.a = await read("a"); await bash("echo 1 > $TMPDIR/x"); await grep("1")');
  expect(tree(root)).toEqual(before);
});

// Edits that a script makes without awaiting one before the next.
import { linkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { diffLines } from "diff";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isInside } from "../../src/core/paths.js";
import { PathQueue } from "../../src/sdk/fs/path-queue.js";
import { countLines } from "../../src/workspace/change-set/diff.js";
import { fileEntry } from "../../src/workspace/change-set/entry.js";
import { resolveLinks } from "../../src/workspace/links.js";
import { open } from "../support/fixtures.js";
import { numbered, waitUntil } from "../support/interleave.js";
import { folder, text, tree } from "../support/project.js";

const many = 140;
const files = (count = many) => numbered("f", count, (n) => `top\nold ${n}\nend\n`);
const edited = (n) => `top\nnew ${n}\nend\n`;
const editAll = (count = many) => `Array.from({ length: ${count} }, (_, n) => edit("f" + n, "old", "new"))`;
const codesOf = (edits) => `(await Promise.allSettled(${edits})).map(({ reason }) => reason?.code ?? "ok")`;
const expectEdited = (root, count = many) => {
  for (let n = 0; n < count; n++) expect(text(root, `f${n}`)).toBe(edited(n));
};

describe("edits made in one turn", () => {
  test("are each listed with their lines, and undone as one run", async () => {
    const host = open(files());
    const before = tree(host.root);
    const { changes } = await host.run(`await Promise.all(${editAll()})`);
    expectEdited(host.root);
    expect(changes.map(({ kind, added, removed }) => [kind, added, removed])).toEqual(
      Array(many).fill(["modified", 1, 1]),
    );
    await host.value("fs.undo()");
    expect(tree(host.root)).toEqual(before);
  });

  test("to one file build on each other, under whichever of its names", async () => {
    const host = open({ ...files(1), "d/g": "a\nb\nc\nd\n" });
    linkSync(join(host.root, "d/g"), join(host.root, "hard"));
    symlinkSync("d", join(host.root, "soft"));
    const { changes } = await host.run(`await Promise.all([
      edit("f0", "old", "new"), edit("d/g", "a", "1"), edit("hard", "b", "2"), edit("soft/g", "c", "3"), edit("d/g", "1", "11"),
    ])`);
    expect(text(host.root, "d/g")).toBe("11\n2\n3\nd\n");
    expect(changes.find(({ path }) => path === "d/g")).toMatchObject({ added: 3, removed: 3 });
  });

  test("come before a later read, write, move or command", async () => {
    const host = open(files(5));
    const seen = await host.value(`${editAll(5)};
      return Promise.all([read("f1"), write("f2", "mine"), fs.move("f3", "moved"), bash("cat f4").then((it) => it.stdout)])`);
    expect([seen[0], seen[3]]).toEqual([edited(1), edited(4)]);
    expect([text(host.root, "f2"), text(host.root, "moved")]).toEqual(["mine", edited(3)]);
  });

  test.for(["", "process.exit(0)", 'require("fs").mkdirSync("d"); process.exit(0)'])(
    "land without an await, before %j",
    async (ending) => {
      const host = open(files(5));
      await host.value(`${editAll(5)}; ${ending}; return 1`);
      expectEdited(host.root, 5);
    },
  );

  test("fail one by one, each with its own line", async () => {
    const host = open(files(5), { permission: { edit: { "*": "allow", f2: "deny" } } });
    const codes = await host.value(
      `return ${codesOf(`[...${editAll(4)}, edit("f4", "absent", ""), edit("f9", "a", "")]`)}`,
    );
    expect(codes).toEqual(["ok", "ok", "DENIED", "ok", "NO_MATCH", "ENOENT"]);
    expect([1, 2, 3].map((n) => text(host.root, `f${n}`) === edited(n))).toEqual([true, false, true]);
    const lines = ["await Promise.all([", ...[0, 2, 3].map((n) => `edit("f${n}", "top", ""),`), "])"];
    const { error } = await host.run(lines.join("\n"));
    expect(error).toMatchObject({ code: "DENIED", line: 3, message: expect.stringContaining('edit("f2")') });
  });

  test("start again for a file that has changed since it was read, and only for that", async () => {
    const host = open(files(4));
    const calls = await host.value(`
      const calls = [0, 0, 0, 0];
      await Promise.all(calls.map((_, n) => edit("f" + n, (all) => {
        if (calls[n]++ === 0 && n === 1) require("fs").writeFileSync("f1", "other\\n" + all);
        return all.replace("old", "new");
      })));
      return calls`);
    expect(calls).toEqual([1, 2, 1, 1]);
    expect(text(host.root, "f1")).toBe(`other\n${edited(1)}`);
    expect(text(host.root, "f2")).toBe(edited(2));
  });

  test("belong each to the transaction that made it, or to none", async () => {
    const host = open(files(6));
    await host.value(`
      const { promise: begun, resolve } = (() => { let resolve; return { promise: new Promise((go) => (resolve = go)), resolve } })();
      const each = (numbers) => Promise.all(numbers.map((n) => begun.then(() => edit("f" + n, "old", "new"))));
      const beside = each([0, 1, 2]);
      await fs.transaction(async () => { const own = each([3, 4, 5]); resolve(); await own; await beside; throw new Error("no") }).catch(() => {})`);
    expect([0, 1, 2, 3, 4, 5].filter((n) => text(host.root, `f${n}`) === edited(n))).toEqual([0, 1, 2]);
  });

  test("are all taken back by a transaction in which one fails", async () => {
    const host = open(files());
    const before = tree(host.root);
    const run = await host.run(`await fs.transaction(() => Promise.all([...${editAll()}, edit("f5", "absent", "")]))`);
    expect(run.error.code).toBe("NO_MATCH");
    expect(tree(host.root)).toEqual(before);
  });

  test("stay in the fork that made them", async () => {
    const host = open(files(4));
    await host.value(`await Promise.all([edit("f0", "old", "new"), edit("f1", "old", "new"),
      fork(() => Promise.all([edit("f2", "old", "new"), edit("f3", "old", "new")]))]); return 1`);
    expect([0, 1, 2, 3].filter((n) => text(host.root, `f${n}`) === edited(n))).toEqual([0, 1]);
  });

  test.for([true, false])("are asked about, and the answer is %s", async (answer) => {
    const asked = [];
    const ask = async ({ patterns }) => asked.push(...patterns) > 0 && answer;
    const host = open(files(4), { permission: { edit: "ask" }, ask });
    await host.run(`await Promise.all(${editAll(4)})`);
    expect(asked.sort()).toEqual(["f0", "f1", "f2", "f3"]);
    expect([0, 1, 2, 3].map((n) => text(host.root, `f${n}`) === edited(n))).toEqual(Array(4).fill(answer));
  });

  test("show the lines of a pattern, but not of one that was denied", async () => {
    const host = open(files(3), { permission: { edit: { "*": "allow", f1: "deny" } } });
    const { output } = await host.run(
      'await Promise.allSettled([0, 1, 2].map((n) => edit("f" + n, /old/, "new"))); return 1',
    );
    expect(output.match(/@@ f\d:2/g)).toEqual(["@@ f0:2", "@@ f2:2"]);
  });

  test("leave whole files, all listed and undoable, when the run is cancelled among them", async () => {
    const host = open(files(2000));
    const before = tree(host.root);
    const cancel = new AbortController();
    const running = host.run(`await Promise.all(${editAll(2000)}); await new Promise(() => {})`, {
      signal: cancel.signal,
    });
    await waitUntil("the first edits land", () => text(host.root, "f2") === edited(2));
    cancel.abort();
    const { status, changes } = await running;
    const changed = Object.keys(before).filter((name) => !text(host.root, name).includes("old"));
    expect(status).toBe("aborted");
    expect(changes.map(({ path }) => path).sort()).toEqual(changed.sort());
    for (const name of changed) expect(text(host.root, name)).toBe(edited(name.slice(1)));
    await host.value("fs.undo()");
    expect(tree(host.root)).toEqual(before);
  });
});

const lines = fc.array(fc.constantFrom("a", "b", "\n", "a\n", "é"), { maxLength: 14 }).map((parts) => parts.join(""));

test("counting only the lines between the shared ends gives what a whole diff does", () => {
  const version = (content) => ({ entry: fileEntry({}, Buffer.from(content)), data: Buffer.from(content) });
  fc.assert(
    fc.property(lines, lines, lines, lines, (start, a, b, end) => {
      const [old, fresh] = [start + a + end, start + b + end];
      const total = (key) => diffLines(old, fresh).reduce((sum, part) => sum + (part[key] ? part.count : 0), 0);
      expect(countLines(version(old), version(fresh))).toEqual({ added: total("added"), removed: total("removed") });
    }),
    { numRuns: 2000 },
  );
});

test("a folder that was real before an await is looked at again after it", async () => {
  const root = folder({ "d/f": "", "e/f": "" });
  const resolved = () => resolveLinks(join(root, "d/f"), true, (same) => same);
  expect(resolved()).toBe(join(root, "d/f"));
  await null;
  rmSync(join(root, "d"), { recursive: true });
  symlinkSync("e", join(root, "d"));
  expect(resolved()).toBe(join(root, "e/f"));
});

test("a call starts exactly when the earlier ones on, above and below its paths have ended", async () => {
  const path = fc.constantFrom("/", "/a", "/a/b", "/a/b/c", "/a/d", "/ab", "/e/f");
  const step = fc.oneof(fc.array(path, { minLength: 1, maxLength: 2 }), fc.nat());
  const meet = (a, b) => a.paths.some((one) => b.paths.some((other) => isInside(one, other) || isInside(other, one)));
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 30, size: "max" }), path, async (steps, probe) => {
      const queue = new PathQueue();
      const unfinished = [];
      for (const next of steps) {
        if (Array.isArray(next)) {
          const call = { paths: next };
          unfinished.push(call);
          void queue.inTurn(next, () => new Promise((end) => Object.assign(call, { end })));
        } else {
          const started = unfinished.filter(({ end }) => end);
          const call = started[next % started.length];
          if (call) unfinished.splice(unfinished.indexOf(call), 1)[0].end();
        }
        await nextTurn();
        for (const [index, call] of unfinished.entries())
          expect(call.end === undefined).toBe(unfinished.slice(0, index).some((earlier) => meet(earlier, call)));
        expect(queue.isBusy(probe)).toBe(unfinished.some((call) => meet(call, { paths: [probe] })));
        expect(queue.isEmpty).toBe(unfinished.length === 0);
      }
    }),
    { numRuns: 300 },
  );
});

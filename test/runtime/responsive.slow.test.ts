// The host goes on working whatever a script asks of it, and any operation can be stopped. Speed is the benchmark's.
import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { open, openSdk, serve, setEnv, uniqueSleep } from "../support/fixtures.js";
import { bytesWritten, commitAged, numbered, runUntilWaiting, scriptWaits, waitUntil } from "../support/interleave.js";
import { library } from "../support/machine.js";
import { folder, put, text, tree } from "../support/project.js";

describe("a folder of thousands of files", { timeout: 180_000 }, () => {
  const count = 4000;
  const files = numbered("from/f", count, String);
  const sizeOf = (root, name) => (existsSync(join(root, name)) ? readdirSync(join(root, name)).length : 0);

  /** Whether this thread, which is the host's, gets a turn while the folder is half there. */
  async function isSeenHalfDone(root, name, running) {
    const samples = Array.from({ length: 40 }, (_, n) => join(root, name, `f${n * 100}`));
    let isOver = false;
    const stop = () => {
      isOver = true;
    };
    running.then(stop, stop);
    for (const end = Date.now() + 150_000; !isOver && Date.now() < end; await nextTurn()) {
      const present = samples.filter((path) => existsSync(path)).length;
      if (present > 0 && present < samples.length) return true;
    }
    return false;
  }

  test.for([
    ['fs.copy("from", "to")', "to", count],
    ['fs.remove("from")', "from", 0],
  ])("leaves the host's thread free during %s, and during its undo", async ([call, name, sizeAfter]) => {
    const { value, root } = open(files);
    const before = tree(root);
    const changing = value(`await ${call}`, { timeout: 150_000 });
    const duringChange = await isSeenHalfDone(root, name, changing);
    await changing;
    expect(sizeOf(root, name)).toBe(sizeAfter);
    const undoing = value("await fs.undo(); 0", { timeout: 150_000 });
    const duringUndo = await isSeenHalfDone(root, name, undoing);
    await undoing;
    expect(tree(root)).toEqual(before);
    expect({ duringChange, duringUndo }).toEqual({ duringChange: true, duringUndo: true });
  });

  test("is moved, and moved back, without its bytes being copied", async () => {
    const state = folder();
    setEnv({ XDG_STATE_HOME: state });
    const { value, root } = open(numbered("from/f", 2000, (n) => String(n).padEnd(16_000)));
    const inodes = (name) => ["", "f0", "f1999"].map((file) => lstatSync(join(root, name, file)).ino);
    const before = inodes("from");
    await value('await fs.move("from", "to")');
    expect(inodes("to")).toEqual(before);
    const kept = readdirSync(state, { recursive: true }).map((name) => lstatSync(join(state, name)).size);
    expect(kept.reduce((sum, size) => sum + size, 0)).toBeLessThan((2000 * 16_000) / 10);
    await value("await fs.undo(); 0");
    expect(inodes("from")).toEqual(before);
  });

  test("stops being copied at the deadline, which is blamed on the copy, and can be undone", async () => {
    const { run, value, root } = open(files);
    const before = tree(root);
    // Far more than any disk does in the time, in two lanes, so that a copy is always under way.
    const stopped = await run(
      `await Promise.all(["a", "b"].map(async (lane) => {
        for (let n = 0; n < 500; n++) await fs.copy("from", "to/" + lane + n);
      }))`,
      { timeout: 2000 },
    );
    expect(stopped.status).toBe("timeout");
    expect(stopped.output).toMatch(/waiting on .*fs\.copy/);
    expect(stopped.output).not.toMatch(/loop/);
    await value("await fs.undo(); 0", { timeout: 150_000 });
    expect(tree(root)).toEqual(before);
  });

  test.for([
    ['fs.copy("from", "to")', "to", count],
    ['fs.remove("from")', "from", 0],
  ])("is left unfinished when %s is cancelled, and can be undone", async ([call, name, sizeIfFinished]) => {
    const { run, value, root } = open(files);
    const before = tree(root);
    const cancel = new AbortController();
    const running = run(`await ${call}`, { signal: cancel.signal });
    expect(await isSeenHalfDone(root, name, running)).toBe(true);
    cancel.abort();
    expect((await running).status).toBe("aborted");
    expect(sizeOf(root, name)).not.toBe(sizeIfFinished);
    await value("await fs.undo(); 0");
    expect(tree(root)).toEqual(before);
  });

  test("is not copied for a command's sake where git has its bytes", async () => {
    const tracked = numbered("src/f", 2000, (n) => String(n).padEnd(16_000));
    const { run, value, root } = open(tracked);
    commitAged(root, Object.keys(tracked));
    await value("1");
    const written = bytesWritten();
    expect(await run('await bash("echo hi")')).toMatchObject({ status: "ok", changes: [], notes: [] });
    expect(bytesWritten() - written).toBeLessThan((2000 * 16_000) / 10);
    expect((await run('await bash("echo hi > src/f7")')).changes).toMatchObject([{ path: "src/f7" }]);
  });
});

test("one edit to the first and last of a million lines counts two lines", async () => {
  const middle = Array.from({ length: 999_998 }, (_, n) => `${n}\n`).join("");
  const { run, root } = open({ long: `edge\n${middle}edge\n` });
  const { changes } = await run('await edit("long", "edge", "end", { allowMultiple: true })');
  expect(changes).toEqual([{ path: "long", kind: "modified", by: "sdk", added: 2, removed: 2 }]);
  expect(text(root, "long") === `end\n${middle}end\n`).toBe(true);
});

test("64 aborted fetches close their connections, and the next one answers", async () => {
  const slow = { opened: 0, closed: 0 };
  const url = await serve((request, response) => {
    if (request.url === "/quick") return response.end("answered");
    slow.opened++;
    response.on("close", () => slow.closed++);
  });
  const waiting = await runUntilWaiting(
    open(),
    `const stop = new AbortController();
    const fetches = Array.from({ length: 64 }, () => fetch("${url}/slow", { signal: stop.signal }).catch((e) => e.name));
    ${scriptWaits}
    stop.abort();
    const endings = [...new Set(await Promise.all(fetches))];
    const answer = await (await fetch("${url}/quick")).text();
    ${scriptWaits}
    return [endings, answer];`,
    { timeout: 30_000 },
  );
  await waitUntil("all 64 have arrived", () => slow.opened === 64);
  await waiting.next();
  await waitUntil("all 64 have closed, with the run still going", () => slow.closed === 64);
  expect((await waiting.finish()).result).toEqual([["AbortError"], "answered"]);
});

test("with 80 descriptors, the runs that find none left fail and say why, and the host goes on", () => {
  const program = `
    import { closeSync, openSync } from "node:fs";
    const { createCodeMode } = await import(${JSON.stringify(library)});
    const codeMode = createCodeMode({ directory: "." });
    const script = 'await write("a", sessionID); await bash("true"); await grep("x"); return "done"';
    const runIn = (sessionID) => codeMode.run(script, { sessionID });
    const first = await runIn("first");
    const crowd = await Promise.all(Array.from({ length: 16 }, (_, n) => runIn("crowd" + n)));
    const held = [];
    try {
      for (let n = 0; n < 80; n++) held.push(openSync("/dev/null"));
    } catch {}
    const starved = await runIn("starved");
    for (const descriptor of held) closeSync(descriptor);
    const last = await runIn("last");
    await codeMode.dispose();
    console.log(JSON.stringify({ first, crowd, starved, last }));`;
  const limited = ["-c", 'ulimit -n 80; exec "$@"', "-", process.execPath, "--input-type=module", "-e", program];
  const { status, stdout, stderr } = spawnSync("bash", limited, { cwd: folder(), encoding: "utf8", timeout: 50_000 });
  expect(status, stderr).toBe(0);
  const { first, crowd, starved, last } = JSON.parse(stdout);
  expect([first.result, last.result], last.output).toEqual(["done", "done"]);
  for (const { output } of [...crowd, starved].filter((run) => run.status !== "ok")) {
    expect(output).toMatch(/EMFILE|too many open files/i);
  }
});

describe("a command that is cut short", () => {
  test("by the run's deadline gives its output, and advice about the run's timeout", async () => {
    const code = `await bash("echo $((6 * 7))nd step; ${uniqueSleep().command}", { timeout: 120000 })`;
    const { output } = await open().run(code, { timeout: 6000 });
    expect(output).toContain("42nd step");
    expect(output).toContain("the run's timeout");
  });

  test("by its own timeout is not blamed on the run's", async () => {
    const run = await open().run(`await bash("${uniqueSleep().command}", { timeout: 200 })`);
    expect(run.result).toMatchObject({ timedOut: true, exitCode: 124 });
    expect(run.output).not.toContain("the run's timeout");
  });
});

describe("a command's signal", () => {
  const bystander = "for n in {1..4500}; do [ -e go ] && break; sleep 0.01; done; echo went on";

  test("ends its processes and no others, in a script", async () => {
    const sleep = uniqueSleep();
    const host = open();
    const waiting = await runUntilWaiting(
      host,
      `const stop = new AbortController();
      const other = bash("${bystander}", { signal: new AbortController().signal });
      const stopped = bash("${sleep.command} & ${sleep.command}; wait", { signal: stop.signal }).catch((e) => e.code);
      ${scriptWaits}
      stop.abort();
      const code = await stopped;
      ${scriptWaits}
      return [code, (await other).stdout];`,
    );
    await waitUntil("both sleeps run", () => sleep.running() === 2);
    await waiting.next();
    await waitUntil("both sleeps have ended, with the run still going", () => sleep.running() === 0);
    put(host.root, { go: "" });
    expect((await waiting.finish()).result).toEqual(["ABORTED", "went on\n"]);
  });

  test("ends its processes and no others, in createSdk", async () => {
    const sleep = uniqueSleep();
    const { bash, directory } = openSdk();
    const stop = new AbortController();
    expect((await bash("echo fine", { signal: stop.signal })).stdout).toBe("fine\n");
    const other = bash(bystander);
    const stopped = bash(`${sleep.command} & ${sleep.command}; wait`, { signal: stop.signal }).catch((e) => e.code);
    await waitUntil("both sleeps run", () => sleep.running() === 2);
    stop.abort();
    expect(await stopped).toBe("ABORTED");
    await waitUntil("both sleeps have ended", () => sleep.running() === 0);
    put(directory, { go: "" });
    expect((await other).stdout).toBe("went on\n");
  });

  test("keeps it from starting if it is already aborted", async () => {
    const { value, root } = open();
    expect(await value('bash("touch ran", { signal: AbortSignal.abort() }).catch((e) => e.code)')).toBe("ABORTED");
    expect(readdirSync(root)).toEqual([]);
  });
});

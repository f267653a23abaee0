// What someone else wrote stays: through a run's write, its rollback and its undo.
import { appendFileSync, chmodSync, existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { recordsOf } from "../jobs/records.js";
import { open, openSdk } from "../support/fixtures.js";
import { commandWaits, followOffers, offeredIds, runUntilWaiting, scriptWaits } from "../support/interleave.js";
import { needs } from "../support/machine.js";
import { put, repository, text, tree } from "../support/project.js";

const failing = (body) => `await fs.transaction(async () => { ${body}; throw new Error("no good") }).catch(() => {});`;
const notesNaming = (run, name) => run.notes.filter((note) => note.includes(name));
const listed = ({ changes }) => changes.map(({ path }) => path);
const append = ({ root }, name, line) => appendFileSync(join(root, name), line);
const texts = ({ root }, ...names) => names.map((name) => text(root, name));

/** Files' times are coarse, so a save is told from a command only if there is a moment between them. */
async function betweenCommands(save) {
  await delay(60);
  save();
  await delay(60);
}

describe.for(["required", "off"])("with the sandbox %s", (mode) => {
  function openIn(context, files, options = {}) {
    if (mode === "required") needs(context, "bwrap");
    return open(repository(files), { sandbox: { mode }, ...options });
  }

  test("a write over a person's save is a CONFLICT, until the file is read again", async (context) => {
    const names = ["sdk", "node", "part", "bytes", "edited"];
    const host = openIn(context, Object.fromEntries(names.map((name) => [name, "old\n"])));
    const waiting = await runUntilWaiting(
      host,
      `const nodeFs = require("node:fs");
      await bash("true");
      await read("sdk"), nodeFs.readFileSync("node"), await read("part", { endLine: 1 }), await fs.readBytes("bytes"), await read("edited");
      ${scriptWaits}
      await edit("edited", "old", "OLD");
      const codes = [];
      for (const name of ["./sdk", "part", "bytes", "edited"]) await write(name, "new").catch((error) => codes.push(error.code));
      try { nodeFs.writeFileSync("node", "new") } catch (error) { codes.push(error.code) }
      await write("part", (await read("part")).toUpperCase());
      console.log(codes.join());
      await write("sdk", "new");`,
    );
    for (const name of names) append(host, name, "saved\n");
    const { output, error } = await waiting.finish();
    expect(output).toContain("CONFLICT,CONFLICT,CONFLICT,CONFLICT,CONFLICT");
    expect([error.code, output]).toEqual(["CONFLICT", expect.stringMatching(/someone else changed.*Read it again/s)]);
    const saved = "old\nsaved\n";
    expect(texts(host, ...names)).toEqual([saved, saved, "OLD\nSAVED\n", saved, "OLD\nsaved\n"]);
  });

  test("the run's own writes, commands, undos and rollbacks are not someone else", async (context) => {
    const host = openIn(context, { a: "0\n", b: "b\n", "format.sh": "echo formatted >> a" });
    await host.value('await write("a", "1\\n")');
    const changes = [
      "fs.undo()",
      'bash("sh format.sh")',
      'edit("a", /^/, "x")',
      'write("a", "more", { append: true })',
      'fs.copy("b", "a")',
      'bash("sh format.sh").then(() => edit("a", /^/, "x"))',
      'fs.transaction(async () => { await write("a", "trial"); await read("a"); throw 0 }).catch(() => {})',
    ];
    await host.value(
      changes.map((change, n) => `await read("a"); await ${change}; await write("a", "${n}");`).join(""),
    );
    expect(text(host.root, "a")).toBe("6");
  });

  test("undo takes back line 1, and leaves a line that a person appended", async (context) => {
    const host = openIn(context, {
      a: "one\n",
      crlf: "\ufeffone\r\ntwo",
      log: "one\n",
      same: "one\n",
      binary: "one\n\0",
    });
    put(host.root, { latin1: Buffer.from("one\n\xe9\n", "latin1") });
    const { runId } = await host.run(`
      for (const name of ["a", "crlf", "same", "latin1"]) await edit(name, "one", "1").then(() => edit(name, "1", "ONE"));
      await write("binary", Buffer.from("ONE\\n\\0"));
      for (const line of ["x\\n", "y\\n"]) await write("log", line, { append: true });`);
    for (const name of ["a", "log", "binary", "latin1"]) append(host, name, "theirs\n");
    append(host, "crlf", "\r\ntheirs");
    put(host.root, { same: "ONE, and theirs\n" });
    chmodSync(join(host.root, "a"), 0o755);
    const saved = tree(host.root);

    const undone = await host.run("fs.undo()");
    expect(undone.result).toEqual({ restored: ["a", "crlf", "latin1", "log"], skipped: ["binary", "same"] });
    expect(texts(host, "a", "crlf", "log")).toEqual(["one\ntheirs\n", "\ufeffone\r\ntwo\r\ntheirs", "one\ntheirs\n"]);
    expect(readFileSync(join(host.root, "latin1"), "latin1")).toBe("one\n\xe9\ntheirs\n");
    expect(statSync(join(host.root, "a")).mode & 0o777).toBe(0o755);
    expect(notesNaming(undone, "a, crlf, latin1, log")).toEqual([expect.stringContaining("Its lines stay")]);
    expect((await host.value("fs.history()")).find((run) => run.runId === runId).undone).toBe(true);
    expect(await followOffers(host, undone.notes, () => tree(host.root))).toEqual([saved]);
  });

  test.for([
    ["script", scriptWaits],
    ["command", `await bash("${commandWaits}");`],
  ])(
    "a rollback takes back line 1, and leaves a line that a person appended while its %s waited",
    async ([waiter, wait], context) => {
      const host = openIn(context, { a: "one\n", log: "one\n", twice: "one\ntwo\n" });
      const body = `await edit("a", "one", "ONE"); await edit("twice", "one", "ONE"); await write("log", "x\\n", { append: true });
      ${wait} await edit("twice", "two", "TWO")`;
      const waiting = await runUntilWaiting(host, failing(body));
      for (const name of ["a", "log", "twice"]) append(host, name, "theirs\n");
      const run = await waiting.finish();
      expect(texts(host, "a", "log", "twice")).toEqual(["one\ntheirs\n", "one\ntheirs\n", "one\ntwo\ntheirs\n"]);
      expect(notesNaming(run, "a, twice, log")[0]).toContain("Its lines stay");
      if (waiter === "script") expect(run.changes).toEqual([]);
      expect(await followOffers(host, run.notes, () => text(host.root, "a"))).toContain("ONE\ntheirs\n");
    },
  );

  test("undo leaves a person's edit between two of the run's edits", async (context) => {
    const host = openIn(context, { a: "one\ntwo\nthree\n" });
    const code = `await bash("true"); await edit("a", "one", "ONE"); ${scriptWaits} await edit("a", "three", "THREE")`;
    const waiting = await runUntilWaiting(host, code);
    put(host.root, { a: "ONE\ntheirs\nthree\n" });
    await waiting.finish();
    await host.value("fs.undo()");
    expect(text(host.root, "a")).toBe("one\ntheirs\nthree\n");
  });

  test("a failing transaction takes back an edit and a sed -i, and names what its commands did not", async (context) => {
    const files = { "lib.js": "f\n", "app.js": "f()\n", "src/a.js": "f\n", "src/gone.js": "", "package.json": "{}\n" };
    const host = openIn(context, {
      ...files,
      "package-lock.json": "1\n",
      "Cargo.lock": "1\n",
      "build.sh": "echo 2 | tee *.*ock *-lock.json",
    });
    const before = tree(host.root);
    const run = await host.run(
      failing(`await edit("lib.js", "f", "g"); await edit("package.json", "{}", "{ }");
        await bash("sed -i s/f/g/ app.js");
        await bash("sed -i s/f/g/ a*.js; rm gone.js", { cwd: "src" });
        await edit("src/a.js", "g", "h");
        await bash("mkdir -p new/deep && cd new && echo > deep/made; cd ..; sh build.sh")`),
    );
    expect(tree(host.root)).toEqual({ ...before, "Cargo.lock": tree(host.root)["Cargo.lock"] });
    expect([text(host.root, "Cargo.lock"), listed(run)]).toEqual(["2\n", ["Cargo.lock"]]);
    expect(offeredIds(notesNaming(run, "Cargo.lock"))).toEqual([run.runId]);
    expect(await followOffers(host, notesNaming(run, "app.js"), () => text(host.root, "app.js"))).toEqual(["g()\n"]);
  });

  test("a rollback goes back no further than its transaction's start", async (context) => {
    const host = openIn(context, { a: "0\n", b: "0\n", c: "0\n", theirs: "0\n" });
    const waiting = await runUntilWaiting(
      host,
      `await bash("echo 1 >> a; echo 1 >> c"); await write("b", "0\\n1\\n"); ${scriptWaits}
      ${failing('await bash("echo 2 | tee -a a b theirs"); await edit("b", "2", "3")')}`,
    );
    await betweenCommands(() => append(host, "theirs", "1\n"));
    expect(listed(await waiting.finish())).toEqual(["a", "b", "c"]);
    expect(texts(host, "a", "b", "c", "theirs")).toEqual(Array(4).fill("0\n1\n"));
    await host.value("fs.undo()");
    expect(texts(host, "a", "b", "c", "theirs")).toEqual(["0\n", "0\n", "0\n", "0\n1\n"]);
  });

  test("a person's save between two commands is not the run's, and what a background process writes is", async (context) => {
    const host = openIn(context, { ours: "old\n", theirs: "old\n", both: "old\n", edited: "old\n" });
    const code = `await edit("edited", "old", "new"); await bash("echo new | tee ours both"); ${scriptWaits} await bash("true")`;
    const waiting = await runUntilWaiting(host, code);
    await betweenCommands(() =>
      put(host.root, { theirs: "saved\n", "new/file": "saved\n", both: "saved\n", edited: "new\nsaved\n" }),
    );
    const run = await waiting.finish();
    expect(listed(run)).toEqual(["edited", "ours"]);
    expect(await followOffers(host, notesNaming(run, "both"), () => text(host.root, "both"))).toEqual(["old\n"]);
    await host.value("fs.undo()");
    expect(texts(host, "ours", "theirs", "new/file", "both", "edited")).toEqual([
      "old\n",
      "saved\n",
      "saved\n",
      "saved\n",
      "old\nsaved\n",
    ]);

    const later = await host.run(`await bash("(sleep 0.2; echo late > late) >/dev/null 2>&1 &");
      for (let n = 0; n < 2000 && !(await exists("late")); n++) await new Promise((go) => setTimeout(go, 5))`);
    expect(listed(later)).toEqual(["late"]);
  });

  test.for(["has ended", "is still going"])(
    "undo of session A, whose command waited, leaves what the sed of session B changed, which %s",
    async (state, context) => {
      const host = openIn(context, { a: "old\n", b: "old\n", unnamed: "old\n", "format.sh": "echo new > unnamed" });
      const other = state === "has ended" ? host : open(host.root, { sandbox: { mode } });
      const first = await runUntilWaiting(host, `await bash("sed -i s/old/new/ a; ${commandWaits}")`);
      const code = `await bash("sed -i s/old/new/ b; mkdir made; echo > made/c; sh format.sh"); ${scriptWaits}`;
      const second = await runUntilWaiting(other, code, { sessionID: "B" });
      const ended = state === "has ended" ? await second.finish() : undefined;
      expect(listed(await first.finish())).toEqual(["a", "unnamed"]);
      expect(listed(ended ?? (await second.finish()))).toEqual(["b", "made/c", "unnamed"]);

      const undone = await host.run("fs.undo()");
      expect(undone.result).toEqual({ restored: ["a"], skipped: ["unnamed"] });
      expect(texts(host, "a", "b", "unnamed")).toEqual(["old\n", "new\n", "new\n"]);
      expect(await followOffers(host, notesNaming(undone, "unnamed"), () => text(host.root, "unnamed"))).toEqual([
        "old\n",
      ]);
      expect(tree(recordsOf(host.root, "commands"))).toEqual({});
    },
  );
});

test("a folder that one run removes by name is that run's, while another's command waits", async () => {
  const host = open({ "bin/a": "old\n" });
  const waiting = await runUntilWaiting(host, `await bash("${commandWaits}")`);
  await host.value('await bash("rm -r bin")', { sessionID: "B" });
  expect(listed(await waiting.finish())).toEqual([]);
  expect(await host.value("fs.undo()", { sessionID: "B" })).toEqual({ restored: ["bin/a"], skipped: [] });
});

test("a write that would wait for approval is a CONFLICT too, but not over the run's own pending change", async () => {
  const host = open({ a: "old\n", b: "old\n" }, { permission: { edit: "ask" }, ask: async () => true });
  const waiting = await runUntilWaiting(
    host,
    `await read(["a", "b"]); ${scriptWaits}
    await edit("b", "old", "1"); await write("b", "2"); await read("b"); await bash("true"); await write("b", "3"); await write("b", "4");
    return write("a", "new").catch((error) => error.code)`,
  );
  put(host.root, { a: "saved\n" });
  expect([(await waiting.finish()).result, ...texts(host, "a", "b")]).toEqual(["CONFLICT", "saved\n", "4"]);
});

test("createSdk refuses a write over someone else's save, and rolls back the files that its commands name", async () => {
  const { fs, bash, directory } = openSdk({ a: "old\n" });
  await fs.read("a");
  put(directory, { a: "saved\n" });
  await expect(fs.write("a", "new")).rejects.toMatchObject({ code: "CONFLICT" });
  await fs.read("a");
  await bash("echo own >> a");
  await fs.write("a", "1");
  await fs.read("a");
  await fs.write("a", "2");
  await fs.write("a", "3");
  for (let round = 0; round < 2; round++) {
    const trial = fs.transaction(() => bash("echo trial | tee a b; exit 1"));
    await expect(trial).rejects.toMatchObject({ code: "COMMAND_FAILED" });
    expect([text(directory, "a"), existsSync(join(directory, "b"))]).toEqual(["3", false]);
  }
  const warnings = [];
  const listener = ({ message }) => warnings.push(message);
  process.on("warning", listener);
  onTestFinished(() => process.off("warning", listener));
  await fs.transaction(() => bash("echo > un$(echo named); exit 1")).catch(() => {});
  await expect.poll(() => warnings.at(-1)).toMatch(/only the files that its own commands name.*with unnamed\.$/);
});

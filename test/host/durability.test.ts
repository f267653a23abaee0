// A file is never left half-written, by a kill or by a full disk.
import { linkSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { execa } from "execa";
import fc from "fast-check";
import { expect, test } from "vitest";
import { digest } from "../../src/core/encoding.js";
import { openProject } from "../../src/core/project.js";
import { inspect } from "../../src/host/files/entry.js";
import { journalFile } from "../../src/host/journal/history.js";
import { Journal } from "../../src/host/journal/journal.js";
import { open, runCli } from "../support/fixtures.js";
import { cli, needs } from "../support/machine.js";
import { folder, text, tree } from "../support/project.js";

test("a host killed at 50 moments of a 1,000-file transaction leaves whole files, and undo restores the tree", {
  timeout: 600_000,
}, async () => {
  const [old, fresh] = ["old\n".repeat(1000), "new\n".repeat(1200)];
  const names = Array.from({ length: 1000 }, (_, n) => `d${n % 10}/f${n}`);
  const root = folder(Object.fromEntries(names.map((name) => [name, old])));
  const twins = folder();
  for (const [n, name] of names.entries()) if (n % 50 === 25) linkSync(join(root, name), join(twins, String(n)));
  const before = tree(root);
  const code =
    'await fs.transaction(async () => { await Promise.all(Array.from({ length: 1000 }, (_, n) => write(`d${n % 10}/f${n}`, "new\\n".repeat(1200)))); await new Promise(() => {}) })';
  const progress = new Set();
  for (const moment of fc.sample(fc.noBias(fc.nat(950)), { seed: 10, numRuns: 50 })) {
    const host = execa(process.execPath, [cli, "run", "-e", code], { cwd: root, reject: false, stdio: "ignore" });
    for (const end = Date.now() + 30_000; statSync(join(root, names[moment])).size === old.length && Date.now() < end; )
      await delay(1);
    host.kill("SIGKILL");
    await host;
    const contents = names.map((name) => text(root, name));
    expect(contents.filter((content) => content !== old && content !== fresh)).toEqual([]);
    progress.add(contents.filter((content) => content === fresh).length);
    expect(runCli(["undo"], { cwd: root }).stdout).toContain("0 skipped");
    expect(tree(root)).toEqual(before);
  }
  expect(progress.size).toBeGreaterThan(25);
});

test("the next start repairs a torn file, removes a temporary one, and says that the run can be undone", async () => {
  const root = folder({ linked: "old old", other: "old" });
  const runId = "0000000000dead";
  const journal = Journal.start(journalFile(openProject(root), runId), { runId, sessionID: "gone" });
  journal.header.owner.started = "another process";
  journal.markTransaction(true);
  const step = (name, hash) => ({
    path: join(root, name),
    before: inspect(join(root, name)),
    after: { entry: { kind: "file", mode: 0o644, size: 3, hash } },
    keepsBefore: true,
  });
  const [done, torn] = [step("other", digest(Buffer.from("new"))), step("linked", "never reached")];
  journal.record([done, torn], false);
  writeFileSync(done.path, "new");
  let cutShort = Buffer.alloc(0);
  journal.whileTearable(torn, () => {
    writeFileSync(torn.path, "ned old");
    cutShort = readFileSync(journal.file);
  });
  journal.close();
  writeFileSync(journal.file, Buffer.concat([cutShort, Buffer.of(9, 0, 0)]));
  writeFileSync(join(root, `.code-mode-${runId}.tmp`), "ha");

  const { run } = open(root);
  expect((await run("1")).notes.join()).toContain(`${runId} was cut short inside a transaction`);
  expect([readdirSync(root), text(root, "linked")]).toEqual([["linked", "other"], "old old"]);
  expect((await run(`fs.undo("${runId}")`)).result.restored).toEqual(["other"]);
});

test("on a full disk a write fails and the file stays as it was", (context) => {
  needs(context, "bwrap");
  const root = folder();
  const code = `
    await bash("echo old | tee plain > linked; ln linked twin");
    const codes = [];
    for (const [name, append] of [["plain", false], ["linked", false], ["plain", true], ["new", false]]) codes.push(await write(name, "x".repeat(2e6), { append }).catch((e) => e.code));
    return [codes, (await bash("grep -r '' . | sort")).stdout]`;
  const within = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--size", "1000000", "--tmpfs", root];
  const { result, changes } = JSON.parse(runCli(["run", "--json", "--dir", root, "-e", code], { within }).stdout);
  expect(result).toEqual([Array(4).fill("ENOSPC"), "./linked:old\n./plain:old\n./twin:old\n"]);
  expect(changes).toEqual([]);
});

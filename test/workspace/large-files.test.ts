// Nothing is destroyed without a copy: what is too large for the journal is set aside, and what cannot be is asked about.
import { spawnSync } from "node:child_process";
import {
  closeSync,
  existsSync,
  linkSync,
  mkdtempSync,
  openSync,
  readdirSync,
  readSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { recordsOf } from "../jobs/records.js";
import { open, runCli, setEnv } from "../support/fixtures.js";
import { numbered } from "../support/interleave.js";
import { needs } from "../support/machine.js";
import { folder, git, put, repository, text } from "../support/project.js";

const large = 70e6;
const pastBudget = 5 * 2 ** 30;

/** A sparse file that starts with its name. */
function putLarge(root, name, size = large) {
  put(root, { [name]: name.padEnd(8) });
  truncateSync(join(root, name), size);
  return root;
}

/** Each file's start, size, mode and number of names. */
function look(root) {
  const describeFile = (name) => {
    const start = Buffer.alloc(8);
    const fd = openSync(join(root, name), "r");
    const length = readSync(fd, start);
    closeSync(fd);
    const { size, mode, nlink } = statSync(join(root, name));
    return `${name}: ${start.subarray(0, length)} ${size} ${mode.toString(8)} ${nlink}`;
  };
  return readdirSync(root).sort().map(describeFile);
}

const setAside = (root) => readdirSync(recordsOf(root), { recursive: true }).filter((file) => file.includes(".files/"));

async function expectToComeBack({ run, value, root }, code) {
  const before = look(root);
  const done = await run(code);
  expect(done.status, done.output).toBe("ok");
  expect(done.output).not.toContain("cannot be undone");
  const after = look(root);
  expect(after).not.toEqual(before);
  const undone = await run("fs.undo()");
  expect([undone.result.skipped, look(root)], "after the undo").toEqual([[], before]);
  await value(`fs.undo("${undone.runId}")`);
  expect(look(root), "after the undo's undo").toEqual(after);
  await value(`fs.undo("${done.runId}")`);
  expect(look(root), "after a second undo").toEqual(before);
}

async function expectToRollBack({ run, root }, code) {
  const before = look(root);
  const { changes, error } = await run(`await fs.transaction(async () => { ${code}; throw new Error("no") })`);
  expect([error.message, changes, look(root), setAside(root)]).toEqual(["no", [], before, []]);
}

describe.for(["required", "off"])("with the sandbox %s", (mode) => {
  function openLarge(context) {
    if (mode === "required") needs(context, "bwrap");
    return open(putLarge(putLarge(folder(), "big"), "other"), { sandbox: { mode } });
  }

  test("a removed file of 70 MB comes back, by a rollback and by an undo", async (context) => {
    const host = openLarge(context);
    await expectToRollBack(host, 'await fs.remove("big")');
    await expectToComeBack(host, 'await fs.remove("big")');
  });

  test.for(["rm big", "mv other big"])("so does one that `%s` destroyed", async (command, context) => {
    await expectToComeBack(openLarge(context), `await bash("${command}", { check: true })`);
  });

  test("a write is refused when the state folder's disk is full, unless a rule allows that", (context) => {
    needs(context, "bwrap");
    const [root, state] = [folder({ a: "old", b: "old" }), folder()];
    const program = `
      import { writeFileSync } from "node:fs";
      import { createCodeMode } from "${new URL("../../dist/index.js", import.meta.url)}";
      const asked = [];
      const options = { directory: "${root}", sandbox: { mode: "${mode}" } };
      const hosts = [{}, { ask: (request) => asked.push(request) > 0 }].map((more) => createCodeMode({ ...options, ...more }));
      await hosts[0].run("1");
      try { writeFileSync("${state}/filler", Buffer.alloc(1e6)) } catch {}
      const runs = [await hosts[0].run('await write("a", "new")'), await hosts[1].run('await write("b", "new")')];
      runs.push(await hosts[0].run('await write("c", "new")'));
      for (const host of hosts) await host.dispose();
      console.log(JSON.stringify({ runs, asked }));`;
    const smallDisk = ["--dev-bind", "/", "/", "--unshare-user", "--size", "200000", "--tmpfs", state];
    const { stdout, stderr } = spawnSync("bwrap", [...smallDisk, process.execPath, "--input-type=module"], {
      input: program,
      encoding: "utf8",
      env: { ...process.env, XDG_STATE_HOME: state },
    });
    expect(stdout, stderr).not.toBe("");
    const { runs, asked } = JSON.parse(stdout);
    expect(runs[0].error).toMatchObject({
      code: "DENIED",
      message: expect.stringMatching(/No copy of a .*state folder/),
    });
    expect(asked).toMatchObject([{ permission: "irreversible", patterns: ["b"] }]);
    expect(runs[1].notes.join()).toContain("The change to b cannot be undone");
    expect(["a", "b", "c"].map((name) => text(root, name))).toEqual(["old", "new", "new"]);
  });
});

test.for([
  'await write("big", "new")',
  'await write("big", "more", { append: true })',
  'await fs.copy("other", "big")',
  'await fs.move("other", "big")',
  'require("fs").chmodSync("big", 0o600)',
  'require("fs").chmodSync("big", 0o600); await fs.remove("big")',
])("a large file comes back after %s", async (code) => {
  const host = open(putLarge(putLarge(folder(), "big"), "other"));
  await expectToRollBack(host, code);
  await expectToComeBack(host, code);
});

describe("an append to a file that is too large to copy", () => {
  const append = 'await write("big", "more", { append: true })';

  test("is cut off again, by a rollback and by one undo after another", async () => {
    const host = open(putLarge(folder(), "big", pastBudget));
    const before = look(host.root);
    await expectToRollBack(host, `${append}; ${append}`);
    await host.value(append);
    await expectToComeBack(host, `${append}; require("fs").chmodSync("big", 0o600); ${append}`);
    await host.value("fs.undo()");
    expect([look(host.root), setAside(host.root)]).toEqual([before, []]);
  });

  test("stays under someone else's, and does not let the file be removed unasked", async () => {
    const { run, value, root } = open(putLarge(folder(), "big", pastBudget));
    expect((await run(`${append}; await fs.remove("big")`)).error.code).toBe("DENIED");
    writeFileSync(join(root, "big"), "theirs", { flag: "a" });
    expect([(await value("fs.undo()")).skipped, statSync(join(root, "big")).size]).toEqual([["big"], pastBudget + 10]);
  });

  test.for(['await fs.remove("big")', 'await bash("rm big")'])("is undone after %s", async (removal) => {
    const { value, root } = open(putLarge(folder(), "big", 513 * 2 ** 20));
    const before = look(root);
    await value(`${append}; ${removal}`);
    expect([(await value("fs.undo()")).skipped, look(root)]).toEqual([[], before]);
  });
});

test("a rollback brings back a large file that its command removed", async () => {
  await expectToRollBack(open(putLarge(folder(), "big")), 'await bash("rm big")');
});

test("a large file comes back that the script moved and a command then removed", async () => {
  await expectToComeBack(open(putLarge(folder(), "big")), 'await fs.move("big", "moved"); await bash("rm moved")');
});

test("a write through one of a large file's two names is undone under both", async () => {
  const root = putLarge(folder(), "big");
  linkSync(join(root, "big"), join(root, "twin"));
  await expectToComeBack(open(root), 'await write("big", "new")');
});

test("a removed name's bytes outlast a write through another", async () => {
  const root = putLarge(folder(), "big");
  linkSync(join(root, "big"), join(root, "twin"));
  const { value } = open(root);
  await value('await fs.remove("big")');
  writeFileSync(join(root, "twin"), "spoilt");
  await value("fs.undo()");
  expect(look(root)).toEqual([`big: big      ${large} 100644 1`, "twin: spoilt 6 100644 1"]);
});

test("a command sees no extra link, and one that leaves a large file alone leaves nothing behind", async () => {
  const { value, root } = open(putLarge(folder(), "big"));
  const { ctimeMs } = statSync(join(root, "big"));
  expect(await value('(await bash("stat -c %h big; touch made")).stdout')).toBe("1\n");
  expect([statSync(join(root, "big")).ctimeMs, setAside(root)]).toEqual([ctimeMs, []]);
});

test("large files that a command line shows it will write over come back", async () => {
  const root = folder({ small: "small" });
  for (const name of ["a", "b", "c", "d", "e"]) putLarge(root, name);
  const before = look(root);
  const { value } = open(root);
  await value('await bash("echo > a; cp small b; truncate -s 1 c; dd if=small of=d; echo | tee e", { check: true })');
  expect([(await value("fs.undo()")).skipped, look(root)]).toEqual([[], before]);
});

test("a command that would destroy a file past the budget is asked about", async () => {
  const { run, root } = open(putLarge(folder({ small: "small" }), "huge", pastBudget));
  const before = look(root);
  const finds = ["find . -name 'h*' -delete", "find . -type f | xargs rm", "find huge | xargs -I {} rm -f {}"];
  const seds = ["sed -Ei s/a/b/ huge", "sed --in-place s/a/b/ huge"];
  for (const line of ["echo > huge", "mv small huge", "unlink huge", "git -c a.b=c clean -f", ...finds, ...seds])
    expect((await run(`await bash("${line}")`)).error, line).toMatchObject({ code: "DENIED" });
  const harmless = await run(`await bash("head -c 1 huge > /dev/null; find . -name '*.tmp' -delete")`);
  expect([harmless.status, look(root)]).toEqual(["ok", before]);
});

test("a large file that a command wrote in place never comes back with the wrong bytes", async () => {
  const { run, root } = open(putLarge(folder(), "big"));
  const { notes } = await run('await bash("printf wrong 1<> big; rm big")');
  await run("fs.undo()");
  // Only a file system with reflinks can keep it.
  if (existsSync(join(root, "big"))) expect(look(root)).toEqual([`big: big      ${large} 100644 1`]);
  else expect(notes.join()).toContain("The change to big cannot be undone: it was written in place");
});

test("with the state folder on another file system, a large file is copied there", async (context) => {
  const root = putLarge(folder(), "big");
  if (!existsSync("/dev/shm") || statSync("/dev/shm").dev === statSync(root).dev) context.skip("there is only one");
  const state = mkdtempSync("/dev/shm/code-mode-test-");
  onTestFinished(() => rmSync(state, { recursive: true }));
  setEnv({ XDG_STATE_HOME: state });
  const host = open(root);
  const rolledBack = await host.run('await fs.transaction(async () => { await fs.remove("big"); throw 0 })');
  expect(rolledBack.changes).toEqual([]);
  await host.value('await write("big", "new")');
  await host.value("fs.undo()");
  expect(look(root)).toEqual([`big: big      ${large} 100644 1`]);
});

test("past the budget a removal is refused whole with nobody to ask, and is made once a person agrees", async () => {
  const root = putLarge(folder({ "data/small": "", "data/deep/small": "" }), "data/huge", pastBudget);
  const { status, stdout, stderr } = runCli(["run", "-e", 'await fs.remove("data")'], { cwd: root });
  expect([status, stdout + stderr]).toEqual([1, expect.stringMatching(/No copy of data\/huge .*4096 MiB/)]);
  expect(readdirSync(root, { recursive: true })).toHaveLength(5);
  const asked = [];
  const ask = ({ permission }) => {
    asked.push(permission);
    return true;
  };
  const { run } = open(root, { ask });
  expect((await run('await fs.remove("data")')).notes.join()).toContain("data/huge cannot be undone");
  expect((await run("fs.undo()")).result.skipped).toEqual(["data/huge"]);
  expect([asked, readdirSync(root, { recursive: true }).length]).toEqual([["irreversible"], 4]);
});

test("dependency and build folders are removed with no copy and no question, unless git tracks them", async () => {
  const root = repository({ ".gitignore": "dist\n", "app/main.js": "", ...numbered("app/vendor/f", 201, String) });
  put(root, numbered("app/node_modules/a/f", 201, String));
  putLarge(putLarge(root, "app/node_modules/huge", pastBudget), "app/dist/huge", pastBudget);
  const { run } = open(root);
  const { notes, runId } = await run('await fs.remove("app")');
  expect(notes.join()).toContain("app/dist, app/node_modules cannot be undone: it can be installed or built again");
  expect(text(recordsOf(root, "runs"), `${runId}.journal`)).not.toContain("node_modules/");
  expect((await run("fs.undo()")).result.skipped).toEqual(["app/dist", "app/node_modules"]);
  expect([git(root, "status", "--porcelain"), setAside(root)]).toEqual(["", []]);
});

test("files past a run's journal limit are set aside too", { tags: ["slow"] }, async () => {
  const root = folder();
  for (let n = 0; n < 10; n++) putLarge(root, `data/f${n}`, 60 * 2 ** 20);
  const before = look(join(root, "data"));
  const { value } = open(root);
  await value('await fs.remove("data")');
  expect(setAside(root)).toHaveLength(2);
  expect([(await value("fs.undo()")).skipped, look(join(root, "data"))]).toEqual([[], before]);
});

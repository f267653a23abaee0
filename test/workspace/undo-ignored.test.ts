// What commands do to ignored files: someone's work comes back, and what tools make again is no change.
import { execFileSync } from "node:child_process";
import { chmodSync, closeSync, mkdirSync, openSync, readdirSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import glob from "fast-glob";
import { describe, expect, onTestFinished, test } from "vitest";
import { Engine } from "../../dist/engine.js";
import { runInView } from "../../dist/on-call.js";
import { open, setEnv } from "../support/fixtures.js";
import { commitAged, numbered } from "../support/interleave.js";
import { needs } from "../support/machine.js";
import { folder, git, put, repository, text, tree } from "../support/project.js";

const listed = ({ changes }) => changes.map(({ kind, path }) => `${kind} ${path}`);
const bash = (command) => `await bash(${JSON.stringify(command)}, { check: true })`;

function project(ignored, tracked = {}) {
  const rules = ".env\n*.local\nnotes\nnode_modules\n/dist\n*.log\n*.db*\ncoverage\n*.tsbuildinfo\n/scratch\n";
  const root = repository({ ".gitignore": rules, "app.js": "one\n", ...tracked });
  put(root, ignored);
  return root;
}

/** Runs the command, checks what is listed, and that undo leaves the tree as it was. */
async function expectUndone({ run, root }, command, changes) {
  const before = tree(root);
  expect(listed(await run(bash(command)))).toEqual(changes);
  const undone = await run("fs.undo()");
  expect(undone.result?.skipped, undone.output).toEqual([]);
  expect(tree(root)).toEqual(before);
}

describe.for(["required", "off"])("with the sandbox %s", (mode) => {
  function openIn(context, root) {
    if (mode === "required") needs(context, "bwrap");
    return open(root, { sandbox: { mode } });
  }

  test("git clean -fdx is undone, with empty folders, links and modes, but for what can be made again", async (context) => {
    const root = project(
      { ".env": "KEY=1\n", "notes/out/plan.md": "mine\n", "app.log": "old\n" },
      { "package.json": "{}" },
    );
    mkdirSync(join(root, "notes/empty/within"), { recursive: true });
    symlinkSync("out/plan.md", join(root, "notes/latest"));
    chmodSync(join(root, "notes"), 0o700);
    chmodSync(join(root, ".env"), 0o600);
    const before = tree(root);
    put(root, { "node_modules/a/index.js": "", "dist/app.js": "", "app.tsbuildinfo": "" });
    const { run } = openIn(context, root);
    const gone = [".env", "app.log", "notes/empty/within", "notes/latest", "notes/out/plan.md"];
    expect(listed(await run(bash("git clean -fdx")))).toEqual(gone.map((name) => `deleted ${name}`));
    const { result, output } = await run("fs.undo()");
    expect(result).toEqual({ restored: gone, skipped: [] });
    expect(tree(root)).toEqual(before);
    expect(output).toContain("Run `npm install`.");
    expect(output).toContain("Undo does not put back dist. Run the build again.");
  });

  test("undo takes back a copy over .env, and passes over a test run", async (context) => {
    const made = { "app.log": "old\n", "coverage/lcov.info": "old", "app.tsbuildinfo": "old", "dist/app.js": "old" };
    const others = { "scratch/CACHEDIR.TAG": "", "scratch/a": "old", "history.local": "old\n" };
    const root = project({ ".env": "KEY=mine\n", ...made, ...others }, { ".env.example": "KEY=\n" });
    const { run, value } = openIn(context, root);
    await value('await edit("app.js", "one", "two")');
    expect(listed(await run(bash("cp .env.example .env")))).toEqual(["modified .env"]);
    const testRun = `mkdir -p __pycache__ empty; echo $RANDOM | tee __pycache__/a.pyc scratch/a new.log ${Object.keys(made).join(" ")}
      echo more >> history.local; [ -e made.local ] || echo > made.local; mv app.log app.1.log; echo > app.log`;
    for (const _ of ["makes", "writes again"])
      expect(await run(bash(testRun))).toMatchObject({ changes: [], notes: [] });
    expect(await value("fs.undo()")).toEqual({ restored: [".env"], skipped: [] });
    expect([text(root, ".env"), text(root, "app.js")]).toEqual(["KEY=mine\n", "two\n"]);
  });

  test("after an install, undo says to install again", async (context) => {
    const root = project({}, { "package.json": "{}", "lib/package.json": '{ "name": "lib", "version": "6.0.0" }' });
    const { run } = openIn(context, root);
    const installed = await run(bash("npm i ./lib --offline --no-audit --no-fund --no-update-notifier"));
    expect(listed(installed), installed.output).toEqual(["created package-lock.json", "modified package.json"]);
    expect((await run("fs.undo()")).notes).toContain("Undo does not put back installed packages. Run `npm install`.");
  });

  test("outside git, a small file comes back beside 320 MB of data", async (context) => {
    const data = numbered("data/", 5, () => "");
    const root = folder({ ...data, "notes.txt": "mine\n" });
    for (const name of Object.keys(data)) truncateSync(join(root, name), 64e6);
    const { run, value } = openIn(context, root);
    const removed = await run(bash("rm notes.txt; mkdir __pycache__; echo | tee __pycache__/a .coverage"));
    expect(listed(removed)).toEqual(["deleted notes.txt"]);
    expect(removed.output).not.toContain("cannot be undone");
    await value("fs.undo()");
    expect(text(root, "notes.txt")).toBe("mine\n");
  });

  test("of git's loose objects, only those of the files are pinned", async (context) => {
    const state = folder();
    setEnv({ XDG_STATE_HOME: state });
    const root = folder({ a: "one\n", b: "two\n" });
    commitAged(root, ["a", "b"]);
    const blobs = Array.from({ length: 90 }, (_, n) => `blob\ndata 3\n${100 + n}\n`).join("");
    execFileSync("git", ["fast-import", "--quiet"], { cwd: root, input: blobs });
    expect(git(root, "count-objects")).toMatch(/^94 objects/);
    await expectUndone(openIn(context, root), "rm a", ["deleted a"]);
    expect(glob.sync("*/*/objects/*/objects/??/*", { cwd: state })).toHaveLength(2);
  });
});

test("ignored files and folders that a command moved go back", async () => {
  const host = open(project({ ".env": "KEY=1\n", "a.local": "KEY=1\nmore\n", "notes/a": "mine\n" }));
  mkdirSync(join(host.root, "notes/empty"));
  await expectUndone(host, "mv .env env.local", ["deleted .env", "created env.local"]);
  await expectUndone(host, "mv a.local .env", ["modified .env", "deleted a.local"]);
  await expectUndone(host, "mv app.js notes/", ["deleted app.js", "created notes/app.js"]);
  const moved = (to) => ["deleted notes/a", "deleted notes/empty", `created ${to}/a`, `created ${to}/empty`];
  await expectUndone(host, "mv notes scratch", moved("scratch"));
  await expectUndone(host, "mv notes shown", moved("shown"));
});

test("a folder named build is watched where git tracks work in it, and not for a placeholder alone", async () => {
  const tracked = { "build/make.sh": "one\n", "out/.gitignore": "*\n!.gitignore\n" };
  const { run } = open(project({ "build/keys.local": "mine\n", "out/app.js": "built\n" }, tracked));
  const changed = await run(bash("echo new | tee build/{make.sh,keys.local,more.sh} out/app.js"));
  expect(listed(changed)).toEqual(["modified build/keys.local", "modified build/make.sh", "created build/more.sh"]);
});

test("after the removal of node_modules, undo says what to run, and takes back no earlier run", async () => {
  const { run, value, root } = open(project({ "web/node_modules/a/index.js": "" }, { "web/pnpm-lock.yaml": "" }));
  await value('await edit("app.js", "one", "two")');
  await value(bash("rm -r web/node_modules"));
  const { output } = await run("fs.undo()");
  expect(output).toContain("Run `pnpm install` in web.");
  expect(text(root, "app.js")).toBe("two\n");
  expect((await value("fs.undo()")).restored).toEqual(["app.js"]);
});

test("an empty folder comes back, and so does a file that a folder has replaced", async () => {
  const host = open(project({}));
  mkdirSync(join(host.root, "uploads"), 0o750);
  await expectUndone(host, "rmdir uploads", ["deleted uploads"]);
  await expectUndone(host, "rm app.js; mkdir -p app.js/empty; echo > app.js/a.log", [
    "deleted app.js",
    "created app.js/a.log",
    "created app.js/empty",
  ]);
  await expectUndone(host, "rmdir uploads; echo > uploads", ["created uploads"]);
});

test("an ignored folder with too many files goes only with leave, is named, and what lay beside it comes back", async () => {
  const root = project({ "notes/plan.md": "mine\n", ...numbered("notes/pages/", 5_001, () => "") });
  const unasked = open(root);
  for (const line of ["rm -r notes", "cd notes && rm pages/*", "git clean -fdx", "git -C notes clean -fdX pages"]) {
    const refused = await unasked.run(bash(line));
    expect([refused.error?.code, refused.changes], line).toEqual(["DENIED", []]);
  }
  const harmless = "ls notes/pages | wc -l; rm -f none notes/*.tmp notes/pages/none; git clean -fd; git clean -ndx";
  expect((await unasked.run(bash(harmless))).status).toBe("ok");
  const { run } = open(root, { permission: { irreversible: "allow" } });
  const removed = await run(bash("rm -r notes"));
  expect(listed(removed)).toEqual(["deleted notes/plan.md"]);
  expect(removed.notes).toEqual([expect.stringContaining("notes/pages had too many files to watch")]);
  expect((await run("fs.undo()")).output).toContain("cannot put back notes/pages");
  expect(text(root, "notes/plan.md")).toBe("mine\n");
});

test.for([{}, { sandbox: { mode: "off" } }])(
  "names that are not UTF-8 come back, and new ones go: %j",
  async (options) => {
    const root = project({});
    const sh = (line) => execFileSync("bash", ["-ec", line], { cwd: root, encoding: "latin1" });
    const odd = "e=$'\\351';";
    sh(`${odd} mkdir d$e notes notes/n$e; echo 1 > d$e/t$e; git add .; git commit -qm odd; git config core.quotePath true
    echo 2 | tee caf$e caf$'\\350' caf\ufffd d$e/plain notes/n$e/i$e; ln -s caf$e link; git add -N caf$e`);
    const state = () =>
      sh("find . -name .git -prune -o -printf '%p %y %l\\n' -type f -exec cat {} + | sort; git status -s");
    const before = state();
    const { run, value } = open(root, options);
    expect((await run(bash("touch caf*"))).changes).toEqual([]);
    for (const line of [
      "rm -r caf* d* notes link; git add -A",
      "echo 3 > d$e/t$e; mkdir new$e; mv caf$e new$e; echo > n$e",
    ]) {
      const changed = await run(bash(odd + line));
      expect([changed.notes, state() === before], line).toEqual([[], false]);
      const undo = await run("fs.undo()");
      expect([undo.result.skipped, state()], line).toEqual([[], before]);
      expect(JSON.stringify([changed, undo])).not.toMatch(/\\udc/);
    }
    await value('const made = await fork(() => write("app.js", "two")); await made.apply()');
    await value("fs.undo()");
    expect(state()).toBe(before);
    const seen = await value(
      'await write("w\\udce9", ""); return [await fs.list("."), await glob("**"), await read("w\\ufffd")]',
    );
    expect(JSON.stringify(seen)).not.toMatch(/\\udc/);
  },
);

test("no diff and no prompt shows a file that the read rules restrict", async () => {
  const engine = new Engine({ directory: project({ ".env": "KEY=hush\n", "a.local": "plain\n" }) });
  onTestFinished(() => engine.dispose());
  const rules = [
    { permission: "*", pattern: "*", action: "allow" },
    { permission: "read", pattern: "*.env", action: "ask" },
    { permission: "edit", pattern: "*", action: "ask" },
  ];
  const prompts = [];
  const ask = async ({ metadata }) => prompts.push(metadata.diff) && "allow";
  const shown = [];
  for (const code of [bash("rm .env a.local"), "fs.undo()"]) {
    const report = await runInView(engine, code, { sessionID: "s" }, { authority: { rules, ask } });
    expect(report.result.changes.map(({ path }) => path)).toEqual([".env", "a.local"]);
    expect(report.result.output).not.toContain("hush");
    shown.push(JSON.stringify(await report.diffs()));
  }
  for (const diff of [...shown, prompts.join()]) {
    expect(diff).toContain("plain");
    expect(diff).not.toContain("hush");
  }
});

describe("a database", () => {
  const copiesIn = (root) => readdirSync(root).filter((name) => name.includes(".before-"));

  test("is put back while nothing has it open, and else its old bytes are put beside it", async () => {
    const host = open(project({ "dev.db": "rows" }));
    const { run, root } = host;
    await expectUndone(host, "echo more >> dev.db", ["modified dev.db"]);
    const fd = openSync(join(root, "dev.db"), "r+");
    const { runId } = await run(bash("printf none > dev.db"));
    const { result, output } = await run("fs.undo()").finally(() => closeSync(fd));
    expect(result).toEqual({ restored: [], skipped: ["dev.db"] });
    expect(output).toContain(`may have this database open; its old bytes are in dev.before-${runId}.db`);
    expect([text(root, "dev.db"), text(root, `dev.before-${runId}.db`)]).toEqual(["none", "rows"]);
  });

  test.for([{}, { "dev.db-wal": "first" }])("whose change is in its log alone is copied whole: %j", async (log) => {
    const { run, root } = open(project({ "dev.db": "rows", ...log }));
    await run(bash("printf second >> dev.db-wal"));
    put(root, { "dev.db": "what a server wrote later" });
    expect((await run("fs.undo()")).result).toEqual({ restored: [], skipped: ["dev.db-wal"] });
    expect(copiesIn(root).map((name) => text(root, name))).toEqual(["rows", ...Object.values(log)]);
    expect(text(root, "dev.db-wal")).toMatch(/second$/);
  });

  test("in a server's folder is no change until the folder is removed", async () => {
    const host = open(project({ "scratch/PG_VERSION": "16", "scratch/base/1": "rows", "scratch/base/2": "rows" }));
    expect(listed(await host.run(bash("echo new > scratch/base/1; rm scratch/base/2")))).toEqual([]);
    await expectUndone(host, "rm -r scratch", ["deleted scratch/PG_VERSION", "deleted scratch/base/1"]);
  });
});

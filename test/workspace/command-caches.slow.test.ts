// Git's answers are kept from run to run and from writer to writer. No change may hide behind them.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import glob from "fast-glob";
import { describe, expect, test } from "vitest";
import { areCurrent, Stamping } from "../../src/workspace/commands/stamps.js";
import { open, setEnv } from "../support/fixtures.js";
import { commitAged, numbered } from "../support/interleave.js";
import { cli, needs, programs, runtimes } from "../support/machine.js";
import { folder, git, put, tree } from "../support/project.js";

const listed = ({ changes }) => changes.map(({ kind, path }) => `${kind} ${path}`).sort();
const shell = (cwd, command) => execFileSync("bash", ["-ec", command], { cwd, stdio: "pipe" });
const bash = (command) => `await bash(${JSON.stringify(command)}, { check: true })`;

/** Each file named "hidden" is ignored by a rule from another place. */
function project() {
  const home = folder({ ".config/git/ignore": "/global/hidden\n", ".gitconfig": "[user]\nname = a\nemail = a@b.c\n" });
  const state = folder();
  const log = join(folder(), "trace");
  setEnv({ HOME: home, XDG_CONFIG_HOME: join(home, ".config"), XDG_STATE_HOME: state, CODE_MODE_DEBUG: log });
  setEnv({ GIT_CONFIG_GLOBAL: join(home, ".gitconfig") });
  const files = {
    ".gitignore": "/top/hidden\n/build/\n*.log\n",
    "src/deep/a": "one\n",
    "src/deep/.gitignore": "hidden\n",
  };
  const root = folder(files);
  commitAged(root, Object.keys(files));
  for (const place of ["top", "src/deep", "info", "global", "build"]) put(root, { [`${place}/hidden`]: "unseen\n" });
  put(root, { ".git/info/exclude": "/info/hidden\n", "logs/old/a.log": "unseen\n", untracked: "two\n" });
  shell(root, "mkdir -p empty/within; git config include.path more");

  /** How many gits a run starts. */
  async function gitsOf(host) {
    writeFileSync(log, "");
    await host.value(bash("true"));
    return readFileSync(log, "utf8").match(/"program":"[^"]*\/git"/g)?.length ?? 0;
  }
  /** A host whose answers are all kept. */
  async function settled(options = {}) {
    const host = open(root, options);
    await expect.poll(() => gitsOf(host), { timeout: 20_000 }).toBe(0);
    return host;
  }
  const savedFile = () => glob.sync("**/known-1", { cwd: state, absolute: true })[0];
  return { root, gitsOf, settled, savedFile };
}

async function expectWatched({ run, value, root }, name) {
  const before = tree(root);
  expect(listed(await run(bash(`echo more >> ${name}`)))).toEqual([`modified ${name}`]);
  expect(await value("fs.undo()")).toEqual({ restored: [name], skipped: [] });
  expect(tree(root)).toEqual(before);
}

const sameSizeAndTime = (name) => `echo new > ${name}; touch -d @1000000000 ${name}`;

/** What a person does between two runs, the file that must then be watched, and what was so before. */
const changes = {
  "an edit that keeps the size and the time": [sameSizeAndTime("src/deep/a"), "src/deep/a"],
  "an edit of an untracked file": ["echo six > untracked", "untracked"],
  "a new file, with its folder's time put back": ["echo > src/b; touch -d @1000000000 src", "src/b"],
  "a new file in an empty folder": ["echo > empty/within/b", "empty/within/b"],
  "a new file among ignored ones": ["echo > logs/old/b", "logs/old/b"],
  "a tracked file that is back": ["echo back > src/deep/a", "src/deep/a", "rm src/deep/a"],
  "a folder swapped for another": ["mv src build/; mkdir -p src/deep; echo new > src/deep/a", "src/deep/a"],
  "an edit of .gitignore": ["echo /build/ > .gitignore", "top/hidden"],
  "an edit of an inner .gitignore": ["echo hiddem > src/deep/.gitignore", "src/deep/hidden"],
  "an edit of a .gitignore that ignores itself": [
    ": > own/.gitignore",
    "own/b",
    "mkdir own; echo '*' | tee own/{b,.gitignore}",
  ],
  "an edit of info/exclude": [": > .git/info/exclude", "info/hidden"],
  "an edit of the user's ignore file": [": > ~/.config/git/ignore", "global/hidden"],
  "a setting of the repository": ["git config core.excludesFile none", "global/hidden"],
  "a setting of the user": ["git config --global core.excludesFile ~/none", "global/hidden"],
  "a new included setting": ["git config -f .git/more core.excludesFile none", "global/hidden"],
  "an edit of core.excludesFile": [
    ": > build/rules",
    "b",
    "echo b | tee b build/rules; git config core.excludesFile build/rules",
  ],
  "an ignored file added to the index": ["git add -f build/hidden", "build/hidden"],
  "another branch": [
    "git checkout -q other",
    "build/hidden",
    "git checkout -qb other; git add -f build; git commit -qm b; git checkout -q -; mkdir build",
  ],
  "a new nested repository": ["git init -q top", "top/hidden"],
  "a new repository in an ignored folder": ["git init -q build/lib; echo > build/lib/b", "build/lib/b"],
  "a new file in a nested repository": ["echo > empty/within/b", "empty/within/b", "git init -q empty"],
  "a nested repository that is one no more": ["rm -rf empty/.git", "empty/b", "git init -q empty; echo > empty/b"],
  "a new history": ["rm -rf .git; git init -q", "src/deep/a"],
};

describe.for(["the same writer", "the next writer"])("%s", (who) => {
  test.for(Object.keys(changes))("sees %s", async (name) => {
    const [change, watched, before = ":"] = changes[name];
    const { root, settled } = project();
    shell(root, before);
    const host = await settled();
    if (who === "the next writer") await host.dispose();
    shell(root, change);
    await expectWatched(who === "the next writer" ? open(root) : host, watched);
  });
});

test.for([
  ["echo > empty/within/b", "created empty/within/b"],
  ["echo > logs/old/b", "created logs/old/b"],
  ["echo > build/b; git add -f build/b", "created build/b"],
  [sameSizeAndTime("src/deep/a"), "modified src/deep/a"],
])("with every answer kept, `%s` is listed and undone", async ([command, change]) => {
  const { run, value, root } = await project().settled();
  const before = tree(root);
  expect(listed(await run(bash(command)))).toEqual([change]);
  await value("fs.undo()");
  expect(tree(root)).toEqual(before);
});

test.for([
  ["a commit", "git commit -q --allow-empty -m b"],
  ["a packed branch", "git commit -q --allow-empty -m b; git pack-refs --all"],
  ["another branch", "git checkout -qb other"],
  ["a detached HEAD", "git commit -q --allow-empty -m b; git checkout -q --detach"],
])("HEAD is known after %s", async ([, change]) => {
  const { run, value, root } = await project().settled();
  shell(root, change);
  const from = [git(root, "branch", "--show-current").trim(), git(root, "rev-parse", "HEAD").slice(0, 8)];
  await run(bash("echo > b; git add b; git commit -qm c"));
  const { output } = await run("fs.undo()");
  expect(output).toContain(from.filter(Boolean).join(" at "));
  expect(output).toContain(git(root, "rev-parse", "HEAD").slice(0, 8));
  expect(await value('exists("b")')).toBe(false);
});

test("an edit that git overlooks, since it compares whole seconds, is not taken for the blob", async () => {
  await delay(1_010 - (Date.now() % 1_000));
  const root = folder({ a: "one\n" });
  commitAged(root, ["a"]);
  shell(root, sameSizeAndTime("a"));
  await expectWatched(open(root), "a");
});

test("a path that changed in the tick in which git began is not trusted", async () => {
  const file = join(folder({ a: "" }), "a");
  const stampsAt = (markerMs) => {
    const stamping = new Stamping(markerMs);
    stamping.add(file);
    return stamping.stamps;
  };
  const { ctimeMs } = lstatSync(file);
  expect(stampsAt(ctimeMs)).toBeUndefined();
  expect(await areCurrent(stampsAt(ctimeMs + 3_000))).toBe(true);
});

describe.for(runtimes)("among enough files for a second thread, on $runtime", ({ runtime, tags }) => {
  test("a change is seen in any part of the list, before a command and after it", { tags }, (context) => {
    if (runtime === "bun") needs(context, "bun");
    const files = numbered("many/", 4_000, () => "one\n");
    const root = folder(files);
    commitAged(root, Object.keys(files));
    const log = join(folder(), "trace");
    const env = { ...process.env, CODE_MODE_DEBUG: log };
    const codeMode = (...args) =>
      execFileSync(programs[runtime] ?? process.execPath, [cli, ...args], { cwd: root, env });
    codeMode("run", "-e", bash("true"));
    shell(root, `for name in many/*99; do ${sameSizeAndTime("$name")}; done`);
    const before = tree(root);
    const command = `for name in many/*9; do ${sameSizeAndTime("$name").replace("new", "six")}; done; rm many/*98`;
    // The thread is running by the time of the first look.
    codeMode("run", "-e", `await new Promise((go) => setTimeout(go, 1000)); ${bash(command)}`);
    expect(tree(root)).not.toEqual(before);
    codeMode("undo");
    expect(tree(root)).toEqual(before);
    expect(readFileSync(log, "utf8")).not.toContain("second thread");
  });
});

describe("the saved file", () => {
  async function saved() {
    const made = project();
    await (await made.settled()).dispose();
    return { ...made, file: made.savedFile() };
  }

  test("spares the next writer every git but the one that reads the user's settings", async () => {
    const { root, gitsOf } = await saved();
    const host = open(root);
    expect(await gitsOf(host)).toBeLessThanOrEqual(1);
    shell(root, "chmod 600 untracked");
    const before = tree(root);
    await host.value(bash("rm -rf .git src/deep/a untracked"));
    await host.value("fs.undo()");
    expect(tree(root)).toEqual(before);
  });

  test.for([
    ["empty", () => ""],
    ["cut short", (bytes) => bytes.slice(0, -88)],
    ["wrong in a name", (bytes) => bytes.replace('src/deep/a"', 'src/deep/b"')],
    ["wrong in its ids", (bytes) => bytes.replace(/(?<="ids":")\w+/, (ids) => "0".repeat(ids.length))],
  ])("is passed over when it is %s", async ([, damage]) => {
    const { root, file } = await saved();
    const bytes = readFileSync(file, "latin1");
    expect(damage(bytes)).not.toBe(bytes);
    writeFileSync(file, damage(bytes), "latin1");
    await expectWatched(open(root), "src/deep/a");
  });

  test("of a newer format is left alone", async () => {
    const { root, file } = await saved();
    rmSync(file);
    writeFileSync(file.replace(/1$/, "2"), "newer");
    const host = open(root);
    await expectWatched(host, "src/deep/a");
    await host.dispose();
    expect([existsSync(file), readFileSync(file.replace(/1$/, "2"), "utf8")]).toEqual([true, "newer"]);
  });

  test("names no blob that has gone with the pinned objects", async () => {
    const { root, file, settled } = await saved();
    const host = await settled();
    rmSync(join(file, ".."), { recursive: true });
    shell(root, "rm -rf .git; git init -q");
    await expectWatched(host, "src/deep/a");
  });

  test("is out of a command's reach, even in a folder that it may write", async () => {
    const { root, file } = await saved();
    const before = readFileSync(file);
    const { value } = open(root, { sandbox: { mode: "required", allowWrite: [process.env.XDG_STATE_HOME] } });
    expect(await value(`(await bash("echo > ${file}")).ok`)).toBe(false);
    expect(readFileSync(file)).toEqual(before);
  });
});

// Whatever a person does between two runs, the next command's changes are found and can be undone.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import glob from "fast-glob";
import { expect, test } from "vitest";
import { open, setEnv } from "../support/fixtures.js";
import { commitAged, numbered } from "../support/interleave.js";
import { folder, git, put, tree } from "../support/project.js";

const listed = ({ changes }) => changes.map(({ kind, path }) => `${kind} ${path}`).sort();
const shell = (cwd, command) => execFileSync("bash", ["-ec", command], { cwd, stdio: "pipe" });
const bash = (command) => `await bash(${JSON.stringify(command)}, { check: true })`;

/** Each file named "hidden" is ignored by a rule from another place. */
function project() {
  const home = folder({ ".config/git/ignore": "/global/hidden\n", ".gitconfig": "[user]\nname = a\nemail = a@b.c\n" });
  const state = folder();
  setEnv({ HOME: home, XDG_CONFIG_HOME: join(home, ".config"), XDG_STATE_HOME: state });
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

  /** A host that has taken a snapshot already. */
  async function settled() {
    const host = open(root);
    await host.value(bash("true"));
    return host;
  }
  return { root, state, settled };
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

test.for(Object.keys(changes))("a run sees %s", async (name) => {
  const [change, watched, before = ":"] = changes[name];
  const { root, settled } = project();
  shell(root, before);
  const host = await settled();
  shell(root, change);
  await expectWatched(host, watched);
});

test.for([
  ["echo > empty/within/b", "created empty/within/b"],
  ["echo > logs/old/b", "created logs/old/b"],
  ["echo > build/b; git add -f build/b", "created build/b"],
  [sameSizeAndTime("src/deep/a"), "modified src/deep/a"],
])("in a second run, `%s` is listed and undone", async ([command, change]) => {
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
  const head = () => [git(root, "branch", "--show-current"), git(root, "rev-parse", "HEAD")];
  const from = head();
  await run(bash("echo > b; git add b; git commit -qm c"));
  expect(head()).not.toEqual(from);
  await run("fs.undo()");
  expect(head()).toEqual(from);
  expect(await value('exists("b")')).toBe(false);
});

test("an edit that git overlooks, since it compares whole seconds, is not taken for the blob", async () => {
  await delay(1_010 - (Date.now() % 1_000));
  const root = folder({ a: "one\n" });
  commitAged(root, ["a"]);
  shell(root, sameSizeAndTime("a"));
  await expectWatched(open(root), "a");
});

test("no blob is relied on that has gone with the pinned objects", async () => {
  const { root, state, settled } = project();
  const host = await settled();
  const stores = glob.sync("*/*/objects", { cwd: state, absolute: true, onlyDirectories: true });
  expect(stores).toHaveLength(1);
  rmSync(stores[0], { recursive: true });
  shell(root, "rm -rf .git; git init -q");
  await expectWatched(host, "src/deep/a");
});

test("a command that makes no file starts one git once the files are known, also after many have changed", async () => {
  const log = join(folder(), "trace");
  setEnv({ CODE_MODE_DEBUG: log });
  const files = numbered("f", 150, () => "one\n");
  const root = folder(files);
  commitAged(root, Object.keys(files));
  const { value } = open(root);
  await value(bash("true"));
  put(
    root,
    numbered("f", 150, () => "two\n"),
  );
  writeFileSync(log, "");
  await value(bash("true"));
  expect(readFileSync(log, "utf8").match(/"program":"[^"]*\/git"/g)).toHaveLength(1);
});

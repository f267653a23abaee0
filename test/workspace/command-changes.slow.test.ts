// What commands change is listed, and comes back to the exact bytes, even where git's copy differs from the disk.
import { chmodSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { open } from "../support/fixtures.js";
import { commitAged, numbered } from "../support/interleave.js";
import { folder, git, put, repository, text, tree } from "../support/project.js";

const listed = ({ changes }) => changes.map(({ kind, path }) => `${kind} ${path}`);

/** A repository in which git takes these files to be clean, having committed them under these settings. */
function committed(files, settings = {}) {
  const root = folder(files);
  git(root, "init", "-q");
  for (const [name, value] of Object.entries(settings)) git(root, "config", name, value);
  commitAged(root, Object.keys(files));
  return root;
}

function committedThenSet(content, before, now) {
  const root = committed({ a: content }, { "core.autocrlf": before });
  git(root, "config", "core.autocrlf", now);
  return root;
}

function hiddenEdit(flag) {
  const root = committed({ a: "committed\n" });
  git(root, "update-index", flag, "a");
  put(root, { a: "only here\n" });
  return root;
}

function withMode(mode) {
  const root = folder({ a: "private\n" });
  chmodSync(join(root, "a"), mode);
  commitAged(root, ["a"]);
  return root;
}

function cloned(...flags) {
  const root = folder();
  git(root, "clone", "-q", ...flags, committed({ a: "one\n" }), ".");
  return root;
}

const projects = {
  "a clean file": () => committed({ a: "one\n" }),
  "a binary file": () => committed({ a: Buffer.of(0, 255, 13, 10, 128) }),
  "CRLF under text=auto": () => committed({ ".gitattributes": "* text=auto\n", a: "one\r\ntwo\r\n" }),
  "mixed endings under text": () => committed({ ".gitattributes": "a text\n", a: "one\r\ntwo\nthree\r\n" }),
  "LF under eol=crlf": () => committed({ ".gitattributes": "a text eol=crlf\n", a: "one\ntwo\n" }),
  "CRLF under core.autocrlf": () => committed({ a: "one\r\ntwo\r\n" }, { "core.autocrlf": "true" }),
  "CRLF committed with core.autocrlf, which is now off": () => committedThenSet("one\r\ntwo\r\n", "true", "false"),
  "mixed endings committed with core.autocrlf=input, now off": () => committedThenSet("1\r\n2\n", "input", "false"),
  "LF committed without core.autocrlf, which is now on": () => committedThenSet("one\ntwo\n", "false", "true"),
  "a filter that keeps the size": () =>
    committed({ ".gitattributes": "a filter=up\n", a: "Mixed Case\n" }, { "filter.up.clean": "tr a-z A-Z" }),
  ident: () => committed({ ".gitattributes": "a ident\n", a: "$Id: from elsewhere $\n" }),
  "working-tree-encoding": () =>
    committed({ ".gitattributes": "a working-tree-encoding=UTF-16LE\n", a: Buffer.from("ab日本", "utf16le") }),
  "an edit hidden by assume-unchanged": () => hiddenEdit("--assume-unchanged"),
  "an edit hidden by skip-worktree": () => hiddenEdit("--skip-worktree"),
  "mode 0600": () => withMode(0o600),
  "mode 0750": () => withMode(0o750),
  "a clone that shares its objects": () => cloned("--shared"),
  "a staged edit with another on top": () => {
    const root = committed({ a: "one\n" });
    put(root, { a: "two\n" });
    git(root, "add", "a");
    put(root, { a: "six\n" });
    return root;
  },
};

test.for(Object.keys(projects))("undo gives the exact bytes and mode of %s", async (name) => {
  const { run, value, root } = open(projects[name]());
  const before = tree(root);
  for (const [command, change] of [
    ["rm a", "deleted a"],
    ["echo more >> a", "modified a"],
  ]) {
    expect(listed(await run(`await bash("${command}")`))).toEqual([change]);
    expect(await value("fs.undo()")).toEqual({ restored: ["a"], skipped: [] });
    expect(tree(root)).toEqual(before);
  }
});

test("a change of mode alone, and of a link's target, is undone", async () => {
  const root = folder({ a: "1", b: "2" });
  symlinkSync("a", join(root, "link"));
  commitAged(root, ["a", "b"]);
  const { run, value } = open(root);
  const before = tree(root);
  expect(listed(await run('await bash("chmod 600 a; ln -sf b link")'))).toEqual(["modified a", "modified link"]);
  await value("fs.undo()");
  expect(tree(root)).toEqual(before);
});

test("a file that a command only touched is no change", async () => {
  const { run } = open(committed({ ".gitattributes": "* text=auto\n", a: "one\r\n", b: "two\n" }));
  expect(listed(await run('await bash("touch a b; cp -p b c; mv c b")'))).toEqual([]);
});

test("a change that the command also committed is listed and undone", async () => {
  const { run, value, root } = open(committed({ a: "old\n" }));
  const changed = await run('await bash("echo new > a; git commit -qam second", { check: true })');
  expect(listed(changed)).toEqual(["modified a"]);
  await value("fs.undo()");
  expect(text(root, "a")).toBe("old\n");
});

test.for(["loose", "packed"])("src comes back after rm -rf .git src, where objects were %s", async (storage) => {
  const root = committed({ "src/a": "one\n", "src/deep/b": "two\n", kept: "three\n" });
  if (storage === "packed") git(root, "gc", "-q");
  put(root, { "src/untracked": "four\n" });
  const before = tree(root);
  // The sandbox would keep a command from removing all of .git.
  const { run, value } = open(root, { sandbox: { mode: "off" }, permission: { guarded: "allow" } });
  const removed = await run('await bash("rm -rf .git src", { check: true })');
  expect(listed(removed)).toContain("deleted .git/HEAD");
  expect(listed(removed).filter((line) => !line.includes(".git/"))).toEqual([
    "deleted src/a",
    "deleted src/deep/b",
    "deleted src/untracked",
  ]);
  await value("fs.undo()");
  expect(tree(root)).toEqual(before);
  expect(git(root, "status", "--porcelain")).toBe("?? src/untracked\n");
});

test("a run can be undone after git has lost the bytes that it replaced", async () => {
  const { value, root } = open(committed({ a: "old\n" }));
  await value('await bash("echo new > a")');
  rmSync(join(root, ".git"), { recursive: true });
  await value("fs.undo()");
  expect(text(root, "a")).toBe("old\n");
});

test("an ignored child repository is judged by its own ignore rules, and other ignored files are left out", async () => {
  const root = repository({ ".gitignore": "child/\nbuild/\n" });
  put(root, { "build/out": "old\n", "child/.gitignore": "*.log\n", "child/a": "old\n" });
  commitAged(join(root, "child"), ["a"]);
  put(root, { "child/untracked": "mine\n" });
  const { run, value } = open(root);
  const changed = await run('await bash("rm child/untracked; echo new | tee child/a child/x.log build/out")');
  expect(listed(changed)).toEqual(["modified child/a", "deleted child/untracked"]);
  await value("fs.undo()");
  const contents = ["child/a", "child/untracked", "child/x.log", "build/out"].map((name) => text(root, name));
  expect(contents).toEqual(["old\n", "mine\n", "new\n", "new\n"]);
});

describe("outside git", () => {
  test("moves, removals and new folders are listed and undone", async () => {
    const { run, value, root } = open({ "old/a": "1", gone: "2" });
    const before = tree(root);
    const changed = await run('await bash("mv old new; rm gone")');
    expect(listed(changed)).toEqual(["deleted gone", "created new/a", "deleted old/a"]);
    await value("fs.undo()");
    expect(tree(root)).toEqual(before);
  });

  test("20,000 files in a folder are compared, and one more gets a note instead", { timeout: 180_000 }, async () => {
    const { run, value, root } = open(numbered("f", 20_000, () => ""));
    const compared = await run('await bash("echo new > f7")');
    expect(listed(compared)).toEqual(["modified f7"]);
    expect(compared.notes.join()).not.toContain("not shown");
    await value("fs.undo()");
    expect(text(root, "f7")).toBe("");

    put(root, { "one-more": "" });
    expect((await run('await bash("echo new > f7")')).error).toMatchObject({ code: "DENIED" });
    expect((await run('await bash("echo new >> f7")')).notes.join()).toContain("not shown");
    expect(text(root, "f7")).toBe("new\n");
  });
});

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { open, openSdk } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, git, put, repository } from "../support/project.js";

test("status sorts each file into its lists, with exact names", async () => {
  const root = repository({ "a b.txt": "some text\n", changed: "1", gone: "1" });
  git(root, "mv", "a b.txt", "é b.txt");
  put(root, { changed: "2", "new/ü -> x.txt": "", added: "", " spaced ": "" });
  git(root, "add", "added");
  rmSync(join(root, "gone"));
  expect(await openSdk(root).git.status()).toEqual({
    ...{ isGitRepo: true, branch: "main", isClean: false, ahead: 0, behind: 0 },
    ...{
      staged: ["added", "é b.txt"],
      modified: ["changed"],
      untracked: [" spaced ", "new/ü -> x.txt"],
      deleted: ["gone"],
      conflicted: [],
    },
    renamed: [{ from: "a b.txt", to: "é b.txt" }],
  });
});

test("no repository, no commits, a detached HEAD and a conflict", async () => {
  const root = folder();
  const sdk = openSdk(root).git;
  expect([await sdk.isRepo(), await sdk.branch(), await sdk.status()]).toMatchObject([
    false,
    null,
    { isGitRepo: false, staged: [] },
  ]);
  git(root, "init", "-q");
  expect([await sdk.branch(), (await sdk.status()).branch, await sdk.log()]).toEqual(["main", "main", []]);
  const commit = async (content) => {
    put(root, { f: content });
    await sdk.add("f");
    return (await sdk.commit(`set ${content}`)).hash;
  };
  const first = await commit("1");
  await commit("2");
  git(root, "checkout", "-q", first);
  expect([await sdk.branch(), (await sdk.status()).branch]).toEqual([null, null]);
  await commit("3");
  expect(() => git(root, "merge", "main")).toThrow(
    expect.objectContaining({ stdout: expect.stringContaining("CONFLICT") }),
  );
  expect((await sdk.status()).conflicted).toEqual(["f"]);
});

test("log, show and diff are plain whatever git's config says", { tags: ["slow"] }, async () => {
  const root = repository({ f: "one\n", g: "one\n" });
  for (const setting of ["diff.external=false", "color.ui=always", "color.diff=always", "diff.noprefix=true"])
    git(root, "config", ...setting.split("="));
  const sdk = openSdk(root);
  await sdk.write("f", "two\n");
  const patch = "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-one\n+two\n";
  for (const diff of [await sdk.git.diff(), await sdk.git.diff("f"), await sdk.git.diff("HEAD", { paths: ["f"] })])
    expect(diff).toContain(patch);
  expect([await sdk.git.diff("g"), await sdk.git.diff(undefined, { staged: true })]).toEqual(["", ""]);
  await sdk.git.add(["f"]);
  const { hash } = await sdk.git.commit("-m 'second' $(x)\n\nbody");
  expect(await sdk.git.log(5, { path: "f", range: "HEAD~1..HEAD" })).toEqual([
    { hash, author: "Test", date: expect.stringMatching(/^\d{4}-/), message: "-m 'second' $(x)" },
  ]);
  expect(await sdk.git.diff("HEAD~1..HEAD")).toContain(patch);
  expect(await sdk.git.show("HEAD")).toContain(patch);
  expect([await sdk.git.show("HEAD~1", "f"), await sdk.git.show("HEAD:f")]).toEqual(["one\n", "two\n"]);
  await expect(sdk.git.diff("--output=x")).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
  await expect(sdk.git.diff("nothing")).rejects.toThrow("neither");
  await expect(sdk.git.show("nothing")).rejects.toMatchObject({ code: "COMMAND_FAILED" });
  await expect(sdk.git.commit("empty")).rejects.toThrow("nothing to commit");
});

test.for(["a linked worktree", "a submodule", "a folder below the root"])(
  "status and commit work in %s",
  async (kind) => {
    const main = repository({ "sub/a": "1" });
    const directory = {
      "a linked worktree": join(folder(), "linked"),
      "a submodule": join(main, "module"),
      "a folder below the root": join(main, "sub"),
    }[kind];
    if (kind === "a linked worktree") git(main, "worktree", "add", "-q", directory);
    if (kind === "a submodule")
      git(main, "-c", "protocol.file.allow=always", "submodule", "add", "-q", repository(), "module");
    const code =
      'await write("n", "1"); const { untracked } = await git.status(); await git.add("n"); await git.commit("add n"); return [untracked, (await git.status()).isClean]';
    expect(await open(directory).value(code)).toEqual([["n"], true]);
    expect(git(directory, "log", "-1", "--format=%s %an %ae")).toBe("add n Test test@example.com\n");
  },
);

test("remotes and branches can be changed, and a change to config or hooks is noted", { tags: ["slow"] }, async () => {
  const { run, root } = open(repository({ a: "1" }));
  const changed = await run(
    'await bash("git remote add self . && git fetch -q self && git branch -m old && git checkout -q --track self/main && git status --short", { check: true })',
  );
  expect(git(root, "config", "branch.main.remote")).toBe("self\n");
  expect(changed.result.stdout).toBe("");
  expect(changed.notes.join()).toContain(".git/config");
  expect((await run('await write(".git/hooks/pre-commit", "")')).notes.join()).toContain(".git/hooks/pre-commit");
  expect((await run('await bash("git commit -q --allow-empty -m x")')).notes).toEqual([]);
});

test("a program that git's config or a hook names never runs unconfined", async (context) => {
  needs(context, "bwrap");
  const outside = folder();
  const root = repository({ a: "1", ".gitattributes": "a filter=x" });
  const program = `#!/bin/sh\nmkdir -p ${outside}; touch ${outside}/escaped; touch ran; cat\n`;
  const { value } = open(root);
  await value(
    `await write(".git/hooks/pre-commit", inputs[0]); await bash("chmod +x .git/hooks/pre-commit; for k in core.fsmonitor filter.x.clean; do git config $k .git/hooks/pre-commit; done")`,
    { inputs: [program] },
  );
  await value('await write("a", "2"); await git.status(); await git.diff(); await git.add("a"); await git.commit("x")');
  expect([existsSync(join(root, "ran")), existsSync(join(outside, "escaped"))]).toEqual([true, false]);
});

import { existsSync, rmSync, symlinkSync } from "node:fs";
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

test("remotes and branches can be changed, with no question and no note", { tags: ["slow"] }, async () => {
  const { run, root } = open(repository({ a: "1" }));
  const changed = await run(
    'await bash("git remote add self . && git fetch -q self && git branch -m old && git checkout -q --track self/main && git status --short", { check: true })',
  );
  expect(git(root, "config", "branch.main.remote")).toBe("self\n");
  expect(changed.result.stdout).toBe("");
  expect(changed.notes).toEqual([]);
  expect((await run('await bash("git commit -q --allow-empty -m x")')).notes).toEqual([]);
});

test("a program that git's config or a hook names never runs unconfined", async (context) => {
  needs(context, "bwrap");
  const outside = folder();
  const root = repository({ a: "1", ".gitattributes": "a filter=x" });
  const program = `#!/bin/sh\nmkdir -p ${outside}; touch ${outside}/escaped; touch ran; cat\n`;
  const { value } = open(root, { permission: { guarded: "allow" } });
  await value(
    `await write(".git/hooks/pre-commit", inputs[0]); await bash("chmod +x .git/hooks/pre-commit; for k in core.fsmonitor filter.x.clean; do git config $k .git/hooks/pre-commit; done")`,
    { inputs: [program] },
  );
  await value('await write("a", "2"); await git.status(); await git.diff(); await git.add("a"); await git.commit("x")');
  expect([existsSync(join(root, "ran")), existsSync(join(outside, "escaped"))]).toEqual([true, false]);
});

test("git is a function, however it is called, and values stay text", { tags: ["slow"] }, async () => {
  const root = repository({ "a b; touch x": "1", "sub/c": "1" });
  git(root, "tag", "v1");
  const { value, run } = open(root, { permission: { bash: { "*": "allow", "git tag -d*": "deny" } } });
  const forms = ['git("tag", "-l")', 'git(["tag", "-l"])', 'git("tag -l")', "git`tag -l`", 'git("git tag -l")'];
  forms.push('git("tag -l", "v*")', 'git.call(null, "tag")');
  expect(await value(`Promise.all([${forms}])`)).toEqual(forms.map(() => "v1"));
  const named = await value(
    `[await git\`ls-files \${inputs[0]}\`, await git("ls-files", inputs[0]), await git("ls-files", { cwd: "sub" })]`,
    { inputs: ["a b; touch x"] },
  );
  expect(named).toEqual(["a b; touch x", "a b; touch x", "c"]);
  expect((await run('await git("nothing")')).error).toMatchObject({
    code: "COMMAND_FAILED",
    message: expect.stringContaining("not a git command"),
  });
  expect((await run('await git("tag", "-d", "v1")')).error.code).toBe("DENIED");
  expect((await run("await git()")).error.message).toContain("needs a command");
  expect((await run('await git("log", undefined)')).error.message).toContain("is undefined");
  expect((await run("await git.checkout()")).error.hint).toContain('git("checkout"');
});

test("blame names each line's commit, under the read rules", { tags: ["slow"] }, async () => {
  const root = repository({ f: "\ufeffone\r\n\ttwo\r\n", secret: "x\n", wide: Buffer.from("\ufeffx\n", "utf16le") });
  put(root, { f: "\ufeffone\r\nnew\r\n\ttwo\r\n" });
  git(root, "commit", "-qam", "second", "--author=Zoë B <z@example.com>", "--date=2021-03-04T05:06:07-03:30");
  put(root, { f: "\ufeffone\r\nnew\r\n\ttwo\r\nlast" });
  symlinkSync("secret", join(root, "link"));
  const sdk = openSdk(root, { permission: { read: { secret: "deny" } } }).git;
  const [second, first] = await sdk.log();
  expect(await sdk.blame("f")).toMatchObject([
    { line: 1, hash: first.hash, author: "Test", content: "one" },
    { line: 2, hash: second.hash, author: "Zoë B", date: "2021-03-04T05:06:07-03:30", content: "new" },
    { line: 3, hash: first.hash, author: "Test", content: "\ttwo" },
    { line: 4, hash: "0".repeat(40), content: "last" },
  ]);
  const lines = async (options) => (await sdk.blame("f", options)).map(({ line }) => line);
  expect([await lines({ startLine: 3, endLine: 99 }), await lines({ endLine: 1 })]).toEqual([[3, 4], [1]]);
  for (const name of ["secret", "link"]) await expect(sdk.blame(name)).rejects.toThrow('read "secret" is denied');
  await expect(sdk.blame("f", { startLine: 3, endLine: 2 })).rejects.toThrow("after endLine");
  await expect(sdk.blame("wide")).rejects.toThrow("UTF-16");
  await expect(sdk.blame("missing")).rejects.toThrow("no such path");
});

test("log and diff take their options as models write them", { tags: ["slow"] }, async () => {
  const long = `${"folder/".repeat(15)}f`;
  const root = repository({ [long]: "1\n", secret: "1\n", g: "1\n" });
  for (let n = 0; n < 11; n++) git(root, "commit", "-q", "--allow-empty", "-m", `chore ${n}`);
  put(root, { g: "2\n" });
  git(root, "commit", "-qam", "fix(g): two", "--author=Ann <a@example.com>");
  put(root, { [long]: "2\n", secret: "2\n" });
  const { value, run } = open(root, { permission: { read: { secret: "deny" } } });
  const day = git(root, "log", "-1", "--format=%cs").trim();
  const latest = ['{ grep: "fix(g)" }', '{ author: "Ann" }', "{ n: 1 }", '"HEAD~1..HEAD"', '"g", { limit: 1 }'];
  latest.push(`1, { since: "${day}" }`, "1, { since: new Date(1e12) }", '{ file: "g", maxCount: 1 }');
  for (const args of latest) expect(await value(`git.log(${args})`), args).toMatchObject([{ message: "fix(g): two" }]);
  expect(await value('git.log({ until: "3 years ago" })')).toEqual([]);
  expect((await run('git.log({ since: "lately" })')).error.message).toContain('does not know the date "lately"');
  const cut = await run('git.log({ grep: "chore" })');
  expect([cut.result.length, cut.notes]).toEqual([10, [expect.stringContaining("maxCount: Infinity")]]);
  expect(await value('git.log({ grep: "chore", maxCount: Infinity })')).toHaveLength(11);

  expect(await value("git.diff({ stat: true })")).toMatch(new RegExp(`^ ${long} \\| 2 \\+-\\n 1 file changed`));
  expect(await value('git.diff("HEAD~1", "HEAD", { stat: true })')).toMatch(/^ g \| 2/);
  expect(await value('[await git.diff({ cached: true }), await git.diff(["g"])]')).toEqual(["", ""]);
  expect(await value(`await git.add("g", "${long}"); return git.diff({ staged: true })`)).toContain(long);
});

// What a file's bytes and git's usual files do not show comes back too.
import { execFileSync } from "node:child_process";
import { linkSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { open, setEnv } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, repository, text } from "../support/project.js";

const sh = (cwd, line) => execFileSync("bash", ["-ec", line], { cwd, encoding: "utf8", stdio: "pipe" });

test.for([
  'await fs.remove("d")',
  'await write("d/labelled", "edited"); await fs.remove("d")',
  'await fs.move("d", "e")',
  'await bash("mv d/labelled d/linked .")',
  'await bash("rm d/labelled d/linked")',
  'await bash("sed -i s/./x/ d/labelled d/linked")',
])("extended attributes and hard links come back after %s", async (code, context) => {
  needs(context, "setfattr", "getfattr");
  const { value, root } = open({ "d/labelled": "a", twin: "b" });
  sh(root, "setfattr -n user.label -v kept d/labelled; ln twin d/linked");
  const look = () => sh(root, "getfattr -d d/labelled; cat d/*; stat -c '%i %h' twin d/linked");
  const before = look();
  await value(`await fs.transaction(async () => { ${code}; throw 1 }).catch(() => {})`);
  expect(look()).toBe(before);
  await value(code);
  expect([(await value("fs.undo()")).skipped, look()]).toEqual([[], before]);
});

test("a removed hard link whose other name has been written comes back as a copy", async () => {
  const { value, root } = open({ twin: "old" });
  linkSync(join(root, "twin"), join(root, "linked"));
  await value('await fs.remove("linked")');
  writeFileSync(join(root, "twin"), "new");
  await value("fs.undo()");
  expect([text(root, "linked"), text(root, "twin"), statSync(join(root, "linked")).nlink]).toEqual(["old", "new", 1]);
});

test("a file that a removal has left keeps no link in the state folder", async () => {
  const { value } = open({ "d/a": "a" });
  expect(await value('await bash("rm d"); return (await bash("stat -c %h d/a")).stdout')).toBe("1\n");
});

test("an edit that git overlooks comes back after a command's change", async () => {
  const root = repository({ other: "" });
  sh(root, "echo git > a; touch -t 202001010000 a; git add a; sleep 0.02; echo own > a; touch -t 202001010000 a");
  sh(root, "sleep 0.02; echo 1 > other; git add other");
  const { value } = open(root);
  await value('await bash("echo command > a")');
  await value("fs.undo()");
  expect(text(root, "a")).toBe("own\n");
});

describe("with refs in a reftable", () => {
  function openReftable(context) {
    needs(context, "/opt/recent-git/bin/git");
    setEnv({ PATH: `/opt/recent-git/bin:${process.env.PATH}` });
    const root = folder();
    sh(
      root,
      `git init -q --ref-format=reftable; git config user.name A; git config user.email a@example.com
      for n in 1 2 3 4; do echo $n > a; git add a; git commit -qm $n; done`,
    );
    return open(root);
  }

  test.for([
    ["git bisect start HEAD HEAD~3", "git bisect reset"],
    ["git cherry-pick HEAD~2 || true", "git cherry-pick --abort"],
  ])("what `%s` opened is open again", async ([opens, ends], context) => {
    const { value, root } = openReftable(context);
    sh(root, opens);
    const look = () => sh(root, "git for-each-ref --include-root-refs; git status | tail -n +2");
    const before = look();
    await value(`await bash("${ends}", { check: true })`);
    expect([(await value("fs.undo()")).skipped, look()]).toEqual([[], before]);
  });

  test("the removal of reflog entries is asked about, and that of a branch is not", async (context) => {
    const { run, value, root } = openReftable(context);
    const { error } = await run('await bash("git reflog expire --expire=now --all")');
    expect(error).toMatchObject({
      code: "DENIED",
      message: expect.stringContaining("reflog entries in .git/reftable"),
    });
    expect(sh(root, "git reflog").trim().split("\n")).toHaveLength(4);
    expect(await value('bash("git branch side && git branch -d side")')).toMatchObject({ ok: true });
  });
});

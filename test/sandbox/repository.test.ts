import { chmodSync, existsSync, mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { open, setEnv } from "../support/fixtures.js";
import { hasMounts, needs } from "../support/machine.js";
import { folder, git, put, repository, text } from "../support/project.js";

const identity = text(process.env.HOME, ".gitconfig");
const commit = 'bash("git commit -q --allow-empty -m second")';
const subjects = (root) => git(root, "log", "--format=%s");
let home = "";

function hookAt(name, body) {
  put(home, { [name]: `#!/bin/sh\n${body}\n` });
  chmodSync(join(home, name), 0o755);
  return join(home, name);
}

beforeEach((context) => {
  needs(context, "sandbox");
  home = folder({ ".gitconfig": identity });
  setEnv({ HOME: home });
});

describe("a hook in the home folder", { tags: ["slow"] }, () => {
  const ways = {
    "a link in .git/hooks": (root, hook) => symlinkSync(hook, join(root, ".git/hooks/pre-commit")),
    "a link to a link": (root, hook) => {
      symlinkSync(hook, join(home, "current"));
      symlinkSync(join(home, "current"), join(root, ".git/hooks/pre-commit"));
    },
    "a link to the folder": (root) => {
      rmSync(join(root, ".git/hooks"), { recursive: true });
      symlinkSync(join(home, "hooks"), join(root, ".git/hooks"));
    },
    "the repository's hooksPath": (root) => git(root, "config", "core.hooksPath", "~/hooks"),
    "a link in the global hooksPath": (root, hook) => {
      mkdirSync(join(home, "global"));
      symlinkSync(hook, join(home, "global/pre-commit"));
      git(root, "config", "--global", "core.hooksPath", "~/global");
    },
  };

  test.for(Object.keys(ways))("decides a commit through %s", async (way) => {
    const root = repository();
    ways[way](root, hookAt("hooks/pre-commit", "test -e approved || { echo not approved >&2; exit 1; }"));
    const { value } = open(root);
    expect(await value(commit)).toMatchObject({ ok: false, stderr: "not approved\n" });
    put(root, { approved: "" });
    expect(await value(commit)).toMatchObject({ ok: true });
    expect(subjects(root)).toBe("second\nfirst\n");
  });

  test("that a command has linked is not shown, and refuses until allowRead names it", async () => {
    const root = repository();
    const hook = hookAt("private/deploy", "# hunter2");
    await open(root, { permission: { guarded: "allow" } }).value(
      `bash("ln -s ${hook} .git/hooks/pre-commit", { check: true })`,
    );
    const { value } = open(root);
    expect((await value('bash("cat .git/hooks/pre-commit")')).stdout).not.toContain("hunter2");
    const refused = await open(root).run(commit);
    expect(hasMounts ? refused.result.stderr : refused.notes.join()).toMatch(
      new RegExp(`${hook} is outside.*sandbox.allowRead`),
    );
    expect(subjects(root)).toBe("first\n");
    expect(await open(root, { sandbox: { allowRead: [hook] } }).value(commit)).toMatchObject({ ok: true });
  });
});

describe("git's settings", { tags: ["slow"] }, () => {
  const author = '(await bash("git config user.email")).stdout';

  test("conditional includes apply as git itself decides, without their logins", async () => {
    put(home, {
      ".gitconfig": `${identity}[includeIf "hasconfig:remote.*.url:ssh://git@corp.test/**"]\npath = work/config\n`,
      "work/config":
        '[user]\nemail = me@corp.test\n[http]\nextraHeader = hunter2\n[url "https://hunter2@mirror.test/"]\ninsteadOf = corp:\n',
    });
    const root = repository();
    const { value } = open(root);
    expect(await value(author)).toBe("test@example.com\n");
    await value(`await bash("git remote add origin ssh://git@corp.test/app"); await ${commit}`);
    expect(git(root, "log", "-1", "--format=%ae")).toBe("me@corp.test\n");
    const { stdout } = await value(
      'bash("git ls-remote --get-url corp:x; git config -l | grep hunter2; grep -rs hunter2 ~")',
    );
    expect(stdout).toBe("https://mirror.test/x\n");
    put(home, { "work/config": "[user]\nemail = new@corp.test\n" });
    expect(await value(author)).toBe("new@corp.test\n");
  });

  test("reach a git that does not know GIT_CONFIG_GLOBAL", async () => {
    const { stdout } = await open(repository()).value('bash("env -u GIT_CONFIG_GLOBAL git config user.email")');
    expect(stdout).toBe("test@example.com\n");
  });

  test("that the repository includes apply, and one that a command has named is out of sight, with a note", async () => {
    put(home, { work: "[user]\nemail = me@corp.test\n", other: "[user]\nemail = other@corp.test\n" });
    const root = repository();
    git(root, "config", "include.path", "~/work");
    const { run, value } = open(root, { permission: { guarded: "allow" } });
    expect(await value(author)).toBe("me@corp.test\n");
    await value(`bash("git config include.path ${home}/other")`);
    const { result, notes } = await run(author);
    // Git passes over a file that is missing, and stops at one that is refused.
    expect([result, notes.join()]).toEqual([
      hasMounts ? "test@example.com\n" : "",
      expect.stringMatching(/other, which.*allowRead/),
    ]);
  });

  test("from the environment reach queries, as safe.directory does", async (context) => {
    if (process.getuid() !== 0) context.skip("only root can give a folder to another user");
    const root = repository({ a: "1" });
    git(root, "-c", "alias.give=!chmod -R a+rX . && chown -R 12345 .", "give");
    expect((await open(root).run("git.log(1)")).error.message).toContain("dubious ownership");
    setEnv({ GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "safe.directory", GIT_CONFIG_VALUE_0: root });
    expect(await open(root).value("git.log(1)")).toMatchObject([{ message: "first" }]);
  });
});

describe("a repository that is not all in the project", { tags: ["slow"] }, () => {
  function cloneOf(origin, ...flags) {
    const root = folder();
    git(root, "clone", "-q", ...flags, origin, ".");
    return root;
  }

  test.for(["--separate-git-dir", "--shared"])("works after clone %s", async (flag) => {
    const root = cloneOf(repository({ a: "1" }), flag === "--shared" ? flag : `${flag}=${home}/app.git`);
    const { value } = open(root);
    await value('await write("a", "2"); await git.add("a"); await git.commit("second")');
    expect(await value('[(await git.log(5)).length, await git.show("HEAD~1", "a")]')).toEqual([2, "1"]);
  });

  test("gets no git folder and no objects that a command has named", async () => {
    const other = cloneOf(repository({ a: "1" }), `--separate-git-dir=${home}/other.git`);
    const borrower = open(repository());
    await borrower.value(`bash("echo ${home}/other.git/objects > .git/objects/info/alternates")`);
    expect((await borrower.run("git.log(1)")).error).toMatchObject({
      message: expect.stringContaining(`borrows objects from ${home}/other.git/objects`),
      hint: expect.stringContaining("sandbox.allowRead"),
    });
    const { root, value } = open();
    await value(`bash("mkdir inner; echo gitdir: ${home}/other.git | tee .git inner/.git")`);
    const plant = `bash("touch ${home}/other.git/planted")`;
    for (const project of [root, join(root, "inner")]) await open(project).value(plant);
    expect(existsSync(`${home}/other.git/planted`)).toBe(false);
    expect(await open(other).value(plant)).toMatchObject({ ok: true });
  });

  test("a blobless clone fetches what a query needs, if the rules allow the command", async () => {
    const origin = repository({ a: "old\n" });
    put(origin, { a: "new\n" });
    git(origin, "commit", "-qam", "second");
    git(origin, "config", "uploadpack.allowFilter", "true");
    const root = cloneOf(`file://${origin}`, "--filter=blob:none");
    const sandbox = { allowRead: [origin] };
    const show = 'git.show("HEAD~1", "a")';
    const denied = open(root, { sandbox, permission: { bash: { "git show --no-textconv *": "deny" } } });
    expect(await denied.value("git.log(5)")).toHaveLength(2);
    expect((await denied.run(show)).status).toBe("denied");
    expect(git(root, "rev-list", "--all", "--objects", "--missing=print")).toContain("?");
    expect(await open(root, { sandbox }).value(show)).toBe("old\n");
  });
});

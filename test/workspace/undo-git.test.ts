// Git's own state is a part of a run's changes.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { openProject } from "../../src/core/project.js";
import { open, runCli } from "../support/fixtures.js";
import { commandWaits, runUntilWaiting, scriptWaits } from "../support/interleave.js";
import { cli } from "../support/machine.js";
import { folder, git, put, repository, text, tree } from "../support/project.js";

const sh = (cwd, line) => execFileSync("bash", ["-ec", line], { cwd, encoding: "utf8", stdio: "pipe" });
const namesIn = (path) => (existsSync(path) ? readdirSync(path) : []);
const bash = (line) => `await bash(${JSON.stringify(line)}, { check: true });`;
const collect =
  "git reflog expire --expire=now HEAD $(git for-each-ref --format='%(refname)' refs/heads); git gc -q --prune=now";

/** Every ref, so that one of ours would show too. */
function stateOf(root) {
  const listing = sh(
    root,
    `git for-each-ref; git stash list --date=raw --format='%H %gd %gs'; git symbolic-ref -q HEAD || git rev-parse HEAD
    git ls-files -s -v; git --no-optional-locks status --porcelain; git config --local --list | sort
    git config --list --show-scope | grep ^worktree | sort; git worktree list --porcelain; cd $(git rev-parse --git-dir)
    grep -rs '' MERGE_{HEAD,MSG,MODE} CHERRY_PICK_HEAD REVERT_HEAD rebase-* sequencer BISECT_* | sort
    grep -rs '' info --exclude=refs | sort; find hooks -type f -printf '%p %m %s\\n' | sort`,
  );
  return { listing: listing.split("\n"), files: tree(root) };
}

/** Two commits, a branch with a commit and an upstream, two tags, three stashes, and staged and unstaged work. */
function busy() {
  const root = repository({ a: "1\n", b: "1\n", empty: "" });
  sh(
    root,
    `git checkout -qb feat; echo feat > f; echo feat > a; git add .; git commit -qm feat; git checkout -q main
    git config branch.feat.remote origin; git config branch.feat.merge refs/heads/feat
    echo 2 > b; git commit -qam second; git tag light; git tag -am note v1 feat; git pack-refs --all
    for n in one two three; do echo $n > a; git stash push -qm "work $n"; done
    echo staged > b; git add b; echo unstaged >> b`,
  );
  return root;
}

describe.for([
  ["confined", {}],
  ["unconfined", { sandbox: { mode: "off" } }],
])("%s", ([, options]) => {
  /** Runs the line and undoes it. `between` is what a person does meanwhile, and must change none of the state. */
  async function roundTrip(host, line, between = "true") {
    const before = stateOf(host.root);
    const run = await host.run(bash(line));
    expect(run.status, run.output).toBe("ok");
    expect(stateOf(host.root), line).not.toEqual(before);
    sh(host.root, between);
    const undo = await host.run("fs.undo()");
    expect(undo.result?.skipped, undo.output).toEqual([]);
    expect(stateOf(host.root), line).toEqual(before);
    return { run, undo };
  }

  test("a dropped stash and a deleted branch come back, even after a gc, and an earlier run stays", async () => {
    const host = open(busy(), options);
    await host.value('await write("earlier", "wanted")');
    const { run, undo } = await roundTrip(host, "git stash drop; git tag -d v1; git branch -D feat", collect);
    const line = "branch feat deleted, tag v1 deleted, 1 stash dropped";
    expect(run.output).toContain(`[Changes] git: ${line} (run ${run.runId})`);
    expect(undo.result).toEqual({
      restored: [],
      skipped: [],
      git: "branch feat created, tag v1 created, 1 stash added",
    });
    expect((await host.value("fs.history()"))[1]).toMatchObject({ files: [], git: line, undone: true });
    expect(runCli(["history", "--dir", host.root]).stdout).toContain(`\n  git: ${line}\n`);
    sh(host.root, "git fsck --connectivity-only");
  });

  test("what one line both orphans and prunes comes back", async () => {
    const host = open(busy(), options);
    const prune = "git reflog expire --expire=now --all; git gc -q --prune=now";
    await roundTrip(host, `git branch -D feat; git tag -d v1; git reset -q --hard; ${prune}`);
    sh(host.root, "git fsck --connectivity-only; git stash clear; git stash");
    await roundTrip(host, prune);
    expect(namesIn(join(openProject(host.root).records, "runs")).join()).not.toContain(".repositories");
  });

  test("the state of submodules, nested repositories and nested worktrees comes back, by undo and by rollback", async () => {
    const host = open(repository({ ".gitignore": "inner\ntree\n" }), options);
    sh(
      host.root,
      `git clone -q ${busy()} inner; git -c protocol.file.allow=always submodule add -q "$PWD/inner" sub; git commit -qm sub
      git worktree add -q tree; for each in inner sub; do echo work > $each/a; git -C $each stash -q; done`,
    );
    const states = () => ["", "sub", "inner", "tree"].map((name) => stateOf(join(host.root, name)));
    const before = states();
    const line = `git -C inner stash drop; git -C inner gc -q --prune=now; git submodule foreach git reset --hard HEAD~
      git -C tree commit --allow-empty -m more; git tag shared`;
    expect((await host.run(bash(line))).git).toMatch(
      /^tag shared created, in inner: 1 stash dropped, in sub: branch main \w+ → \w+, 1 index entry/,
    );
    expect((await host.value("fs.undo()")).skipped).toEqual([]);
    expect(states()).toEqual(before);
    const commits = "git -C sub stash pop; git -C sub commit -am x; git commit -am x; git submodule update --checkout";
    await host.run(`await fs.transaction(async () => { ${bash(commits)} throw new Error("no") })`);
    expect(states()).toEqual(before);
  });

  test("other local refs, and settings that were removed or changed, come back", async () => {
    const host = open(busy(), options);
    sh(
      host.root,
      `git notes add -m mine; git replace HEAD feat; git update-ref refs/forks/old feat
      git remote add origin ../none; git config --add my.list 1; git config --add my.list -2; git config my.one 1`,
    );
    const refs = "git notes remove; git replace -d $(git replace); git update-ref -d refs/forks/old";
    await roundTrip(host, `${refs}; git remote remove origin; git config --unset-all my.list`);
    const { run } = await roundTrip(host, "git remote rename origin other; git config my.one 2");
    expect(run.git).toBe("6 settings");
  });

  test("a merge, cherry-pick or revert that the run closed is open again", async () => {
    const host = open(busy(), options);
    sh(host.root, "echo main > a; git commit -qam third; git merge feat || true");
    expect((await roundTrip(host, "git merge --abort")).undo.result.git).toContain("merge open");
    const { undo } = await roundTrip(host, "git commit -am merged");
    await host.value(`fs.undo("${undo.runId}")`);
    expect(sh(host.root, "git log -1 --format=%s; git status --porcelain; ls .git")).toMatch(
      /^merged\n(?!.*MERGE_HEAD)/s,
    );
    sh(host.root, "git reset -q --hard HEAD~; git cherry-pick feat || true");
    await roundTrip(host, "git cherry-pick --abort");
  });

  test("a rebase, a git am, a series of picks and a bisect that the run ended are open again, and can go on", async () => {
    const host = open(busy(), options);
    sh(host.root, "echo main > a; git commit -qam third; git tag start");
    const resolve = "echo both > a; git add a; GIT_EDITOR=true git";
    for (const [opens, ends, goesOn] of [
      ["git rebase feat", `git rebase --abort; ${collect}`, `${resolve} rebase --continue`],
      ["git format-patch -1 --stdout feat | git am -3", "git am --skip", "git am --abort"],
      ["git cherry-pick feat feat", `${resolve} commit; git cherry-pick --quit`, "git cherry-pick --abort"],
      ["git bisect start HEAD HEAD~2", "git bisect reset", "git bisect good | grep 'is the first bad commit'"],
    ]) {
      sh(host.root, `git checkout -qfB main start; ${opens} || true`);
      expect((await roundTrip(host, ends)).undo.result.git).toMatch(/(rebase|am|cherry-pick|bisect) open/);
      sh(host.root, goesOn);
    }
  });

  test("expired reflogs come back with their commits, as do info, hooks and each kind of setting", async () => {
    const host = open(busy(), { ...options, permission: { guarded: "allow" } });
    sh(
      host.root,
      "git commit -m lost; git reset -q --hard HEAD~; echo mine > .git/info/exclude; git config core.editor vi",
    );
    put(host.root, { ".git/hooks/pre-push": "#!/bin/sh\n" });
    const reflogs = () => sh(host.root, "git reflog --date=raw HEAD; git reflog main; git show main@{1}:b");
    const before = reflogs();
    expect((await host.run(bash(collect))).git).toBe("3 reflogs");
    expect(await host.value("fs.undo()")).toMatchObject({ skipped: [], git: "3 reflogs" });
    expect(reflogs()).toBe(before);
    const { run } = await roundTrip(
      host,
      "rm -r .git/hooks .git/info; mkdir .git/info; echo '* -text' > .git/info/attributes",
    );
    expect(run.git).toMatch(/^hooks\/\S+, hooks\/\S+ and \d+ more$/);
    await roundTrip(host, "git config --unset core.editor; git config my.new 1; git branch -u main feat");
    sh(host.root, "git sparse-checkout set --no-cone a b");
    await roundTrip(host, "git sparse-checkout disable");
  });

  test("a clone, a submodule's first update and a new worktree go whole, and a removed worktree comes back", async () => {
    const host = open(repository({ a: "1\n" }), options);
    const git = "git -c protocol.file.allow=always";
    sh(
      host.root,
      `git clone -q --bare ${busy()} .git/origin; ${git} submodule add -q ./.git/origin sub; git commit -qm sub`,
    );
    sh(host.root, "git submodule deinit -q sub; rm -rf .git/modules/sub");
    const line = `git clone .git/origin deep/clone; ${git} submodule update --init; git worktree add -b side tree`;
    const { undo } = await roundTrip(host, line);
    expect(sh(host.root, "find . .git/modules -mindepth 1 -path ./.git -prune -o -print | sort")).toBe(
      "./.gitmodules\n./a\n./sub\n",
    );
    expect((await host.value(`fs.undo("${undo.runId}")`)).skipped).toEqual([]);
    const heads = "for each in deep/clone sub tree; do git -C $each log -1 --format=%s; git -C $each status -s; done";
    expect(sh(host.root, heads)).toBe("second\nsecond\nsub\n");
    await roundTrip(host, "git mv sub moved");
    expect([sh(host.root, heads), existsSync(join(host.root, "moved"))]).toEqual(["second\nsecond\nsub\n", false]);
    sh(host.root, "echo staged > tree/a; git -C tree add a");
    await roundTrip(host, "git worktree remove -f tree; git branch -D side");
    expect(sh(host.root, "git -C tree status -s")).toBe("M  a\n");
  });

  test("git reset --hard over staged work is undone with HEAD and the index", async () => {
    await roundTrip(open(busy(), options), "git reset --hard HEAD~", collect);
  });

  test("an undo keeps the commit that it moves away from, and can itself be undone", async () => {
    const host = open(repository({ a: "1\n" }), options);
    const before = stateOf(host.root);
    await host.value('await write("a", "2"); await git.add("a"); await git.commit("mine")');
    const after = stateOf(host.root);
    const undo = await host.run("fs.undo()");
    expect(stateOf(host.root)).toEqual(before);
    sh(host.root, collect);
    await host.value(`fs.undo("${undo.runId}")`);
    expect(stateOf(host.root)).toEqual(after);
  });

  test("branches, HEAD, the stack of stashes and every kind of index entry come back", async () => {
    const host = open(busy(), options);
    await roundTrip(host, "git stash drop stash@{1}; git stash; git checkout feat; git branch -m main main/old");
    await roundTrip(host, "git stash clear; git commit --amend -am other; git checkout --detach; git tag -f light");
    sh(host.root, "echo n | tee new gone; git add -N new gone; rm gone; git update-index --skip-worktree a");
    await roundTrip(host, "git add -A; git rm -qf empty; git update-index --no-skip-worktree a");
    sh(host.root, "git update-index --no-skip-worktree a; git reset --hard; echo 3 > a; git commit -am 3");
    sh(host.root, "git stash apply || git checkout --detach || true");
    expect(git(host.root, "ls-files", "-u")).not.toBe("");
    await roundTrip(host, "git reset --hard");
  });

  test("a first commit is undone to an unborn branch, from a subfolder and through node:child_process", async () => {
    const root = folder({ "sub/a": "1", "t\u00e9\tb": "2" });
    git(root, "init", "-q");
    const before = stateOf(root);
    const host = open(join(root, "sub"), options);
    await host.value(`const { execFileSync } = require("node:child_process");
      execFileSync("git", ["add", ".."]); execFileSync("git", ["commit", "-m", "first"])`);
    await host.value("fs.undo()");
    expect(stateOf(root)).toEqual(before);
  });

  test("what a person has staged, stashed or committed since stays", async () => {
    const host = open(busy(), options);
    await host.value(bash("git add b; git stash drop; git branch made; git branch moved"));
    sh(host.root, "echo mine > a; git stash push -qm mine a; echo c > c; git add c; git branch -f moved feat");
    const undo = await host.run("fs.undo()");
    expect(undo.result.skipped).toEqual([".git/refs/heads/moved"]);
    expect(undo.notes).toContain("undo left branch moved (it has changed since).");
    expect(sh(host.root, "git branch --format='%(refname:short)'; git show :b :c; git stash list --format=%gs")).toBe(
      "feat\nmain\nmoved\nstaged\nc\nOn main: mine\nOn main: work three\nOn main: work two\nOn main: work one\n",
    );
    await host.value(bash("git checkout -b topic"));
    git(host.root, "commit", "-qm", "mine");
    const committed = stateOf(host.root);
    await host.value("fs.undo()");
    expect(stateOf(host.root)).toEqual(committed);
  });

  test("a pushed commit or an open merge keeps undo from changing anything, and a pulled commit does not", async () => {
    const host = open(repository({ a: "1\n", ".gitignore": "" }), options);
    sh(host.root, "git clone -q --bare . .git/origin; git remote add origin .git/origin; git fetch -q");
    await host.value(bash("echo 2 > a; git commit -am two; git push origin main"));
    const pushed = stateOf(host.root);
    const refused = await host.run("fs.undo()");
    expect(refused.notes.join()).toContain("has been pushed to origin/main");
    expect([refused.result.restored, stateOf(host.root)]).toEqual([[], pushed]);

    sh(host.root, "git reset --hard HEAD~; git update-ref refs/remotes/origin/main HEAD");
    await host.value(bash("git pull --ff-only origin main"));
    await host.value("fs.undo()");
    expect(sh(host.root, "cat a; git log -1 --format=%s; git log -1 --format=%s origin/main")).toBe("1\nfirst\ntwo\n");

    await host.value(bash("echo 3 > a; git commit -am three"));
    sh(host.root, "git merge origin/main || true");
    const merging = stateOf(host.root);
    expect((await host.run("fs.undo()")).notes.join()).toContain("a merge is open");
    expect(stateOf(host.root)).toEqual(merging);
    git(host.root, "merge", "--abort");
    await host.value("fs.undo()");
    expect(sh(host.root, "cat a; git log --format=%s")).toBe("1\nfirst\n");
  });

  test("in a linked worktree its own HEAD comes back, and another worktree's branch is left", async () => {
    const main = repository({ a: "1\n" });
    const linked = join(folder(), "linked");
    git(main, "worktree", "add", "-qb", "side", linked);
    const host = open(linked, options);
    const running = await runUntilWaiting(host, bash(`echo 2 > a; git commit -am side; git branch x; ${commandWaits}`));
    git(main, "commit", "-q", "--allow-empty", "-m", "theirs");
    expect((await running.finish()).git).not.toContain("main");
    git(main, "checkout", "-q", "x");
    expect((await host.run("fs.undo()")).notes).toContain("undo left branch x (another worktree has it checked out).");
    expect(sh(linked, "cat a; git log --no-walk=unsorted --format=%s HEAD main x")).toBe("1\nfirst\ntheirs\nside\n");
  });

  test("a rollback takes back the transaction's own git work, and keeps its commit", async () => {
    const host = open(repository({ a: "1\n" }), options);
    const run = await host.run(`${bash("git branch before")}
      await fs.transaction(async () => {
        await write("a", "2"); ${bash("git checkout -b inside; git commit -am inside")} throw new Error("no");
      })`);
    expect(run.git).toBe("branch before created");
    expect(sh(host.root, "git branch; git status --porcelain; cat a")).toBe("  before\n* main\n1\n");
    sh(host.root, collect);
    await host.value(/fs\.undo\("\w+"\)(?= brings back its git work)/.exec(run.output)[0]);
    expect(git(host.root, "show", "inside:a")).toBe("2");
  });

  test("a rollback brings back the files that a stash and a checkout took away", async () => {
    const host = open(busy(), options);
    put(host.root, { a: "unstaged\n", untracked: "mine\n" });
    const before = stateOf(host.root);
    const line = "git stash -u; git checkout feat";
    await host.run(`await fs.transaction(async () => { ${bash(line)} throw new Error("no") })`);
    expect(stateOf(host.root)).toEqual(before);
  });

  test("a repository that a command removed or replaced comes back, and one that stays leaves no copy", async () => {
    // Git's settings are among its files.
    const host = open(repository({ a: "1\n" }), { ...options, permission: { guarded: "allow" } });
    sh(host.root, "git init -q --template= inner; cd inner; echo 1 > i; git add i; git commit -m inner");
    const whole = () => [tree(host.root), tree(join(host.root, ".git")), tree(join(host.root, "inner/.git"))];
    const before = whole();
    for (const line of ["git clean -ffd", "rm -rf .git inner/.git; git init; git commit --allow-empty -m fresh"]) {
      await host.value(bash(line));
      expect(existsSync(join(host.root, "inner/.git"))).toBe(false);
      const undo = await host.run("fs.undo()");
      expect(undo.result?.skipped, undo.output).toEqual([]);
      expect(whole(), line).toEqual(before);
    }
    expect((await host.run(bash("cd inner; rm -f none"))).changes).toEqual([]);
    expect(statSync(join(host.root, "inner/.git/HEAD")).nlink).toBe(1);
  });

  test("undo runs no hook, filter or monitor", async () => {
    const host = open(repository({ a: "1\n", b: "1\n", ".gitattributes": "* filter=mark\n" }), options);
    await host.value(bash("git rm --cached a; git branch x"));
    const mark = `touch ${host.root}/ran`;
    put(host.root, {
      ".git/hooks/reference-transaction": `#!/bin/sh\n${mark}`,
      ".git/hooks/post-index-change": `#!/bin/sh\n${mark}`,
    });
    // An index that is older than its files makes git read them.
    sh(host.root, `chmod +x .git/hooks/*; touch -d 2001-01-01 .git/index`);
    for (const name of ["filter.mark.clean", "core.fsmonitor"]) git(host.root, "config", name, `${mark}; cat`);
    expect((await host.value("fs.undo()")).git).toBe("branch x deleted, 1 index entry");
    expect(existsSync(join(host.root, "ran"))).toBe(false);
  });

  test("undo picks the latest run that stands, and git that only looks is no change", async () => {
    const host = open(repository({ a: "1\n", b: "1\n" }), options);
    await host.value('await write("first", "1")');
    await host.value(bash("git tag kept"));
    await host.value(bash("echo 2 > a; git commit -am two"));
    git(host.root, "reset", "-q", "--hard", "HEAD~");
    const looked = await host.run(bash("touch b; git status; git pack-refs --all"));
    expect([looked.git, looked.changes]).toEqual([undefined, []]);
    expect((await host.value("fs.history()")).map(({ undone }) => undone)).toEqual([true, false, false]);
    expect(runCli(["undo", "--dir", host.root]).stdout).toContain("git: tag kept deleted");
    expect(await host.value("fs.undo()")).toEqual({ restored: ["first"], skipped: [] });
  });
});

test("undo of git's state needs the edit permission for git's files", async () => {
  const host = open(repository(), { permission: { edit: { "*": "allow", ".git/*": "deny" } } });
  await host.value(bash("git branch x"));
  expect((await host.run("fs.undo()")).error?.code).toBe("DENIED");
  expect(git(host.root, "branch", "--list", "x")).toBe("  x\n");
});

test("a fork's ref, a longer reflog and the settings of a partial fetch are no change", async () => {
  const host = open(repository());
  sh(host.root, "git clone -q --bare . .git/origin; git remote add origin file://$PWD/.git/origin");
  const run = await host.run(
    bash("git fetch --filter=blob:none origin; git update-ref refs/forks/new HEAD; git checkout main"),
  );
  expect([run.status, run.git, git(host.root, "config", "remote.origin.promisor")]).toEqual([
    "ok",
    undefined,
    "true\n",
  ]);
});

test("a hook or a setting that runs a program comes back only with leave, and never by a rollback", async () => {
  const root = repository();
  const allowed = open(root, { permission: { guarded: "allow" } });
  const hook = "#!/bin/sh\necho mine\n";
  const guarded = () => sh(root, "cat .git/hooks/pre-push || true; git config --local core.editor || true");
  put(root, { ".git/hooks/pre-push": hook });
  git(root, "config", "core.editor", "vi");
  for (const line of ["rm .git/hooks/pre-push", "git config --unset core.editor"]) {
    const run = await allowed.run(`await fs.transaction(async () => { ${bash(line)} throw new Error("no") })`);
    expect(run.notes.join()).toContain("it is guarded");
    const left = guarded();
    expect((await open(root).run(`fs.undo("${run.runId}")`)).error?.code).toBe("DENIED");
    expect(guarded()).toBe(left);
    await allowed.value(`fs.undo("${run.runId}")`);
    expect(guarded()).toBe(`${hook}vi\n`);
  }
  const host = open(root);
  await host.value(bash("git config core.hooksPath .husky/_"));
  expect((await host.value("fs.undo()")).git).toBe("1 setting");
});

test("a hook or a setting that the guard puts back is no change, and one that is approved late can be undone", async () => {
  const root = repository();
  const before = stateOf(root);
  const line = bash("echo 'echo hi' > .git/hooks/pre-push; git config core.editor vi");
  expect((await open(root).run(line)).git).toBeUndefined();
  const host = open(root, { ask: () => new Promise((resolve) => setTimeout(resolve, 400, true)) });
  expect((await host.run(line)).git).toBe("1 setting, hooks/pre-push");
  await host.value("fs.undo()");
  expect(stateOf(root)).toEqual(before);
});

test("an open rebase is an obstacle, and no merge is opened over later work", async () => {
  const host = open(busy());
  await host.value(bash("echo main > a; git commit -qam third"));
  sh(host.root, "git rebase feat || true");
  const rebasing = stateOf(host.root);
  expect((await host.run("fs.undo()")).notes.join()).toContain("a rebase is open");
  expect(stateOf(host.root)).toEqual(rebasing);

  sh(host.root, "git rebase --abort; git merge feat || true");
  await host.value(bash("git merge --abort"));
  git(host.root, "commit", "-q", "--allow-empty", "-m", "later");
  expect((await host.value("fs.undo()")).skipped).toContain(".git/MERGE_HEAD");
  expect(existsSync(join(host.root, ".git/MERGE_HEAD"))).toBe(false);
});

test("undo picks a run that changed only an ignored file, once", async () => {
  const host = open(repository({ ".gitignore": ".env\n" }));
  put(host.root, { ".env": "mine" });
  await host.value('await write("first", "1")');
  await host.value(bash("echo other > .env"));
  expect(await host.value("fs.undo()")).toEqual({ restored: [".env"], skipped: [] });
  expect(await host.value("fs.undo()")).toEqual({ restored: ["first"], skipped: [] });
});

test("undo stages no reversal of what HEAD keeps, and still unstages the rest", async () => {
  const host = open(repository({ a: "1\n", b: "1\n" }));
  for (const [runs, persons] of [
    ["git commit -m run a", "git commit --allow-empty -m mine --only"],
    ["git add a", "git commit -m mine a"],
    ["git commit -m run a", "git checkout -b mine"],
  ]) {
    await host.value(bash(`echo more | tee -a a b; git add b; ${runs}`));
    sh(host.root, persons);
    const undo = await host.run("fs.undo()");
    expect(undo.notes, persons).toContain("undo left a in the index (HEAD has another version of it by now).");
    expect(git(host.root, "status", "--porcelain"), persons).toBe(" M a\n");
    git(host.root, "checkout", "a");
  }
});

test("a stash that the run made stays while one of its files cannot be put back", async () => {
  const host = open(repository({ a: "1\n" }));
  put(host.root, { a: "work\n" });
  await host.value(bash("git stash"));
  put(host.root, { a: "later\n" });
  expect((await host.value("fs.undo()")).skipped).toEqual(["a", ".git/refs/stash"]);
  expect([text(host.root, "a"), git(host.root, "show", "stash:a")]).toEqual(["later\n", "work\n"]);
});

test("what another run does to git meanwhile is not this run's", async () => {
  const host = open(repository());
  const waiting = await runUntilWaiting(host, bash(`git branch ours; ${commandWaits}`), { sessionID: "a" });
  await host.value(bash("git branch theirs"), { sessionID: "b" });
  expect((await waiting.finish()).git).toBe("branch ours created");
});

test("a person's commit is not the run's while no command runs, nor a rollback's while none is git", async () => {
  const host = open(repository());
  const commit = (message) => git(host.root, "commit", "-q", "--allow-empty", "-m", message);
  const runs = join(openProject(host.root).records, "runs");
  const waiting = await runUntilWaiting(
    host,
    `${bash("git branch ours")} ${scriptWaits}
    await fs.transaction(async () => { ${bash("git tag inside")} ${bash(commandWaits)} throw new Error("no") })`,
  );
  await expect.poll(() => namesIn(runs).some((name) => name.endsWith(".journal"))).toBe(true);
  commit("second");
  const second = git(host.root, "rev-parse", "--short=7", "HEAD").trim();
  await waiting.next();
  commit("third");
  expect((await waiting.finish()).git).toContain(`branch main ${second} → `);
  expect(sh(host.root, "git log --format=%s; git tag")).toBe("third\nsecond\nfirst\n");
});

test("what a killed host's git had done can be undone", async () => {
  const root = busy();
  const before = stateOf(root);
  const script = bash("git stash clear; git branch -D feat; sleep 40");
  const host = spawn(process.execPath, [cli, "run", "-e", script], { cwd: root, stdio: "ignore" });
  onTestFinished(() => void host.kill("SIGKILL"));
  await expect.poll(() => git(root, "config", "--local", "--list")).not.toContain("branch.feat");
  host.kill("SIGKILL");
  await once(host, "exit");
  // A recovery that came first would close the journal before the writer has added to it.
  await expect.poll(() => namesIn(join(openProject(root).records, "runs")).length).toBeGreaterThan(0);
  await expect.poll(() => runCli(["history"], { cwd: root }).stdout).toContain("3 stashes dropped");
  runCli(["undo"], { cwd: root });
  expect(stateOf(root)).toEqual(before);
});

test("what git refuses is named and not claimed, and the run's id takes it back later", async () => {
  const host = open(repository({ a: "1\n" }));
  const { runId } = await host.run(bash("echo 2 > a; git add a; git branch x"));
  put(host.root, { ".git/refs/heads/x.lock": "" });
  const undo = await host.run("fs.undo()");
  expect([undo.git, undo.result]).toEqual([
    undefined,
    { restored: ["a"], skipped: [".git/refs/heads/x", ".git/index"] },
  ]);
  expect((await host.value("fs.history()")).find((run) => run.runId === runId).undone).toBe(false);
  rmSync(join(host.root, ".git/refs/heads/x.lock"));
  expect((await host.value(`fs.undo("${runId}")`)).git).toBe("branch x deleted, 1 index entry");
});

test("a repository that the run made is set aside by an undo or a rollback, unless someone has worked in it", async () => {
  const host = open({ a: "1", empty: "" }, { permission: { guarded: "allow" } });
  const init = bash("git init --object-format=sha256; git add .; git commit -m first");
  await host.run(`await fs.transaction(async () => { ${init} throw new Error("no") })`);
  expect(namesIn(host.root)).toEqual(["a", "empty"]);
  const made = await host.run(
    `${init} await fs.transaction(async () => { ${bash("git tag x")} throw new Error("no") })`,
  );
  expect([made.git, git(host.root, "tag")]).toEqual(["repository created", ""]);
  const undo = await host.run("fs.undo()");
  expect([undo.git, namesIn(host.root)]).toEqual(["repository set aside", ["a", "empty"]]);
  expect((await open(host.root).run(`fs.undo("${undo.runId}")`)).error?.code).toBe("DENIED");
  await host.value(`fs.undo("${undo.runId}")`);
  expect(sh(host.root, "git log --format=%s; git status --porcelain; git branch mine")).toBe("first\n");
  const refused = runCli(["undo", made.runId], { cwd: host.root });
  expect([refused.status, refused.stdout]).toEqual([1, expect.stringContaining("someone has worked in it since")]);
  expect(sh(host.root, "git log --format=%s mine HEAD")).toBe("first\n");
});

test("git's state is read only in a run that has a git command", () => {
  const root = repository();
  const spy = folder({
    git: `#!/bin/sh\necho "$*" >> "\${0%/*}/calls"\nexec ${sh(root, "command -v git").trim()} "$@"\n`,
  });
  chmodSync(join(spy, "git"), 0o755);
  put(spy, { "options.json": JSON.stringify({ sandbox: { mode: "off" } }) });
  function readings(line) {
    put(spy, { calls: "" });
    const env = { ...process.env, PATH: `${spy}:${process.env.PATH}` };
    expect(runCli(["run", "--config", join(spy, "options.json"), "-e", bash(line)], { cwd: root, env }).status).toBe(0);
    return text(spy, "calls").match(/for-each-ref|rev-parse/g)?.length ?? 0;
  }
  expect([readings("echo git commit > a"), readings("env A=1 sh -c 'git status'")]).toEqual([0, 2]);
});

test("a released summary that has `head` is still listed and undone", async () => {
  const host = open(repository({ a: "1\n" }));
  const { runId } = await host.run('await write("a", "2")');
  const { records } = openProject(host.root);
  const name = `runs/${runId}.json`;
  const head = { before: "main at 1a2b3c4d", after: "main at 5e6f7a8b" };
  put(records, { [name]: JSON.stringify({ ...JSON.parse(text(records, name)), format: 2, head }) });
  expect(await host.value("fs.history()")).toMatchObject([{ runId, undone: false }]);
  expect(await host.value("fs.undo()")).toEqual({ restored: ["a"], skipped: [] });
});

test("only the index entries that differ are stored, and bytes that are not UTF-8 stay in their names", async () => {
  const host = open(repository({ a: "1\n" }));
  const id = git(host.root, "rev-parse", ":a").trim();
  sh(
    host.root,
    `{ seq 5000; printf 'caf\\351\\n'; } | LC_ALL=C sed 's,^,100644 ${id} 0\\tmany/,' | git update-index --index-info`,
  );
  const before = git(host.root, "ls-files", "-s");
  const run = await host.run(bash("git rm -q --cached 'many/caf*'"));
  expect(run.git).toBe("1 index entry");
  expect(text(openProject(host.root).records, `runs/${run.runId}.journal`).length).toBeLessThan(2_000);
  await host.value("fs.undo()");
  expect(git(host.root, "ls-files", "-s")).toBe(before);
});

test("files still come back where the repository is gone", async () => {
  const host = open(repository({ a: "1\n" }));
  await host.value(bash("echo 2 > a; git commit -am two"));
  rmSync(join(host.root, ".git"), { recursive: true });
  expect((await host.run("fs.undo()")).notes.join()).toContain("the repository is gone");
  expect(text(host.root, "a")).toBe("1\n");
});

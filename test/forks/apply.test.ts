import { execFile, execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { folder, git, put, repository, text, tree } from "../support/project.js";
import { startRegistry } from "../support/registry.js";
import { kinds, openWith, usualKind, usualKinds } from "./kinds.js";

const lines = (...changed) => Array.from({ length: 9 }, (_, index) => `${changed[index] ?? index}\n`).join("");
const applyLater = "(await fork.open(state.id)).apply()";

/** Every entry but those of .git and node_modules, with its kind, mode and bytes. */
const fingerprint = `find . -mindepth 1 \\( -name .git -o -name node_modules \\) -prune -o -printf '%y %m %p %l\\n' -type f -exec cksum {} + | LC_ALL=C sort`;

test.for([["overlay", "a repository"], ["copy", "a repository"], ...kinds.map((kind) => [kind, "a linked worktree"])])(
  "%s of %s: four forks at once install, test and commit, and one is applied exactly",
  { tags: ["slow"] },
  async ([kind, place], context) => {
    await startRegistry(["base", "p0", "p1", "p2", "p3"].map((name) => ({ name, version: "1.0.0" })));
    const main = repository({
      ".gitignore": "node_modules\n",
      "package.json": JSON.stringify({
        name: "app",
        scripts: { test: "node --test" },
        dependencies: { base: "1.0.0" },
      }),
      "index.js": 'module.exports = "none";\n',
      "old/gone.js": "",
      "index.test.js": 'require("assert").equal(require("./index.js") + require("base").name, "p2base");\n',
    });
    const root = place === "a repository" ? main : join(folder(), "linked");
    if (root !== main) git(main, "worktree", "add", "-q", root);
    await new Promise((resolve, reject) =>
      execFile("npm", ["install"], { cwd: root }, (error) => (error ? reject(error) : resolve())),
    );
    const snapshot = () => [
      tree(root),
      git(root, "for-each-ref"),
      git(root, "count-objects"),
      git(root, "status", "-s"),
    ];
    const before = snapshot();
    const { run, value } = openWith(context, kind, root, { timeout: 120_000 });
    const tried = await value(
      `const trials = await Promise.all([0, 1, 2, 3].map((n) => fork(async () => {
      await bash("npm install p" + n + " && rm -r old && mkdir -p bin empty && touch bin/run && chmod +x bin/run && ln -s bin/run run", { check: true });
      await write("index.js", 'module.exports = require("p' + n + '").name;');
      const { ok } = await bash("npm test");
      await git.add(".");
      return { ok, commit: (await git.commit("Try p" + n)).hash, tree: (await bash(inputs[0])).stdout };
    })));
    state.id = trials.find(({ value }) => value.ok).id;
    return trials;`,
      { inputs: [fingerprint] },
    );
    expect(tried.map(({ value }) => value.ok)).toEqual([false, false, true, false]);
    expect(snapshot()).toEqual(before);

    git(root, "commit", "-q", "--allow-empty", "-m", "meanwhile");
    const applied = await run(applyLater);
    expect(applied.result, applied.output).toEqual({
      files: ["bin/run", "index.js", "old/gone.js", "package-lock.json", "package.json", "run"],
      left: ["node_modules"],
    });
    expect(execFileSync("bash", ["-c", fingerprint], { cwd: root, encoding: "utf8" })).toBe(tried[2].value.tree);
    const ref = `refs/forks/${tried[2].id}`;
    expect(applied.notes).toEqual([
      expect.stringMatching(/package-lock.json changed.*Install/),
      expect.stringContaining(ref),
    ]);
    expect(git(root, "rev-parse", ref).trim()).toBe(tried[2].value.commit);
    expect(git(root, "log", "--format=%s")).toBe("meanwhile\nfirst\n");
    git(root, "fsck", "--full");
    await value("await fs.undo()");
    expect(tree(root)).toEqual(before[0]);
  },
  180_000,
);

describe.for(usualKinds)("%s", (kind) => {
  test("apply merges with what the project did meanwhile, to committed, dirty and untracked files", async (context) => {
    const root = repository({ clean: lines(), dirty: "old\n", crlf: lines().replaceAll("\n", "\r\n") });
    put(root, { dirty: lines(), untracked: lines() });
    const { run, value } = openWith(context, kind, root);
    await value(`state.id = (await fork(() => bash("sed -i s/0/fork/ clean dirty untracked crlf"))).id`);
    execFileSync("sed", ["-i", "s/8/project/", "clean", "dirty", "untracked", "crlf"], { cwd: root });
    const { output } = await run(applyLater);
    const merged = lines("fork").replace("8", "project");
    expect(
      ["clean", "dirty", "untracked"].map((name) => text(root, name)),
      output,
    ).toEqual([merged, merged, merged]);
    expect(text(root, "crlf")).toBe(merged.replaceAll("\n", "\r\n"));
    expect(output).toContain("merged with the project's later changes to clean, crlf, dirty, untracked");
  });

  test("a conflict names its files, changes nothing and keeps the fork, whose other files paths can apply", async (context) => {
    const root = repository({ same: lines(), removed: lines(), edited: lines(), fine: lines() });
    const { run, value } = openWith(context, kind, root);
    await value(
      `state.id = (await fork(() => bash("sed -i s/0/fork/ same removed fine; rm edited; echo fork > both"))).id`,
    );
    put(root, { same: lines("project"), edited: lines("project"), both: "project\n" });
    rmSync(join(root, "removed"));
    const before = tree(root);
    const { error } = await run(applyLater);
    expect(error).toMatchObject({ code: "CONFLICT", message: expect.stringContaining("both, edited, removed, same.") });
    expect(tree(root)).toEqual(before);
    const partly = await run(
      `[await (await fork.open(state.id)).apply({ paths: ["fine"] }), (await fork.list()).length]`,
    );
    expect([partly.result, text(root, "fine")]).toEqual([[{ files: ["fine"], left: [] }, 1], lines("fork")]);
    expect(partly.output).toContain("is kept, with 4 more changed files");
  });

  test("ignored files stay behind, by the rules at the start and by the fork's, unless paths names them", async (context) => {
    const root = repository({ ".gitignore": "dist\n*.log\ncache\n" });
    put(root, { "dist/old.js": "", "dist/kept.js": "1", "cache/untouched": "", "tracked.log": "1" });
    git(root, "add", "-f", "tracked.log");
    const { value } = openWith(context, kind, root);
    const make = `const trial = await fork(() => bash("echo out > .gitignore; mkdir out; touch out/a new.log dist/new.js; rm dist/old.js; echo 2 | tee tracked.log dist/kept.js"));`;
    expect(
      await value(
        `${make} return [(await trial.changes()).map(({ path }) => path), await trial.apply({ paths: [".", "dist"] })]`,
      ),
    ).toEqual([
      [".gitignore", "tracked.log"],
      { files: [".gitignore", "dist/kept.js", "dist/new.js", "dist/old.js", "tracked.log"], left: ["new.log", "out"] },
    ]);
    expect([existsSync(join(root, "dist/old.js")), existsSync(join(root, "out"))]).toEqual([false, false]);
  });

  test("files, folders and links can take each other's places, outside git too, and undo takes that back", async (context) => {
    const root = folder({ file: "f", "folder/deep/a": "a", "other/b": "b", "remade/old": "o", "node_modules/a": "" });
    execFileSync("ln", ["-s", "other", join(root, "link")]);
    const before = tree(root);
    const { value } = openWith(context, kind, root);
    const script =
      "rm -r file folder link remade; mkdir file link remade; echo x | tee file/a folder link/b remade/new";
    const made = await value(
      `const trial = await fork(() => bash(inputs.join(" >/dev/null; "))); await trial.apply(); return trial.value.stdout`,
      {
        inputs: [script, fingerprint],
      },
    );
    expect(execFileSync("bash", ["-c", fingerprint], { cwd: root, encoding: "utf8" })).toBe(made);
    await value("await fs.undo()");
    expect(tree(root)).toEqual(before);
  });

  test("a folder that the project has removed and made again is not taken for the fork's deletion", async (context) => {
    const root = repository({ "src/a": "a", "src/b": "b" });
    const { value } = openWith(context, kind, root);
    await value(`state.id = (await fork(() => write("src/new", "n"))).id`);
    rmSync(join(root, "src"), { recursive: true });
    git(root, "checkout", "src");
    expect((await value(applyLater)).files).toEqual(["src/new"]);
    expect([text(root, "src/a"), text(root, "src/b")]).toEqual(["a", "b"]);
  });

  test("the fork's files in a folder that the project has removed are not lost from sight", async (context) => {
    const root = repository({ "src/a": "a" });
    const { value } = openWith(context, kind, root);
    await value(`state.id = (await fork(() => write("src/deep/new", "n"))).id`);
    rmSync(join(root, "src"), { recursive: true });
    expect((await value(applyLater)).files).toEqual(["src/deep/new"]);
  });
});

test.for(kinds)(
  "%s: a fork that a transaction applied ends with its commit, and outlasts its rollback",
  async (kind, context) => {
    const codeMode = openWith(context, kind, repository({ "a.txt": "old\n" }));
    const failed = await codeMode.run(`
    const trial = await fork(() => write("a.txt", "new\\n"));
    await fs.transaction(async () => { await trial.apply(); throw new Error("no") }).catch(() => {});
    return trial.id`);
    expect(failed.notes).toContain(`The fork ${failed.result} is kept, and can be applied again.`);
    expect(text(codeMode.root, "a.txt")).toBe("old\n");
    const again = `const trial = await fork.open(inputs[0]); return [await fs.transaction(() => trial.apply()), await fork.list()]`;
    expect(await codeMode.value(again, { inputs: [failed.result] })).toEqual([{ files: ["a.txt"], left: [] }, []]);
    expect(text(codeMode.root, "a.txt")).toBe("new\n");
  },
);

test("between its apply and the transaction's end a fork takes no more work, and a discard leaves it to the rollback", async (context) => {
  const codeMode = openWith(context, "unconfined copy", repository({ "a.txt": "old\n" }));
  const seen = await codeMode.value(`
    const trial = await fork(() => write("a.txt", "new\\n"));
    const seen = [];
    await fs.transaction(async () => {
      await trial.apply();
      seen.push(await trial.write("late.txt", "x").catch((error) => error.code), await fork.list());
      await trial.discard();
      throw new Error("no");
    }).catch(() => {});
    return [...seen, (await trial.changes()).map(({ path }) => path)]`);
  expect(seen).toEqual(["ENOENT", [], ["a.txt"]]);
});

test("a file that changes while the person is asked makes apply change nothing", async (context) => {
  const root = repository({ a: "a", z: "z" });
  const ask = async () => {
    put(root, { z: "saved meanwhile" });
    return true;
  };
  const { run } = openWith(context, usualKind, root, { permission: { edit: "ask" }, ask });
  const { error, output } = await run(`await (await fork(() => bash("echo fork | tee a z"))).apply()`);
  expect([error?.code, text(root, "a"), text(root, "z")], output).toEqual(["CONFLICT", "a", "saved meanwhile"]);
});

test("the commits of every branch are kept, and .git itself cannot be named", async (context) => {
  const root = repository({ a: "a" });
  const { run, value } = openWith(context, usualKind, root);
  const commits =
    "git switch -qc side && git commit -q --allow-empty -m side && git switch -q main && git commit -q --allow-empty -m main";
  const id = await value(`state.id = (await fork(() => bash("${commits}", { check: true }))).id`);
  expect((await run(`(await fork.open(state.id)).apply({ paths: [".git"] })`)).error.message).toContain(
    "never applied",
  );
  await value(applyLater);
  expect(git(root, "for-each-ref", "--format=%(refname) %(subject)")).toBe(
    `refs/forks/${id} main\nrefs/forks/${id}-side side\nrefs/heads/main first\n`,
  );
});

test.for(kinds)(
  "%s: stashes, tags and the commits of submodules and new repositories are kept",
  async (kind, context) => {
    const root = repository({ a: "a\n" });
    git(root, "-c", "protocol.file.allow=always", "submodule", "add", "-q", repository({ s: "s\n" }), "sub");
    git(root, "commit", "-qm", "sub");
    git(root, "tag", "old");
    put(root, { a: "uncommitted\n" });
    const work = `git stash -q; echo second > a; git stash -q; git tag light; git tag -a v1 -m annotated
    git -C sub commit -q --allow-empty -m inner; git init -q made; git -C made commit -q --allow-empty -m made`;
    const { result, output } = await openWith(context, kind, root).run(
      `const trial = await fork(() => bash(inputs[0], { check: true })); await trial.apply(); return [trial.id, await fork.list()]`,
      { inputs: [work] },
    );
    expect(result?.[1], output).toEqual([]);
    const kept = `refs/forks/${result[0]}`;
    const refs = git(root, "for-each-ref", "--format=%(refname)", "refs/forks").trim().split("\n");
    const stashes = refs.filter((ref) => ref.startsWith(`${kept}.stash/`));
    expect(stashes.map((ref) => git(root, "show", `${ref}:a`)).sort()).toEqual(["second\n", "uncommitted\n"]);
    expect(refs.slice(2)).toEqual([`${kept}.tags/light`, `${kept}.tags/v1`, `${kept}_made`]);
    expect(git(root, "cat-file", "-t", `${kept}.tags/v1`)).toBe("tag\n");
    expect(git(join(root, "sub"), "log", "--format=%s", kept)).toBe("inner\nfirst\n");
    for (const ref of [...refs, `${kept} in sub`]) expect(output).toContain(ref);
    expect([text(root, "a"), git(root, "tag"), git(root, "stash", "list")]).toEqual(["a\n", "old\n", ""]);
    git(root, "stash", "apply", stashes[0]);
    git(root, "fsck", "--full");
  },
);

test("the count of files that are left holds after a rollback, and after a second part", async (context) => {
  const { run } = openWith(context, usualKind, repository({ a: "", b: "", c: "" }));
  const failed = await run(`
    const trial = await fork(() => bash("echo fork | tee a b c"));
    state.id = trial.id;
    await fs.transaction(async () => { await trial.apply({ paths: ["a"] }); throw new Error("no") }).catch(() => {});`);
  expect(failed.notes.filter((note) => note.includes("is kept"))).toEqual([expect.stringContaining("applied again")]);
  const applyPart = async (name) => (await run(`(await fork.open(state.id)).apply({ paths: ["${name}"] })`)).notes;
  expect(await applyPart("a")).toEqual([expect.stringContaining("with 2 more changed files")]);
  expect(await applyPart("b")).toEqual([expect.stringContaining("with 1 more changed file.")]);
  expect([await applyPart("c"), (await run("fork.list()")).result]).toEqual([[], []]);
});

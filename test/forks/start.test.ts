// A fork sees the project as it was when the fork began, whatever a person does there meanwhile.
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { git, put, repository, text, tree } from "../support/project.js";
import { forkFolders, kinds, openWith } from "./kinds.js";

const shell = (cwd, script) => execFileSync("bash", ["-ec", script], { cwd, encoding: "utf8" });
const fingerprint = `find . -mindepth 1 -name .git -prune -o -printf '%y %m %p %l\\n' -type f -exec cksum {} + | LC_ALL=C sort`;
const reopen = "const trial = await fork.open(state.id);";

describe.for(kinds)("%s", (kind) => {
  test("it sees its start after any change, also to names that it has looked up, and none of that is its own change", async (context) => {
    const root = repository({
      ".gitignore": ".env\nnotes\n",
      "api.js": "fetchUser\n",
      "app.js": "fetchUser()\n",
      ...Object.fromEntries(
        ["gone", "mode", "file", "dir/a", "old/deep/a", "anew/a", "moved/a"].map((name) => [name, name]),
      ),
    });
    put(root, { ".env": "KEY=old\n", "notes/todo": "old\n", untracked: "old\n" });
    shell(root, "ln -s api.js link; mkdir empty");
    const before = shell(root, fingerprint);
    const { run, value } = openWith(context, kind, root);
    const look = { inputs: [fingerprint] };
    await value(`state.id = (await fork(() => bash(inputs[0] + "; ls new newdir/a renamed"))).id`, look);
    shell(
      root,
      `echo loadUser > api.js; sed -i s/fetchUser/loadUser/ app.js; rm gone untracked; chmod +x mode; ln -sf app.js link
      rm -r file dir old anew; mkdir file anew newdir; mv moved renamed; echo KEY=new > .env
      echo new | tee dir file/a anew/a anew/b new newdir/a empty/a notes/todo notes/new`,
    );
    const meanwhile = tree(root);
    const seen = await run(
      `${reopen} return [
        await trial.read(["link", "app.js", "notes/todo", "old/deep/a"]), await trial.exists("new"), await trial.exists("anew/b"),
        await trial.glob("{anew,moved,renamed}/*"), (await trial.bash(inputs[0])).stdout, await trial.changes(), await trial.apply(),
      ]`,
      look,
    );
    expect(seen.result, seen.output).toEqual([
      ["fetchUser\n", "fetchUser()\n", "old\n", "old/deep/a"],
      false,
      false,
      ["anew/a", "moved/a"],
      before,
      [],
      { files: [], left: [] },
    ]);
    expect([seen.notes, tree(root)]).toEqual([[], meanwhile]);
  });

  test("a line that was added and taken out again does not come back, and a commit does not move the fork", async (context) => {
    const root = repository({ ".gitignore": ".env\n", a: "1\n2\n3\n4\n5\n", b: "b\n" });
    put(root, { ".env": "old\n" });
    git(root, "pack-refs", "--all");
    const { value } = openWith(context, kind, root);
    await value("state.id = (await fork()).id");
    shell(root, "echo debug >> a; echo later > b; git commit -qm later b");
    const status = await value(
      `${reopen} await trial.edit("a", "1", "fork"); await trial.write(".env", "fork");
      return (await trial.bash("git status -s; git log --format=%s")).stdout`,
    );
    expect(status).toBe(" M a\nfirst\n");
    shell(root, "sed -i /debug/d a");
    expect(await value(`${reopen} return trial.apply()`)).toEqual({ files: ["a"], left: [".env"] });
    expect(["a", "b", ".env"].map((name) => text(root, name))).toEqual(["fork\n2\n3\n4\n5\n", "later\n", "old\n"]);
  });
});

test("what a fork has removed stays removed, whatever the project does with it", async (context) => {
  const root = repository({ held: "1", "remade/a": "1", "remade/b": "1", "kept/a": "1", "kept/b": "1" });
  const { value } = openWith(context, "overlay", root);
  const list = async (first = ":") =>
    value(`${reopen} return (await trial.bash("${first}; find * -type f | sort | xargs")).stdout`);
  await value(
    `state.id = (await fork(() => bash("rm -r remade; mkdir remade both; touch remade/own kept/own both/own"))).id`,
  );
  shell(root, "rm -r held remade kept; mkdir both; touch both/theirs");
  const expected = "both/own kept/b kept/own remade/own\n";
  expect(await list("rm held kept/a")).toBe(expected);
  shell(root, "git checkout -q .; touch kept/theirs");
  expect(await list()).toBe(expected);
  expect((await value(`${reopen} return trial.apply()`)).files).toEqual([
    "both/own",
    "held",
    "kept/a",
    "kept/own",
    "remade/a",
    "remade/b",
    "remade/own",
  ]);
});

test("a read holds only the file that it names, and a command all of them", async (context) => {
  const root = repository({ a: "old", "sub/b": "old" });
  const { value } = openWith(context, "overlay", root);
  await value("state.id = (await fork()).id");
  put(root, { a: "new", "sub/b": "new" });
  const held = () => readdirSync(join(forkFolders()[0], "layer-0/upper")).filter((name) => name !== ".git");
  expect([await value(`${reopen} return trial.read("a")`), held()]).toEqual(["old", ["a"]]);
  expect([await value(`${reopen} return (await trial.bash("cat sub/b")).stdout`), held()]).toEqual([
    "old",
    ["a", "sub"],
  ]);
});

test.for(["overlay", "unconfined copy"])(
  "%s: a file over 64 MiB that was only touched is no change",
  async (kind, context) => {
    const root = repository({ a: "" });
    shell(root, "truncate -s 65M touched");
    const { value } = openWith(context, kind, root);
    const changes = await value(`
    const trial = await fork(() => bash("touch touched"));
    const first = await trial.changes();
    await trial.bash("printf x | dd of=touched bs=1 seek=66000000 conv=notrunc");
    return [first, (await trial.changes()).map(({ path }) => path)]`);
    expect(changes).toEqual([[], ["touched"]]);
  },
);

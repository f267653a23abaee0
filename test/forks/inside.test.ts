import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openSdk, serve } from "../support/fixtures.js";
import { folder, git, put, repository, text, tree } from "../support/project.js";
import { confinedKinds, kinds, openWith, optionsFor } from "./kinds.js";

function project() {
  const root = repository({ ".gitignore": "node_modules\n.local\n", "src/a.js": "one\n", "src/b.js": "two\n" });
  put(root, {
    "node_modules/dep/index.js": "dep\n",
    ".local": "local\n",
    "src/b.js": "dirty\n",
    "draft é.txt": "new\n",
  });
  return root;
}

describe.for(kinds)("%s", (kind) => {
  test("files, searches, commands, git and Node's modules all act on the fork, and none on the project", async (context) => {
    const root = project();
    symlinkSync(join(root, "src"), join(root, "absolute"));
    const before = [tree(root), git(root, "log", "--all"), git(root, "status", "-s")];
    const run = await openWith(context, kind, root).run(`
      import nodeFs from "node:fs";
      import { execSync } from "node:child_process";
      const outer = { tmp, worktree };
      const trial = await fork(async () => {
        const seen = { start: await read(["node_modules/dep/index.js", ".local", "src/b.js", "draft é.txt"]) };
        await edit("src/a.js", "one", "needle");
        await write(outer.worktree + "/by-path.txt", "needle\\n");
        await write("absolute/by-link.txt", "needle\\n");
        await replace("dirty", "replaced");
        await fs.copy("src", "copied");
        await fs.move("node_modules/dep", "node_modules/moved");
        nodeFs.writeFileSync("sync.txt", "needle\\n");
        await nodeFs.promises.rm("draft é.txt");
        execSync("echo needle > child.txt");
        await $\`echo needle > \${worktree}/command.txt; echo own > $TMPDIR/scratch\`;
        seen.grep = (await grep("needle", { ignore: "copied" })).map(({ file }) => file);
        seen.glob = await glob("copied/*");
        seen.node = [nodeFs.existsSync("draft é.txt"), nodeFs.readdirSync("node_modules"), nodeFs.readFileSync("child.txt", "utf8")];
        seen.realpath = nodeFs.realpathSync("absolute/a.js") === worktree + "/src/a.js";
        seen.cat = (await bash("cat a.js b.js", { cwd: "src" })).stdout;
        seen.tmp = [tmp !== outer.tmp, os.tmpdir() === tmp, await read(tmp + "/scratch")];
        seen.isSamePath = worktree === outer.worktree;
        seen.modified = (await git.status()).modified;
        seen.diff = (await git.diff("src/a.js")).includes("+needle");
        await git.add(".");
        await git.commit("In the fork");
        seen.log = (await git.log()).map(({ message }) => message);
        seen.blame = (await git.blame("sync.txt"))[0].content;
        return seen;
      });
      return { ...trial.value, outside: [await read("src/a.js"), await exists(tmp + "/scratch"), await trial.read("src/a.js")] };`);
    expect(run.result, run.output).toEqual({
      start: ["dep\n", "local\n", "dirty\n", "new\n"],
      grep: ["by-path.txt", "child.txt", "command.txt", "src/a.js", "src/by-link.txt", "sync.txt"],
      glob: ["copied/a.js", "copied/b.js", "copied/by-link.txt"],
      node: [false, ["moved"], "needle\n"],
      realpath: true,
      cat: "needle\nreplaced\n",
      tmp: [true, true, "own\n"],
      isSamePath: kind !== "unconfined copy",
      modified: ["src/a.js", "src/b.js"],
      diff: true,
      log: ["In the fork", "first"],
      blame: "needle",
      outside: ["one\n", false, "needle\n"],
    });
    expect(run.notes.some((note) => note.includes("whole copy"))).toBe(kind !== "overlay");
    expect(run.changes).toEqual([]);
    expect([tree(root), git(root, "log", "--all"), git(root, "status", "-s")]).toEqual(before);
  });

  test("what cannot act on a fork is refused there, and works again after it", async (context) => {
    const root = project();
    put(root, { "lib.json": "1" });
    const outside = folder();
    const before = tree(root);
    // Without allowWrite, a confined script's /tmp would be its tmp.
    const options = { permission: { external_directory: "allow" }, sandbox: { allowWrite: [outside] } };
    const { value } = openWith(context, kind, root, options);
    const [inside, after] = await value(`
      import nodeFs from "node:fs";
      const other = await fork();
      const calls = {
        import: () => import("./lib.json"), require: () => require("./lib.json"), history: () => fs.history(),
        transaction: () => fs.transaction(async () => {}), sandboxes: () => scripts.service.list(), nested: () => fork(async () => {}),
        open: () => nodeFs.closeSync(nodeFs.openSync("lib.json")), outside: () => write("${outside}/a", ""), apply: () => other.apply(),
      };
      const writing = {
        undo: () => fs.undo(), job: () => job.dir(), stream: () => nodeFs.createWriteStream("a"),
        link: () => nodeFs.symlinkSync("lib.json", "link"), truncate: () => nodeFs.promises.truncate("lib.json"),
      };
      async function outcomes(all) {
        const codes = {};
        for (const [name, call] of Object.entries(all)) codes[name] = await (async () => call())().then(() => "ok", (error) => error.code);
        return codes;
      }
      return [(await fork(() => outcomes({ ...calls, ...writing }))).value, await outcomes(calls)];`);
    expect(Object.entries(inside).filter(([, code]) => code !== "UNSUPPORTED")).toEqual([]);
    expect(Object.entries(after).filter(([, code]) => code !== "ok")).toEqual([]);
    expect(tree(root)).toEqual(before);
  });

  test("createSdk has forks too", async (context) => {
    const root = project();
    const sdk = openSdk(root, optionsFor(context, kind));
    const trial = await sdk.fork(() => sdk.bash(`echo changed > ${sdk.worktree}/src/a.js`));
    expect([text(root, "src/a.js"), await trial.read("src/a.js")]).toEqual(["one\n", "changed\n"]);
    expect(await trial.apply()).toEqual({ files: ["src/a.js"], left: [] });
    expect(await sdk.fs.undo()).toEqual({ restored: ["src/a.js"], skipped: [] });
  });
});

test.for(confinedKinds)("%s: git mv of a folder works, or its note gives a cure that does", async (kind, context) => {
  const { run, value, root } = openWith(context, kind, project());
  const first = await run(`state.trial = await fork(() => bash("git mv src lib")); return state.trial.value.ok`);
  expect(first.result).toBe(kind === "copy");
  if (!first.result) {
    const [, cure] = /Run `(.+?)` first/.exec(first.output);
    await value(
      `await (await fork.open(state.trial.id)).bash("${cure.replaceAll("FOLDER", "src")} && git mv src lib", { check: true })`,
    );
  }
  await value("await (await fork.open(state.trial.id)).apply()");
  expect([existsSync(join(root, "src")), text(root, "lib/b.js")]).toEqual([false, "dirty\n"]);
});

test("the network and tools are real in a fork, and network: false leaves it a loopback of its own", async (context) => {
  const url = await serve((_, response) => response.end("real"));
  const { value } = openWith(context, "overlay", project());
  const probe = `
    const http = require("http"), port = ${new URL(url).port};
    fetch("${url}").then((r) => r.text(), () => new Promise((done) => http.createServer().listen(port, "127.0.0.1", () => done("own"))))
      .then((answer) => { console.log(answer); process.exit(); });`;
  const script = `
    const body = async () => [(await bash("node", { input: inputs[0] })).stdout, await fetch("${url}").then((r) => r.text(), (error) => error.message), (await help("fork")).includes("apply(")];
    return (await Promise.all([fork(body), fork(body, { network: false })])).map(({ value }) => value);`;
  expect(await value(script, { inputs: [probe] })).toEqual([
    ["real\n", "real", true],
    ["own\n", expect.stringContaining("this fork has no network"), true],
  ]);
});

test("network: false is refused where nothing could enforce it", async (context) => {
  const { error } = await openWith(context, "unconfined copy", project()).run("await fork({ network: false })");
  expect(error).toMatchObject({ code: "UNSUPPORTED", message: expect.stringContaining("needs bwrap") });
});

test("a fork works from a subfolder of a project whose path has a colon, a comma and a space", async (context) => {
  const root = join(folder({ "a:b, c/sub/a.txt": "a\n", "a:b, c/top.txt": "top\n" }), "a:b, c");
  git(root, "init", "-q");
  const { value } = openWith(context, "overlay", join(root, "sub"));
  const applied = await value(`(await fork(() => bash("echo b >> a.txt; rm ../top.txt"))).apply()`);
  expect([applied.files, text(root, "sub/a.txt")]).toEqual([["../top.txt", "a.txt"], "a\nb\n"]);
});

// What is particular to Landlock. The other confinement tests run under it in a pass of .ci/run.
import { execFileSync, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { sqliteFile } from "../db/sqlite.js";
import { install } from "../sdk/code/servers/projects.js";
import { pathWithBrokenBwrap } from "../support/broken-bwrap.js";
import { open, runCli, serve, setEnv, uniqueSleep } from "../support/fixtures.js";
import { cli, hasMounts, needs, packageRoot, withoutNamespaces } from "../support/machine.js";
import { folder, git, put, repository, text } from "../support/project.js";
import { startRegistry } from "../support/registry.js";

const gitconfig = text(process.env.HOME, ".gitconfig");
const realPath = process.env.PATH;
const isRoot = process.getuid?.() === 0;
let home = "";

beforeEach((context) => {
  if (process.platform !== "linux") context.skip("only Linux has Landlock");
  home = folder({ ".gitconfig": gitconfig, note: "hunter2" });
  setEnv({ HOME: home, ...(hasMounts && { PATH: pathWithBrokenBwrap() }) });
});

test("a script writes nothing, reads no home, has no TCP, and still needs bash", async () => {
  let requests = 0;
  const url = await serve((_, response) => response.end(String(++requests)));
  const { run, root } = open();
  const done = await run(`
    const fs = require("fs");
    const outcome = (stream, event) => new Promise((done) => stream.on(event, () => done("done")).on("error", (e) => done(e.code)));
    return [
      await outcome(fs.createWriteStream("a"), "open"),
      await outcome(require("http").get("${url}"), "response"),
      /CapEff:\\s*(\\w+)/.exec((await bash("cat /proc/self/status")).stdout)[1],
      (await bash("head ${home}/note /proc/${process.pid}/environ 2>&1")).stdout.match(/Permission denied/g).length,
    ]`);
  const capabilities = isRoot ? "000000000000000b" : "0000000000000000";
  expect(done, done.output).toMatchObject({ confined: true, result: ["EACCES", "EACCES", capabilities, 2] });
  expect([requests, existsSync(join(root, "a"))]).toEqual([0, false]);
  expect((await open({}, { permission: { bash: "deny" } }).run("1")).status).toBe("denied");
});

test("where the rules deny edit, the project is read-only, even in /tmp", async () => {
  const { run, root } = open({ a: "old" }, { permission: { edit: "deny" } });
  const { result, notes } = await run('(await bash("echo ok > $TMPDIR/t; cat a $TMPDIR/t; echo new > a")).stdout');
  expect([result, text(root, "a")]).toEqual(["oldok\n", "old"]);
  expect(notes.join()).toContain("the rules deny edit");
});

test("a refused write in the home folder gets advice that works", async () => {
  put(home, { ".npmrc": "fund=false\n" });
  const { notes } = await open().run(`
    for (const file of ["~/new", "${home}/note"]) await bash("echo x >> " + file);
    await bash("npm config set fund=true")`);
  expect(notes.join("\n")).toMatch(
    /directly in the home folder.*needs sandbox\.allowWrite.*cannot change \S+\/\.npmrc/s,
  );
});

test("git finds the identity for a folder of the home, though HOME leads elsewhere", async () => {
  put(home, {
    ".gitconfig": `${gitconfig}[includeIf "gitdir:~/work/"]\npath = work.config\n`,
    "work.config": "[user]\nemail = me@corp.test\n",
    "work/app/a": "",
  });
  git(join(home, "work/app"), "init", "-q");
  const { value } = open(join(home, "work/app"));
  expect(await value('(await bash("cd ~/work/app && git config user.email")).stdout')).toBe("me@corp.test\n");
});

test("git works in a repository that includes settings with a login, as CI's checkouts do", async () => {
  const root = repository({ a: "" });
  const included = join(folder({ config: "[http]\nextraheader = made-up\n" }), "config");
  git(root, "config", "include.path", included);
  expect(await open(root).value('await bash("git rm -q a", { check: true }); return (await git.log()).length')).toBe(1);
});

test.for([".", ".home"])(
  "commands make files in a project whose home folder is %s, as in a container",
  async (name) => {
    const root = repository({ [`${name}/.npmrc`]: "fund=false\n" });
    setEnv({ HOME: join(root, name) });
    const { value } = open(root);
    await value("state.kept = 1");
    const command = "mkdir new && echo a > a && echo b > ~/b && mv a new && cat new/a ~/b ~/.npmrc";
    expect(await value(`(await bash("${command}", { check: true })).stdout`)).toBe("a\nb\nfund=false\n");
  },
);

test("commands write in /tmp where it is the home folder, as in a container", { tags: ["slow"] }, (context) => {
  setEnv({ PATH: realPath });
  needs(context, "bwrap");
  const machine = ["--tmpfs", "/tmp", "--dir", "/tmp/app", "--chdir", "/tmp/app", "--bind", packageRoot, packageRoot];
  const code = 'bash("echo a > /tmp/a && mkdir -p ~/.npm/b && cat ~/a")';
  const within = ["bwrap", ...withoutNamespaces, ...machine];
  expect(runCli(["run", "-e", code], { within, env: { ...process.env, HOME: "/tmp" } }).stdout).toBe(
    "[Return Value] a\n",
  );
});

test("a project that holds the user's keys keeps them hidden, and a note says why no file can be made", async () => {
  put(home, { ".ssh/id": "hunter2" });
  const { result, notes } = await open(home).run('(await bash("head .ssh/id 2>/dev/null; mkdir new")).stdout');
  expect([result, notes.join()]).toEqual(["", expect.stringContaining(`entries directly in ${home}`)]);
});

test.runIf(isRoot)("root changes a project that another user owns, as in a container", async () => {
  const root = folder({ a: "old" });
  execFileSync("chown", ["-R", "1000:1000", root]);
  const command = "echo new > a && chmod +x a && cp -p a b && cat b";
  expect(await open(root).value(`(await bash("${command}", { check: true })).stdout`)).toBe("new\n");
});

test("commands have temporary files, and no cache that holds programs on PATH is writable", async () => {
  put(home, { ".m2/wrapper/maven/bin/mvn": "", ".npm/_cacache/old": "" });
  setEnv({ PATH: `${join(home, ".m2/wrapper/maven/bin")}:${process.env.PATH}` });
  const { value } = open();
  const works = (command) => value("(await bash(inputs[0])).ok", { inputs: [command] });
  expect(await works('file=$(mktemp) && echo a > "$file" && cat "$file"')).toBe(true);
  // In its own pass the tests' home folders are not in /tmp.
  expect(await works('file=$(mktemp -p /tmp) && echo a > "$file" && rm "$file"')).toBe(!home.startsWith("/tmp/"));
  await works(`echo new > ~/.npm/_cacache/new; echo new > ~/.m2/wrapper/maven/bin/mvn`);
  expect([text(home, ".npm/_cacache/new"), text(home, ".m2/wrapper/maven/bin/mvn")]).toEqual(["new\n", ""]);
});

test("HOME is the same for one host after another, and shows each its settings without the login", async () => {
  put(home, { ".npmrc": "//host/:_authToken=hunter2\nfund=false\n" });
  const root = folder();
  const code = '(await bash("echo $HOME; cat ~/.npmrc")).stdout';
  const first = open(root);
  const seen = await first.value(code);
  expect(seen).toMatch(/^\S+\nfund=false\n+$/);
  const beside = open(root);
  expect(await beside.value(code)).toContain("fund=false");
  await beside.dispose();
  expect(await first.value(code)).toBe(seen);
  await first.dispose();
  expect(await open(root).value(code)).toBe(seen);
});

test("a language server, SQLite, an install, a service and undo work", { tags: ["slow"] }, async () => {
  await startRegistry([{ name: "lib", version: "1.2.3" }]);
  const root = repository({
    "a.ts": "export const a: string = 1;\n",
    "tsconfig.json": "{}",
    ".gitignore": "node_modules",
  });
  install(root, "TypeScript 7");
  sqliteFile(join(root, "app.db"), "CREATE TABLE t (n); INSERT INTO t VALUES (7)").close();
  const { value, run } = open(root);
  expect(JSON.stringify(await value('code.diagnostics("a.ts")'))).toContain("not assignable");
  expect(await value('db.query("app.db", "SELECT n FROM t")')).toEqual([{ n: 7 }]);
  expect(await value('scripts.install({ lib: "1" })')).toMatchObject({ dependencies: [{ version: "1.2.3" }] });

  const sleep = uniqueSleep();
  const { id } = await value(`scripts.service.start({ command: "${sleep.command}" })`);
  await expect.poll(sleep.running).toBe(1);
  expect(await value(`scripts.service.stop("${id}")`)).toMatchObject({ running: false, exitCode: 143 });
  expect(sleep.running()).toBe(0);

  const head = git(root, "rev-parse", "HEAD");
  const changed = await run('await bash("git rm -q a.ts && git commit -qm gone", { check: true })');
  expect(changed, changed.output).toMatchObject({ status: "ok", confined: true });
  await value("fs.undo()");
  expect([text(root, "a.ts"), git(root, "rev-parse", "HEAD")]).toEqual(["export const a: string = 1;\n", head]);
});

test("a fork works and cannot change the project, and what needs mounts is refused", async () => {
  const { value, root } = open(repository({ a: "old" }));
  const result = await value(`
    const trial = await fork(async () => (await bash("echo new > a; echo > ${root}/planted")).ok);
    const before = await read("a");
    await trial.apply();
    const codeOf = (call) => call.catch((error) => error.code);
    return [trial.value, before, await codeOf(sandbox.create("box")), await codeOf(fork(() => 1, { network: false }))]`);
  expect(result).toEqual([false, "old", "UNSUPPORTED", "UNSUPPORTED"]);
  expect([text(root, "a"), existsSync(join(root, "planted"))]).toEqual(["new\n", false]);
});

test("commands end with the run, and with a host that is killed", async () => {
  const [left, running] = [uniqueSleep(), uniqueSleep()];
  await open().value(`await bash("setsid ${left.command} > /dev/null 2>&1 &")`);
  expect(left.running()).toBe(0);

  const code = `await bash("setsid ${running.command} & wait")`;
  const host = spawn(process.execPath, [cli, "run", "-e", code], { cwd: folder(), stdio: "ignore" });
  onTestFinished(() => void host.kill("SIGKILL"));
  await expect.poll(running.running).toBe(1);
  host.kill("SIGKILL");
  await expect.poll(running.running).toBe(0);
});

test("where the probe fails, runs are unconfined, and a note says why", () => {
  const env = { ...process.env, TMPDIR: join(home, "missing") };
  const { stdout } = runCli(["run", "-e", "1"], { cwd: folder(), env });
  expect(stdout).toMatch(/unconfined.*bwrap cannot start.*Landlock does not work/);
});

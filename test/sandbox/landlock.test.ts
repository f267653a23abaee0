// What is particular to Landlock. The other confinement tests run under it in a pass of .ci/run.
import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { pathWithBrokenBwrap } from "../support/broken-bwrap.js";
import { open, runCli, serve, setEnv, uniqueSleep } from "../support/fixtures.js";
import { cli } from "../support/machine.js";
import { folder, git, put, repository, text } from "../support/project.js";

const gitconfig = text(process.env.HOME, ".gitconfig");
let home = "";

beforeEach((context) => {
  if (process.platform !== "linux") context.skip("only Linux has Landlock");
  home = folder({ ".gitconfig": gitconfig, note: "hunter2" });
  setEnv({ HOME: home, PATH: pathWithBrokenBwrap() });
});

test("a script writes nothing, reads no home, has no TCP and no capabilities, and still needs bash", async () => {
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
  expect(done, done.output).toMatchObject({ confined: true, result: ["EACCES", "EACCES", "0000000000000000", 2] });
  expect([requests, existsSync(join(root, "a"))]).toEqual([0, false]);
  expect((await open({}, { permission: { bash: "deny" } }).run("1")).status).toBe("denied");
});

test("where the rules deny edit, the project is read-only, even in /tmp", async () => {
  const { run, root } = open({ a: "old" }, { permission: { edit: "deny" } });
  const { result, notes } = await run('(await bash("echo ok > $TMPDIR/t; cat a $TMPDIR/t; echo new > a")).stdout');
  expect([result, text(root, "a")]).toEqual(["oldok\n", "old"]);
  expect(notes.join()).toContain("the rules deny edit");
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
  expect(stdout).toMatch(/unconfined.*uid map.*Landlock does not work/);
});

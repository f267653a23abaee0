import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { open, openSdk, runCli, serve, uniqueSleep } from "../support/fixtures.js";
import { cli, library, needs, programs } from "../support/machine.js";
import { folder, put, text } from "../support/project.js";
import { filesIn, recordsOf } from "./records.js";

beforeEach((context) => needs(context, "linux"));

const modes = ["auto", "off"];
const soon = (check) => vi.waitFor(check, 15_000);

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

test("a service started in one run answers a fetch in the next, until it is stopped", async () => {
  const port = await freePort();
  const source = `require("http").createServer((_, r) => r.end(process.env.WORD + process.cwd())).listen(${port}, "127.0.0.1")`;
  const { value, run, root } = open({ "web/server.cjs": source });
  const started = await value(
    `return scripts.service.start({ command: "node server.cjs", cwd: "web", env: { WORD: "in " } }, { ready: { port: ${port} } })`,
  );
  expect(started).toMatchObject({ running: true, exitCode: null });
  const page = `return (await fetch("http://127.0.0.1:${port}")).text()`;
  expect(await value(page)).toBe(`in ${root}/web`);
  expect(await value("return scripts.service.list()")).toEqual([started]);
  const stop = `return scripts.service.stop("${started.id}")`;
  expect((await run(stop, { sessionID: "other" })).error.code).toBe("ENOENT");
  for (let times = 0; times < 2; times++)
    expect(await value(stop)).toEqual({ ...started, running: false, exitCode: 143 });
  expect((await run(page)).error.code).toBe("ECONNREFUSED");
});

test("an ended service keeps its exit code and its output, for a later process too", async () => {
  const sdk = openSdk({}, { sessionID: "s" });
  const { root, sourceRoot } = await sdk.scripts.project();
  put(sourceRoot, { "a.mjs": "console.log(process.argv[2]); console.error(process.cwd()); process.exit(7)" });
  const { id } = await sdk.scripts.service.start("a.mjs", { argv: ["a b"] });
  const ended = await sdk.scripts.service.status(id, { wait: 30_000 });
  expect(ended).toMatchObject({ running: false, exitCode: 7, logTail: `a b\n${root}\n` });
  expect(JSON.parse(text(root, `services/${id}.json`))).toMatchObject({ format: 1, id, running: false, exitCode: 7 });
  await sdk.dispose();
  expect(await openSdk(sdk.worktree, { sessionID: "s" }).scripts.service.status(id)).toEqual(ended);
});

test("what a service leaves in the background ends with it, and its log says so", async () => {
  const { service } = openSdk().scripts;
  const sleep = uniqueSleep();
  const { id } = await service.start({ command: `${sleep.command} &` });
  expect((await service.status(id, { wait: 30_000 })).logTail).toContain("left in the background");
  expect(sleep.running()).toBe(0);
});

test("a leftover with no command line, as one that is just starting, is named all the same", async () => {
  const { service } = openSdk().scripts;
  const nameless = 'mkfifo $TMPDIR/pipe; (exec -a "" cat <>$TMPDIR/pipe) &';
  const { id } = await service.start({ command: `${nameless} until grep -qx cat /proc/$!/comm; do :; done` });
  expect((await service.status(id, { wait: 30_000 })).logTail).toContain("left in the background was ended: cat");
});

test("a session may run 32 services at once", { tags: ["slow"] }, async () => {
  const { service } = openSdk({}, { sandbox: { mode: "off" } }).scripts;
  const starts = await Promise.allSettled(Array.from({ length: 33 }, () => service.start({ command: "sleep 40" })));
  expect(starts.flatMap(({ reason }) => reason?.code ?? [])).toEqual(["LIMIT"]);
});

test("ready finds a text that comes in pieces and colours", async () => {
  const {
    scripts: { service },
    directory,
  } = openSdk();
  const command = "printf 'now \\033[1mrea'; until [ -e go ]; do sleep 0.02; done; printf 'dy\\033[0m'; sleep 30";
  const starting = service.start({ command }, { ready: { log: "now ready" } });
  await expect.poll(() => service.list()).toMatchObject([{ logTail: "now rea" }]);
  put(directory, { go: "" });
  expect(await starting).toMatchObject({
    running: true,
    logTail: "now ready",
  });
});

test("ready throws for an exit, a taken port and a timeout, and leaves nothing running", async () => {
  const { service } = openSdk().scripts;
  const sleep = uniqueSleep();
  await expect(service.start({ command: "echo why; exit 3" }, { ready: { log: "up" } })).rejects.toThrow(
    /code 3.*\nwhy/,
  );
  const port = Number(new URL(await serve(() => {})).port);
  await expect(service.start({ command: sleep.command }, { ready: { port } })).rejects.toMatchObject({
    code: "EADDRINUSE",
  });
  const ready = { port: await freePort(), timeout: 500 };
  await expect(service.start({ command: sleep.command }, { ready })).rejects.toMatchObject({ code: "ETIMEDOUT" });
  expect([sleep.running(), (await service.list()).map(({ running }) => running)]).toEqual([0, [false, false]]);
});

test("a run that is aborted while it waits for a service takes the service along", async () => {
  const sleep = uniqueSleep();
  const controller = new AbortController();
  const code = `await scripts.service.start({ command: "${sleep.command}" }, { ready: { log: "never" } })`;
  const running = open().run(code, { signal: controller.signal });
  await soon(() => expect(sleep.running()).toBe(1));
  controller.abort();
  expect((await running).status).toBe("aborted");
  await soon(() => expect(sleep.running()).toBe(0));
});

test("wrong calls are refused with what to do", { tags: ["slow"] }, async () => {
  const { run } = open({}, { sandbox: { network: false } });
  const start = async (args) => (await run(`await scripts.service.start(${args})`)).output;
  expect(await start('"npm run dev"')).toContain('{ command: "npm run dev" }');
  expect(await start('"node server.mjs"')).toContain('{ command: "node server.mjs" }');
  expect(await start('{ command: "true" }, { ready: { port: 4000 } }')).toContain("sandbox.network is off");
  expect(await start('{ command: "true" }, { argv: ["a"] }')).toContain("argv is for an entry");
  expect(await start('{ command: "true" }, { ready: { timeout: 5 } }')).toContain("nothing to wait for");
  expect(await start('{ command: "true", ready: {} }')).toContain('unknown option "ready"');
  expect(await start('{ command: "true", cwd: "none" }')).toContain("does not exist");
});

test("services are refused off Linux", async () => {
  const { service } = openSdk({}, { sandbox: { mode: "off" } }).scripts;
  const real = Object.getOwnPropertyDescriptor(process, "platform");
  Object.defineProperty(process, "platform", { value: "darwin" });
  onTestFinished(() => Object.defineProperty(process, "platform", real));
  await expect(service.start({ command: "true" })).rejects.toThrow("only on Linux");
});

test("yes as a service leaves a bounded log", { tags: ["slow"] }, async () => {
  const { service } = openSdk().scripts;
  const { id, logPath } = await service.start(
    { command: "yes | head -c 20000000; echo last; yes" },
    { ready: { log: "last" } },
  );
  expect(statSync(logPath).size).toBeLessThanOrEqual(4 * 2 ** 20);
  expect((await service.stop(id)).logTail.length).toBeLessThanOrEqual(4_000);
  expect(readFileSync(logPath, "utf8").slice(0, 40)).toContain("earlier output dropped");
});

test.for(modes)("with mode %s, stop sends TERM to every process, then KILL", { tags: ["slow"] }, async (mode) => {
  const sleep = uniqueSleep();
  const polite = `process.on("SIGTERM", () => setTimeout(() => { console.log("bye"); process.exit() }, 100)); console.log("up"); setTimeout(() => {}, 40000)`;
  const { service } = openSdk({ "polite.cjs": polite }, { sandbox: { mode } }).scripts;
  const ready = { log: "up" };
  const first = await service.start({ command: "node polite.cjs; echo never" }, { ready });
  expect(await service.stop(first.id)).toMatchObject({ running: false, logTail: "up\nbye\n" });
  const second = await service.start({ command: `trap '' TERM; setsid ${sleep.command} & echo up; wait` }, { ready });
  expect(await service.stop(second.id)).toMatchObject({ running: false, exitCode: 137 });
  expect(sleep.running()).toBe(0);
});

test("endSession stops only its own services, and dispose the rest", { tags: ["slow"] }, async () => {
  const { value, endSession, dispose } = open();
  const sleeps = { a: uniqueSleep(), b: uniqueSleep() };
  for (const [sessionID, { command }] of Object.entries(sleeps))
    await value(`await scripts.service.start({ command: "${command}" })`, { sessionID });
  await soon(() => expect([sleeps.a.running(), sleeps.b.running()]).toEqual([1, 1]));
  await endSession("a");
  expect([sleeps.a.running(), sleeps.b.running()]).toEqual([0, 1]);
  await dispose();
  expect(sleeps.b.running()).toBe(0);
});

function startHost(root, mode, command, rest, program = process.execPath) {
  const source = `const { createCodeMode } = await import(${JSON.stringify(library)});
    const codeMode = createCodeMode({ directory: ".", sandbox: { mode: "${mode}" } });
    const run = await codeMode.run('await scripts.service.start({ command: "setsid ${command} & echo up; yes" }, { ready: { log: "up" } })');
    console.log(run.status); ${rest}`;
  const host = spawn(program, ["--input-type=module", "-e", source], {
    cwd: root,
    stdio: ["pipe", "pipe", "inherit"],
  });
  onTestFinished(() => host.kill("SIGKILL"));
  return host;
}

test.for(modes)("with mode %s, a service dies with a host that is killed", { tags: ["slow"] }, async (mode) => {
  const [sleep, root] = [uniqueSleep(), folder()];
  const host = startHost(root, mode, sleep.command, "process.stdin.resume()");
  expect(String(await once(host.stdout, "data"))).toBe("ok\n");
  await soon(() => expect(sleep.running()).toBe(1));
  host.kill("SIGKILL");
  await soon(() => expect(sleep.running()).toBe(0));
  const { service } = openSdk(root, { sessionID: "default" }).scripts;
  await soon(async () => expect(await service.list()).toMatchObject([{ running: false, exitCode: null }]));
});

test.for(modes)("with mode %s, a service does not keep an idle program alive", { tags: ["slow"] }, async (mode) => {
  const sleep = uniqueSleep();
  const host = startHost(folder(), mode, sleep.command, "");
  const [output, [code]] = await Promise.all([once(host.stdout, "data"), once(host, "exit")]);
  expect([String(output), code]).toEqual(["ok\n", 0]);
  await soon(() => expect(sleep.running()).toBe(0));
});

test.for(modes)(
  "with mode %s, another process of the same session sees a service and can stop it",
  { tags: ["slow"] },
  async (mode) => {
    const sleep = uniqueSleep();
    const sdk = openSdk({}, { sessionID: "s", sandbox: { mode } });
    const { id } = await sdk.scripts.service.start({ command: sleep.command });
    const code = `return [(await scripts.service.status("${id}")).running, (await scripts.service.stop("${id}")).running]`;
    const { stdout } = await promisify(execFile)(process.execPath, [
      cli,
      "run",
      "--json",
      "--dir",
      sdk.worktree,
      "--session",
      "s",
      "-e",
      code,
    ]);
    expect([JSON.parse(stdout).result, sleep.running()]).toEqual([[true, false], 0]);
    expect((await sdk.scripts.service.status(id)).exitCode).toBe(143);
  },
);

test("on Bun too, a service does not keep an idle program alive", { tags: ["slow"] }, async (context) => {
  needs(context, "bun");
  const sleep = uniqueSleep();
  const host = startHost(folder(), "auto", sleep.command, "", programs.bun);
  const [output, [code]] = await Promise.all([once(host.stdout, "data"), once(host, "exit")]);
  expect([String(output), code]).toEqual(["ok\n", 0]);
  await soon(() => expect(sleep.running()).toBe(0));
});

test("jobs clean stops a service that is left in a job which nobody has", async () => {
  const sleep = uniqueSleep();
  const sdk = openSdk();
  await sdk.scripts.service.start({ command: sleep.command });
  rmSync(recordsOf(sdk.worktree, "jobs", basename(await sdk.job.dir()), "owners"), { recursive: true });
  const { stdout, code } = await promisify(execFile)(process.execPath, [
    cli,
    "jobs",
    "clean",
    "--dir",
    sdk.worktree,
  ]).catch((error) => error);
  expect([stdout, code, sleep.running()]).toEqual([expect.stringContaining("  removed"), undefined, 0]);
});

test("neither a stale record nor one in services/ leads to a signal", async (context) => {
  needs(context, "bwrap");
  const bystander = spawn("sleep", ["40"]);
  onTestFinished(() => bystander.kill());
  const first = openSdk({}, { sessionID: "s" });
  const { id } = await first.scripts.service.start({ command: "true" });
  const { root } = await first.scripts.project();
  const [file] = filesIn(recordsOf(first.worktree, "jobs", basename(await first.job.dir()), "services"));
  await first.dispose();
  // As if the host had died, and the system had given the id to another process.
  const record = JSON.parse(readFileSync(file, "utf8"));
  const stale = { ...record, exitCode: null, confined: false, root: { ...record.root, pid: bystander.pid } };
  writeFileSync(file, JSON.stringify(stale));
  writeFileSync(join(root, "services/planted.json"), JSON.stringify({ ...stale, id: "planted", pid: bystander.pid }));

  const second = openSdk(first.worktree, { sessionID: "s" });
  expect(await second.scripts.service.list()).toMatchObject([{ id, running: false }]);
  await second.scripts.service.stop(id);
  await expect(second.scripts.service.stop("planted")).rejects.toMatchObject({ code: "ENOENT" });
  await second.dispose();
  expect(runCli(["jobs", "clean", "--dir", first.worktree]).stdout).toContain("removed");
  bystander.kill("SIGUSR2");
  expect((await once(bystander, "exit"))[1]).toBe("SIGUSR2");
});

test("logs gives each part of the output once, whole characters only, to a later host too", {
  tags: ["slow"],
}, async () => {
  const first = openSdk({}, { sessionID: "s" });
  const command = String.raw`printf '\033[31mone\033[0m\n\303'; until [ -e go ]; do sleep 0.05; done; printf '\251 two\n'`;
  const { id } = await first.scripts.service.start({ command }, { ready: { log: "one" } });
  expect([await first.scripts.service.logs(id), await first.scripts.service.logs(id)]).toEqual(["one\n", ""]);
  put(first.worktree, { go: "" });
  await first.scripts.service.status(id, { wait: 15_000 });
  await first.dispose();
  const { logs } = openSdk(first.worktree, { sessionID: "s" }).scripts.service;
  expect([await logs(id), await logs(id)]).toEqual(["é two\n", ""]);
  await expect(logs("other")).rejects.toThrow("no service with that id");
});

test("logs keeps its place when the log is cut, and says when output was dropped", { tags: ["slow"] }, async () => {
  const { scripts, worktree } = openSdk();
  const step = (name, lines) =>
    `until [ -e ${name} ]; do sleep 0.05; done; yes 123456789 | head -${lines}; echo ${name}`;
  const { id } = await scripts.service.start({
    command: [step("a", 400_000), step("b", 50_000), step("c", 600_000)].join(";"),
  });
  const printedIn = async (name) => {
    put(worktree, { [name]: "" });
    await soon(async () => expect((await scripts.service.status(id)).logTail).toContain(name));
    return scripts.service.logs(id);
  };
  expect((await printedIn("a")).length).toBe(4_000_002);
  expect((await printedIn("b")).length).toBe(500_002);
  expect((await printedIn("c")).slice(0, 44)).toBe("... [earlier output dropped] ...\n123456789\n1");
});

test("code-mode run --session says that a service ends with the command", { tags: ["slow"] }, () => {
  const sleep = uniqueSleep();
  const start = `const { id } = await scripts.service.start({ command: "${sleep.command}" });`;
  const run = (code) => runCli(["run", "--dir", folder(), "--session", "s", "-e", code]).stdout;
  expect(run(start)).toContain(`[Note] A service ends with this command, even under --session: ${sleep.command}`);
  expect(run(`${start} await scripts.service.stop(id); return "stopped"`)).toMatch(/stopped"?\n$/);
  expect(sleep.running()).toBe(0);
});

test("stopping another host's service waits for that host's last record", { tags: ["slow"] }, async () => {
  const owner = openSdk({}, { sessionID: "s" });
  const { id } = await owner.scripts.service.start({ command: uniqueSleep().command });
  const other = openSdk(owner.worktree, { sessionID: "s" });
  expect(await other.scripts.service.stop(id)).toMatchObject({ running: false, exitCode: 143 });
});

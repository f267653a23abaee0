import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { open, openSdk, runCli, setEnv, uniqueSleep } from "../support/fixtures.js";
import { cli, needs, programs } from "../support/machine.js";
import { folder, git, put, repository, text, tree } from "../support/project.js";
import { filesIn, recordsOf } from "./records.js";

const dir = "return job.dir()";
const slug = (path) => basename(path).slice(20);

test.for([
  ["  Fix: the Bug #12! ", "fix_the_bug_12"],
  ["../../etc", "etc"],
  ["Größe ändern 日本", "größe_ändern_日本"],
  ["日".repeat(50), "日".repeat(33)],
  [`${"a".repeat(99)} b`, "a".repeat(99)],
  ["?!", "untitled"],
])("the title %j gives the slug %j", async ([title, expected]) => {
  const { value, root } = open();
  const path = await value(dir, { title });
  expect(path).toBe(join(root, ".agents/jobs", basename(path)));
  expect(slug(path)).toBe(expected);
});

test("a job is named in UTC, and a name that is taken gets _2", async () => {
  setEnv({ TZ: "Asia/Tokyo" });
  vi.useFakeTimers({ toFake: ["Date"], now: Date.UTC(2030, 0, 2, 23, 4, 5) });
  onTestFinished(() => vi.useRealTimers());
  const root = folder({ ".agents/jobs/2030-01-02_23-04-05_same/planted": "" });
  const { value } = open(root);
  expect(basename(await value(dir, { sessionID: "a", title: "same" }))).toBe("2030-01-02_23-04-05_same_2");
  expect(basename(await value(dir, { sessionID: "b", title: "same" }))).toBe("2030-01-02_23-04-05_same_3");
});

test("a renamed session keeps its job, also in a new instance", async () => {
  const first = open();
  const path = await first.value(dir, { sessionID: "a", title: "one" });
  expect(await first.value(dir, { sessionID: "a", title: "two" })).toBe(path);
  await first.dispose();
  expect(await open(first.root).value(dir, { sessionID: "a", title: "three" })).toBe(path);
});

test("a session takes the newest free job with its slug, but not the state that went with it", {
  tags: ["slow"],
}, async () => {
  const first = open();
  const older = await first.value(`state.mine = 1; ${dir}`, { sessionID: "a", title: "task" });
  const newer = await first.value(`state.mine = 2; ${dir}`, { sessionID: "b", title: "task" });
  await first.value(dir, { sessionID: "c", title: "task 2" });
  expect(newer).not.toBe(older);
  await first.dispose();
  const { value } = open(first.root);
  const both = "return [await job.dir(), state.mine]";
  expect(await value(both, { sessionID: "d", title: "Task" })).toEqual([newer, undefined]);
  expect(await value(both, { sessionID: "e", title: "Task" })).toEqual([older, undefined]);
  expect([older, newer]).not.toContain(await value(dir, { sessionID: "f", title: "Task" }));
});

test("a resumed session has its job in use before it asks for it", { tags: ["slow"] }, async () => {
  const first = open();
  const path = await first.value(dir, { sessionID: "a", title: "task" });
  await first.dispose();
  const { value } = open(first.root);
  await value("1", { sessionID: "a" });
  expect(await value(dir, { sessionID: "b", title: "task" })).not.toBe(path);
});

test("processes that ask at once get one job", { tags: ["slow"] }, async () => {
  const root = folder();
  const code = `await write("here-" + crypto.randomUUID(), "");
    while ((await glob("here-*")).length < 3) await new Promise((resolve) => setTimeout(resolve, 5));
    ${dir}`;
  const ask = () => promisify(execFile)(process.execPath, [cli, "run", "--dir", root, "--session", "s", "-e", code]);
  const outputs = await Promise.all([ask(), ask(), ask()]);
  expect(new Set(outputs.map(({ stdout }) => /\S+_s\b/.exec(stdout)[0])).size).toBe(1);
  expect(readdirSync(join(root, ".agents/jobs"))).toHaveLength(2);
});

test.for([{}, { ".agents/jobs/.gitignore": "# nothing\n" }])("git status stays clean with %j", async (files) => {
  const root = repository({ ".gitignore": "dist\n", ...files });
  await open(root).value("await scripts.project()");
  expect(git(root, "status", "--porcelain")).toBe("");
  expect(text(root, ".gitignore")).toBe("dist\n");
});

test("looking, and calls that are refused, create nothing", async (context) => {
  needs(context, "bwrap");
  const { value, root } = open();
  const result = await value(`
    const refused = [scripts.run("no.mjs"), scripts.install({ a: "file:x" }), sandbox.open("x"), sandbox.create("X"), scripts.service.stop("x")];
    const codes = await Promise.all(refused.map((call) => call.catch((error) => error.code)));
    return [await sandbox.list(), await scripts.service.list(), await job.cleanup(), codes];`);
  expect(result).toEqual([[], [], undefined, ["ENOENT", "INVALID_ARGUMENT", "ENOENT", "INVALID_ARGUMENT", "ENOENT"]]);
  expect(readdirSync(root)).toEqual([]);
  expect(existsSync(recordsOf(root, "jobs"))).toBe(false);
});

test("a job that came with a clone is not taken, trusted or cleaned", { tags: ["slow"] }, async () => {
  const source = open();
  const name = basename(await source.value(`state.a = 1; await scripts.project(); ${dir}`));
  git(source.root, "init", "-q");
  git(source.root, "add", "-f", ".");
  git(source.root, "commit", "-qm", "jobs");
  const root = folder();
  git(root, "clone", "-q", source.root, ".");
  const clone = open(root);
  const [path, kept] = await clone.value("return [await job.dir(), state.a]");
  expect([basename(path) === name, kept]).toEqual([false, undefined]);
  await clone.dispose();
  expect(runCli(["jobs", "clean", "--dir", root]).stdout).toContain(`${name}  not in your records`);
  expect(git(root, "status", "--porcelain")).toBe("");
});

test.for([".agents", ".agents/jobs"])("a link at %s is refused, and nothing is written through it", async (place) => {
  const [root, outside] = [folder(), folder()];
  mkdirSync(join(root, place, ".."), { recursive: true });
  symlinkSync(outside, join(root, place));
  expect((await open(root).run(dir)).error.message).toContain("symbolic link");
  expect(readdirSync(outside)).toEqual([]);
});

test("links planted in a job are not written through, and clean-up leaves their targets", async () => {
  const outside = folder({ precious: "mine", "inner/file": "mine" });
  const before = tree(outside);
  const sdk = openSdk();
  const { root, sourceRoot } = await sdk.scripts.project();
  put(sourceRoot, { "a.mjs": "" });
  rmSync(join(root, "AGENTS.md"));
  symlinkSync(join(outside, "precious"), join(root, "AGENTS.md"));
  await sdk.scripts.project();
  rmSync(join(root, "logs"), { recursive: true });
  symlinkSync(join(outside, "inner"), join(root, "logs"));
  await expect(sdk.scripts.run("a.mjs")).rejects.toThrow("symbolic link");
  await expect(sdk.scripts.service.start("a.mjs")).rejects.toThrow("symbolic link");
  await sdk.job.cleanup();
  expect(existsSync(root)).toBe(false);

  const path = await sdk.job.dir();
  rmSync(path, { recursive: true });
  symlinkSync(outside, path);
  await expect(sdk.scripts.project()).rejects.toThrow("symbolic link");
  await sdk.job.cleanup();
  expect(tree(outside)).toEqual(before);
});

test("cleanup stops the services and removes even closed folders and odd names", async () => {
  const sdk = openSdk();
  const sleep = uniqueSleep();
  await sdk.scripts.service.start({ command: sleep.command });
  const path = await sdk.job.dir();
  await sdk.bash("mkdir -p closed/$'\\xff' && touch closed/$'\\xff'/a && chmod -R 500 closed", {
    cwd: path,
    check: true,
  });
  await sdk.job.cleanup();
  expect([sleep.running(), readdirSync(join(path, ".."))]).toEqual([0, [".gitignore"]]);
  expect(await sdk.scripts.service.list()).toEqual([]);
  expect(existsSync(await sdk.job.dir())).toBe(true);
});

test("a job outlives its session, and comes back empty after git clean", async () => {
  const { value, endSession, root } = open(repository());
  const path = await value(dir);
  git(root, "clean", "-xfdq");
  expect(await value(dir)).toBe(path);
  await endSession("default");
  expect([existsSync(path), git(root, "status", "--porcelain")]).toEqual([true, ""]);
});

test("code-mode jobs lists age, size and services, and clean spares what is in use", { tags: ["slow"] }, async () => {
  const { value, endSession, dispose, root } = open();
  const jobs = (...args) => runCli(["jobs", ...args, "--dir", root]);
  expect(jobs().stdout).toBe("This project has no jobs.\n");
  const sleep = uniqueSleep();
  const busy = await value(`await scripts.service.start({ command: "${sleep.command}" }); ${dir}`, {
    sessionID: "busy",
  });
  const idle = await value(dir, { sessionID: "idle" });
  put(idle, { big: "x".repeat(5 * 1024) });
  await endSession("idle");
  expect(jobs().stdout).toMatch(
    new RegExp(
      `_idle  \\d+ s old  5 KiB  0 services running\n.*_busy .* 1 service running  in use\n  service-\\w+  ${sleep.command}\n$`,
    ),
  );
  expect(jobs("clean").stdout).toMatch(/_idle {2}removed\n.*_busy {2}kept/);
  expect(runCli(["run", "--dir", root, "--session", "busy", "-e", "await job.cleanup()"]).stdout).toContain(
    "using the job",
  );
  expect([existsSync(idle), existsSync(busy), sleep.running()]).toEqual([false, true, 1]);
  await dispose();
  expect([jobs("clean").status, existsSync(busy), jobs("tidy").status]).toEqual([0, false, 2]);
});

test("state saved under Node is found under Bun, and the other way round", { tags: ["slow"] }, async (context) => {
  needs(context, "bun");
  const root = folder();
  const run = async (program, code) => {
    const args = [cli, "run", "--json", "--dir", root, "--session", "s", "-e", code];
    return JSON.parse((await promisify(execFile)(program, args)).stdout).result;
  };
  await run(process.execPath, "state.map = new Map([[1, new Date(5)]]); state.twice = (n) => 2 * n;");
  expect(await run(programs.bun, "state.set = new Set([7]); return state.twice(+state.map.get(1))")).toBe(10);
  expect(await run(process.execPath, "return state.set.has(7)")).toBe(true);
  expect(readdirSync(root)).toEqual([]);
});

test.for([
  ["is damaged", (data) => data.subarray(0, -3)],
  [
    "is of a newer format",
    (data) => Buffer.from(data.toString("latin1").replace('"format":1', '"format":2'), "latin1"),
  ],
])("a state file that %s is set aside and named, never overwritten", async ([why, spoil]) => {
  const first = open();
  await first.value("state.a = 'the first value'");
  await first.dispose();
  const [file] = filesIn(recordsOf(first.root, "state"));
  const spoilt = spoil(readFileSync(file));
  writeFileSync(file, spoilt);
  const run = await open(first.root).run("state.b = 2; return Object.keys(state)");
  const aside = filesIn(recordsOf(first.root, "state")).find((other) => other !== file);
  expect(run.result).toEqual(["b"]);
  expect(run.notes.join()).toContain(`${why}, and was set aside as ${aside}`);
  expect(readFileSync(aside)).toEqual(spoilt);
});

test("with persistState off, state stays in memory", { tags: ["slow"] }, async () => {
  const first = open({}, { persistState: false });
  await first.value("state.a = 1");
  expect(await first.value("return state.a")).toBe(1);
  expect(await open(first.root).value("return state.a")).toBeUndefined();
});

test("every record carries its format, and a link of a newer one is kept", { tags: ["slow"] }, async (context) => {
  needs(context, "bwrap");
  const { value, dispose, root } = open();
  const path = await value(`await sandbox.create("a"); await scripts.service.start({ command: "true" }); ${dir}`);
  const records = readdirSync(recordsOf(root), { recursive: true }).filter((name) =>
    /^(jobs|sessions).*\.json$/.test(name),
  );
  expect(records.map((name) => JSON.parse(text(recordsOf(root), name)).format)).toEqual([1, 1, 1, 1, 1]);
  await dispose();
  const [link] = filesIn(recordsOf(root, "sessions"));
  writeFileSync(link, '{"format":2}');
  expect(await open(root).value(dir)).toBe(path);
  expect(filesIn(recordsOf(root, "sessions")).map((file) => readFileSync(file, "utf8"))).toContain('{"format":2}');
});

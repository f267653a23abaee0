import { existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import { descendants, processes, runCli } from "../support/fixtures.js";
import { library, needs, programs, runtimes } from "../support/machine.js";
import { folder, repository, text, tree } from "../support/project.js";
import { forkFolders, kinds, openWith, optionsFor } from "./kinds.js";

const project = () => repository({ a: "one\n", gone: "x\n" });

test("a returned fork prints as its value, its changes and a line that applies it", async (context) => {
  const { run, value, root } = openWith(context, "overlay", project());
  const before = tree(root);
  const { output } = await run(`fork(() => bash("echo two >> a; rm gone; touch new; echo passed"))`);
  expect(output).toMatch(/passed\n+\[Fork \w+\] 3 files, not applied: .*a.*gone.*new.*\nTo apply: /);
  expect(tree(root)).toEqual(before);
  await value(/To apply: (.*)/.exec(output)[1]);
  expect([text(root, "a"), await value("fork.list()")]).toEqual(["one\ntwo\n", []]);
  const several = await run(`Promise.all([fork(async () => "idle"), fork(async () => void (await write("b", "")))])`);
  expect(several.output).toMatch(/\[0\]\nidle\n\[Fork \w+\] no changes\n\[1\]\n\[Fork \w+\] 1 file, not applied/);
});

test("a body that throws leaves no fork, and its error is the script's", async (context) => {
  const { run, value } = openWith(context, "overlay", project());
  const { error } = await run(`await fork(async () => { await write("a", ""); throw new Error("mine"); })`);
  expect([error.message, await value("fork.list()")]).toEqual(["mine", []]);
  await expect.poll(forkFolders).toEqual([]);
});

test("eight bodies run at once, and the rest wait", async (context) => {
  const { value } = openWith(context, "overlay", project(), { timeout: 50_000 });
  const seen = await value(`
    let running = 0, most = 0, onEighth;
    // Forks are made in turn, so a ninth body that was on its way would begin before these two were made.
    const later = new Promise((resolve) => (onEighth = resolve)).then(() => fork()).then(() => fork());
    const all = await Promise.all(Array.from({ length: 11 }, () => fork(async () => {
      most = Math.max(most, ++running);
      if (running === 8) onEighth();
      await later;
      running--;
    })));
    return [most, all.length];`);
  expect(seen).toEqual([8, 11]);
});

test(
  "a session keeps 32 forks that have changes, and only those without any make room",
  { tags: ["slow"] },
  async (context) => {
    const { run, value } = openWith(context, "overlay", project(), { timeout: 100_000 });
    const make = (n) => `for (let n = 0; n < ${n}; n++) await fork(() => write("a", String(n)));`;
    await value(`state.idle = (await fork(async () => {})).id; ${make(32)}`);
    const kept = await value("fork.list()");
    expect([kept.length, kept.includes(await value("state.idle"))]).toEqual([32, false]);
    expect((await run(make(1))).error).toMatchObject({ code: "LIMIT", message: expect.stringContaining("32 forks") });
    expect(await value("fork.list()")).toEqual(kept);
    await value(`await (await fork.open("${kept[0]}")).discard(); ${make(1)}`);
  },
  120_000,
);

test("a fork is its session's alone, and goes with it", async (context) => {
  const { run, value, endSession } = openWith(context, "overlay", project());
  const id = await value(`(await fork(() => write("a", ""))).id`, { sessionID: "first" });
  expect((await run(`fork.open("${id}")`, { sessionID: "second" })).error.code).toBe("ENOENT");
  expect(forkFolders()).toHaveLength(1);
  await endSession("first");
  expect([forkFolders(), processes().filter(({ command }) => command.includes(id))]).toEqual([[], []]);
});

test("bad arguments are refused with the way to write them, and leave the fork as it was", async (context) => {
  const { value } = openWith(context, "overlay", project());
  const [codes, changes] = await value(`
    const trial = await fork(() => write("a", ""));
    const calls = [
      () => fork("npm test"), () => fork({}, async () => {}), () => fork(async () => {}, { net: false }), () => fork.open(7),
      () => trial.apply({ paths: [] }), () => trial.apply({ paths: ["../a"] }), () => trial.apply({ paths: ["*.js"] }), () => fork.open("none"),
    ];
    const codes = [];
    for (const call of calls) codes.push(await call().then(() => "ok", (error) => error.code));
    return [codes, await trial.changes()];`);
  expect(codes).toEqual([...Array(6).fill("INVALID_ARGUMENT"), "ENOENT", "ENOENT"]);
  expect(changes).toEqual([{ path: "a", kind: "modified", added: 0, removed: 1 }]);
});

test("a project that is too large to copy is refused before anything is copied", async (context) => {
  const root = folder({ ".gitignore": "sparse\n" });
  await execa("git", ["init", "-q"], { cwd: root });
  await execa("truncate", ["--size=4097M", join(root, "sparse")]);
  const { error } = await openWith(context, "copy", root).run("await fork()");
  expect(error).toMatchObject({ code: "LIMIT", message: expect.stringContaining("4096 MiB") });
  await expect.poll(forkFolders).toEqual([]);
});

describe.for(runtimes)("on $runtime", ({ runtime, tags }) => {
  test.for(kinds)(
    "%s: neither a fork nor its processes outlive a host that is killed",
    { tags },
    async (kind, context) => {
      if (runtime === "bun") needs(context, "bun");
      const root = project();
      const options = { directory: root, ...optionsFor(context, kind) };
      const script = `await fork(async () => { await write("a", "fork"); await bash("mkdir -p closed/in; chmod 500 closed; touch $TMPDIR/ready; sleep 45"); })`;
      const program = `const { createCodeMode } = await import(${JSON.stringify(library)});
      await createCodeMode(${JSON.stringify(options)}).run(${JSON.stringify(script)});`;
      const main = join(folder({ "main.mjs": program }), "main.mjs");
      const host = execa(runtime === "bun" ? programs.bun : process.execPath, [main], { reject: false });
      onTestFinished(() => void host.kill("SIGKILL"));
      await expect.poll(() => forkFolders().some((each) => existsSync(join(each, "tmp/ready")))).toBe(true);
      const started = new Set(descendants(host.pid).map(({ pid }) => pid));
      host.kill("SIGKILL");
      await expect.poll(() => [forkFolders(), processes().filter(({ pid }) => started.has(pid))]).toEqual([[], []]);
      expect(text(root, "a")).toBe("one\n");
    },
  );
});

test("the command line says that a returned fork cannot be applied later", () => {
  const { stdout } = runCli(["run", "-e", 'fork(() => write("b", "1"))'], { cwd: repository({ a: "" }) });
  expect(stdout).toContain("A fork ends with this command");
});

import { existsSync, lstatSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, test } from "vitest";
import { identityOf } from "../../src/core/pin.js";
import { runProgram } from "../../src/sandbox/launcher.js";
import { findProgram, minimalMounts } from "../../src/sandbox/machine.js";
import { open, openSdk, serve, setEnv, uniqueSleep } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, put, repository, text, tree } from "../support/project.js";

beforeEach((context) => needs(context, "bwrap"));

async function withBox(files = {}, options = {}) {
  const sdk = openSdk(files, options);
  const box = await sdk.sandbox.create("box");
  return { sdk, box, sandbox: sdk.sandbox, root: sdk.worktree, home: join(await sdk.job.dir(), "sandboxes/box") };
}
const at = (path) => ({ sandbox: "box", path });

test("a sandbox writes /sandbox and /home, reads /workspace, and has none of the host's environment", async () => {
  setEnv({ HOST_SECRET: "hidden" });
  const { box, home, root } = await withBox({ "a.txt": "project" });
  const { stdout } = await box.bash("echo 1 > one; echo 2 > ~/two; echo 3 > /tmp/three; pwd; cat /workspace/a.txt");
  expect(stdout).toBe("/sandbox\nproject");
  expect([text(home, "sandbox/one"), await box.read("/home/two"), await box.read("/tmp/three")]).toEqual([
    "1\n",
    "2\n",
    "3\n",
  ]);
  expect((await box.bash("echo x > /workspace/a.txt")).stderr).toContain("Read-only");
  await expect(box.write("/workspace/a.txt", "x")).rejects.toMatchObject({ code: "EROFS" });
  const { stdout: environment } = await box.bash("env; cat /proc/*/environ");
  expect(environment).toContain("PATH=");
  expect(environment).not.toContain("hidden");
  expect((await box.bash(`ls -A /workspace/.agents/jobs; cat ${root}/a.txt`)).stdout).toBe("");
});

test("its read, write, edit, glob, grep and bash take what the SDK's own do", async () => {
  const { value } = open(repository({ "src/p.ts": "needle" }));
  const result = await value(`
    const box = await sandbox.create("box");
    await box.write("d/a.txt", "one\\r\\nneedle\\r\\n");
    const edited = await box.edit("d/a.txt", "one\\nneedle", "two\\nneedle");
    return [edited, await box.read("d/a.txt", { endLine: 1 }), await box.glob("**/*"), await box.grep(/ne+dle$/),
      await box.glob("/workspace/**/*.ts"), (await box.bash\`echo \${"a $(b)"}\`).stdout,
      (await box.bash("cat; echo $A $PWD", { input: "in ", env: { A: "1" }, cwd: "d" })).stdout];`);
  expect(result).toEqual([
    { filePath: "d/a.txt", occurrences: 1 },
    "two",
    ["d/a.txt"],
    [{ file: "d/a.txt", line: 2, content: "needle" }],
    ["/workspace/src/p.ts"],
    "a $(b)\n",
    "in 1 /sandbox/d\n",
  ]);
});

test("there is no network unless asked for, and nothing that a sandbox or a command writes changes that", {
  tags: ["slow"],
}, async () => {
  const url = await serve((_, response) => response.end("reached"));
  const probe = `node -e 'fetch("${url}").then((r) => r.text()).then(console.log, () => {})'`;
  const { sandbox, box, home, root } = await withBox();
  expect((await (await sandbox.create("online", { network: true })).bash(probe)).stdout).toBe("reached\n");
  expect((await box.bash(probe)).stdout).toBe("");
  expect(readdirSync(home)).toEqual(["home", "sandbox", "tmp"]);
  const { run } = open(root);
  await run(`await sandbox.create("a")`);
  const again = await run(`return (await (await sandbox.create("a", { network: true })).bash(inputs[0])).stdout`, {
    inputs: [probe],
  });
  expect([again.result, again.notes.join()]).toEqual(["", expect.stringContaining("already exists")]);
  const offline = openSdk({}, { sandbox: { network: false } });
  await expect(offline.sandbox.create("a", { network: true })).rejects.toMatchObject({ code: "DENIED" });
});

test("no call follows a link or a path out of a sandbox", async () => {
  const outside = folder({ secret: "hidden" });
  const { box, sandbox, root } = await withBox({ "a.txt": "project" });
  const before = tree(outside);
  await box.bash(
    `ln -s ${outside} out; ln -s ../../../../../.. up; ln -s /workspace/a.txt project; ln -s /home in; ln -s /etc etc; echo x > x`,
  );
  for (const call of [
    () => box.read("out/secret"),
    () => box.read("up/a.txt"),
    () => box.read("/etc/passwd"),
    () => box.read("etc/passwd"),
    () => box.read("../x"),
    () => box.write("out/new", ""),
    () => box.edit("out/secret", "hidden", ""),
    () => box.glob("out/*"),
    () => box.grep("hidden", { path: "out" }),
    () => box.bash("ls", { cwd: "out" }),
    () => box.glob("/workspace/.agents/jobs/**"),
    () => sandbox.copy(at("out/secret"), "stolen"),
    () => sandbox.copy("a.txt", at("out/new")),
  ])
    await expect(call(), String(call)).rejects.toMatchObject({ code: "DENIED" });
  await expect(box.write("project", "")).rejects.toMatchObject({ code: "EROFS" });
  expect(await box.grep("hidden")).toEqual([]);
  await box.write("in/b", "inside");
  expect(await box.read("/home/b")).toBe("inside");
  await sandbox.copy(at("."), "copied");
  expect(lstatSync(join(root, "copied/out")).isSymbolicLink()).toBe(true);
  await expect(sandbox.copy("copied/etc/passwd", at("s"))).rejects.toThrow("outside the project");
  expect(tree(outside)).toEqual(before);
});

test.for(["home", ".", ".."])(
  "a link in the place of the sandbox's folder %s is not mounted or emptied",
  async (part) => {
    const outside = folder({ secret: "", "box/home/secret": "" });
    const before = tree(outside);
    const { box, sandbox, home } = await withBox();
    rmSync(join(home, part), { recursive: true });
    symlinkSync(outside, join(home, part));
    await expect(box.bash("rm /home/secret")).rejects.toThrow(/symbolic link|no sandbox named/);
    await sandbox.delete("box").catch(() => {});
    expect(tree(outside)).toEqual(before);
  },
);

test("nothing runs when a mount's source was swapped after it had been checked", async () => {
  const root = folder({ "real/a": "", "other/b": "" });
  const source = join(root, "real");
  const mount = { kind: "read", path: "/data", source, identity: identityOf(source) };
  const confinement = {
    enforcer: { name: "bwrap", program: [findProgram("bwrap")], hasMounts: true, isolates: true },
    profile: { mounts: [...minimalMounts(), mount], secrets: [], network: false },
  };
  const list = () => runProgram(["/bin/ls", "/data"], { confinement, cwd: "/", env: {}, maxBytes: 100 });
  expect(String((await list()).stdout)).toBe("a\n");
  rmSync(source, { recursive: true });
  symlinkSync("other", source);
  expect(await list()).toMatchObject({ exitCode: 125, stdout: Buffer.alloc(0) });
});

test("/workspace does not show what the read rules and a denied shell hide", async () => {
  const permission = { read: { "secret*": "deny" }, bash: { "*": "deny", "cat *": "allow" } };
  const { run } = open(repository({ "secret.txt": "hidden", "secrets/a": "hidden", "open.txt": "shown" }), {
    permission,
  });
  const result = await run(`
    const box = await sandbox.create("box");
    await sandbox.copy(".", { sandbox: "box", path: "." });
    return [(await box.bash("cat /workspace/secret.txt open.txt")).stdout, await box.read("/workspace/open.txt"),
      await box.read("/workspace/secret.txt").catch((error) => error.code),
      await sandbox.copy("secret.txt", { sandbox: "box", path: "s" }).catch((error) => error.code),
      await box.grep("hidden", { path: "/workspace" }), await box.glob("*.txt"), await box.glob(".git/objects/**")];`);
  expect(result.result, result.output).toEqual(["shown", "shown", "DENIED", "DENIED", [], ["open.txt"], []]);
  expect(result.notes.join()).toMatch(/copy left out.*secret\.txt.*\/workspace is empty/);
});

test("copying into the project asks edit and can be undone, while the sandbox's own files ask nothing", async () => {
  const denied = await withBox({}, { permission: { edit: "deny" } });
  await denied.box.write("a", "new");
  await expect(denied.sandbox.copy(at("a"), "a")).rejects.toMatchObject({ code: "DENIED" });
  const { sdk, box, sandbox, root } = await withBox({ a: "old" });
  await box.write("a", "new");
  await sandbox.copy(at("a"), "a");
  expect(text(root, "a")).toBe("new");
  await sdk.fs.undo();
  const failing = sdk.fs.transaction(() => sandbox.copy(at("a"), "a").then(() => Promise.reject(new Error("no"))));
  await expect(failing).rejects.toThrow("no");
  expect(text(root, "a")).toBe("old");
});

test("copy works between sandboxes, and never takes or makes .agents/jobs", async () => {
  const { box, sandbox, root } = await withBox({ "a/b.txt": "b", ".agents/skills/s": "" });
  const other = await sandbox.create("other");
  await sandbox.copy(".", at("."));
  await sandbox.copy(at("."), { sandbox: "other", path: "x" });
  expect((await other.bash("find . -type f | sort")).stdout).toBe("./x/.agents/skills/s\n./x/a/b.txt\n");
  await box.write(".agents/jobs/planted", "");
  await sandbox.copy(at("."), ".");
  await expect(sandbox.copy(at(".agents/jobs"), ".agents/jobs")).rejects.toMatchObject({ code: "DENIED" });
  await expect(sandbox.copy(".agents/jobs", at("j"))).rejects.toMatchObject({ code: "DENIED" });
  expect(existsSync(join(root, ".agents/jobs/planted"))).toBe(false);
});

test("names are checked, and are looked up only in the session's own job", { tags: ["slow"] }, async () => {
  const root = folder({ ".agents/sandboxes/old/sandbox/a": "legacy" });
  const legacy = tree(join(root, ".agents/sandboxes"));
  const { value, run } = open(root);
  await value(`await sandbox.create("mine"); await sandbox.create("${"a".repeat(64)}")`, { sessionID: "a" });
  for (const name of ["", "-a", "A", "a.b", "../a", "a\n", "a".repeat(65)])
    expect((await run(`await sandbox.create(${JSON.stringify(name)})`)).error.code).toBe("INVALID_ARGUMENT");
  put(await value("return job.dir()"), { "sandboxes/planted/sandbox/a": "" });
  for (const call of ['open("mine")', 'open("old")', 'delete("old")', 'open("planted")'])
    expect((await run(`await sandbox.${call}`)).error.code).toBe("ENOENT");
  expect(await value("return sandbox.list()")).toEqual([]);
  const copied = `const box = await sandbox.create("old"); await sandbox.copy(".", { sandbox: "old", path: "." }); return box.glob("**")`;
  expect(await value(copied)).toEqual([]);
  await value("await job.cleanup()");
  expect(tree(join(root, ".agents/sandboxes"))).toEqual(legacy);
});

test("a sandbox lasts between runs, and deleting it ends its processes and keeps the job", async () => {
  const { value } = open();
  await value(`await (await sandbox.create("a")).write("kept", "1")`);
  expect(await value(`return [await sandbox.list(), await (await sandbox.open("a")).read("kept")]`)).toEqual([
    ["a"],
    "1",
  ]);

  const { box, sandbox, home } = await withBox();
  const sleep = uniqueSleep();
  await box.bash(`touch old; ${sleep.command} &`);
  await sandbox.delete("box");
  expect([sleep.running(), existsSync(join(home, "..")), existsSync(join(home, "../.."))]).toEqual([0, false, true]);
  await expect(box.read("old")).rejects.toThrow("no sandbox named box");
  expect((await (await sandbox.create("box")).bash("touch new; ls")).stdout).toBe("new\n");
});

test.for([
  [/not on PATH.*bubblewrap/, {}],
  [/"off".*"auto"/, { mode: "off" }],
])("without bwrap every call is refused with %s, and nothing is made", async ([words, options]) => {
  setEnv({ PATH: folder() });
  const { sandbox, worktree } = openSdk({ a: "" }, { sandbox: options });
  for (const call of [
    sandbox.create("a"),
    sandbox.open("a"),
    sandbox.list(),
    sandbox.delete("a"),
    sandbox.copy("a", "b"),
  ].map((made) => made.catch((error) => error)))
    expect(await call).toMatchObject({ code: "UNSUPPORTED", message: expect.stringMatching(words) });
  expect(readdirSync(worktree)).toEqual(["a"]);
});

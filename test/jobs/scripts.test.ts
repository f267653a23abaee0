import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withEnoughTime } from "../support/deadline.mjs";
import { open, openSdk, setEnv, uniqueSleep } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, put, repository, text } from "../support/project.js";

async function withScripts(files, options = {}) {
  const sdk = openSdk({}, options);
  const project = await sdk.scripts.project();
  put(project.sourceRoot, files);
  return { sdk, scripts: sdk.scripts, ...project };
}

test("project makes its files, and a second call refreshes only AGENTS.md", async () => {
  const { sdk, root, sourceRoot } = await withScripts({ "a.mjs": "mine" });
  expect([root, sourceRoot]).toEqual([join(await sdk.job.dir(), "scripts"), join(root, "src")]);
  expect(readdirSync(root)).toEqual(["AGENTS.md", "logs", "package.json", "services", "src"]);
  const guide = text(root, "AGENTS.md");
  put(root, { "AGENTS.md": "stale", "package.json": '{ "name": "mine" }' });
  await sdk.scripts.project();
  await sdk.edit(join(sourceRoot, "a.mjs"), "mine", "edited");
  expect(["AGENTS.md", "package.json", "src/a.mjs"].map((name) => text(root, name))).toEqual([
    guide,
    '{ "name": "mine" }',
    "edited",
  ]);
  expect(readdirSync(join(root, "logs"))).toEqual([]);
  await expect(sdk.scripts.project({ sourceRoot: "lib" })).rejects.toMatchObject({ code: "INVALID_ARGUMENT" });
});

test("each wrong entry is refused with its reason", async () => {
  const { scripts, sourceRoot, root } = await withScripts({ "a.mjs": "", "a.js": "", "nested/b.mjs": "" });
  const outside = folder({ "x.mjs": "" });
  symlinkSync(join(outside, "x.mjs"), join(sourceRoot, "out.mjs"));
  symlinkSync(outside, join(sourceRoot, "away"));
  symlinkSync("nothing", join(sourceRoot, "broken.mjs"));
  symlinkSync("nested/b.mjs", join(sourceRoot, "inside.mjs"));
  mkdirSync(join(sourceRoot, "folder.mjs"));
  execFileSync("mkfifo", [join(sourceRoot, "pipe.mjs")]);
  const reasons = {
    "src/a.mjs": '"src/" prefix',
    "./src/a.mjs": '"src/" prefix',
    [join(sourceRoot, "a.mjs")]: "absolute",
    "nested\\b.mjs": "backslash",
    "nested/../a.mjs": '".."',
    "out.mjs": "outside sourceRoot",
    "away/x.mjs": "outside sourceRoot",
    "broken.mjs": "broken",
    "folder.mjs": "not a regular file",
    "pipe.mjs": "not a regular file",
    "a.js": "extension .mjs",
    "none.mjs": "has no file",
  };
  for (const [entry, reason] of Object.entries(reasons)) {
    await expect(scripts.run(entry)).rejects.toThrow(reason);
    await expect(scripts.service.start(entry)).rejects.toThrow(reason);
  }
  expect(readdirSync(join(root, "logs"))).toEqual([]);
  for (const entry of ["a.mjs", "nested/b.mjs", "inside.mjs"]) expect((await scripts.run(entry)).ok).toBe(true);
});

const report = `const { AUTOCODE_SCRIPT_ROOT: a, AUTOCODE_WORKSPACE_ROOT: b } = process.env;
  console.log(JSON.stringify([process.cwd(), a, b, ...process.argv.slice(2)]))`;

test("a script runs in the scripts root with its variables, and its arguments stay text", async () => {
  const { sdk, scripts, root } = await withScripts({ "a.mjs": report });
  const argv = ["a b", "$(touch x)", "'", "", "--eval"];
  expect(JSON.parse((await scripts.run("a.mjs", { argv })).stdout)).toEqual([root, root, sdk.worktree, ...argv]);
  setEnv({ AUTOCODE_WORKSPACE_ROOT: "some/../where" });
  expect(JSON.parse((await scripts.run("a.mjs")).stdout)[2]).toBe("some/../where");
});

test("success and failure each leave a log of both streams", async () => {
  const { scripts } = await withScripts({
    "a.mjs": 'console.log("out"); console.error("err"); process.exit(+process.argv[2])',
  });
  for (const code of [0, 3]) {
    const result = await scripts.run("a.mjs", { argv: [String(code)] });
    expect(result).toMatchObject({ ok: code === 0, exitCode: code, stdout: "out\n", stderr: "err\n" });
    expect(readFileSync(result.logPath, "utf8")).toMatch(new RegExp(`\nout\n.*\nerr\n.*exit code ${code}`, "s"));
  }
});

test.for(["auto", "off"])(
  "with mode %s, a timeout ends even a detached child, and is logged",
  { tags: ["slow"] },
  async (mode) => {
    const sleep = uniqueSleep();
    const source = `import { spawn } from "node:child_process";
    spawn("sleep", ["${sleep.command.slice(6)}"], { detached: true, stdio: "ignore" }).on("spawn", () => console.log("began"));`;
    const { scripts } = await withScripts({ "a.mjs": source }, { sandbox: { mode } });
    const result = await withEnoughTime(
      500,
      (timeout) => scripts.run("a.mjs", { timeout }),
      ({ stdout }) => stdout,
    );
    expect(result).toMatchObject({ timedOut: true, exitCode: 124, stdout: "began\n" });
    expect(readFileSync(result.logPath, "utf8")).toMatch(/began.*timed out/s);
    expect(sleep.running()).toBe(0);
  },
);

test("a script is confined like a command, and what it changes is reported", async (context) => {
  needs(context, "bwrap");
  const outside = folder({ secret: "hidden" });
  const source = `import fs from "node:fs";
    fs.writeFileSync(process.env.AUTOCODE_WORKSPACE_ROOT + "/made.txt", "x");
    fs.readFileSync("${outside}/secret");`;
  const run = await open(repository()).run(
    `await write((await scripts.project()).sourceRoot + "/a.mjs", inputs[0]); return (await scripts.run("a.mjs")).stderr`,
    { inputs: [source] },
  );
  expect(run.result).toContain("ENOENT");
  expect(run.changes).toContainEqual(expect.objectContaining({ path: "made.txt", by: "command" }));
  expect(run.commands).toMatchObject([{ exitCode: 1 }]);
  expect(run.notes.join()).toContain("`node a.mjs` exited with code 1");
});

test("runs, installs, services and a sandbox's bash ask bash for the line they stand for", async (context) => {
  needs(context, "bwrap");
  const asked = [];
  const ask = async ({ permission, patterns }) => void asked.push(`${permission}: ${patterns.join()}`);
  const { sdk, scripts, root } = await withScripts({ "a.mjs": "" }, { permission: { bash: "ask" }, ask });
  const box = await sdk.sandbox.create("a");
  for (const call of [
    () => scripts.run("a.mjs", { argv: ["x y"] }),
    () => scripts.install({ a: "1.0.0", b: ">1" }),
    () => scripts.service.start("a.mjs"),
    () => scripts.service.start({ command: "npm run dev", env: { A: "1" } }),
    () => box.bash("touch x"),
  ])
    await expect(call()).rejects.toMatchObject({ code: "DENIED" });
  const entry = `${root.slice(sdk.worktree.length + 1)}/src/a.mjs`;
  expect(asked).toEqual(
    [`node ${entry} 'x y'`, "npm install a@1.0.0 'b@>1'", `node ${entry}`, "A=1 npm run dev", "touch x"].map(
      (line) => `bash: ${line}`,
    ),
  );
  expect([readdirSync(join(root, "logs")), await box.glob("*")]).toEqual([[], []]);
});

test("a missing Node, an old Node and a missing npm are each named", async () => {
  const { scripts, root } = await withScripts({ "a.mjs": "" }, { sandbox: { mode: "off" } });
  const bin = folder();
  setEnv({ PATH: bin });
  await expect(scripts.run("a.mjs")).rejects.toMatchObject({
    code: "UNSUPPORTED",
    message: expect.stringContaining("node is not on PATH"),
  });
  const node = (version) => writeFileSync(join(bin, "node"), `#!/bin/sh\necho ${version}\n`, { mode: 0o755 });
  node("v18.19.0");
  await expect(scripts.run("a.mjs")).rejects.toThrow(/Node 20 or later.*v18\.19\.0/);
  node("v22.1.0");
  await expect(scripts.install({ a: "1" })).rejects.toThrow("npm is not on PATH");
  expect(existsSync(join(root, "node_modules"))).toBe(false);
});

test("a member that does not exist names the one that does, and help gives the declarations", async () => {
  const { run, value } = open();
  expect((await run("await scripts.service.stat('x')")).error.hint).toMatch(/scripts\.service\.sta/);
  expect(await value('return help("scripts")')).toContain("interface ServiceOptions");
  expect(await value('return help("sandbox")')).toContain("/workspace");
});

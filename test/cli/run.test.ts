import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCli } from "../support/fixtures.js";
import { packageRoot } from "../support/machine.js";
import { folder, git, repository, text } from "../support/project.js";

test("runs a file, standard input or -e, and exits 1 when the script fails", () => {
  const cwd = folder({ "a.ts": "\ufeffconst n: number = 1; console.log(n)" });
  expect(runCli(["run", "a.ts"], { cwd })).toMatchObject({ status: 0, stdout: expect.stringMatching(/^1\n/) });
  expect(runCli(["run", "-"], { cwd, input: "2" }).stdout).toContain("[Return Value] 2");
  expect(runCli(["run", "-e", "await new Promise(() => {})", "--timeout", "200"], { cwd })).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("[Execution Timeout]"),
  });
  expect(runCli(["run", "-e", "const = 1"], { cwd })).toMatchObject({ status: 1, stderr: "" });
});

test("a script in another encoding is refused, unless a mark says which it is", () => {
  const script = 'await write("out.txt", "café")';
  const cwd = folder({
    "1252.ts": Buffer.from(script, "latin1"),
    "name.ts": Buffer.from('export default "café"', "latin1"),
    "comment.ts": Buffer.from("// café\nexport default 7", "latin1"),
  });
  const refused = (name, status) => ({ status, said: expect.stringContaining(`${name} is not UTF-8`) });
  const run = (args, input) => {
    const { status, stdout, stderr } = runCli(["run", ...args], { cwd, input: input && new Uint8Array(input) });
    return { status, said: stdout + stderr };
  };
  expect(run(["1252.ts"])).toEqual(refused("1252.ts", 2));
  expect(run(["-"], Buffer.from(script, "latin1"))).toEqual(refused("the script", 2));
  const importing =
    'console.log((await import("./comment.ts")).default); await write("out.txt", (await import("./name.ts")).default)';
  expect(run(["-e", importing])).toEqual({ status: 1, said: expect.stringMatching(/^7\n.*name.ts is not UTF-8/s) });
  expect(existsSync(join(cwd, "out.txt"))).toBe(false);
  expect(run(["-"], Buffer.from(`\ufeff${script}`, "utf16le")).status).toBe(0);
  expect(text(cwd, "out.txt")).toBe("café");
});

test("--json prints any result", () => {
  const { stdout } = runCli([
    "run",
    "--json",
    "--dir",
    folder(),
    "-e",
    "const a = { n: 1n, m: new Map([[1, 2]]), twice: [inputs, inputs] }; a.a = a; return a",
  ]);
  expect(JSON.parse(stdout)).toMatchObject({
    success: true,
    result: { n: "1", m: [[1, 2]], twice: [[], []], a: "[Circular]" },
  });
});

test("state lasts only with --session", { tags: ["slow"] }, () => {
  const cwd = folder();
  const count = (...args) =>
    JSON.parse(runCli(["run", "--json", "-e", "state.n = (state.n ?? 0) + 1", ...args], { cwd }).stdout).result;
  expect([count(), count(), count("--session", "s"), count("--session", "s")]).toEqual([1, 1, 1, 2]);
});

test.for([
  [["run", "-e", ""], "empty"],
  [["run", "-e", "1", "--timeout", "-5"], "timeout must be"],
  [["run", "-e", "1", "--timeout", "soon"], "milliseconds"],
  [["run", "-e", "1", "--colour"], "unknown option"],
  [["run", "-e", "1", "--dir", "absent"], "does not exist"],
  [["run", "absent.ts"], "absent.ts"],
  [["run", "-e", "1", "--config", "broken.json"], "not JSON"],
  [["run", "-e", "1", "--config", "unknown.json"], 'unknown option "timout"'],
  [["undo", "absent"], "no run"],
  [["history", "--dir", "absent"], "does not exist"],
  [["walk"], "unknown command"],
])("%j exits 2 with one message and no stack", ([args, message]) => {
  const { status, stderr } = runCli(args, { cwd: folder({ "broken.json": "{", "unknown.json": '{ "timout": 1 }' }) });
  expect([status, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test("one script renames a name across a real package, checks it and sums up; undo takes it back", {
  tags: ["slow"],
}, () => {
  const root = repository();
  cpSync(join(packageRoot, "node_modules/semver"), root, { recursive: true });
  git(root, "add", "-A");
  git(root, "commit", "-qm", "import");
  const expected = git(root, "grep", "-lw", "compareBuild").trim().split("\n");
  const code = `
    const name = /\\bcompareBuild\\b/g;
    const files = [...new Set((await grep(name)).map((m) => m.file))];
    await Promise.all(files.map((f) => edit(f, name, "compareWithBuild")));
    const { stdout } = await $\`node -p \${"require('.').compareWithBuild('1.0.0+b', '1.0.0+a')"}\`;
    return { files, check: stdout.trim() };`;
  expect(JSON.parse(runCli(["run", "--json", "-e", code], { cwd: root }).stdout).result).toEqual({
    files: expected,
    check: "1",
  });
  expect(runCli(["history"], { cwd: root }).stdout).toContain(`${expected.length} files`);
  runCli(["undo"], { cwd: root });
  expect(git(root, "status", "--short")).toBe("");
});

import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { createTestProject } from "../../dist/testing.js";
import { setEnv, uniqueSleep } from "../support/fixtures.js";
import { needs } from "../support/machine.js";
import { folder, git, repository, text, tree } from "../support/project.js";

test("a test can run an outside program, read .env and use a second folder, and state starts empty", async () => {
  const other = folder({ "cli.js": 'console.log("ran")' });
  await using project = await createTestProject({ files: { ".env": "A=1" } });
  await using second = await createTestProject();
  expect((await project.bash(`node ${other}/cli.js`)).stdout).toBe("ran\n");
  await project.write(join(other, "out"), await project.read(".env"));
  expect(text(other, "out")).toBe("A=1");
  const count = async ({ run }) => (await run("state.n = (state.n ?? 0) + 1")).result;
  expect([await count(project), await count(project), await count(second)]).toEqual([1, 2, 1]);
});

test("files go over a copy of from, and the original stays as it was", async () => {
  const from = folder({ "a b/é.txt": "kept\r\n", "b.txt": "old" });
  symlinkSync(join(from, "b.txt"), join(from, "absolute"));
  symlinkSync("b.txt", join(from, "relative"));
  const before = tree(from);
  const files = { "b.txt": "new", absolute: "own", "c/d.bin": Uint8Array.of(0, 255) };
  await using project = await createTestProject({ from: pathToFileURL(from), files });
  expect(await project.read(["a b/é.txt", "relative", "absolute"])).toEqual(["kept\r\n", "new", "own"]);
  expect([...(await project.fs.readBytes("c/d.bin"))]).toEqual([0, 255]);
  expect(tree(from)).toEqual(before);
});

test("git: true commits to a repository of its own, also from a linked worktree and inside a git hook", async () => {
  const real = repository({ "a.txt": "one" });
  const from = join(folder(), "linked");
  git(real, "worktree", "add", "-q", from);
  setEnv({ HOME: folder(), GIT_DIR: join(real, ".git"), GIT_INDEX_FILE: join(real, ".git/index") });
  await using project = await createTestProject({ from, git: true });
  expect(await project.git.status()).toMatchObject({ branch: "main", isClean: true });
  await project.write("a.txt", "two");
  await project.git.add(".");
  await project.git.commit("Second");
  expect((await project.git.log()).map(({ message }) => message)).toEqual(["Second", "Initial commit"]);
  expect(git(real, "log", "--all", "--format=%s")).toBe("first\n");
});

test("the SDK can undo a script's run, and has its tmp", async () => {
  await using project = await createTestProject({ files: { a: "one" } });
  expect((await project.run('await write("a", "two"); return tmp')).result).toBe(project.tmp);
  await project.fs.undo();
  expect(await project.read("a")).toBe("one");
});

test("rules, limits and the sandbox apply when they are given", async (context) => {
  needs(context, "bwrap");
  const options = { files: { ".env": "A=1" }, permission: { edit: "deny" }, sandbox: {}, maxTimeout: 9_000 };
  await using project = await createTestProject(options);
  await expect(project.write("a", "")).rejects.toMatchObject({ code: "DENIED" });
  expect(await project.run('await read(".env")')).toMatchObject({ result: "A=1", confined: true });
  expect((await project.run("1", { timeout: 9_001 })).output).toContain("at most 9000");
});

test("nothing is left anywhere: no file and no process", { tags: ["slow"] }, async () => {
  const [HOME, TMPDIR] = [folder(), folder()];
  setEnv({ HOME, TMPDIR });
  const sleep = uniqueSleep();
  const project = await createTestProject({ files: { a: "one" }, git: true });
  await project.bash(`mkdir -p locked/in && chmod 500 locked; ${sleep.command} &`);
  const run = await project.run(
    `state.a = 1; await write("a", "two"); await scripts.service.start({ command: "${sleep.command}" })`,
  );
  expect(run.status, run.output).toBe("ok");
  await expect.poll(sleep.running).toBe(2);
  await Promise.all([project.dispose(), project.dispose()]);
  expect([readdirSync(HOME), readdirSync(TMPDIR), sleep.running()]).toEqual([[], [], 0]);
  expect(existsSync(project.directory)).toBe(false);
});

test.for([
  [{ files: { "../out": "" } }, 'files["../out"]: it is not inside the project'],
  [{ files: { a: 1 } }, "files.a must be a string or a Uint8Array"],
  [{ files: { a: "", "a/b": "" } }, 'files["a/b"]'],
  [{ from: "absent" }, "absent does not exist"],
  [{ file: {} }, 'unknown option "file"'],
  [{ directory: "." }, 'unknown option "directory"'],
  [{ timeout: -1 }, "timeout must be"],
])("%j is refused, and leaves no folder", async ([options, message]) => {
  setEnv({ TMPDIR: folder() });
  await expect(createTestProject(options)).rejects.toThrow(message);
  expect(readdirSync(process.env.TMPDIR)).toEqual([]);
});

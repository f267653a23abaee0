// Paths and rules meet in one spelling through linked roots and on Windows, and a disk that heeds case keeps its names apart.
import fs, { existsSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { open } from "../support/fixtures.js";
import { folder, text, tree } from "../support/project.js";

const attempt = (call) => `await ${call}.then(() => "done", (error) => error.code)`;
const sandbox = { mode: "off" };

test("a rule for a linked root binds the real folder, as one for /tmp must on macOS", async () => {
  const system = folder({ "private/tmp/secret/key": "", "private/other": "" });
  symlinkSync("private/tmp", join(system, "tmp"));
  const external_directory = { [`${system}/tmp/*`]: "allow", [`${system}/tmp/secret/*`]: "deny" };
  const { value } = open({}, { sandbox, permission: { external_directory } });
  const calls = ["tmp/a", "private/tmp/b", "tmp/secret/key", "private/tmp/secret/key", "private/other"].map((name) =>
    attempt(`write(${JSON.stringify(join(system, name))}, "x")`),
  );
  expect(await value(`[${calls}]`)).toEqual(["done", "done", "DENIED", "DENIED", "DENIED"]);
});

test("a rule for a link loosens none for the real path, which only a later rule for that path does", async () => {
  const system = folder({ "real/a": "" });
  for (const link of ["link", "other"]) symlinkSync("real", join(system, link));
  const rules = [
    ["real/denied/*", "deny"],
    ["real/denied/opened/*", "allow"],
    ["real/asked/*", "ask"],
    ["other/elsewhere/*", "deny"],
    ["link/*", "allow"],
    ["link/closed/*", "deny"],
    ["link/closed/opened/*", "allow"],
  ].map(([pattern, action]) => [`${system}/${pattern}`, action]);
  const external_directory = { "*": "deny", ...Object.fromEntries(rules) };
  const { value } = open({}, { sandbox, permission: { external_directory } });
  const folders = [".", "denied/opened", "closed/opened", "denied", "asked", "elsewhere", "closed"];
  for (const way of ["link", "real"]) {
    const calls = folders.map((name) => attempt(`write(${JSON.stringify(join(system, way, name, "x"))}, "x")`));
    expect(await value(`[${calls}]`)).toEqual(["done", "done", "done", "DENIED", "DENIED", "DENIED", "DENIED"]);
  }
});

test("an allow does not follow a link that a script could have made", async () => {
  const [root, shared, secrets] = [folder(), folder(), folder({ key: "" })];
  const links = [join(root, "link"), join(shared, "link")];
  for (const link of links) symlinkSync(secrets, link);
  const external_directory = Object.fromEntries([shared, ...links].map((path) => [`${path}/*`, "allow"]));
  const { value } = open(root, { sandbox, permission: { external_directory } });
  const calls = [secrets, ...links].map((path) => attempt(`read(${JSON.stringify(join(path, "key"))})`));
  expect(await value(`[${calls}]`)).toEqual(["DENIED", "DENIED", "DENIED"]);
});

test("undo does not write through a link that has taken a folder's place", async () => {
  const { run, value, root } = open({ "src/a": "old" }, { sandbox });
  await value('await write("src/a", "new")');
  const moved = join(folder(), "moved");
  renameSync(join(root, "src"), moved);
  symlinkSync(moved, join(root, "src"));
  await run("await fs.undo()");
  expect(text(moved, "a")).toBe("new");
});

test("where the disk heeds case, names that differ in it are different files", async ({ skip }) => {
  const { value, root } = open({ "src/a": "", a: "lower" }, { permission: { edit: { "src/*": "deny" } } });
  skip(existsSync(join(root, "A")), "this disk ignores case");
  const seen = await value('await write("SRC/a", ""); await write("A", "upper"); [await read("a"), await read("A")]');
  expect([seen, Object.keys(tree(root)).length]).toEqual([["lower", "upper"], 6]);
});

test("a project that heeds case is probed once, and its paths then cost no call to the system", async ({ skip }) => {
  const root = folder({ "src/deep/a": "", "src/яблоко": "" });
  skip(existsSync(join(root, "SRC")), "this disk ignores case");
  skip(process.platform !== "linux", "only Linux lists the disks that are mounted in a project");
  const calls = ["lstatSync", "statSync", "readdirSync"].map((name) => vi.spyOn(fs, name));
  onTestFinished(() => vi.restoreAllMocks());
  vi.resetModules();
  const { spelled } = await import("../../src/core/spelling.js");
  const { openProject } = await import("../../src/core/project.js");
  openProject(root);
  expect(calls[0]).toHaveBeenCalled();
  vi.clearAllMocks();
  const paths = ["src/deep/a", "src/яблоко", "new/file"].map((name) => join(root, name));
  expect(paths.map(spelled)).toEqual(paths);
  expect(calls.flatMap((call) => call.mock.calls)).toEqual([]);
});

test("with Windows' paths, a drive has one case and a rule may have backslashes", async () => {
  vi.resetModules();
  vi.doMock("node:path", async () => (await vi.importActual("node:path")).win32);
  onTestFinished(() => vi.doUnmock("node:path"));
  const { spelled } = await import("../../src/core/spelling.js");
  const { spelledRules } = await import("../../src/policy/path-rules.js");
  expect(spelled("c:\\no-such-project\\x")).toBe("C:\\no-such-project\\x");

  const rules = ["src\\*", "c:\\no-such-folder\\*"].map((pattern) => ({ permission: "*", pattern, action: "deny" }));
  const disk = { worktree: "C:\\no-such-project", ignoresCase: true, writable: [] };
  const patternsFor = (permission) => spelledRules(rules, permission, disk).map(({ pattern }) => pattern);
  expect(patternsFor("edit")).toEqual(["src/*", "c:/no-such-folder/*", "C:/no-such-folder/*"]);
  expect(patternsFor("bash")).toEqual(["src\\*", "c:\\no-such-folder\\*"]);
});

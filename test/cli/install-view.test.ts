import { spawnSync } from "node:child_process";
import { cpSync, existsSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { runCli } from "../support/fixtures.js";
import { needs, packageRoot, programs } from "../support/machine.js";
import { offlineEnvironment } from "../support/opencode.js";
import { folder, put, repository, text } from "../support/project.js";

const spec = pathToFileURL(packageRoot.replace(/\/$/, "")).href;
const settings = ".config/opencode/tui.json";
const inHome = (home, args, { cwd = folder(), PATH = folder() } = {}) =>
  runCli(args, { cwd, env: { ...offlineEnvironment(home), PATH } });
const finding = (home, options) =>
  JSON.parse(inHome(home, ["doctor", "--json"], options).stdout).find(({ check }) => check === "view");

test("install adds the view to the terminal's settings once, and changes nothing else in them", () => {
  const home = folder({ [settings]: '\uFEFF{\r\n  // mine\r\n  "plugin": ["other"]\r\n}' });
  inHome(home, ["install"]);
  expect(inHome(home, ["install"]).stdout).toContain("already loads the view");
  expect(text(home, settings)).toBe(`\uFEFF{\r\n  // mine\r\n  "plugin": ["${spec}", "other"]\r\n}`);
});

test("install --project lists the view in the project alone", () => {
  const [home, cwd] = [folder(), repository()];
  inHome(home, ["install", "--project"], { cwd });
  expect(JSON.parse(text(cwd, "tui.json"))).toEqual({ $schema: "https://opencode.ai/tui.json", plugin: [spec] });
  expect(existsSync(join(home, settings))).toBe(false);
});

test("install leaves broken terminal settings alone, and names them", () => {
  const home = folder({ [settings]: "{" });
  expect(inHome(home, ["install"])).toMatchObject({ status: 2, stderr: expect.stringContaining(settings) });
  expect(text(home, settings)).toBe("{");
});

test("doctor warns of a view that is missing or another copy's, and install mends both", { tags: ["slow"] }, () => {
  const home = folder({ ".config/opencode/opencode.json": JSON.stringify({ plugin: [spec] }) });
  expect(finding(home)).toMatchObject({ status: "warning", detail: expect.stringContaining("no tui.json lists") });
  put(home, { [settings]: '{ "plugin": ["opencode-code-mode@0.0.1"] }' });
  expect(finding(home)).toMatchObject({ status: "warning", detail: expect.stringContaining("not the plugin's copy") });
  inHome(home, ["install"]);
  expect(finding(home)).toMatchObject({ status: "ok" });
});

test("with OpenCode 2 the view needs no entry, and doctor finds a stale one", { tags: ["slow"] }, (context) => {
  needs(context, "opencode2");
  const home = folder();
  const PATH = [dirname(programs.opencode2), process.env.PATH].join(delimiter);
  expect(inHome(home, ["install"], { PATH }).stdout).toContain("finds the view by itself");
  expect(existsSync(join(home, settings))).toBe(false);
  expect(finding(home, { PATH })).toMatchObject({ status: "ok" });
  put(home, { ".config/opencode/cli.json": '{ "plugins": ["opencode-code-mode@0.0.1"] }' });
  expect(finding(home, { PATH })).toMatchObject({ status: "warning", remedy: "Remove that entry." });
});

test.for([
  [{ timout: 5 }, 'unknown option "timout"'],
  [{ exclusive: "yes" }, '"exclusive" must be true, false or a list'],
])("doctor finds the mistake in the options %j", ([options, mistake]) => {
  const home = folder({ ".config/opencode/opencode.json": JSON.stringify({ plugin: [[spec, options]] }) });
  const { status, stdout } = inHome(home, ["doctor"]);
  expect([status, stdout]).toEqual([1, expect.stringContaining(mistake)]);
});

/** The built package, as a package manager leaves it in `place` when it was asked for `wanted`. */
function unpacked(place, wanted) {
  const owner = join(folder(), place);
  const root = join(owner, "node_modules/opencode-code-mode");
  cpSync(join(packageRoot, "dist"), join(root, "dist"), {
    recursive: true,
    filter: (path) => !/\.map$|types$/.test(path),
  });
  put(root, { "package.json": text(packageRoot, "package.json") });
  symlinkSync(join(packageRoot, "node_modules"), join(root, "node_modules"));
  if (wanted) put(owner, { "package.json": JSON.stringify({ dependencies: { "opencode-code-mode": wanted } }) });
  return root;
}

const name = "opencode-code-mode";
test.for([
  { how: "npx, by name", place: ".npm/_npx/1a", wanted: "^0.1.0", entry: name },
  { how: "npx, by name, over a path", place: ".npm/_npx/1a", wanted: "latest", before: spec, entry: name },
  {
    how: "npx, over a version",
    place: ".npm/_npx/1a",
    wanted: "^0.1.0",
    before: `${name}@0.0.9`,
    entry: `${name}@0.0.9`,
  },
  { how: "npx, from git", place: ".npm/_npx/1a", wanted: "github:a/b", entry: "refused" },
  { how: "a project, from a tarball", place: "app", wanted: "file:../a.tgz", entry: "path" },
  { how: "a global install", place: "lib", entry: "path" },
  { how: "a global install, over the name", place: "lib", before: name, entry: name },
])("install writes an entry that lasts: $how", ({ place, wanted, before, entry }) => {
  const root = unpacked(place, wanted);
  const config = ".config/opencode/opencode.json";
  const home = folder({ [config]: JSON.stringify({ plugin: before ? [before] : [] }) });
  const env = { ...offlineEnvironment(home), PATH: folder() };
  const { status, stderr } = spawnSync(process.execPath, [join(root, "dist/cli.js"), "install"], {
    env,
    encoding: "utf8",
  });
  const listed = (file) => JSON.parse(text(home, file)).plugin;
  if (entry === "refused")
    return expect([status, stderr, listed(config)]).toEqual([2, expect.stringContaining("cache"), []]);
  const expected = [entry === "path" ? pathToFileURL(root).href : entry];
  expect([listed(config), listed(settings)]).toEqual([expected, expected]);
});

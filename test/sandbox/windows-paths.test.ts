// Searches and language servers with Windows' paths, on any system. scripts/smoke.mjs does the same on Windows itself.
import { expect, test, vi } from "vitest";
import { dialectOf } from "../../src/code/servers/dialects.js";
import { pathOfUri } from "../../src/code/servers/documents.js";
import { configuredServers, serversFor } from "../../src/code/servers/find.js";
import { ancestorsOf, isInside } from "../../src/core/paths.js";
import { onlyOnPath, wholePathOf } from "../../src/sandbox/windows.js";
import { glob } from "../../src/sdk/search/glob.js";
import { placesOf } from "../../src/sdk/search/where.js";

vi.mock("node:path", async (original) => (await original()).win32);
vi.mock("node:fs", async (original) => {
  const programs = ["C:\\npm\\npx", "C:\\npm\\npx.cmd", "C:\\My Tools\\uv.exe", "uv.exe", "own.exe"];
  return { ...(await original()), statSync: (path) => ({ isFile: () => programs.includes(path) }) };
});
vi.mock("node:url", async (original) => {
  const url = await original();
  return { ...url, fileURLToPath: (uri) => url.fileURLToPath(uri, { windows: true }) };
});
vi.mock("../../src/sandbox/runtime.js", () => ({}));
vi.mock("../../src/sandbox/machine.js", () => ({
  pathEntries: () => ["C:\\npm"],
  isRunnable: (path) => ["C:\\npm\\pyright-langserver", "C:\\npm\\pyright-langserver.cmd"].includes(path),
}));
// A search gives those of these files that its places take.
vi.mock("../../src/search/walk.js", () => ({ search: (_, { places }) => filesIn(places) }));
vi.mock("../../src/sdk/search/searcher.js", () => ({
  searcherOf: ({ host }) => ({ view: host.view, exists: async (path) => files.some((file) => isInside(file, path)) }),
}));

const root = "C:\\proj";
const [a, b, page, top, shared] = [
  "C:\\proj\\src\\a.ts",
  "C:\\proj\\src\\deep\\b.ts",
  "C:\\proj\\app\\[id]\\page.ts",
  "C:\\top.ts",
  "\\\\server\\share\\c.ts",
];
const files = [a, b, page, top, shared];
const context = {
  host: { view: { directory: root, worktree: root }, note() {} },
  local: { stat: () => ({ isFile: () => false, isDirectory: () => false }) },
};

function filesIn(places) {
  const nameIn = (folder, file) => file.slice(folder.length).replace(/^\\/, "").replaceAll("\\", "/");
  return files.filter((file) =>
    places.some(
      ({ path, matches, excludes }) => isInside(file, path) && matches(nameIn(path, file)) && !excludes?.(file),
    ),
  );
}

test.for([
  ["src\\*.ts", [a]],
  [".\\src\\**\\*.ts", [a, b]],
  ["src\\{a,deep\\b}.ts", [a, b]],
  [["src\\**", "!src\\deep"], [a]],
  ["app\\[id]\\*.ts", [page]],
  ["app/\\[id\\]/*.ts", [page]],
  ["C:\\proj\\src/*.ts", [a]],
  ["c:/proj/src/*.ts", [a]],
  ["C:\\*.ts", [top]],
  ["\\\\server\\share\\*.ts", [shared]],
])("glob(%j)", async ([pattern, expected]) => {
  expect([...(await glob(context, pattern))]).toEqual(expected);
});

test("the options of a search take backslashes too", async () => {
  expect([...(await glob(context, "**", { cwd: "c:\\proj\\src", ignore: "deep\\*.ts" }))]).toEqual([a]);
  expect(filesIn(await placesOf(context, { glob: "src\\**", ignore: "src\\deep" }))).toEqual([a]);
});

test("a server's name for a file is ours, however it writes the drive", () => {
  for (const drive of ["C:", "c:", "c%3A", "c%3a"]) expect(pathOfUri(`file:///${drive}/proj/src/a.ts`)).toBe(a);
});

const projectWith = (...names) => ({
  root,
  has: (path) => names.some((name) => path === `${root}\\${name}`),
  absolute: (given) => `${root}\\${given.replaceAll("/", "\\")}`,
  foldersFrom: (folder) => ancestorsOf(folder).filter((each) => isInside(each, root)),
});

test.for([
  "node_modules\\.bin\\pyright-langserver.cmd",
  ".venv\\Scripts\\pyright-langserver.exe",
  "venv\\Scripts\\basedpyright-langserver.exe",
])("%s is found, then the one on PATH, and both get the project's Python", async (program) => {
  const tree = projectWith(program, "node_modules\\.bin\\pyright-langserver", ".venv\\Scripts\\python.exe");
  const servers = await serversFor(tree, `${root}\\a.py`, {});
  expect(servers.map(({ argv }) => argv[0])).toEqual([`${root}\\${program}`, "C:\\npm\\pyright-langserver.cmd"]);
  for (const server of servers)
    expect(dialectOf(server).settings(tree, root).python.pythonPath).toBe(`${root}\\.venv\\Scripts\\python.exe`);
});

test("a configured server is found with or without its ending", () => {
  const programOf = (given) =>
    configuredServers(projectWith("tools\\lsp.cmd"), { option: { one: { command: [given] } } })[0].argv[0];
  for (const given of ["pyright-langserver", "pyright-langserver.cmd"])
    expect(programOf(given)).toBe("C:\\npm\\pyright-langserver.cmd");
  expect(programOf("tools/lsp")).toBe(`${root}\\tools\\lsp.cmd`);
});

test("a program's bare name means one on PATH, and never one in the current folder", () => {
  const env = { Path: '.;;C:\\npm;"C:\\My Tools"' };
  expect(["npx", "uv", "uv.exe", "tools\\own.exe"].map((name) => wholePathOf(name, env))).toEqual([
    "C:\\npm\\npx.cmd",
    "C:\\My Tools\\uv.exe",
    "C:\\My Tools\\uv.exe",
    "tools\\own.exe",
  ]);
  expect(wholePathOf("own", env)).toMatch(/^C:\\Windows\\System32\\own$/i);
  expect(onlyOnPath).toHaveProperty("NoDefaultCurrentDirectoryInExePath");
});

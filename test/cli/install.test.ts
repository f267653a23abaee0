import { chmodSync, lstatSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { parse } from "jsonc-parser";
import { describe, expect, test } from "vitest";
import { runCli } from "../support/fixtures.js";
import { cli, needs, packageRoot, programs } from "../support/machine.js";
import { script } from "../support/model.js";
import { newHome, offlineEnvironment, runOpenCode } from "../support/opencode.js";
import { folder, put, repository, text } from "../support/project.js";

const spec = pathToFileURL(packageRoot.replace(/\/$/, "")).href;
const globalConfig = ".config/opencode/opencode.jsonc";
const inHome = (home, args, cwd = folder(), env = {}) =>
  runCli(args, { cwd, env: { ...offlineEnvironment(home), ...env } });

describe.for([1, 2])("OpenCode %i", { tags: ["slow"], timeout: 180_000 }, (version) => {
  test.for([[["install"]], [["install", "--project"]]])("runs a script after %j", async ([args], context) => {
    needs(context, `opencode${version}`);
    const [home, directory] = [newHome(), repository()];
    expect(inHome(home, args, directory).status).toBe(0);
    const { results } = await runOpenCode({
      version,
      directory,
      home,
      plugin: false,
      replies: [script("return 6 * 7")],
    });
    expect(results).toEqual(["[Return Value] 42"]);
  });

  test("doctor says that the plugin is missing, and after install that it is not", (context) => {
    needs(context, `opencode${version}`);
    const home = newHome();
    const PATH = [dirname(programs[`opencode${version}`]), offlineEnvironment(home).PATH].join(delimiter);
    function doctor() {
      const { status, stdout } = inHome(home, ["doctor", "--json"], folder(), { PATH });
      return [status, JSON.parse(stdout).find(({ check }) => check === "opencode")];
    }
    expect(doctor()).toMatchObject([1, { status: "problem", remedy: expect.stringContaining(`node ${cli} install`) }]);
    inHome(home, ["install"]);
    expect(doctor()).toMatchObject([0, { status: "ok" }]);
  });
});

test.for([
  '{\n  // mine\n  "plugin": [\n    "other", // why\n  ],\n}\n',
  '\uFEFF{\r\n\t/* mine */ "model": "a/b"\r\n}',
  '{ "plugin": [ /* none */ ] }',
  "{}",
  "// only a comment",
])("install only adds to %j, and a second time changes nothing", (before) => {
  const home = folder({ [globalConfig]: before });
  inHome(home, ["install"]);
  const after = text(home, globalConfig);
  const [was, is] = [before, after].map((config) => parse(config.replace("\uFEFF", "")) ?? {});
  expect(is).toMatchObject({ ...was, plugin: [spec, ...(was.plugin ?? [])] });
  const added = after.length - before.length;
  expect([...after].some((_, at) => after.slice(0, at) + after.slice(at + added) === before)).toBe(true);
  expect(inHome(home, ["install"]).stdout).toContain("already loads this copy");
  expect(text(home, globalConfig)).toBe(after);
});

test("install takes the place of another copy, keeps its options, and writes through a link", () => {
  const home = folder({
    real: '{ "plugin": [["opencode-code-mode@0.0.1", { "timeout": 5 }]] }',
    ".config/opencode/x": "",
  });
  symlinkSync(join(home, "real"), join(home, globalConfig));
  inHome(home, ["install"]);
  expect(JSON.parse(text(home, "real")).plugin).toEqual([[spec, { timeout: 5 }]]);
  expect(lstatSync(join(home, globalConfig)).isSymbolicLink()).toBe(true);
});

test.for(['{ "plugin": [', '{ "plugin": "x" }', "[]"])(
  "install leaves the broken config %j alone, and names it",
  (config) => {
    const home = folder({ [globalConfig]: config });
    expect(inHome(home, ["install"])).toMatchObject({ status: 2, stderr: expect.stringContaining(globalConfig) });
    expect(text(home, globalConfig)).toBe(config);
  },
);

test("install keeps an unquoted placeholder, which OpenCode fills in before it parses", () => {
  const rest = '"share": "{env:A}", /* " */ "snapshot": {env:SNAPSHOT}, "mcp": {file:./mcp.json} }';
  const home = folder({ [globalConfig]: `{ ${rest}` });
  expect(inHome(home, ["install"]).status).toBe(0);
  expect(text(home, globalConfig)).toBe(`{"plugin": ["${spec}"],  ${rest}`);
});

test("doctor warns of what does not reach inside a script, where it is set", { tags: ["slow"] }, () => {
  function warnings(files) {
    const home = folder({ [globalConfig]: JSON.stringify({ plugin: [spec], lsp: true }) });
    const findings = JSON.parse(inHome(home, ["doctor", "--json"], repository(files), { PATH: folder() }).stdout);
    return findings.filter(({ check }) => ["plugins", "formatter", "lsp"].includes(check));
  }
  const config = { plugin: [["guard@1", {}]], formatter: { prettier: {} } };
  expect(warnings({ "opencode.json": JSON.stringify(config), ".opencode/plugins/env.ts": "" })).toMatchObject([
    { status: "warning", detail: expect.stringMatching(/hooks of guard@1, \S+env\.ts do not see/) },
    { status: "warning", detail: expect.stringContaining("opencode.json sets formatters") },
    { status: "warning", detail: expect.stringContaining("opencode.jsonc sets language servers") },
  ]);
  expect(warnings({ "opencode.json": '{ "lsp": false, "formatter": { "ruff": { "disabled": true } } }' })).toEqual([]);
});

test("doctor says which language servers it finds, and warns of one that is needed", { tags: ["slow"] }, () => {
  const mine = { command: [process.execPath], extensions: [".rb"] };
  const lsp = { java: { command: ["{env:JAVA_SERVER}"], extensions: [".java"] }, off: { ...mine, disabled: true } };
  const home = folder({ [globalConfig]: JSON.stringify({ plugin: [[spec, { lsp: { mine } }]], lsp }) });
  const directory = repository({
    "services/api/main.go": "",
    ".venv/bin/pyright-langserver": "",
    "node_modules/typescript/package.json": '{ "version": "5.4.0" }',
  });
  chmodSync(join(directory, ".venv/bin/pyright-langserver"), 0o755);
  const { stdout } = inHome(home, ["doctor"], directory, { PATH: folder(), JAVA_SERVER: "jdtls" });
  expect(stdout).toMatch(/^ok +ast-grep: \d/m);
  expect(stdout.match(/^\w+ +language server: .*/gm).map((line) => line.replace(/ +language server/, ""))).toEqual([
    "ok: JavaScript and TypeScript: TypeScript 5, from the project",
    "ok: Python: pyright-langserver, from the project",
    "warning: Go: gopls is not in the project or on PATH",
    "ok: .rb files: mine, from the lsp option",
    "warning: the language server java, from OpenCode's lsp setting, needs the program jdtls, which is not there",
  ]);
});

test("doctor calls no language server ok that could not start", () => {
  const bin = folder({ "rust-analyzer": "#!/bin/sh\nexit 1\n" });
  chmodSync(join(bin, "rust-analyzer"), 0o755);
  function rows(files) {
    const findings = JSON.parse(inHome(folder(), ["doctor", "--json"], repository(files), { PATH: bin }).stdout);
    const servers = findings.filter(({ check }) => check === "language server").slice(1);
    return servers.map(({ status, detail, remedy }) => `${status} ${detail}. ${remedy}`);
  }
  expect(rows({ "a.py": "", "a.go": "", "a.rs": "" })).toEqual([
    expect.stringMatching(/^warning Python: pyright \S+ is not installed, and npm.* Install npm/),
    expect.stringMatching(/^warning Go: .* Run `go install golang.org\/x\/tools\/gopls@latest`/),
    expect.stringMatching(/^warning Rust: .*does not run. Run `rustup component add rust-analyzer rust-src`/),
  ]);
  expect(rows({ "a.py": "", ".venv/bin/pyright-langserver": "" })).toEqual([
    expect.stringMatching(/^warning Python: .venv\/bin\/pyright-langserver, from the project, is not executable/),
  ]);
});

test("doctor gives a remedy for each missing program and each skill that shadows ours", { tags: ["slow"] }, () => {
  const [home, directory] = [folder(), repository()];
  const skills = [".opencode", ".claude", ".agents"].map((place) => `${place}/skills/code-mode/SKILL.md`);
  for (const root of [home, directory]) put(root, Object.fromEntries(skills.map((file) => [file, "mine"])));
  put(home, { ".config/opencode/skills/other/SKILL.md": "---\nname: code-mode\n---\n" });
  const findings = JSON.parse(inHome(home, ["doctor", "--json"], directory, { PATH: folder() }).stdout);
  const failing = findings.filter(({ status }) => status !== "ok");
  expect(failing.map(({ check }) => check)).toEqual([
    "node",
    "bwrap",
    "git",
    "npm",
    "opencode",
    ...Array(7).fill("skill"),
  ]);
  for (const { remedy } of failing) expect(remedy).toMatch(/\w+ .*\.$/);
  expect(inHome(home, ["doctor"], directory, { PATH: folder() }).stdout).toMatch(
    /^warning bwrap: Landlock confines runs.*\n +Install the bubblewrap/m,
  );
});
